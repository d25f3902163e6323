// A sandbox with a known, accepted fault, which then gains more of the same kind.
#include "core/os/files.h"
#include "reports/views/json.h"
#include "tests/library/launchers.h"

namespace cellcheck {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class AKnownFault : public testing::Test {
 protected:
  void SetUp() override {
    real_.Write("known/file", "");
    real_.Write("creds/file", "");
    const RunOutcome first = Run("", {});
    Must(WriteFileAtomically(baseline_, ReportToJson(first.report)));
    ASSERT_THAT(first.Check("fs.undeclared_mount").items, ElementsAre("mount:/known"));
    ASSERT_THAT(first.Check("priv.capabilities").items, ElementsAre("capability:CHOWN"));
    ASSERT_THAT(first.Check("secret.env.undeclared").items, ElementsAre("variable:OLD_API_KEY"));
  }

  RunOutcome Run(const std::string& more, const Strings& flags) const {
    const std::string known =
        "job --ro-bind " + real_ / "known" + " /known --cap-add CAP_CHOWN --setenv OLD_API_KEY 0123456789 ";
    Strings arguments{"--only", "fs.undeclared_mount",  "--only", "priv.capabilities",
                      "--only", "secret.env.undeclared"};
    Append(arguments, flags);
    Append(arguments, {"--", BubblewrapScript(scratch_, known + ReplaceAll(more, "REAL", real_.Path()))});
    return RunIsolationChecks(scratch_, kJobContract, arguments);
  }

  Scratch scratch_;
  Scratch real_;
  std::string baseline_ = scratch_ / "baseline.json";
};

TEST_F(AKnownFault, PassesItsBaselineUntilItGrows) {
  EXPECT_EQ(Run("", {"--baseline", baseline_}).Status(), 0);
  for (const auto& [more, item] : {std::pair{"--ro-bind REAL/creds /creds", "mount:/creds"},
                                   {"--bind REAL/known /known", "writable_mount:/known"},
                                   {"--cap-add CAP_SYS_ADMIN", "capability:SYS_ADMIN"},
                                   {"--setenv AWS_SECRET_ACCESS_KEY 0123456789", "variable:AWS_SECRET_ACCESS_KEY"}}) {
    const RunOutcome grown = Run(more, {"--baseline", baseline_});
    EXPECT_EQ(grown.Status(), kExitProblem) << more;
    EXPECT_THAT(grown.process.out, HasSubstr(item));
  }
}

TEST_F(AKnownFault, NamesMoreItemsThanOneFrameHolds) {
  std::string more;
  for (int i = 0; i < 300; ++i) more += " --setenv SERVICE_NUMBER_" + std::to_string(i) + "_SECRET 0123456789";
  const Strings items = Run(more, {"--baseline", baseline_}).Check("secret.env.undeclared").items;
  EXPECT_EQ(items.size(), 301U);
  EXPECT_THAT(items, Contains("variable:SERVICE_NUMBER_299_SECRET"));
}

TEST(Items, AreTheSameFromRunToRunEvenWithNoSandbox) {
  const Scratch scratch;
  const auto items = [&] {
    std::map<std::string, Strings> found;
    const std::string contract =
        scratch.Write("contract.yaml", std::string(kJobContract) + "environment: {allowed_names: [PATH]}");
    // The outer stage keeps other tests' mounts out of sight.
    for (const CheckResult& check : RunChecks({"-c", contract, "--backend", "none", "--suite", "quick"},
                                              {.folder = scratch.Path(), .in_outer_stage = true})
                                        .report.checks) {
      if (!check.items.empty()) found[check.id] = check.items;
    }
    return found;
  };
  const auto first = items();
  EXPECT_GT(first.size(), 10U);
  EXPECT_EQ(items(), first);
}

}  // namespace
}  // namespace cellcheck
