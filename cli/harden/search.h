// Runs a sandbox, makes the edit that each cause asks for, and runs it again, until nothing is left to edit.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "reports/causes/causes.h"
#include "reports/causes/remedy.h"

namespace cellcheck {

// The check that runs the command of --job.
inline constexpr const char* kUsersJob = "allow.job";

// The edits for one cause.
struct HardenStep {
  // Of the run that showed it.
  const Report* report;
  Cause cause;
};
using HardenSteps = std::vector<HardenStep>;

struct HardenedDefinition {
  Definition definition;
  // One for each step.
  std::vector<Remedy> remedies;
};

class HardenSearch {
 public:
  // Runs the sandbox with these settings, or as the user wrote it. `only` is a check's id, or empty for all.
  using Trial = std::function<Result<Report>(const Definition* edited, const std::string& only)>;

  // The first run gives the kind of `original`, and the rest of it is kept.
  HardenSearch(Definition original, Trial trial) : original_(std::move(original)), trial_(std::move(trial)) {}

  Status Run();

  const HardenSteps& Steps() const { return steps_; }
  // The run of exactly those steps.
  const Report& LastRun() const { return runs_.back(); }
  // The result of those steps, with the profile under this name.
  HardenedDefinition Outcome(const std::string& profile) const { return Replay(steps_, profile); }
  // Its edit was taken back, as it broke the job.
  bool Refused(const Cause& cause) const { return refused_.contains(cause.id); }
  // Why a cause of the last run is still there. No full stop.
  std::string WhyItRemains(const Cause& cause) const;

 private:
  HardenedDefinition Replay(const HardenSteps& steps, const std::string& profile) const;
  Result<Report> Try(const Definition* edited, const std::string& only);
  bool LostEntrypoint(const Report& run) const;
  Status RunSteps();
  bool AddSteps();
  // As in "your job fails", or nothing.
  Result<std::string> WhatBreaks(const HardenSteps& steps);
  // Whether it took any back.
  Result<bool> TakeBackWhatBreaksTheJob();

  Definition original_;
  Trial trial_;
  // The steps point into them.
  std::deque<Report> runs_;
  HardenSteps steps_;
  // The latest sign that the sandbox works at all: a check that passed, and how many steps had been made by then.
  std::string vital_check_;
  size_t harmless_steps_ = 0;
  bool entrypoint_was_kept_ = false;
  // The last run replaced it, and the latest steps may be to blame.
  bool entrypoint_in_doubt_ = false;
  // The ids of the causes whose edits break the job, each with a sentence that says so.
  std::map<std::string, std::string> refused_;
};

}  // namespace cellcheck
