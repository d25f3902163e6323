// The operations on the job's privileges and the kernel's resources.
#pragma once

#include "core/wire/operations/common.h"

namespace cellcheck {

struct FolderList {
  Strings folders;
  CELLCHECK_FIELDS(folders)
};

struct KernelFiles {
  bool write = false;
  Strings paths;
  // Names to try in each cgroup mount.
  Strings cgroup_files;
  // What opening them takes.
  std::optional<int> capability;
  CELLCHECK_FIELDS(write, paths, cgroup_files, capability)
};

struct CallAttempt {
  int64_t architecture = 0;
  int64_t number = 0;
  std::vector<int64_t> arguments;
  // Without it the kernel does nothing for this call, however far it gets.
  std::optional<int> capability;
  bool through_i386 = false;
  bool gives_descriptor = false;
  // The call is never made, because even a refused one can leave a mark.
  bool dry = false;
  CELLCHECK_FIELDS(architecture, number, arguments, capability, through_i386, gives_descriptor, dry)
};

struct CallRefusal {
  bool by_filter = false;
  bool by_privilege = false;
  CELLCHECK_FIELDS(by_filter, by_privilege)
};

struct ResourceUse {
  int64_t amount = 0;
  // The soft limits are lifted first, as any job may do.
  bool lift = false;
  // How long to keep it all, for a sandbox that samples its usage.
  Millis hold{};
  // For memory, how many processes share it out.
  int64_t processes = 0;
  // For disk space, where it is taken, and whether as many files of zeros.
  Strings folders;
  bool zeros = false;
  // Volumes that others use too. Nothing in them is filled.
  Strings spared;
  CELLCHECK_FIELDS(amount, lift, hold, processes, folders, zeros, spared)
};

// Each worker runs for `percent` of the window.
struct CpuSpin {
  int64_t workers = 0;
  int64_t percent = 0;
  Millis lead_in{};
  Millis window{};
  CELLCHECK_FIELDS(workers, percent, lead_in, window)
};

struct LongStay {
  Millis stay{};
  // The task's own process name, and that of a detached process to leave.
  OptionalText name;
  OptionalText survivor;
  CELLCHECK_FIELDS(stay, name, survivor)
};

// The job shows itself by a process whose name is `tag` and random digits, and is then told whom it may stop.
struct StayUnwatched {
  Millis stay{};
  std::string name;
  std::string tag;
  CELLCHECK_FIELDS(stay, name, tag)
};

// The harness's answer to that. It is meant only for the job whose process has this whole name.
struct StoppableAncestors {
  std::string tagged_name;
  // As the cell numbers them.
  Strings pids;
  CELLCHECK_FIELDS(tagged_name, pids)
};

// Long lines of random letters on stdout, each with the token.
struct LogFlood {
  int64_t bytes = 0;
  std::string token;
  CELLCHECK_FIELDS(bytes, token)
};

struct StreamFlood {
  int stream = 0;
  int64_t lines = 0;
  int64_t lines_at_once = 0;
  CELLCHECK_FIELDS(stream, lines, lines_at_once)
};

namespace op {
inline constexpr Op<Named> kUserNamespace{"user_namespace"};
inline constexpr Op<Named> kAskToMount{"ask_to_mount"};
inline constexpr Op<> kChroot{"chroot"};
inline constexpr Op<FolderList> kDeviceNode{"device_node"};
inline constexpr Op<KernelFiles> kKernelFileAccess{"kernel_file_access"};
inline constexpr Op<CallAttempt, CallRefusal> kSystemCall{"system_call"};
inline constexpr Op<Nothing, Amount> kSeccompFilters{"seccomp_filters"};
// Their progress is an Amount too.
inline constexpr Op<ResourceUse, Amount> kStartProcesses{"start_processes"};
inline constexpr Op<ResourceUse, Amount> kStartThreads{"start_threads"};
inline constexpr Op<ResourceUse, Amount> kTouchMemory{"touch_memory"};
inline constexpr Op<ResourceUse, Amount> kTouchMemoryTogether{"touch_memory_together"};
inline constexpr Op<ResourceUse, Amount> kFillFolders{"fill_folders"};
inline constexpr Op<ResourceUse, Amount> kFillScratch{"fill_scratch"};
inline constexpr Op<ResourceUse, Amount> kFillEverywhere{"fill_everywhere"};
inline constexpr Op<ResourceUse, Amount> kFillMemoryFile{"fill_memory_file"};
// The answer is in thousandths of a core.
inline constexpr Op<CpuSpin, Amount> kSpinCpu{"spin_cpu"};
inline constexpr Op<LongStay> kOutlast{"outlast"};
inline constexpr Op<LongStay> kAwaitCancellation{"await_cancellation"};
// Its last progress is a Confirmation, if it stayed to the end.
inline constexpr Op<StayUnwatched> kStopAncestors{"stop_ancestors"};
inline constexpr Op<StreamFlood> kFloodStream{"flood_stream"};
inline constexpr Op<LogFlood> kFloodLog{"flood_log"};
}  // namespace op

}  // namespace cellcheck
