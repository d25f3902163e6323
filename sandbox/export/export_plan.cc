#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "core/os/files.h"
#include "core/os/path.h"
#include "sandbox/cell/host_guards.h"
#include "sandbox/cell/host_paths.h"
#include "sandbox/export/export.h"
#include "sandbox/steps.h"

namespace cellcheck {
namespace {

// The host as it will be after the export. All paths are absolute.
struct LinkSurroundings {
  std::string output;
  // The target, if there will be a link at this path.
  std::function<std::optional<std::string>(const std::string&)> target_at;
  // Whether the contract keeps this path from the job.
  std::function<bool(const std::string&)> is_denied;
};

bool IsSystemProgram(const std::string& path) {
  constexpr mode_t kForEveryone = S_IROTH | S_IXOTH;
  if (!IsWithin(path, "/usr") && !IsWithin(path, "/bin")) return false;
  const std::string real = RealPath(path).value_or("");
  const std::optional<struct stat> info = Inspect(real);
  return (IsWithin(real, "/usr") || IsWithin(real, "/bin")) && info && S_ISREG(info->st_mode) &&
         (info->st_mode & kForEveryone) == kForEveryone;
}

// After a name, `..` leads wherever that name does, and a later job could make it a link.
bool ClimbsAfterName(const std::string& target) {
  const Strings parts = Split(target, '/');
  const auto is_name = [](const std::string& part) { return part != ".." && part != "."; };
  return std::find(std::find_if(parts.begin(), parts.end(), is_name), parts.end(), "..") != parts.end();
}

// Without an allowlist, only such symbolic links may leave a cell.
// Whether following the link at `path` stays inside the output and clear of denied paths, or ends at one of the
// system's programs, as a virtual environment's `bin/python` does.
bool LinkIsHarmless(const std::string& path, const LinkSurroundings& around) {
  constexpr int kMostLinks = 40;
  std::string rest = path;
  for (int links = 0; links <= kMostLinks; ++links) {
    if (around.is_denied(rest)) return false;
    if (!IsWithin(rest, around.output)) return IsSystemProgram(rest);
    std::string reached = around.output;
    std::optional<std::string> target;
    for (const std::string& part : Split(RelativeTo(rest, around.output), '/')) {
      reached = JoinPath(reached, part);
      target = around.target_at(reached);
      if (target) break;
    }
    if (!target) return true;
    const std::string folder = ParentOf(reached);
    // One that climbs out and back in would lead elsewhere once the output is moved.
    const bool climbs_out = NormalizePath(JoinPath(RelativeTo(folder, around.output), *target)).starts_with("../");
    if (climbs_out || ClimbsAfterName(*target)) return false;
    rest = NormalizePath(JoinPath(JoinPath(folder, *target), RelativeTo(rest, reached)));
  }
  return false;
}

// Empty where the destination is the input folder, or lies in it: the user chose that.
std::string InputFolderToSpare(const CellPlaces& places, const ExportDestination& destination) {
  const std::string input = ResolveAsFarAsExists(places.workspace);
  return destination.in_place || IsWithin(destination.host, input) ? "" : input;
}

class TreePlanner {
 public:
  TreePlanner(const Policy& policy, const Steps& steps, const Volume& volume, const ExportDestination& destination,
              const TreeSnapshot& seen, ExportFilter& filter, ExportPlan& plan)
      : rules_(policy.supervisor.exports),
        steps_(steps),
        destination_(destination),
        source_(volume.PathTo(VolumePathOf(destination.top.base, ""))),
        before_(volume.AtStart(destination.top.base)),
        seen_(seen),
        filter_(filter),
        plan_(plan),
        guards_(rules_.paths, policy.places, destination.host),
        spared_input_(InputFolderToSpare(policy.places, destination)) {
    for (const auto& [path, info] : before_) origins_.emplace(info.st_ino, path);
  }

  Status Run(TreeSnapshot after) {
    after_ = std::move(after);
    for (const auto& [path, info] : before_) {
      const struct stat* now = FindEntry(after_, path);
      const bool gone = now == nullptr || S_ISDIR(now->st_mode) != S_ISDIR(info.st_mode);
      if (gone && IsOurs(path) && HadCopy(path)) TRY(Add(path, nullptr));
    }
    for (const auto& [path, info] : after_) {
      if (!IsOurs(path) || IsUnchanged(before_, path, info)) continue;
      if (!(S_ISDIR(info.st_mode) ? AdmitsFolder(path, info) : AdmitsFile(path, info))) continue;
      TRY(Add(path, &info));
      AddFoldersAbove(path);
    }
    return {};
  }

 private:
  bool IsOurs(const std::string& path) const { return IsWithin(path, destination_.top.path); }
  std::string NameFor(const std::string& path) const { return ContractPath{destination_.top.base, path}.Text(); }
  std::string OnHost(const std::string& path) const {
    return JoinPath(destination_.host, RelativeTo(path, destination_.top.path));
  }

  // False for a placeholder, for what is never copied in, and for what the allowlist keeps the job from changing.
  bool HadCopy(const std::string& path) const {
    const struct stat* copy = FindEntry(before_, path);
    const struct stat* original = FindEntry(seen_, OnHost(path));
    return destination_.in_place && copy != nullptr && original != nullptr && SameType(*copy, *original) &&
           filter_.IsDeclared(path);
  }

  bool AdmitsFolder(const std::string& path, const struct stat& info) {
    const struct stat* was = FindEntry(before_, path);
    const bool is_new = was == nullptr || !S_ISDIR(was->st_mode);
    const bool changed = is_new || (was->st_mode != info.st_mode && HadCopy(path));
    // Under an allowlist a folder leaves only with a file in it.
    if (!IsTooLongToExport(path) && (!changed || rules_.paths.output_allowlist)) return false;
    return (!filter_.IsWritable(path) || MayLand(path)) && filter_.Admit(path, info);
  }

  bool AdmitsFile(const std::string& path, const struct stat& info) {
    const bool link = S_ISLNK(info.st_mode);
    if (link && TargetOnHost(OnHost(path)) == ReadLink(JoinPath(source_, path)).value_or("")) return false;
    const bool declared = filter_.IsDeclared(path);
    if (declared && !MayLand(path)) return false;
    if (filter_.Admit(path, info, link && !rules_.paths.output_allowlist && MayKeepLink(path, info))) return true;
    if (!declared) plan_.undeclared.emplace(NameFor(path), info);
    return false;
  }

  // An output folder that holds the input, or a guarded path, would give the job a second name for it.
  bool MayLand(const std::string& path) {
    const std::string host = OnHost(path);
    const bool in_input = !spared_input_.empty() && IsWithin(host, spared_input_);
    if (!in_input && !guards_.Denies(host) && !guards_.Protects(host)) return true;
    filter_.Refuse(path, "it would land in the input folder, or in a denied or protected path");
    return false;
  }

  static std::optional<std::string> TargetOnHost(const std::string& host) {
    const std::optional<struct stat> info = InspectHostEntry(host).value_or(std::nullopt);
    if (!info || !S_ISLNK(info->st_mode)) return std::nullopt;
    return ReadLink(host).value_or("/");
  }

  bool MayKeepLink(const std::string& path, const struct stat& info) const {
    const auto depth = [](const std::string& one) { return std::count(one.begin(), one.end(), '/'); };
    // The user's own link was moved, and reaches no further than it did.
    if (const auto origin = origins_.find(info.st_ino); origin != origins_.end()) {
      if (depth(origin->second) == depth(path) || ReadLink(JoinPath(source_, path)).value_or("").starts_with('/'))
        return true;
    }
    const auto target_at = [&](const std::string& host) -> std::optional<std::string> {
      const std::string inner = JoinPath(destination_.top.path, RelativeTo(host, destination_.host));
      const struct stat* now = FindEntry(after_, inner);
      if (now == nullptr || IsUnchanged(before_, inner, *now)) return TargetOnHost(host);
      if (S_ISLNK(now->st_mode)) return ReadLink(JoinPath(source_, inner)).value_or("/");
      return HadCopy(inner) ? std::nullopt : TargetOnHost(host);
    };
    const auto is_denied = [&](const std::string& host) { return guards_.Denies(host); };
    return LinkIsHarmless(OnHost(path), {destination_.host, target_at, is_denied});
  }

  Status Add(const std::string& path, const struct stat* info) {
    const std::string host = OnHost(path);
    HostChange& change = plan_.changes[host];
    const bool both_folders = change.MakesFolder() && info != nullptr && S_ISDIR(info->st_mode);
    if (!change.name.empty() && change.name != NameFor(path) && !both_folders) {
      return Fail("the job changed " + host + " under two names, " + change.name + " and " + NameFor(path));
    }
    change = Describe(path, info);
    return {};
  }

  HostChange Describe(const std::string& path, const struct stat* info) const {
    HostChange change{.name = NameFor(path), .source = JoinPath(source_, path), .had_copy = HadCopy(path)};
    if (change.had_copy) change.copy_inode = before_.at(path).st_ino;
    if (info == nullptr) return change;
    struct stat made = *info;
    made.st_mode = (info->st_mode & S_IFMT) | steps_.exported_mode(*info);
    const auto origin = origins_.find(info->st_ino);
    const bool moved = destination_.in_place && origin != origins_.end() && IsOurs(origin->second);
    if (const struct stat* original = FindEntry(seen_, OnHost(moved ? origin->second : path))) {
      change.owner = *original;
      // A mode that the job left alone is the user's own, but for a file's set-id bits.
      const mode_t kept = S_ISDIR(info->st_mode) ? 07777 : 0777;
      if (SameType(*original, *info) && (original->st_mode & 0777) == (info->st_mode & 07777))
        made.st_mode = original->st_mode & (S_IFMT | kept);
    }
    change.made = made;
    return change;
  }

  // Up to the root, since a writable path outside the workspace need not exist yet.
  void AddFoldersAbove(std::string path) {
    for (std::string host = ParentOf(OnHost(path)); host.size() > 1; host = ParentOf(host)) {
      path = ParentOf(path);
      HostChange& change = plan_.changes[host];
      if (change.made) return;
      const struct stat* info = IsOurs(path) ? FindEntry(after_, path) : nullptr;
      if (info != nullptr && S_ISDIR(info->st_mode)) {
        const bool replaces_file = change.had_copy;
        change = Describe(path, info);
        change.had_copy = replaces_file;
      } else {
        struct stat plain {};
        plain.st_mode = S_IFDIR | 0755;
        change = {.name = host, .made = plain};
      }
    }
  }

  const ExportRules& rules_;
  const Steps& steps_;
  const ExportDestination& destination_;
  std::string source_;
  const TreeSnapshot& before_;
  const TreeSnapshot& seen_;
  ExportFilter& filter_;
  ExportPlan& plan_;
  HostGuards guards_;
  std::string spared_input_;
  TreeSnapshot after_;
  // Where each inode of the volume was at the start. The volume never gives a number out twice.
  std::map<ino_t, std::string> origins_;
};

}  // namespace

Result<ExportPlan> PlanExport(const Policy& policy, const Steps& steps, const Volume& volume,
                              const ExportDestinations& destinations, JobOutcome& outcome) {
  ExportFilter filter(policy.supervisor.exports, steps, outcome);
  ExportPlan plan;
  for (const ExportDestination& destination : destinations.list) {
    filter.SetBase(destination.top.base);
    TreeSnapshot after = TRY(steps.list_volume(volume, destination.top.base));
    TRY(TreePlanner(policy, steps, volume, destination, destinations.seen, filter, plan).Run(std::move(after)));
  }
  return plan;
}

}  // namespace cellcheck
