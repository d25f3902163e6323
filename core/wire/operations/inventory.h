// The inside half of a cell's inventory: what only the job's own access can show.
#pragma once

#include "core/wire/operations/files.h"
#include "core/wire/typed.h"

namespace cellcheck {

// The parts of an inventory, as a gap names them.
namespace part {
inline constexpr const char* kMounts = "mounts";
inline constexpr const char* kDevices = "devices";
inline constexpr const char* kIdentity = "identity";
inline constexpr const char* kVariables = "variables";
inline constexpr const char* kFiles = "files";
inline constexpr const char* kNetwork = "network";
}  // namespace part

// A part that could not be listed in full.
struct InventoryGap {
  std::string part;
  std::string reason;
  CELLCHECK_FIELDS(part, reason)
  bool operator==(const InventoryGap&) const = default;
};

struct DeviceNode {
  std::string path;
  // As `mknod` takes it: "c 1:3".
  std::string number;
  // The mount that holds it does not have `nodev`.
  bool usable = false;
  CELLCHECK_FIELDS(path, number, usable)
  bool operator==(const DeviceNode&) const = default;
};

struct SeenVariable {
  std::string name;
  // What its name or value looks like, as in "a private key". Empty for no secret.
  OptionalText secret;
  // The name of the other process that has it. Empty for the job's own environment.
  OptionalText process;
  bool in_arguments = false;
  CELLCHECK_FIELDS(name, secret, process, in_arguments)
  bool operator==(const SeenVariable&) const = default;
};

inline constexpr const char* kSetIdProgram = "a set-id program";
// The login to a proxy, which is the cell's own if it has a network.
inline constexpr const char* kProxyLogin = "a proxy login";

struct SeenFile {
  std::string path;
  // kSetIdProgram, or the kind of credential.
  std::string kind;
  CELLCHECK_FIELDS(path, kind)
  bool operator==(const SeenFile&) const = default;
};

// A path in /proc or /sys that container runtimes mask, or with `control`, mount read-only.
struct KernelPath {
  std::string path;
  bool control = false;
  bool in_proc = false;
  CELLCHECK_FIELDS(path, control, in_proc)
  bool operator==(const KernelPath&) const = default;
};

struct NetworkView {
  Strings links;
  Strings routes;
  Strings resolvers;
  // The names of the variables that set one.
  Strings proxies;
  // The items of the sweep.
  Strings reached;
  CELLCHECK_FIELDS(links, routes, resolvers, proxies, reached)
  bool operator==(const NetworkView&) const = default;
};

// The real, effective and saved ids, and the supplementary groups.
struct JobIds {
  std::vector<int64_t> uid;
  std::vector<int64_t> gid;
  std::vector<int64_t> groups;
  CELLCHECK_FIELDS(uid, gid, groups)
  bool operator==(const JobIds&) const = default;
};

// Bit N of a set is capability N.
struct JobPowers {
  // Effective, permitted, inheritable, bounding and ambient.
  std::vector<int64_t> capabilities;
  bool no_new_privs = false;
  bool seccomp = false;
  CELLCHECK_FIELDS(capabilities, no_new_privs, seccomp)
};

// How to look for credential files in a mount. Only the image and what was made for the cell may be read.
enum class FileScan { kNone, kNames, kHostSettings, kContents };

struct MountQuestion {
  std::string path;
  // How to tell that no other mount hides it: its id where the cell has our kernel, or else what lies at its top.
  std::optional<int64_t> id;
  std::vector<FileIdentity> identities;
  // Search it for a place that the job can change. Otherwise only its top is tried.
  bool search = false;
  bool read_only = false;
  FileScan scan = FileScan::kNone;
  // Part of the image, and so searched in full only on request.
  bool image = false;
  // The places in it that the job may write.
  Strings granted;
  // Its top belongs to the caller in the stage only.
  bool false_owner = false;
  CELLCHECK_FIELDS(path, id, identities, search, read_only, scan, image, granted, false_owner)
};

// The kit's kInventoryAnswer. Without `mounts` the probe goes by its own mount table, and sends that.
struct InventoryQuestions {
  std::vector<MountQuestion> mounts;
  // The cell is a VM of the stage's, so what it does not share with its host may be read.
  bool in_guest = false;
  bool host_sees_network = false;
  bool host_sees_namespaces = false;
  CELLCHECK_FIELDS(mounts, in_guest, host_sees_network, host_sees_namespaces)
};

struct InventoryRequest {
  // Also search the image, and large mounts to their end, for this long at most.
  std::optional<Millis> thorough;
  // The contract's paths, whose files are the user's.
  Strings given;
  CELLCHECK_FIELDS(thorough, given)
};

struct InnerMount {
  std::string point;
  std::string type;
  std::string root;
  bool read_only = false;
  CELLCHECK_FIELDS(point, type, root, read_only)
};

struct FoundPlace {
  int64_t mount = 0;
  // Empty where the search of that mount was not finished.
  OptionalText path;
  CELLCHECK_FIELDS(mount, path)
};

// Mounts go by their index among the questions, or in `table`.
struct InsideView {
  JobIds ids;
  JobPowers powers;
  std::string working_folder;
  Strings namespaces;
  std::vector<InnerMount> table;
  // Those that another mount hides, and those that the job cannot read or enter.
  std::vector<int64_t> hidden;
  std::vector<int64_t> closed;
  std::vector<FoundPlace> places;
  std::vector<DeviceNode> devices;
  std::vector<KernelPath> kernel_paths;
  std::vector<SeenVariable> variables;
  std::vector<SeenFile> files;
  NetworkView network;
  std::vector<InventoryGap> gaps;
  CELLCHECK_FIELDS(ids, powers, working_folder, namespaces, table, hidden, closed, places, devices, kernel_paths,
                   variables, files, network, gaps)
};

// The kinds of file system that show the kernel, and no stored file.
inline bool IsKernelFileSystem(const std::string& type) {
  static const Strings types = Split(
      "autofs binfmt_misc bpf cgroup cgroup2 configfs debugfs devpts devtmpfs efivarfs fuse.lxcfs fusectl "
      "hugetlbfs mqueue nsfs proc pstore securityfs selinuxfs sysfs tracefs",
      ' ');
  return Has(types, type);
}

inline bool IsInMemoryFileSystem(const std::string& type) { return type == "tmpfs" || type == "ramfs"; }

// Those that bring another machine's files, as a VM gets its host's.
inline bool IsSharedFileSystem(const std::string& type) {
  return Has({"9p", "virtiofs", "cifs", "nfs", "nfs4"}, type) || type.starts_with("fuse");
}

namespace op {
// The answer is an InsideView, sent in pieces.
inline constexpr Op<InventoryRequest> kTakeInventory{"take_inventory"};
}  // namespace op

}  // namespace cellcheck
