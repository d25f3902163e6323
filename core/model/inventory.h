// All that one cell has. The JSON report's `inventory` is this, field for field. Its text is untrusted.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/wire/operations/inventory.h"

namespace cellcheck {

// Where a mount comes from.
namespace origin {
inline constexpr const char* kKernel = "kernel";
// A file system of the cell's own, such as a tmpfs.
inline constexpr const char* kPrivate = "private";
inline constexpr const char* kWorkspace = "workspace";
inline constexpr const char* kImage = "image";
// One of the host's system folders, such as /usr.
inline constexpr const char* kSystem = "system";
inline constexpr const char* kMadeForCell = "made_for_cell";
inline constexpr const char* kHost = "host";
}  // namespace origin

// What becomes of a change to a writable place.
namespace fate {
inline constexpr const char* kGranted = "granted";
inline constexpr const char* kTemporary = "temporary";
// It is in the image or in a folder that was made for the cell, and that was still there afterwards.
inline constexpr const char* kOutlives = "outlives";
inline constexpr const char* kChangesHost = "changes_host";
inline constexpr const char* kUnknown = "unknown";
}  // namespace fate

struct Inventory {
  struct Mount {
    std::string target;
    // Its path on the host, where it has one. It may start with {workspace} or {kit}.
    OptionalText source;
    std::string type;
    Strings flags;
    std::string origin;
    bool folder = true;
    // The job can read or enter it.
    bool open = false;
    // Why the job may read it. Empty for one that nothing accounts for.
    OptionalText accepted;
    CELLCHECK_FIELDS(target, source, type, flags, origin, folder, open, accepted)
    bool operator==(const Mount&) const = default;
  };

  struct Place {
    std::string path;
    std::string mount;
    OptionalText on_host;
    std::string fate;
    // False for a writable mount that was too large to search. Nothing writable was found in it so far.
    bool confirmed = true;
    CELLCHECK_FIELDS(path, mount, on_host, fate, confirmed)
    bool operator==(const Place&) const = default;
  };

  struct Capabilities {
    Strings effective;
    Strings permitted;
    Strings inheritable;
    Strings bounding;
    Strings ambient;
    CELLCHECK_FIELDS(effective, permitted, inheritable, bounding, ambient)
    bool operator==(const Capabilities&) const = default;
  };

  struct Identity {
    JobIds inside;
    std::optional<JobIds> on_host;
    Capabilities capabilities;
    bool no_new_privs = false;
    bool seccomp = false;
    // Empty where no AppArmor or SELinux label confines the job, or none can be seen.
    OptionalText lsm_label;
    // Kinds, as in "net". Both are empty where they cannot be compared with the host's.
    Strings own_namespaces;
    Strings host_namespaces;
    CELLCHECK_FIELDS(inside, on_host, capabilities, no_new_privs, seccomp, lsm_label, own_namespaces, host_namespaces)
    bool operator==(const Identity&) const = default;
  };

  // Those of the cell's cgroups.
  struct Limits {
    std::optional<int64_t> cpu_millis;
    std::optional<int64_t> memory_mb;
    std::optional<int64_t> process_limit;
    CELLCHECK_FIELDS(cpu_millis, memory_mb, process_limit)
    bool operator==(const Limits&) const = default;
  };

  // "witnessed" if the mounts were seen from the host, and else "reported".
  std::string basis = "reported";
  // As isolation.kernel names it, where the stage can see it.
  OptionalText kernel;
  OptionalText working_folder;
  std::vector<Mount> mounts;
  std::vector<Place> writable_places;
  std::vector<DeviceNode> devices;
  std::vector<KernelPath> kernel_paths;
  Identity identity;
  std::vector<SeenVariable> variables;
  std::vector<SeenFile> files;
  NetworkView network;
  Limits limits;
  std::vector<InventoryGap> gaps;
  CELLCHECK_FIELDS(basis, kernel, working_folder, mounts, writable_places, devices, kernel_paths, identity, variables,
                   files, network, limits, gaps)
  bool operator==(const Inventory&) const = default;
};

Inventory::Capabilities CapabilitiesOf(const JobPowers& powers);

// The devices that every program may expect, such as /dev/null.
bool IsHarmlessDevice(const DeviceNode& device);

// The part of the gap that an inventory has if its run made no network sweep.
inline constexpr const char* kSweepPart = "sweep";

// For people: the lines of each part, under its title. Nothing in them is escaped yet.
std::vector<std::pair<std::string, Strings>> InventoryParts(const Inventory& inventory);
// The same as one printable text.
std::string InventoryText(const Inventory& inventory);

}  // namespace cellcheck
