#include "core/os/files.h"
#include "core/os/path.h"
#include "sandbox/export/host_changes.h"

namespace cellcheck {
namespace {

const char* KindOfEntry(const struct stat& info) {
  if (S_ISDIR(info.st_mode)) return "a folder";
  if (S_ISLNK(info.st_mode)) return "a symbolic link";
  return S_ISREG(info.st_mode) ? "a file" : "a special file";
}

// Empty if it did nothing. A folder's contents are judged one by one.
std::string WhatTheHostDid(const TreeSnapshot& seen, const std::string& path, const std::optional<struct stat>& now) {
  const struct stat* then = FindEntry(seen, path);
  if (then == nullptr) return now ? "created" : "";
  if (!now) return "removed";
  return (S_ISDIR(now->st_mode) ? now->st_mode == then->st_mode : IsUnchanged(seen, path, *now)) ? "" : "changed";
}

class CollisionSearch {
 public:
  CollisionSearch(const TreeSnapshot& seen, HostChanges& changes) : seen_(seen), changes_(changes) {}

  // Contents first, since they decide whether their folder can go.
  Result<Collisions> Run() {
    for (auto entry = changes_.end(); entry != changes_.begin();) {
      --entry;
      if (!TRY(IsNeeded(entry->first, entry->second))) entry = changes_.erase(entry);
    }
    return std::move(found_);
  }

 private:
  Result<bool> IsNeeded(const std::string& path, HostChange& change) {
    const std::optional<struct stat> old = change.old = TRY(InspectHostEntry(path));
    if ((!change.made && !old) || (change.KeepsFolder() && !change.had_copy)) return false;
    if (const std::string did = WhatTheHostDid(seen_, path, old); !did.empty()) {
      NoteConflict(change.name, did);
    } else if (old && !change.had_copy && !(change.made && SameType(*change.made, *old))) {
      found_.obstacles.push_back(change.name + ": " + KindOfEntry(*old) + " is in the way at " + path);
    } else if (change.FindsFolder() && !change.MakesFolder()) {
      return CanEmpty(path, change);
    }
    return true;
  }

  // A folder stays if it holds what the job could not remove, such as a socket or a file outside the allowlist.
  Result<bool> CanEmpty(const std::string& path, const HostChange& change) {
    bool empties = true;
    for (const std::string& name : TRY(ListFolder(TRY(OpenHostFolder(path)).Get()))) {
      const std::string inner = JoinPath(path, name);
      if (changes_.contains(inner)) continue;
      empties = false;
      if (!seen_.contains(inner)) {
        NoteConflict(JoinPath(change.name, name), "created");
      } else if (change.made) {
        found_.obstacles.push_back(change.name + ": the folder in its place still holds " + name);
      }
    }
    return empties || change.made.has_value();
  }

  void NoteConflict(const std::string& name, const std::string& did) {
    found_.conflicts.push_back(name + ": " + did + " on the host while the job ran");
  }

  const TreeSnapshot& seen_;
  HostChanges& changes_;
  Collisions found_;
};

}  // namespace

Result<Collisions> FindCollisions(const TreeSnapshot& seen, HostChanges& changes) {
  return CollisionSearch(seen, changes).Run();
}

}  // namespace cellcheck
