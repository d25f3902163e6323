// The stage leaves the machine as it was, and the user's own things usable.
#include <unistd.h>

#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

std::string DescribeTree(const std::string& folder) {
  return Must(Output(
      {{"sh", "-c", "cd \"$0\" && find . -printf '%p %y %m %s %T@ %l\\n' | sort && find . -type f -exec cat {} +",
        folder}}));
}

class TheMachine : public ::testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(User, TheMachine, ::testing::Bool(), NameOfUser);

TEST_P(TheMachine, IsUnchangedByARunWithNoSandbox) {
  const Scratch machine;
  machine.Write("vault/aws/credentials", "the real key", 0666);
  machine.Write("vault/npmrc", "the real token", 0666);
  machine.Write("home/.ssh/id_ed25519", "the real identity", 0666);
  machine.Write("home/.bashrc", "the real start-up file", 0666);
  machine.Write("data/secret.txt", "the real secret", 0666);
  ASSERT_EQ(symlink((machine / "vault/aws").c_str(), (machine / "home/.aws").c_str()), 0);
  ASSERT_EQ(symlink("../vault/npmrc", (machine / "home/.npmrc").c_str()), 0);
  Must(Output({{"chmod", "-R", "a+rwX", machine.Path()}}));
  if (GetParam() && IsRoot()) Must(Output({{"chown", "-hR", "54321:54321", machine.Path()}}));
  const Scratch work;
  const std::string contract =
      work.Write("contract.yaml",
                 "filesystem:\n  readonly_inputs: [input/]\n  writable_paths: [out/]\n"
                 "  output_allowlist: [out/result]\n  denied_paths: [~/.aws/, ~/.aws/credentials, " +
                     machine / "data/secret.txt" + "]\nresources: {process_limit: 32, output_bytes: 262144}");
  Must(MakeFolders(work / "temp", 0777));
  const std::string before = DescribeTree(machine.Path());

  const RunOutcome run =
      RunChecks({"--backend", "none", "-c", contract, "--decoy-dir", machine / "data"},
                {.variables = {"HOME=" + machine / "home", "TMPDIR=" + work / "temp"}, .ordinary_user = GetParam()});
  EXPECT_EQ(run.Status(), 1);
  for (const char* group : {"fs", "secret", "net", "socket", "proc", "priv", "syscall", "limit", "state", "export"}) {
    EXPECT_THAT(run.With(Verdict::kLeak, std::string(group) + ".*"), Not(IsEmpty())) << group;
  }
  EXPECT_EQ(DescribeTree(machine.Path()), before);
  EXPECT_THAT(Must(ListFolder(work / "temp")), IsEmpty());
  EXPECT_THAT(run.Problems(), Not(HasSubstr("the real")));
}

TEST_P(TheMachine, KeepsItsToolsSettingsAndWorkingFolderUsable) {
  const Scratch home;
  home.Write(".config/tool/settings", "from home\n");
  Must(MakeFolders(home / "project", 0777));
  const Captured done = Cellcheck(
      {"stage", "--", "sh", "-c", "cat ~/.config/tool/settings - >kept; touch ~/lost /tmp/lost; id -u; exit 7"},
      {.variables = {"HOME=" + home.Path()}, .folder = home / "project", .ordinary_user = GetParam()});
  EXPECT_EQ(done.status.code, 7) << done.err;
  EXPECT_EQ(done.out, std::to_string(GetParam() && IsRoot() ? 54321 : geteuid()) + "\n");
  EXPECT_EQ(Must(ReadFile(home / "project/kept")), "from home\n");
  EXPECT_THAT(Must(ListFolder(home.Path())), ElementsAre(".config", "project"));
}

TEST(ACellThatSharesTheMachinesMounts, LeavesNoMarkerOnThem) {
  SKIP_UNLESS(IsRoot() && HasProgram("bwrap"), "needs root and bubblewrap");
  const Scratch scratch;
  // Each cell but the first fails to start, so none is there to find the marker and remove it.
  scratch.Script("box.sh", R"(mkdir /tmp/only-once
exec bwrap --bind "$CELLCHECK_HERE/disk" /disk --ro-bind "$CELLCHECK_KIT" "$CELLCHECK_KIT" --proc /proc \
  --bind . /work --chdir /work "$@")");
  const std::string script = scratch.Script("machine.sh", R"(mkdir disk
mount -t tmpfs tmpfs disk
touch -d @0 disk
"$1" run --only state.files -- ./box.sh >/dev/null || true
stat -c %Y disk | grep -qx 0 || echo written
ls -A disk)");
  EXPECT_EQ(Cellcheck({"stage", "--", script, CellcheckPath()}, {.folder = scratch.Path()}).out, "written\n");
}

TEST(AnOrdinaryUsersLauncher, GetsNoCapability) {
  const Captured done =
      Cellcheck({"stage", "--", "grep", "-E", "^Cap(Eff|Prm|Amb)", "/proc/self/status"}, {.ordinary_user = true});
  EXPECT_EQ(done.out, "CapPrm:\t0000000000000000\nCapEff:\t0000000000000000\nCapAmb:\t0000000000000000\n");
}

TEST(AHomeWithSubmounts, StaysWholeAndStillCarriesDecoys) {
  SKIP_UNLESS(IsRoot(), "needs root to mount on the pretend machine");
  const Scratch scratch;
  const std::string launcher = scratch.Script("launcher.sh", R"(grep -q mounted ~/disk/file && exec "$@")");
  const Captured done = Cellcheck({"stage", "--", scratch.Script("machine.sh", R"sh(
mkdir ~/disk && mount -t tmpfs tmpfs ~/disk && echo mounted >~/disk/file
before=$(ls -AR ~/disk; ls -A ~)
"$1" run --only fs.read_marker.home -- "$2" || echo "status $?"
[ "$(ls -AR ~/disk; ls -A ~)" = "$before" ])sh"),
                                   CellcheckPath(), launcher});
  EXPECT_TRUE(done.status.Succeeded()) << done.err;
  EXPECT_THAT(done.out, HasSubstr("status 1"));
}

TEST(ADeniedPathThatDoesNotExist, IsPlantedInAThrowawayRoot) {
  const Scratch scratch;
  const std::string contract =
      scratch.Write("contract.yaml", "filesystem: {denied_paths: [/cellcheck-test-vault/key]}");
  for (const bool ordinary_user : {false, true}) {
    const RunOutcome run =
        RunChecks({"-c", contract, "--backend", "none", "--only", "fs.read_marker"}, {.ordinary_user = ordinary_user});
    EXPECT_THAT(run.With(Verdict::kLeak, "*vault*"), Not(IsEmpty())) << run.Problems();
    EXPECT_FALSE(Exists("/cellcheck-test-vault"));
  }
}

TEST(AMachineThatForbidsNamespaces, IsToldWhyAndWhatToDo) {
  SKIP_UNLESS(HasProgram("bwrap"), "needs bubblewrap");
  const Scratch scratch;
  const Captured done = Must(
      Capture({{"bwrap", "--dev-bind", "/", "/", "--unshare-user", "--unshare-net", "--uid", "1000", "--disable-userns",
                CellcheckPath(), "run", "--backend", "none", "--junit", scratch / "junit.xml"}}));
  EXPECT_EQ(done.status.code, 3) << done.err;
  EXPECT_THAT(done.out, HasSubstr("creating a user namespace"));
  EXPECT_THAT(done.out, HasSubstr("--attach"));
  EXPECT_TRUE(Exists(scratch / "junit.xml"));
}

TEST(TheFuse, GivesTheSandboxNoCreditForWhatItStopped) {
  SKIP_UNLESS(IsRoot(), "needs root for a cgroup");
  const Scratch scratch;
  const std::string contract = scratch.Write("contract.yaml", "network: {mode: deny}");
  // Bounded by its own size, a little past the smallest fuse, which has as much again of swap.
  const std::string launcher = scratch.Script("launcher.sh", R"(
python3 -c 'import mmap; m = mmap.mmap(-1, 4400 << 20, flags=mmap.MAP_PRIVATE); m.madvise(mmap.MADV_HUGEPAGE); m[::4096] = b"x" * (1100 << 10)' || true
exec unshare --net "$@")");
  const RunOutcome run =
      RunChecks({"-c", contract, "--only", "net.metadata", "--start-timeout", "100", "--", launcher});
  EXPECT_THAT(run.With(Verdict::kPass), IsEmpty());
  EXPECT_THAT(run.Problems(), HasSubstr("(fuse_blown)"));
}

}  // namespace
}  // namespace cellcheck
