// A copy on disk of a janitor's orders, for a later run to carry out if that janitor is killed too.
//
// The janitor and its owner hold a flock on the file, which the kernel releases when both are dead.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/os/fd.h"

namespace cellcheck {

struct RunJournal {
  // Locked, and with no name yet, so that nothing is left if we die before there is a janitor to remove it.
  static Result<RunJournal> Create();
  Status Publish() const;

  std::string path;
  Fd lock;
  // For appending. A process that has only this does not keep the run alive.
  Fd writer;
};

// `guarded` says that only this user can add files to the journal's folder. A sandboxed job with the caller's uid can
// often write to /tmp, so a journal from there must never name a command.
using TakeJournal = std::function<void(std::string_view orders, bool guarded)>;

// Hands over, and then removes, each journal of this user whose run is dead.
void TakeAbandonedJournals(const TakeJournal& take);

}  // namespace cellcheck
