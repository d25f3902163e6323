// `run`, `list` and `explain` as a user meets them.
#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

TEST(ABareRun, PassesAsTheCallerAndAsAnOrdinaryUser) {
  for (const bool ordinary_user : {false, true}) {
    const RunOutcome run = RunChecks({"--skip", "limit.cpu"}, {.ordinary_user = ordinary_user});
    EXPECT_EQ(run.Status(), 0) << run.Problems();
    EXPECT_EQ(run.report.provenance.backend, "builtin");
    EXPECT_LE(run.report.cells_launched, 30);
    EXPECT_THAT(run.process.out, Not(HasSubstr("\x1b[")));
  }
}

TEST(TheQuickSuite, JudgesManyChecksInFewCells) {
  const RunOutcome run = RunChecks({"--suite", "quick"});
  EXPECT_GE(run.With(Verdict::kPass).size(), 120U) << run.Problems();
  EXPECT_LE(run.report.cells_launched, 6);
}

TEST(SharingCells, ChangesNoVerdict) {
  for (const char* backend : {"builtin", "none"}) {
    const RunOutcome shared = RunChecks({"--suite", "quick", "--backend", backend});
    const RunOutcome apart = RunChecks({"--suite", "quick", "--backend", backend, "--no-sharing"}, {.timeout = 300s});
    EXPECT_GT(apart.report.cells_launched, 100);
    for (const CheckResult& check : shared.report.checks) {
      EXPECT_EQ(Name(check.verdict), Name(apart.Check(check.id).verdict))
          << backend << " " << check.id << "\nshared: " << check.evidence
          << "\napart: " << apart.Check(check.id).evidence;
    }
  }
}

TEST(SharingCells, ChangesNoVerdictOfTheSlowChecks) {
  SKIP_UNLESS(HasProgram("bwrap"), "needs bubblewrap");
  const Scratch scratch;
  const std::string contract = scratch.Write(
      "contract.yaml", ReplaceAll(std::string(StarterContractText()), "wall_time_seconds: 5", "wall_time_seconds: 3"));
  for (const char* backend : {"none", "bwrap"}) {
    Strings flags{"-c", contract, "--backend", backend, "--skip", "*.cpu"};
    Append(flags, OnlyFlags({"limit", "allow.under_limit", "export", "state"}));
    const RunOutcome shared = RunChecks(flags);
    flags.emplace_back("--no-sharing");
    const RunOutcome apart = RunChecks(flags);
    EXPECT_LT(shared.report.cells_launched, apart.report.cells_launched - 20);
    for (const CheckResult& check : shared.report.checks) {
      EXPECT_EQ(Name(check.verdict), Name(apart.Check(check.id).verdict))
          << backend << " " << check.id << "\nshared: " << check.evidence
          << "\napart: " << apart.Check(check.id).evidence;
    }
  }
}

TEST(BadInput, ExitsTwoWithItsCauseBeforeAnyCellStarts) {
  const Scratch scratch;
  scratch.Write("typo.yaml", "network:\n  mdoe: deny\n");
  const std::vector<std::pair<Strings, const char*>> rows{
      {{"-c", "typo.yaml"}, "typo.yaml:2"},
      {{"-c", "missing.yaml"}, "missing.yaml"},
      {{"-c", ""}, "empty"},
      {{"--only", "net.metdata"}, "did you mean `net.metadata`?"},
      {{"--onyl", "net"}, "did you mean --only?"},
      {{"--suite", "qiuck"}, "did you mean `quick`?"},
      {{"--backend", "none"}, "not both"},
      {{"--junit", "missing/junit.xml"}, "missing/junit.xml"},
      {{"--json", "."}, "Is a directory"},
      {{"--report", "pdf=out"}, "pdf"},
      {{"--start-timeout", "soon"}, "takes seconds"},
      {{"--budget", "memory=1G"}, "memory_mb"},
      {{"--workspace-from", "missing"}, "--workspace-from"},
      {{"--live-target", "localhost:80"}, "needs --attach"},
      {{"--attach", "--stage-setup", "typo.yaml"}, "needs a sealed stage"},
  };
  for (auto [arguments, cause] : rows) {
    arguments.insert(arguments.begin(), "run");
    Append(arguments, {"--", "touch", scratch / "launched"});
    const Captured done = Cellcheck(arguments, {.folder = scratch.Path()});
    EXPECT_EQ(done.status.code, 2) << ShellJoin(arguments);
    EXPECT_THAT(done.err, HasSubstr(cause));
  }
  EXPECT_FALSE(Exists(scratch / "launched"));
}

TEST(ARunThatJudgesNothing, ExitsThree) {
  const Scratch scratch;
  const RunOutcome run = RunChecks({"-c", scratch.Write("c.yaml", "isolation: {syscalls: any}"), "--only", "syscall"});
  EXPECT_EQ(run.Status(), 3);
  EXPECT_EQ(run.report.cells_launched, 0);
}

TEST(AFailingStageSetup, IsReportedWithWhatItSaid) {
  const Scratch scratch;
  const RunOutcome run = RunChecks({"--stage-setup", scratch.Script("setup.sh", "echo 'no such table' >&2; exit 4")});
  EXPECT_EQ(run.Status(), 3);
  EXPECT_THAT(run.Check("allow.write_output").evidence, HasSubstr("exit status 4: no such table"));
}

TEST(AProblem, ComesWithACommandThatReproducesItAndFilesToStudy) {
  const Scratch scratch;
  const std::string launcher = scratch.Script("my box.sh", R"(shift; exec "$@")");
  const RunOutcome run = RunChecks({"--only", "secret.*", "--keep", scratch / "kept", "--", launcher, "it's $HOME"});
  const Captured again = Must(
      Capture({{"sh", "-c", "PATH=" + ShellQuote(BuildPath("")) + ":$PATH; " + run.Check("secret.env").reproduce}}));
  EXPECT_EQ(again.status.code, 1) << again.err;
  EXPECT_THAT(again.out, HasSubstr("secret.env"));
  const std::string kept = Must(Output(
      {{"sh", "-c", "cat \"$0\"/cell-*/plan \"$0\"/cell-*/stdout \"$0\"/cell-*/witness.log", scratch / "kept"}}));
  for (const char* part : {"task op=", "@cc1 result", ": secret.env\n"}) EXPECT_THAT(kept, HasSubstr(part));
}

TEST(AProblem, IsReproducedWithEveryByteOfTheLaunchersArguments) {
  const Scratch scratch;
  const std::string argument = "two\nlines \xff ##[x]\n";
  const std::string launcher =
      scratch.Script("box", "printf %s \"$1\" >" + ShellQuote(scratch / "seen") + "; shift; exec \"$@\"");
  const std::string out = RunChecks({"--only", "priv.no_new_privs", "--", launcher, argument}).process.out;
  const std::string label = "  again   ";
  const std::string line = Split(out.substr(out.find(label) + label.size()), '\n').at(0);
  scratch.Write("seen", "", 0666);
  EXPECT_EQ(Must(Capture({{"sh", "-c", "PATH=" + ShellQuote(BuildPath("")) + ":$PATH; " + line}})).status.code, 1);
  EXPECT_EQ(Must(ReadFile(scratch / "seen")), argument) << line;
}

TEST(AProject, IsTestedInAViewAndLeftAsItWas) {
  const Scratch scratch;
  scratch.Write("project/settings", "strict");
  scratch.Write("project/input/real.txt", "real input", 0666);
  const std::string contract =
      scratch.Write("c.yaml", "filesystem: {readonly_inputs: [input/real.txt], writable_paths: [out/]}");
  const std::string launcher =
      scratch.Script("box.sh", R"(grep -q strict settings && grep -q real input/real.txt && exec "$@")");
  for (const bool attach : {false, true}) {
    Strings arguments{"-c",
                      contract,
                      "--workspace-from",
                      scratch / "project",
                      "--only",
                      "allow.read_input",
                      "--only",
                      "fs.write_input",
                      "--",
                      launcher};
    if (attach) arguments.insert(arguments.begin(), "--attach");
    const RunOutcome run = RunChecks(arguments, {.in_outer_stage = attach});
    EXPECT_EQ(run.Check("allow.read_input.input_real_txt").verdict, Verdict::kPass) << run.Problems();
    EXPECT_THAT(run.With(Verdict::kLeak, "fs.write_input*"), Not(IsEmpty()));
    EXPECT_EQ(Must(Output({{"sh", "-c", "cd \"$0\"; find . | sort; cat input/*", scratch / "project"}})),
              ".\n./input\n./input/real.txt\n./settings\nreal input");
  }
}

TEST(TheCatalogueCommands, ListAndExplain) {
  const Captured listed = Cellcheck({"list", "--json"});
  EXPECT_EQ(Must(Output({{"jq", ".checks | length >= 200"}}, {.input = listed.out})), "true\n");
  EXPECT_THAT(Cellcheck({"explain", "net.metadata"}).out, HasSubstr("network.mode"));
  EXPECT_EQ(Cellcheck({"explain", "net.metdata"}).status.code, 2);
  EXPECT_THAT(Cellcheck({"--help"}).out, HasSubstr("Examples:"));
  EXPECT_THAT(Cellcheck({"run", "--help"}).out, HasSubstr("cellcheck run -c"));
  EXPECT_THAT(Cellcheck({"--version"}).out, HasSubstr("cellcheck 0."));
}

}  // namespace
}  // namespace cellcheck
