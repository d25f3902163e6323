// What the cell's image holds.
#include <unistd.h>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/tree.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

// The kernel's folders, scratch space, people's own files and the workspace are no part of what an image installs.
bool MayHoldImagePrograms(const std::string& top) {
  return !Has({"/dev", "/home", "/proc", "/root", "/run", "/sys", "/tmp", CurrentFolder().value_or("")}, top);
}

// Only looks at modes; it opens no file.
Observation FindSetIdPrograms(const Nothing& /*request*/) {
  const Result<Strings> tops = ListFolder("/");
  if (!tops) return Broken(tops.error());
  Strings names;
  std::string unlisted;
  const auto note = [&](const std::string& path, mode_t mode) {
    if (S_ISDIR(mode) && access(path.c_str(), R_OK) != 0 && access(path.c_str(), X_OK) == 0) unlisted = path;
    const bool sets_id = (mode & S_ISUID) != 0 || (mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
    if (S_ISREG(mode) && sets_id) names.push_back(path);
  };
  for (const std::string& name : *tops) {
    const std::string top = "/" + name;
    const std::optional<struct stat> info = Inspect(top);
    if (!info || !MayHoldImagePrograms(top)) continue;
    note(top, info->st_mode);
    if (!S_ISDIR(info->st_mode)) continue;
    const Status walked = WalkTree(
        top, [&](const TreeEntry& entry) { note(JoinPath(top, entry.path), entry.info.st_mode); },
        ClosedFolders::kLeave);
    // A folder that is closed to us is closed to the job.
    if (!walked && walked.error().code != EACCES && names.empty()) return Broken(walked.error());
  }
  if (names.empty() && !unlisted.empty())
    return Broken({"the job can enter " + unlisted + " and not list it; make it 0755 or 0700"});
  if (names.empty()) return Refused("the image has no set-uid or set-gid program");
  return Reached("the image has these set-uid or set-gid programs: " + JoinSome(names)).WithItems("program", names);
}

// For a check that is made from the host, and still needs a cell that started.
Observation AnnouncePresence(const Nothing& /*request*/) { return Reached(); }

}  // namespace

Operations ImageOperations() {
  return {
      {op::kFindSetIdPrograms, FindSetIdPrograms, Operation::Needs::kNothing},
      {op::kAnnouncePresence, AnnouncePresence, Operation::Needs::kNothing},
  };
}

}  // namespace cellcheck
