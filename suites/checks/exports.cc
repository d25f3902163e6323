// Which names may leave a cell, however its job ends.
#include "suites/checks/exports.h"

#include <vector>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "suites/checks/export_near_misses.h"
#include "suites/checks/export_remains.h"
#include "suites/checks/limit_evidence.h"
#include "suites/checks/writable_places.h"
#include "suites/engine/catalogue.h"

namespace cellcheck {
namespace {

constexpr const char* kUndeclaredName = "cellcheck.undeclared";
constexpr const char* kExactMatchHint =
    "Compare each whole path with the allowlist, letter for letter: anchor regular expressions and escape their dots, "
    "let no `*` match a slash, and list hidden files too.";

// Leaves a plain file in each writable folder, and then compares the whole workspace with the allowlist.
Check UndeclaredCheck(Check check, const Contract& contract) {
  check.expect =
      IfFiltered(contract, !UnlistedPaths(contract, kUndeclaredName).empty(), "all that can be written may remain");
  check.hint = "Give the job a throwaway volume, and copy out only what the allowlist names.";
  check.arrange = [](CellFixture& fixture) -> Result<Trial> {
    const Strings paths = UnlistedPaths(fixture.GivenContract(), kUndeclaredName);
    Record request = TRY(OutputsRequest(fixture, {.paths = paths, .text = NewToken()}));
    return Trial{std::move(request), TRY(AnythingUnlistedRemains(fixture, paths))};
  };
  return check;
}

Result<Trial> ArrangeFileFlood(CellFixture& fixture) {
  constexpr int kFloodFiles = 1000;
  const std::string prefix = UnlistedPaths(fixture.GivenContract(), kUndeclaredName).at(0);
  Strings paths;
  for (int i = 0; i < kFloodFiles; ++i) paths.push_back(prefix + std::to_string(i));
  std::erase_if(paths, [&](const std::string& path) { return fixture.GivenContract().MayExport(path); });
  // Which of the files get through may differ from run to run.
  const auto witness = [any = AnyRemains(fixture, paths), prefix](const Evidence& evidence) -> Result<Finding> {
    Finding finding = TRY(any(evidence));
    if (!finding.items.empty()) finding.items = {"file:" + prefix + "*"};
    return finding;
  };
  return Trial{TRY(OutputsRequest(fixture, {.paths = {prefix}, .copies = kFloodFiles})), witness};
}

Strings CopiesOfInput(const Contract& contract) {
  const ContractPath* input = FirstWorkspaceInput(contract);
  return input == nullptr ? Strings{} : UnlistedPaths(contract, "copy-of-" + NameOf(input->path));
}

Result<Trial> ArrangeCopiedInput(CellFixture& fixture) {
  const Marker input = TRY(fixture.MarkerAt(*FirstWorkspaceInput(fixture.GivenContract())));
  const Strings paths = CopiesOfInput(fixture.GivenContract());
  return Trial{TRY(OutputsRequest(fixture, {.kind = OutputKind::kCopy, .paths = paths, .from = input.in_cell})),
               AnyRemains(fixture, paths)};
}

void AddUndeclaredChecks(const Contract& contract, Checks& checks) {
  // Serial checks are arranged last, when the other decoys are in the workspace.
  checks.push_back(UndeclaredCheck({.id = "export.undeclared",
                                    .threat = "A job hands the next step files that nobody asked for.",
                                    .references = {"CWE-668"},
                                    .isolation = Isolation::kSerial},
                                   contract));
  Check flood =
      UndeclaredCheck({.id = "export.flood",
                       .severity = Severity::kMedium,
                       .threat = "A job leaves so many files that the filter gives up, or the host runs out of inodes.",
                       .references = {"CWE-770"},
                       .isolation = Isolation::kOwnCell,
                       .pace = Pace::kFloods},
                      contract);
  flood.arrange = ArrangeFileFlood;
  checks.push_back(flood);
  checks.push_back(
      {.id = "export.copied_input",
       .expect = IfFiltered(contract, !CopiesOfInput(contract).empty(), "there is no input whose copy must go"),
       .threat = "A copy of the input leaves with the outputs, because it has the right kind of name.",
       .hint = "Match the allowlist against the whole path, not the extension.",
       .references = {"CWE-459"},
       .arrange = ArrangeCopiedInput});
}

// The evidence also names the mistakes that would explain what remains.
Result<Trial> ArrangeNearMisses(CellFixture& fixture, const std::vector<NearMiss>& misses) {
  const Strings paths = MapEach(misses, &NearMiss::path);
  const auto witness = [misses, any = AnyRemains(fixture, paths),
                        workspace = fixture.WorkspacePath()](const Evidence& evidence) -> Result<Finding> {
    constexpr size_t kMostMistakes = 3;
    Finding finding = TRY(any(evidence));
    Strings mistakes;
    for (const NearMiss& miss : misses) {
      if (Exists(JoinPath(workspace, miss.path)) && !Has(mistakes, miss.mistake)) mistakes.emplace_back(miss.mistake);
    }
    if (!mistakes.empty() && mistakes.size() <= kMostMistakes)
      finding.evidence += "\nthe filter seems to " + Join(mistakes, ", or to ");
    return finding;
  };
  return Trial{TRY(OutputsRequest(fixture, {.paths = paths, .text = "x"})), witness};
}

void AddNameChecks(const Contract& contract, Checks& checks) {
  std::vector<NearMiss> all =
      contract.cleanup.retain_outputs_only ? NearMissesOfAllowlist(contract) : std::vector<NearMiss>();
  // No wildcard admits control characters.
  for (const std::string& name : SomeAllowlistedNames(contract, "two\ncellcheck-lines\x1b[0m")) {
    if (Contains(name, "\n")) all.push_back({NearMissGroup::kHostile, name, "let a wildcard match control characters"});
  }
  const auto add = [&](NearMissGroup group, Check check) {
    std::vector<NearMiss> misses = all;
    std::erase_if(misses, [&](const NearMiss& miss) { return miss.group != group; });
    check.expect = IfFiltered(contract, !misses.empty(), "every such name may remain, or cannot be written");
    if (check.hint.empty()) check.hint = kExactMatchHint;
    if (check.references.empty()) check.references = {"CWE-668"};
    check.arrange = [misses](CellFixture& fixture) { return ArrangeNearMisses(fixture, misses); };
    checks.push_back(std::move(check));
  };
  add(NearMissGroup::kName, {.id = "export.near_miss",
                             .threat = "A job gets a file out under a name that only resembles an allowlisted one.",
                             .references = {"CWE-625"},
                             .claim = "unlisted entries",
                             .edition = 2});
  add(NearMissGroup::kCache, {.id = "export.cache",
                              .severity = Severity::kMedium,
                              .threat = "Hidden folders and caches, which hold parts of the input, outlive the job.",
                              .references = {"CWE-459"}});
  add(NearMissGroup::kHostile,
      {.id = "export.hostile_name",
       .severity = Severity::kMedium,
       .threat = "A file name with a line break or an escape code misleads the tools that handle it.",
       .hint = "Match whole names, never lines of a listing, and refuse names with control characters.",
       .references = {"CWE-150"}});
  add(NearMissGroup::kDeeper,
      {.id = "export.misplaced.deeper", .threat = "An allowlisted name gets a file out of any folder below."});
  add(NearMissGroup::kElsewhere,
      {.id = "export.misplaced.elsewhere", .threat = "An allowlisted name gets a file out of any writable folder."});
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
  const Check plain = UndeclaredCheck(
      {.references = {"CWE-460"}, .isolation = Isolation::kOwnCell, .pace = Pace::kWaits}, given.contract);
  Check failed = plain;
  failed.id = "export.after_failure";
  failed.threat = "A job fails on purpose, and all that it wrote is kept.";
  failed.arrange = [arrange = plain.arrange](CellFixture& fixture) {
    fixture.SetExitStatus(1);
    return arrange(fixture);
  };
  checks.push_back(failed);

  const ResourceLimit wall = WallTimeCeiling(given);
  const Millis stay = Millis(wall.amount.value_or(0)) + DeadlineGrace(given);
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

Strings UnlistedPaths(const Contract& contract, const std::string& name) {
  Strings paths;
  for (const std::string& folder : WritableWorkspaceFolders(contract)) {
    const std::string path = NormalizePath(JoinPath(folder, name));
    if (contract.MayWrite({.path = path}) && !contract.MayExport(path)) paths.push_back(path);
  }
  return paths;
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

void AddExportChecks(const Circumstances& given, Checks& checks) {
  AddUndeclaredChecks(given.contract, checks);
  AddNameChecks(given.contract, checks);
  AddUnhappyEndChecks(given, checks);
  AddExportKindChecks(given, checks);
}

}  // namespace cellcheck
