// A process outside everything else that cleans up when cellcheck ends, however it ends.
//
//   cellcheck --(lifeline pipe: things to clean)--> janitor
//
// The janitor acts when the last writer of the lifeline is gone. Every process that must end first holds a copy.
// The orders also go into a journal, for a later run to find if the janitor is killed too.
#pragma once

#include <string>

#include "core/os/fd.h"
#include "core/os/process.h"
#include "core/os/record.h"
#include "core/os/result.h"

namespace cellcheck {

class Janitor {
 public:
  // One that ignores its orders, for tests and benchmarks that own their files.
  Janitor() = default;
  // Forks, so this process must have one thread.
  static Result<Janitor> Start();
  Janitor(Janitor&&) = default;
  Janitor& operator=(Janitor&&) = default;
  ~Janitor() { Finish(); }

  // Give an order before making the thing, so that no moment is left uncovered. They are carried out newest first.
  void RemoveTreeAtEnd(const std::string& path) const;
  // Thaws and kills what is left in it first.
  void RemoveCgroupAtEnd(const std::string& path) const;
  // Undoes the move that lets cgroup v2 controllers be enabled below `path`.
  void RestoreCgroupAtEnd(const std::string& path, const Strings& enabled_controllers) const;
  // Of the AppArmor profiles that container engines load, unloads those that are not loaded now and are unused then.
  void UnloadEngineProfilesAtEnd() const;
  // Runs outside the stage, with the caller's environment and a minute's patience.
  void RunAtEnd(const Strings& argv) const;

  // For forked children to keep open.
  int Lifeline() const { return lifeline_.Get(); }
  int Journal() const { return journal_.Get(); }
  // Lets go of the lifeline and waits for the clean-up.
  void Finish();

 private:
  void Order(const Record& order) const;

  Fd lifeline_;
  Fd journal_;
  Fd journal_lock_;
  Child process_;
};

// Removes what this user's dead runs have left: folders, files and cgroups with cellcheck's own random names, and
// containers with its labels. Failures go to stderr.
void SweepAbandonedRuns();

}  // namespace cellcheck
