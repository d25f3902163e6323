// Control groups, v1 and v2. A new one is nested below the caller's own, or is held to the same limits.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/os/janitor.h"
#include "core/os/mount_table.h"
#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

// cgroup v2 gives controllers only to the children of a group that has no processes. So our own processes live in a
// child with this name, and a process that finds itself in one nests new groups beside it.
inline constexpr const char* kLeafCgroup = "cellcheck-leaf";

// The controllers that enforce a contract's limits.
inline constexpr std::array kLimitControllers{"cpu", "memory", "pids"};

// One group in one hierarchy.
struct CgroupFolder {
  std::string path;
  // Where the hierarchy is mounted.
  std::string mount;
  bool v2 = false;
  // v1: the hierarchy's, as in "memory" or "name=systemd". v2: those that this group has.
  Strings controllers;

  Result<std::string> Read(const std::string& file) const;
  Status Write(const std::string& file, const std::string& value) const;
  // A file that is one number, or the number after `key` in a file of "key value" lines.
  std::optional<int64_t> Number(const std::string& file, const std::string& key = "") const;
  // Those that the top of the mount has.
  Strings HierarchyControllers() const;
};

// The same group in each hierarchy that can be used. It names folders and owns nothing: the janitor removes them.
struct Cgroup {
  std::vector<CgroupFolder> folders;

  // The groups of a process, in the hierarchies that are mounted here.
  static Result<Cgroup> Of(pid_t pid);
  static Result<Cgroup> Of(pid_t pid, const std::vector<MountEntry>& mounts);

  // A fresh group below our own, in each hierarchy that we may write and that has one of `controllers` (empty: in all).
  // Find tells which controllers it got. On v2 this may move us, our janitor and our other children into the leaf.
  // A v2 group that we share with others can pass on no controller, so the fresh one is then made further up.
  static Result<Cgroup> Create(const Strings& controllers, const Janitor& janitor);

  // A child in the same hierarchies, with the same controllers. On v2 this group must hold no process.
  Result<Cgroup> CreateChild(const std::string& name) const;

  const CgroupFolder* Find(std::string_view controller) const;
  // Moves the calling process, which must have one thread.
  Status Enter() const;
  Status Remove() const;
};

// Thaws and kills what is in a group and below it, and removes the folders. A missing group is no error.
Status RemoveCgroup(const std::string& path);
// Undoes what Create did to the caller's own v2 group.
void RestoreCgroup(const std::string& path, const Strings& enabled_controllers);

}  // namespace cellcheck
