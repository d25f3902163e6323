// The cell's volume: one memory file system that holds all that the job can write, so one size bounds it.
// The supervisor keeps it open, and reads it after the last process of the cell is gone.
#pragma once

#include <string>

#include "adapters/builtin/mount_calls.h"
#include "adapters/builtin/policy.h"
#include "adapters/supervisor/export_filter.h"

namespace cellcheck {

class Volume {
 public:
  // Copies the writable paths in.
  static Result<Volume> Create(const Policy& policy);

  int Mount() const { return system_.mount.Get(); }
  // A path that leads into it, for this process.
  std::string PathTo(const std::string& inner) const;
  // What was copied in below VolumePathOf(base, "").
  const TreeSnapshot& Copied(ContractPath::Base base) const;

  // From now on the job may add this much. Call it once the root is built, so that the root does not count.
  Status Bound(int64_t bytes);
  // Notes the most that was used, and whether it ran full.
  void Sample(JobOutcome& outcome) const;

 private:
  NewFileSystem system_;
  std::map<ContractPath::Base, TreeSnapshot> copied_;
  std::optional<int64_t> used_when_bound_;
};

// An empty folder, or an empty file that IsPlaceholder recognizes.
Status MakePlaceholder(int parent, const std::string& path, bool folder);
bool IsPlaceholder(const struct stat& info);
Status MakeVolumeFolders(int volume, const std::string& path, const Policy::Identity& owner);
Status GiveTo(const Policy::Identity& owner, int parent, const std::string& path);
// Keeps holes.
Status CopyFileBytes(int from, int to, off_t size);

}  // namespace cellcheck
