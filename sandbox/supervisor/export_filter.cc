#include "sandbox/supervisor/export_filter.h"

#include <fcntl.h>
#include <unistd.h>

#include <climits>
#include <tuple>

#include "core/contract/path_rules.h"
#include "core/os/path.h"
#include "core/os/tree.h"
#include "sandbox/steps.h"

namespace cellcheck {
namespace {

constexpr size_t kLongestExportedPath = 1024;

ContractPaths RebasedToWorkspace(const ContractPaths& paths, ContractPath::Base base) {
  ContractPaths rebased;
  for (const ContractPath& path : paths) {
    if (path.base == base) rebased.push_back({.path = path.path, .folder = path.folder});
  }
  return rebased;
}

// Through a handle, since chmod would follow a link.
void SetModeInPlace(const TreeEntry& entry, mode_t mode) {
  const Result<Fd> handle = OpenAt(entry.folder, entry.name, O_PATH | O_NOFOLLOW);
  if (handle) chmod(PathOfDescriptor(handle->Get()).c_str(), mode);
}

}  // namespace

Result<TreeSnapshot> SnapshotTree(const std::string& root, ClosedFolders closed) {
  constexpr size_t kLongestKept = kLongestExportedPath + NAME_MAX + 1;
  TreeSnapshot snapshot;
  const auto note = [&](const TreeEntry& entry) {
    const size_t length = entry.path.size() <= kLongestKept ? entry.path.size() : entry.path.rfind('/', kLongestKept);
    timespec& latest = snapshot.emplace(entry.path.substr(0, length), entry.info).first->second.st_ctim;
    const timespec& changed = entry.info.st_ctim;
    if (std::tie(changed.tv_sec, changed.tv_nsec) > std::tie(latest.tv_sec, latest.tv_nsec)) latest = changed;
  };
  TRY(WalkTree(root, note, closed));
  return snapshot;
}

bool IsTooLongToExport(const std::string& path) { return path.size() > kLongestExportedPath; }

const struct stat* FindEntry(const TreeSnapshot& tree, const std::string& path) {
  const auto found = tree.find(path);
  return found == tree.end() ? nullptr : &found->second;
}

bool SameType(const struct stat& one, const struct stat& other) {
  return (one.st_mode & S_IFMT) == (other.st_mode & S_IFMT);
}

bool SameSizeAndTime(const struct stat& one, const struct stat& other) {
  return one.st_size == other.st_size && one.st_mtim.tv_sec == other.st_mtim.tv_sec &&
         one.st_mtim.tv_nsec == other.st_mtim.tv_nsec;
}

bool IsUnchanged(const TreeSnapshot& before, const std::string& path, const struct stat& now) {
  const auto seen = before.find(path);
  if (seen == before.end()) return false;
  const struct stat& then = seen->second;
  return then.st_ino == now.st_ino && then.st_mode == now.st_mode && SameSizeAndTime(then, now) &&
         then.st_ctim.tv_sec == now.st_ctim.tv_sec && then.st_ctim.tv_nsec == now.st_ctim.tv_nsec;
}

bool IsHostileName(const std::string& path) {
  return Printable(path) != path || path.find_first_of("\n\t") != std::string::npos || path.starts_with('-') ||
         Contains(path, "/-");
}

int64_t RoomAfter(const struct stat& info, int64_t room) { return room - info.st_size; }
mode_t ExportedMode(const struct stat& info) {
  return (info.st_mode & 0775) | (S_ISDIR(info.st_mode) ? S_IRWXU : S_IRUSR);
}

void ExportFilter::SetBase(ContractPath::Base base) {
  const Contract::Filesystem& paths = rules_.paths;
  contract_.filesystem = {.readonly_inputs = RebasedToWorkspace(paths.readonly_inputs, base),
                          .writable_paths = RebasedToWorkspace(paths.writable_paths, base),
                          .denied_paths = RebasedToWorkspace(paths.denied_paths, base),
                          .protected_paths = RebasedToWorkspace(paths.protected_paths, base)};
  if (paths.output_allowlist) contract_.filesystem.output_allowlist = RebasedToWorkspace(*paths.output_allowlist, base);
  contract_.cleanup.retain_outputs_only = true;
}

bool ExportFilter::Admit(const std::string& path, const struct stat& info, bool harmless_link) {
  // No mount can keep a job from making a new name that a glob guards.
  const ContractPath* guard = ProtectedBy(contract_.filesystem, {.path = path});
  if (guard == nullptr) guard = DeniedBy(contract_.filesystem, {.path = path});
  if (guard != nullptr) {
    outcome_.NoteDenial("export " + path + ": the contract guards " + guard->path);
    return false;
  }
  if (!S_ISDIR(info.st_mode) && !IsDeclared(path)) {
    outcome_.NoteDenial("export " + path + ": not in the allowlist");
    return false;
  }
  std::string objection = ObjectionTo(path, info, harmless_link);
  if (objection.empty() && S_ISDIR(info.st_mode)) return true;
  const bool too_large = room_ && steps_.room_after(info, *room_) < 0;
  const bool too_many = rules_.most_files && files_ >= *rules_.most_files;
  if (objection.empty() && (too_large || too_many)) {
    objection = too_large ? "larger than the contract allows" : "too many files";
    if (!Has(outcome_.limits, "output")) outcome_.limits.emplace_back("output");
  }
  if (!objection.empty()) {
    Refuse(path, objection);
    return false;
  }
  if (room_) room_ = steps_.room_after(info, *room_);
  outcome_.usage["exported_files"] = ++files_;
  return true;
}

void ExportFilter::Refuse(const std::string& path, const std::string& why) {
  outcome_.NoteDenial("export " + path + ": " + why);
  if (outcome_.refused_output.empty()) outcome_.refused_output = path + " (" + why + ")";
}

std::string ExportFilter::ObjectionTo(const std::string& path, const struct stat& info, bool harmless_link) const {
  if (IsTooLongToExport(path)) return "the path is too long";
  if (steps_.is_hostile_name(path)) return "an unsafe name";
  if (S_ISDIR(info.st_mode) || harmless_link) return "";
  if (S_ISLNK(info.st_mode)) return "a symbolic link";
  if (!S_ISREG(info.st_mode)) return "not a regular file";
  return info.st_nlink > 1 ? "a hard link" : "";
}

Status FilterInPlace(const std::string& workspace, const TreeSnapshot& before, const ExportRules& rules,
                     JobOutcome& outcome) {
  ExportFilter filter(rules, Steps::Sound(), outcome);
  filter.SetBase(ContractPath::Base::kWorkspace);
  // Judged before anything is removed, or removing one name of a hard link would clear the other.
  TreeSnapshot kept;
  for (const auto& [path, info] : TRY(SnapshotTree(workspace))) {
    const bool stays =
        !filter.IsWritable(path) || IsUnchanged(before, path, info) ||
        (S_ISDIR(info.st_mode) ? before.contains(path) || !rules.paths.output_allowlist : filter.Admit(path, info));
    for (std::string held = path; stays && !held.empty() && kept.emplace(held, info).second;) held = ParentOf(held);
  }
  Status removed;
  const Status walked = WalkTree(workspace, [&](const TreeEntry& entry) {
    if (!kept.contains(entry.path)) {
      const Status gone = RemoveTree(PathOfDescriptor(entry.folder) + "/" + entry.name);
      if (!gone) removed = While(entry.path, gone);
    } else if (S_ISREG(entry.info.st_mode) && (entry.info.st_mode & (S_ISUID | S_ISGID)) != 0 &&
               !IsUnchanged(before, entry.path, entry.info)) {
      SetModeInPlace(entry, ExportedMode(entry.info));
    }
  });
  return removed ? walked : removed;
}

}  // namespace cellcheck
