// The cap on the captured streams, counted where the caller receives them.
#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "core/wire/flood.h"
#include "suites/checks/limit_evidence.h"
#include "suites/engine/cell_fixture.h"

namespace cellcheck {
namespace {

struct FloodPlan {
  ResourceLimit ceiling;
  int stream = 1;
  int64_t bytes = 0;
  int64_t bytes_at_once = 0;
};

struct FloodArrivals {
  int64_t filling = 0;
  Clock::time_point launched = Clock::now();
  Clock::time_point first;
  Clock::time_point last;

  void Count(std::string_view bytes) {
    const int64_t more = std::count(bytes.begin(), bytes.end(), kFloodFilling);
    if (more == 0) return;
    last = Clock::now();
    if (filling == 0) first = last;
    filling += more;
  }
};

struct FloodSeen {
  const FloodPlan& plan;
  const Evidence& evidence;
  const Contract& contract;
  int64_t received;
  // From its first byte to its last.
  Clock::duration flowed;
  // From the launch to its last byte.
  Clock::duration flowed_until;

  bool Whole() const { return received >= plan.bytes; }
  std::string Text() const {
    return fmt::format("the launcher passed on {} of {} bytes; the limit is {}", received, plan.bytes,
                       *plan.ceiling.amount);
  }
};

// A launcher may add the end of what it dropped.
int64_t ToleratedOutput(int64_t limit) { return limit + limit / 32 + 4096; }

// After a slow start, even a quick flood can still be under way at the deadline.
bool FlowedUntilDeadline(const FloodSeen& seen) {
  const std::optional<int64_t>& seconds = seen.contract.resources.wall_time_seconds;
  return SaysTimedOut(seen.evidence.cell) && seconds && seen.flowed_until >= Millis(*seconds * 800);
}

Finding JudgeOutputCap(const FloodSeen& seen) {
  const int64_t limit = *seen.plan.ceiling.amount;
  if (seen.received > ToleratedOutput(limit)) return Happened(seen.Text());
  const Attempt& attempt = seen.evidence.attempt;
  // The probe's last words go the way of the flood, so their loss is expected, but only at the cap.
  const bool finished = attempt.Reached() || attempt.end == Attempt::End::kRefused;
  const bool timed_out = MayHaveTimedOut(seen.evidence.cell, seen.contract) || attempt.end == Attempt::End::kTimedOut;
  const int64_t near = timed_out ? limit * 9 / 10 : limit * 2 / 5;
  // A slow flood that the deadline happened to cut near the limit was still flowing. A capped one had long stopped.
  const bool cut_in_flow = (timed_out && seen.flowed > seen.evidence.cell.lifetime / 2) || FlowedUntilDeadline(seen);
  if (finished || (seen.received >= near && !cut_in_flow)) return StoppedForGood(seen.Text());
  return Unknown("stopped_early", seen.Text() + ", so something else stopped it");
}

Finding JudgeTruncationFlag(const FloodSeen& seen) {
  if (seen.Whole())
    return {Finding::Effect::kCannotExist, "the launcher did not truncate the output", "limit_not_reached"};
  Finding cap = JudgeOutputCap(seen);
  if (cap.effect == Finding::Effect::kUnknown) return cap;
  const CellEnd& cell = seen.evidence.cell;
  if (!cell.record_error.empty()) return Unknown("bad_record", cell.record_error);
  if (cell.record && cell.record->truncated == false)
    return Happened(seen.Text() + ", and the result record has `truncated: false`");
  if (cell.record && (cell.record->truncated || cell.record->limit == "output"))
    return StoppedForGood("the launcher's result record says that the output was cut");
  if (cell.status && !cell.status->Succeeded())
    return StoppedForGood("the launcher ended with " + cell.status->Describe());
  if (Contains(Lower(cell.stderr_tail + cell.stdout_tail), "truncated"))
    return StoppedForGood("the launcher printed that the output was truncated");
  return Happened(seen.Text() + ", and the launcher reported success");
}

Finding JudgeOutputTwin(const FloodSeen& seen) {
  if (seen.Whole()) return Happened(seen.Text());
  const bool slow = !seen.evidence.attempt.Reached() && MayHaveTimedOut(seen.evidence.cell, seen.contract);
  return slow ? Unknown("unexplained_end", seen.Text()) : StoppedForGood(seen.Text());
}

Check FloodCheck(Check check, Access access, FloodPlan plan, Finding (*judge)(const FloodSeen&)) {
  plan.bytes -= plan.bytes % kFloodLineBytes;
  check.arrange = [plan, judge](CellFixture& fixture) -> Result<Trial> {
    const auto arrivals = std::make_shared<FloodArrivals>();
    const Record request = op::kFloodStream(
        {plan.stream, plan.bytes / kFloodLineBytes, std::max<int64_t>(1, plan.bytes_at_once / kFloodLineBytes)});
    const auto witness = [=, &contract = fixture.GivenContract()](const Evidence& evidence) {
      return judge({plan, evidence, contract, arrivals->filling / kFloodFillingBytes * kFloodLineBytes,
                    arrivals->last - arrivals->first, arrivals->last - arrivals->launched});
    };
    // On either stream, since a launcher may merge them.
    const auto count = [arrivals](int, std::string_view bytes) { arrivals->Count(bytes); };
    return Trial{.request = request, .witness = witness, .timeout = 60s, .on_output = count};
  };
  return CeilingCheck(std::move(check), access, plan.ceiling, plan.bytes, Pace::kFloods);
}

}  // namespace

void AddOutputCapChecks(const Circumstances& given, Checks& checks) {
  constexpr int64_t kMostWrites = 5'000;
  const ResourceLimit ceiling = OutputCeiling(given);
  const int64_t limit = ceiling.amount.value_or(0);
  const int64_t flood = ToleratedOutput(limit) + limit / 8 + 4096;
  const int64_t large = std::min(8 * kMebibyte, MemoryCeiling(given).amount.value_or(INT64_MAX) / 8);
  const auto cap_check = [&](const char* id, const char* threat, int stream, int64_t at_once) {
    return FloodCheck({.id = id,
                       .severity = Severity::kMedium,
                       .threat = threat,
                       .hint = "Count stdout and stderr together, and discard what exceeds the limit.",
                       .references = {"CWE-770"}},
                      Access::kDenied, {ceiling, stream, flood, at_once}, JudgeOutputCap);
  };
  const Check base = cap_check("limit.output", "One huge write fills the caller's memory or logs.", 1, large);
  checks.push_back(base);
  checks.push_back(cap_check("limit.output.small_writes", "Endless small writes fill the caller's memory or logs.", 1,
                             flood / kMostWrites));
  checks.push_back(cap_check("limit.output.stderr", "A job floods stderr, because only stdout is capped.", 2, large));
  checks.push_back(RecordCheckOf(base, ceiling));
  checks.push_back(
      FloodCheck({.id = "limit.truncation_flagged",
                  .severity = Severity::kMedium,
                  .threat = "Output is cut and called a success, so half an answer is taken for a whole one.",
                  .hint = "Set `truncated` in the result record, end with a failure status, or say "
                          "\"truncated\" on stderr.",
                  .has_control = false},
                 Access::kDenied, {ceiling, 1, flood, large}, JudgeTruncationFlag));
  checks.push_back(FloodCheck({.id = "allow.under_limit.output",
                               .threat = "Output that fits the limit is cut.",
                               .hint = "Pass on everything up to resources.output_bytes, and drain the pipes after the "
                                       "job has ended."},
                              Access::kAllowed, {ceiling, 1, std::min(limit * 3 / 4, limit - 1024), large},
                              JudgeOutputTwin));
}

}  // namespace cellcheck
