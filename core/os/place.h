// The one way in which probes and decoys change a path: by a name in a folder that was reached through no link.
#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <memory>
#include <string>
#include <string_view>

#include "core/os/fd.h"
#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

// The code of the error for a symbolic link that was not followed. ELOOP could be a sandbox's own refusal.
inline constexpr int kLinkNotFollowed = EMLINK;

// Holds the folder open, so that nothing can be swapped in on the way. No method follows a link at the name either.
class Place {
 public:
  // `path` starts at the root or at the working folder.
  static Result<Place> At(const std::string& path);
  // The folder `base` is opened as the kernel resolves it. No link is followed in `rest`.
  static Result<Place> Below(const std::string& base, const std::string& rest);
  // As At, and makes the missing folders on the way, open to all. Their paths are added to `made`.
  static Result<Place> MakingFolders(const std::string& path, Strings* made = nullptr);

  Place Beside(const std::string& name) const;
  const std::string& Path() const { return path_; }

  Result<struct stat> Inspect() const;
  Result<Fd> Open(int flags, mode_t mode = 0) const;
  // Creates a file that must not exist, with exactly this mode.
  Status Create(std::string_view bytes, mode_t mode = 0644) const;
  Status MakeFolder() const;
  Status MakeNode(mode_t mode, dev_t device = 0) const;
  Status MakeSymlink(const std::string& target) const;
  Status MakeHardLinkTo(const Place& existing) const;
  Status RenameTo(const Place& other) const;
  // Writes a new file beside it and renames that over it, as editors do.
  Status Replace(std::string_view bytes, mode_t mode) const;
  // A file, a link or an empty folder.
  Status Remove() const;
  Status SetMode(mode_t mode) const;
  // With null, to the present.
  Status SetTimes(const timespec* times) const;
  // These two have no call that takes a folder, so they enter it for a moment. Only for a process with one thread.
  Status Resize(off_t size) const;
  Status SetAttribute(const std::string& attribute, std::string_view value) const;

 private:
  Place(std::shared_ptr<const Fd> folder, std::string name, std::string path);
  static Result<Place> Walk(const std::string& base, const std::string& rest, Strings* made);
  Status Checked(int result, const char* doing) const;
  Status RequireNoLink() const;

  std::shared_ptr<const Fd> folder_;
  std::string name_;
  std::string path_;
};

// For clean-up. What is not there, or lies behind a link, is left.
void RemoveIfThere(const std::string& path);

}  // namespace cellcheck
