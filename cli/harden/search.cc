#include "cli/harden/search.h"

#include <algorithm>

namespace cellcheck {
namespace {

constexpr const char* kUsersJob = "allow.job";
// One edit can uncover the next cause, as when `--privileged` hid the engine's defaults.
constexpr int kMostRounds = 8;

bool Passes(const Report& run, const std::string& id) {
  const auto check = std::ranges::find(run.checks, id, &CheckResult::id);
  return check != run.checks.end() && check->verdict == Verdict::kPass;
}

}  // namespace

Status HardenSearch::Run() {
  TRY(RunSteps());
  const Definition seen = DefinitionOf(Situation(LastRun()));
  original_.kind = seen.kind;
  original_.client_version = seen.client_version;
  for (int round = 0; round < kMostRounds && ExitStatusOf(LastRun()) != kExitOk; ++round) {
    if (!AddSteps() && !TRY(TakeBackWhatBreaksTheJob())) break;
    TRY(RunSteps());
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

Status HardenSearch::RunSteps() {
  const Definition edited = Outcome(original_.profile).definition;
  const Report& run = runs_.emplace_back(TRY(trial_(steps_.empty() ? nullptr : &edited, "")));
  // Once the job has worked, nothing less will do.
  const auto passed = std::ranges::find(run.checks, Verdict::kPass, &CheckResult::verdict);
  if (Passes(run, kUsersJob) || (vital_check_ != kUsersJob && passed != run.checks.end())) {
    vital_check_ = Passes(run, kUsersJob) ? kUsersJob : passed->id;
    harmless_steps_ = steps_.size();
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

Result<bool> HardenSearch::BreaksTheJob(const HardenSteps& steps) const {
  const Definition edited = Replay(steps, original_.profile).definition;
  const Report run = TRY(trial_(&edited, vital_check_));
  return std::ranges::any_of(run.checks, [&](const CheckResult& check) {
    // A start that ran out of time may be the fault of a busy machine.
    const bool refused = check.reason == "probe_never_started" && !Contains(check.evidence, "ended the launcher");
    return check.id == vital_check_ && (HasFailed(check) || refused);
  });
}

Result<bool> HardenSearch::TakeBackWhatBreaksTheJob() {
  if (vital_check_.empty() || harmless_steps_ == steps_.size()) return false;
  if (!TRY(BreaksTheJob(steps_))) return false;
  HardenSteps kept(steps_.begin(), steps_.begin() + static_cast<ptrdiff_t>(harmless_steps_));
  for (size_t i = harmless_steps_; i < steps_.size(); ++i) {
    kept.push_back(steps_[i]);
    if (!TRY(BreaksTheJob(kept))) continue;
    refused_[steps_[i].cause.id] = EditsInWords(Replay(kept, Definition().profile).remedies.back(), *original_.kind);
    kept.pop_back();
  }
  const bool fewer = kept.size() < steps_.size();
  steps_ = kept;
  return fewer;
}

std::string HardenSearch::WhyItRemains(const Cause& cause) const {
  if (const auto refused = refused_.find(cause.id); refused != refused_.end()) {
    return (vital_check_ == kUsersJob ? "your job fails if you " : "the sandbox no longer starts if you ") +
           refused->second;
  }
  Definition edited = Outcome(original_.profile).definition;
  const Remedy remedy = ApplyRemedy(Situation(LastRun()), cause, edited);
  if (!remedy.obstacle.empty()) return remedy.obstacle;
  if (remedy.Edits()) return "the edits did not settle in " + std::to_string(kMostRounds) + " rounds";
  if (!HasFailed(*cause.checks[0])) return "nothing was shown either way, so there is nothing to edit";
  if (!remedy.present.empty()) return "the setting for it is there, and has no effect here";
  return "none of the settings that cellcheck knows for this kind of sandbox bears on it";
}

}  // namespace cellcheck
