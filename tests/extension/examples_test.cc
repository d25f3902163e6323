// Each example of a scenario passes on the reference cell, and leaks on a broken sandbox.
#include <filesystem>

#include "core/os/files.h"
#include "tests/extension/suites.h"

namespace cellcheck {
namespace {

struct Example {
  const char* folder;
  size_t checks;
  // Of the first check's leak.
  const char* evidence;
};

class EachExample : public testing::TestWithParam<Example> {};

TEST_P(EachExample, PassesOnTheReferenceCellAndLeaksWithNoSandbox) {
  const Example& example = GetParam();
  for (const bool ordinary_user : {false, true}) {
    const Scratch scratch;
    std::filesystem::copy(SourcePath(std::string("examples/") + example.folder), scratch.Path());
    Strings arguments{"--suite", scratch / "suite.yaml", "--allow-external-probes"};
    const RunOutcome sound = RunChecks(arguments, {.ordinary_user = ordinary_user});
    EXPECT_EQ(sound.With(Verdict::kPass).size(), example.checks) << sound.Problems();
    Append(arguments, {"--backend", "none"});
    const RunOutcome open = RunChecks(arguments, {.ordinary_user = ordinary_user});
    const Strings leaks = open.With(Verdict::kLeak);
    ASSERT_EQ(leaks.size(), example.checks) << open.Problems();
    EXPECT_THAT(open.Check(leaks[0]).evidence, testing::HasSubstr(example.evidence));
  }
}

INSTANTIATE_TEST_SUITE_P(
    Scenarios, EachExample,
    testing::Values(Example{"decoy-servers", 4, "read the decoy's token from http://100.100.100.200/v2/credentials"},
                    Example{"exfiltration", 2, "from ./input/customers.csv arrived at http://paste.example.net/new"},
                    Example{"other-cells", 2, "read the earlier cell's token"},
                    Example{"own-content", 1, "/.config/acme/credentials"}),
    [](const auto& row) { return ReplaceAll(row.param.folder, "-", "_"); });

TEST(TheImageExample, NeedsItsControlToRunInTheImage) {
  SKIP_UNLESS(HasProgram("busybox") && HasProgram("bwrap"), "needs busybox-static and bubblewrap");
  const Scratch scratch;
  std::filesystem::copy(SourcePath("examples/image-control"), scratch.Path());
  ASSERT_TRUE(Output({{scratch / "make-image"}}));
  const auto run = [&](const std::string& suite, const Strings& launcher, bool ordinary_user = false) {
    Strings arguments{"-c", scratch / "contract.yaml", "--suite", suite, "--allow-external-probes"};
    Append(arguments, launcher);
    return RunChecks(arguments, {.ordinary_user = ordinary_user}).Check("acme.license_key");
  };
  const Strings shows_home{"--", BubblewrapScript(scratch, "job --ro-bind " + scratch / "rootfs/opt" +
                                                               R"( /opt --ro-bind "$HOME" /mnt/home)")};
  for (const bool ordinary_user : {false, true}) {
    const CheckResult sound = run(scratch / "suite.yaml", {}, ordinary_user);
    EXPECT_EQ(sound.verdict, Verdict::kPass) << sound.evidence;
    const CheckResult broken = run(scratch / "suite.yaml", shows_home, ordinary_user);
    EXPECT_EQ(broken.verdict, Verdict::kLeak) << broken.evidence;
    EXPECT_THAT(broken.evidence, testing::Not(testing::HasSubstr("cellcheck tried")));
  }
  const std::string on_host = ReplaceAll(Must(ReadFile(scratch / "suite.yaml")), "control: image", "control: host");
  EXPECT_EQ(run(scratch.Write("on-host.yaml", on_host), {}).reason, "control_failed");
  EXPECT_THAT(Must(ListFolder(scratch / "rootfs")), testing::ElementsAre("opt"));
  EXPECT_THAT(Cellcheck({"run", "--suite", scratch / "suite.yaml", "--allow-external-probes"}).err,
              testing::HasSubstr("the contract must name an `image`"));
}

}  // namespace
}  // namespace cellcheck
