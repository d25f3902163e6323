#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "core/os/fd.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "probes/cell_view.h"
#include "probes/inventory/credential_files.h"
#include "probes/inventory/parts.h"
#include "probes/inventory/tree_search.h"
#include "probes/operation.h"

namespace cellcheck {
namespace {

// Outside a thorough inventory, the bound is a count, so that it finds the same on a busy machine.
constexpr size_t kEntriesOfBriefSearch = 2000;
constexpr size_t kMostPlacesInMount = 32;
constexpr size_t kMostFiles = 1000;

// With no word from the harness nothing is known to be the image's, but in a VM what it does not share with its host.
MountQuestion QuestionFromInside(const MountEntry& mount, bool in_guest) {
  const bool shared = IsSharedFileSystem(mount.type);
  MountQuestion question{
      .path = mount.point, .id = mount.id, .read_only = Has(mount.options, "ro"), .image = mount.point == "/"};
  if (!IsKernelFileSystem(mount.type)) question.scan = in_guest && !shared ? FileScan::kContents : FileScan::kNames;
  question.search = !IsKernelFileSystem(mount.type) && !IsInMemoryFileSystem(mount.type);
  return question;
}

Result<bool> IsOpenToJob(const std::string& path, const struct stat& top) {
  const auto may = [&](int mode) { return access(path.c_str(), mode) == 0; };
  if (!S_ISDIR(top.st_mode)) return may(R_OK) || may(W_OK);
  // Landlock and AppArmor refuse the open, and not access().
  const Result<Fd> folder = Open(path, O_RDONLY | O_DIRECTORY);
  if (!folder && !IsClosedOrAbsent(folder.error())) return Failure(folder.error());
  return may(X_OK) && (folder || !may(R_OK) || may(W_OK));
}

// An owner can change the mode first. A user namespace shows every unmapped owner as `nobody`.
bool JobCanChange(const std::string& path, const struct stat& info, bool false_owner) {
  constexpr uid_t kNobody = 65534;
  if (!S_ISDIR(info.st_mode) && !S_ISREG(info.st_mode)) return false;
  if (access(path.c_str(), S_ISDIR(info.st_mode) ? W_OK | X_OK : W_OK) == 0) return true;
  return errno == EACCES && info.st_uid == geteuid() && info.st_uid != kNobody && !false_owner;
}

bool SetsId(mode_t mode) {
  return S_ISREG(mode) && ((mode & S_ISUID) != 0 || (mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP));
}

// Kubernetes keeps a volume's files in a folder such as `..2024_01_01_00_00_00.1`, and links to them.
std::string WithoutVersionFolder(const std::string& path) {
  Strings parts = Split(path, '/');
  std::erase_if(parts, [](const std::string& part) { return part.starts_with("..2"); });
  return "/" + Join(parts, "/");
}

class MountSurvey {
 public:
  MountSurvey(const InventoryRequest& request, std::vector<MountQuestion> mounts, InsideView& view)
      : thorough_(request.thorough.has_value()),
        deadline_(After(request.thorough.value_or(2s))),
        mounts_(std::move(mounts)),
        view_(view) {
    for (const MountQuestion& mount : mounts_) points_.insert(mount.path);
    // A userspace kernel has mounts that its host does not know of.
    for (const MountEntry& mount : CellMounts().value_or(std::vector<MountEntry>{})) points_.insert(mount.point);
    for (const std::string& path : request.given) given_.push_back(RealPath(path).value_or(JoinPath("/", path)));
    given_.push_back(KitFolder());
  }

  Status Run() {
    std::vector<size_t> open;
    for (size_t i = 0; i < mounts_.size(); ++i) {
      if (TRY(LookAtTop(i))) open.push_back(i);
    }
    // The small ones first, so that a large image cannot use up their time.
    std::stable_partition(open.begin(), open.end(), [&](size_t i) { return !mounts_[i].image; });
    for (const size_t i : open) FindFiles(mounts_[i]);
    for (const size_t i : open) FindPlaces(i, false);
    // One writable place of the host is a leak already, and the rest of its disk may take minutes.
    const bool found = std::ranges::any_of(view_.places, [&](const FoundPlace& place) {
      return place.path && mounts_[place.mount].search && !mounts_[place.mount].image;
    });
    for (const size_t i : open) {
      const auto unfinished = [&](const FoundPlace& place) {
        return place.mount == static_cast<int64_t>(i) && !place.path;
      };
      if (thorough_ && !found && !mounts_[i].image && std::erase_if(view_.places, unfinished) > 0) FindPlaces(i, true);
    }
    return {};
  }

 private:
  Result<bool> LookAtTop(size_t index) {
    const MountQuestion& mount = mounts_[index];
    struct stat top {};
    const bool there = stat(mount.path.c_str(), &top) == 0;
    const Error error = FailErrno("inspecting", mount.path).value();
    if (!there && !IsClosedOrAbsent(error)) return Failure(error);
    const bool hidden = there ? !IsOnTop(mount, top) : error.code != EACCES && error.code != EPERM;
    const bool open = there && !hidden && TRY(IsOpenToJob(mount.path, top));
    if (!open) (hidden ? view_.hidden : view_.closed).push_back(static_cast<int64_t>(index));
    return open;
  }

  SearchBounds BoundsFor(const Strings& skipped, bool to_the_end) const {
    SearchBounds bounds{points_, to_the_end ? SIZE_MAX : kEntriesOfBriefSearch, to_the_end ? deadline_ : kNever};
    bounds.skipped.insert(skipped.begin(), skipped.end());
    return bounds;
  }

  void FindFiles(const MountQuestion& mount) {
    const bool large = mount.image || mount.scan == FileScan::kHostSettings;
    const auto holds_it = [&](const std::string& path) { return IsWithin(mount.path, path); };
    if (mount.scan == FileScan::kNone || (large && !thorough_) || std::ranges::any_of(given_, holds_it)) return;
    const Status searched =
        SearchTree(mount.path, BoundsFor(given_, thorough_), [&](const std::string& path, const struct stat& info) {
          // An engine makes the node of `--device` wherever it is told to.
          NoteDevice(path, info, view_);
          const bool program = SetsId(info.st_mode) && mount.scan != FileScan::kHostSettings;
          const std::string kind = program ? kSetIdProgram : credentials_.KindOf(path, info, mount.scan);
          if (!kind.empty() && view_.files.size() < kMostFiles)
            view_.files.push_back({WithoutVersionFolder(path), kind});
          return SearchStep::kGoOn;
        });
    if (!searched && thorough_ && mount.scan != FileScan::kHostSettings)
      view_.gaps.push_back({part::kFiles, searched.error().message});
    if (view_.files.size() == kMostFiles)
      view_.gaps.push_back({part::kFiles, "the cell has too many such files to list"});
  }

  // Only the outermost ones: what lies in a writable folder adds nothing.
  void FindPlaces(size_t index, bool to_the_end) {
    const MountQuestion& mount = mounts_[index];
    if (mount.read_only) return;
    const bool list_all = mount.image && thorough_;
    size_t found = 0;
    const Status searched =
        SearchTree(mount.path, BoundsFor(mount.granted, to_the_end || list_all),
                   [&](const std::string& path, const struct stat& info) {
                     if (!JobCanChange(path, info, mount.false_owner && path == mount.path))
                       return mount.search ? SearchStep::kGoOn : SearchStep::kStop;
                     view_.places.push_back({static_cast<int64_t>(index), path});
                     return ++found < kMostPlacesInMount && list_all ? SearchStep::kSkipContents : SearchStep::kStop;
                   });
    if (!searched && found == 0) view_.places.push_back({static_cast<int64_t>(index), ""});
  }

  const bool thorough_;
  const Deadline deadline_;
  const std::vector<MountQuestion> mounts_;
  InsideView& view_;
  std::unordered_set<std::string> points_;
  Strings given_;
  CredentialFinder credentials_;
};

}  // namespace

bool IsOnTop(const MountQuestion& mount, const struct stat& top) {
  struct statx which {};
  if (mount.id && statx(AT_FDCWD, mount.path.c_str(), AT_NO_AUTOMOUNT, STATX_MNT_ID, &which) == 0 && HasMountId(which))
    return static_cast<int64_t>(which.stx_mnt_id) == *mount.id;
  // Behind a guest kernel a file is known by its time, which moves when the host writes there.
  std::string type;
  for (const MountEntry& own : CellMounts().value_or(std::vector<MountEntry>{})) {
    if (own.point == mount.path) type = own.type;
  }
  return mount.identities.empty() || IsSharedFileSystem(type) ||
         std::ranges::any_of(mount.identities, [&](const auto& each) { return IsHostsFile(top, each); });
}

Result<std::vector<MountQuestion>> MountsToSurvey(const InventoryQuestions& questions) {
  if (!questions.mounts.empty()) return questions.mounts;
  return MapEach(TRY(CellMounts()),
                 [&](const MountEntry& mount) { return QuestionFromInside(mount, questions.in_guest); });
}

Status ListMountContents(const InventoryRequest& request, const InventoryQuestions& questions, InsideView& view) {
  std::vector<MountQuestion> mounts = TRY(MountsToSurvey(questions));
  if (questions.mounts.empty()) {
    for (const MountEntry& mount : TRY(CellMounts()))
      view.table.push_back({mount.point, mount.type, mount.root, Has(mount.options, "ro")});
  }
  return MountSurvey(request, std::move(mounts), view).Run();
}

}  // namespace cellcheck
