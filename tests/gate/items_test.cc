// The gate on what a check found. The reports are made up, and `merge` weighs them as `run` would.
#include "core/os/files.h"
#include "reports/gate/merge.h"
#include "reports/views/json.h"
#include "tests/support/harness.h"
#include "tests/support/sample_reports.h"

namespace cellcheck {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Report ReportFinding(const Strings& items) {
  Report report = SampleReport({{"fs.steady", Verdict::kPass}, {"fs.mounts", Verdict::kLeak}});
  report.checks[1].items = items;
  return report;
}

class ItemGate : public testing::Test {
 protected:
  ItemGate() {
    scratch.Write("none.json", ReportToJson(ReportFinding({})));
    scratch.Write("one.json", ReportToJson(ReportFinding({"mount:/data"})));
    scratch.Write("two.json", ReportToJson(ReportFinding({"mount:/creds", "mount:/data"})));
    scratch.Write("other.json", ReportToJson(ReportFinding({"mount:/creds"})));
  }

  std::string Expect(int status, const std::string& words) const {
    const Captured done = Cellcheck(Split(words, ' '), {.folder = scratch.Path()});
    EXPECT_EQ(done.status.ShellCode(), status) << words << "\n" << done.out << done.err;
    return Unwrapped(done.out + done.err);
  }

  void Waive(const Strings& entries) const {
    std::string yaml = "waivers:\n";
    for (const std::string& entry : entries) yaml += "  - {check: fs.mounts, reason: r, expires: " + entry + "}\n";
    scratch.Write("w.yaml", yaml);
  }

  void Age(const std::string& file) const {
    scratch.Write(file, ReplaceAll(Must(ReadFile(scratch / file)), "2098-01-01", "2020-01-01"));
  }

  Scratch scratch;
};

TEST_F(ItemGate, ANewItemInAKnownProblemFailsAndIsNamed) {
  Expect(0, "merge one.json --baseline one.json");
  EXPECT_THAT(Expect(1, "merge two.json --baseline one.json"),
              AllOf(HasSubstr("new_item Not known from the baseline: mount:/creds. "),
                    HasSubstr("found mount:/creds, mount:/data (known from the baseline)")));
  Expect(1, "merge other.json --baseline one.json");
  Expect(1, "merge one.json --baseline none.json");
  Expect(1, "merge none.json --baseline one.json");
  EXPECT_THAT(Expect(0, "merge one.json --baseline two.json"), HasSubstr("no longer there; renew it"));
}

TEST_F(ItemGate, AnItemThatCannotBePrintedIsKnownByItsStoredSpelling) {
  scratch.Write("raw.json", ReplaceAll(Must(ReadFile(scratch / "one.json")), "/data", "/a\\u001b"));
  Expect(1, "merge raw.json --json stored.json");
  Expect(0, "merge raw.json --baseline stored.json");
  Waive({"2099-01-01, item: 'mount:/a\\x1b'"});
  Expect(0, "merge raw.json --waivers w.yaml");
}

TEST_F(ItemGate, DiffShowsWhatCameAndWent) {
  EXPECT_THAT(Expect(1, "diff one.json other.json"), HasSubstr("leak -> leak + mount:/creds - mount:/data"));
  EXPECT_THAT(Expect(0, "diff two.json one.json"), HasSubstr("leak -> leak - mount:/creds"));
}

TEST_F(ItemGate, ACheckIsWaivedOnlyIfAllItsItemsAre) {
  Waive({"2099-01-01, item: 'mount:/data'"});
  Expect(0, "merge one.json --waivers w.yaml");
  EXPECT_THAT(Expect(1, "merge two.json --waivers w.yaml"), HasSubstr("mount:/data (waived until 2099-01-01: r)"));
  EXPECT_THAT(Expect(1, "merge other.json --waivers w.yaml"), HasSubstr("What was found: mount:/creds"));
  EXPECT_THAT(Expect(1, "merge none.json --waivers w.yaml"), HasSubstr("waiver_unused"));
  Waive({"2099-01-01, item: ['mount:/data', 'mount:/creds']"});
  Expect(0, "merge two.json --waivers w.yaml");
  EXPECT_THAT(Expect(1, "merge one.json --waivers w.yaml"), HasSubstr("the waiver of mount:/creds in fs.mounts"));
  Waive({"2099-01-01, item: 'mount:*'"});
  Expect(1, "merge one.json --waivers w.yaml");
}

TEST_F(ItemGate, AnItemWithNoValueIsNoWaiverOfEverything) {
  for (const std::string value : {"", "''", "[]", "[~]", "{mount: /data}"}) {
    Waive({"2099-01-01, item: " + value});
    EXPECT_THAT(Expect(2, "merge one.json --waivers w.yaml"), HasSubstr("w.yaml:2: waivers.item"));
  }
}

TEST_F(ItemGate, AStoredReportIsWaivedUntilTheFirstOfItsWaiversExpires) {
  Waive({"2099-01-01, item: 'mount:/creds'", "2098-01-01, item: 'mount:/data'"});
  Expect(0, "merge two.json --waivers w.yaml --json waived.json");
  Expect(0, "merge waived.json");
  Age("waived.json");
  Expect(1, "merge waived.json");
}

TEST_F(ItemGate, AWaiverAddsToTheBaselineAndDoesNotOutliveItsDayThere) {
  Waive({"2098-01-01, item: 'mount:/creds'"});
  Expect(0, "merge two.json --baseline one.json --waivers w.yaml --json renewed.json");
  Expect(0, "diff one.json renewed.json");
  Expect(0, "merge renewed.json --waivers w.yaml");
  Expect(0, "merge two.json --baseline renewed.json --waivers w.yaml");
  Expect(0, "merge one.json --baseline renewed.json");
  EXPECT_THAT(Expect(1, "merge two.json --baseline renewed.json"), HasSubstr("baseline: mount:/creds. "));
  Age("renewed.json");
  Expect(1, "merge renewed.json");
  Expect(1, "diff one.json renewed.json");
}

TEST_F(ItemGate, AWaiverWithoutAnItemCoversAllButGrowthSinceTheBaseline) {
  Waive({"2099-01-01"});
  EXPECT_THAT(Expect(0, "merge two.json --waivers w.yaml"), HasSubstr("to narrow it, name mount:/creds, mount:/data"));
  Expect(0, "merge one.json --waivers w.yaml --json waived.json");
  Expect(0, "merge one.json --waivers w.yaml --baseline waived.json");
  EXPECT_THAT(Expect(1, "merge two.json --waivers w.yaml --baseline waived.json"), HasSubstr("new_item"));
  Waive({"2099-01-01", "2099-01-01, item: 'mount:/creds'"});
  Expect(0, "merge two.json --waivers w.yaml --baseline waived.json");
}

TEST_F(ItemGate, ABaselineFromBeforeItemsOpensAndSaysWhatItCannotShow) {
  Report report = Must(ReadReport(SourcePath("tests/gate/stored/0.1/report.json")));
  // Writing it again must not make it claim that nothing was found.
  scratch.Write("old.json", ReportToJson(report));
  report.lists_items = true;
  report.checks[1].items = {"file:/key"};
  scratch.Write("new.json", ReportToJson(report));
  Expect(0, "merge new.json --baseline new.json");
  EXPECT_THAT(Expect(0, "merge new.json --baseline old.json"),
              AllOf(HasSubstr("cannot show that a known problem has grown"), HasSubstr("--json FILE")));
  EXPECT_THAT(Expect(0, "diff old.json new.json"), AllOf(HasSubstr("cannot show"), Not(HasSubstr("+ file:/key"))));
  EXPECT_THAT(Expect(0, "merge none.json --baseline none.json"), Not(HasSubstr("cannot show")));
}

TEST(RepeatedItems, AreThoseOfEveryRun) {
  RepeatedRuns repeated;
  for (const char* item : {"mount:/b", "mount:/a", "mount:/b"}) repeated.Add(ReportFinding({item}));
  EXPECT_THAT(repeated.Finish().checks[1].items, testing::ElementsAre("mount:/a", "mount:/b"));
}

}  // namespace
}  // namespace cellcheck
