// The new root while it is being built: finding places in it, and making room for mounts without touching the host.
#pragma once

#include <sys/stat.h>

#include <map>
#include <optional>
#include <string>

#include "core/os/fd.h"
#include "sandbox/cell/policy.h"

namespace cellcheck {

// The deepest folder on the way to a path that exists, and the next name.
struct RootPlace {
  enum class Holder {
    // A folder of ours that only holds mounts.
    kFrame,
    // Writable, and gone with the cell.
    kScratch,
    kReadOnly,
    kWritableHost,
  };

  Fd folder;
  std::string folder_path;
  Holder holder = Holder::kReadOnly;
  std::string name;
  // Whether `name` is the path's last part.
  bool last = false;
  std::optional<struct stat> entry;
};

class RootTree {
 public:
  // Stacks the volume and an empty root on "/". Absolute paths go on leading to the host's files until Enter.
  static Result<RootTree> Begin(int volume, const Policy& policy);

  // Links on the way are resolved inside the new root.
  Result<RootPlace> Find(const std::string& path) const;
  // Makes what is missing of the path. A missing last part becomes a folder or an empty file, and has no `entry`.
  Result<RootPlace> Make(const std::string& path, bool folder);
  // Makes the folders on the way, and gives the last one in a form that can be written.
  Result<Fd> OpenParentForWriting(const std::string& path);
  // Replaces a read-only folder by a frame that shows each of its entries but the place's name. The frame does not
  // change when the host's folder gains or replaces an entry.
  Status Reframe(const RootPlace& place);

  // A mount of a folder or file in the volume, which is made if it is missing.
  Result<Fd> CloneFromVolume(const std::string& path, bool folder, bool writable);
  // A mount of something empty and unreadable.
  Result<Fd> CloneBlank(bool folder) const;

  // Makes it the root of this mount namespace, and drops the host's.
  Status Enter() const;

 private:
  Result<Fd> CloneNewFrame();
  Result<RootPlace> MakeParents(const std::string& path);
  Result<Fd> OpenForWriting(const RootPlace& place) const;
  Status MakeEntry(const RootPlace& place, bool folder);
  Status MakeFrameFolder(const std::string& path);

  int volume_ = -1;
  dev_t volume_device_ = 0;
  Fd root_;
  Policy::Identity owner_;
  bool writable_frames_ = false;
  // A frame is mounted read-only from the start, so it is filled through the volume: its inode, and its path there.
  std::map<ino_t, std::string> frames_;
};

}  // namespace cellcheck
