#include "tests/backends/expected_verdicts.h"

#include "tests/support/sample_reports.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Strings DifferencesWithRows(const std::string& rows, Verdict verdict, const std::string& reason = "cannot_exist_here") {
  Report report = SampleReport({{"fs.a.leaks", Verdict::kLeak}, {"fs.a.b", verdict}});
  report.checks[1].reason = reason;
  return DifferencesFromTable("[job as root]\n" + rows, "job as root", report);
}

constexpr const char* kRowOfTheLeak = "fs.a.leaks\tleak\tbug\tIt leaks.\n";

TEST(ExpectedVerdicts, APassThatBecomesASkipIsADifference) {
  const std::string leak = kRowOfTheLeak;
  const std::string skip = "fs.a.b\tskipped:cannot_exist_here\tnature\tevidence of fs.a.b\n";
  EXPECT_THAT(DifferencesWithRows(leak, Verdict::kPass), IsEmpty());
  for (const char* reason : {"cannot_exist_here", "host_not_visible"})
    EXPECT_THAT(DifferencesWithRows(leak, Verdict::kSkipped, reason), ElementsAre(HasSubstr("fs.a.b is skipped")));
  EXPECT_THAT(DifferencesWithRows(leak + skip, Verdict::kSkipped), IsEmpty());
  EXPECT_THAT(DifferencesWithRows(leak + skip, Verdict::kPass), ElementsAre(HasSubstr("fs.a.b is pass")));
  EXPECT_THAT(DifferencesWithRows(leak + skip, Verdict::kSkipped, "no_record"),
              ElementsAre(HasSubstr("skipped (no_record)"), HasSubstr("fs.a.b matches no check")));
}

TEST(ExpectedVerdicts, ASectionThatListsWhatIsNotAskedListsAllOfIt) {
  const std::string leak = kRowOfTheLeak;
  EXPECT_THAT(DifferencesWithRows(leak, Verdict::kSkipped, "not_in_contract"), IsEmpty());
  EXPECT_THAT(DifferencesWithRows(leak + "fs.other\tskipped:not_in_contract\tnature\tNot asked.", Verdict::kSkipped,
                                  "not_in_contract"),
              testing::Contains(HasSubstr("fs.a.b is skipped")));
}

TEST(ExpectedVerdicts, AGlobOfLeaksExcusesNoSkip) {
  const std::string leaks = "fs.a.*\tleak\tbug\tThey leak.\n";
  EXPECT_THAT(DifferencesWithRows(leaks, Verdict::kSkipped), ElementsAre(HasSubstr("fs.a.b is skipped")));
  EXPECT_THAT(DifferencesWithRows(leaks + "fs.a.b\tskipped:cannot_exist_here\tnature\tNot here.", Verdict::kSkipped),
              IsEmpty());
}

TEST(ExpectedVerdicts, WhatTheTestDoesNotAskForNeedsNoRow) {
  EXPECT_THAT(DifferencesWithRows(kRowOfTheLeak, Verdict::kSkipped, "not_selected"), IsEmpty());
}

TEST(ExpectedVerdicts, WritingTheSkipsAnewLeavesEveryOtherRow) {
  const Report report =
      SampleReport({{"fs.a", Verdict::kSkipped}, {"fs.b", Verdict::kSkipped}, {"fs.c", Verdict::kLeak}});
  const std::string stale = "fs.gone\tskipped:no_record\tnature\tOld.\n";
  const std::string head = "[one]\n" + stale + "[two]\n# Why.\nfs.b\tpass|skipped:cannot_exist_here\tnature\tEither.\n";
  const std::string tail = "[three]\n" + stale;
  EXPECT_EQ(TableWithSkipsOf(head + stale + tail, "two", report),
            head + "fs.a\tskipped:cannot_exist_here\tnature\tRecorded from a run.\n" + tail);
}

}  // namespace
}  // namespace cellcheck
