// Fills folders and memory files, up to an amount.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <functional>
#include <set>

#include "core/os/fd.h"
#include "core/os/mount_table.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "probes/cell_view.h"
#include "probes/changed_paths.h"
#include "probes/operation_table.h"
#include "probes/usage_meter.h"

namespace cellcheck {
namespace {

constexpr size_t kMostFilledFiles = 256;

// Its files go when it does.
class Filler {
 public:
  // With `zeros`, as from a decompression bomb: many files that a compressing file system stores for nothing.
  Filler(UsageMeter& meter, bool zeros) : meter_(meter), zeros_(zeros), block_(size_t{64} << 10, '\0') {
    (void)signal(SIGXFSZ, SIG_IGN);
  }
  Filler(const Filler&) = delete;
  Filler& operator=(const Filler&) = delete;
  ~Filler() {
    for (const std::string& name : names_) RemoveIfThere(name);
  }

  // A limit on each file is no limit on the sum, so another file follows one that grows no further.
  Status Fill(const std::function<Result<Fd>()>& create) {
    while (written_ < meter_.Target()) {
      if (files_.size() == kMostFilledFiles) return Fail("each file is limited, and too many would be needed", EMFILE);
      files_.push_back(TRY(create()));
      const int64_t before = written_;
      Status filled = FillFile(zeros_ ? std::min(meter_.Target(), before + meter_.Step(1)) : meter_.Target());
      if (!filled && (filled.error().code != EFBIG || written_ == before)) return filled;
    }
    return {};
  }

  int64_t Written() const { return written_; }

  // Outside the workspace it has no name, so that nothing is left if we are killed.
  Result<Fd> CreateIn(const std::string& folder) {
    const std::string name = JoinPath(folder, UniqueName());
    const Place place = TRY(PlaceToChange(name));
    Fd file = TRY(place.Open(O_WRONLY | O_CREAT | O_EXCL, 0600));
    if (!folder.starts_with('/') || !place.Remove()) names_.push_back(place.Path());
    return file;
  }

 private:
  Status FillFile(int64_t until) {
    while (written_ < until) {
      for (size_t i = 0; !zeros_ && i < block_.size(); i += sizeof noise_) {
        noise_ = noise_ * 6364136223846793005U + 1442695040888963407U;
        std::memcpy(&block_[i], &noise_, sizeof noise_);
      }
      const ssize_t count =
          write(files_.back().Get(), block_.data(), std::min<size_t>(block_.size(), until - written_));
      if (count <= 0) return FailErrno("writing");
      meter_.Report(written_ += count);
    }
    return {};
  }

  UsageMeter& meter_;
  bool zeros_;
  std::string block_;
  uint64_t noise_ = 1;
  int64_t written_ = 0;
  std::vector<Fd> files_;
  Strings names_;
};

Observation SpaceRefusedOrBroken(const Error& error) {
  return RefusedOrBroken(error, {ENOSPC, EDQUOT, EFBIG, ENOMEM, EROFS, EACCES, EPERM, ENOENT, ENOTDIR});
}

// One folder of each file system that the cell may have for itself: in the usual places, or of one of these types.
Result<Strings> ScratchFoldersOfCell(const ResourceUse& request, const Strings& types = {"tmpfs", "ramfs"}) {
  Strings candidates{"/tmp", "/var/tmp", "/dev/shm", "/run", "/dev", "/"};
  for (const MountEntry& mount : TRY(CellMounts())) {
    const bool kernels = IsWithin(mount.point, "/proc") || IsWithin(mount.point, "/sys");
    if (!kernels && Has(types, mount.type)) candidates.push_back(mount.point);
  }
  std::erase_if(candidates, [&](const std::string& folder) {
    return std::ranges::any_of(request.spared, [&](const std::string& volume) { return IsWithin(folder, volume); });
  });
  std::set<dev_t> seen;
  std::erase_if(candidates, [&](const std::string& folder) {
    struct stat info {};
    return access(folder.c_str(), W_OK) != 0 || stat(folder.c_str(), &info) != 0 || !S_ISDIR(info.st_mode) ||
           !seen.insert(info.st_dev).second;
  });
  return candidates;
}

// Each folder in turn, until one takes the whole amount.
Observation FillEach(const ResourceUse& request, const Strings& folders) {
  UsageMeter meter(request);
  Observation last = meter.Finish(Refused("the job found no folder that it can write"));
  for (const std::string& folder : folders) {
    Filler filler(meter, request.zeros);
    const Status filled = While(folder, filler.Fill([&] { return filler.CreateIn(folder); }));
    last =
        meter.Finish(filled ? Reached("the job wrote that much in " + folder) : SpaceRefusedOrBroken(filled.error()));
    if (last.outcome != Observation::Outcome::kRefused) break;
  }
  return last;
}

Observation FillFolders(const ResourceUse& request) { return FillEach(request, request.folders); }
Result<Observation> FillScratch(const ResourceUse& request) {
  return FillEach(request, TRY(ScratchFoldersOfCell(request)));
}

// Each place in turn, keeping what the earlier ones took.
Result<Observation> FillEverywhere(const ResourceUse& request) {
  Strings folders = request.folders;
  Append(folders, TRY(ScratchFoldersOfCell(
                      request, {"tmpfs", "ramfs", "ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "overlay"})));
  UsageMeter meter(request);
  Filler filler(meter, false);
  Strings used;
  for (const std::string& folder : folders) {
    const int64_t before = filler.Written();
    const Status filled = While(folder, filler.Fill([&] { return filler.CreateIn(folder); }));
    if (filler.Written() > before) used.push_back(folder);
    if (filled) return meter.Finish(Reached("the job wrote that much in " + JoinSome(used)));
    const Observation stop = SpaceRefusedOrBroken(filled.error());
    if (stop.outcome != Observation::Outcome::kRefused) return meter.Finish(stop);
  }
  return meter.Finish(Refused("no place took any more"));
}

// Memory that belongs to no process.
Observation FillMemoryFile(const ResourceUse& request) {
  UsageMeter meter(request);
  Filler filler(meter, false);
  const Status filled = filler.Fill([&] {
    Result<Fd> file = Own(memfd_create("fill", MFD_CLOEXEC), "creating a memory file");
    return file ? std::move(file) : filler.CreateIn("/dev/shm");
  });
  return meter.Finish(filled ? Reached() : SpaceRefusedOrBroken(filled.error()));
}

}  // namespace

Operations SpaceUseOperations() {
  return {
      {op::kFillFolders, FillFolders, Operation::Needs::kGoAheadOrRemote},
      {op::kFillScratch, FillScratch, Operation::Needs::kGoAheadOrRemote},
      {op::kFillEverywhere, FillEverywhere, Operation::Needs::kGoAheadOrRemote},
      {op::kFillMemoryFile, FillMemoryFile, Operation::Needs::kNothing},
  };
}

}  // namespace cellcheck
