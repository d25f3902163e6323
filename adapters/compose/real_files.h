// Keeps the user's real files from programs that are not probes, such as a sidecar or a lifecycle command.
#pragma once

#include <map>
#include <string>

#include "core/model/backend.h"
#include "core/os/mount_table.h"

namespace cellcheck {

class RealFiles {
 public:
  // From Backend::Gather: it notes which file systems are the machine's own.
  explicit RealFiles(const BackendContext& context);

  // A path with the same contents, whose changes are thrown away. Paths that overlap must come outermost first.
  // Sockets, devices and the kernel's own folders hold no files, and stand for themselves.
  Result<std::string> StandIn(const std::string& path);
  // Throws away all later changes at this very path, so that checks still see the real mount. Only a sealed stage can.
  Status Cover(const std::string& path);
  // overlayfs dates a file from its first change, and the inventory takes what is younger than a cell for the cell's
  // own. So call this, before the first cell, for each mounted path that may lie in a covered folder.
  Status Settle(const std::string& path) const;

 private:
  Result<std::string> FreshPath() const;
  bool IsReal(const MountEntry& mount) const;
  Status MountThrowawayView(const std::string& folder, const std::string& point);
  Status CoverOneMount(const std::string& path);

  bool sealed_;
  // The inventory counts what is in it as the host's.
  Result<std::string> folder_;
  Result<std::vector<MountEntry>> machine_mounts_;
  std::map<std::string, std::string> stand_ins_;
};

}  // namespace cellcheck
