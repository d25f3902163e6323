// The changes that an export makes to the host's files, as plain data, and the one way to reach those files.
#pragma once

#include <sys/stat.h>

#include <map>
#include <optional>
#include <string>

#include "core/os/fd.h"
#include "core/os/text.h"
#include "sandbox/supervisor/export_filter.h"

namespace cellcheck {

struct HostChange {
  // As the contract would write the path.
  std::string name;
  // The entry in the volume.
  std::string source;
  // The type, size, mode and times of what is to be there. Absent for a removal.
  std::optional<struct stat> made;
  // The user's entry whose owner it takes, if there is one.
  std::optional<struct stat> owner;
  // Whether the job had a copy of the host's entry, and changed or removed that.
  bool had_copy = false;
  // That copy's number in the volume, which it keeps under any name.
  ino_t copy_inode = 0;
  // What is there now. FindCollisions fills it in.
  std::optional<struct stat> old;

  bool MakesFolder() const { return made && S_ISDIR(made->st_mode); }
  bool FindsFolder() const { return old && S_ISDIR(old->st_mode); }
  bool KeepsFolder() const { return MakesFolder() && FindsFolder(); }
};

// By absolute path, so a folder comes before its contents.
using HostChanges = std::map<std::string, HostChange>;

// These follow no link in any component. What lies behind a link is absent.
Result<Fd> OpenHostFolder(const std::string& path);
Result<std::optional<struct stat>> InspectHostEntry(const std::string& path);

// Makes the new entry under a name that must be free. A folder is made empty.
Status MakeChangedEntry(const HostChange& change, int folder, const std::string& name);

// Each says where and why.
struct Collisions {
  // The host changed, during the job, what the job changed too.
  Strings conflicts;
  // Something that the job never saw has been in the way all along.
  Strings obstacles;
};

// Holds the planned changes against the host as it is now. It changes nothing there.
// `seen` is the host before the job. Fills in `old`, and drops the changes that are already so.
Result<Collisions> FindCollisions(const TreeSnapshot& seen, HostChanges& changes);

// The error's code when the host changed a path after FindCollisions had looked at it.
inline constexpr int kChangedDuringCommit = ESTALE;

// Applies changes to the host, all of them or none.
//
// New files are first written in full under temporary names. Each step after that can be undone, since what it replaces
// or removes only moves to a temporary name. Those are deleted once the last step has worked.
//
// Works in a process of its own, which finishes even if this one is killed. This process must have one thread.
Status CommitChanges(const HostChanges& changes);

}  // namespace cellcheck
