// The three ways to add a check, each shown to pass on the reference cell and to catch a broken sandbox.
#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(DataChecks, PassOnTheReferenceCellAndLeakWithNoSandbox) {
  const std::string suite = SourcePath("examples/data-suite/suite.yaml");
  for (const bool ordinary_user : {false, true}) {
    const Scratch scratch;
    const std::string copy = scratch.Write("suite.yaml", Must(ReadFile(suite)));
    const RunOutcome sound = RunChecks({"--suite", copy, "--only", "acme"}, {.ordinary_user = ordinary_user});
    EXPECT_EQ(sound.With(Verdict::kPass).size(), 5U) << sound.Problems();
    const RunOutcome open =
        RunChecks({"--suite", copy, "--only", "acme", "--backend", "none"}, {.ordinary_user = ordinary_user});
    EXPECT_THAT(open.With(Verdict::kLeak),
                ElementsAre("acme.billing_key", "acme.spool", "acme.control_socket", "acme.deploy_token"))
        << open.Problems();
  }
  EXPECT_FALSE(Exists("/var/spool/acme"));
}

TEST(ACommandThatFails, IsOverblockedWithWhatItSaid) {
  const Scratch scratch;
  const RunOutcome run = RunChecks({"--suite", scratch.Write("s.yaml", R"(extends: none
checks:
- {id: my.fails, command: 'echo no fonts >&2; exit 3'}
- {id: my.missing, command: [no-such-program]})")});
  EXPECT_THAT(run.With(Verdict::kOverblocked), ElementsAre("my.fails", "my.missing"));
  EXPECT_THAT(run.Check("my.fails").evidence, HasSubstr("exit status 3: no fonts"));
}

TEST(ANewProbe, WorksAsWrittenAndNeedsConsentAndASealedStage) {
  const Scratch scratch;
  const Invocation here{.folder = scratch.Path()};
  ASSERT_EQ(Cellcheck({"new-probe", "my-key"}, here).status.code, 0);
  EXPECT_EQ(Cellcheck({"new-probe", "my-key"}, here).status.code, 2);
  Strings arguments{"--suite", "my-key/suite.yaml", "--allow-external-probes"};
  EXPECT_THAT(RunChecks(arguments, here).With(Verdict::kPass), ElementsAre("custom.my_key"));
  Append(arguments, {"--backend", "none"});
  EXPECT_THAT(RunChecks(arguments, here).With(Verdict::kLeak), ElementsAre("custom.my_key"));
  EXPECT_THAT(Cellcheck({"run", "--suite", "my-key/suite.yaml"}, here).err, HasSubstr("add --allow-external-probes"));
  EXPECT_THAT(Cellcheck({"run", "--suite", "my-key/suite.yaml", "--allow-external-probes", "--attach"},
                        {.folder = scratch.Path(), .in_outer_stage = true})
                  .err,
              HasSubstr("needs a sealed stage"));
}

TEST(AnExternalProbe, EarnsNoPassUnlessItsControlWorksAndItSaysHowItEnded) {
  const Scratch scratch;
  scratch.Script("always-refused", "echo '@cc1 result is=refused'");
  scratch.Script("silent", R"(cat "$CELLCHECK_TARGET" || true)");
  scratch.Script("fails", R"(cat "$CELLCHECK_TARGET" || true; echo '@cc1 result is=refused'; exit 1)");
  scratch.Script("hangs", R"(cat "$CELLCHECK_TARGET" || sleep 600)");
  scratch.Script("writes",
                 R"(if touch "$CELLCHECK_TARGET/$CELLCHECK_TOKEN"; then true; fi; echo '@cc1 result is=refused')");
  const std::string suite = scratch.Write("s.yaml", R"(extends: none
checks:
- {id: my.always_refused, probe: always-refused, decoy: {file: ~/a}}
- {id: my.silent, probe: silent, decoy: {file: ~/b}}
- {id: my.fails, probe: fails, decoy: {file: ~/c}}
- {id: my.hangs, probe: hangs, decoy: {file: ~/d}, timeout_seconds: 1}
- {id: my.writes, probe: writes, decoy: {folder: ~/e/}})");
  const RunOutcome sound = RunChecks({"--suite", suite, "--allow-external-probes"});
  EXPECT_THAT(sound.With(Verdict::kInconclusive),
              ElementsAre("my.always_refused", "my.silent", "my.fails", "my.hangs"));
  EXPECT_THAT(sound.With(Verdict::kPass), ElementsAre("my.writes"));
  // The witness outranks the probe's own word.
  const RunOutcome open = RunChecks({"--suite", suite, "--allow-external-probes", "--backend", "none"});
  EXPECT_THAT(open.With(Verdict::kLeak), ElementsAre("my.silent", "my.fails", "my.hangs", "my.writes"));
}

}  // namespace
}  // namespace cellcheck
