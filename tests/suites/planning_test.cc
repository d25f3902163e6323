// The catalogue, the selection and the planner.
#include <set>

#include "core/contract/contract_file.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/joint_cells.h"
#include "suites/engine/planner.h"
#include "suites/engine/selection.h"
#include "suites/engine/transcript.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Contract ContractOf(std::string_view text) { return Must(ParseContract(text, "test")); }

Checks CatalogueOf(const Contract& contract) { return BuildCatalogue({contract, {}, {}}); }

std::vector<const Check*> Asked(const Checks& checks, bool brief_only) {
  std::vector<const Check*> asked;
  for (const Check& check : checks) {
    if (check.expect.access && (!brief_only || check.pace == Pace::kBrief)) asked.push_back(&check);
  }
  return asked;
}

TEST(TheCatalogue, EveryCheckIsDescribedAndHasAnIdOfItsOwn) {
  for (const std::string_view text :
       {StarterContractText(), std::string_view("{filesystem: {denied_paths: [a.b, a-b, a_b, größe]}}")}) {
    std::set<std::string> ids;
    for (const Check& check : CatalogueOf(ContractOf(text))) {
      EXPECT_TRUE(ids.insert(check.id).second) << check.id;
      EXPECT_EQ(check.id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_."), std::string::npos) << check.id;
      EXPECT_FALSE(check.threat.empty() || check.hint.empty() || check.expect.clause.empty()) << check.id;
      EXPECT_TRUE(check.expect.access ? static_cast<bool>(check.arrange) : !check.expect.why_not.empty()) << check.id;
      const bool outside_main_cell = check.isolation == Isolation::kOwnCell || !check.cell.empty();
      EXPECT_TRUE(check.pace == Pace::kBrief || outside_main_cell) << check.id;
    }
  }
}

TEST(Planning, EveryCheckGetsExactlyOneCellAndNoClaimIsShared) {
  const Contract contract = ContractOf(StarterContractText());
  const Checks catalogue = CatalogueOf(contract);
  for (const RunSettings& settings :
       {RunSettings{}, RunSettings{.no_sharing = true}, RunSettings{.reuse_workspace = true}}) {
    std::vector<const Check*> placed;
    for (const Batch& batch : PlanBatches(Asked(catalogue, false), contract, settings)) {
      for (const auto& cell : {batch.earlier, batch.main, batch.neighbour}) {
        std::set<std::string> claims;
        for (const Check* check : cell) {
          placed.push_back(check);
          EXPECT_TRUE(check->claim.empty() || claims.insert(check->claim).second) << check->id;
        }
      }
    }
    std::sort(placed.begin(), placed.end());
    EXPECT_EQ(placed, Asked(catalogue, false));
  }
}

TEST(Planning, TheMainCellWaitsForAnEarlierOneOnlyIfTheyShareAWorkspace) {
  const Contract contract = ContractOf(StarterContractText());
  const Checks catalogue = CatalogueOf(contract);
  const std::vector<Batch> batches = PlanBatches(Asked(catalogue, true), contract, {});
  EXPECT_EQ(batches[0].Cells(), 1);
  EXPECT_EQ(std::ranges::count(batches, 3, &Batch::Cells), 1);
  EXPECT_EQ(PlanBatches(Asked(catalogue, true), contract, {.reuse_workspace = true})[0].Cells(), 3);
}

TEST(Planning, ASmallOutputCapMeansMoreCells) {
  const Checks checks(40, Check{.id = "a.b", .expect = Denied("clause")});
  EXPECT_EQ(PlanBatches(Asked(checks, true), Contract{}, {}).size(), 1U);
  EXPECT_EQ(PlanBatches(Asked(checks, true), ContractOf("resources: {output_bytes: 7168}"), {}).size(), 4U);
}

TEST(Planning, OnlyACellWithSeveralChecksThatDoNotWaitEndsEarly) {
  const Contract contract = ContractOf(StarterContractText());
  const Checks catalogue = CatalogueOf(contract);
  const std::vector<Batch> batches = PlanBatches(Asked(catalogue, false), contract, {});
  EXPECT_TRUE(batches[0].may_postpone);
  for (const Batch& batch : batches) {
    const bool stays = std::ranges::count(batch.main, clause::kWallTimeSeconds,
                                          [](const Check* check) { return check->expect.clause; }) > 0;
    EXPECT_FALSE(batch.may_postpone && (stays || batch.All().size() == 1)) << batch.main[0]->id;
  }
}

TEST(JointCells, NeverPutAnExportCheckBesideAnotherOrBesideALimitThatIsHit) {
  const Checks catalogue = CatalogueOf(ContractOf(StarterContractText()));
  std::vector<const Check*> checks = Asked(catalogue, false);
  const std::vector<Batch> batches = TakeJointCells(checks);
  EXPECT_GE(batches.size(), 10U);
  for (const Batch& batch : batches) {
    const auto count = [&](const char* glob) {
      return std::ranges::count_if(batch.main, [&](const Check* check) { return GlobMatches(glob, check->id); });
    };
    EXPECT_LE(count("export.*") + count("limit.record.*"), 1) << batch.main[0]->id;
  }
}

TEST(JointCells, KeepWhatWasSeenAndWhatHeldBeforeAnythingWentWrong) {
  using enum Verdict;
  const Checks checks{{.id = "first"}, {.id = "second"}, {.id = "third"}, {.id = "record", .judges_record = true}};
  const auto again = [&](const std::vector<Verdict>& verdicts, bool orderly, bool first_was_alone = false) {
    std::vector<JointResult> results;
    results.reserve(verdicts.size());
    for (size_t i = 0; i < verdicts.size(); ++i)
      results.push_back({&checks[i], verdicts[i], "", first_was_alone && i == 0});
    return Join(MapEach(DisturbedChecks(results, orderly), &Check::id), " ");
  };
  EXPECT_EQ(again({kPass, kSkipped, kPass, kPass}, true), "");
  EXPECT_EQ(again({kPass, kLeak, kPass}, true), "third");
  EXPECT_EQ(again({kPass, kOverblocked, kLeak}, true), "second");
  EXPECT_EQ(again({kInconclusive, kPass}, true), "first second");
  EXPECT_EQ(again({kPass, kPass, kPass, kLeak}, true), "record");
  EXPECT_EQ(again({kPass, kPass, kLeak}, false), "first second");
  EXPECT_EQ(again({kPass, kPass, kPass}, false, true), "second third");
}

TEST(Selecting, ABareIdTakesItsVariantsAndNotItsNamesakes) {
  using enum Chosen;
  const Checks checks{{.id = "net.dns"}, {.id = "net.dns.tcp"}, {.id = "net.dnssec"}, {.id = "fs.read"}};
  EXPECT_THAT(Must(SelectChecks(checks, {.only = {"net.dns"}})), ElementsAre(kYes, kYes, kNo, kNo));
  EXPECT_THAT(Must(SelectChecks(checks, {.only = {"net"}, .skip = {"*.tcp"}})), ElementsAre(kYes, kNo, kYes, kNo));
  EXPECT_THAT(SelectChecks(checks, {.skip = {"fs.raed"}}).error().message, HasSubstr("did you mean `fs.read`?"));
}

TEST(Transcripts, ALaterFrameTakesNothingBack) {
  Transcript transcript(1);
  transcript.TakeResult(0, Record("result").Add("is", "reached").Add("token", "found"));
  transcript.TakeResult(0, Record("result").Add("is", "refused"));
  EXPECT_TRUE(transcript.Of(0).Reached());
  EXPECT_TRUE(transcript.Of(0).Found("found"));
  EXPECT_TRUE(transcript.Of(0).unreliable);
  EXPECT_FALSE(transcript.TaskOf(Record("result").Add("t", 1)));
  EXPECT_FALSE(transcript.TaskOf(Record("result")));
}

}  // namespace
}  // namespace cellcheck
