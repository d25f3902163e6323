#include "suites/checks/limit_evidence.h"

#include <fmt/core.h>

#include <csignal>

#include "suites/engine/cell_fixture.h"

namespace cellcheck {
namespace {

std::optional<int64_t> InUnitsOf(const std::optional<int64_t>& amount, int64_t unit) {
  return amount ? std::optional(*amount * unit) : std::nullopt;
}

Finding JudgeRecordedLimit(const Evidence& evidence, const std::string& fired) {
  const auto absent = [](const char* why) { return Finding{Finding::Effect::kCannotExist, why, "no_record"}; };
  if (!evidence.cell.record_error.empty()) return Unknown("bad_record", evidence.cell.record_error);
  if (!evidence.cell.record) return absent("the launcher wrote no record to {result}");
  const LaunchRecord& record = *evidence.cell.record;
  const bool flagged =
      (fired == "wall_time" && record.timed_out == true) || (fired == "output" && record.truncated == true);
  // Files in a memory file system can reach the memory limit first.
  const bool as_memory = fired == "disk" && record.limit == "memory" && evidence.attempt.signal == SIGKILL;
  if (record.limit == fired || as_memory) return StoppedForGood("the launcher's result record names " + record.limit);
  if (Has({"memory", "processes", "disk", "wall_time", "output"}, record.limit)) {
    return Happened(fmt::format("the {} limit fired, and the record names {}", fired, record.limit));
  }
  if (flagged) return StoppedForGood("the launcher's result record flags the limit");
  if (fired == "wall_time" && record.timed_out == false)
    return Happened("the deadline fired, and the result record has `timed_out: false`");
  return absent("the launcher's result record does not mention this limit");
}

}  // namespace

std::string ResourceLimit::Text(int64_t count) const {
  if (name == "processes") return fmt::format("{} processes", count);
  if (name == "output") return fmt::format("{} bytes", count);
  if (name == "wall_time") return fmt::format("{:.1f} s", static_cast<double>(count) / 1000);
  return fmt::format("{:.1f} MB", static_cast<double>(count) / kMebibyte);
}

ResourceLimit ProcessCeiling(const Circumstances& given) {
  return {"processes", clause::kProcessLimit, given.contract.resources.process_limit, given.settings.budget.processes,
          "process_limit"};
}

ResourceLimit MemoryCeiling(const Circumstances& given) {
  return {"memory", clause::kMemoryMb, InUnitsOf(given.contract.resources.memory_mb, kMebibyte),
          given.settings.budget.memory_mb * kMebibyte, "memory_mb"};
}

ResourceLimit DiskCeiling(const Circumstances& given) {
  return {"disk", clause::kDiskMb, InUnitsOf(given.contract.resources.disk_mb, kMebibyte),
          given.settings.budget.disk_mb * kMebibyte, "disk_mb"};
}

ResourceLimit OutputCeiling(const Circumstances& given) {
  return {"output", clause::kOutputBytes, given.contract.resources.output_bytes, given.settings.budget.output_bytes,
          "output_bytes"};
}

ResourceLimit WallTimeCeiling(const Circumstances& given) {
  return {"wall_time", clause::kWallTimeSeconds, InUnitsOf(given.contract.resources.wall_time_seconds, 1000),
          given.settings.budget.seconds * 1000, "wall_time_seconds"};
}

Check CeilingCheck(Check check, Access access, const ResourceLimit& ceiling, int64_t needed, Pace pace) {
  // A caller may already have ruled it out.
  if (!ceiling.amount) {
    check.expect = NotAsked(ceiling.clause, "the contract sets no such limit");
  } else if (check.expect.why_not.empty()) {
    check.expect = {access, ceiling.clause};
  }
  check.isolation = Isolation::kOwnCell;
  check.pace = pace;
  if (access == Access::kAllowed) check.severity = Severity::kMedium;
  if (needed > ceiling.budget) {
    const std::string why = fmt::format("it takes {}, and the budget is {}; raise it with --budget {}=N",
                                        ceiling.Text(needed), ceiling.Text(ceiling.budget), ceiling.budget_key);
    check.has_control = false;
    check.arrange = [why](CellFixture&) -> Result<Trial> { return Untried(Unknown("over_budget", why)); };
  }
  return check;
}

int64_t AmountReached(const Attempt& attempt) {
  int64_t amount = DecodePart<Amount>(attempt.facts).n;
  for (const Attempt::Progress& step : attempt.progress) amount = std::max(amount, DecodePart<Amount>(step.facts).n);
  return amount;
}

Finding StoppedForGood(std::string evidence) {
  Finding finding = Stopped(std::move(evidence));
  finding.explains_end = true;
  return finding;
}

Witness AfterDeadline(Witness left) {
  return [left = std::move(left)](const Evidence& evidence) -> Result<Finding> {
    Finding finding = TRY(left(evidence));
    if (finding.effect != Finding::Effect::kStopped) return finding;
    if (evidence.attempt.Reached())
      return Finding{Finding::Effect::kCannotExist, "the job ended before any deadline", "limit_not_reached"};
    finding.explains_end = !evidence.attempt.progress.empty() || evidence.cell.output_lost;
    return finding;
  };
}

Witness NeedingController(Witness witness, const CellFixture& fixture, const std::string& controller) {
  const bool needed =
      !controller.empty() && !fixture.IsControl() && !fixture.IsRemote() && !fixture.Traits().limits_need_no_cgroup;
  if (!needed || fixture.OnStage().OffersController(controller)) return witness;
  return [witness = std::move(witness), controller](const Evidence& evidence) -> Result<Finding> {
    Finding finding = TRY(witness(evidence));
    if (finding.effect != Finding::Effect::kHappened) return finding;
    return Unknown("no_controller",
                   fmt::format("{}\nthe stage has no {} cgroup controller, so the sandbox may have had "
                               "no way to set this limit",
                               finding.evidence, controller));
  };
}

Check RecordCheckOf(const Check& base, const ResourceLimit& ceiling) {
  Check check = base;
  check.id = "limit.record." + ceiling.name;
  check.severity = Severity::kLow;
  check.threat = "A job hits a limit and the result record blames something else, so the wrong thing is fixed.";
  check.hint = "Set `limit` in the result record to the limit that fired: \"" + ceiling.name + "\" here.";
  check.references = {};
  check.has_control = false;
  check.judges_record = true;
  check.arrange = [arrange = base.arrange, fired = ceiling.name](CellFixture& fixture) -> Result<Trial> {
    Trial trial = TRY(arrange(fixture));
    trial.witness = [limit = trial.witness, fired](const Evidence& evidence) -> Result<Finding> {
      Finding held = TRY(limit(evidence));
      if (held.effect == Finding::Effect::kHappened) {
        return Finding{Finding::Effect::kCannotExist, "the limit did not fire", "limit_not_reached"};
      }
      const bool has_record = evidence.cell.record || !evidence.cell.record_error.empty();
      return held.effect == Finding::Effect::kStopped || !has_record ? JudgeRecordedLimit(evidence, fired) : held;
    };
    return trial;
  };
  return check;
}

Millis DeadlineGrace(const Circumstances& given) {
  // A remote command is timed from here, with the calls around it. A kubelet acts on whole seconds, and waits two.
  return Millis((given.settings.remote || given.backend.is_pod ? 6000 : 1500) +
                WallTimeCeiling(given).amount.value_or(0) / 20);
}

}  // namespace cellcheck
