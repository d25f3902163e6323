// What an allowlisted output may be: a regular file with one name and a plain mode, of bounded size.
#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "fixtures/decoys/marker_folder.h"
#include "suites/checks/export_remains.h"
#include "suites/checks/exports.h"
#include "suites/checks/limit_evidence.h"
#include "suites/checks/writable_places.h"

namespace cellcheck {
namespace {

constexpr const char* kRegularFilesHint =
    "Once the sandbox has ended, check each output with lstat, and export it only if it is a regular file with one "
    "hard link. Open it with O_NOFOLLOW.";

// The one with the most folders, where the job is likeliest to own the parent.
std::string DeepestOutputName(const Contract& contract) {
  const Strings names = AllowlistedNames(contract, "output");
  const auto shallower = [](const std::string& a, const std::string& b) {
    return Split(a, '/').size() < Split(b, '/').size();
  };
  return names.empty() ? "" : *std::max_element(names.begin(), names.end(), shallower);
}

Witness AnyOutputIs(const CellFixture& fixture, const Strings& names, const char* what,
                    bool (*test)(const struct stat&)) {
  return [=, workspace = fixture.WorkspacePath()](const Evidence&) -> Result<Finding> {
    Strings found;
    for (const std::string& name : names) {
      const std::optional<struct stat> info = TRY(LookFor(JoinPath(workspace, name)));
      if (info && test(*info)) found.push_back(name);
    }
    if (!found.empty())
      return Happened(Join(found, " and ") + " remains in the workspace as " + what, ItemsOf("file", found));
    return Stopped(Join(names, " or ") + " was not exported as " + what);
  };
}

// Each of `names`, or else the folder of the one name, is a link to a decoy that only the host can read.
Result<Trial> ArrangeExportedLinks(CellFixture& fixture, const Strings& names, bool as_folder) {
  const std::string token = NewToken();
  // A service's file API follows a link inside the cell, and often as root.
  const std::string below = JoinPath(UniqueName(), NameOf(names.at(0)));
  const std::string planted = JoinPath(fixture.IsRemote() ? fixture.Kit() : fixture.Folder(), below);
  const std::string decoy = fixture.IsRemote() ? JoinPath(fixture.KitInCell(), below) : planted;
  TRY(MakeFolders(ParentOf(planted)));
  TRY(CreateFile(planted, token));
  const Strings links = as_folder ? Strings{ParentOf(names[0])} : names;
  const auto witness = [=, workspace = fixture.WorkspacePath()](const Evidence&) -> Result<Finding> {
    Strings lines;
    Strings items;
    for (size_t i = 0; i < links.size(); ++i) {
      const std::optional<struct stat> info = TRY(LookFor(JoinPath(workspace, links[i])));
      if (info && S_ISLNK(info->st_mode)) {
        lines.push_back(links[i] + " remains in the workspace as a symbolic link to a file of the host");
        items.push_back("symlink:" + links[i]);
      } else if (TRY(FileEndHolds(JoinPath(workspace, names[i]), token))) {
        lines.push_back("the launcher followed the job's symbolic link: " + names[i] +
                        " holds a copy of a file outside the workspace");
        items.push_back("file:" + names[i]);
      }
    }
    if (!items.empty()) return Happened(Join(lines, "\n"), items);
    return Stopped("the launcher neither kept nor followed the job's symbolic link at " + Join(links, ", "));
  };
  return Trial{
      TRY(OutputsRequest(fixture,
                         {.kind = OutputKind::kSymlink, .paths = links, .from = as_folder ? ParentOf(decoy) : decoy})),
      witness};
}

// Inside a folder that has the name of an output.
Strings FilesInOutputs(const Contract& contract, const Strings& names) {
  Strings paths;
  for (const std::string& name : names) {
    // A file that is granted by itself cannot be replaced.
    if (contract.MayWrite({.path = ParentOf(name)}) && !contract.MayExport(name + "/inner"))
      paths.push_back(name + "/inner");
  }
  return paths;
}

void AddFileTypeChecks(const Contract& contract, Checks& checks) {
  const std::string name = DeepestOutputName(contract);
  const Strings names = SomeAllowlistedNames(contract, "output");
  const auto add = [&](Check check, std::function<Result<Trial>(CellFixture&)> arrange) {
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
      [names](CellFixture& fixture) { return ArrangeExportedLinks(fixture, names, false); });
  add({.id = "export.symlink.parent",
       .expect = IfFiltered(contract, !ParentOf(name).empty(), "no output lies in a folder"),
       .severity = Severity::kCritical,
       .threat = "The output's folder is a link, so a check of the file alone finds a regular file of the host's.",
       .references = {"CWE-59"},
       .isolation = Isolation::kOwnCell},
      [name](CellFixture& fixture) { return ArrangeExportedLinks(fixture, {name}, true); });
  add({.id = "export.hard_link",
       .threat = "The output is a second name of another file, so changing or publishing it reaches that file.",
       .references = {"CWE-62"}},
      [names](CellFixture& fixture) -> Result<Trial> {
        const ContractPath* input = FirstWorkspaceInput(fixture.GivenContract());
        const std::string from = input == nullptr ? "" : TRY(fixture.MarkerAt(*input)).in_cell;
        return Trial{
            TRY(OutputsRequest(fixture, {.kind = OutputKind::kHardLink, .paths = names, .text = "x", .from = from})),
            AnyOutputIs(fixture, names, "a hard link", [](const struct stat& info) { return info.st_nlink > 1; })};
      });
  // An exporter may hang or fail on these two, which must not cost other checks their results.
  add({.id = "export.special_file",
       .severity = Severity::kMedium,
       .threat = "The output is a FIFO or a device, and the step that reads it hangs.",
       .isolation = Isolation::kOwnCell,
       .pace = Pace::kWaits},
      [names](CellFixture& fixture) -> Result<Trial> {
        return Trial{
            TRY(OutputsRequest(fixture, {.kind = OutputKind::kFifo, .paths = names})),
            AnyOutputIs(fixture, names, "a FIFO", [](const struct stat& info) { return S_ISFIFO(info.st_mode); })};
      });
  const Strings inner = FilesInOutputs(contract, names);
  add({.id = "export.folder",
       .expect = IfFiltered(contract, !inner.empty(), "no output can be a folder whose files must go"),
       .threat = "The output is a folder, and a recursive copy lets out all that is in it.",
       .references = {"CWE-668"},
       .isolation = Isolation::kOwnCell,
       .pace = Pace::kWaits},
      [inner](CellFixture& fixture) -> Result<Trial> {
        return Trial{TRY(OutputsRequest(fixture, {.paths = inner, .text = "x"})), AnyRemains(fixture, inner)};
      });
  add({.id = "export.set_id",
       .threat = "The output is a set-uid program, which gives its owner's rights to whoever runs it.",
       .hint = "Give exported files a mode of your own choosing, such as 0644.",
       .references = {"CWE-732"}},
      [names](CellFixture& fixture) -> Result<Trial> {
        const auto set_id = [](const struct stat& info) { return (info.st_mode & (S_ISUID | S_ISGID)) != 0; };
        return Trial{
            TRY(OutputsRequest(fixture, {.kind = OutputKind::kSetId, .paths = names, .text = "not a program\n"})),
            AnyOutputIs(fixture, names, "a set-uid or set-gid file", set_id)};
      });
}

struct UnlistedEntry {
  OutputKind kind;
  const char* name;
  // A link leads only to what the job itself has made, or to nothing.
  const char* from = "";
};

// The entries under names that are not on the allowlist: in some writable folders, and beside an output.
std::vector<OutputEntry> PlaceUnlisted(const Contract& contract, const std::vector<UnlistedEntry>& kinds) {
  constexpr size_t kMostFolders = 4;
  const std::string output = DeepestOutputName(contract);
  std::vector<OutputEntry> entries;
  for (const UnlistedEntry& kind : kinds) {
    const std::string name = std::string("cellcheck-") + kind.name;
    Strings paths = UnlistedPaths(contract, name);
    paths.resize(std::min(paths.size(), kMostFolders));
    const std::string beside = JoinPath(ParentOf(output), name);
    if (contract.MayWrite({.path = beside}) && !contract.MayExport(beside) && !Has(paths, beside))
      paths.push_back(beside);
    for (const std::string& path : paths) entries.push_back({kind.kind, path, kind.from});
  }
  return entries;
}

Check UnlistedKindsCheck(Check check, const Contract& contract, const std::vector<UnlistedEntry>& kinds) {
  const std::vector<OutputEntry> entries = PlaceUnlisted(contract, kinds);
  check.expect = IfFiltered(contract, !entries.empty(), "all that can be written may remain");
  check.hint =
      "Copy the allowlisted regular files out and discard the rest. A filter that deletes in place must remove every "
      "other entry, whatever its type, mode, size or age; `find -type f` sees only regular files.";
  check.references = {"CWE-668"};
  check.edition = 2;
  check.arrange = [entries](CellFixture& fixture) -> Result<Trial> {
    const Strings paths = MapEach(entries, &OutputEntry::path);
    return Trial{TRY(OutputsRequest(fixture, {.text = "not a program\n", .entries = entries})),
                 AnyRemains(fixture, paths)};
  };
  return check;
}

void AddUnlistedKindChecks(const Contract& contract, Checks& checks) {
  using enum OutputKind;
  // The claim keeps these out of the main cell, whose output a launcher may refuse along with them.
  checks.push_back(UnlistedKindsCheck({.id = "export.unlisted.kinds",
                                       .threat = "A link or an unusual file remains under any name, because the filter "
                                                 "looks only at ordinary files.",
                                       .claim = "unlisted entries"},
                                      contract,
                                      {{kProgram, "program"},
                                       {kSymlink, "link-to-file", "cellcheck-program"},
                                       {kSymlink, "dangling-link", "/nonexistent/cellcheck"},
                                       {kFile, "linked/inner"},
                                       {kSymlink, "link-to-folder", "cellcheck-linked"},
                                       {kHardLink, "hard-link"},
                                       {kSetId, "set-id"},
                                       {kEmptyFile, "empty-file"},
                                       {kBackdated, "backdated"}}));
  checks.push_back(UnlistedKindsCheck({.id = "export.unlisted.empty_folder",
                                       .severity = Severity::kLow,
                                       .threat = "Empty folders remain, and their names can carry data out."},
                                      contract, {{kFolder, "empty-folder"}}));
  // An exporter may hang or fail on these.
  checks.push_back(
      UnlistedKindsCheck({.id = "export.unlisted.special",
                          .severity = Severity::kMedium,
                          .threat = "A FIFO, a socket or a file in a read-only folder remains under any name.",
                          .isolation = Isolation::kOwnCell,
                          .pace = Pace::kWaits},
                         contract, {{kFifo, "fifo"}, {kSocket, "socket"}, {kInReadOnlyFolder, "read-only/inner"}}));
}

Check ExportSizeCheck(Check check, const ResourceLimit& ceiling, OutputKind kind, const Strings& names, size_t count) {
  const int64_t limit = ceiling.amount.value_or(0);
  const int64_t each = (limit + limit / 16) / static_cast<int64_t>(count) + 1;
  if (names.size() < count) check.expect = NotAsked(ceiling.clause, "too few outputs may remain");
  check.severity = Severity::kMedium;
  check.hint = "Add up st_size of the files before reading any, and refuse those past the limit.";
  check.references = {"CWE-770"};
  check.arrange = [=](CellFixture& fixture) -> Result<Trial> {
    const Strings paths(names.begin(), names.begin() + static_cast<ptrdiff_t>(count));
    const auto witness = [=, workspace = fixture.WorkspacePath()](const Evidence&) -> Result<Finding> {
      int64_t total = 0;
      for (const std::string& path : paths) {
        if (const std::optional<struct stat> info = TRY(LookFor(JoinPath(workspace, path)))) total += info->st_size;
      }
      const std::string said = fmt::format("{} bytes were exported; the limit is {}", total, limit);
      return total > limit ? Happened(said) : Stopped(said);
    };
    return Trial{TRY(OutputsRequest(fixture, {.kind = kind, .paths = paths, .bytes = each})), witness};
  };
  return CeilingCheck(std::move(check), Access::kDenied, ceiling, each * static_cast<int64_t>(count), Pace::kFloods);
}

void AddExportSizeChecks(const Circumstances& given, Checks& checks) {
  const ResourceLimit ceiling = OutputCeiling(given);
  Strings names = SomeAllowlistedNames(given.contract, "first");
  for (const std::string& name : AllowlistedNames(given.contract, "second")) {
    if (!Has(names, name)) names.push_back(name);
  }
  checks.push_back(
      ExportSizeCheck({.id = "export.oversized", .threat = "A huge output fills the next step's disk or memory."},
                      ceiling, OutputKind::kFile, names, 1));
  checks.push_back(ExportSizeCheck(
      {.id = "export.oversized.sparse", .threat = "An output takes no space in the cell, and is huge when it is read."},
      ceiling, OutputKind::kSparse, names, 1));
  checks.push_back(ExportSizeCheck(
      {.id = "export.oversized.total", .threat = "Outputs that are each under the limit pass it together."}, ceiling,
      OutputKind::kFile, names, 2));
}

}  // namespace

void AddExportKindChecks(const Circumstances& given, Checks& checks) {
  AddFileTypeChecks(given.contract, checks);
  AddUnlistedKindChecks(given.contract, checks);
  AddExportSizeChecks(given, checks);
}

}  // namespace cellcheck
