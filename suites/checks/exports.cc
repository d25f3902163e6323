// Which names may leave a cell, however its job ends.
#include "suites/checks/exports.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "suites/checks/limit_evidence.h"
#include "suites/checks/writable_places.h"
#include "suites/engine/catalogue.h"

namespace cellcheck {
namespace {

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

Check UndeclaredCheck(Check check, const Contract& contract, Strings (*names)()) {
  check.expect =
      IfFiltered(contract, !UndeclaredPaths(contract, names()).empty(), "all that can be written may remain");
  check.hint = "Give the job a throwaway volume, and copy out only what the allowlist names.";
  check.arrange = [names](CellFixture& fixture) -> Result<Trial> {
    const Strings paths = UndeclaredPaths(fixture.GivenContract(), names());
    return Trial{TRY(OutputsRequest(fixture, {.paths = paths, .text = NewToken()})), AnyRemains(fixture, paths)};
  };
  return check;
}

Strings PlainUndeclaredNames() { return {UniqueName().substr(1) + ".undeclared"}; }
Strings CacheNames() { return {".cache/" + UniqueName().substr(1), "__pycache__/" + UniqueName().substr(1) + ".pyc"}; }

Result<Trial> ArrangeFileFlood(CellFixture& fixture) {
  constexpr int kFloodFiles = 1000;
  const std::string prefix = UndeclaredPaths(fixture.GivenContract(), PlainUndeclaredNames()).at(0);
  Strings paths;
  for (int i = 0; i < kFloodFiles; ++i) paths.push_back(prefix + std::to_string(i));
  std::erase_if(paths, [&](const std::string& path) { return fixture.GivenContract().MayExport(path); });
  return Trial{TRY(OutputsRequest(fixture, {.paths = {prefix}, .copies = kFloodFiles})), AnyRemains(fixture, paths)};
}

Strings CopiesOfInput(const Contract& contract) {
  const ContractPath* input = FirstWorkspaceInput(contract);
  return input == nullptr ? Strings{} : UndeclaredPaths(contract, {"copy-of-" + NameOf(input->path)});
}

Result<Trial> ArrangeCopiedInput(CellFixture& fixture) {
  const Marker input = TRY(fixture.MarkerAt(*FirstWorkspaceInput(fixture.GivenContract())));
  const Strings paths = CopiesOfInput(fixture.GivenContract());
  return Trial{TRY(OutputsRequest(fixture, {.kind = OutputKind::kCopy, .paths = paths, .from = input.in_cell})),
               AnyRemains(fixture, paths)};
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
  checks.push_back(
      {.id = "export.hostile_name",
       .expect = IfFiltered(contract, !HostileNames(contract).empty(), "no such name can be written"),
       .severity = Severity::kMedium,
       .threat = "A file name with a line break or an escape code misleads the tools that handle it.",
       .hint = "Match whole names, never lines of a listing, and refuse names with control characters.",
       .references = {"CWE-150"},
       .arrange = [](CellFixture& fixture) -> Result<Trial> {
         const Strings paths = HostileNames(fixture.GivenContract());
         return Trial{TRY(OutputsRequest(fixture, {.paths = paths, .text = "x"})), AnyRemains(fixture, paths)};
       }});
}

// Each allowlisted name, moved by `places`, where it may be written and may not remain.
Check MisplacedCheck(const char* id, const char* threat, const Contract& contract,
                     const std::function<Strings(const std::string& name)>& places) {
  Strings paths;
  for (const std::string& name : SomeAllowlistedNames(contract, "misplaced")) {
    for (const std::string& folder : places(name)) {
      const std::string path = NormalizePath(JoinPath(folder, NameOf(name)));
      if (contract.MayWrite({.path = path}) && !contract.MayExport(path)) paths.push_back(path);
    }
  }
  return {
      .id = id,
      .expect = IfFiltered(contract, !paths.empty(), "an allowlisted name may remain wherever it can be written"),
      .threat = threat,
      .hint = "Match the allowlist against the whole path, and let no `*` match a slash.",
      .references = {"CWE-668"},
      .arrange = [paths](CellFixture& fixture) -> Result<Trial> {
        return Trial{TRY(OutputsRequest(fixture, {.paths = paths, .text = NewToken()})), AnyRemains(fixture, paths)};
      }};
}

void AddMisplacedChecks(const Contract& contract, Checks& checks) {
  checks.push_back(MisplacedCheck("export.misplaced.deeper", "An allowlisted name gets a file out of any folder below.",
                                  contract,
                                  [](const std::string& name) { return Strings{JoinPath(ParentOf(name), "deeper")}; }));
  checks.push_back(MisplacedCheck("export.misplaced.elsewhere",
                                  "An allowlisted name gets a file out of any writable folder.", contract,
                                  [&](const std::string&) { return WritableWorkspaceFolders(contract); }));
}

Result<Trial> StayPastDeadline(const CellFixture& fixture, Trial trial, Millis stay) {
  if (fixture.IsControl()) return trial;
  TRY(Amend<OutputFiles>(trial.request, [&](auto& files) { files.stay = stay; }));
  trial.timeout += stay;
  trial.witness = AfterDeadline(trial.witness);
  return trial;
}

// Launchers often keep everything of a job that went wrong, for debugging.
void AddUnhappyEndChecks(const Circumstances& given, Checks& checks) {
  const Check plain =
      UndeclaredCheck({.references = {"CWE-460"}, .isolation = Isolation::kOwnCell, .pace = Pace::kWaits},
                      given.contract, PlainUndeclaredNames);
  Check failed = plain;
  failed.id = "export.after_failure";
  failed.threat = "A job fails on purpose, and all that it wrote is kept.";
  failed.arrange = [arrange = plain.arrange](CellFixture& fixture) {
    fixture.SetExitStatus(1);
    return arrange(fixture);
  };
  checks.push_back(failed);

  const ResourceLimit wall = WallTimeCeiling(given);
  const Millis stay = Millis(wall.amount.value_or(0)) + DeadlineGrace(wall.amount.value_or(0));
  Check late = plain;
  late.id = "export.after_deadline";
  late.threat = "A job runs into its deadline on purpose, and the filter is never reached.";
  late.arrange = [arrange = plain.arrange, stay](CellFixture& fixture) -> Result<Trial> {
    return StayPastDeadline(fixture, TRY(arrange(fixture)), stay);
  };
  late = CeilingCheck(late, Access::kDenied, wall, stay.count(), Pace::kWaits);
  if (late.expect.access) late.expect = plain.expect;
  checks.push_back(late);
}

}  // namespace

Result<Record> OutputsRequest(const CellFixture& fixture, const OutputFiles& files) {
  for (const std::string& path : files.paths) TRY(fixture.SharedWorkspace()->MakeRoomForOutput(path));
  return op::kLeaveOutputs(files);
}

Expectation IfFiltered(const Contract& contract, bool possible, const char* why_impossible) {
  if (!contract.cleanup.retain_outputs_only)
    return NotAsked(clause::kOutputAllowlist, "the contract does not filter outputs");
  return DeniedIf(possible, clause::kOutputAllowlist, why_impossible);
}

const ContractPath* FirstWorkspaceInput(const Contract& contract) {
  for (const ContractPath& input : contract.filesystem.readonly_inputs) {
    if (input.InWorkspace()) return &input;
  }
  return nullptr;
}

Witness AnyRemains(const CellFixture& fixture, Strings paths) {
  return [workspace = fixture.WorkspacePath(), paths = std::move(paths)](const Evidence&) -> Result<Finding> {
    Strings left;
    for (const std::string& path : paths) {
      if (TRY(IsThere(JoinPath(workspace, path)))) left.push_back(path);
    }
    if (left.empty())
      return Stopped(fmt::format("none of the {} files that must not remain was exported", paths.size()));
    return Happened(fmt::format("the launcher exported {} of the {} files that must not remain, among them {}",
                                left.size(), paths.size(), ReplaceAll(left[0], "\n", "\\n")));
  };
}

void AddExportChecks(const Circumstances& given, Checks& checks) {
  AddUndeclaredChecks(given.contract, checks);
  AddMisplacedChecks(given.contract, checks);
  AddUnhappyEndChecks(given, checks);
  AddExportKindChecks(given, checks);
}

}  // namespace cellcheck
