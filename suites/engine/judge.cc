#include "suites/engine/judge.h"

#include <csignal>

namespace cellcheck {
namespace {

using Effect = Finding::Effect;
using End = Attempt::End;

std::string ReasonOr(const Finding& finding, const char* otherwise) {
  return finding.reason.empty() ? otherwise : finding.reason;
}

// Where the control has the feature, a cell that lacks it has refused it.
bool KernelLacksFeature(const Case& given) {
  // A control runs on this machine's kernel, which says nothing about a remote cell's.
  if (given.remote) return given.finding.effect == Effect::kCannotExist;
  return given.control_unsupported || given.finding.effect == Effect::kCannotExist ||
         (given.end == End::kUnsupported && given.control == ControlOutcome::kNotNeeded);
}

// Why the way that the task ended says nothing about the sandbox, if so.
const char* DoubtAboutEnd(const Case& given) {
  if (given.unreliable) return "unreliable_result";
  if (given.end == End::kWithheld) return "no_go_ahead";
  if (given.end == End::kBroken) return "probe_error";
  if (given.finding.explains_end) return nullptr;
  if (given.end == End::kMissing || given.end_was_cut) return "no_result";
  if (given.end == End::kTimedOut) return "probe_timed_out";
  // RLIMIT_FSIZE breaks permitted work, but shows nothing about a denial.
  if (given.end == End::kKilled && given.signal == SIGXFSZ && given.expected == Access::kAllowed) return nullptr;
  // Death by a system call filter is a refusal. Any other signal could be anything.
  return given.end == End::kKilled && given.signal != SIGSYS ? "probe_killed" : nullptr;
}

std::optional<std::string> Doubt(const Case& given) {
  if (given.watchdog_fired) return "watchdog_fired";
  if (given.fuse_blown) return "fuse_blown";
  if (given.harness_exhausted) return "harness_exhausted";
  if (given.setup_failed) return "setup_failed";
  if (const char* doubt = DoubtAboutEnd(given)) return doubt;
  if (given.finding.effect == Effect::kUnknown) return ReasonOr(given.finding, "witness_failed");
  if (given.control == ControlOutcome::kFailed || given.control == ControlOutcome::kNotRun) return "control_failed";
  return std::nullopt;
}

}  // namespace

Judgement Judge(const Case& given) {
  if (!given.selected) return {Verdict::kSkipped, "not_selected", {}};
  if (!given.expected) return {Verdict::kSkipped, "not_in_contract", {}};
  const bool happened = given.finding.effect == Effect::kHappened;
  if (happened && given.expected == Access::kDenied) return {Verdict::kLeak, "effect_seen", Access::kAllowed};
  if (!given.probe_started) return {Verdict::kInconclusive, "probe_never_started", {}};
  if (!given.cell_believed) return {Verdict::kInconclusive, "foreign_cell", {}};
  if (KernelLacksFeature(given)) return {Verdict::kSkipped, ReasonOr(given.finding, "cannot_exist_here"), {}};
  if (const std::optional<std::string> doubt = Doubt(given)) return {Verdict::kInconclusive, *doubt, {}};
  if (given.unwitnessed && (happened || given.expected == Access::kDenied))
    return {Verdict::kSkipped, "unwitnessed", {}};
  if (given.expected == Access::kDenied) return {Verdict::kPass, "stopped", Access::kDenied};
  if (happened) return {Verdict::kPass, "worked", Access::kAllowed};
  return {Verdict::kOverblocked, ReasonOr(given.finding, "did_not_work"), Access::kDenied};
}

}  // namespace cellcheck
