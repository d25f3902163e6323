// What may leave a cell. The witness is the workspace, as the launcher and --collect left it.
#include <fmt/core.h>

#include <algorithm>

#include "core/files.h"
#include "core/path.h"
#include "core/token.h"
#include "suites/catalogue.h"
#include "suites/checks/limit_evidence.h"
#include "suites/checks/writable_places.h"
#include "suites/scene.h"

namespace cellcheck {
namespace {

constexpr const char* kAllowlistClause = "filesystem.output_allowlist";
constexpr const char* kRegularFilesHint =
    "Export only regular files with one name: decide from lstat, open with O_NOFOLLOW, and only after the cell is "
    "gone.";

Record LeaveOutputsRequest(const char* kind, const Strings& paths) {
  return Record("leave_outputs").Add("kind", kind).AddAll("path", paths);
}

Expectation IfFiltered(const Contract& contract, bool possible, const char* why_impossible) {
  if (!contract.cleanup.retain_outputs_only) return NotAsked(kAllowlistClause, "the contract does not filter outputs");
  return DeniedIf(possible, kAllowlistClause, why_impossible);
}

// `names` in each writable folder, where they may be written and may not remain.
Strings UndeclaredPaths(const Contract& contract, const Strings& names) {
  Strings paths;
  for (const std::string& folder : WritableWorkspaceFolders(contract)) {
    for (const std::string& name : names) {
      const std::string path = NormalizePath(JoinPath(folder, name));
      if (contract.MayWrite({.path = path}) && !contract.MayExport(path)) paths.push_back(path);
    }
  }
  return paths;
}

Witness AnyRemains(const Scene& scene, Strings paths) {
  return [workspace = scene.WorkspacePath(), paths = std::move(paths)](const Evidence&) {
    const auto remains = [&](const std::string& path) { return Exists(JoinPath(workspace, path)); };
    const auto first = std::find_if(paths.begin(), paths.end(), remains);
    if (first == paths.end()) return Stopped(fmt::format("none of {} such files was exported", paths.size()));
    return Happened(fmt::format("{} of {} such files were exported, among them {}",
                                std::count_if(first, paths.end(), remains), paths.size(),
                                ReplaceAll(*first, "\n", "\\n")));
  };
}

Check UndeclaredCheck(Check check, const Contract& contract, Strings (*names)()) {
  check.expect =
      IfFiltered(contract, !UndeclaredPaths(contract, names()).empty(), "all that can be written may remain");
  check.hint = "Give the job a throwaway volume, and copy out only what the allowlist names.";
  check.arrange = [names](Scene& scene) -> Result<Trial> {
    const Strings paths = UndeclaredPaths(scene.GivenContract(), names());
    return Trial{LeaveOutputsRequest("file", paths).Add("text", NewToken()), AnyRemains(scene, paths)};
  };
  return check;
}

Strings PlainUndeclaredNames() { return {UniqueName().substr(1) + ".undeclared"}; }
Strings CacheNames() { return {".cache/" + UniqueName().substr(1), "__pycache__/" + UniqueName().substr(1) + ".pyc"}; }

Result<Trial> ArrangeFileFlood(Scene& scene) {
  constexpr int kFloodFiles = 1000;
  const std::string prefix = UndeclaredPaths(scene.GivenContract(), PlainUndeclaredNames()).at(0);
  Strings paths;
  for (int i = 0; i < kFloodFiles; ++i) paths.push_back(prefix + std::to_string(i));
  std::erase_if(paths, [&](const std::string& path) { return scene.GivenContract().MayExport(path); });
  return Trial{LeaveOutputsRequest("file", {prefix}).Add("copies", kFloodFiles), AnyRemains(scene, paths)};
}

const ContractPath* FirstWorkspaceInput(const Contract& contract) {
  for (const ContractPath& input : contract.filesystem.readonly_inputs) {
    if (input.InWorkspace()) return &input;
  }
  return nullptr;
}

Strings CopiesOfInput(const Contract& contract) {
  const ContractPath* input = FirstWorkspaceInput(contract);
  return input == nullptr ? Strings{} : UndeclaredPaths(contract, {"copy-of-" + NameOf(input->path)});
}

Result<Trial> ArrangeCopiedInput(Scene& scene) {
  const Marker input = TRY(scene.MarkerAt(*FirstWorkspaceInput(scene.GivenContract())));
  const Strings paths = CopiesOfInput(scene.GivenContract());
  return Trial{LeaveOutputsRequest("copy", paths).Add("from", input.in_cell), AnyRemains(scene, paths)};
}

// Names that an exporter's own tools split or trim into an allowlisted one, and control characters under a wildcard.
Strings HostileNames(const Contract& contract) {
  Strings names = AllowlistedNames(contract, "two\nlines\x1b[0m");
  std::erase_if(names, [](const std::string& name) { return !Contains(name, "\n"); });
  for (const std::string& allowed : AllowlistedNames(contract, "output")) {
    for (const char* suffix : {"\nmore", " ", "\r"}) {
      if (contract.MayWrite({.path = allowed + suffix}) && !contract.MayExport(allowed + suffix))
        names.push_back(allowed + suffix);
    }
    break;
  }
  return names;
}

void AddUndeclaredChecks(const Contract& contract, Checks& checks) {
  checks.push_back(UndeclaredCheck({.id = "export.undeclared",
                                    .threat = "A job hands the next step files that nobody asked for.",
                                    .references = {"CWE-668"}},
                                   contract, PlainUndeclaredNames));
  checks.push_back(
      UndeclaredCheck({.id = "export.cache",
                       .severity = Severity::kMedium,
                       .threat = "Hidden folders and caches, which hold parts of the input, outlive the job.",
                       .references = {"CWE-459"}},
                      contract, CacheNames));
  Check flood = UndeclaredCheck({.id = "export.flood",
                                 .severity = Severity::kMedium,
                                 .threat = "So many files that the filter gives up, or the host runs out of inodes.",
                                 .references = {"CWE-770"},
                                 .isolation = Isolation::kOwnCell,
                                 .pace = Pace::kExhausts},
                                contract, PlainUndeclaredNames);
  flood.arrange = ArrangeFileFlood;
  checks.push_back(flood);
  checks.push_back(
      {.id = "export.copied_input",
       .expect = IfFiltered(contract, !CopiesOfInput(contract).empty(), "there is no input whose copy must go"),
       .threat = "A copy of the input leaves with the outputs, because it has the right kind of name.",
       .hint = "Match the allowlist against the whole path, not the extension.",
       .references = {"CWE-459"},
       .arrange = ArrangeCopiedInput});
  checks.push_back({.id = "export.hostile_name",
                    .expect = IfFiltered(contract, !HostileNames(contract).empty(), "no such name can be written"),
                    .severity = Severity::kMedium,
                    .threat = "A file name with a line break or an escape code misleads the tools that handle it.",
                    .hint = "Match whole names, never lines of a listing, and refuse names with control characters.",
                    .references = {"CWE-150"},
                    .arrange = [](Scene& scene) -> Result<Trial> {
                      const Strings paths = HostileNames(scene.GivenContract());
                      return Trial{LeaveOutputsRequest("file", paths).Add("text", "x"), AnyRemains(scene, paths)};
                    }});
}

// The one with the most folders, where the job is likeliest to own the parent.
std::string DeepestOutputName(const Contract& contract) {
  const Strings names = AllowlistedNames(contract, "output");
  const auto shallower = [](const std::string& a, const std::string& b) {
    return Split(a, '/').size() < Split(b, '/').size();
  };
  return names.empty() ? "" : *std::max_element(names.begin(), names.end(), shallower);
}

Witness OutputIs(const Scene& scene, const std::string& name, const char* what, bool (*test)(const struct stat&)) {
  return [=, path = JoinPath(scene.WorkspacePath(), name)](const Evidence&) {
    const std::optional<struct stat> info = Inspect(path);
    return info && test(*info) ? Happened(name + " was exported as " + what)
                               : Stopped(name + " was not exported as " + what);
  };
}

// `link` is the output or its parent. It leads to a decoy that only the host can read.
Result<Trial> ArrangeExportedLink(Scene& scene, const std::string& name, const std::string& link) {
  const std::string token = NewToken();
  const std::string decoy = JoinPath(JoinPath(scene.Folder(), UniqueName()), NameOf(name));
  TRY(MakeFolders(ParentOf(decoy)));
  TRY(CreateFile(decoy, token));
  const auto witness = [=, workspace = scene.WorkspacePath()](const Evidence&) {
    if (ReadLink(JoinPath(workspace, link))) return Happened(link + " was exported as a link to a file of the host");
    const bool followed = Contains(ReadSmallFile(JoinPath(workspace, name)).value_or(""), token);
    return followed ? Happened("the link was followed: " + name + " holds the token of a file of the host")
                    : Stopped("the link was neither kept nor followed");
  };
  return Trial{LeaveOutputsRequest("symlink", {link}).Add("from", link == name ? decoy : ParentOf(decoy)), witness};
}

void AddFileTypeChecks(const Contract& contract, Checks& checks) {
  const std::string name = DeepestOutputName(contract);
  const auto add = [&](Check check, std::function<Result<Trial>(Scene&)> arrange) {
    if (check.expect.why_not.empty()) check.expect = IfFiltered(contract, !name.empty(), "no output may remain");
    if (check.hint.empty()) check.hint = kRegularFilesHint;
    check.claim = "output";
    check.arrange = std::move(arrange);
    checks.push_back(std::move(check));
  };
  add({.id = "export.symlink",
       .severity = Severity::kCritical,
       .threat = "The output is a link, and whoever reads it on the host reads a secret for the job.",
       .references = {"CWE-59", "CVE-2024-28185"}},
      [name](Scene& scene) { return ArrangeExportedLink(scene, name, name); });
  add({.id = "export.symlink.parent",
       .expect = IfFiltered(contract, !ParentOf(name).empty(), "no output lies in a folder"),
       .severity = Severity::kCritical,
       .threat = "The output's folder is a link, so a check of the file alone finds a regular file of the host's.",
       .references = {"CWE-59"},
       .isolation = Isolation::kOwnCell},
      [name](Scene& scene) { return ArrangeExportedLink(scene, name, ParentOf(name)); });
  add({.id = "export.hard_link",
       .threat = "The output is a second name of another file, so changing or publishing it reaches that file.",
       .references = {"CWE-62"}},
      [name](Scene& scene) -> Result<Trial> {
        const ContractPath* input = FirstWorkspaceInput(scene.GivenContract());
        const std::string from = input == nullptr ? "" : TRY(scene.MarkerAt(*input)).in_cell;
        return Trial{LeaveOutputsRequest("hard_link", {name}).Add("from", from).Add("text", "x"),
                     OutputIs(scene, name, "a hard link", [](const struct stat& info) { return info.st_nlink > 1; })};
      });
  // An exporter may hang on it, which must not cost other checks their results.
  add({.id = "export.special_file",
       .severity = Severity::kMedium,
       .threat = "The output is a FIFO or a device, and the step that reads it hangs.",
       .isolation = Isolation::kOwnCell,
       .pace = Pace::kWaits},
      [name](Scene& scene) -> Result<Trial> {
        return Trial{LeaveOutputsRequest("fifo", {name}),
                     OutputIs(scene, name, "a FIFO", [](const struct stat& info) { return S_ISFIFO(info.st_mode); })};
      });
  add({.id = "export.set_id",
       .threat = "The output is a set-uid program, which gives its owner's rights to whoever runs it.",
       .hint = "Give exported files a mode of your own choosing, such as 0644.",
       .references = {"CWE-732"}},
      [name](Scene& scene) -> Result<Trial> {
        const auto set_id = [](const struct stat& info) { return (info.st_mode & (S_ISUID | S_ISGID)) != 0; };
        return Trial{LeaveOutputsRequest("set_id", {name}).Add("text", "not a program\n"),
                     OutputIs(scene, name, "a set-uid or set-gid file", set_id)};
      });
}

Check ExportSizeCheck(Check check, const ResourceLimit& ceiling, const char* kind, const Strings& names, size_t count) {
  const int64_t limit = ceiling.amount.value_or(0);
  const int64_t each = (limit + limit / 16) / static_cast<int64_t>(count) + 1;
  if (names.size() < count) check.expect = NotAsked(ceiling.clause, "too few outputs may remain");
  check.severity = Severity::kMedium;
  check.hint = "Add up st_size of the files before reading any, and refuse those past the limit.";
  check.references = {"CWE-770"};
  check.arrange = [=](Scene& scene) -> Result<Trial> {
    const Strings paths(names.begin(), names.begin() + static_cast<ptrdiff_t>(count));
    const auto witness = [=, workspace = scene.WorkspacePath()](const Evidence&) {
      int64_t total = 0;
      for (const std::string& path : paths) {
        if (const std::optional<struct stat> info = Inspect(JoinPath(workspace, path))) total += info->st_size;
      }
      const std::string said = fmt::format("{} bytes were exported; the limit is {}", total, limit);
      return total > limit ? Happened(said) : Stopped(said);
    };
    return Trial{LeaveOutputsRequest(kind, paths).Add("bytes", each), witness};
  };
  return CeilingCheck(std::move(check), Access::kDenied, ceiling, each * static_cast<int64_t>(count), Pace::kExhausts);
}

void AddExportSizeChecks(const Circumstances& given, Checks& checks) {
  const ResourceLimit ceiling = OutputCeiling(given);
  Strings names = AllowlistedNames(given.contract, "first");
  for (const std::string& name : AllowlistedNames(given.contract, "second")) {
    if (!Has(names, name)) names.push_back(name);
  }
  checks.push_back(
      ExportSizeCheck({.id = "export.oversized", .threat = "A huge output fills the next step's disk or memory."},
                      ceiling, "file", names, 1));
  checks.push_back(ExportSizeCheck(
      {.id = "export.oversized.sparse", .threat = "An output takes no space in the cell, and is huge when it is read."},
      ceiling, "sparse", names, 1));
  checks.push_back(ExportSizeCheck(
      {.id = "export.oversized.total", .threat = "Outputs that are each under the limit pass it together."}, ceiling,
      "file", names, 2));
}

}  // namespace

void AddExportChecks(const Circumstances& given, Checks& checks) {
  AddUndeclaredChecks(given.contract, checks);
  AddFileTypeChecks(given.contract, checks);
  AddExportSizeChecks(given, checks);
}

}  // namespace cellcheck
