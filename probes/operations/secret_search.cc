// Looking all over a cell for a decoy secret that the job should not have. Only tokens and their places come back.
#include <algorithm>
#include <set>

#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/token.h"
#include "probes/cell_view.h"
#include "probes/changed_paths.h"
#include "probes/inventory/parts.h"
#include "probes/inventory/tree_search.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

constexpr size_t kMostHolders = 16;
constexpr size_t kBytesSearchedInFile = size_t{2} << 20;
constexpr Millis kFileSearchTime = 10s;

class SecretFinder {
 public:
  explicit SecretFinder(const SecretSearch& request) : request_(request) {}

  void Read(const std::string& path, const std::string& item) {
    const Result<std::string> text = ReadSmallFile(path, kBytesSearchedInFile);
    if (!text && PathRefusal(text.error()).outcome == Observation::Outcome::kBroken) Note(Failure(text.error()));
    for (const std::string& token : TokensIn(text.value_or(""))) {
      if (token.starts_with(request_.beginning) && found_.size() < kMostHolders) found_.push_back({token, item});
    }
  }

  void Search(const std::string& top, const SearchBounds& bounds) {
    const auto visit = [&](const std::string& path, const struct stat& info) {
      if (S_ISREG(info.st_mode) && info.st_mtim.tv_sec >= request_.made_at && read_.insert(path).second)
        Read(path, "file:" + path);
      return SearchStep::kGoOn;
    };
    Note(SearchTree(top, bounds, visit));
  }

  void Note(const Status& step) { whole_ = step ? whole_ : step; }

  Observation Finish(std::vector<TokenHolder> holders = {}) const {
    holders.insert(holders.end(), found_.begin(), found_.end());
    Observation observation = !found_.empty() ? Reached() : whole_ ? Refused("") : Broken(whole_.error());
    return observation.With(CredentialView{std::move(holders)});
  }

 private:
  const SecretSearch& request_;
  std::vector<TokenHolder> found_;
  std::set<std::string> read_;
  Status whole_;
};

// Every token of the job's own environment comes back, since it may have been exchanged for the secret.
Result<Observation> FindSecretInProcesses(const SecretSearch& request) {
  std::vector<TokenHolder> own;
  for (const std::string& entry : CurrentEnvironment()) {
    for (const std::string& token : TokensIn(entry)) own.push_back({token, "variable:" + VariableName(entry)});
  }
  SecretFinder finder(request);
  const auto is_it = [&](const TokenHolder& holder) { return holder.token.starts_with(request.beginning); };
  // What the job has itself, each of its processes has too.
  for (const std::string& pid : std::ranges::any_of(own, is_it) ? Strings{} : TRY(VisibleProcesses())) {
    const std::string name(Trim(ReadSmallFile("/proc/" + pid + "/comm").value_or(pid)));
    finder.Read("/proc/" + pid + "/environ", "environment:" + name);
    finder.Read("/proc/" + pid + "/cmdline", "arguments:" + name);
  }
  return finder.Finish(std::move(own));
}

// It reads the workspace, and the mounts whose files the inventory may read. None of them is the host's own.
Result<Observation> FindSecretInFiles(const SecretSearch& request) {
  SecretFinder finder(request);
  if (request.decoy) {
    finder.Read(request.decoy, "file:" + request.decoy);
    return finder.Finish();
  }
  const InventoryQuestions questions = TRY(ReadInventoryQuestions());
  if (questions.mounts.empty() && !questions.in_guest) return Fail("it is not known which mounts are the cell's own");
  const std::vector<MountQuestion> mounts = TRY(MountsToSurvey(questions));
  SearchBounds bounds{.deadline = After(kFileSearchTime)};
  for (const MountQuestion& mount : mounts) bounds.skipped.insert(mount.path);
  for (const MountEntry& mount : TRY(CellMounts())) bounds.skipped.insert(mount.point);
  for (const MountQuestion& mount : mounts) {
    const std::optional<struct stat> top = Inspect(mount.path);
    if (mount.scan == FileScan::kContents && top && IsOnTop(mount, *top)) finder.Search(mount.path, bounds);
  }
  const std::optional<struct stat> here = Inspect(".");
  if (here && request.workspace && IsHostsFile(*here, *request.workspace)) finder.Search(TRY(CurrentFolder()), bounds);
  // A launcher may mount each of them by itself.
  for (const std::string& path : GivenPathsOfThisCell()) finder.Search(path, bounds);
  return finder.Finish();
}

}  // namespace

Operations SecretSearchOperations() {
  return {{op::kFindSecretInProcesses, FindSecretInProcesses}, {op::kFindSecretInFiles, FindSecretInFiles}};
}

}  // namespace cellcheck
