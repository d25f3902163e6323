// Builds the report outside the stage, from the events that the stage sends. It is whole at every moment: a check
// that has no result yet is inconclusive.
#pragma once

#include <vector>

#include "suites/engine/execute.h"

namespace cellcheck {

Record ResultEvent(int64_t index, const CheckResult& result);
Record TraitsEvent(const BackendTraits& traits);

class ReportBuilder {
 public:
  ReportBuilder(const RunSpec& spec, const BackendTraits& backend, const Checks& catalogue,
                const std::vector<Chosen>& chosen, const RunWatcher& watcher);

  const std::vector<const Check*>& ChecksToRun() const { return to_run_; }
  void Take(const Record& event);
  // The slow part of the provenance. Finish does it, unless it was done while the stage was busy.
  void AddDigests();
  Report Finish();

 private:
  void TakeResult(const Record& event);
  void AddSweepTo(Inventory& inventory) const;

  const RunWatcher& watcher_;
  const Clock::time_point started_ = Clock::now();
  Report report_;
  std::vector<const Check*> to_run_;
  // Places in the report.
  std::vector<size_t> sweeps_;
  size_t done_ = 0;
  std::string waiting_for_;
  std::string fault_;
  bool interrupted_ = false;
};

}  // namespace cellcheck
