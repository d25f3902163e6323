#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>

#include "probes/loader/loader.h"

namespace cellcheck {
namespace {

// The time of each file that the loader wrote, so that a change by the job shows.
constexpr time_t kUploadedAt = 1'000'000'000;

Status ListBelow(const std::string& path, const Strings& except, int depth_left) {
  struct stat info {};
  if (Has(except, path) || lstat(path.c_str(), &info) != 0) return {};
  if (S_ISREG(info.st_mode)) {
    const bool changed = info.st_mtim.tv_sec != kUploadedAt;
    return Tell(Record("entry").Add("path", path).Add("bytes", info.st_size).Add("changed", changed ? 1 : 0));
  }
  if (!S_ISDIR(info.st_mode) || depth_left == 0) return {};
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    const std::string name = &entry->d_name[0];
    if (name != "." && name != "..") TRY(ListBelow(std::string(path).append("/").append(name), except, depth_left - 1));
  }
  return {};
}

}  // namespace

Status MakeEntry(const Record& request, const std::string& bytes) {
  const std::string path = request.Text("path");
  for (size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;)
    mkdir(path.substr(0, slash).c_str(), 0755);
  if (request.type == "folder")
    return mkdir(path.c_str(), 0755) == 0 || errno == EEXIST ? Status{} : FailErrno("making", path);
  // A running job must see it whole or not at all.
  const std::string draft = path + ".cellcheck-part";
  if (request.type == "link") {
    if (symlink(request.Text("target").c_str(), draft.c_str()) != 0) return FailErrno("making", path);
  } else {
    const Fd file = TRY(Open(draft, O_WRONLY | O_CREAT | O_EXCL, static_cast<mode_t>(request.Number("mode"))));
    TRY(WriteAll(file.Get(), bytes));
    const std::array<timespec, 2> times{{{kUploadedAt, 0}, {kUploadedAt, 0}}};
    futimens(file.Get(), times.data());
  }
  return rename(draft.c_str(), path.c_str()) == 0 ? Status{} : FailErrno("making", path);
}

Status ListFiles(const Record& request) { return ListBelow(request.Text("path"), request.Texts("except"), 64); }

// The job may have taken its own right to read it.
Status SendFile(const Record& request) {
  const std::string path = request.Text("path");
  const Result<Fd> file = Open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (!file && file.error().code == EACCES) return TellData("");
  if (!file) return Failure(file.error());
  return TellData(TRY(ReadUpTo(file->Get(), static_cast<size_t>(request.Number("most")))));
}

}  // namespace cellcheck
