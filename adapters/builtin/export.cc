#include "adapters/builtin/export.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "core/files.h"
#include "core/path.h"
#include "core/token.h"

namespace cellcheck {
namespace {

class TreeExport {
 public:
  TreeExport(const Policy& policy, ContractPath::Base base, const Volume& volume, int destination, ExportFilter& filter)
      : policy_(policy),
        base_(base),
        source_(volume.PathTo(VolumePathOf(base, ""))),
        before_(volume.Copied(base)),
        destination_(destination),
        filter_(filter) {}

  Status Run() {
    TreeSnapshot after = TRY(SnapshotTree(source_));
    FollowLinksIfAsked(after);
    if (base_ != ContractPath::Base::kWorkspace || policy_.places.output == policy_.places.workspace) RemoveGone(after);
    for (const auto& [path, info] : after) {
      if (IsPlaceholder(info) || IsUnchanged(before_, path, info) || S_ISDIR(info.st_mode)) continue;
      if (filter_.Admit(path, info)) TRY(While("exporting " + path, Write(path, info)));
    }
    return {};
  }

 private:
  void FollowLinksIfAsked(TreeSnapshot& tree) const {
    using Links = ExportRules::Links;
    const Links links = policy_.supervisor.exports.links;
    if (links != Links::kFollowFiles && links != Links::kFollowFolders) return;
    for (auto& [path, info] : tree) {
      struct stat behind {};
      if (!S_ISLNK(info.st_mode) || stat(JoinPath(source_, path).c_str(), &behind) != 0) continue;
      if (links == Links::kFollowFiles && S_ISREG(behind.st_mode)) info = behind;
      if (links != Links::kFollowFolders) continue;
      for (const std::string& name : ListFolder(JoinPath(source_, path)).value_or(Strings{})) {
        const std::optional<struct stat> entry = Inspect(JoinPath(source_, JoinPath(path, name)));
        if (entry && S_ISREG(entry->st_mode)) tree.emplace(JoinPath(path, name), *entry);
      }
    }
  }

  void RemoveGone(const TreeSnapshot& after) const {
    for (auto entry = before_.rbegin(); entry != before_.rend(); ++entry) {
      const bool was_folder = S_ISDIR(entry->second.st_mode);
      const auto now = after.find(entry->first);
      if ((now != after.end() && S_ISDIR(now->second.st_mode) == was_folder) || !filter_.IsDeclared(entry->first))
        continue;
      const Result<Fd> parent = OpenFolder(ParentOf(entry->first), false);
      if (parent) unlinkat(parent->Get(), NameOf(entry->first).c_str(), was_folder ? AT_REMOVEDIR : 0);
    }
  }

  // A link is followed only on the way to a folder outside the workspace that the contract itself names.
  Result<Fd> OpenFolder(const std::string& path, bool create) const {
    if (path.empty()) return OpenAt(destination_, ".", O_PATH);
    const Fd parent = TRY(OpenFolder(ParentOf(path), create));
    if (create) mkdirat(parent.Get(), NameOf(path).c_str(), 0777);
    const auto leads_to = [&](const VolumeCopy& copy) { return copy.base == base_ && IsWithin(copy.path, path); };
    const bool named = base_ != ContractPath::Base::kWorkspace &&
                       std::any_of(policy_.root.copies.begin(), policy_.root.copies.end(), leads_to);
    return OpenAt(parent.Get(), NameOf(path), O_PATH | O_DIRECTORY | (named ? 0 : O_NOFOLLOW));
  }

  // Under another name first, so that a reader sees the old file or the whole new one, and no old link is followed.
  Status Write(const std::string& path, const struct stat& info) const {
    const Fd parent = TRY(OpenFolder(ParentOf(path), true));
    const std::string name = NameOf(path);
    const std::string temporary = UniqueName();
    Status written = Reproduce(path, info, parent.Get(), temporary);
    if (written && renameat(parent.Get(), temporary.c_str(), parent.Get(), name.c_str()) != 0) {
      written = FailErrno("renaming");
    }
    if (!written) unlinkat(parent.Get(), temporary.c_str(), 0);
    return written;
  }

  Status Reproduce(const std::string& path, const struct stat& info, int parent, const std::string& name) const {
    const std::string source = JoinPath(source_, path);
    if (S_ISLNK(info.st_mode)) {
      return symlinkat(TRY(ReadLink(source)).c_str(), parent, name.c_str()) == 0 ? Status{} : FailErrno("linking");
    }
    if (!S_ISREG(info.st_mode)) {
      return mknodat(parent, name.c_str(), info.st_mode, 0) == 0 ? Status{} : FailErrno("making a special file");
    }
    const Fd from = TRY(Open(source, O_RDONLY | O_NONBLOCK));
    const Fd to = TRY(OpenAt(parent, name, O_WRONLY | O_CREAT | O_EXCL, 0600));
    TRY(CopyFileBytes(from.Get(), to.Get(), info.st_size));
    // When root runs the cell, a file that is replaced keeps its owner.
    struct stat old {};
    if (fstatat(parent, NameOf(path).c_str(), &old, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(old.st_mode)) {
      IgnoreFailure(GiveTo({old.st_uid, old.st_gid}, parent, name));
    }
    return fchmod(to.Get(), filter_.ExportedMode(info)) == 0 ? Status{} : FailErrno("setting its mode");
  }

  const Policy& policy_;
  ContractPath::Base base_;
  std::string source_;
  const TreeSnapshot& before_;
  int destination_;
  ExportFilter& filter_;
};

}  // namespace

Result<ExportFolders> OpenExportFolders(const Policy& policy) {
  ExportFolders folders;
  for (const VolumeCopy& copy : policy.root.copies) {
    const std::string folder = ContractPath{.base = copy.base}.OnHost(policy.places.output, policy.places.home);
    if (!folder.empty() && !folders.contains(copy.base)) folders[copy.base] = TRY(Open(folder, O_PATH | O_DIRECTORY));
  }
  return folders;
}

Status ExportVolume(const Policy& policy, const Volume& volume, const ExportFolders& folders, JobOutcome& outcome) {
  ExportFilter filter(policy.supervisor.exports, outcome);
  for (const auto& [base, folder] : folders) {
    filter.SetBase(base);
    TRY(TreeExport(policy, base, volume, folder.Get(), filter).Run());
  }
  return {};
}

}  // namespace cellcheck
