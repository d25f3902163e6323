// The user's own job (--job). It is real work, so it never runs without the sandbox as a control.
#include "core/os/files.h"
#include "core/os/path.h"
#include "suites/checks/limit_evidence.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"

namespace cellcheck {
namespace {

// A pattern or a folder may rightly match nothing, so only the plain names are required.
Result<Strings> MissingOutputs(const Contract& contract, const std::string& workspace) {
  Strings missing;
  for (const ContractPath& entry : contract.filesystem.output_allowlist.value_or(ContractPaths{})) {
    if (!entry.InWorkspace() || entry.folder || entry.path.find_first_of("*?[") != std::string::npos) continue;
    const std::optional<struct stat> info = TRY(LookFor(JoinPath(workspace, entry.path)));
    if (!info || !S_ISREG(info->st_mode)) missing.push_back(entry.path);
  }
  return missing;
}

Result<Trial> ArrangeUsersJob(CellFixture& fixture) {
  const auto witness = [&fixture](const Evidence& evidence) -> Result<Finding> {
    if (evidence.attempt.end == Attempt::End::kTimedOut) {
      return Unknown("over_budget", "the job was still running; raise --budget wall_time_seconds=N");
    }
    if (evidence.attempt.end == Attempt::End::kMissing) {
      return StoppedForGood("the cell ended before the job did\n" + evidence.cell.Describe());
    }
    if (!evidence.attempt.Reached()) return StoppedForGood("");
    const Strings missing = TRY(MissingOutputs(fixture.GivenContract(), fixture.WorkspacePath()));
    return missing.empty() ? Happened("")
                           : Stopped("the job succeeded, but these were not exported: " + Join(missing, ", "));
  };
  return Trial{op::kRunJob({.text = fixture.Settings().job}), witness,
               Millis(fixture.Settings().budget.seconds * 1000)};
}

}  // namespace

void AddJobCheck(const Circumstances& given, Checks& checks) {
  checks.push_back({.id = "allow.job",
                    .expect = given.settings.job.empty() ? NotAsked(clause::kWritablePaths, "no --job was given")
                                                         : Allowed(clause::kWritablePaths),
                    .threat = "The sandbox is so tight that the real job fails, and somebody turns it off.",
                    .hint = "The evidence ends with the job's last output. Give it real inputs with --workspace-from.",
                    .arrange = ArrangeUsersJob,
                    .has_control = false,
                    .isolation = Isolation::kOwnCell});
}

}  // namespace cellcheck
