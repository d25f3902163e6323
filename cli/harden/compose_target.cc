// A Compose service is changed by an override file, so the user's own files stay as they are.
#include <iterator>
#include <utility>

#include "adapters/compose/model.h"
#include "cli/harden/target.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process.h"
#include "reports/causes/targets/compose.h"
#include "reports/views/shell_line.h"

namespace cellcheck {
namespace {

constexpr const char* kOverrideName = "compose.hardened.yaml";

// Once a line has one `-f`, Compose no longer looks for these.
Result<Strings> ImplicitComposeFiles(const ComposeSource& source) {
  if (!source.line.Values("file").empty()) return Strings{};
  Strings ask = source.line.Program(source.line.client);
  for (const RunOption& option : source.line.options) Append(ask, option.words);
  Append(ask, {"config", "--environment"});
  // It includes what the project's `.env` sets.
  const Strings variables = Split(TRY(Output({.argv = ask, .folder = source.folder})), '\n');
  const std::string separator = FindVariable(variables, "COMPOSE_PATH_SEPARATOR").value_or("") + ":";
  Strings named = Split(FindVariable(variables, "COMPOSE_FILE").value_or(""), separator[0]);
  if (!named.empty()) return named;
  const std::optional<std::string> first = DefaultComposeFile(source.ProjectFolder());
  if (!first) return Fail("there is no Compose file in " + source.ProjectFolder() + "; name it with -f");
  Strings files{PathAsSeenFrom(source.folder, *first)};
  for (const char* name : {"compose.override.yml", "compose.override.yaml", "docker-compose.override.yml",
                           "docker-compose.override.yaml"}) {
    const std::string path = JoinPath(ParentOf(*first), name);
    if (files.size() == 1 && Exists(path)) files.push_back(PathAsSeenFrom(source.folder, path));
  }
  return files;
}

// The length of the shortest start of the line that parses, once `ending` follows it.
ptrdiff_t ShortestComposeLine(const Strings& words, const Strings& ending) {
  ptrdiff_t length = 1;
  for (; length < std::ssize(words); ++length) {
    Strings start(words.begin(), words.begin() + length);
    Append(start, ending);
    if (ParseComposeLine(start)) break;
  }
  return length;
}

class ComposeTarget : public HardenTarget {
 public:
  ComposeTarget(const Strings& words, ComposeSource source, Strings implicit_files, Settings settings)
      : source_(std::move(source)),
        implicit_files_(std::move(implicit_files)),
        original_(std::move(settings)),
        before_run_(words.begin(), words.begin() + ShortestComposeLine(words, {"service"}) - 1),
        from_service_(words.begin() + ShortestComposeLine(words, {}) - 1, words.end()) {}

  Settings Original() const override { return original_; }
  std::string Folder() const override { return source_.ProjectFolder(); }

  Strings Files() const override {
    Strings files = source_.line.Values("file");
    Append(files, implicit_files_);
    return MapEach(files, [&](const std::string& file) { return JoinPath(source_.folder, file); });
  }

  Status Apply(const Settings& settings, const std::string& scratch, BackendChoice& sandbox) const override {
    const std::string file = JoinPath(scratch, kOverrideName);
    TRY(WriteFileAtomically(file, Override(settings)));
    sandbox.launcher = Words(settings, file);
    return {};
  }

  Result<Proposal> Propose(const Settings& settings, const std::string& saved_as) const override {
    const std::string file = saved_as.empty() ? kOverrideName : PathAsSeenFrom(source_.folder, saved_as);
    const std::string command = ShellLine(Words(settings, file));
    return Override(settings).empty() ? Proposal{command + "\n"} : Proposal{Override(settings), command};
  }

 private:
  std::string Override(const Settings& settings) const {
    return OverrideFile(source_.line.service, original_, settings);
  }

  Strings Words(const Settings& settings, const std::string& override_file) const {
    Strings words = before_run_;
    if (!Override(settings).empty()) {
      for (const std::string& file : implicit_files_) Append(words, {"-f", file});
      Append(words, {"-f", override_file});
    }
    words.emplace_back("run");
    for (const Setting& setting : settings) {
      if (!IsComposeField(setting)) Append(words, setting.words);
    }
    Append(words, from_service_);
    return words;
  }

  ComposeSource source_;
  Strings implicit_files_;
  Settings original_;
  Strings before_run_;
  Strings from_service_;
};

}  // namespace

Result<std::unique_ptr<HardenTarget>> MakeComposeTarget(const Strings& line, const std::string& folder) {
  ComposeSource source{TRY(ParseComposeLine(line)), folder};
  // They are settings of the line, and are changed there.
  const Settings of_line = std::exchange(source.line.run_options, {});
  const Json model = TRY(source.ReadJob(CurrentEnvironment()));
  Settings settings = SettingsOfService(Member(model, "services", source.line.service), source.ProjectFolder());
  for (const std::string& name : KeysOf(Member(model, "services", source.line.service, "networks"))) {
    if (Member(model, "networks", name, "internal") == true) settings.push_back(InternalNetwork(name));
  }
  settings.insert(settings.end(), of_line.begin(), of_line.end());
  Strings files = TRY(ImplicitComposeFiles(source));
  return std::unique_ptr<HardenTarget>(
      std::make_unique<ComposeTarget>(line, std::move(source), std::move(files), std::move(settings)));
}

}  // namespace cellcheck
