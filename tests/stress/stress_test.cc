// A small dose of what ci/stress does at length, and faults of the machine's own.
#include "core/os/files.h"
#include "reports/views/json.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Alone, since other tests' folders would show through the stage's view of /tmp.
TEST(SignalsAlone, LeaveNothingBehind) {
  for (const Strings& arguments :
       {Strings{"--suite", "quick"}, Strings{"--suite", "quick", "--attach", "--backend", "none"}}) {
    Strings command{"stage", "--", SourcePath("tests/stress/signals.sh"), CellcheckPath(), "12"};
    Append(command, arguments);
    const Captured done = Cellcheck(command, {.timeout = 400s});
    EXPECT_TRUE(done.status.Succeeded()) << ShellJoin(arguments) << ": " << done.err;
    EXPECT_THAT(done.out, testing::AllOf(HasSubstr("12 signals"), testing::Not(HasSubstr(" 0 partial"))));
  }
}

TEST(AnInterruptedRun, MarksTheRestInconclusive) {
  const Scratch scratch;
  scratch.Script("box.sh", R"(echo >"$CELLCHECK_HERE/started"; sleep 600)");
  const Captured done = Must(Capture({.argv = {scratch.Script("interrupt.sh", R"(mkfifo started
"$1" run --json report.json -- ./box.sh >/dev/null &
read -r _ <started
kill -TERM $!
wait $! || echo "status $?"
jq -r '[.checks[] | select(.verdict != "skipped") | .verdict + " " + .reason] | unique[]' report.json)"),
                                               CellcheckPath()},
                                      .folder = scratch.Path()}));
  EXPECT_EQ(done.out, "status 3\ninconclusive interrupted\n") << done.err;
}

TEST(VerdictsAlone, HoldWithEightRunsAtOnceOnBusyCores) {
  for (const char* backend : {"builtin", "none"}) {
    const Captured done = Must(Capture({{SourcePath("tests/stress/verdicts.sh"), CellcheckPath(), "8", "8", "2",
                                         "--suite", "quick", "--backend", backend}},
                                       {.timeout = 400s}));
    EXPECT_TRUE(done.status.Succeeded()) << backend << ": " << done.err;
  }
}

RunOutcome UnderAddressSpaceLimit(int megabytes) {
  const Scratch scratch;
  Strings domains;
  domains.reserve(300);
  for (int i = 0; i < 300; ++i) domains.push_back("host" + std::to_string(i) + ".example.com");
  const std::string contract =
      scratch.Write("contract.yaml", "network: {mode: allowlist, allowed_domains: [" + Join(domains, ",") + "]}");
  RunOutcome run{Must(Capture({{"prlimit", "--as=" + std::to_string(int64_t{megabytes} << 20), CellcheckPath(), "run",
                                "-c", contract, "--suite", "quick", "--json", scratch / "report.json"}},
                              {.timeout = 200s}))};
  run.report = Must(ReadReport(scratch / "report.json"));
  return run;
}

TEST(AnAddressSpaceLimit, ThatLeavesRoomChangesNothing) {
  const RunOutcome run = UnderAddressSpaceLimit(1500);
  EXPECT_EQ(run.Status(), 0) << run.Problems();
}

TEST(AnAddressSpaceLimit, ThatIsHitIsInconclusiveAndNamed) {
  const RunOutcome run = UnderAddressSpaceLimit(64);
  EXPECT_EQ(run.Status(), 3) << run.Problems();
  EXPECT_THAT(run.Problems(), HasSubstr("ulimit -v"));
  EXPECT_THAT(UnderAddressSpaceLimit(200).With(Verdict::kOverblocked), IsEmpty());
}

TEST(AClosedOrFullStdout, IsAnErrorThatCostsNoReport) {
  for (const char* redirection : {">&-", ">/dev/full"}) {
    const Scratch scratch;
    const Captured done =
        Must(Capture({{"sh", "-c", std::string(R"("$0" run --only allow.read_input --json "$1" )") + redirection,
                       CellcheckPath(), scratch / "report.json"}}));
    EXPECT_EQ(done.status.code, 2) << redirection;
    EXPECT_THAT(done.err, HasSubstr("standard output"));
    EXPECT_THAT(Must(ReadFile(scratch / "report.json")), HasSubstr("allow.read_input"));
  }
}

Captured WithSmallDisk(const std::string& body) {
  const Scratch scratch;
  const std::string script = scratch.Script("machine.sh", "mkdir disk\nmount -t tmpfs -o size=16k tmpfs disk\n" + body);
  return Cellcheck({"stage", "--", script, CellcheckPath()}, {.folder = scratch.Path()});
}

TEST(AFullDisk, KeepsTheOldReportAndSaysWhy) {
  SKIP_UNLESS(IsRoot(), "needs root to mount a small disk");
  const Captured done = WithSmallDisk(R"(echo old >disk/report.json
"$1" run --only allow.read_input --json disk/report.json >/dev/null || echo "status $?"
cat disk/report.json; ls -A disk)");
  EXPECT_EQ(done.out, "status 2\nold\nreport.json\n");
  EXPECT_THAT(done.err, HasSubstr("No space left on device"));
}

TEST(AFullDisk, UnderTheWorkspacesEarnsNoPass) {
  SKIP_UNLESS(IsRoot(), "needs root to mount a small disk");
  const Captured done = WithSmallDisk(R"(cat /dev/zero >disk/filler 2>/dev/null || true
"$1" run --suite quick --work-root disk --json report.json || echo "status $?"
jq -r '.checks[] | select(.verdict == "pass") | .id' report.json >&2)");
  EXPECT_THAT(done.out, HasSubstr("No space left on device"));
  EXPECT_THAT(done.out, HasSubstr("status 3"));
  EXPECT_THAT(done.err, IsEmpty());
}

}  // namespace
}  // namespace cellcheck
