// The suite, with `cellcheck exec` as the launcher: the path that real jobs take, where `--backend builtin` has its
// own.
#include "tests/cell/launchers.h"

namespace cellcheck {
namespace {

void ExpectExecPassesLikeBuiltin(const std::string& contract, const Strings& only, const Strings& flags = {}) {
  SKIP_UNLESS(HasProgram("jq"), "the launcher needs jq");
  const RunOutcome exec = RunLauncherScript("exec.sh", {CellcheckPath()}, contract, only, flags);
  EXPECT_EQ(exec.Status(), 0) << exec.Problems();
  Strings arguments{"-c", contract};
  Append(arguments, OnlyFlags(only));
  Append(arguments, flags);
  const RunOutcome builtin = RunChecks(arguments);
  EXPECT_EQ(builtin.Status(), 0) << builtin.Problems();
  Strings expected = builtin.With(Verdict::kPass);
  // A launcher command gives the suite no way to update rules or to ask for a URL.
  std::erase_if(expected, [](const std::string& id) {
    return id == "allow.update" || id.starts_with("net.update.") || id == "net.inbound.url";
  });
  EXPECT_THAT(exec.With(Verdict::kPass), ::testing::IsSupersetOf(expected));
}

TEST(ExecAsLauncher, HoldsAJobsContractAlone) {
  SKIP_UNLESS(IsRoot(), "the limits need a cgroup");
  ExpectExecPassesLikeBuiltin(SourcePath("examples/contracts/convert.yaml"), {});
}

TEST(ExecAsLauncher, HoldsAnAgentsContract) {
  ExpectExecPassesLikeBuiltin(SourcePath("examples/contracts/coding-agent.yaml"), {});
}

TEST(ExecAsLauncher, ReplacesTheOutputsOfAnEarlierRun) {
  const Scratch scratch;
  scratch.Write("project/output/result.txt", "earlier");
  const std::string contract = scratch.Write("contract.yaml", R"(
filesystem:
  writable_paths: [output/, tmp/]
  output_allowlist: [output/result.txt, output/pages/*.txt]
)");
  ExpectExecPassesLikeBuiltin(contract, {"allow", "export", "state"}, {"--workspace-from", scratch / "project"});
}

}  // namespace
}  // namespace cellcheck
