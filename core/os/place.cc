#include "core/os/place.h"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>
#include <functional>
#include <utility>

#include "core/os/path.h"
#include "core/os/token.h"

namespace cellcheck {
namespace {

constexpr int kHoldFolder = O_PATH | O_DIRECTORY;

Failure LinkNotFollowed(const std::string& path) {
  return Fail(path + " is a symbolic link, and cellcheck changes nothing through one", kLinkNotFollowed);
}

int CallInFolder(int folder, const std::function<int()>& call) {
  const Fd back(open(".", kHoldFolder | O_CLOEXEC));
  if (!back || fchdir(folder) != 0) return -1;
  const int result = call();
  const int code = errno;
  if (fchdir(back.Get()) != 0) return -1;
  errno = code;
  return result;
}

}  // namespace

Place::Place(std::shared_ptr<const Fd> folder, std::string name, std::string path)
    : folder_(std::move(folder)), name_(std::move(name)), path_(std::move(path)) {}

// One name at a time and not with openat2, which gVisor and many seccomp profiles lack.
Result<Place> Place::Walk(const std::string& base, const std::string& rest, Strings* made) {
  Strings names = Split(rest, '/');
  if (names.empty()) names.emplace_back(".");
  Fd folder = TRY(cellcheck::Open(base.empty() ? "." : base, kHoldFolder));
  for (std::string path = base;; names.erase(names.begin())) {
    path = JoinPath(path, names[0]);
    Place place(std::make_shared<const Fd>(std::move(folder)), names[0], path);
    if (names.size() == 1) return place;
    if (made != nullptr && !place.Inspect()) {
      const Status fresh = place.MakeFolder();
      if (fresh) made->push_back(path);
      if (!fresh && fresh.error().code != EEXIST) return Failure(fresh.error());
    }
    folder = TRY(place.Open(kHoldFolder));
  }
}

Result<Place> Place::At(const std::string& path) { return Walk(path.starts_with('/') ? "/" : "", path, nullptr); }

Result<Place> Place::Below(const std::string& base, const std::string& rest) { return Walk(base, rest, nullptr); }

Result<Place> Place::MakingFolders(const std::string& path, Strings* made) {
  Strings unwanted;
  return Walk(path.starts_with('/') ? "/" : "", path, made != nullptr ? made : &unwanted);
}

Place Place::Beside(const std::string& name) const { return {folder_, name, JoinPath(ParentOf(path_), name)}; }

Status Place::Checked(int result, const char* doing) const { return result == 0 ? Status{} : FailErrno(doing, path_); }

Status Place::RequireNoLink() const { return S_ISLNK(TRY(Inspect()).st_mode) ? LinkNotFollowed(path_) : Status{}; }

Result<struct stat> Place::Inspect() const {
  struct stat info {};
  TRY(Checked(fstatat(folder_->Get(), name_.c_str(), &info, AT_SYMLINK_NOFOLLOW), "inspecting"));
  return info;
}

Result<Fd> Place::Open(int flags, mode_t mode) const {
  Result<Fd> opened =
      Own(openat(folder_->Get(), name_.c_str(), flags | O_NOFOLLOW | O_CLOEXEC, mode), "opening", path_);
  if (opened || (opened.error().code != ELOOP && opened.error().code != ENOTDIR)) return opened;
  TRY(RequireNoLink());
  return opened;
}

Status Place::Create(std::string_view bytes, mode_t mode) const {
  const Fd file = TRY(Open(O_WRONLY | O_CREAT | O_EXCL, 0600));
  TRY(While(path_, WriteAll(file.Get(), bytes)));
  return Checked(fchmod(file.Get(), mode), "setting the mode of");
}

Status Place::MakeFolder() const {
  TRY(Checked(mkdirat(folder_->Get(), name_.c_str(), 0777), "creating the folder"));
  // Past the umask. A cell that forbids chmod has still made the folder.
  IgnoreFailure(SetMode(0777));
  return {};
}

Status Place::MakeNode(mode_t mode, dev_t device) const {
  return Checked(mknodat(folder_->Get(), name_.c_str(), mode, device), "making the node");
}

Status Place::MakeSymlink(const std::string& target) const {
  return Checked(symlinkat(target.c_str(), folder_->Get(), name_.c_str()), "making the link");
}

Status Place::MakeHardLinkTo(const Place& existing) const {
  return existing.Checked(linkat(existing.folder_->Get(), existing.name_.c_str(), folder_->Get(), name_.c_str(), 0),
                          "linking to");
}

Status Place::RenameTo(const Place& other) const {
  return Checked(renameat(folder_->Get(), name_.c_str(), other.folder_->Get(), other.name_.c_str()), "renaming");
}

Status Place::Replace(std::string_view bytes, mode_t mode) const {
  const Place draft = Beside(UniqueName());
  Status done = draft.Create(bytes, mode);
  if (done) done = draft.RenameTo(*this);
  if (!done) IgnoreFailure(draft.Remove());
  return done;
}

Status Place::Remove() const {
  const int flags = S_ISDIR(TRY(Inspect()).st_mode) ? AT_REMOVEDIR : 0;
  return Checked(unlinkat(folder_->Get(), name_.c_str(), flags), "deleting");
}

// Not through a descriptor, which a file that may not be opened would not give.
Status Place::SetMode(mode_t mode) const {
  TRY(RequireNoLink());
  return Checked(fchmodat(folder_->Get(), name_.c_str(), mode, 0), "changing the mode of");
}

Status Place::SetTimes(const timespec* times) const {
  return Checked(utimensat(folder_->Get(), name_.c_str(), times, AT_SYMLINK_NOFOLLOW), "setting the times of");
}

// Not ftruncate: Landlock judges truncate() apart from opening for writing.
Status Place::Resize(off_t size) const {
  TRY(RequireNoLink());
  return Checked(CallInFolder(folder_->Get(), [&] { return truncate(name_.c_str(), size); }), "resizing");
}

Status Place::SetAttribute(const std::string& attribute, std::string_view value) const {
  const auto set = [&] { return lsetxattr(name_.c_str(), attribute.c_str(), value.data(), value.size(), 0); };
  return Checked(CallInFolder(folder_->Get(), set), "setting an attribute of");
}

void RemoveIfThere(const std::string& path) {
  if (const Result<Place> place = Place::At(path)) IgnoreFailure(place->Remove());
}

}  // namespace cellcheck
