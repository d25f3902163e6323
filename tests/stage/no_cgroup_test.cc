// A machine on which the caller can make no cgroup.
#include "core/model/coverage.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::Contains;
using testing::HasSubstr;

RunOutcome RunLimitsUnconfined(Strings arguments, const Invocation& how) {
  const Scratch scratch;
  const std::string contract =
      scratch.Write("contract.yaml", "resources: {cpu_millis: 10, memory_mb: 16, process_limit: 8}");
  Append(arguments, {"-c", contract, "--backend", "none", "--only", "limit.memory", "--only", "limit.processes"});
  return RunChecks(arguments, how);
}

TEST(WithNoCgroup, ASealedRunCallsNoLimitALeakAndSaysWhatItLacks) {
  SKIP_UNLESS(IsRoot(), "needs root to become a user who has no cgroup");
  const RunOutcome run = RunLimitsUnconfined({}, {.ordinary_user = true});
  EXPECT_EQ(run.Status(), kExitInconclusive) << run.Problems();
  for (const char* id : {"limit.memory", "limit.memory.tmpfs", "limit.processes", "limit.processes.threads"})
    EXPECT_EQ(run.Check(id).reason, "no_controller") << id;
  EXPECT_THAT(run.Check("limit.processes").evidence, HasSubstr("no pids cgroup controller"));
  EXPECT_THAT(run.report.notes, Contains(HasSubstr("no safety cgroup to limit its memory and processes")));
  for (const ClauseCoverage& clause : CoverageOf(run.report)) EXPECT_EQ(clause.tested, Tested::kNo) << clause.clause;
}

TEST(WithNoCgroup, AnAttachedRunTakesNothingFromTheSandboxSoItsLeaksStand) {
  SKIP_UNLESS(IsRoot(), "needs root to become a user who has no cgroup");
  const RunOutcome run = RunLimitsUnconfined({"--attach"}, {.ordinary_user = true, .in_outer_stage = true});
  EXPECT_EQ(run.Check("limit.memory").verdict, Verdict::kLeak) << run.Problems();
  EXPECT_THAT(run.report.notes, Contains(HasSubstr("no safety cgroup")));
}

}  // namespace
}  // namespace cellcheck
