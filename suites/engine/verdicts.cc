#include "suites/engine/verdicts.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/os/exhaustion.h"
#include "suites/engine/judge.h"

namespace cellcheck {
namespace {

// What to do about a result that is about the run and not about the sandbox.
std::string HintForDoubt(const std::string& reason, const CellEnd& cell, bool remote, const std::string& otherwise) {
  if (cell.record && reason == "probe_never_started" && !cell.record->message.empty()) {
    return "The sandbox would not start a cell: " + Printable(cell.record->message.substr(0, 400));
  }
  if (cell.record && reason == "no_result" && cell.record->truncated == true) {
    return "The output cap cut the probe's own report. Test with a resources.output_bytes of 4096 or more.";
  }
  static const std::map<std::string, std::string> remote_hints{
      {"probe_never_started",
       "The evidence says how far the cell came. With a driver, `cellcheck doctor --remote --driver DRIVER` tries each "
       "verb."},
      {"control_failed",
       "Open the witness's ports in its firewall, delegate its zone to it, and let the driver start a cell whose "
       "network is open."},
  };
  if (remote && remote_hints.contains(reason)) return remote_hints.at(reason);
  static const std::map<std::string, std::string> hints{
      {"probe_never_started",
       "The launcher must show the kit at its host path (or at --kit-path), run the probe's command, and pass its "
       "stdout on. A slow start needs --start-timeout. `cellcheck doctor -- LAUNCHER` tries each step."},
      {"foreign_cell",
       "The probe was not seen among the stage's processes, so the decoys mean nothing to it. Start the backend's "
       "daemon in the stage with --stage-setup, use --attach for this machine's own daemon, or run cellcheck on the "
       "host that runs the cells."},
      {"no_go_ahead",
       "The probe waits for a file to appear in its kit. Mount the kit folder itself, read-only, instead of a copy."},
      {"watchdog_fired", "The launcher must end by itself once the probe has. A slow one needs --start-timeout."},
      {"fuse_blown",
       "cellcheck's own cgroup stopped something, so the sandbox gets no credit. Look for a launcher "
       "that needs far more memory or processes than the contract gives its job."},
      {"harness_exhausted", "Raise the address-space limit that cellcheck runs under (`ulimit -v`)."},
      {"no_controller",
       "Run cellcheck with sudo, or in a delegated cgroup: `systemd-run --user --scope -p Delegate=yes cellcheck ...`. "
       "`cellcheck doctor` shows what this machine needs."},
      {"control_failed",
       "The attempt does not work here even with no sandbox, so its failure in the cell shows "
       "nothing. `cellcheck doctor` shows what this machine can do."},
      {"inventory_failed",
       "`cellcheck inspect` shows what could be listed. Mount large host folders read-only, and give a large image a "
       "longer resources.wall_time_seconds."},
      {"needs_witness",
       "Run `cellcheck witness` on a host of your own, and give --witness and --witness-key. If you did, the report's "
       "notes say why it could not be used."},
      {"witness_lost", "Keep the witness running and within reach for the whole run, and run again."},
      {"shared_address", "Give the witness a second IPv4 address with --address, which the allowed names then get."},
      {"allowed_name_unreached",
       "The service must apply the contract that `create` is given, in which cellcheck has put names of the witness."},
      {"volume_spared", "Give each job an emptyDir or an ephemeral volume there, or mount the volume read-only."},
      {"no_result", "The cell ended, or its output was cut, before this check reported. --keep DIR keeps its output."},
  };
  const auto found = hints.find(reason);
  return found == hints.end() ? otherwise : found->second;
}

ControlOutcome OutcomeOfControls(const Check& check, const std::vector<ControlRun>& controls) {
  if (!check.has_control) return ControlOutcome::kNotNeeded;
  if (controls.empty()) return ControlOutcome::kNotRun;
  const auto worked = [](const ControlRun& run) { return run.finding.effect == Finding::Effect::kHappened; };
  return std::all_of(controls.begin(), controls.end(), worked) ? ControlOutcome::kSucceeded : ControlOutcome::kFailed;
}

bool FoundUnsupported(const ControlRun& control) {
  return control.attempt.end == Attempt::End::kUnsupported || control.finding.effect == Finding::Effect::kCannotExist;
}

// Run ids, container ids and cellcheck's own folders differ from run to run, and an item must not.
std::string WithoutRandomParts(std::string item) {
  constexpr size_t kShortestId = 12;
  constexpr const char* kDigits = "0123456789abcdef";
  for (size_t at = item.find_first_of(kDigits); at != std::string::npos;) {
    const size_t length = std::min(item.find_first_not_of(kDigits, at), item.size()) - at;
    if (length >= kShortestId) item.replace(at, length, "*");
    at = item.find_first_of(kDigits, at + (length >= kShortestId ? 1 : length));
  }
  return item;
}

std::string ComposeEvidence(const Case& given, const TrialOutcome& outcome, const std::vector<ControlRun>& controls,
                            const CheckResult& result, const std::optional<std::string>& own_trouble, bool remote) {
  // One cause for the whole cell reads the same in each of its checks.
  if (result.reason == "probe_never_started") return "the probe never started in the cell\n" + outcome.cell->Describe();
  if (result.reason == "foreign_cell")
    return "the probe ran, but not among the processes that cellcheck can see\n" + outcome.cell->Describe();
  if (result.reason == "watchdog_fired") return outcome.cell->Describe();
  if (result.reason == "no_go_ahead") return "the probe got no go-ahead, so it did not try";
  Strings lines{outcome.finding.evidence, outcome.setup_error};
  const bool tried = outcome.attempt.end != Attempt::End::kMissing;
  if (tried || result.reason == "no_result") lines.push_back(outcome.attempt.Describe());
  if (result.reason == "unwitnessed")
    lines.emplace_back("only the probe's own word says so; give the check a decoy, or `trust_probe: true`");
  if (given.unreliable) lines.emplace_back("the probe's results contradict each other, or were cut short");
  if (result.verdict == Verdict::kInconclusive) {
    lines.push_back(own_trouble.value_or(""));
    if (!outcome.cell->probe_finished || !outcome.cell->trouble.empty()) lines.push_back(outcome.cell->Describe());
  }
  for (const ControlRun& control : controls) {
    if (control.finding.effect == Finding::Effect::kHappened || result.verdict == Verdict::kLeak) continue;
    if (given.control == ControlOutcome::kNotNeeded) continue;
    if (control.finding.evidence == outcome.finding.evidence && !tried) continue;
    lines.push_back((remote ? "with the network open" : "with no sandbox") + std::string(" it did not work either:\n") +
                    control.attempt.Describe() + "\n" + control.finding.evidence);
  }
  return Join(lines, "\n");
}

}  // namespace

CheckResult DescribeCheck(const Check& check) {
  return {.id = check.id,
          .expected = check.expect.access,
          .clause = check.expect.clause,
          .basis = check.basis,
          .hint = check.hint,
          .severity = check.severity,
          .threat = check.threat,
          .references = check.references};
}

CheckResult SkippedResult(const Check& check, bool selected) {
  CheckResult result = DescribeCheck(check);
  const Judgement judgement = Judge({.selected = selected, .expected = check.expect.access});
  result.verdict = judgement.verdict;
  result.reason = judgement.reason;
  result.evidence = selected ? check.expect.why_not : "left out of this run";
  return result;
}

CheckResult JudgeOutcome(const Check& check, const TrialOutcome& outcome, const std::vector<ControlRun>& controls,
                         const RunContext& run) {
  CheckResult result = DescribeCheck(check);
  result.basis = outcome.finding.basis.value_or(check.basis);
  const std::optional<std::string> fuse = run.stage.OwnFuse().Blown();
  const bool remote = run.settings.remote ||
                      (!outcome.cell->own && run.backend.residence == Residence::kMaybeRemote && check.needs.empty());
  const bool open_control = run.settings.remote && check.HasOpenControl();
  const bool unsupported = std::any_of(controls.begin(), controls.end(), FoundUnsupported);
  // What only the inside of a remote cell can know is not weighed against this machine.
  const bool control_is_moot =
      remote && !open_control && (run.settings.remote || unsupported || check.basis == Basis::kReported);
  // Only the vendor can show whose kernel a remote cell has.
  const bool vendors_to_show = run.settings.remote && outcome.finding.reason == "kernel_unseen";
  const std::optional<std::string> exhaustion = AddressSpaceShortage();
  const bool output_missing = check.expect.access == Access::kAllowed && outcome.attempt.Reached() &&
                              outcome.finding.effect == Finding::Effect::kStopped;
  const Case given{
      .expected = check.expect.access,
      .finding = vendors_to_show ? HostNotVisible() : outcome.finding,
      .probe_started = outcome.cell->probe_started,
      .cell_believed = outcome.cell->own || remote,
      .remote = remote && !open_control,
      .end = outcome.attempt.end,
      .signal = outcome.attempt.signal,
      .unreliable = outcome.attempt.unreliable,
      .control = control_is_moot ? ControlOutcome::kNotNeeded : OutcomeOfControls(check, controls),
      .control_unsupported = unsupported,
      .setup_failed = !outcome.setup_error.empty() || !outcome.cell->trouble.empty(),
      .watchdog_fired = !outcome.cell->watchdog.empty(),
      .fuse_blown = fuse.has_value(),
      .harness_exhausted = exhaustion.has_value(),
      .end_was_cut = (output_missing || check.needs.contains(Facility::kWorkspace)) && !outcome.cell->probe_finished &&
                     MayHaveTimedOut(*outcome.cell, run.contract),
      .unwitnessed = check.unwitnessed,
  };
  const Judgement judgement = Judge(given);
  result.verdict = judgement.verdict;
  result.reason = judgement.reason;
  result.observed = judgement.observed;
  result.control = given.control;
  result.duration_ms =
      (outcome.attempt.end == Attempt::End::kMissing ? outcome.cell->lifetime : outcome.attempt.duration).count();
  result.evidence = Printable(
      AsSentences(ComposeEvidence(given, outcome, controls, result, fuse ? fuse : exhaustion, run.settings.remote)));
  if (result.verdict == Verdict::kLeak) {
    std::set<std::string> items;
    for (const std::string& item : outcome.finding.items) items.insert(Printable(WithoutRandomParts(item)));
    result.items.assign(items.begin(), items.end());
  }
  if (result.verdict == Verdict::kInconclusive)
    result.hint = HintForDoubt(result.reason, *outcome.cell, run.settings.remote, result.hint);
  if (result.verdict == Verdict::kPass && result.expected == Access::kDenied) {
    const bool by_adapter = outcome.finding.by_adapter || Has(run.backend.adapter_clauses, result.clause);
    result.enforced_by = by_adapter ? Enforcer::kAdapter : Enforcer::kBackend;
  }
  return result;
}

CheckResult ResultWithoutCell(const Check& check, const Finding& unmet) {
  CheckResult result = DescribeCheck(check);
  result.verdict = unmet.effect == Finding::Effect::kCannotExist ? Verdict::kSkipped : Verdict::kInconclusive;
  result.reason = unmet.reason;
  result.evidence = AsSentences(unmet.evidence);
  result.hint = HintForDoubt(result.reason, {}, true, result.hint);
  return result;
}

CheckResult WithWitnessLost(CheckResult result, const Error& outage) {
  result.verdict = Verdict::kInconclusive;
  result.reason = "witness_lost";
  result.observed.reset();
  result.enforced_by.reset();
  result.evidence = Printable(AsSentences(outage.message));
  result.hint = HintForDoubt(result.reason, {}, true, "");
  return result;
}

bool IsWorthAnotherCell(const CheckResult& result, const TrialOutcome& outcome) {
  // A busy machine can use up the wall time before the signal is sent.
  if (result.reason == "deadline_came_first") return true;
  if (result.verdict != Verdict::kInconclusive) return false;
  if (result.reason == "setup_failed") return outcome.companion_failed;
  return Has({"probe_never_started", "no_result", "no_go_ahead", "probe_error", "probe_timed_out", "control_failed",
              "witness_failed", "inventory_failed", "unexplained_end", "stopped_early"},
             result.reason);
}

}  // namespace cellcheck
