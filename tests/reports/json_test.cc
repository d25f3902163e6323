#include "reports/views/json.h"

#include "core/model/launch_record.h"
#include "tests/reports/hostile_report.h"
#include "tests/support/harness.h"
#include "tests/support/property.h"

namespace cellcheck {
namespace {

template <typename Enum>
std::optional<Enum> MaybeUpTo(Enum last) {
  return *rc::gen::arbitrary<bool>() ? std::optional(AnyUpTo(last)) : std::nullopt;
}

std::string AnyPrintable() { return Printable(*rc::gen::scale(0.2, rc::gen::arbitrary<std::string>())); }

Report AnyReport() {
  static const Report base = SampleReport({});
  Report report = base;
  report.provenance.backend = AnyPrintable();
  report.provenance.launcher = report.notes = {AnyPrintable()};
  report.strict = *rc::gen::arbitrary<bool>();
  report.duration_ms = *rc::gen::arbitrary<int64_t>();
  if (*rc::gen::arbitrary<bool>()) report.gate_failures = {{"r", AnyPrintable(), "c", "m"}};
  for (int left = *rc::gen::inRange(0, 3); left > 0; --left) {
    CheckResult& check =
        report.checks.emplace_back(SampleCheck("g." + std::to_string(left), AnyUpTo(Verdict::kSkipped)));
    check.expected = MaybeUpTo(Access::kDenied);
    check.observed = MaybeUpTo(Access::kDenied);
    check.basis = AnyUpTo(Basis::kReported);
    check.control = AnyUpTo(ControlOutcome::kNotRun);
    check.enforced_by = MaybeUpTo(Enforcer::kAdapter);
    check.severity = AnyUpTo(Severity::kCritical);
    check.evidence = AnyPrintable();
    if (*rc::gen::arbitrary<bool>()) {
      check.items = {AnyPrintable()};
      check.accepted_items[check.items[0]] = {AnyUpTo(Acceptance::By::kBaseline), AnyPrintable(), "2031-01-31"};
    }
    if (const auto by = MaybeUpTo(Acceptance::By::kBaseline))
      check.accepted = Acceptance{*by, AnyPrintable(), "2031-01-31"};
  }
  return report;
}

TEST(JsonReport, ReadsBackWhatWasWritten) {
  CheckProperty([] {
    std::vector<Report> runs{AnyReport()};
    if (*rc::gen::inRange(0, 5) == 1) runs.push_back(AnyReport());
    const bool same = Must(ParseRuns(RunsToJson(runs))) == runs;
    RC_ASSERT(same);
  });
}

TEST(JsonReport, IsStableForAnyBytes) {
  const std::string json = ReportToJson(HostileReport());
  const Report read = Must(ParseReport(json));
  EXPECT_EQ(read.checks[0].evidence, Printable(HostileText()));
  EXPECT_EQ(ReportToJson(read), json);
}

TEST(JsonReport, TheReaderAndTheSchemaAgree) {
  const Report report = SampleReport({{"fs.a", Verdict::kLeak}, {"fs.b", Verdict::kPass}});
  const std::string json = ReportToJson(report);
  const auto with = [&](const char* from, const char* to) { return ReplaceAll(json, from, to); };
  const std::vector<std::pair<std::string, bool>> cases{
      {json, true},
      {RunsToJson(std::vector{report, HostileReport()}), true},
      {with("\"hint\":", "\"later\": {\"checks\": [{}]}, \"hint\":"), true},
      {with("\"schema_version\": 1", "\"schema_version\": 2"), false},
      {with("\"verdict\": \"leak\"", "\"verdict\": \"fine\""), false},
      {with("\"verdict\"", "\"outcome\""), false},
      {with("\"checks\": [", "\"checks\": [1,"), false},
      {with("\"cells_launched\": 1", "\"cells_launched\": \"1\""), false},
      {with("\"items\": [],", ""), true},
      {with("\"items\": []", "\"items\": [1]"), false},
      {with("\"accepted_items\": []", "\"accepted_items\": [{}]"), false},
      {with("\"strict\": false", "\"strict\": 0"), false},
      {"{}", false},
      {"[]", false},
  };
  const Scratch scratch;
  Strings files;
  for (const auto& [text, good] : cases) files.push_back(scratch.Write(std::to_string(files.size()) + ".json", text));
  const std::vector<bool> valid = ValidAgainstSchema("report", files);
  for (size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(valid[i], cases[i].second) << i;
    EXPECT_EQ(ReadRuns(files[i]).has_value(), cases[i].second) << i;
  }
  for (const std::string& broken : {json.substr(0, json.size() / 2), with("fs.b", "fs.a"), std::string(100000, '[')})
    EXPECT_FALSE(ParseRuns(broken));
}

// A reader that is quadratic in either needs many minutes for these.
TEST(JsonReport, ALongListOrAWideObjectIsRefusedWithItsCause) {
  const Scratch scratch;
  const Captured list =
      Cellcheck({"report", scratch.Write("list.json", "[" + Join(Strings(700'000, "{}"), ",") + "]")});
  EXPECT_THAT(list.err, testing::HasSubstr("neither one run nor a list of runs"));
  std::string keys;
  for (int i = 0; i < 400'000; ++i) keys += "\"" + std::to_string(i) + "\":0,";
  const Captured object = Cellcheck({"report", scratch.Write("object.json", "{" + keys + "\"last\":0}")});
  EXPECT_THAT(object.err, testing::HasSubstr("more than 1024 keys"));
}

TEST(JsonInput, ALaunchRecordMayHoldALongListButNoDeepOne) {
  const std::string denials = Join(Strings(100'000, "{}"), ",");
  EXPECT_EQ(Must(ParseLaunchRecord("{\"denials\": [" + denials + "]}")).denials.size(), 100'000U);
  EXPECT_FALSE(ParseLaunchRecord("{\"denials\": " + std::string(40, '[') + std::string(40, ']') + "}"));
}

}  // namespace
}  // namespace cellcheck
