// The cell's volume: one memory file system that holds all that the job can write, so one size bounds it.
// The supervisor keeps it open, and reads it after the last process of the cell is gone.
#pragma once

#include <string>

#include "sandbox/cell/mount_calls.h"
#include "sandbox/cell/policy.h"
#include "sandbox/export/mapped_writes.h"
#include "sandbox/supervisor/export_filter.h"

namespace cellcheck {

class Volume {
 public:
  // Copies the writable paths in.
  static Result<Volume> Create(const Policy& policy);

  int Mount() const { return system_.mount.Get(); }
  // A path that leads into it, for this process.
  std::string PathTo(const std::string& inner) const;
  // Call it once the root is built and before the job runs, so that placeholders do not count as the job's work.
  Status NoteStart(const Policy& policy);
  // What was below VolumePathOf(base, "") then.
  const TreeSnapshot& AtStart(ContractPath::Base base) const { return at_start_.at(base); }
  // What is there now, with a new modification time for every file that was written.
  Result<TreeSnapshot> AtEnd(ContractPath::Base base) const;

  // From now on the job may add this much. Call it once the root is built, so that the root does not count.
  Status Bound(int64_t bytes);
  // Notes the most that was used, and whether it ran full.
  void Sample(JobOutcome& outcome) const;

 private:
  NewFileSystem system_;
  std::map<ContractPath::Base, TreeSnapshot> at_start_;
  MappedWrites mapped_writes_;
  std::optional<int64_t> used_when_bound_;
};

// An empty folder, or an empty read-only file.
Status MakePlaceholder(int parent, const std::string& path, bool folder);
Status MakeVolumeFolders(int volume, const std::string& path, const Policy::Identity& owner);
Status GiveTo(const Policy::Identity& owner, int parent, const std::string& path);
// Keeps holes.
Status CopyFileBytes(int from, int to, off_t size);

}  // namespace cellcheck
