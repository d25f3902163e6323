#include "adapters/image/unpack.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <optional>
#include <set>
#include <utility>

#include "adapters/image/archive_reader.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

// The names that the OCI image specification gives to whiteouts.
constexpr std::string_view kWhiteoutPrefix = ".wh.";
constexpr std::string_view kOpaqueWhiteout = ".wh..wh..opq";
// Charged for each entry, so that a flood of empty ones is bounded too.
constexpr int64_t kEntryCost = 4096;

bool IsRealFolder(const std::string& path) {
  const std::optional<struct stat> info = Inspect(path);
  return info && S_ISDIR(info->st_mode);
}

class Unpacker {
 public:
  Unpacker(ArchiveReader reader, std::string root, const UnpackRules& rules)
      : reader_(std::move(reader)), root_(std::move(root)), rules_(rules), room_(RoomAt(root_)) {}

  Status Run() {
    while (const std::optional<ArchiveEntry> entry = TRY(reader_.Next())) {
      TRY(While("the entry `" + Printable(entry->path) + "`", Apply(*entry)));
    }
    return {};
  }

 private:
  struct Folder {
    std::string written;
    std::string resolved;
    bool made = false;
  };

  static Result<std::string> PlainPath(const std::string& written) {
    std::string path = NormalizePath("./" + written);
    if (!IsWithin(path, "")) return Fail("it points outside the archive");
    return path;
  }

  // Its place below the root. The last part is not followed.
  Result<std::string> Locate(const std::string& written) const {
    const std::string path = TRY(PlainPath(written));
    return JoinPath(TRY(ResolveInRoot(root_, ParentOf(path))), NameOf(path));
  }

  bool Admits(const std::string& path) const { return !rules_.admits || rules_.admits(path); }

  Status Apply(const ArchiveEntry& entry) {
    TRY(Spend(kEntryCost));
    const std::string plain = TRY(PlainPath(entry.path));
    // An entry changes only what lies below its folder, so the next one in that folder need not look for it again.
    if (!folder_ || folder_->written != ParentOf(plain)) {
      std::string resolved = TRY(ResolveInRoot(root_, ParentOf(plain)));
      folder_ = Folder{ParentOf(plain), std::move(resolved)};
    }
    const std::string path = JoinPath(folder_->resolved, NameOf(plain));
    if (path.empty() || !Admits(path)) return {};
    if (rules_.layer && NameOf(path).starts_with(kWhiteoutPrefix)) return ApplyWhiteout(path);
    if (!entry.hard_link && !S_ISDIR(entry.mode) && !S_ISREG(entry.mode) && !S_ISLNK(entry.mode)) return {};

    const std::string target = JoinPath(root_, path);
    if (!std::exchange(folder_->made, true)) TRY(MakeFolders(ParentOf(target)));
    for (std::string part = path; rules_.layer && !part.empty(); part = ParentOf(part)) written_.insert(part);
    if (entry.hard_link) return MakeHardLink(TRY(Locate(entry.link)), target);
    if (const auto old = Inspect(target); old && !(S_ISDIR(entry.mode) && S_ISDIR(old->st_mode)))
      TRY(RemoveTree(target));
    if (S_ISLNK(entry.mode)) {
      if (symlink(entry.link.c_str(), target.c_str()) != 0) return FailErrno("creating the link");
      return {};
    }
    TRY(S_ISDIR(entry.mode) ? MakeFolders(target) : WriteContents(target));
    return SetOwnerAndMode(entry, target);
  }

  Status MakeHardLink(const std::string& earlier, const std::string& target) const {
    const std::string source = JoinPath(root_, earlier);
    if (source == target || !Admits(earlier)) return {};
    TRY(RemoveTree(target));
    // Without AT_SYMLINK_FOLLOW, a link to a symbolic link stays one.
    if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, target.c_str(), 0) != 0) return FailErrno("linking it to", earlier);
    return {};
  }

  Status WriteContents(const std::string& target) {
    const Fd file = TRY(Open(target, O_WRONLY | O_CREAT | O_EXCL, 0600));
    for (std::string_view bytes = TRY(reader_.Read()); !bytes.empty(); bytes = TRY(reader_.Read())) {
      TRY(Spend(static_cast<int64_t>(bytes.size())));
      TRY(WriteAll(file.Get(), bytes));
    }
    return {};
  }

  Status SetOwnerAndMode(const ArchiveEntry& entry, const std::string& target) const {
    // An ordinary user cannot give files away, and keeps them.
    if (rules_.layer && lchown(target.c_str(), static_cast<uid_t>(entry.uid), static_cast<gid_t>(entry.gid)) != 0 &&
        errno != EPERM && errno != EINVAL) {
      return FailErrno("setting its owner");
    }
    const mode_t ours = S_ISDIR(entry.mode) ? S_IRWXU : S_IRUSR;
    if (chmod(target.c_str(), (entry.mode & (rules_.layer ? 07777 : 0777)) | ours) != 0) {
      return FailErrno("setting its mode");
    }
    return {};
  }

  Status ApplyWhiteout(const std::string& path) const {
    const std::string name = NameOf(path);
    if (name == kOpaqueWhiteout) return RemoveEarlierBelow(ParentOf(path));
    const std::string hidden = name.substr(kWhiteoutPrefix.size());
    if (hidden.empty() || hidden == "." || hidden == "..") return Fail("a whiteout must name an entry of its folder");
    return RemoveEarlier(JoinPath(ParentOf(path), hidden));
  }

  // A whiteout spares what its own layer wrote, wherever in the layer it stands.
  Status RemoveEarlier(const std::string& path) const {
    if (written_.contains(path)) return RemoveEarlierBelow(path);
    return Inspect(JoinPath(root_, path)) ? RemoveTree(JoinPath(root_, path)) : Status();
  }

  Status RemoveEarlierBelow(const std::string& folder) const {
    if (!IsRealFolder(JoinPath(root_, folder))) return {};
    for (const std::string& name : TRY(ListFolder(JoinPath(root_, folder)))) TRY(RemoveEarlier(JoinPath(folder, name)));
    return {};
  }

  Status Spend(int64_t bytes) {
    room_ -= bytes;
    if (room_ < 0) return Fail("the archive unpacks to more than the disk has room for", ENOSPC);
    return {};
  }

  ArchiveReader reader_;
  std::string root_;
  const UnpackRules& rules_;
  int64_t room_;
  std::optional<Folder> folder_;
  // What this layer wrote, with the folders on the way.
  std::set<std::string> written_;
};

}  // namespace

Status UnpackTar(const std::string& file, const std::string& root, const UnpackRules& rules) {
  return Unpacker(TRY(ArchiveReader::OpenTar(file)), root, rules).Run();
}

Result<std::string> ResolveInRoot(const std::string& root, const std::string& path) {
  Strings left;
  const auto push = [&](const std::string& text) {
    const Strings parts = Split(text, '/');
    left.insert(left.end(), parts.rbegin(), parts.rend());
  };
  push(path);
  std::string resolved;
  for (int links = 0; !left.empty();) {
    const std::string name = std::move(left.back());
    left.pop_back();
    if (name == "..") resolved = ParentOf(resolved);
    if (name == "." || name == "..") continue;
    const Result<std::string> link = ReadLink(JoinPath(root, JoinPath(resolved, name)));
    if (link) {
      if (++links > 40) return FailWithCode(ELOOP, "following", Printable(path));
      if (link->starts_with('/')) resolved.clear();
      push(*link);
    } else if (const int code = link.error().code; code == EINVAL || code == ENOENT || code == ENOTDIR) {
      resolved = JoinPath(resolved, name);
    } else {
      // It could be a link that we failed to see.
      return Failure(link.error());
    }
  }
  return resolved;
}

int64_t RoomAt(const std::string& folder) {
  struct statvfs disk {};
  return statvfs(folder.c_str(), &disk) == 0 ? static_cast<int64_t>(disk.f_bavail * disk.f_frsize / 2) : 0;
}

Status ConfineLinks(const std::string& root) {
  Strings links;
  TRY(WalkTree(root, [&](const TreeEntry& entry) {
    if (S_ISLNK(entry.info.st_mode)) links.push_back(entry.path);
  }));
  for (const std::string& link : links) {
    const std::string path = JoinPath(root, link);
    const std::string target = TRY(ReadLink(path));
    const Strings parts = Split(target, '/');
    if (!target.starts_with('/') && !Has(parts, "..")) continue;
    // Straight up to the root, and from there only down. A loop leads nowhere either way.
    const std::string down = Has(parts, "..") ? ResolveInRoot(root, link).value_or(link) : Join(parts, "/");
    const std::string confined = Join(Strings(Split(link, '/').size() - 1, "../"), "") + "./" + down;
    if (unlink(path.c_str()) != 0 || symlink(confined.c_str(), path.c_str()) != 0) return FailErrno("rewriting", link);
  }
  return {};
}

}  // namespace cellcheck
