// Everything that the reference cell does, as plain data: contract -> Policy -> mechanisms that only read the Policy.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/contract/contract.h"
#include "core/os/result.h"
#include "sandbox/egress/gateway.h"
#include "sandbox/supervisor/rules.h"

namespace cellcheck {

inline constexpr const char* kDefaultSearchPath = "/usr/local/bin:/usr/bin:/bin";

// One step in building the cell's root. They are taken in order, so a later one covers an earlier one.
struct CellMount {
  enum class Kind {
    // The host's `source`, with the mounts below it.
    kBind,
    // `source` in the cell's volume, which dies with the cell and which the disk limit covers.
    kVolume,
    kProc,
    kTerminals,
    // A symbolic link to `source`.
    kLink,
    // A file whose text is `source`.
    kText,
    // The target is absent or unreadable, also if the host creates or replaces it later.
    kHide,
    // The target is unreadable, if it exists now.
    kCover,
    // The target is read-only, and cannot be created if it is missing.
    kProtect,
    // The target is read-only, if it exists now.
    kFreeze,
    // The target cannot be renamed or removed.
    kPin,
  };
  // Why it is there. The mechanisms do not read it.
  enum class Role {
    kSystem,
    kHostRoot,
    kHostTemp,
    kDevice,
    kProc,
    kKernelMask,
    kKernelControl,
    kScratch,
    kKit,
    kWorkspace,
    kInput,
    kWritable,
    kDenied,
    kProtected,
    // Another way to a denied or protected path: the target of a link, or another mount.
    kAlias,
    kPin,
    kExtra,
  };

  Kind kind = Kind::kBind;
  Role role = Role::kExtra;
  std::string source;
  std::string target;
  bool writable = false;
  // Whether a target that has to be made is a folder. A bind goes by its source.
  bool folder = true;
  bool devices = false;
  // Covers the sockets and FIFOs in a bind, which work in spite of a read-only mount.
  bool covers_sockets = false;
};

// A writable path that the job gets as a copy in the volume. What the export filter admits goes back afterwards.
struct VolumeCopy {
  ContractPath::Base base = ContractPath::Base::kWorkspace;
  std::string path;
  bool folder = true;
};

// As a workspace, it stands for an empty one: nothing can exist there.
inline constexpr const char* kNoWorkspace = "/dev/null/workspace";

// The host's paths.
struct CellPlaces {
  std::string workspace;
  // Where the workspace's exports go. Empty means nowhere.
  std::string output;
  std::string home;
  std::string kit;
  std::string kit_in_cell;
  // An unpacked image. Empty means the host's system folders.
  std::string root;
  // Changes that are not applied are saved in the first of these folders that can take them.
  Strings unapplied;
};

struct Policy {
  struct Root {
    std::vector<CellMount> mounts;
    std::vector<VolumeCopy> copies;
    // The folders that hold the mounts. It says nothing of the mounts themselves.
    bool writable = false;
    // Where the cell sees its workspace.
    std::string working_folder;
  };
  struct Identity {
    uint32_t uid = 0;
    uint32_t gid = 0;
    bool keeps_groups = false;
  };
  struct Syscalls {
    // By name, with any arguments. Without their names here, `socket`, `socketpair` and `clone` follow the rules below.
    Strings allowed;
    std::vector<int> socket_families;
    // One end of a datagram pair can send to any socket that the cell can name.
    bool datagram_pairs = true;
  };
  // What the job gets from the process that started the cell.
  struct Inheritance {
    // NAME=value.
    Strings set_variables;
    Strings passed_variables;
  };
  struct Limits {
    std::optional<int64_t> cpu_millis;
    std::optional<int64_t> memory_bytes;
    std::optional<int64_t> processes;
    std::optional<int64_t> disk_bytes;
    // A floor.
    std::optional<int64_t> open_files;
  };

  CellPlaces places;
  Strings command;
  // Off for root, which needs none. A helper that is not root and has none gets the stage's capabilities.
  bool user_namespace = true;
  Root root;
  Identity identity;
  Syscalls syscalls;
  Inheritance inheritance;
  Limits limits;
  SupervisorRules supervisor;
  GatewayRules gateway;
};

// Why the reference cell refuses this contract on any machine, if it does.
Status CheckClausesSupported(const Contract& contract);

// Looks at the host's files, so it belongs just before the launch. It leaves `supervisor.record` to the caller.
Result<Policy> PolicyFor(const Contract& contract, CellPlaces places, const Strings& command);

// Where the volume keeps the copy of a writable path.
std::string VolumePathOf(ContractPath::Base base, const std::string& path);

std::string PolicyToText(Policy policy);
Result<Policy> ParsePolicy(std::string_view text);

}  // namespace cellcheck
