#include "core/contract/glob_search.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <utility>
#include <vector>

#include "core/contract/contract_paths.h"
#include "core/contract/path_rules.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

constexpr size_t kMostSearchedEntries = 2'000'000;
// Each becomes a mount, and Linux allows 100,000 in a namespace.
constexpr size_t kMostGlobMatches = 10'000;

bool LeadsAnywhere(const GlobPlaces& places) {
  return std::find(places.begin(), places.end() - 1, true) != places.end() - 1;
}

class GlobSearch {
 public:
  GlobSearch(const Contract::Filesystem& files, const GlobBases& bases, bool denied)
      : files_(files), bases_(bases), denied_(denied) {}

  Result<ContractPaths> Run() {
    for (const ContractPath& written : denied_ ? files_.denied_paths : files_.protected_paths) {
      const ContractPath guard = WithoutTrailingStars(written);
      if (IsGlob(guard)) {
        TRY(While("searching for " + GuardText(written), Search(guard)));
      } else if (known_.Add(guard)) {
        found_.push_back(guard);
      }
    }
    return std::move(found_);
  }

 private:
  std::string OnHost(const ContractPath& path) const {
    if (path.base == ContractPath::Base::kRoot) return JoinPath(bases_.root, path.path);
    return path.OnHost(bases_.workspace, bases_.home);
  }

  Status Search(const ContractPath& glob) {
    const ContractPath top = FixedPartOf(glob);
    globs_ = Split(RelativeTo(glob.path, top.path), '/');
    for (pending_ = {{top, StartOfGlob(globs_)}}; !pending_.empty();) {
      const auto [folder, places] = std::move(pending_.back());
      pending_.pop_back();
      TRY(SearchFolder(folder, places));
    }
    return {};
  }

  Status SearchFolder(const ContractPath& folder, const GlobPlaces& places) {
    const Result<Strings> names = ListFolder(OnHost(folder));
    if (!names && names.error().code == EACCES) return Note(folder);
    if (!names) return SaysAbsent(names.error()) || !IsFolder(OnHost(folder)) ? Status{} : Failure(names.error());
    searched_ += names->size();
    if (searched_ > kMostSearchedEntries) {
      return Fail(fmt::format("there are more than {} files to search; start the glob in a smaller folder",
                              kMostSearchedEntries));
    }
    for (const std::string& name : *names) TRY(Consider({folder.base, JoinPath(folder.path, name)}, places));
    return {};
  }

  Status Consider(ContractPath path, const GlobPlaces& before) {
    const std::string name = NameOf(path.path);
    GlobPlaces places = StepInGlob(globs_, before, name);
    const std::string host = OnHost(path);
    if ((!places.back() && !LeadsAnywhere(places)) || host == "/proc" || host == "/sys") return {};
    const Result<std::optional<struct stat>> info = LookFor(host);
    if (!info)
      return info.error().code == EACCES ? Note({path.base, ParentOf(path.path), true}) : Failure(info.error());
    if (!*info) return {};
    const bool link = S_ISLNK((*info)->st_mode);
    path.folder = link ? IsFolder(host) : S_ISDIR((*info)->st_mode);
    if (places.back() && (!denied_ || DeniedBy(files_, path) != nullptr)) {
      TRY(Note(path));
      // Only inside a grant can a deeper match add anything.
      if (!denied_ || !HoldsGrant(path)) return {};
    }
    if (link) places = StepInGlob(globs_, before, name, false);
    if (path.folder && LeadsAnywhere(places)) pending_.emplace_back(std::move(path), std::move(places));
    return {};
  }

  bool HoldsGrant(const ContractPath& folder) const {
    const auto inside = [&](const ContractPath& grant) { return folder.Holds(grant); };
    return std::any_of(files_.readonly_inputs.begin(), files_.readonly_inputs.end(), inside) ||
           std::any_of(files_.writable_paths.begin(), files_.writable_paths.end(), inside);
  }

  Status Note(const ContractPath& match) {
    if (!known_.Add(match)) return {};
    found_.push_back(match);
    if (++matches_ <= kMostGlobMatches) return {};
    return Fail(fmt::format("more than {} files match; name the folders that hold them", kMostGlobMatches));
  }

  const Contract::Filesystem& files_;
  const GlobBases& bases_;
  bool denied_;
  Strings globs_;
  std::vector<std::pair<ContractPath, GlobPlaces>> pending_;
  ContractPathSet known_;
  ContractPaths found_;
  size_t searched_ = 0;
  size_t matches_ = 0;
};

}  // namespace

Result<Contract::Filesystem> ExpandGlobs(const Contract::Filesystem& files, const GlobBases& bases) {
  Contract::Filesystem expanded = files;
  expanded.denied_paths = TRY(GlobSearch(files, bases, true).Run());
  expanded.protected_paths = TRY(GlobSearch(files, bases, false).Run());
  return expanded;
}

}  // namespace cellcheck
