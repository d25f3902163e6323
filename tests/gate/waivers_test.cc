#include "reports/gate/waivers.h"

#include "tests/support/harness.h"
#include "tests/support/sample_reports.h"

namespace cellcheck {
namespace {

// The exit status, then the reason of each gate failure.
std::string OutcomeWithWaivers(const Strings& entries, const std::string& today = "2031-01-31") {
  std::string yaml = "waivers:\n";
  for (const std::string& entry : entries) yaml += "  - {reason: r, expires: 2031-01-31, " + entry + "}\n";
  std::vector runs{
      SampleReport({{"fs.a", Verdict::kPass}, {"net.dns.proxy", Verdict::kLeak}, {"limit.cpu", Verdict::kSkipped}})};
  runs[0].checks[2].reason = "not_selected";
  ApplyWaivers(Must(WaiversFromYaml(Must(ParseYaml(yaml, "w.yaml")))), today, runs);
  EXPECT_EQ(runs[0].checks[1].verdict, Verdict::kLeak);
  std::string outcome = std::to_string(ExitStatusOf(runs));
  for (const GateFailure& failure : runs[0].gate_failures) outcome += " " + failure.reason;
  return outcome;
}

TEST(Waivers, HoldThroughTheirLastDay) {
  EXPECT_EQ(OutcomeWithWaivers({"check: net.dns"}), "0");
  EXPECT_EQ(OutcomeWithWaivers({"check: net.dns"}, "2031-02-01"), "1 waiver_expired");
}

TEST(Waivers, CoverOnlyWhatTheyName) {
  EXPECT_EQ(OutcomeWithWaivers({"check: 'net.*', verdict: leak, backend: sample"}), "0");
  EXPECT_EQ(OutcomeWithWaivers({"check: net.dns, verdict: inconclusive"}), "1 waiver_unused");
  EXPECT_EQ(OutcomeWithWaivers({"check: net.dns, backend: other"}), "1");
}

TEST(Waivers, FailWhenTheyMatchNoProblemThatWasLookedFor) {
  EXPECT_EQ(OutcomeWithWaivers({"check: net.dns", "check: fs.a"}), "1 waiver_unused");
  EXPECT_EQ(OutcomeWithWaivers({"check: net.dns", "check: fs.typo"}), "1 waiver_unused");
  EXPECT_EQ(OutcomeWithWaivers({"check: net.dns", "check: limit.cpu"}), "0");
}

TEST(Waivers, TakeOnlyRealDays) {
  for (const std::string day : {"2031-02-29", "2031-1-5", "31-01-2031", "never", "12031-01-01", "2031-257-01"}) {
    const auto waivers =
        WaiversFromYaml(Must(ParseYaml("waivers:\n  - {check: a, reason: r, expires: " + day + "}", "w.yaml")));
    ASSERT_FALSE(waivers) << day;
    EXPECT_THAT(waivers.error().message, testing::StartsWith("w.yaml:2: waivers.expires"));
  }
}

}  // namespace
}  // namespace cellcheck
