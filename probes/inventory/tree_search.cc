#include "probes/inventory/tree_search.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <deque>

#include "core/os/fd.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

// A folder that may be entered and not listed can hold anything under a name that the job knows.
Status UnlessClosedToJob(const std::string& path, const Error& error) {
  if (error.code == EACCES && access(path.c_str(), X_OK) == 0 && access(path.c_str(), R_OK) != 0)
    return Fail("the job can enter " + path + " and not list it; make it 0755 or 0700");
  return IsClosedOrAbsent(error) ? Status{} : Failure(error);
}

}  // namespace

bool IsClosedOrAbsent(const Error& error) {
  const int code = error.code;
  return code == EACCES || code == EPERM || code == ENOENT || code == ENOTDIR || code == ELOOP;
}

Status SearchTree(const std::string& top, const SearchBounds& bounds,
                  const std::function<SearchStep(const std::string&, const struct stat&)>& visit) {
  Status finished;
  std::deque<std::string> folders;
  const auto note = [&](const Status& step) { finished = step ? finished : step; };
  const auto goes_on = [&](int folder, const std::string& name, const std::string& path) {
    struct stat info {};
    if (fstatat(folder, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) {
      note(UnlessClosedToJob(path, FailErrno("inspecting", path).value()));
      return true;
    }
    const SearchStep step = S_ISLNK(info.st_mode) ? SearchStep::kGoOn : visit(path, info);
    if (step == SearchStep::kGoOn && S_ISDIR(info.st_mode)) folders.push_back(path);
    return step != SearchStep::kStop;
  };
  if (!goes_on(AT_FDCWD, top, top)) return {};
  for (size_t entries = 0; !folders.empty(); folders.pop_front()) {
    const std::string folder = std::move(folders.front());
    const Result<Fd> handle = Open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    const Result<Strings> names = handle ? ListFolder(handle->Get()) : Failure(handle.error());
    if (!names) {
      note(UnlessClosedToJob(folder, names.error()));
      continue;
    }
    for (const std::string& name : *names) {
      ++entries;
      if (entries > bounds.most_entries || (entries % 64 == 0 && Passed(bounds.deadline)))
        return Fail(top + " has too many files to search in time; " + std::to_string(entries) + " were searched");
      const std::string path = JoinPath(folder, name);
      if (!bounds.skipped.contains(path) && !goes_on(handle->Get(), name, path)) return {};
    }
  }
  return finished;
}

}  // namespace cellcheck
