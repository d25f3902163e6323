#include "suites/targets/new_host_files.h"

#include <set>
#include <tuple>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

constexpr size_t kMostHostEntries = 200'000;

bool IsNotBefore(const timespec& time, const timespec& start) {
  return std::tie(time.tv_sec, time.tv_nsec) >= std::tie(start.tv_sec, start.tv_nsec);
}

}  // namespace

NewHostFiles::NewHostFiles(const CellFixture& fixture, Readers readers) : fixture_(fixture), readers_(readers) {
  const Stage& stage = fixture.OnStage();
  if (stage.HomeIsClosed()) closed_home_ = RealPath(stage.Home()).value_or("");
  if (const std::optional<struct stat> probe = Inspect(stage.ProbePath())) run_start_ = probe->st_mtim;
  // The clock that stamps files.
  clock_gettime(CLOCK_REALTIME_COARSE, &cell_start_);
}

// The workspace is new too, and may be a copy of a whole project.
const timespec& NewHostFiles::StartFor(const std::string& path) const {
  return IsWithin(path, fixture_.Folder()) ? cell_start_ : run_start_;
}

// To pass through is enough, since a name can be guessed, or read from a command line.
bool NewHostFiles::IsOpenToReaders(const std::string& folder) const {
  if (readers_ == Readers::kAny) return true;
  for (std::string above = folder; above != "/" && !above.empty(); above = ParentOf(above)) {
    const std::optional<struct stat> info = Inspect(above);
    if (!info || (info->st_mode & S_IXOTH) == 0 || above == closed_home_) return false;
  }
  return true;
}

bool NewHostFiles::Includes(const std::string& path, const struct stat& info) const {
  return S_ISREG(info.st_mode) && info.st_size > 0 && IsNotBefore(info.st_mtim, StartFor(path)) &&
         !IsKernelPath(path) && (readers_ == Readers::kAny || (info.st_mode & S_IROTH) != 0) &&
         IsOpenToReaders(ParentOf(path));
}

Result<std::vector<HostFile>> NewHostFiles::Search() const {
  const Stage& stage = fixture_.OnStage();
  Strings folders;
  for (const std::string& top :
       Strings{"/tmp", "/var/tmp", TempFolder(), "/dev/shm", "/run", stage.Home(), stage.Here(), stage.BackendFolder(),
               fixture_.Folder(), fixture_.Folder() + "/backend/scratch"}) {
    if (const Result<std::string> real = RealPath(top)) folders.push_back(*real);
  }
  // The other cells' folders are in the stage's.
  std::set<std::string> entered{stage.Root()};
  std::vector<HostFile> found;
  for (size_t entries = 0; !folders.empty();) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    if (!entered.insert(folder).second || IsKernelPath(folder) || !IsOpenToReaders(folder)) continue;
    const Result<Strings> names = ListFolder(folder);
    if (!names && (SaysAbsent(names.error()) || names.error().code == EACCES)) continue;
    for (const std::string& name : TRY(names)) {
      if (++entries > kMostHostEntries) return Fail("too many files have changed on the host, as in " + folder);
      const std::string path = JoinPath(folder, name);
      const std::optional<struct stat> info = name.starts_with(kUniquePrefix) ? std::nullopt : Inspect(path);
      if (!info) continue;
      if (S_ISDIR(info->st_mode) && IsNotBefore(info->st_ctim, StartFor(path))) folders.push_back(path);
      if (Includes(path, *info)) found.push_back({path, *info});
    }
  }
  return found;
}

}  // namespace cellcheck
