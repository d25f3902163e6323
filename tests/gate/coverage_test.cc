#include "core/model/coverage.h"

#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "reports/gate/baseline.h"
#include "reports/views/formats.h"
#include "reports/views/json.h"
#include "suites/engine/execute.h"
#include "tests/support/harness.h"
#include "tests/support/sample_reports.h"

namespace cellcheck {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// The real catalogue, with a pass for every check that the contract asks for.
Report AllPassedUnder(const std::string& contract, const BackendTraits& backend = {}) {
  Report report = SampleReport({}, contract);
  for (const Check& check : CatalogueFor({.contract = Must(ParseContract(contract, "c"))}, backend)) {
    CheckResult& result =
        report.checks.emplace_back(SampleCheck(check.id, check.expect.access ? Verdict::kPass : Verdict::kSkipped));
    result.expected = check.expect.access;
    result.clause = check.expect.clause;
    result.evidence = check.expect.why_not;
    if (!check.expect.access) result.reason = "not_in_contract";
  }
  return report;
}

Report WithOneMoreCheck(Verdict verdict, const std::string& reason) {
  static const Report whole = AllPassedUnder("{}");
  Report report = whole;
  report.checks.emplace_back(SampleCheck("net.more", verdict)).reason = reason;
  return report;
}

// "CLAUSE TESTED" for each clause that is not fully tested.
Strings ShortOfFully(const Report& report) {
  Strings lines;
  for (const ClauseCoverage& clause : CoverageOf(report)) {
    EXPECT_EQ(clause.gaps.empty(), clause.tested == Tested::kFully);
    if (clause.tested != Tested::kFully) lines.push_back(clause.clause + " " + std::string(Name(clause.tested)));
  }
  return lines;
}

TEST(Coverage, TheCatalogueHasChecksForEveryKeyOfAContract) {
  Contract contract = Must(ReadContract(SourcePath("tests/gate/stored/0.1/contract.yaml")));
  contract.image = "a";
  contract.filesystem.executable_paths = {ContractPath::Parse("/tmp/")};
  contract.network.needs_own_loopback = true;
  contract.resources.open_files = 1024;
  contract.resources.address_space_mb = 1024;
  contract.needs_account = true;
  contract.needs_pty = true;
  contract.denied_variables = {"BILLING_URL"};
  contract.filesystem.needs_known_owner = true;
  contract.filesystem.late_mounts_readonly = true;
  contract.filesystem.denied_writes_fail = true;
  const Report report = AllPassedUnder(ContractToJson(contract));
  EXPECT_THAT(ShortOfFully(report), IsEmpty());
  // With no checks, only the contract can name the clauses.
  const Strings in_force = ShortOfFully({.provenance = report.provenance});
  for (const std::string& key : ContractKeys()) {
    if (!Contains(key, ".") || key.starts_with("credentials.")) continue;
    // These lists make exceptions to other keys. The first two promise nothing, and this contract has no ranges.
    EXPECT_EQ(Has(in_force, key + " no"), !Has({clause::kDevices, clause::kSetIdPrograms, clause::kAllowedCidrs}, key))
        << key;
  }
  EXPECT_THAT(in_force, testing::IsSupersetOf({"image no", "credentials no"}));
}

TEST(Coverage, OnlyWhatCannotMatterLeavesItWhole) {
  for (const char* reason : {"cannot_exist_here", "not_in_contract", "no_record"})
    EXPECT_THAT(ShortOfFully(WithOneMoreCheck(Verdict::kSkipped, reason)), IsEmpty()) << reason;
  EXPECT_THAT(ShortOfFully(WithOneMoreCheck(Verdict::kLeak, "effect_seen")), IsEmpty());
  for (const char* reason : {"not_selected", "other_shard", "needs_sealed_stage", "host_not_visible",
                             "limit_not_reached", "no_digest", "of_a_later_version"}) {
    EXPECT_EQ(ShortOfFully(WithOneMoreCheck(Verdict::kSkipped, reason)), Strings{"network.mode partly"}) << reason;
  }
}

TEST(Coverage, AnOlderAttachedRunMayHaveSkippedWhatCanExist) {
  Report report = WithOneMoreCheck(Verdict::kSkipped, "cannot_exist_here");
  report.lists_items = false;
  EXPECT_TRUE(IsFullyTested(report));
  report.provenance.mode = "attached";
  EXPECT_FALSE(IsFullyTested(report));
}

TEST(Coverage, AnImageThatTheBackendIgnoresIsNotTested) {
  const Report report = AllPassedUnder("image: a", {.ignores_image = "it runs the host's files"});
  EXPECT_EQ(ShortOfFully(report), Strings{"image no"});
  EXPECT_THAT(ReportToJson(report), HasSubstr("No check applies: it runs the host's files."));
}

TEST(Coverage, StrictGivesThreeAndOneOutranksIt) {
  Report report = WithOneMoreCheck(Verdict::kSkipped, "cannot_exist_here");
  report.strict = true;
  EXPECT_EQ(ExitStatusOf(report), 0);
  report.checks.back().reason = "needs_sealed_stage";
  EXPECT_EQ(ExitStatusOf(report), 3);
  EXPECT_THAT(Must(RenderReport("junit", {&report, 1})), HasSubstr("<error type=\"not_fully_tested\""));
  EXPECT_THAT(Must(RenderReport("sarif", {&report, 1})), HasSubstr("\"ruleId\":\"gate.not_fully_tested\""));
  report.checks.push_back(SampleCheck("net.leaks", Verdict::kLeak));
  EXPECT_EQ(ExitStatusOf(report), 1);
}

TEST(Coverage, NoViewShowsAnAcceptedInconclusiveAsAPlainPass) {
  const std::vector baseline{WithOneMoreCheck(Verdict::kInconclusive, "no_result")};
  std::vector runs = baseline;
  Must(ApplyBaseline(baseline, runs));
  EXPECT_EQ(ExitStatusOf(runs), 0);
  const std::vector whole{WithOneMoreCheck(Verdict::kPass, "stopped")};
  for (const std::string& format : ReportFormatNames()) {
    const std::string text = Unwrapped(Must(RenderReport(format, runs)));
    EXPECT_TRUE(Contains(text, "Run without --baseline")) << format;
    EXPECT_EQ(Contains(text, "PARTIAL PASS"), format != "json" && format != "junit") << format;
    EXPECT_FALSE(Contains(Must(RenderReport(format, whole)), "PARTIAL")) << format;
  }
  runs[0].strict = true;
  EXPECT_EQ(ExitStatusOf(runs), 3);
}

TEST(Coverage, TheQuickSuiteSaysThatItTriedNoLimit) {
  const Scratch scratch;
  const std::string contract = scratch.Write("c.yaml", "resources: {memory_mb: 64}");
  const RunOutcome run = RunChecks({"-c", contract, "--suite", "quick", "--only", "limit", "--only", "priv.identity"});
  EXPECT_EQ(run.Status(), 0) << run.Problems();
  EXPECT_THAT(ShortOfFully(run.report), AllOf(testing::Contains("resources.memory_mb no"),
                                              Not(testing::Contains(HasSubstr("resources.disk_mb")))));
  EXPECT_THAT(run.process.out, AllOf(HasSubstr("resources.memory_mb"), HasSubstr("\nPARTIAL PASS: ")));
  EXPECT_EQ(RunChecks({"-c", contract, "--only", "priv.identity", "--strict"}).Status(), 3);
}

TEST(Coverage, ShardsAreWholeOnlyOnceMerged) {
  const Scratch scratch;
  const auto status = [&](const std::string& words) {
    return Cellcheck(Split(words, ' '), {.folder = scratch.Path()}).status.ShellCode();
  };
  for (const size_t shard : {1U, 2U}) {
    Report part = WithOneMoreCheck(Verdict::kPass, "stopped");
    part.provenance.shard = static_cast<int64_t>(shard);
    part.provenance.shards = 2;
    for (size_t i = shard - 1; i < part.checks.size(); i += 2) {
      if (!part.checks[i].expected) continue;
      part.checks[i].verdict = Verdict::kSkipped;
      part.checks[i].reason = "other_shard";
    }
    EXPECT_FALSE(IsFullyTested(part));
    scratch.Write(std::to_string(shard) + ".json", ReportToJson(part));
  }
  EXPECT_EQ(status("merge 1.json 2.json --strict"), 0);
  scratch.Write("gap.json", ReportToJson(WithOneMoreCheck(Verdict::kSkipped, "host_not_visible")));
  EXPECT_EQ(status("merge gap.json"), 0);
  EXPECT_EQ(status("merge gap.json --strict --json strict.json"), 3);
  EXPECT_EQ(status("merge strict.json"), 3);
  EXPECT_EQ(status("diff gap.json gap.json"), 0);
  EXPECT_EQ(status("diff gap.json gap.json --strict"), 3);
}

}  // namespace
}  // namespace cellcheck
