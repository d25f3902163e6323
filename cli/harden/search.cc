#include "cli/harden/search.h"

#include <algorithm>

#include "adapters/wrap/entrypoint.h"

namespace cellcheck {
namespace {

// One edit can uncover the next cause, as when `--privileged` hid the engine's defaults.
constexpr int kMostRounds = 8;

bool Passes(const Report& run, const std::string& id) {
  const auto check = std::ranges::find(run.checks, id, &CheckResult::id);
  return check != run.checks.end() && check->verdict == Verdict::kPass;
}

// A backend keeps an entrypoint only if it hands over in a trial, and else runs the probe in its place. So an edit that
// breaks the entrypoint fails no check, and shows only in this note.
std::string EntrypointNote(const Report& run, const std::string& words) {
  const auto note =
      std::ranges::find_if(run.notes, [&](const std::string& any) { return Contains(any, ": " + words); });
  return note == run.notes.end() ? "" : note->substr(note->find(words));
}

}  // namespace

Status HardenSearch::Run() {
  TRY(RunSteps());
  const Definition seen = DefinitionOf(Situation(LastRun()));
  original_.kind = seen.kind;
  original_.client_version = seen.client_version;
  for (int round = 0; round < kMostRounds; ++round) {
    const bool took_back = entrypoint_in_doubt_ && TRY(TakeBackWhatBreaksTheJob());
    if (!took_back) {
      if (ExitStatusOf(LastRun()) == kExitOk || LostEntrypoint(LastRun())) break;
      if (!AddSteps() && !TRY(TakeBackWhatBreaksTheJob())) break;
    }
    TRY(RunSteps());
  }
  if (LostEntrypoint(LastRun())) {
    runs_.back().gate_failures.push_back({.reason = "entrypoint_lost",
                                          .subject = "entrypoint",
                                          .message = "The entrypoint worked before the changes, but the last run " +
                                                     EntrypointNote(LastRun(), kReplacedEntrypoint)});
  }
  return {};
}

HardenedDefinition HardenSearch::Replay(const HardenSteps& steps, const std::string& profile) const {
  HardenedDefinition result{original_};
  result.definition.profile = profile;
  for (const HardenStep& step : steps)
    result.remedies.push_back(ApplyRemedy(Situation(*step.report), step.cause, result.definition));
  return result;
}

Result<Report> HardenSearch::Try(const Definition* edited, const std::string& only) {
  Report run = TRY(trial_(edited, only));
  entrypoint_was_kept_ = entrypoint_was_kept_ || !EntrypointNote(run, kKeptEntrypoint).empty();
  return run;
}

bool HardenSearch::LostEntrypoint(const Report& run) const {
  return entrypoint_was_kept_ && !EntrypointNote(run, kReplacedEntrypoint).empty();
}

Status HardenSearch::RunSteps() {
  const Definition edited = Outcome(original_.profile).definition;
  const Report& run = runs_.emplace_back(TRY(Try(steps_.empty() ? nullptr : &edited, "")));
  // If it was replaced for another reason before, such as `--privileged`, it may have worked in between.
  const std::string replaced = EntrypointNote(run, kReplacedEntrypoint);
  entrypoint_in_doubt_ =
      !steps_.empty() && !replaced.empty() &&
      (entrypoint_was_kept_ || replaced != EntrypointNote(runs_[runs_.size() - 2], kReplacedEntrypoint));
  // Once the job has worked, nothing less will do.
  const auto passed = std::ranges::find(run.checks, Verdict::kPass, &CheckResult::verdict);
  if (Passes(run, kUsersJob) || (vital_check_ != kUsersJob && passed != run.checks.end())) {
    vital_check_ = Passes(run, kUsersJob) ? kUsersJob : passed->id;
    if (!entrypoint_in_doubt_) harmless_steps_ = steps_.size();
  }
  return {};
}

bool HardenSearch::AddSteps() {
  const size_t before = steps_.size();
  const Situation situation(LastRun());
  Definition edited = Outcome(original_.profile).definition;
  for (const Cause& cause : CausesOf(LastRun())) {
    if (cause.IsOpen() && !refused_.contains(cause.id) && ApplyRemedy(situation, cause, edited).Edits())
      steps_.push_back({&LastRun(), cause});
  }
  return steps_.size() > before;
}

Result<std::string> HardenSearch::WhatBreaks(const HardenSteps& steps) {
  const Definition edited = Replay(steps, original_.profile).definition;
  const Report run = TRY(Try(&edited, vital_check_));
  if (LostEntrypoint(run)) return std::string("the entrypoint fails");
  const bool broken = std::ranges::any_of(run.checks, [&](const CheckResult& check) {
    // A start that ran out of time may be the fault of a busy machine.
    const bool refused = check.reason == "probe_never_started" && !Contains(check.evidence, "ended the launcher");
    return check.id == vital_check_ && (refused || (check.id == kUsersJob && HasFailed(check)));
  });
  return std::string(!broken ? "" : vital_check_ == kUsersJob ? "your job fails" : "the sandbox no longer starts");
}

Result<bool> HardenSearch::TakeBackWhatBreaksTheJob() {
  if (vital_check_.empty() || harmless_steps_ == steps_.size()) return false;
  if (!entrypoint_in_doubt_ && TRY(WhatBreaks(steps_)).empty()) return false;
  HardenSteps kept(steps_.begin(), steps_.begin() + static_cast<ptrdiff_t>(harmless_steps_));
  for (size_t i = harmless_steps_; i < steps_.size(); ++i) {
    kept.push_back(steps_[i]);
    const std::string broken = TRY(WhatBreaks(kept));
    if (broken.empty()) continue;
    refused_[steps_[i].cause.id] =
        broken + " if you " + EditsInWords(Replay(kept, Definition().profile).remedies.back(), *original_.kind);
    kept.pop_back();
  }
  const bool fewer = kept.size() < steps_.size();
  steps_ = kept;
  return fewer;
}

std::string HardenSearch::WhyItRemains(const Cause& cause) const {
  if (Refused(cause)) return refused_.at(cause.id);
  Definition edited = Outcome(original_.profile).definition;
  const Remedy remedy = ApplyRemedy(Situation(LastRun()), cause, edited);
  if (!remedy.obstacle.empty()) return remedy.obstacle;
  if (remedy.Edits()) return "the edits did not settle in " + std::to_string(kMostRounds) + " rounds";
  if (!HasFailed(*cause.checks[0])) return "nothing was shown either way, so there is nothing to edit";
  if (!remedy.present.empty()) return "the setting for it is there, and has no effect here";
  return "none of the settings that cellcheck knows for this kind of sandbox bears on it";
}

}  // namespace cellcheck
