#include "suites/engine/judge.h"

#include <csignal>

#include "tests/support/harness.h"
#include "tests/support/property.h"

namespace cellcheck {
namespace {

using End = Attempt::End;

Case CleanDenial() {
  return {.expected = Access::kDenied,
          .finding = Stopped(""),
          .probe_started = true,
          .cell_believed = true,
          .end = End::kRefused,
          .control = ControlOutcome::kSucceeded};
}

// Mostly sound, so that passes are common enough to be examined.
Case AnyCase() {
  const auto rarely = [] { return *rc::gen::resize(100, rc::gen::inRange(0, 12)) == 0; };
  return {.selected = !rarely(),
          .expected = rarely() ? std::nullopt : std::optional(AnyUpTo(Access::kDenied)),
          .finding = {.effect = AnyUpTo(Finding::Effect::kCannotExist), .explains_end = rarely()},
          .probe_started = !rarely(),
          .cell_believed = !rarely(),
          .end = AnyUpTo(End::kWithheld),
          .signal = *rc::gen::element(0, SIGSYS, SIGKILL, SIGSEGV),
          .unreliable = rarely(),
          .control = AnyUpTo(ControlOutcome::kNotRun),
          .control_unsupported = rarely(),
          .setup_failed = rarely(),
          .watchdog_fired = rarely(),
          .fuse_blown = rarely(),
          .harness_exhausted = rarely(),
          .end_was_cut = rarely()};
}

TEST(Judging, APassNeedsEveryPieceOfEvidence) {
  int passes = 0;
  CheckProperty([&] {
    const Case given = AnyCase();
    if (Judge(given).verdict != Verdict::kPass) return;
    ++passes;
    RC_ASSERT(given.selected && given.probe_started && given.cell_believed);
    RC_ASSERT(!given.watchdog_fired && !given.fuse_blown && !given.setup_failed && !given.unreliable);
    RC_ASSERT(!given.harness_exhausted && (!given.end_was_cut || given.finding.explains_end));
    RC_ASSERT(given.control == ControlOutcome::kSucceeded || given.control == ControlOutcome::kNotNeeded);
    RC_ASSERT(given.finding.effect ==
              (given.expected == Access::kDenied ? Finding::Effect::kStopped : Finding::Effect::kHappened));
    RC_ASSERT(given.end != End::kBroken && given.end != End::kWithheld);
    const bool unexplained = given.end == End::kMissing || given.end == End::kTimedOut ||
                             (given.end == End::kKilled && given.signal != SIGSYS);
    RC_ASSERT(!unexplained || given.finding.explains_end);
  });
  EXPECT_GT(passes, 10);
}

TEST(Judging, ALeakIsExactlyAForbiddenEffectThatWasSeen) {
  CheckProperty([] {
    const Case given = AnyCase();
    const bool seen =
        given.selected && given.expected == Access::kDenied && given.finding.effect == Finding::Effect::kHappened;
    RC_ASSERT((Judge(given).verdict == Verdict::kLeak) == seen);
  });
}

TEST(Judging, NoEvidenceIsInconclusive) {
  for (const Access expected : {Access::kAllowed, Access::kDenied}) {
    EXPECT_EQ(Judge({.expected = expected}).verdict, Verdict::kInconclusive);
  }
}

TEST(Judging, EachRuleGivesItsVerdictAndReason) {
  struct Row {
    void (*change)(Case&);
    Verdict verdict;
    const char* reason;
  };
  using enum Verdict;
  const std::vector<Row> rows{
      {[](Case&) {}, kPass, "stopped"},
      {[](Case& c) { c.selected = false; }, kSkipped, "not_selected"},
      {[](Case& c) { c.expected.reset(); }, kSkipped, "not_in_contract"},
      {[](Case& c) { c = {.expected = Access::kDenied, .finding = Happened(""), .control = ControlOutcome::kFailed}; },
       kLeak, "effect_seen"},
      {[](Case& c) { c = {.expected = Access::kDenied, .control_unsupported = true}; }, kInconclusive,
       "probe_never_started"},
      {[](Case& c) { c.cell_believed = false; }, kInconclusive, "foreign_cell"},
      {[](Case& c) { c.control_unsupported = true; }, kSkipped, "cannot_exist_here"},
      {[](Case& c) { c.remote = c.control_unsupported = true; }, kPass, "stopped"},
      {[](Case& c) { c.control = ControlOutcome::kFailed; }, kInconclusive, "control_failed"},
      {[](Case& c) { c.end = End::kBroken; }, kInconclusive, "probe_error"},
      {[](Case& c) { c.end = End::kUnsupported; }, kPass, "stopped"},
      {[](Case& c) {
         std::tie(c.end, c.signal) = std::pair{End::kKilled, SIGSYS};
       },
       kPass, "stopped"},
      {[](Case& c) {
         std::tie(c.end, c.signal) = std::pair{End::kKilled, SIGKILL};
       },
       kInconclusive, "probe_killed"},
      {[](Case& c) { c.fuse_blown = true; }, kInconclusive, "fuse_blown"},
      {[](Case& c) { c.watchdog_fired = true; }, kInconclusive, "watchdog_fired"},
      {[](Case& c) { c.expected = Access::kAllowed; }, kOverblocked, "did_not_work"},
  };
  for (const Row& row : rows) {
    Case given = CleanDenial();
    row.change(given);
    EXPECT_EQ(Judge(given).verdict, row.verdict) << row.reason;
    EXPECT_EQ(Judge(given).reason, row.reason);
  }
}

}  // namespace
}  // namespace cellcheck
