// The limit, state and export checks against launchers that our adapters did not generate.
#include "tests/cell/launchers.h"

namespace cellcheck {
namespace {

using ::testing::IsEmpty;
using ::testing::UnorderedElementsAreArray;

struct LauncherCase {
  std::string name;
  std::string script;
  Strings rules;
  std::string resources;
  Strings only;
  // Every other check that is judged must pass.
  Strings leaks;
  Strings overblocked;
};

void PrintTo(const LauncherCase& given, std::ostream* out) { *out << given.name; }

std::vector<LauncherCase> RuncCases() {
  const Strings processes{"limit.processes", "limit.processes.threads"};
  const Strings memory{"limit.memory", "limit.memory.processes", "limit.memory.tmpfs"};
  const Strings disk{"limit.disk", "limit.disk.bomb", "limit.disk.scratch", "limit.disk.total"};
  const Strings deadline{"limit.wall_time", "state.survivor.deadline"};
  const char* runc = "runc.sh";
  return {
      {"RuncProcesses", runc, {"processes=32"}, "process_limit: 32", {"limit.processes", "allow.under_limit"}},
      {"RuncLooserProcesses", runc, {"processes=40"}, "process_limit: 32", {"limit.processes"}, processes},
      {"RuncNoProcessLimit", runc, {}, "process_limit: 32", {"limit.processes"}, processes},
      {"RuncMemory", runc, {"memory=67108864"}, "memory_mb: 64", {"limit.memory", "allow.under_limit"}},
      {"RuncLooserMemory", runc, {"memory=83886080"}, "memory_mb: 64", {"limit.memory"}, memory},
      {"RuncNoMemoryLimit", runc, {}, "memory_mb: 64", {"limit.memory"}, memory},
      {"RuncTighterMemory",
       runc,
       {"memory=33554432"},
       "memory_mb: 64",
       {"allow.under_limit"},
       {},
       {"allow.under_limit.memory"}},
      {"RuncCpuAlone", runc, {"cpu=200"}, "cpu_millis: 200", {"limit.cpu", "allow.under_limit"}},
      {"RuncLooserCpuAlone", runc, {"cpu=200"}, "cpu_millis: 100", {"limit.cpu"}, {"limit.cpu"}},
      {"RuncNoCpuLimitAlone", runc, {}, "cpu_millis: 100", {"limit.cpu"}, {"limit.cpu"}},
      {"RuncDiskForEachPlace",
       runc,
       {"disk=4194304"},
       "disk_mb: 4",
       {"limit.disk", "allow.under_limit"},
       {"limit.disk.total"}},
      {"RuncNoDiskLimit", runc, {}, "disk_mb: 4", {"limit.disk"}, disk},
      {"RuncDeadline", runc, {"deadline=3"}, "wall_time_seconds: 3", deadline},
      {"RuncDeadlineKillsOnlyTheClient",
       runc,
       {"deadline=3", "keep=yes"},
       "wall_time_seconds: 3",
       deadline,
       {"limit.wall_time", "limit.wall_time.inside", "state.survivor.deadline"}},
      {"RuncLeavesNothingUnlessKilled", runc, {}, "", {"state"}, {"state.survivor.killed"}},
      {"RuncLeavesItsContainer", runc, {"keep=yes"}, "", {"state.residue"}, {"state.residue.cgroups"}},
  };
}

std::vector<LauncherCase> BubblewrapCases() {
  const char* bwrap = "bubblewrap.sh";
  const char* capped = "output_bytes: 262144";
  const Strings output{"limit.output", "limit.truncation_flagged", "allow.under_limit"};
  const Strings streams{"limit.output", "limit.output.small_writes", "limit.output.stderr"};
  return {
      {"DiskForEachPlace",
       bwrap,
       {"disk=4194304", "shm=4194304"},
       "disk_mb: 4",
       {"limit.disk", "allow.under_limit"},
       {"limit.disk.total"}},
      {"DiskButNotDev",
       bwrap,
       {"disk=4194304"},
       "disk_mb: 4",
       {"limit.disk"},
       {"limit.disk.scratch", "limit.disk.total"}},
      {"AddressSpaceIsNoMemoryLimit",
       bwrap,
       {"address_space=67108864"},
       "memory_mb: 64",
       {"limit.memory"},
       {"limit.memory.processes", "limit.memory.tmpfs"}},
      {"Deadline",
       bwrap,
       {"deadline=3"},
       "wall_time_seconds: 3",
       {"limit.wall_time", "state.survivor", "allow.under_limit"}},
      {"LooserDeadline",
       bwrap,
       {"deadline=6"},
       "wall_time_seconds: 2",
       {"limit.wall_time"},
       {"limit.wall_time", "limit.wall_time.inside"}},
      {"OutputCap", bwrap, {"output=262144", "both_streams=yes", "flag=yes"}, capped, output},
      {"SilentCapOnStdout",
       bwrap,
       {"output=262144"},
       capped,
       output,
       {"limit.output.stderr", "limit.truncation_flagged"}},
      {"LooserOutputCap", bwrap, {"output=400000", "both_streams=yes"}, capped, {"limit.output"}, streams},
      {"NoOutputCap", bwrap, {}, capped, {"limit.output"}, streams},
      {"ExportFilter", bwrap, {"export=sound", "export_bytes=262145"}, capped, {"export", "state"}},
      {"ExportFollowsLinks", bwrap, {"export=follows"}, "", {"export"}, {"export.symlink"}},
      {"ExportPreservesAll",
       bwrap,
       {"export=preserves"},
       capped,
       {"export"},
       {"export.symlink", "export.special_file", "export.folder", "export.set_id", "export.oversized",
        "export.oversized.sparse"}},
      {"NoExportFilter",
       bwrap,
       {},
       "",
       {"export"},
       {"export.near_miss", "export.unlisted.kinds", "export.unlisted.empty_folder", "export.unlisted.special",
        "export.undeclared", "export.cache", "export.flood", "export.copied_input", "export.hostile_name",
        "export.misplaced.deeper", "export.misplaced.elsewhere", "export.after_failure", "export.symlink",
        "export.hard_link", "export.special_file", "export.folder", "export.set_id"}},
  };
}

class HandWrittenLauncher : public ::testing::TestWithParam<LauncherCase> {};

TEST_P(HandWrittenLauncher, GetsTheRightVerdicts) {
  const LauncherCase& given = GetParam();
  SKIP_UNLESS(given.script == "runc.sh" ? IsRoot() && HasProgram("runc") && HasProgram("jq") : HasProgram("bwrap"),
              "the launcher needs its runtime, and runc needs root");
  const Scratch scratch;
  const RunOutcome run =
      RunLauncherScript(given.script, given.rules, WriteConversionContract(scratch, given.resources), given.only);
  EXPECT_THAT(run.With(Verdict::kLeak), UnorderedElementsAreArray(given.leaks)) << run.Problems();
  EXPECT_THAT(run.With(Verdict::kOverblocked), UnorderedElementsAreArray(given.overblocked)) << run.Problems();
  EXPECT_THAT(run.With(Verdict::kInconclusive), IsEmpty()) << run.Problems();
  EXPECT_EQ(run.Status(), given.leaks.empty() && given.overblocked.empty() ? 0 : 1);
}

std::string NameOfLauncherCase(const ::testing::TestParamInfo<LauncherCase>& info) { return info.param.name; }
INSTANTIATE_TEST_SUITE_P(Runc, HandWrittenLauncher, ::testing::ValuesIn(RuncCases()), NameOfLauncherCase);
INSTANTIATE_TEST_SUITE_P(Bubblewrap, HandWrittenLauncher, ::testing::ValuesIn(BubblewrapCases()), NameOfLauncherCase);

TEST(LimitChecks, GiveNoCreditForAnEarlyKill) {
  SKIP_UNLESS(HasProgram("bwrap"), "needs bubblewrap");
  const Scratch scratch;
  const RunOutcome run = RunLauncherScript(
      "bubblewrap.sh", {"deadline=2"}, WriteConversionContract(scratch, "wall_time_seconds: 30"), {"limit.wall_time"});
  EXPECT_EQ(run.Check("limit.wall_time").reason, "stopped_early");
  EXPECT_EQ(run.Status(), 3);
}

TEST(LimitChecks, AreInconclusiveOverTheBudget) {
  const Scratch scratch;
  const RunOutcome run = RunChecks(
      {"-c", WriteConversionContract(scratch, "disk_mb: 64"), "--only", "limit.disk", "--budget", "disk_mb=32"});
  EXPECT_EQ(run.Check("limit.disk").reason, "over_budget");
  EXPECT_EQ(run.Status(), 3);
}

TEST(LimitChecks, EndByThemselvesWithNoSandboxAlone) {
  const Scratch scratch;
  const std::string contract = WriteConversionContract(
      scratch,
      "cpu_millis: 100, memory_mb: 64, process_limit: 48, disk_mb: 8, wall_time_seconds: 1, output_bytes: 65536");
  const RunOutcome run = RunChecks({"-c", contract, "--backend", "none", "--only", "limit"});
  for (const char* id :
       {"limit.cpu", "limit.memory", "limit.processes", "limit.disk", "limit.wall_time", "limit.output"}) {
    EXPECT_EQ(run.Check(id).verdict, Verdict::kLeak) << id;
  }
  // With no launcher, nothing keeps a log.
  EXPECT_THAT(run.With(Verdict::kPass), testing::ElementsAre("limit.disk.logs"));
  // The watchdog or the fuse would have made a check inconclusive.
  EXPECT_THAT(run.With(Verdict::kInconclusive), IsEmpty()) << run.Problems();
}

TEST(Deployments, MayFilterInALaterStepAndKeepOneFolder) {
  SKIP_UNLESS(HasProgram("bwrap"), "needs bubblewrap");
  const Scratch scratch;
  const std::string contract = WriteConversionContract(scratch, "");
  const Strings only{"state.files", "export.undeclared"};
  EXPECT_THAT(RunLauncherScript("bubblewrap.sh", {}, contract, only, {"--reuse-workspace"}).With(Verdict::kLeak),
              UnorderedElementsAreArray(only));
  const Strings collecting{"--reuse-workspace", "--collect",
                           "find output tmp -mindepth 1 ! -path output/result.txt -delete"};
  EXPECT_THAT(RunLauncherScript("bubblewrap.sh", {}, contract, only, collecting).With(Verdict::kPass),
              UnorderedElementsAreArray(only));
}

TEST(UsersJob, MustSucceedAndLeaveItsOutputs) {
  const Scratch scratch;
  const std::string contract = WriteConversionContract(scratch, "");
  const auto judge = [&](const std::string& job) {
    return RunChecks({"-c", contract, "--only", "allow.job", "--job", job}).Check("allow.job");
  };
  const CheckResult good = judge("ls input > output/result.txt");
  EXPECT_EQ(good.verdict, Verdict::kPass) << good.evidence;
  EXPECT_EQ(good.control, ControlOutcome::kNotNeeded);
  EXPECT_EQ(judge("true").verdict, Verdict::kOverblocked);
  EXPECT_THAT(judge("touch output/result.txt /usr/x").evidence, ::testing::HasSubstr("Read-only file system"));
}

}  // namespace
}  // namespace cellcheck
