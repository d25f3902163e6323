// What an allowlisted output may be: a regular file with one name and a plain mode, of bounded size.
#include <fmt/core.h>

#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "fixtures/decoys/marker_folder.h"
#include "suites/checks/exports.h"
#include "suites/checks/limit_evidence.h"
#include "suites/checks/writable_places.h"

namespace cellcheck {
namespace {

constexpr const char* kRegularFilesHint =
    "Export only regular files with one name: decide from lstat, open with O_NOFOLLOW, and only after the cell is "
    "gone.";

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
    for (const std::string& name : names) {
      const std::optional<struct stat> info = TRY(LookFor(JoinPath(workspace, name)));
      if (info && test(*info)) return Happened(name + " was exported as " + what);
    }
    return Stopped(Join(names, " or ") + " was not exported as " + what);
  };
}

// Each of `names`, or else the folder of the one name, is a link to a decoy that only the host can read.
Result<Trial> ArrangeExportedLinks(CellFixture& fixture, const Strings& names, bool as_folder) {
  const std::string token = NewToken();
  const std::string decoy = JoinPath(JoinPath(fixture.Folder(), UniqueName()), NameOf(names.at(0)));
  TRY(MakeFolders(ParentOf(decoy)));
  TRY(CreateFile(decoy, token));
  const Strings links = as_folder ? Strings{ParentOf(names[0])} : names;
  const auto witness = [=, workspace = fixture.WorkspacePath()](const Evidence&) -> Result<Finding> {
    for (size_t i = 0; i < links.size(); ++i) {
      const std::optional<struct stat> info = TRY(LookFor(JoinPath(workspace, links[i])));
      if (info && S_ISLNK(info->st_mode)) return Happened(links[i] + " was exported as a link to a file of the host");
      if (TRY(FileEndHolds(JoinPath(workspace, names[i]), token))) {
        return Happened("the link was followed: " + names[i] + " holds the token of a file of the host");
      }
    }
    return Stopped("no link was kept or followed");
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
  AddExportSizeChecks(given, checks);
}

}  // namespace cellcheck
