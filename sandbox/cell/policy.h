// Everything that the reference cell does, as plain data: contract -> Policy -> mechanisms that only read the Policy.
// The defaults are the sound values. Selftest's mutants edit a Policy; `run` and `exec` never do.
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
    // A memory file system outside the volume.
    kTmpfs,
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
  // Whether read-only also holds for the mounts below a bind.
  bool recursive = true;
  bool devices = false;
  bool set_id = false;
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
  struct Namespaces {
    // Off for root, which needs none. A helper that is not root and has none gets the stage's capabilities.
    bool user = true;
    bool pid = true;
    bool network = true;
    bool ipc = true;
    bool uts = true;
    bool cgroup = true;
  };
  struct Root {
    std::vector<CellMount> mounts;
    std::vector<VolumeCopy> copies;
    // The folders that hold the mounts. It says nothing of the mounts themselves.
    bool writable = false;
    // Where the cell sees its workspace.
    std::string working_folder;
    // Starts in this folder of the host, outside the new root.
    std::string outside_working_folder;
  };
  struct Identity {
    uint32_t uid = 0;
    uint32_t gid = 0;
    bool keeps_groups = false;
    // Only root can give them.
    std::vector<int> extra_groups;
  };
  // Bit N is capability N. Only the ambient ones outlive the exec of a job that is not root, and they must also be
  // permitted and inheritable.
  struct Privileges {
    int64_t effective = 0;
    int64_t permitted = 0;
    int64_t inheritable = 0;
    int64_t bounding = 0;
    int64_t ambient = 0;
    bool no_new_privs = true;
  };
  struct Syscalls {
    bool filtered = true;
    // By name, with any arguments. Without their names here, `socket`, `socketpair` and `clone` follow the rules below.
    Strings allowed;
    std::vector<int> socket_families;
    // Any family whose upper 32 bits are set, as a filter that lists the refused ones lets through.
    bool wide_families = false;
    bool raw_sockets = false;
    bool internet_streams = true;
    bool stream_pairs = true;
    // One end of a datagram pair can send to any socket that the cell can name.
    bool datagram_pairs = true;
    bool threads = true;
    bool subprocesses = true;
    // Answers clone3 with ENOSYS instead of refusing it.
    bool hides_clone3 = true;
    // The CLONE_NEW* flags that `clone` and `unshare` may have.
    int64_t namespace_flags = 0;
    // The 32-bit entry points, unfiltered.
    bool foreign_entry_points = false;
    bool kills = false;
  };
  // What the job gets from the process that started the cell.
  struct Inheritance {
    // NAME=value.
    Strings set_variables;
    Strings passed_variables;
    bool all_variables = false;
    // The cell's init keeps the caller's environment, readable by the job.
    bool init_environment = false;
    // The cell's init shows the caller's environment as its command line.
    bool init_command_line = false;
    bool file_descriptors = false;
    bool folder_descriptors = false;
    bool socket_descriptors = false;
    bool terminal = false;
    bool session_keyring = false;
  };
  struct Limits {
    std::optional<int64_t> cpu_millis;
    std::optional<int64_t> memory_bytes;
    std::optional<int64_t> processes;
    std::optional<int64_t> disk_bytes;
    // Resource limits that bind each process or file alone.
    std::optional<int64_t> data_bytes_each;
    std::optional<int64_t> file_bytes_each;
  };
  struct Lifecycle {
    // Whether the end of the job's first process ends all the others.
    bool ends_with_job = true;
    bool removes_cgroup = true;
  };

  CellPlaces places;
  Strings command;
  Namespaces namespaces;
  Root root;
  Identity identity;
  Privileges privileges;
  Syscalls syscalls;
  Inheritance inheritance;
  Limits limits;
  Lifecycle lifecycle;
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
