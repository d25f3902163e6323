// The execution contract: what one run may use. Each key has a row in key_table.cc.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/os/text.h"

namespace cellcheck {

inline constexpr int kContractVersion = 1;

struct ContractPath {
  enum class Base { kWorkspace, kHome, kRoot };

  Base base = Base::kWorkspace;
  // Normalized and relative to the base; "" is the base itself.
  std::string path;
  bool folder = false;

  // Never fails; the reader rejects paths that leave their base.
  static ContractPath Parse(std::string_view text);
  // As a contract writes it: "output/", "./", "~/.ssh/", "/etc/app.conf".
  std::string Text() const;
  std::string OnHost(const std::string& workspace, const std::string& home) const;
  bool InWorkspace() const { return base == Base::kWorkspace; }
  // Whether `other` is this path or lies below it.
  bool Holds(const ContractPath& other) const;
  bool operator==(const ContractPath&) const = default;
};
using ContractPaths = std::vector<ContractPath>;

// The contract's keys, as reports name them.
namespace clause {
inline constexpr const char* kImage = "image";
inline constexpr const char* kUid = "identity.uid";
inline constexpr const char* kGid = "identity.gid";
inline constexpr const char* kKernel = "isolation.kernel";
inline constexpr const char* kProcesses = "isolation.processes";
inline constexpr const char* kIpc = "isolation.ipc";
inline constexpr const char* kSockets = "isolation.sockets";
inline constexpr const char* kPrivileges = "isolation.privileges";
inline constexpr const char* kSyscalls = "isolation.syscalls";
inline constexpr const char* kDevices = "isolation.devices";
inline constexpr const char* kSetIdPrograms = "isolation.setid_programs";
inline constexpr const char* kReadonlyRoot = "filesystem.readonly_root";
inline constexpr const char* kReadonlyInputs = "filesystem.readonly_inputs";
inline constexpr const char* kWritablePaths = "filesystem.writable_paths";
inline constexpr const char* kLateMounts = "filesystem.late_mounts";
inline constexpr const char* kDeniedWrites = "filesystem.denied_writes";
inline constexpr const char* kOutputOwner = "filesystem.output_owner";
inline constexpr const char* kExecutablePaths = "filesystem.executable_paths";
inline constexpr const char* kOutputAllowlist = "filesystem.output_allowlist";
inline constexpr const char* kHostReads = "filesystem.host_reads";
inline constexpr const char* kHostTemp = "filesystem.host_temp";
inline constexpr const char* kDeniedPaths = "filesystem.denied_paths";
inline constexpr const char* kProtectedPaths = "filesystem.protected_paths";
inline constexpr const char* kNetworkMode = "network.mode";
inline constexpr const char* kAllowedDomains = "network.allowed_domains";
inline constexpr const char* kAllowedCidrs = "network.allowed_cidrs";
inline constexpr const char* kDeniedTargets = "network.denied_targets";
inline constexpr const char* kInbound = "network.inbound";
inline constexpr const char* kOwnLoopback = "network.own_loopback";
inline constexpr const char* kCpuMillis = "resources.cpu_millis";
inline constexpr const char* kMemoryMb = "resources.memory_mb";
inline constexpr const char* kProcessLimit = "resources.process_limit";
inline constexpr const char* kDiskMb = "resources.disk_mb";
inline constexpr const char* kWallTimeSeconds = "resources.wall_time_seconds";
inline constexpr const char* kOutputBytes = "resources.output_bytes";
inline constexpr const char* kOpenFiles = "resources.open_files";
inline constexpr const char* kAddressSpaceMb = "resources.address_space_mb";
inline constexpr const char* kAllowedNames = "environment.allowed_names";
inline constexpr const char* kDeniedNames = "environment.denied_names";
inline constexpr const char* kAccount = "environment.account";
inline constexpr const char* kPty = "environment.pty";
inline constexpr const char* kCredentials = "credentials";
inline constexpr const char* kDestroyRuntime = "cleanup.destroy_runtime";
inline constexpr const char* kRetainOutputsOnly = "cleanup.retain_outputs_only";
}  // namespace clause

enum class KernelBoundary { kShared, kUserspace, kVm };
enum class NetworkMode { kDeny, kAllowlist, kOpen };

struct DeniedTarget {
  // A lower-case name, or an address without brackets.
  std::string host;
  uint16_t port = 0;
  bool operator==(const DeniedTarget&) const = default;
};

struct AllowedRange {
  // Canonical, with no bit set beyond the prefix, as in "10.1.0.0/16".
  std::string cidr;
  // Sorted. Empty means every port.
  std::vector<uint16_t> ports;
};

// A variable that the job receives (`name`), a broker that acts for it (`broker`, with its `actions`), or a `file`.
struct Credential {
  std::string name;
  std::string audience;
  std::string broker;
  Strings actions;
  // As the cell names it: absolute, or from `~/`.
  std::string file;
  // The variable holds a stand-in, which a proxy swaps for the secret in HTTPS requests to the host `audience`.
  bool placeholder = false;
  bool operator==(const Credential&) const = default;
};

struct Contract {
  struct Identity {
    std::optional<uint32_t> uid;
    std::optional<uint32_t> gid;
    bool caller = false;
  };
  // Each flag is true for `deny` and false for `any`.
  struct Isolation {
    KernelBoundary kernel = KernelBoundary::kShared;
    bool processes = true;
    bool ipc = true;
    bool sockets = true;
    bool privileges = true;
    bool syscalls = true;
    Strings devices;
    Strings setid_programs;
    bool operator==(const Isolation&) const = default;
  };
  struct Filesystem {
    bool readonly_root = true;
    ContractPaths readonly_inputs;
    ContractPaths writable_paths;
    // Folders. One that no writable path holds is scratch of the cell's own.
    ContractPaths executable_paths;
    // Paths or globs. Absent means everything in the writable paths.
    std::optional<ContractPaths> output_allowlist;
    bool allow_host_reads = false;
    bool allow_host_temp = false;
    ContractPaths denied_paths;
    ContractPaths protected_paths;
    bool late_mounts_readonly = false;
    bool denied_writes_fail = false;
    bool needs_known_owner = false;
  };
  struct Network {
    NetworkMode mode = NetworkMode::kDeny;
    // Lower case; "*.example.com" covers names below example.com, not example.com itself.
    Strings allowed_domains;
    std::vector<AllowedRange> allowed_cidrs;
    std::vector<DeniedTarget> denied_targets;
    bool allow_inbound = false;
    bool needs_own_loopback = false;
  };
  struct Resources {
    std::optional<int64_t> cpu_millis;
    std::optional<int64_t> memory_mb;
    std::optional<int64_t> process_limit;
    std::optional<int64_t> disk_mb;
    std::optional<int64_t> wall_time_seconds;
    std::optional<int64_t> output_bytes;
    // Floors, unlike the others.
    std::optional<int64_t> open_files;
    std::optional<int64_t> address_space_mb;
  };
  struct Cleanup {
    bool destroy_runtime = true;
    // The reader makes it true when it is absent and there is an allowlist.
    bool retain_outputs_only = false;
  };
  // Where it was read from, for messages and reports.
  struct Source {
    std::string file;
    // "network.mode" to its line, counted from 1.
    std::map<std::string, int> lines;
  };

  // `name@sha256:...` or another reference as written, or an absolute path.
  std::optional<std::string> image;
  Identity identity;
  Isolation isolation;
  Filesystem filesystem;
  Network network;
  Resources resources;
  std::optional<Strings> allowed_variables;
  Strings denied_variables;
  bool needs_account = false;
  bool needs_pty = false;
  std::vector<Credential> credentials;
  Cleanup cleanup;
  Source source;

  // Whether a write there is granted: inside a writable path, and not inside a read-only, protected or denied one.
  bool MayWrite(const ContractPath& path) const;
  // The allowed names, and those of the credentials.
  Strings DeclaredVariables() const;
  // Whether a file at this workspace path may remain after the run. In a glob, only `**` crosses folders.
  bool MayExport(const std::string& path) const;
};

}  // namespace cellcheck
