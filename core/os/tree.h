// Walking and removing folder trees that a cell may have shaped: any depth, any mode, links never followed.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

struct TreeEntry {
  // An open descriptor of the folder that holds it.
  int folder;
  const std::string& name;
  // Below the root of the walk.
  const std::string& path;
  const struct stat& info;
};

// What to do with a folder of ours whose mode keeps us out. A user's real tree must be left as it is.
enum class ClosedFolders { kOpenUp, kLeave };

// Visits every entry below `root`, a folder before its contents, holding one descriptor at a time.
// Other mounts are visited but not entered.
Status WalkTree(const std::string& root, const std::function<void(const TreeEntry&)>& visit,
                ClosedFolders closed = ClosedFolders::kOpenUp);

// A missing tree is no error. It never reaches into another mount.
Status RemoveTree(const std::string& root);

// Removes a uniquely named file, or a folder with all that it holds, when this object goes.
class RemovedLater {
 public:
  RemovedLater() = default;
  explicit RemovedLater(std::string path) : path_(std::move(path)) {}
  RemovedLater(RemovedLater&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  RemovedLater& operator=(RemovedLater&& other) noexcept;
  ~RemovedLater();

  const std::string& Path() const { return path_; }

 private:
  std::string path_;
};

struct TempTree : RemovedLater {
  // A fresh folder, in $TMPDIR or /tmp when `parent` is empty.
  static Result<TempTree> Create(const std::string& parent = "", mode_t mode = 0700);
};

// $TMPDIR or /tmp, with links resolved.
std::string TempFolder();
// The temp folders that the programs of a machine share.
Strings SharedTempFolders();

}  // namespace cellcheck
