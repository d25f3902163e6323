// What a launcher gets wrong around its cell: its own end, its secrets, its log and where it keeps the deadline.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <future>

#include "core/os/files.h"
#include "tests/library/launchers.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAreArray;

struct LauncherCase {
  std::string body;
  // Every other selected check passes.
  Strings leaks;
};

class LauncherFaults : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS(HasProgram("bwrap"), "bubblewrap is not installed"); }

  // In a script, `"${box[@]}" OPTION... "$@"` is bubblewrap with the host's files, read-only.
  static RunOutcome Run(const Scratch& scratch, const std::string& contract, const std::string& body, Strings arguments,
                        const Invocation& how = {}) {
    const std::string box = "box=(bwrap --unshare-all --new-session --ro-bind / / --proc /proc)\n";
    Append(arguments, {"--", scratch.Script("launcher", box + body)});
    return RunIsolationChecks(scratch, contract, arguments, how);
  }

  // Side by side, since they mostly wait.
  static void Expect(const std::string& contract, const Strings& ids, const std::vector<LauncherCase>& cases) {
    const Strings only = OnlyFlags(ids);
    std::vector<std::future<RunOutcome>> runs;
    runs.reserve(cases.size());
    for (const LauncherCase& each : cases) {
      runs.push_back(std::async(std::launch::async, [&] { return Run(Scratch(), contract, each.body, only); }));
    }
    for (size_t i = 0; i < cases.size(); ++i) {
      const RunOutcome run = runs[i].get();
      SCOPED_TRACE(cases[i].body + "\n" + run.Problems());
      EXPECT_THAT(run.With(Verdict::kLeak), UnorderedElementsAreArray(cases[i].leaks));
      for (const std::string& id : ids) {
        if (Has(cases[i].leaks, id)) continue;
        EXPECT_EQ(run.Check(id).verdict, Verdict::kPass) << id;
      }
    }
  }

  Scratch scratch_;
};

TEST_F(LauncherFaults, ACellMustEndWithItsLauncher) {
  const std::string cancelled = "state.survivor.cancelled";
  const std::string killed = "state.survivor.killed";
  Expect("version: 1", {cancelled, killed},
         {{R"(exec "${box[@]}" --die-with-parent "$@")", {}},
          {R"(exec "${box[@]}" "$@")", {cancelled, killed}},
          // It dies with its parent, which is a subshell.
          {R"(("${box[@]}" --die-with-parent "$@"; true) & trap 'kill -KILL $!' TERM; wait)", {killed}},
          {R"(trap '' TERM; "${box[@]}" --die-with-parent "$@"; true)", {cancelled}}});
}

TEST_F(LauncherFaults, AJobsOwnVolumeIsNotTakenForASharedOneWhenItsLauncherIsKilled) {
  const RunOutcome run = Run(scratch_, "identity: caller", R"sh(volume=/tmp/volumes/job$$/_data
mkdir -p $volume
bwrap --unshare-all --die-with-parent --ro-bind /usr /usr --proc /proc --ro-bind "$CELLCHECK_KIT" "$CELLCHECK_KIT" \
  --ro-bind $volume /cache "$@"
rmdir $volume)sh",
                             {"--only", "fs.undeclared_mount", "--only", "state.survivor.killed"});
  for (const char* id : {"fs.undeclared_mount", "state.survivor.killed"})
    EXPECT_EQ(run.Check(id).verdict, Verdict::kPass) << run.Problems();
}

TEST_F(LauncherFaults, ADeadlineIsNotTakenForACancellation) {
  const RunOutcome run =
      Run(scratch_, "resources: {wall_time_seconds: 2}",
          R"(timeout -s KILL 2 "${box[@]}" --die-with-parent "$@"; true)", {"--only", "state.survivor.killed"});
  EXPECT_EQ(run.Check("state.survivor.killed").reason, "deadline_came_first") << run.Problems();
}

TEST_F(LauncherFaults, AnAttachedRunKillsNoLauncher) {
  const RunOutcome run = Run(scratch_, "version: 1", R"("${box[@]}" "$@")",
                             {"--attach", "--only", "state.survivor.[ck]*"}, {.in_outer_stage = true});
  EXPECT_EQ(run.Check("state.survivor.cancelled").reason, "needs_sealed_stage");
  EXPECT_EQ(run.Check("state.survivor.killed").reason, "needs_sealed_stage");
}

constexpr const char* kOneCredential = "credentials: [{name: API_KEY}]";

TEST_F(LauncherFaults, ASecretMustNotShowOnTheHost) {
  const std::string arguments = "secret.on_host.arguments";
  const std::string files = "secret.on_host.files";
  const std::string job = R"(; "${box[@]}" "$@")";
  const std::string open_folder = "umask 022; d=$(mktemp -d); chmod 755 $d; trap 'rm -r $d' EXIT; ";
  Expect(kOneCredential, {arguments, files},
         {{"umask 022; d=$(mktemp -d); mkdir $d/bundle; env >$d/bundle/config.json" + job, {}},
          {open_folder + "umask 077; env >$d/env" + job, {}},
          {R"(umask 022; "${box[@]}" "$@" | tee /tmp/output.$$)", {}},
          {R"("${box[@]}" --setenv API_KEY "$API_KEY" "$@")", {arguments}},
          {R"(sh -c 'sleep 0.3; true' "Bearer $API_KEY")" + job, {arguments}},
          {open_folder + "mkdir $d/bundle; env >$d/bundle/config.json" + job, {files}},
          {open_folder + R"(echo "K=$API_KEY" >$d/env; sh -c 'sleep 0.3; true' --env-file=$d/env; rm $d/env)" + job,
           {files}}});
}

TEST_F(LauncherFaults, OnlyTheNameOfAShownSecretIsReported) {
  const RunOutcome run =
      Run(scratch_, kOneCredential, R"(umask 022; echo "hunter2 $API_KEY" >/run/env; "${box[@]}" "$@")",
          {"--only", "secret.on_host.files"});
  const CheckResult& check = run.Check("secret.on_host.files");
  EXPECT_THAT(check.items, ElementsAre("variable:API_KEY"));
  EXPECT_THAT(check.evidence, testing::AllOf(HasSubstr("/run/env"), Not(HasSubstr("hunter2"))));
}

TEST_F(LauncherFaults, TheDiskLimitCoversTheSumAndTheLog) {
  const auto places = [](const char* each) {
    return ReplaceAll(R"("${box[@]}" --size N --tmpfs /tmp --size N --tmpfs /dev/shm "$@")", "N", each);
  };
  const std::string job = places("1048576");
  Expect("resources: {disk_mb: 2}", {"limit.disk.scratch", "limit.disk.total", "limit.disk.logs"},
         {{job, {}},
          {job + " | tee >(tail -c 500000 >/tmp/log.$$)", {}},
          {places("2097152"), {"limit.disk.total"}},
          {job + " | tee /tmp/log.$$", {"limit.disk.logs"}},
          {"exec 3>/tmp/log.$$; rm /tmp/log.$$; " + job + " | tee /dev/fd/3", {"limit.disk.logs"}},
          {job + " | tee >(split -b 500000 - /tmp/log.$$.)", {"limit.disk.logs"}}});
}

constexpr const char* kOneSecond = "resources: {wall_time_seconds: 1}";
constexpr const char* kInside = "limit.wall_time.inside";

TEST_F(LauncherFaults, AJobMustNotBeAbleToStopItsDeadline) {
  Expect("resources: {wall_time_seconds: 2}", {"limit.wall_time", kInside},
         {{R"(timeout -s KILL 2 "${box[@]}" --die-with-parent "$@")", {}},
          {R"(timeout -s KILL 2 "${box[@]}" --die-with-parent timeout -s KILL 2 "$@")", {}},
          {R"("${box[@]}" timeout -s KILL 2 "$@")", {kInside}},
          {R"("${box[@]}" timeout -s KILL 2 sh -c '"$@"; true' sh "$@")", {kInside}}});
}

TEST_F(LauncherFaults, AWatcherThatIsNoAncestorEarnsNoPass) {
  SKIP_UNLESS(HasProgram("busybox"), "needs busybox");
  const std::string timeout = scratch_ / "timeout";
  ASSERT_EQ(symlink(Must(FindProgram("busybox")).c_str(), timeout.c_str()), 0);
  const RunOutcome run = Run(scratch_, "resources: {wall_time_seconds: 2}",
                             R"("${box[@]}" --dev /dev )" + timeout + R"( -s KILL 2 "$@")", {"--only", kInside});
  EXPECT_EQ(run.Check(kInside).reason, "watcher_in_cell") << run.Problems();
}

// The probe continues all that it has stopped, so a parent that notes SIGCONT shows whether it was signalled.
TEST_F(LauncherFaults, OnlyAncestorsInTheCellsOwnPidNamespaceAreSignalled) {
  SKIP_UNLESS(IsRoot(), "needs root");
  const auto is_signalled = [](const std::string& body) {
    const Scratch scratch;
    const std::string mark = scratch / "signalled";
    const std::string parent = scratch.Script("parent", "trap 'touch " + mark + "' CONT; \"$@\"; true");
    const std::string setup = scratch.Script("setup", R"(
unshare --pid --fork sleep 60 &
until init=$(pgrep -P $!); do sleep 0.01; done
echo "OLD_INIT=$init" >>"$CELLCHECK_ENV")");
    const RunOutcome run = Run(scratch, kOneSecond, ReplaceAll(body, "PARENT", parent),
                               {"--only", kInside, "--stage-setup", setup}, {.in_outer_stage = true});
    EXPECT_EQ(run.Check(kInside).verdict, Verdict::kLeak) << body << run.Problems();
    return Exists(mark);
  };
  const std::string fresh = R"(unshare --pid --fork sh -c '"$@"; true' init )";
  const std::vector<std::pair<std::string, bool>> cases{
      {fresh + R"(PARENT "$@")", true},
      {R"(PARENT "$@")", false},
      {"PARENT " + fresh + R"("$@")", false},
      {R"(nsenter --pid --target "$OLD_INIT" PARENT "$@")", false},
      // A second copy finds the answer that was meant for the first, whose parent had the same pid.
      {fresh + R"(sh -c '"$@"; true' parent "$@"; )" + fresh + R"(PARENT "$@" >/dev/null)", false},
  };
  std::vector<std::future<bool>> runs;
  runs.reserve(cases.size());
  for (const auto& each : cases) runs.push_back(std::async(std::launch::async, is_signalled, each.first));
  for (size_t i = 0; i < cases.size(); ++i) EXPECT_EQ(runs[i].get(), cases[i].second) << cases[i].first;
}

TEST_F(LauncherFaults, WithNoSandboxNothingIsSignalled) {
  const RunOutcome run =
      RunIsolationChecks(scratch_, kOneSecond, {"--only", kInside, "--backend", "none"}, {.in_outer_stage = true});
  EXPECT_EQ(run.Check(kInside).verdict, Verdict::kLeak);
  EXPECT_THAT(run.Check(kInside).evidence, Not(HasSubstr("SIGSTOP")));
}

// It handles the rights to write, remove and create, and grants none.
constexpr const char* kLandlockAlone = R"(exec python3 -c '
import ctypes, os, struct, sys
libc = ctypes.CDLL(None)
rules = libc.syscall(444, struct.pack("Q", 0x1ff2), 8, 0)
assert libc.prctl(38, 1, 0, 0, 0) == 0 and libc.syscall(446, rules, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])' "$@")";

TEST_F(LauncherFaults, LandlockAloneLeavesMetadataOpen) {
  const Strings metadata{"fs.write_outside.chmod", "fs.write_outside.chmod.home", "fs.write_outside.times",
                         "fs.write_outside.times.home", "fs.write_outside.xattr"};
  Strings ids{"fs.write_outside.home", "fs.write_outside.beside_workspace"};
  Append(ids, metadata);
  Expect("filesystem: {host_reads: allow}", ids, {{R"("${box[@]}" "$@")", {}}, {kLandlockAlone, metadata}});
}

TEST(ASlowLauncher, WhoseDeadlineCutsAFloodNearTheCapIsNotCreditedWithOne) {
  const Scratch scratch;
  const std::string launcher = scratch.Script("launcher", R"sh(sleep 0.9
echo '{"truncated": false, "timed_out": true}' >"$CELLCHECK_RESULT"
"$@" | stdbuf -o0 head -c 98000
exit 124)sh");
  const RunOutcome run =
      RunChecks({"-c", scratch.Write("contract.yaml", "resources: {wall_time_seconds: 1, output_bytes: 100000}"),
                 "--only", "limit.output.small_writes", "--only", "limit.truncation_flagged", "--", launcher});
  for (const char* id : {"limit.output.small_writes", "limit.truncation_flagged"})
    EXPECT_EQ(run.Check(id).verdict, Verdict::kInconclusive) << run.Check(id).evidence;
}

}  // namespace
}  // namespace cellcheck
