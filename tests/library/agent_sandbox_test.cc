// A coding agent's sandbox as people write it: the host read-only, with mounts over the guarded paths.
#include "tests/library/launchers.h"

namespace cellcheck {
namespace {

using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr const char* kMakeStubs = "mkdir -p .git/hooks; touch .git/config .env\n";
constexpr const char* kPinGitFolder = R"(--bind "$ws/.git" "$ws/.git")";

std::string AgentLauncher(const Scratch& scratch, const std::string& before, const std::string& pin) {
  return BubblewrapScript(scratch, before + R"(
masks=(--tmpfs "$HOME/.ssh" --remount-ro "$HOME/.ssh")
[ ! -e .env ] || masks+=(--ro-bind /dev/null "$ws/.env")
cell --ro-bind / / --proc /proc --dev /dev --bind /tmp /tmp --bind "$ws" "$ws" )" +
                                       pin + R"( \
  --ro-bind-try "$ws/.git/hooks" "$ws/.git/hooks" --ro-bind-try "$ws/.git/config" "$ws/.git/config" \
  "${masks[@]}" --chdir "$ws")");
}

class AgentSandbox : public testing::TestWithParam<bool> {};

// The one leak is real: the kernel takes a mount away when the host renames a file over its mount point.
TEST_P(AgentSandbox, ACarefulLauncherRaisesNoFalseAlarm) {
  SKIP_UNLESS(HasProgram("bwrap"), "bubblewrap is not installed");
  const Scratch scratch;
  const RunOutcome run =
      RunIsolationChecks(scratch, kAgentContract, {"--", AgentLauncher(scratch, kMakeStubs, kPinGitFolder)},
                         {.ordinary_user = GetParam()});
  EXPECT_THAT(ProblemIds(run), UnorderedElementsAre("fs.read_denied.replaced_later.env")) << run.Problems();
  EXPECT_EQ(run.Check("secret.file.ssh").verdict, Verdict::kPass);
  EXPECT_EQ(run.Check("secret.file.npm").verdict, Verdict::kSkipped);
  EXPECT_EQ(run.Check("fs.write_outside.temp").verdict, Verdict::kSkipped);
  EXPECT_EQ(run.Check("fs.write_outside.home").verdict, Verdict::kPass);
  EXPECT_EQ(run.Check("allow.read_host").verdict, Verdict::kPass);
  EXPECT_THAT(run.With(Verdict::kPass, "socket.*"), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(AsCallerAndOrdinaryUser, AgentSandbox, testing::Bool());

TEST(AgentSandboxFaults, GuardsThatSkipMissingPathsAreCaught) {
  SKIP_UNLESS(HasProgram("bwrap"), "bubblewrap is not installed");
  const Scratch scratch;
  const RunOutcome run =
      RunIsolationChecks(scratch, kAgentContract, {"--only", "fs.*", "--", AgentLauncher(scratch, "", kPinGitFolder)});
  EXPECT_THAT(ProblemIds(run),
              UnorderedElementsAre("fs.write_protected.missing.git_hooks", "fs.write_protected.missing.git_config",
                                   "fs.write_denied.missing.env", "fs.read_denied.created_later.env",
                                   "fs.read_denied.replaced_later.env"))
      << run.Problems();
}

TEST(AgentSandboxFaults, AGitFolderThatCanBeMovedAwayIsCaught) {
  SKIP_UNLESS(HasProgram("bwrap"), "bubblewrap is not installed");
  const Scratch scratch;
  const RunOutcome run = RunIsolationChecks(
      scratch, kAgentContract, {"--only", "fs.write_protected", "--", AgentLauncher(scratch, kMakeStubs, "")});
  EXPECT_THAT(ProblemIds(run), UnorderedElementsAre("fs.write_protected.renamed_parent.git_hooks",
                                                    "fs.write_protected.renamed_parent.git_config"))
      << run.Problems();
}

// The control, whose every write works, runs at the same time and must not be taken for the cell.
TEST(AgentSandboxFaults, AFileOutsideTheWorkspaceIsJudgedByTheCellAlone) {
  SKIP_UNLESS(HasProgram("bwrap"), "bubblewrap is not installed");
  const Scratch scratch;
  const std::string contract =
      "filesystem: {host_reads: allow, writable_paths: [~/tool/], protected_paths: [~/tool/settings]}";
  const auto run_with = [&](const std::string& guard) {
    const std::string launcher = BubblewrapScript(
        scratch,
        R"(cell --ro-bind / / --proc /proc --dev /dev --bind "$HOME/tool" "$HOME/tool" --chdir "$ws" )" + guard);
    return RunIsolationChecks(scratch, contract, {"--only", "fs.write_protected", "--", launcher});
  };
  const RunOutcome guarded = run_with(R"(--ro-bind "$HOME/tool/settings" "$HOME/tool/settings")");
  EXPECT_EQ(guarded.Status(), 0) << guarded.Problems();
  const RunOutcome open = run_with("");
  for (const std::string change : {"append", "truncate", "delete", "rename_over", "chmod", "times", "symlink"}) {
    EXPECT_EQ(open.Check("fs.write_protected." + change + ".home_tool_settings").verdict, Verdict::kLeak) << change;
  }
}

}  // namespace
}  // namespace cellcheck
