#include "suites/engine/runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <tuple>

#include "suites/engine/batch_run.h"
#include "suites/engine/cell_budget.h"
#include "suites/engine/joint_cells.h"
#include "suites/engine/pilot_gate.h"
#include "suites/engine/verdicts.h"

namespace cellcheck {
namespace {

constexpr size_t kBriefBatchesAtOnce = 4;
constexpr size_t kWaitingBatchesAtOnce = 8;
constexpr int kMostExtraRounds = 2;

Batch ControlsOf(Batch batch) {
  for (auto* checks : {&batch.earlier, &batch.main, &batch.neighbour}) {
    std::erase_if(*checks, [](const Check* check) { return !check->has_control; });
  }
  return batch;
}

using TakeOutcome = std::function<void(const Check&, const TrialOutcome&, const std::vector<ControlRun>&)>;

class Runner {
 public:
  Runner(RunContext& run, Backend& backend, Backend& control, const RunListener& listener)
      : run_(run), backend_(backend), control_(control), listener_(listener) {}

  Status Run(std::vector<const Check*> checks) {
    if (run_.settings.remote) TRY(FitToRemoteRun(checks));
    for (const Check* check : checks) {
      if ((check->over_inventories || check->searches_image) && !run_.inventories) run_.inventories.emplace();
      if (!check->decoy_path.empty()) run_.decoy_paths.push_back(check->decoy_path);
      Append(run_.decoy_paths, check->more_decoy_paths);
    }
    RunRounds(checks);
    if (run_.inventories) JudgeInventories(checks);
    const Status up = run_.witness ? run_.witness->UpThroughout() : Status{};
    if (!up) listener_.on_note(up.error().message);
    for (const auto& [check, result] : awaiting_witness_) {
      if (!run_.stage.Stopping()) listener_.on_result(*check, up ? result : WithWitnessLost(result, up.error()));
    }
    return {};
  }

 private:
  // Witness pods show whether a policy holds. One that has no rule leaves nothing that only an outside witness could
  // find.
  bool MayGoUnwitnessed(const Check& check) const {
    const std::optional<Cluster>& cluster = run_.backend.cluster;
    return cluster && run_.settings.witness_url.empty() && (cluster->egress_closed || !check.id.starts_with("net."));
  }

  static Finding NoOutsideWitness() {
    return {Finding::Effect::kCannotExist, "the run has witness pods, and no witness outside the cluster",
            "no_outside_witness"};
  }

  // What cannot be tried gets its result without a cell.
  Status FitToRemoteRun(std::vector<const Check*>& checks) {
    std::erase_if(checks, [&](const Check* check) {
      std::optional<Finding> unmet = UnmetRemotely(check->RemoteNeeds(), run_.facilities);
      if (unmet && unmet->reason == "needs_witness" && MayGoUnwitnessed(*check)) unmet = NoOutsideWitness();
      if (unmet) listener_.on_result(*check, ResultWithoutCell(*check, *unmet));
      return unmet.has_value();
    });
    const int64_t cells = RemoteCellsFor(PlanBatches(checks, run_.contract, run_.settings));
    const int64_t most = run_.settings.most_cells.value_or(2 * cells);
    if (cells > most) {
      return Fail(
          fmt::format("this run needs {} cells, and --max-cells leaves it {}. Raise that, or choose fewer "
                      "checks",
                      cells, most));
    }
    spare_cells_ = most - cells;
    listener_.on_cost(cells, std::min(most, (1 + kMostExtraRounds) * cells));
    return {};
  }

  void JudgeInventories(const std::vector<const Check*>& checks) {
    for (const Check* check : checks) {
      if (held_.contains(check)) Publish(*check, JudgeHeld(*check));
    }
    run_.inventories->Read([&](const CellInventories& cells) {
      const auto main = std::ranges::find_if(cells, [](const CellInventory& cell) { return cell.trouble.empty(); });
      if (main != cells.end()) listener_.on_inventory(*main);
    });
  }

  void RunRounds(const std::vector<const Check*>& checks) {
    RunRound(PlanBatches(checks, run_.contract, run_.settings), run_.settings.serial || run_.backend.one_at_a_time);
    // A launcher that cannot run two cells at once, a cell that ran out of time or a busy machine loses checks that
    // a quieter cell can settle. A pass or a failure is never tried again.
    for (int round = 0; round < kMostExtraRounds && !unsettled_.empty() && !gate_.HasFailed(); ++round) {
      std::vector<const Check*> again;
      std::copy_if(checks.begin(), checks.end(), std::back_inserter(again),
                   [&](auto* c) { return unsettled_.contains(c); });
      if (run_.stage.Stopping()) return;
      const std::vector<Batch> batches = PlanBatches(again, run_.contract, run_.settings, JointCells::kNone);
      spare_cells_ -= RemoteCellsFor(batches);
      if (run_.settings.remote && spare_cells_ < 0)
        return listener_.on_note("checks that settled nothing were not run again, since that would pass --max-cells");
      // A later round takes only some of the same checks.
      if (round == 0) {
        listener_.on_note(fmt::format(
            "checks run again, one cell at a time, because the first attempt settled nothing: {}", again.size()));
      }
      unsettled_.clear();
      RunRound(batches, true);
      if (unsettled_.size() == again.size()) return;
    }
  }

  void RunRound(const std::vector<Batch>& batches, bool serial) {
    if (run_.settings.remote) RunOpenControl(batches);
    RunPace(batches, Pace::kBrief, serial ? 1 : kBriefBatchesAtOnce);
    std::jthread waiting;
    if (!serial) waiting = std::jthread([&] { RunPace(batches, Pace::kWaits, kWaitingBatchesAtOnce); });
    {
      const size_t at_once = run_.settings.remote && !serial ? kBriefBatchesAtOnce : 1;
      std::jthread floods([&] { RunPace(batches, Pace::kFloods, 1); });
      if (serial) floods.join();
      RunPace(batches, Pace::kExhausts, at_once);
    }
    RunPace(batches, Pace::kAlone, 1);
    if (serial) RunPace(batches, Pace::kWaits, 1);
    if (waiting.joinable()) waiting.join();
    RunPace(batches, Pace::kInTurn, 1);
  }

  void RunPace(const std::vector<Batch>& batches, Pace pace, size_t at_once) {
    std::vector<const Batch*> chosen;
    for (const Batch& batch : batches) {
      if (batch.pace == pace) chosen.push_back(&batch);
    }
    // The first batch is ours, so that the pilot is the main shared one.
    std::atomic<size_t> next = 1;
    const auto work = [&] {
      for (size_t i = next++; i < chosen.size(); i = next++) RunBatch(*chosen[i], PilotGate::Turn::kAfterPilot);
    };
    std::vector<std::jthread> others;
    for (size_t i = 1; i < std::min(at_once, chosen.size()); ++i) others.emplace_back(work);
    if (!chosen.empty()) RunBatch(*chosen[0]);
    work();
  }

  void RunBatch(const Batch& batch, PilotGate::Turn turn = PilotGate::Turn::kAny) {
    std::vector<std::tuple<const Check*, TrialOutcome, std::vector<ControlRun>>> unconfirmed;
    const std::vector<const Check*> left = TryBatch(
        batch, turn, [&](const Check& check, const TrialOutcome& outcome, const std::vector<ControlRun>& controls) {
          if (!check.second_attempt || JudgeOutcome(check, outcome, controls, run_).IsProblem())
            return Report(check, outcome, controls);
          unconfirmed.emplace_back(&check, outcome, controls);
        });
    for (Batch& next : PlanBatches(left, run_.contract, run_.settings, JointCells::kNone)) {
      // A cell that settled nothing would do so again.
      next.may_postpone = next.may_postpone && left.size() < batch.All().size();
      RunBatch(next);
    }
    for (const auto& first : unconfirmed) {
      const Check& check = *std::get<0>(first);
      TryBatch({.pace = batch.pace, .main = {check.second_attempt.get()}}, turn,
               [&](const Check& second, const TrialOutcome& outcome, const std::vector<ControlRun>& controls) {
                 if (JudgeOutcome(second, outcome, controls, run_).IsProblem()) return Report(check, outcome, controls);
                 Report(check, std::get<1>(first), std::get<2>(first));
               });
    }
  }

  // The checks whose outcome in this batch does not count, and that need another cell.
  std::vector<const Check*> LeftOver(const Batch& batch, const std::map<const Check*, TrialOutcome>& outcomes,
                                     ControlRuns& controls) {
    std::vector<const Check*> left;
    std::vector<JointResult> results;
    bool orderly = true;
    for (const Check* check : batch.All()) {
      const TrialOutcome& outcome = outcomes.at(check);
      if (!batch.joint && !outcome.postponed) continue;
      const CheckResult result = JudgeOutcome(*check, outcome, controls[check], run_);
      results.push_back({check, result.verdict, result.reason, outcome.as_if_alone});
      orderly = orderly && outcome.cell->probe_finished && !outcome.postponed;
      if (outcome.postponed && result.verdict != Verdict::kLeak && !check->only_once) left.push_back(check);
    }
    if (!batch.joint) return left;
    for (const Check* check : DisturbedChecks(results, orderly)) {
      if (std::ranges::count(left, check) == 0) left.push_back(check);
    }
    return left;
  }

  // Returns the checks that it has left over.
  std::vector<const Check*> TryBatch(const Batch& batch, PilotGate::Turn turn, const TakeOutcome& take) {
    ControlRuns controls = open_controls_;
    // What this machine's kernel does with no sandbox says nothing of another's.
    const Batch controlled =
        run_.settings.remote || gate_.HasFailed() || run_.stage.Stopping() ? Batch{} : ControlsOf(batch);
    // It needs no launcher, so it need not wait for the pilot.
    std::jthread control([&] { RunControl(controlled, CellKind::kControl, controls); });
    if (const std::optional<CellEnd> failure = gate_.Enter(turn)) {
      const TrialOutcome unlaunched{.cell = std::make_shared<const CellEnd>(*failure)};
      for (const Check* check : batch.All()) take(*check, unlaunched, {});
      return {};
    }
    if (run_.stage.Stopping()) {
      gate_.Open();
      return {};
    }
    MarkWaiting(batch, true);
    if (batch.pace >= Pace::kFloods) control.join();
    const std::shared_ptr<void> room = quota_.RoomFor(batch);
    BatchRun subject(run_, backend_, batch, CellKind::kSubject);
    subject.Run([&] { gate_.Open(); });
    const std::optional<CellEnd> failed = subject.FailedCell();
    gate_.Open(failed && (!gate_.IsOpen() || !failed->watchdog.empty()) ? failed : std::nullopt);
    if (control.joinable()) control.join();
    if (batch.pace == Pace::kAlone && !failed) RunControl(controlled, CellKind::kControl, controls);

    const std::map<const Check*, TrialOutcome> outcomes = subject.AskWitnesses(controls);
    std::vector<const Check*> left = LeftOver(batch, outcomes, controls);
    for (const Check* check : batch.All()) {
      if (std::ranges::count(left, check) == 0) take(*check, outcomes.at(check), controls[check]);
    }
    Keep(subject, outcomes);
    MarkWaiting(batch, false);
    const std::lock_guard lock(mutex_);
    listener_.on_cells_launched(subject.CellsLaunched());
    return left;
  }

  // One cell is the control of the whole round.
  void RunOpenControl(const std::vector<Batch>& batches) {
    Batch open;
    for (const Batch& batch : batches)
      std::ranges::copy_if(batch.All(), std::back_inserter(open.main), &Check::HasOpenControl);
    open_controls_.clear();
    RunControl(open, CellKind::kOpenControl, open_controls_);
    // A service may have no IPv6 or no ping at all. If this machine's own token arrives, the fault is not the
    // witness's.
    std::erase_if(open.main, [&](const Check* check) { return open_controls_[check][0].finding.reason != kNoSuchWay; });
    ControlRuns from_here;
    RunControl(open, CellKind::kControl, from_here);
    for (const auto& [check, runs] : from_here) {
      if (runs[0].finding.effect != Finding::Effect::kHappened) continue;
      open_controls_[check][0].finding = {
          Finding::Effect::kCannotExist, "the service has no such way out, though this machine reaches the witness so"};
    }
  }

  void RunControl(const Batch& controlled, CellKind kind, ControlRuns& controls) {
    if (controlled.All().empty()) return;
    BatchRun run(run_, kind == CellKind::kControl ? control_ : backend_, controlled, kind);
    run.Run([] {});
    if (kind == CellKind::kOpenControl) listener_.on_cells_launched(run.CellsLaunched());
    const std::map<const Check*, TrialOutcome> outcomes = run.AskWitnesses({});
    for (const auto& [check, outcome] : outcomes) {
      ControlRun& control = controls[check].emplace_back(ControlRun{outcome.attempt, outcome.finding});
      if (control.finding.effect == Finding::Effect::kHappened) continue;
      if (!outcome.setup_error.empty()) control.finding.evidence += outcome.setup_error;
      if (!outcome.cell->probe_finished) control.finding.evidence += "\n" + outcome.cell->Describe();
    }
    Keep(run, outcomes);
  }

  void Report(const Check& check, const TrialOutcome& outcome, const std::vector<ControlRun>& controls) {
    const std::lock_guard lock(mutex_);
    if (check.over_inventories) held_[&check] = outcome;
    const CheckResult result = check.over_inventories ? JudgeHeld(check) : JudgeOutcome(check, outcome, controls, run_);
    if (IsWorthAnotherCell(result, outcome) && !check.only_once) unsettled_.insert(&check);
    if (!check.over_inventories) Publish(check, result);
  }

  CheckResult JudgeHeld(const Check& check) const {
    TrialOutcome outcome = held_.at(&check);
    outcome.finding = run_.inventories->Read(check.over_inventories);
    return JudgeOutcome(check, outcome, {}, run_);
  }

  void Publish(const Check& check, const CheckResult& result) {
    awaiting_witness_.erase(&check);
    if (run_.witness && check.RemoteNeeds().contains(Facility::kWitnessServer) && result.verdict != Verdict::kLeak) {
      awaiting_witness_.emplace(&check, result);
      return;
    }
    // After an interruption, only what was seen to leak still stands.
    if (!run_.stage.Stopping() || result.verdict == Verdict::kLeak) listener_.on_result(check, result);
  }

  void Keep(const BatchRun& batch, const std::map<const Check*, TrialOutcome>& outcomes) {
    if (!run_.settings.keep) return;
    const std::lock_guard lock(mutex_);
    for (const auto& [name, content] : batch.Keep(outcomes)) listener_.on_kept_file(name, content);
  }

  void MarkWaiting(const Batch& batch, bool waiting) {
    if (batch.pace == Pace::kBrief) return;
    const std::lock_guard lock(mutex_);
    const std::string& id = batch.All().front()->id;
    if (waiting) waiting_for_.insert(id);
    if (!waiting) waiting_for_.erase(id);
    listener_.on_waiting(Join(Strings(waiting_for_.begin(), waiting_for_.end()), ", "));
  }

  RunContext& run_;
  Backend& backend_;
  Backend& control_;
  const RunListener& listener_;
  PilotGate gate_{run_.backend.needs_pilot};
  std::mutex mutex_;
  std::set<const Check*> unsettled_;
  // The checks that rest on inventories get their verdict when the last cell has ended.
  std::map<const Check*, TrialOutcome> held_;
  std::set<std::string> waiting_for_;
  // Only in a remote run. A result stands once the witness has been up to the end.
  std::map<const Check*, CheckResult> awaiting_witness_;
  ControlRuns open_controls_;
  CellQuota quota_{run_.backend.cells_at_once};
  int64_t spare_cells_ = 0;
};

}  // namespace

Status RunInStage(RunContext& run, Backend& backend, Backend& control, const std::vector<const Check*>& checks,
                  const RunListener& listener) {
  return Runner(run, backend, control, listener).Run(checks);
}

}  // namespace cellcheck
