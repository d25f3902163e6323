#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "core/os/path.h"
#include "core/os/process.h"
#include "core/os/token.h"
#include "sandbox/export/host_changes.h"
#include "sandbox/supervisor/export_filter.h"

namespace cellcheck {
namespace {

Status RenameOnHost(const std::string& from, const std::string& to, unsigned flags) {
  const Fd source = TRY(OpenHostFolder(ParentOf(from)));
  const Fd target = TRY(OpenHostFolder(ParentOf(to)));
  if (renameat2(source.Get(), NameOf(from).c_str(), target.Get(), NameOf(to).c_str(), flags) == 0) return {};
  if (errno != EINVAL || flags != RENAME_NOREPLACE) return FailErrno("renaming", from);
  // NFS and many FUSE file systems take no flags.
  if (TRY(InspectHostEntry(to))) return FailWithCode(EEXIST, "renaming", from);
  return RenameOnHost(from, to, 0);
}

Status RemoveOnHost(const std::string& path, int flags) {
  const Fd folder = TRY(OpenHostFolder(ParentOf(path)));
  return unlinkat(folder.Get(), NameOf(path).c_str(), flags) == 0 ? Status{} : FailErrno("removing", path);
}

Status MakeOnHost(const HostChange& change, const std::string& path) {
  return MakeChangedEntry(change, TRY(OpenHostFolder(ParentOf(path))).Get(), NameOf(path));
}

Status SetFolderMode(const std::string& path, mode_t mode) {
  const Fd folder = TRY(OpenHostFolder(path));
  return fchmodat(folder.Get(), ".", mode & 07777, 0) == 0 ? Status{} : FailErrno("setting the mode of", path);
}

class HostTransaction {
 public:
  explicit HostTransaction(const HostChanges& changes) : changes_(changes) {}

  Status Run() {
    Status done = Apply();
    for (; !done && !undo_.empty(); undo_.pop_back()) {
      // The temporary names may hold the user's files, so they stay.
      TRY(While(done.error().message + "; some changes remain, and old files have names that start with .cellcheck-",
                undo_.back()()));
    }
    for (const std::string& path : temporary_) IgnoreFailure(RemoveOnHost(path, 0));
    return done;
  }

 private:
  using Step = Status (HostTransaction::*)(const std::string&, const HostChange&);

  // Removals come last where they can, so that after a power cut a moved file has at least one of its names.
  Status Apply() {
    TRY(ForEach(changes_.begin(), changes_.end(), &HostTransaction::Stage));
    TRY(FlushIfAnythingGoes());
    TRY(ForEach(changes_.rbegin(), changes_.rend(), &HostTransaction::MakeRoom));
    TRY(ForEach(changes_.begin(), changes_.end(), &HostTransaction::Place));
    return ForEach(changes_.rbegin(), changes_.rend(), &HostTransaction::RemoveTheRest);
  }

  template <typename Iterator>
  Status ForEach(Iterator entry, const Iterator& end, Step step) {
    for (; entry != end; ++entry) {
      const Status done = (this->*step)(entry->first, entry->second);
      if (done) continue;
      for (const int code : {EEXIST, ENOENT, ENOTEMPTY, ENOTDIR, ELOOP, kChangedDuringCommit}) {
        if (done.error().code != code) continue;
        return Fail(entry->second.name + ": changed on the host during the export", kChangedDuringCommit);
      }
      return While("exporting " + entry->second.name, done);
    }
    return {};
  }

  Status Stage(const std::string& path, const HostChange& change) {
    if (!change.made || change.MakesFolder()) return {};
    return MakeOnHost(change, staged_[path] = TemporaryFor(path));
  }

  // Any new file may be all that is left of an old one. Many are flushed faster with their whole file system.
  Status FlushIfAnythingGoes() const {
    constexpr size_t kMostFlushedSingly = 200;
    const auto goes = [](const auto& entry) { return entry.second.old && !entry.second.FindsFolder(); };
    if (std::none_of(changes_.begin(), changes_.end(), goes)) return {};
    const bool singly = staged_.size() <= kMostFlushedSingly;
    std::set<dev_t> flushed;
    for (const auto& [path, staged] : staged_) {
      const HostChange& change = changes_.at(path);
      if (!change.made || !S_ISREG(change.made->st_mode)) continue;
      const Fd file = TRY(OpenAt(TRY(OpenHostFolder(ParentOf(staged))).Get(), NameOf(staged), O_RDONLY | O_NOFOLLOW));
      struct stat info {};
      if (!singly && fstat(file.Get(), &info) == 0 && !flushed.insert(info.st_dev).second) continue;
      if ((singly ? fsync(file.Get()) : syncfs(file.Get())) != 0) return FailErrno("writing to the disk", change.name);
    }
    return {};
  }

  Status MakeRoom(const std::string& path, const HostChange& change) {
    const HostChange& outermost = changes_.at(OutermostChanged(path));
    const bool in_the_way = outermost.made && outermost.MakesFolder() != outermost.FindsFolder();
    return change.old && in_the_way ? Remove(path, change) : Status{};
  }

  Status Place(const std::string& path, const HostChange& change) {
    if (!change.made) return {};
    if (change.old && change.KeepsFolder()) {
      TRY(SetFolderMode(path, change.made->st_mode | (change.old->st_mode & (S_ISGID | S_ISVTX))));
      undo_.emplace_back([path, mode = change.old->st_mode] { return SetFolderMode(path, mode); });
      return {};
    }
    if (change.MakesFolder()) {
      TRY(MakeOnHost(change, path));
      undo_.emplace_back([path] { return RemoveOnHost(path, AT_REMOVEDIR); });
      return {};
    }
    const std::string& staged = staged_.at(path);
    if (change.old && !removed_.contains(path)) {
      const Status swapped = Move(staged, path, RENAME_EXCHANGE);
      if (swapped) return CheckIsOld(staged, change);
      TRY(swapped.error().code == EINVAL ? Remove(path, change) : swapped);
    }
    return Move(staged, path, RENAME_NOREPLACE);
  }

  Status RemoveTheRest(const std::string& path, const HostChange& change) {
    return change.made || removed_.contains(path) ? Status{} : Remove(path, change);
  }

  // A folder is never renamed, which overlayfs refuses.
  Status Remove(const std::string& path, const HostChange& change) {
    removed_.insert(path);
    if (change.FindsFolder()) {
      TRY(RemoveOnHost(path, AT_REMOVEDIR));
      undo_.emplace_back([path, &change] { return MakeOnHost({.made = change.old, .owner = change.old}, path); });
      return {};
    }
    const std::string aside = TemporaryFor(path);
    TRY(Move(path, aside, RENAME_NOREPLACE));
    return CheckIsOld(aside, change);
  }

  Status Move(const std::string& from, const std::string& to, unsigned flags) {
    TRY(RenameOnHost(from, to, flags));
    undo_.emplace_back([=] { return RenameOnHost(to, from, flags); });
    return {};
  }

  // Once it is out of the way, so that no edit can slip in after the look. The rename has changed its ctime.
  static Status CheckIsOld(const std::string& aside, const HostChange& change) {
    const std::optional<struct stat> now = TRY(InspectHostEntry(aside));
    const bool same = now && change.old && now->st_mode == change.old->st_mode && SameSizeAndTime(*now, *change.old);
    return same ? Status{} : Fail("it changed", kChangedDuringCommit);
  }

  // The folder above it is there before and after.
  std::string OutermostChanged(std::string path) const {
    while (true) {
      const auto parent = changes_.find(ParentOf(path));
      if (parent == changes_.end() || parent->second.KeepsFolder()) return path;
      path = parent->first;
    }
  }

  std::string TemporaryFor(const std::string& path) {
    constexpr size_t kLongestHint = 100;
    const std::string name = NameOf(path);
    return temporary_.emplace_back(
        JoinPath(ParentOf(OutermostChanged(path)), UniqueName() + (name.size() > kLongestHint ? "" : "-" + name)));
  }

  const HostChanges& changes_;
  std::map<std::string, std::string> staged_;
  std::set<std::string> removed_;
  Strings temporary_;
  std::vector<std::function<Status()>> undo_;
};

}  // namespace

Status CommitChanges(const HostChanges& changes) {
  if (changes.empty()) return {};
  Pipe complaint = TRY(MakePipe());
  Child committer = TRY(Fork([&] {
    setsid();
    (void)signal(SIGXFSZ, SIG_IGN);
    const Status done = HostTransaction(changes).Run();
    if (done) return 0;
    IgnoreFailure(WriteAll(complaint.write.Get(), done.error().message));
    return done.error().code == kChangedDuringCommit ? kChangedDuringCommit : 1;
  }));
  complaint.write.Close();
  const std::string message = ReadUpTo(complaint.read.Get(), 65536).value_or("");
  const ExitStatus status = committer.Wait().value_or(ExitStatus{.code = 1});
  if (status.Succeeded()) return {};
  if (!message.empty()) return Fail(message, status.code);
  return Fail("the export was ended by " + status.Describe() +
              "; some changes may remain, and old files may have names that start with .cellcheck-");
}

}  // namespace cellcheck
