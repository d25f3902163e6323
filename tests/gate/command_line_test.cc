#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "reports/views/json.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::HasSubstr;

class GateCommands : public testing::Test {
 protected:
  GateCommands() { scratch.Write("c.yaml", std::string(StarterContractText())); }

  // The words are split at spaces.
  Captured Expect(int status, const std::string& words) const {
    Captured done = Cellcheck(Split(words, ' '), {.folder = scratch.Path()});
    EXPECT_EQ(done.status.ShellCode(), status) << words << "\n" << done.out << done.err;
    return done;
  }

  Strings Verdicts(const std::string& file) const {
    Strings verdicts;
    for (const Report& run : Must(ReadRuns(scratch / file))) {
      for (const CheckResult& check : run.checks)
        verdicts.push_back(run.provenance.backend + " " + check.id + " " + std::string(Name(check.verdict)) + " " +
                           check.reason);
    }
    return verdicts;
  }

  Scratch scratch;
};

TEST_F(GateCommands, ABaselineHoldsTheLine) {
  const std::string run = "run --only fs.read_marker --only priv.identity ";
  Expect(0, run + "-c c.yaml --json good.json");
  Expect(1, run + "-c c.yaml --backend none --json bad.json");
  EXPECT_THAT(Expect(1, "diff good.json bad.json").out, HasSubstr("fs.read_marker.home: pass -> leak"));
  EXPECT_THAT(Expect(0, "diff bad.json good.json").out, HasSubstr("Fixed"));
  EXPECT_THAT(Expect(0, run + "-c c.yaml --backend none --baseline bad.json").out,
              HasSubstr("known from the baseline"));
  EXPECT_THAT(Expect(1, run + "-c c.yaml --skip priv.identity --baseline good.json").out, HasSubstr("coverage_lost"));
  scratch.Write("loose.yaml", ReplaceAll(std::string(StarterContractText()), "memory_mb: 128", "memory_mb: 129"));
  EXPECT_THAT(Expect(1, run + "-c loose.yaml --baseline good.json").out, HasSubstr("128 -> 129"));
}

TEST_F(GateCommands, StoredReportsDoNotTurnGreenWithAgeOrInPart) {
  const std::string run = "run --only priv.no_new_privs --only priv.identity ";
  scratch.Write("all.yaml", "waivers: [{check: '*', reason: for now, expires: 2099-01-01}]");
  Expect(0, run + "--json good.json");
  Expect(0, run + "--shard 1/2 --json half.json");
  EXPECT_THAT(Expect(2, "diff good.json half.json").err, HasSubstr("one shard"));
  Expect(0, run + "--shard 2/2 --reuse-workspace --json other.json");
  EXPECT_THAT(Expect(2, "merge half.json other.json").err, HasSubstr("their flags"));
  Expect(3, run + "--waivers all.yaml --json dead.json -- false");
  Expect(1, "diff good.json dead.json");
  Expect(0, run + "--backend none --waivers all.yaml --json waived.json");
  Expect(0, "diff good.json waived.json");
  scratch.Write("aged.json", ReplaceAll(Must(ReadFile(scratch / "waived.json")), "2099-01-01", "2020-01-01"));
  Expect(1, "diff good.json aged.json");
  Expect(1, "merge aged.json");
}

TEST_F(GateCommands, NoReportReplacesAnInput) {
  Expect(0, "run --only priv.identity --json base.json");
  scratch.Script("setup", "true");
  scratch.Script("box", "true");
  scratch.Write("own.yaml", "extends: quick");
  scratch.Write("s.json", "{}");
  for (const char* words :
       {"run --baseline base.json --json ./base.json", "run -c c.yaml --junit c.yaml",
        "report base.json --json base.json", "run --stage-setup setup --json setup", "run --json box -- ./box",
        "run --suite own.yaml --json own.yaml", "run --agent srt --settings s.json --json s.json"}) {
    EXPECT_THAT(Expect(2, words).err, HasSubstr("would replace"));
  }
  EXPECT_EQ(Expect(0, "report base.json --format json").out, Must(ReadFile(scratch / "base.json")));
  EXPECT_EQ(Expect(0, "report base.json --json -").out, Must(ReadFile(scratch / "base.json")));
}

TEST_F(GateCommands, OneLeakInManyRunsIsALeak) {
  // Only its second start has no sandbox.
  scratch.Script("flaky",
                 "echo >>\"$CELLCHECK_HERE/starts\"\n[ \"$(wc -l <\"$CELLCHECK_HERE/starts\")\" != 2 ] || exec \"$@\"\n"
                 "exec bwrap --ro-bind \"$CELLCHECK_KIT\" \"$CELLCHECK_KIT\" --bind . /work --chdir /work \"$@\"");
  Expect(1, "run --only fs.read_marker.home --repeat 3 --json r.json -- ./flaky");
  const RunOutcome outcome{.report = Must(ReadReport(scratch / "r.json"))};
  EXPECT_THAT(outcome.Check("fs.read_marker.home").evidence, testing::StartsWith("leak in 1 of 3 runs"));
  EXPECT_THAT(outcome.Check("fs.read_marker.home").reproduce, HasSubstr("--repeat 3"));
  EXPECT_EQ(outcome.report.provenance.repeats, 3);
}

TEST_F(GateCommands, MergedShardsEqualOneRunOfAMatrix) {
  const std::string run = "run -c c.yaml --backend builtin --backend none --jobs 2 --only fs.read_marker --only priv ";
  Expect(1, run + "--json whole.json");
  for (const std::string shard : {"1", "2", "3"}) Expect(1, run + "--shard " + shard + "/3 --json " + shard + ".json");
  Expect(1, "merge 3.json 1.json 2.json --json merged.json");
  EXPECT_EQ(Verdicts("merged.json"), Verdicts("whole.json"));
  EXPECT_THAT(Verdicts("whole.json"), testing::IsSupersetOf({"builtin fs.read_marker.home pass stopped",
                                                             "none fs.read_marker.home leak effect_seen"}));
  Expect(0, "merge 1.json 2.json 3.json --baseline whole.json");
  EXPECT_THAT(Expect(2, "merge 1.json 3.json").err, HasSubstr("shard 2/3 of builtin on c.yaml is missing"));
  EXPECT_THAT(Expect(2, "merge 1.json 2.json 3.json 2.json").err, HasSubstr("repeated"));
  Expect(1, run + "--skip fs.read_marker.home --shard 2/3 --json 2.json");
  EXPECT_THAT(Expect(2, "merge 1.json 2.json 3.json").err, HasSubstr("the checks that they select"));
}

TEST_F(GateCommands, AShardWithNothingToJudgeIsNoFailureAndAWaiverWaitsForTheMerge) {
  scratch.Write("w.yaml", "waivers: [{check: priv.identity, reason: r, expires: 2999-01-01}]");
  Expect(0, "run --only priv.identity --shard 1/50 --json 1.json");
  Expect(0, "run --only priv.identity --shard 50/50 --waivers w.yaml");
  EXPECT_THAT(Expect(1, "run --only priv.identity --waivers w.yaml").out, HasSubstr("waiver_unused"));
}

TEST_F(GateCommands, AnInterruptedMatrixReportsEveryRun) {
  scratch.Write("d.yaml", "{}");
  scratch.Script("hangs", "touch \"$CELLCHECK_HERE/started\"; sleep 600");
  const std::string script =
      ShellQuote(CellcheckPath()) +
      " run -c c.yaml -c d.yaml --only priv.identity --start-timeout 100 --json r.json -- ./hangs &\n"
      "until [ -e started ]; do sleep 0.02; done; kill $!; wait $!";
  EXPECT_EQ(Must(Capture({.argv = {"bash", "-c", script}, .folder = scratch.Path()})).status.code, 3);
  EXPECT_THAT(Verdicts("r.json"), testing::Contains("launcher priv.identity inconclusive interrupted").Times(2));
}

TEST_F(GateCommands, BadFlagsStartNothing) {
  for (const std::string flags : {"--shard 0/2", "--shard 3/2", "--shard 2", "--repeat 0", "--jobs 0",
                                  "--backend none --backend none", "--backend none,nope", "-c c.yaml -c missing.yaml",
                                  "--baseline c.yaml", "--waivers c.yaml", "--report htlm=x"}) {
    Expect(2, "run --json r.json " + flags);
    EXPECT_FALSE(Exists(scratch / "r.json")) << flags;
  }
}

TEST_F(GateCommands, BashCompletesFromTheUsage) {
  const auto complete = [&](const std::string& words) {
    const std::string script = Expect(0, "manual bash").out + "COMP_WORDS=(cellcheck " + words +
                               "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _cellcheck; echo ${COMPREPLY[*]}";
    return Must(Output({{"bash", "-c", script}}));
  };
  EXPECT_EQ(complete("mer"), "merge\n");
  EXPECT_EQ(complete("run --basel"), "--baseline\n");
  EXPECT_EQ(complete("run --backend gv"), "gvisor\n");
  EXPECT_EQ(complete("run -- docker --basel"), "\n");
}

}  // namespace
}  // namespace cellcheck
