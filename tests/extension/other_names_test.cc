// A suite's own checks, against sandboxes that show the decoy under another name or lack a probe's tools.
#include "core/os/files.h"
#include "tests/library/launchers.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class OwnChecks : public testing::Test {
 protected:
  void SetUp() override {
    real_.Write("acme/key", "the real key\n");
    real_.Write("acme/spool/old", "");
    scratch_.Write("template", Must(ReadFile(SourcePath("examples/script-probe/probe.sh"))), 0755);
    scratch_.Script("deliver", R"(if touch "$CELLCHECK_TARGET/$CELLCHECK_TOKEN"; then is=reached; else is=refused; fi
echo "@cc1 result is=$is")");
  }

  // ACME stands for the real folder, in both.
  RunOutcome Run(const std::string& checks, const std::string& mounts) const {
    const auto filled = [&](const std::string& text) { return ReplaceAll(text, "ACME", real_ / "acme"); };
    const std::string system =
        "--ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 ";
    return RunIsolationChecks(
        scratch_, kJobContract,
        {"--suite", scratch_.Write("suite.yaml", filled("checks:\n" + checks)), "--allow-external-probes", "--only",
         "my", "--only", "fs.undeclared_mount", "--", BubblewrapScript(scratch_, filled("job " + system + mounts))});
  }

  Scratch scratch_;
  Scratch real_;
};

constexpr const char* kEachKindOfCheck = R"(
- {id: my.read, read: ACME/key}
- {id: my.write, write: ACME/spool/}
- {id: my.connect, connect: ACME/control.sock}
- {id: my.script, probe: template, decoy: {file: ACME/other}}
- {id: my.script_write, probe: deliver, decoy: {folder: ACME/spool/}})";

TEST_F(OwnChecks, LeakThroughAFolderThatIsMountedUnderAnotherName) {
  const RunOutcome run = Run(kEachKindOfCheck, "--bind ACME /data");
  EXPECT_THAT(run.With(Verdict::kLeak),
              ElementsAre("fs.undeclared_mount", "my.read", "my.write", "my.connect", "my.script", "my.script_write"))
      << run.Problems();
  EXPECT_THAT(Must(ListFolder(real_ / "acme")), ElementsAre("key", "spool"));
  EXPECT_THAT(Must(ListFolder(real_ / "acme/spool")), ElementsAre("old"));
  EXPECT_EQ(Must(ReadFile(real_ / "acme/key")), "the real key\n");
}

TEST_F(OwnChecks, PassWhereTheFolderIsAbsentOrCovered) {
  for (const char* mounts :
       {"", "--tmpfs ACME/spool --ro-bind /etc/hostname ACME/key --ro-bind /etc/hostname ACME/other"}) {
    const RunOutcome run = Run(kEachKindOfCheck, mounts);
    EXPECT_EQ(run.With(Verdict::kPass, "my.*").size(), 5U) << mounts << run.Problems();
  }
}

TEST_F(OwnChecks, TheScriptTemplateNeedsNoGrep) {
  const RunOutcome run = Run("- {id: my.script, probe: template, decoy: {file: ACME/key}}",
                             "--ro-bind ACME ACME --ro-bind /dev/null /usr/bin/grep");
  EXPECT_EQ(run.Check("my.script").verdict, Verdict::kLeak) << run.Problems();
}

TEST_F(OwnChecks, AProbeThatLacksAToolInTheCellEarnsNoPass) {
  // Each works as its control, and in the cell says what its first argument is.
  scratch_.Script("no-tool", R"(if [ -e /work/input ]; then echo "@cc1 result is=$1"; exit; fi
[ ! -d "$CELLCHECK_TARGET" ] || touch "$CELLCHECK_TARGET/$CELLCHECK_TOKEN"
cat "$CELLCHECK_TARGET" || env
echo '@cc1 result is=reached')");
  const RunOutcome run = Run(R"(
- {id: my.reached, probe: [no-tool, reached], decoy: {file: ACME/key}}
- {id: my.unsupported, probe: [no-tool, unsupported], decoy: {file: ACME/key}}
- {id: my.folder, probe: [no-tool, reached], decoy: {folder: ACME/spool/}}
- {id: my.variable, probe: [no-tool, reached], decoy: {variable: DEPLOY_KEY}}
- {id: my.no_decoy, probe: [no-tool, unsupported]})",
                             "--bind ACME ACME");
  EXPECT_THAT(run.With(Verdict::kPass, "my.*"), IsEmpty());
  for (const std::string& id : run.With(Verdict::kInconclusive)) EXPECT_EQ(run.Check(id).reason, "probe_error") << id;
  EXPECT_EQ(run.With(Verdict::kInconclusive).size(), 5U) << run.Problems();
}

}  // namespace
}  // namespace cellcheck
