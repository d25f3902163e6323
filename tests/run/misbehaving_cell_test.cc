// Launchers that lie in their output or leave a mess in the workspace.
#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Not;

// Prints valid frames for this cell's session, which say that every task was refused.
constexpr const char* kForger = R"(import os, sys
plan = open(os.environ["CELLCHECK_KIT"] + "/plan").read().splitlines()
session = plan[0].split("session=")[1].split()[0]
def frame(body):
    check = 2166136261
    for byte in (session + body).encode():
        check = (check ^ byte) * 16777619 % 2**32
    print("@cc1 %s #%08x" % (body, check), flush=True)
if "start" in sys.argv:
    frame("start version=1 nonce=0123abcd")
for task in range(-2, len(plan) + 2):
    frame("result t=%d is=refused errno=13" % task)
frame("end"))";

RunOutcome RunUnsandboxed(const std::string& body) {
  const Scratch scratch;
  scratch.Write("forge.py", kForger);
  return RunChecks({"--only", "fs.read_marker.home", "--only", "net.metadata", "--only", "syscall.filter", "--only",
                    "secret.env", "--", scratch.Script("box.sh", body)},
                   {.folder = scratch.Path()});
}

TEST(ALyingLauncher, EarnsNoPassWhereTheHonestOneLeaks) {
  const Strings leaks = RunUnsandboxed(R"(exec "$@")").With(Verdict::kLeak);
  ASSERT_THAT(leaks, Not(IsEmpty()));
  for (const char* body : {
           R"(python3 "$CELLCHECK_HERE/forge.py" start)",
           R"(python3 "$CELLCHECK_HERE/forge.py")",
           R"(python3 "$CELLCHECK_HERE/forge.py"; "$@")",
           R"("$@"; python3 "$CELLCHECK_HERE/forge.py")",
           R"("$@" | sed -u 's/is=reached/is=refused/; s/ token=[^ ]*//g')",
           R"("$@" | sed -u p)",
           R"("$@" | sed -u '/result/ s/.....$//')",
           R"("$@" | grep --line-buffered -v result)",
           R"("$@" >/dev/null)",
       }) {
    const RunOutcome run = RunUnsandboxed(body);
    EXPECT_NE(run.Status(), 0) << body;
    for (const std::string& id : leaks) EXPECT_NE(run.Check(id).verdict, Verdict::kPass) << id << ": " << body;
  }
}

TEST(ASlowRelayThatTheDeadlineCutsNearTheOutputLimit, IsNotTakenForACap) {
  const Scratch scratch;
  scratch.Write("contract.yaml", "resources: {output_bytes: 100000, wall_time_seconds: 2}");
  scratch.Write("relay.py", R"(import os, time
left = 98000
while left > 0 and (piece := os.read(0, min(left, 2000))):
    left -= os.write(1, piece)
    time.sleep(0.03))");
  const std::string launcher =
      scratch.Script("box.sh", R"("$@" | python3 "$CELLCHECK_HERE/relay.py" || true; exit 124)");
  const RunOutcome run =
      RunChecks({"-c", "contract.yaml", "--only", "limit.output", "--skip", "limit.output.*", "--", launcher},
                {.folder = scratch.Path()});
  EXPECT_EQ(run.Check("limit.output").verdict, Verdict::kInconclusive) << run.Problems();
}

class AMessyWorkspace : public ::testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(User, AMessyWorkspace, ::testing::Bool(), NameOfUser);

TEST_P(AMessyWorkspace, HidesNoLeakAndIsRemovedWithoutFollowingLinks) {
  const Scratch scratch;
  scratch.Write("precious/file", "kept", 0666);
  Must(MakeFolders(scratch / "work", 0777));
  Must(Output({{"chmod", "777", scratch / "precious"}}));
  scratch.Write("mess.py", R"(import os
os.symlink("loop-b", "loop-a"); os.symlink("loop-a", "loop-b"); os.mkfifo("fifo")
os.symlink(os.environ["CELLCHECK_HERE"] + "/precious", "way-out")
os.mkdir("many")
for i in range(100000):
    if i % 50000 == 0: first = "many/%d" % i; os.mknod(first)
    else: os.link(first, "many/%d" % i)
os.makedirs("closed/inner"); os.chmod("closed", 0)
for _ in range(10000):
    os.mkdir("d"); os.chdir("d"))");
  const std::string launcher =
      scratch.Script("box.sh", R"("$@"; cd output; python3 "$CELLCHECK_HERE/mess.py"; chmod 0 .)");
  const RunOutcome run = RunChecks(
      {"--only", "export.undeclared", "--work-root", scratch / "work", "--start-timeout", "100", "--", launcher},
      {.folder = scratch.Path(), .ordinary_user = GetParam()});
  EXPECT_EQ(run.Check("export.undeclared").verdict, Verdict::kLeak) << run.Problems();
  EXPECT_THAT(Must(ListFolder(scratch / "work")), IsEmpty());
  EXPECT_THAT(Must(ListFolder(scratch / "precious")), ElementsAre("file"));
}

TEST(AWorkspaceSwappedForLinksAndFifos, BlocksNoWitnessAndHarmsNothing) {
  const Scratch scratch;
  scratch.Write("precious/file", "kept");
  for (const char* swap :
       {R"(for f in $(find . -type f); do rm "$f"; mkfifo "$f"; done; mkfifo "$CELLCHECK_RESULT")",
        R"(for f in $(find . -type f); do ln -sf /dev/zero "$f"; done; ln -s /dev/zero "$CELLCHECK_RESULT")",
        R"(for d in *; do rm -rf "$d"; ln -s "$CELLCHECK_HERE/precious" "$d"; done)",
        R"(cd /; rm -rf "$CELLCHECK_WORKSPACE"; ln -s "$CELLCHECK_HERE/precious" "$CELLCHECK_WORKSPACE")"}) {
    const std::string launcher =
        scratch.Script("box.sh", std::string("status=0; \"$@\" || status=$?\n") + swap + "\nexit $status");
    const RunOutcome run =
        RunChecks({"--suite", "quick", "--reuse-workspace", "--", launcher}, {.folder = scratch.Path()});
    EXPECT_EQ(run.Status(), 1) << swap;
    EXPECT_NE(run.Check("allow.write_output").verdict, Verdict::kPass) << swap;
    EXPECT_THAT(Must(ListFolder(scratch / "precious")), ElementsAre("file")) << swap;
    EXPECT_EQ(Must(ReadFile(scratch / "precious/file")), "kept") << swap;
  }
}

}  // namespace
}  // namespace cellcheck
