// The changes that an export makes to the host's files, as plain data, and the one way to reach those files.
#pragma once

#include <sys/stat.h>

#include <map>
#include <optional>
#include <string>

#include "core/os/fd.h"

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

}  // namespace cellcheck
