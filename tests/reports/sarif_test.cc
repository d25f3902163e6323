#include "reports/causes/causes.h"
#include "reports/gate/baseline.h"
#include "reports/views/formats.h"
#include "tests/support/harness.h"
#include "tests/support/sample_reports.h"

namespace cellcheck {
namespace {

std::string QuerySarif(const std::string& query, const std::string& sarif) {
  return std::string(Trim(Must(Output({{"jq", "-rc", query}}, {.input = sarif}))));
}

Report ReportOfTwoCauses() {
  Report report =
      SampleReport({{"own.a", Verdict::kLeak}, {"own.b", Verdict::kLeak}, {"own.c", Verdict::kInconclusive}},
                   "version: 1\nnetwork:\n  mode: deny");
  report.checks[0].items = {"mount:/a"};
  report.checks[2].hint = "another fix";
  return report;
}

TEST(Sarif, HasAResultForEachOpenCauseAndNoneForWhatIsAccepted) {
  std::vector runs{ReportOfTwoCauses()};
  const std::string sarif = RunsToSarif(runs);
  EXPECT_EQ(QuerySarif("[.runs[0].results[] | [.level, .properties.checks]]", sarif),
            R"([["error",["own.a","own.b"]],["warning",["own.c"]]])");
  EXPECT_EQ(QuerySarif(".runs[0].results[].ruleId", sarif), Join(MapEach(CausesOf(runs[0]), &Cause::id), "\n"));
  EXPECT_EQ(QuerySarif(".runs[0] | [.results[].ruleId] - [.tool.driver.rules[].id]", sarif), "[]");

  runs[0].checks[0].accepted = Acceptance{Acceptance::By::kWaiver, "ticket 12", "2031-01-31"};
  EXPECT_EQ(QuerySarif("[.runs[0].results[].properties.checks]", RunsToSarif(runs)), R"([["own.b"],["own.c"]])");
  Must(ApplyBaseline(std::vector{ReportOfTwoCauses()}, runs));
  EXPECT_EQ(QuerySarif(".runs[0].results", RunsToSarif(runs)), "[]");
  EXPECT_THAT(QuerySarif(".runs[0].invocations[0].toolExecutionNotifications", RunsToSarif(runs)),
              testing::AllOf(testing::HasSubstr("ticket 12"), testing::HasSubstr("known from the baseline")));
}

TEST(Sarif, LeavesTheCategoryToTheUploadAndTellsTheRunsOfAMatrixApart) {
  for (const size_t count : {1, 3}) {
    const std::string sarif = RunsToSarif(std::vector<Report>(count, ReportOfTwoCauses()));
    EXPECT_EQ(QuerySarif("[.runs[] | has(\"automationDetails\")]", sarif), "[false]");
    EXPECT_EQ(QuerySarif("[.runs[0].results[].partialFingerprints.primaryLocationLineHash] | unique | length", sarif),
              std::to_string(2 * count));
    EXPECT_EQ(QuerySarif(".runs[0].results[-1].provenance.invocationIndex + 1", sarif), std::to_string(count));
  }
}

TEST(Sarif, AFingerprintChangesOnlyWithWhatWasFound) {
  std::vector runs{ReportOfTwoCauses()};
  const auto fingerprint = [&] { return QuerySarif(".runs[0].results[0].partialFingerprints", RunsToSarif(runs)); };
  const std::string first = fingerprint();
  runs[0].checks[0].evidence = "another token";
  runs[0].provenance.clause_lines["network.mode"] = 40;
  runs[0].provenance.backend_version = "2";
  EXPECT_EQ(fingerprint(), first);
  runs[0].checks[0].items.emplace_back("mount:/new");
  EXPECT_NE(fingerprint(), first);
}

class SarifLocation : public testing::Test {
 protected:
  SarifLocation() {
    scratch_.Write("repo/.git", "gitdir: elsewhere");
    scratch_.Write("repo/a/code.txt", "");
    scratch_.Write("repo/job/my contract.yaml", "version: 1\nidentity:\n  uid: 10001\n");
    scratch_.Write("repo/job/box", "#!/bin/sh\nexec \"$@\"\n", 0755);
    scratch_.Write("outside.yaml", "version: 1\nidentity:\n  uid: 10001\n");
  }

  // "URI:LINE" of the first result.
  std::string Of(Strings arguments, const std::string& folder = "repo/job", const std::string& workflow = "") const {
    const Strings common{"--only", "priv.identity", "--json", scratch_ / "out.json"};
    if (arguments[0] == "run") arguments.insert(arguments.begin() + 1, common.begin(), common.end());
    arguments.insert(arguments.begin() + 1, {"--report", "sarif=-"});
    const Captured done =
        Cellcheck(arguments, {.variables = {"GITHUB_WORKFLOW_REF=" + workflow}, .folder = scratch_ / folder});
    return QuerySarif(
        R"jq(.runs[0].results[0].locations[0].physicalLocation | "\(.artifactLocation.uri):\(.region.startLine)")jq",
        done.out);
  }

  Scratch scratch_;
};

TEST_F(SarifLocation, IsTheContractsLineFromTheRepositorysRoot) {
  for (const std::string& name : Strings{scratch_ / "repo/job/my contract.yaml", "../job/./my contract.yaml"})
    EXPECT_EQ(Of({"run", "-c", name, "--backend", "none"}), "job/my%20contract.yaml:3") << name;
  EXPECT_EQ(Of({"report", scratch_ / "out.json"}, "repo/a"), "job/my%20contract.yaml:3");
}

TEST_F(SarifLocation, IsAnotherRealFileIfTheRepositoryHasNoContract) {
  EXPECT_EQ(Of({"run", "-c", scratch_ / "outside.yaml", "--", "./box"}), "job/box:1");
  EXPECT_EQ(Of({"run", "--backend", "none"}), "a/code.txt:1");
  const Strings again{"report", scratch_ / "out.json"};
  scratch_.Write("repo/.github/workflows/gate.yml", "");
  EXPECT_EQ(Of(again, "repo", "o/r/.github/workflows/gate.yml@refs/heads/a@b"), ".github/workflows/gate.yml:1");
  scratch_.Write("repo/job/compose.yaml", "");
  EXPECT_EQ(Of(again), "job/compose.yaml:1");
}

TEST(Sarif, APodsAlertsAreTheSameOnAnyNode) {
  const auto on = [](const std::string& node) {
    std::vector<Report> runs{ReportOfTwoCauses()};
    runs[0].provenance.pod = PodFacts{.nodes = {node}};
    return QuerySarif("[.runs[0].results[].partialFingerprints]", RunsToSarif(runs));
  };
  EXPECT_EQ(on("node1"), on("node2"));
}

}  // namespace
}  // namespace cellcheck
