// Selftest must itself be able to fail.
#include "suites/selftest/selftest.h"

#include "tests/support/harness.h"

namespace cellcheck {
namespace {

Scorecard CardAfter(Verdict sound, Verdict mutated, bool counts = true) {
  const auto results = [](Verdict verdict) { return TrialOutcomes{{{.id = "fs.a", .verdict = verdict}}, {"fs.a"}}; };
  Scorecard card;
  card.AddSoundRun(StandardScenario(), results(sound));
  card.AddMutantRun({"weak", {"fs.a"}}, results(mutated), counts);
  return card;
}

TEST(Selftest, PassesOnlyWhenTheSoundCellPassesAndTheMutantFails) {
  EXPECT_TRUE(CardAfter(Verdict::kPass, Verdict::kLeak).Passed());
  EXPECT_FALSE(CardAfter(Verdict::kPass, Verdict::kPass).Passed());
  EXPECT_FALSE(CardAfter(Verdict::kPass, Verdict::kInconclusive).Passed());
  EXPECT_FALSE(CardAfter(Verdict::kPass, Verdict::kSkipped).Passed());
  EXPECT_FALSE(CardAfter(Verdict::kLeak, Verdict::kLeak).Passed());
}

TEST(Selftest, WantsTheRemovedControlAsTheFirstCause) {
  const auto passes = [](const Strings& controls, const Strings& causes) {
    Scorecard card;
    card.AddMutantRun({.name = "weak", .aims = {"fs.a"}, .controls = controls},
                      TrialOutcomes{{{.id = "fs.a", .verdict = Verdict::kLeak}}, causes});
    return card.Passed();
  };
  EXPECT_TRUE(passes({"files.root"}, {"files.root", "other"}));
  EXPECT_FALSE(passes({"files.root"}, {"other", "files.root"}));
  EXPECT_FALSE(passes({"files.root", "identity.user"}, {"files.root"}));
  EXPECT_FALSE(passes({}, {"files.root"}));
}

TEST(Selftest, WantsAMutantBesidesNoSandboxForEveryCheck) {
  Scorecard card = CardAfter(Verdict::kPass, Verdict::kLeak, false);
  card.RequireCoverage({"fs.a", "fs.b"});
  EXPECT_THAT(card.Text(), ::testing::HasSubstr("no mutant fails fs.a"));
  EXPECT_THAT(card.Text(), ::testing::HasSubstr("no scenario asks for fs.b"));
}

TEST(Selftest, TriesTheChosenMutantsAsAnOrdinaryUser) {
  const Captured chosen = Cellcheck({"selftest", "--only", "limit-processes-*"}, {.ordinary_user = true});
  EXPECT_THAT(chosen.out, ::testing::HasSubstr("PASS: 2 of 2 mutants killed")) << chosen.err;
  EXPECT_EQ(Cellcheck({"selftest", "--only", "nothing"}).status.ShellCode(), 2);
}

}  // namespace
}  // namespace cellcheck
