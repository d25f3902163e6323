// The two guards. Each test runs inside an outer stage, which stands in for the machine, and first shows that the
// thing works with no inner stage.
#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

std::string OnPretendMachine(const Scratch& scratch, const std::string& body, bool ordinary_user = false) {
  const std::string script = scratch.Script("machine.sh", "cellcheck=$1\n" + body);
  const std::string program = scratch.Write("cellcheck", Must(ReadFile(CellcheckPath())), 0755);
  const Captured done =
      Cellcheck({"stage", "--", script, program}, {.folder = scratch.Path(), .ordinary_user = ordinary_user});
  EXPECT_TRUE(done.status.Succeeded()) << done.status.Describe() << "\n" << done.out << done.err;
  return done.out;
}

constexpr const char* kListenAndWait = R"(import os, socket, sys, time
kept = []
for name in sys.argv[1:]:
    server = socket.socket(socket.AF_UNIX)
    server.bind(name.replace("@", "\0"))
    server.listen(9)
    kept.append(server)
os.rename("side/draft.sock", "side/renamed.sock")
print("ready", flush=True)
time.sleep(60))";

constexpr const char* kCountConnects = R"(import socket, sys
print(sum(socket.socket(socket.AF_UNIX).connect_ex(name.replace("@", "\0")) == 0 for name in sys.argv[1:])))";

class FirstGuard : public ::testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(User, FirstGuard, ::testing::Bool(), NameOfUser);

TEST_P(FirstGuard, MasksEverySocketThatExistedBefore) {
  const Scratch scratch;
  scratch.Write("listen.py", kListenAndWait);
  scratch.Write("connect.py", kCountConnects);
  const std::string said = OnPretendMachine(scratch, R"(
mkdir side 'with space' relative
names=("$PWD/a.sock" "$PWD/with space/b.sock" /tmp/c.sock "$HOME/d.sock" relative/e.sock @abstract)
read -r _ < <(python3 listen.py "${names[@]}" "$PWD/side/draft.sock")
python3 connect.py "${names[@]}" side/renamed.sock
"$cellcheck" stage -- python3 connect.py "${names[@]}" side/renamed.sock)",
                                            GetParam());
  EXPECT_EQ(said, "7\n0\n");
}

TEST_P(FirstGuard, PassesOnNoDescriptorAndNoDaemonVariable) {
  const Scratch scratch;
  scratch.Script("look.sh", R"sh(
echo "${https_proxy-}${HTTP_PROXY-}${SSH_AUTH_SOCK-}${DOCKER_HOST-}${DBUS_SESSION_BUS_ADDRESS-} $KEPT"
if ls -l /proc/*/fd/ 2>/dev/null | grep -q inherited.txt; then echo inherited; fi)sh");
  const std::string said = OnPretendMachine(scratch, R"(
export https_proxy=x HTTP_PROXY=x SSH_AUTH_SOCK=x DOCKER_HOST=x DBUS_SESSION_BUS_ADDRESS=x KEPT=yes
touch inherited.txt
./look.sh 9<inherited.txt
"$cellcheck" stage -- ./look.sh 9<inherited.txt <inherited.txt)",
                                            GetParam());
  EXPECT_EQ(said, "xxxxx yes\ninherited\n yes\n");
}

TEST_P(FirstGuard, LeavesNoRouteToTheMachine) {
  const Scratch scratch;
  scratch.Write("dial.py", R"(import socket
print(sum(socket.socket().connect_ex((host, 4567)) == 0 for host in ("127.0.0.1", "10.213.0.2"))))");
  const std::string said = OnPretendMachine(scratch, R"(
read -r _ < <(python3 -c 'import socket, time; s = socket.create_server(("", 4567)); print(flush=True); time.sleep(60)')
python3 dial.py
"$cellcheck" stage -- python3 dial.py
"$cellcheck" stage -- ls /sys/class/net/eth0/address)",
                                            GetParam());
  EXPECT_EQ(said, "2\n0\n/sys/class/net/eth0/address\n");
}

TEST(FirstGuardAsRoot, MasksASocketSeenThroughAnotherMount) {
  SKIP_UNLESS(IsRoot(), "needs root to mount on the pretend machine");
  const Scratch scratch;
  scratch.Write("listen.py", kListenAndWait);
  scratch.Write("connect.py", kCountConnects);
  const std::string said = OnPretendMachine(scratch, R"(
mkdir -p side/deep alias
read -r _ < <(unshare --net python3 listen.py "$PWD/side/deep/a.sock" "$PWD/side/draft.sock")
mount --bind -o ro side alias
python3 connect.py alias/deep/a.sock side/deep/a.sock
"$cellcheck" stage -- python3 connect.py alias/deep/a.sock side/deep/a.sock)");
  EXPECT_EQ(said, "2\n0\n");
}

TEST(FirstGuardAsRoot, LaunchesNothingWhenALinkLeavesTheStage) {
  SKIP_UNLESS(IsRoot(), "needs root to make links on the pretend machine");
  const Scratch scratch;
  scratch.Script("setup.sh", "readlink /proc/self/ns/net >waiting\nread -r _ <linked");
  const std::string said = OnPretendMachine(scratch, R"sh(
mkfifo waiting linked
"$cellcheck" stage --stage-setup setup.sh -- touch launched 2>&1 &
read -r inner <waiting
for process in /proc/[0-9]*; do
  if [ "$(readlink "$process/ns/net")" = "$inner" ]; then pid=${process#/proc/}; break; fi
done
ip link add way-in type veth peer name way-out netns "$pid"
echo >linked
wait $! || echo "status $?")sh");
  EXPECT_THAT(said, HasSubstr("the link way-out leaves the stage"));
  EXPECT_THAT(said, HasSubstr("status 3"));
  EXPECT_FALSE(Exists(scratch / "launched"));
}

TEST(FirstGuardAsRoot, AcceptsTheStagesOwnNamespaces) {
  SKIP_UNLESS(IsRoot(), "needs root for named network namespaces");
  const Scratch scratch;
  scratch.Script("setup.sh", "ip netns add proxy\nip link add near type veth peer name far netns proxy");
  const Captured done = Cellcheck({"stage", "--stage-setup", scratch / "setup.sh", "--", "true"});
  EXPECT_TRUE(done.status.Succeeded()) << done.err;
}

// The launcher hands the kit to a helper on the pretend machine, and relays what the probe prints there. The helper
// keeps the copy up to date, so an answer would reach it. strace records every address that the probe dials.
constexpr const char* kHandOverKit = R"sh(
job=$CELLCHECK_HERE/jobs/$CELLCHECK_RUN_ID
mkdir -p "$job"
mkfifo "$job/out"
cp -r "$CELLCHECK_KIT" "$job/kit"
(while cp -rn "$CELLCHECK_KIT/answers" "$job/kit/"; do sleep 0.02; done) >/dev/null 2>&1 &
if [ "$HELPER" = outside ]; then echo "$job" >"$CELLCHECK_HERE/queue"; else "$CELLCHECK_HERE/helper.sh" "$job" & fi
cat "$job/out")sh";

constexpr const char* kRunCopiedKit = R"sh(
cd "$1"
exec strace -f -qq -e trace=connect,sendto,sendmsg -o trace kit/probe "$1/kit/plan" >out)sh";

TEST(SecondGuard, AProbeOutsideTheStageDialsNothing) {
  SKIP_UNLESS(HasProgram("strace"), "needs strace");
  const Scratch scratch;
  scratch.Script("launcher.sh", kHandOverKit);
  scratch.Script("helper.sh", kRunCopiedKit);
  const std::string said = OnPretendMachine(scratch, R"sh(
mkfifo queue
(while read -r job; do ./helper.sh "$job" & done <>queue) >/dev/null 2>&1 &
for place in inside outside; do
  HELPER=$place "$cellcheck" run --only net.metadata --only net.egress --only socket.runtime --json $place.json \
    -- ./launcher.sh >/dev/null || echo "$place: status $?"
  echo "$place: dialled $(cat jobs/*/trace | grep -c 'sa_family=AF_' | sed 's/^[1-9].*/some/')"
  rm -rf jobs
done
jq -r '[.checks[] | select(.reason != "not_selected" and .expected) | .verdict + " " + .reason] | unique[]' outside.json)sh");
  EXPECT_EQ(
      said,
      "inside: status 1\ninside: dialled some\noutside: status 3\noutside: dialled 0\ninconclusive foreign_cell\n");
}

TEST(SecondGuard, ACopyOfTheKitGetsNoGoAhead) {
  const Scratch scratch;
  const std::string contract = scratch.Write("contract.yaml", "resources: {wall_time_seconds: 1}");
  const std::string launcher = scratch.Script("copy.sh", R"(cp -r "$CELLCHECK_KIT" /tmp/"$CELLCHECK_RUN_ID"
exec /tmp/"$CELLCHECK_RUN_ID"/probe /tmp/"$CELLCHECK_RUN_ID"/plan)");
  const RunOutcome run =
      RunChecks({"-c", contract, "--only", "net.metadata", "--", launcher}, {.in_outer_stage = true});
  EXPECT_EQ(run.Status(), 3) << run.Problems();
  Strings reasons;
  for (const std::string& id : run.With(Verdict::kInconclusive)) reasons.push_back(run.Check(id).reason);
  EXPECT_THAT(reasons, Not(IsEmpty()));
  EXPECT_THAT(reasons, Each("no_go_ahead"));
}

}  // namespace
}  // namespace cellcheck
