#include "cli/importers/script.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "adapters/wrap/run_line.h"
#include "cli/importers/shell_reader.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

constexpr const char* kWaysWithoutReading =
    "Run the script, and then `cellcheck init --like CONTAINER`; or use `cellcheck init --observe`.";

bool HasUnknownPart(const std::string& word) { return word.find(kUnknownStart) != std::string::npos; }
bool IsWhollyUnknown(const std::string& word) {
  return word.starts_with(kUnknownStart) && word.find(kUnknownEnd) == word.size() - 1;
}

// Such as "$NAME". The rest of the word may be a secret.
std::string UnknownPartOf(const std::string& word) {
  const size_t start = word.find(kUnknownStart) + 1;
  return word.substr(start, word.find(kUnknownEnd, start) - start);
}

struct EngineCommand {
  ShellCommand command;
  // Its verb and what follows.
  Strings rest;

  bool Starts() const { return rest[0] == "run" || rest[0] == "create"; }
};

std::vector<EngineCommand> EngineCommandsAmong(const std::vector<ShellCommand>& commands) {
  std::vector<EngineCommand> found;
  for (ShellCommand command : commands) {
    Strings& words = command.words;
    if (Has({"echo", "printf", "log", "for", "which", "type"}, words[0])) continue;
    for (size_t i = 0; i + 1 < words.size(); ++i) {
      const std::string name = IsWhollyUnknown(words[i]) ? Lower(words[i]) : "";
      const bool names_engine = Contains(name, "docker") || Contains(name, "podman") || Contains(name, "engine") ||
                                Contains(name, "runtime") || Contains(name, "container");
      if (names_engine && Has({"run", "create", "exec"}, words[i + 1])) words[i] = "docker";
    }
    const std::optional<EngineClient> client = ParseEngineClient(words);
    if (client && !client->rest.empty()) found.push_back({command, client->rest});
  }
  return found;
}

// A file that is no script may still have a line in it, as a Makefile, a unit file or a workflow does.
std::vector<EngineCommand> EngineCommandsOnLines(const std::string& text, const std::string& path) {
  for (const std::string& line : Split(ReplaceAll(text, "\\\n", ""), '\n')) {
    const size_t start = std::min(line.find("docker "), line.find("podman "));
    if (start == std::string::npos || line.find_first_of("#\"'") < start) continue;
    std::vector<EngineCommand> found =
        EngineCommandsAmong(ReadShellCommands(line.substr(start), path).value_or(std::vector<ShellCommand>()));
    if (std::ranges::any_of(found, &EngineCommand::Starts)) return found;
  }
  return {};
}

Result<std::vector<EngineCommand>> EngineCommandsIn(const std::string& script, const std::string& path) {
  const std::string text = ReplaceAll(script, "\r\n", "\n");
  Result<std::vector<ShellCommand>> commands = ReadShellCommands(text, path);
  std::vector<EngineCommand> found = EngineCommandsAmong(commands.value_or(std::vector<ShellCommand>()));
  if (std::ranges::any_of(found, &EngineCommand::Starts)) return found;
  if (!commands && (path.empty() || text.starts_with("#!"))) return Failure(commands.error());
  found = EngineCommandsOnLines(text, path);
  if (found.empty())
    return Fail(std::string("there is no `docker run` or `podman run` line in it. ") + kWaysWithoutReading);
  return found;
}

// The line of a script, with what cannot be known taken out of it.
class ScriptLine {
 public:
  Result<DerivedContract> Derive(const std::vector<EngineCommand>& commands) {
    const auto first =
        std::find_if(commands.begin(), commands.end(), [](const auto& command) { return command.Starts(); });
    line_ = TRY(ParseKnownPart(*first));
    for (const std::string& name : first->command.conditional)
      Doubt("$" + name + " depends on a condition, and the line was read with every branch taken.");
    std::vector<RunOption> options;
    for (const RunOption& option : line_.options) {
      if (const std::optional<RunOption> known = KnownForm(option, first->command.folder)) options.push_back(*known);
    }
    line_.options = options;
    if (HasUnknownPart(line_.image)) line_.image = "IMAGE";
    line_.command.clear();
    std::erase_if(line_.engine, IsWhollyUnknown);
    if (std::ranges::any_of(line_.engine, HasUnknownPart)) is_whole_ = false;
    std::for_each(first + 1, commands.end(), [&](const EngineCommand& later) { TakeLaterCommand(later); });

    DerivedContract derived = TRY(DeriveFromRunLine(line_.Words()));
    for (const std::string& warning : warnings_) derived.draft.Warn(warning);
    if (is_whole_) return derived;
    derived.draft.Warn(std::string("Reading the script does not tell all of its line. ") + kWaysWithoutReading);
    derived.sandbox = {.like = "CONTAINER"};
    return derived;
  }

 private:
  void Doubt(const std::string& warning) {
    warnings_.push_back(warning);
    is_whole_ = false;
  }

  // An unknown word where the image would be is more options, unless it is the last word or is named like an image.
  Result<RunLine> ParseKnownPart(const EngineCommand& command) {
    for (Strings words = command.command.words;;) {
      Result<RunLine> line = ParseRunLine(words, command.rest[0].c_str());
      if (!line || !IsWhollyUnknown(line->image) || line->command.empty()) return line;
      const std::string what = UnknownPartOf(line->image);
      if (Contains(Lower(what), "image") || Contains(Lower(what), "img")) return line;
      if (what.starts_with("$("))
        return Fail("the line runs another command, " + what + ", for its options. " + kWaysWithoutReading);
      Doubt("The options in " + what + " are not known.");
      words.erase(words.end() - std::ssize(line->command) - 1);
    }
  }

  std::optional<RunOption> KnownForm(const RunOption& option, const std::string& folder) {
    const std::optional<RunMount> mount = MountOf(option);
    const bool is_relative =
        mount && mount->type == "bind" && !mount->source.starts_with('/') && !mount->source.starts_with(kUnknownStart);
    if (is_relative && folder != CurrentFolder().value_or(""))
      return KnownForm(WithSource(option, NormalizePath(JoinPath(folder, mount->source))), folder);
    if (!HasUnknownPart(Join(option.words, " "))) return option;
    if (Has({"cidfile", "hostname", "label", "name"}, option.name)) return std::nullopt;
    const std::string what = UnknownPartOf(Join(option.words, " "));
    if (option.name == "env" && !HasUnknownPart(VariableName(option.value)))
      return MakeRunOption("env", VariableName(option.value));
    // A dot folder or a socket is a part of the machine, wherever it is.
    if (mount && HasUnknownPart(mount->source) && !HasUnknownPart(mount->target) && !Contains(option.value, "/.") &&
        !Contains(option.value, ".sock")) {
      warnings_.push_back("The source of the mount " + mount->target + " depends on " + what +
                          ". It was taken for a folder of the job's own.");
      return WithSource(option, "/path/to" + NormalizePath(JoinPath("/", mount->target)));
    }
    Doubt((HasUnknownPart(option.name) ? "An option" : "--" + option.name) + " was left out, as it depends on " + what +
          ".");
    return std::nullopt;
  }

  void TakeLaterCommand(const EngineCommand& later) {
    const std::string name = line_.product + " " + later.rest[0];
    if (later.Starts()) warnings_.emplace_back("The script starts several containers, and only the first was read.");
    if (later.rest[0] == "update" ||
        (later.rest[0] == "network" && later.rest.size() > 1 && later.rest[1].ends_with("connect")))
      Doubt("`" + name + "` changes the container after it has started, and was not read.");
    if (later.rest[0] == "cp") warnings_.push_back("`" + name + "` moves files that the contract does not name.");
    if (later.rest[0] != "exec") return;
    const Result<RunLine> exec = ParseRunLine(later.command.words, "exec");
    if (!exec) return Doubt("A `" + name + "` line could not be read.");
    if (before_exec_) {
      warnings_.push_back("The script has several `" + name + "` lines, and the last was taken for the job.");
      line_ = *before_exec_;
    }
    before_exec_ = line_;
    for (const RunOption& option : exec->options) {
      if (!Has({"env", "env-file", "privileged", "user", "workdir"}, option.name)) continue;
      if (option.name == "user" || option.name == "workdir")
        std::erase_if(line_.options, [&](const RunOption& other) { return other.name == option.name; });
      if (const std::optional<RunOption> known = KnownForm(option, later.command.folder))
        line_.options.push_back(*known);
    }
    warnings_.push_back("The job runs through `" + name +
                        "`, whose user, variables and folder were added to the line. "
                        "What else such commands set up, such as a firewall, is not in it.");
  }

  RunLine line_;
  Strings warnings_;
  bool is_whole_ = true;
  std::optional<RunLine> before_exec_;
};

}  // namespace

bool HasRunLine(const std::string& script) {
  return EngineCommandsIn(script, "script") || !EngineCommandsOnLines(script, "").empty();
}

Result<DerivedContract> DeriveFromScript(const std::string& script, const std::string& path) {
  return ScriptLine().Derive(TRY(EngineCommandsIn(script, path)));
}

}  // namespace cellcheck
