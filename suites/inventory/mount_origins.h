// Where each of a cell's mounts comes from, and whether the contract or the list of harmless things accounts for it.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "core/model/inventory.h"
#include "core/os/mount_table.h"
#include "suites/engine/cell_fixture.h"

namespace cellcheck {

struct TracedMount {
  Inventory::Mount listed;
  MountQuestion question;
  // What becomes of a change in it. For fate::kOutlives, that is so only if `backing` is still there afterwards.
  std::string fate;
  std::string backing;
  FileIdentity backing_identity;
  // An overlay on its source, which the job's writes do not reach.
  bool layered = false;
  // A named volume that this cell was the first to use. If it stays, every later job gets it too.
  std::optional<FileIdentity> new_volume;
};

// `viewer` has the cell's mounts: its probe, or with `through_guest`, a userspace kernel's file server.
Result<std::vector<TracedMount>> TraceMounts(const CellFixture& fixture, pid_t viewer, bool through_guest,
                                             const std::vector<MountEntry>& host);

// By its type and place alone, for a VM or a cell on another machine.
TracedMount TraceReportedMount(const CellFixture& fixture, const InnerMount& mount, const std::string& working_folder,
                               bool in_guest);

// Whether a `credentials` entry of {file: PATH} covers this path in the cell.
bool IsDeclaredCredentialFile(const Contract& contract, const std::string& path);

}  // namespace cellcheck
