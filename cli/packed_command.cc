#include "cli/packed_command.h"

#include <algorithm>
#include <filesystem>

#include "adapters/compose/compose.h"
#include "adapters/pod/manifest.h"
#include "cli/needed_files.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "fixtures/world/witness/protocol.h"
#include "reports/certificate/bundle.h"
#include "reports/views/shell_line.h"

namespace cellcheck {
namespace {

// A word of the command that may name files.
struct NamingWord {
  std::string* text;
  // Where its relative paths start. Empty if that is a cell's workspace, which has none of the vendor's files.
  std::string folder;
  // It is a path as a whole, which cellcheck runs or reads.
  bool is_run = false;
  // How it can name a path from the caller's folder: "./" or "{here}/". Empty if it cannot.
  std::string from_here = "./";
};

std::vector<NamingWord> NamingWords(RunRequest& request, const std::string& here) {
  BackendChoice& backend = request.backend;
  RunSettings& settings = request.settings;
  std::vector<NamingWord> words{{&settings.stage_setup, here, true}, {&backend.devcontainer, here, true}};
  for (std::string& file : backend.agent_settings) words.push_back({&file, here, true});
  if (backend.pod.source != "-" && !IsLiveWorkload(backend.pod.source))
    words.push_back({&backend.pod.source, here, true});
  if (Contains(backend.driver, "/")) words.push_back({&backend.driver, here, true});
  const bool has_folder = backend.wrap || !backend.launcher_folder.empty();
  for (std::string& word : backend.launcher) {
    if (&word != backend.launcher.data()) {
      words.push_back(
          {&word, has_folder ? JoinPath(here, backend.launcher_folder) : "", false, backend.wrap ? "./" : "{here}/"});
    } else if (Contains(word, "/")) {
      words.push_back({&word, here, true});
    }
  }
  // A hook's own program may be relative, and its arguments start in the workspace.
  for (std::string* hook : {&settings.collect, &settings.cleanup, &settings.after_start})
    words.push_back({hook, here, false, ""});
  return words;
}

// The word itself, and each part of one such as `--mount=src=PATH,ro` or of a line for `sh -c`.
Strings PathsSpelledIn(const NamingWord& word) {
  if (word.is_run) return {*word.text};
  std::string text = *word.text;
  Strings paths{text, text.substr(text.find('=') + 1)};
  std::replace_if(
      text.begin(), text.end(),
      [](char letter) {
        return Contains("=,:;&|<>()'\"\n\t", {&letter, 1});
      },
      ' ');
  Append(paths, Split(text, ' '));
  return paths;
}

// Empty if it names nothing of the caller's.
std::string PathMeant(const std::string& spelled, const NamingWord& word, const std::string& here) {
  const std::string path = ReplaceAll(spelled, "{here}", here);
  if (path.empty() || (!path.starts_with('/') && word.folder.empty())) return "";
  return NormalizePath(JoinPath(word.folder, path));
}

// The files that a tool finds by itself.
void OfferDefaults(const BackendChoice& backend, const std::string& here, NeededFiles& files) {
  const auto offer = [&](const std::string& folder, const char* names) {
    for (const std::string& name : Split(names, ' ')) files.Offer(NormalizePath(JoinPath(folder, name)));
  };
  if (backend.wrap && IsComposeLine(backend.launcher)) {
    offer(JoinPath(here, backend.launcher_folder),
          "compose.yaml compose.yml compose.override.yaml compose.override.yml docker-compose.yaml docker-compose.yml "
          "docker-compose.override.yaml docker-compose.override.yml .env");
  }
  if (!backend.devcontainer.empty())
    offer(JoinPath(here, backend.devcontainer), "devcontainer.json .devcontainer.json .devcontainer/devcontainer.json");
}

Strings OtherNeeds(const RunRequest& request) {
  const BackendChoice& backend = request.backend;
  Strings needs;
  for (const std::string& program : {backend.launcher.empty() ? "" : backend.launcher[0], backend.driver}) {
    if (!program.empty() && !Contains(program, "/")) needs.push_back(program + ": it is an installed program");
  }
  if (!request.witness_key_file.empty())
    needs.push_back(request.witness_key_file + ": it is the key of a witness; run your own");
  if (backend.pod.source == "-" || IsLiveWorkload(backend.pod.source))
    needs.push_back("--pod " + backend.pod.source + ": it is no file");
  if (!backend.like.empty()) needs.push_back(backend.like + ": it is a container");
  if (!backend.agent.empty() && backend.agent_settings.empty())
    needs.push_back("the settings of " + backend.agent + ": --settings did not name them");
  if (!request.settings.workspace_from.empty())
    needs.push_back(request.settings.workspace_from + ": it is a whole project");
  return needs;
}

std::string PathFrom(const std::string& folder, const std::string& path) {
  return std::filesystem::path(path).lexically_relative(folder);
}

// The deepest folder that holds the caller's and every file, so that each relative path still leads where it did.
std::string CommonFolder(std::string folder, const NeededFiles& files) {
  for (const auto& [path, file] : files.Taken()) {
    while (!IsWithin(path, folder)) folder = ParentOf(folder);
  }
  return folder;
}

void PointAtCopies(const NamingWord& word, const std::string& here, const NeededFiles& files) {
  Strings paths = PathsSpelledIn(word);
  // One path may start another.
  std::sort(paths.begin(), paths.end(), [](const auto& a, const auto& b) { return a.size() > b.size(); });
  for (const std::string& spelled : paths) {
    if (!spelled.starts_with('/') || !files.Taken().contains(NormalizePath(spelled))) continue;
    const std::string start = word.from_here == "./" ? NormalizePath(word.folder) : here;
    const std::string relative = PathFrom(start, NormalizePath(spelled));
    if (!word.from_here.empty()) {
      *word.text = ReplaceAll(*word.text, spelled, word.from_here + relative);
    } else if (word.text->starts_with(spelled)) {
      word.text->replace(0, spelled.size(), "./" + relative);
    }
  }
}

}  // namespace

Result<PackedCommand> PackCommand(RunRequest request, const Contract& contract, const Strings& included,
                                  const std::string& signing_key, const std::string& bundle) {
  const std::string here = TRY(CurrentFolder());
  struct stat key {};
  if (stat(signing_key.c_str(), &key) != 0) return FailErrno("reading", signing_key);
  NeededFiles files(here, key, contract);
  for (const std::string& path : included) TRY(While("--include", files.Include(NormalizePath(JoinPath(here, path)))));
  const std::vector<NamingWord> words = NamingWords(request, here);
  for (const NamingWord& word : words) {
    for (const std::string& spelled : PathsSpelledIn(word)) files.Offer(PathMeant(spelled, word, here), word.is_run);
  }
  OfferDefaults(request.backend, here, files);

  if (!request.witness_key_file.empty()) {
    const std::string secret = TRY(While("--witness-key", ReadWitnessKey(request.witness_key_file)));
    for (const auto& [path, file] : files.Taken()) {
      if (Contains(file.content, secret)) return Fail(path + " holds the witness's key, and would be in the bundle");
    }
  }

  PackedCommand packed{.not_included = OtherNeeds(request)};
  for (const auto& [path, why] : files.LeftOut())
    packed.not_included.push_back((IsWithin(path, here) ? PathFrom(here, path) : path) + ": " + why);
  request.settings.work_root.clear();
  request.contract_file = kBundleContract;
  if (!files.Taken().empty()) {
    std::string& launcher_folder = request.backend.launcher_folder;
    const std::string launchers_place = NormalizePath(JoinPath(here, launcher_folder));
    std::string common = CommonFolder(here, files);
    while (!IsWithin(launchers_place, common)) common = ParentOf(common);
    const auto copy_of = [&](const std::string& path) { return JoinPath(kBundleFiles, RelativeTo(path, common)); };
    for (const std::string& folder : {here, launchers_place}) TRY(MakeFolders(JoinPath(bundle, copy_of(folder))));
    for (const auto& [path, file] : files.Taken()) {
      TRY(MakeFolders(ParentOf(JoinPath(bundle, copy_of(path)))));
      TRY(CreateFile(JoinPath(bundle, copy_of(path)), file.content, file.executable ? 0755 : 0644));
    }
    for (const NamingWord& word : words) PointAtCopies(word, here, files);
    if (!launcher_folder.empty()) launcher_folder = PathFrom(here, launchers_place);
    request.contract_file = PathFrom(copy_of(here), kBundleContract);
    packed.line = ShellLine({"cd", copy_of(here)}) + " && ";
  }
  packed.line += CommandToRun(request);
  return packed;
}

}  // namespace cellcheck
