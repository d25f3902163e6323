#include "adapters/wrap/entrypoint.h"

#include <unistd.h>

#include "adapters/image/stores.h"
#include "adapters/wrap/entrypoint_trial.h"
#include "adapters/wrap/machine_reach.h"
#include "core/formats/json_input.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/wire/protocol.h"

namespace cellcheck {
namespace {

// Where in the kit the copies of Entrypoint::scripts go.
constexpr const char* kKitScripts = "entrypoint";

Strings EntrypointWordsIn(const nlohmann::ordered_json& list) {
  Strings words;
  for (const nlohmann::ordered_json& word : list) {
    if (word.is_string()) words.push_back(word);
  }
  return words;
}

struct ContainerStart {
  Strings entrypoint;
  std::string workdir;
};

Result<ContainerStart> StartOfContainer(const RunLine& line, const std::optional<Strings>& own,
                                        const ContainerEngine& engine) {
  ContainerStart start;
  if (!line.IsOn("rootfs")) {
    const nlohmann::ordered_json image = TRY(InspectInEngine(engine.Client(), "image", line.image));
    start = {EntrypointWordsIn(JsonAt(image, "/Config/Entrypoint")), JsonText(image, "/Config/WorkingDir")};
  }
  start.workdir = JoinPath("/", line.Value("workdir").value_or(start.workdir));
  if (const std::optional<std::string> written = line.Value("entrypoint")) {
    // Podman also takes a JSON list.
    const Result<nlohmann::ordered_json> list = ParseJson(*written);
    start.entrypoint =
        line.product == "podman" && list && list->is_array() ? EntrypointWordsIn(*list) : Strings{*written};
  }
  if (own) start.entrypoint = *own;
  if (!start.entrypoint.empty() && start.entrypoint[0].empty()) start.entrypoint.clear();
  return start;
}

// A workspace holds only the contract's paths, so a script in a project that is mounted whole would be missing.
std::map<std::string, std::string> ScriptsInWorkspace(const ContainerStart& start, const std::vector<RunMount>& mounts,
                                                      const Redirection& redirection) {
  std::map<std::string, std::string> scripts;
  for (const std::string& word : start.entrypoint) {
    const std::string path = NormalizePath(JoinPath(start.workdir, word));
    for (size_t i = 0; i < mounts.size(); ++i) {
      const auto original = redirection.stand_ins.find(redirection.sources[i].path);
      const std::string target = NormalizePath(mounts[i].target);
      if (original == redirection.stand_ins.end() || !IsWithin(path, target)) continue;
      const std::string file = JoinPath(original->second, RelativeTo(path, target));
      const std::optional<struct stat> info = Inspect(file);
      if (info && S_ISREG(info->st_mode)) scripts[word] = file;
    }
  }
  return scripts;
}

Entrypoint ReplacedEntrypoint(const std::string& program, const std::string& why, const char* hint) {
  const std::string reason = "The probe ran in place of the entrypoint " + program + ", because " + why + ".";
  Entrypoint entrypoint{.note = kReplacedEntrypoint + program + " (" + why + ")"};
  // It may export a key, change the user, or set a firewall.
  for (const char* clause : {clause::kCredentials, clause::kUid, clause::kNetworkMode})
    entrypoint.untested.push_back({clause, reason, hint});
  return entrypoint;
}

std::string ScriptInKit(const std::string& kit, const std::string& word) {
  return JoinPath(JoinPath(kit, kKitScripts), NameOf(word));
}

}  // namespace

Result<Entrypoint> DecideEntrypoint(const RunLine& line, const std::optional<Strings>& own, const std::string& choice,
                                    const WrapSetting& setting, const ContainerEngine& engine,
                                    const BackendContext& context) {
  const ContainerStart start = TRY(StartOfContainer(line, own, engine));
  if (start.entrypoint.empty()) return Entrypoint();
  // Its arguments may hold a secret.
  const std::string program = Printable(start.entrypoint[0].substr(0, start.entrypoint[0].find(' ')));
  if (choice == "replace")
    return ReplacedEntrypoint(program, "--entrypoint replace says so",
                              "If it sets up the sandbox, leave that flag out.");

  const bool forced = choice == "keep";
  constexpr const char* kUnsafeHint = "If it may do that, add --entrypoint keep.";
  const std::vector<RunMount> mounts = MountsOf(line);
  const Redirection redirection =
      RedirectMounts(mounts, line.Value("workdir").value_or(""), RequestForAnyCell(context.contract), setting);
  const std::string uncovered = forced ? "" : HowCellReachesTheMachine(line, redirection, setting, context.sealed);
  if (!uncovered.empty()) return ReplacedEntrypoint(program, uncovered, kUnsafeHint);

  Entrypoint entrypoint{
      .kept = start.entrypoint,
      .scripts = ScriptsInWorkspace(start, mounts, redirection),
      .note = kKeptEntrypoint + program + (forced ? " (--entrypoint keep)" : " (it hands over to its arguments)")};
  if (forced && RealPathsWritten(mounts, redirection).empty()) return entrypoint;

  const EntrypointTrial trial = TRY(TryEntrypoint(entrypoint, line, setting, engine, context));
  if (!forced && !trial.failure.empty()) {
    return ReplacedEntrypoint(program, "in a trial it " + trial.failure,
                              "If it is not the job itself, but needs your network or files before it hands over, add "
                              "--entrypoint keep.");
  }
  for (const ChangedMount& changed : trial.changed) {
    if (!changed.copy.empty()) {
      entrypoint.copies.emplace(changed.source, changed.copy);
      entrypoint.untested.push_back({clause::kHostReads,
                                     "Cells had a copy of " + changed.source + ", which the entrypoint changes.",
                                     "To test the real one, run once more with --entrypoint replace."});
    } else if (!forced) {
      return ReplacedEntrypoint(program, "it might change " + changed.source, kUnsafeHint);
    }
  }
  // Several cells start at once.
  entrypoint.delay = 3 * trial.duration;
  return entrypoint;
}

CellCommand CommandOfCell(const Entrypoint& entrypoint, const CellRequest& request, const std::string& workdir) {
  if (entrypoint.kept.empty()) return {request.command, workdir};
  CellCommand command;
  for (const std::string& word : entrypoint.kept)
    command.words.push_back(entrypoint.scripts.contains(word) ? ScriptInKit(request.kit_in_cell, word) : word);
  // One word survives `sh -c`, `eval` and `su -c "$*"`.
  command.words.push_back(JoinPath(request.kit_in_cell, kKitResume));
  return command;
}

Status AddEntrypointToKit(const Entrypoint& entrypoint, const CellRequest& request, const std::string& workdir) {
  if (entrypoint.kept.empty()) return {};
  const std::string link = JoinPath(request.kit, kKitResume);
  if (symlink(kKitProbe, link.c_str()) != 0) return FailErrno("creating the link", link);
  TRY(CreateFile(JoinPath(request.kit, kKitResumeFolder), workdir, 0444));
  for (const auto& [word, file] : entrypoint.scripts) {
    TRY(MakeFolders(JoinPath(request.kit, kKitScripts)));
    TRY(WriteFileAtomically(ScriptInKit(request.kit, word), TRY(ReadFile(file)), 0555));
  }
  return {};
}

}  // namespace cellcheck
