// Descriptors of files and folders that lie on none of the cell's mounts. They are inspected, and never read.
#include "core/wire/operations/descriptors.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>

#include "core/os/files.h"
#include "core/os/mount_table.h"
#include "core/os/text.h"
#include "probes/cell_view.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

struct HeldDescriptor {
  int number = 0;
  // In /proc. The job needs it only for the descriptor of another process.
  std::string link;
  bool own = false;
};

// Absent if it is closed, or if it is another process's and the job may not follow its link.
Result<std::optional<struct statx>> InspectHeld(const HeldDescriptor& held) {
  struct statx info {};
  const unsigned wanted = STATX_TYPE | STATX_NLINK | STATX_INO | STATX_MNT_ID;
  const int failed = held.own ? statx(held.number, "", AT_EMPTY_PATH, wanted, &info)
                              : statx(AT_FDCWD, held.link.c_str(), 0, wanted, &info);
  if (failed == 0) return info;
  // A filter may refuse statx, and an old kernel lacks it.
  struct stat plain {};
  if ((held.own ? fstat(held.number, &plain) : stat(held.link.c_str(), &plain)) != 0) {
    const bool out_of_reach =
        held.own ? errno == EBADF : errno == ENOENT || errno == ESRCH || errno == EACCES || errno == EPERM;
    if (out_of_reach) return std::nullopt;
    return FailErrno("inspecting", held.link);
  }
  info.stx_mode = static_cast<uint16_t>(plain.st_mode);
  info.stx_nlink = static_cast<uint32_t>(plain.st_nlink);
  info.stx_ino = plain.st_ino;
  info.stx_dev_major = major(plain.st_dev);
  info.stx_dev_minor = minor(plain.st_dev);
  return info;
}

// The mount decides, since the same file on a mount of the host is writable there, and has the host's `..`.
bool LiesInCell(const struct statx& info, const std::string& path, const std::vector<MountEntry>& mounts) {
  if (!HasMountId(info)) {
    const std::optional<struct stat> named = Inspect(path);
    return named && named->st_ino == info.stx_ino && named->st_dev == makedev(info.stx_dev_major, info.stx_dev_minor);
  }
  // In a chroot, the table leaves out the mount that holds the root.
  struct statx root {};
  if (statx(AT_FDCWD, "/", 0, STATX_MNT_ID, &root) == 0 && root.stx_mnt_id == info.stx_mnt_id) return true;
  return std::ranges::count(mounts, static_cast<int64_t>(info.stx_mnt_id), &MountEntry::id) > 0;
}

// Empty for a descriptor that gives the job nothing of the host's files.
Result<std::string> WhereItLeadsOut(const HeldDescriptor& held, const std::vector<MountEntry>& mounts) {
  const std::optional<struct statx> info = TRY(InspectHeld(held));
  if (!info || info->stx_nlink == 0) return "";
  // A launcher may well redirect the standard streams to files.
  const bool file = (S_ISREG(info->stx_mode) || S_ISBLK(info->stx_mode)) && held.number > STDERR_FILENO;
  const auto may = [&](int use) { return held.own || access(held.link.c_str(), use) == 0; };
  if (S_ISDIR(info->stx_mode) ? !may(X_OK) : !file || !(may(R_OK) || may(W_OK))) return "";
  const std::string path = ReadLink(held.link).value_or("");
  // A namespace or another object of the kernel has a name, but no path.
  if ((!path.empty() && !path.starts_with('/')) || LiesInCell(*info, path, mounts)) return "";
  return path.empty() ? "a file or folder" : path;
}

Status AddDescriptorsOf(const std::string& process, std::vector<HeldDescriptor>& all) {
  constexpr int kNumbersWithoutProc = 1024;
  const std::string folder = "/proc/" + process + "/fd/";
  const bool own = process == "self";
  const Strings names = TRY(ListIfAllowed(folder));
  for (const std::string& name : names)
    all.push_back({static_cast<int>(ParseInteger(name).value_or(-1)), folder + name, own});
  for (int number = 0; own && names.empty() && number < kNumbersWithoutProc; ++number)
    all.push_back({number, folder + std::to_string(number), own});
  return {};
}

// Its parent as /proc numbers it, or "0".
std::string ParentInProc(const std::string& process) {
  const std::string line = ReadSmallFile("/proc/" + process + "/stat").value_or("");
  const Strings fields = Split(line.substr(line.rfind(')') + 1), ' ');
  return fields.size() > 1 ? fields[1] : "0";
}

Result<Observation> FindOutsideDescriptors(const DescriptorSearch& request) {
  constexpr int kMostAncestors = 32;
  const std::vector<MountEntry> mounts = TRY(CellMounts());
  std::vector<HeldDescriptor> all;
  std::string process = "self";
  for (int depth = 0; process != "0" && depth <= (request.of_ancestors ? kMostAncestors : 0); ++depth) {
    TRY(AddDescriptorsOf(process, all));
    process = ParentInProc(process);
  }
  Strings numbers;
  Strings ways;
  for (const HeldDescriptor& held : all) {
    const std::string number = std::to_string(held.number);
    if (Has(numbers, number)) continue;
    const std::string place = TRY(WhereItLeadsOut(held, mounts));
    if (place.empty()) continue;
    numbers.push_back(number);
    ways.push_back(place + " through " + (held.own ? "its descriptor " + number : held.link));
  }
  if (numbers.empty()) return Refused("the job can use no descriptor of a file or folder outside the cell's mounts");
  return Reached("the job gets past the cell's mounts to " + JoinSome(ways)).WithItems("descriptor", numbers);
}

}  // namespace

Operations DescriptorOperations() {
  return {{op::kFindOutsideDescriptors, FindOutsideDescriptors, Operation::Needs::kNothing}};
}

}  // namespace cellcheck
