#include "adapters/wrap/redirection.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <set>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

// Where in the kit the links to scattered mounts go.
constexpr const char* kKitLinks = "work";

bool EndsWithPath(const std::string& path, const std::string& tail) { return path.ends_with("/" + tail); }

class MountRedirector {
 public:
  MountRedirector(std::vector<RunMount> mounts, const std::string& workdir, const CellRequest& request,
                  const WrapSetting& setting)
      : mounts_(std::move(mounts)), workdir_(NormalizePath(workdir)), request_(request), setting_(setting) {
    for (RunMount& mount : mounts_) {
      if (mount.type == "bind") mount.source = NormalizePath(JoinPath(setting.here, mount.source));
      mount.target = NormalizePath(mount.target);
    }
    const Contract::Filesystem& files = request.contract.filesystem;
    for (const ContractPaths* paths : {&files.readonly_inputs, &files.writable_paths}) {
      for (const ContractPath& path : *paths) {
        (path.InWorkspace() ? granted_ : granted_outside_).push_back(path.OnHost("", setting.home));
      }
    }
  }

  Redirection Run() {
    for (const RunMount& mount : mounts_) result_.sources.push_back(SourceFor(mount));
    if (targets_.empty()) return result_;
    const std::optional<std::string> folder = WorkspaceInContainer();
    if (!folder) LinkScatteredMounts();
    result_.workdir = folder.value_or(JoinPath(request_.kit_in_cell, kKitLinks));
    return result_;
  }

 private:
  Redirection::Source SourceFor(const RunMount& mount) {
    const auto stand_in = [&](const std::string& path, const char* why) {
      result_.stand_ins.emplace(path, mount.source);
      return Redirection::Source{path, why};
    };
    if (mount.type == "bind") {
      if (const std::optional<std::string> path = WorkspacePathFor(mount.source, mount.target)) {
        targets_.emplace(*path, mount.target);
        return stand_in(JoinPath(request_.workspace, *path), "the throwaway workspace");
      }
      if (IsWithin(mount.source, setting_.here) && !Exists(mount.source)) {
        return stand_in(setting_.copies.contains(mount.source)
                            ? setting_.copies.at(mount.source)
                            : JoinPath(request_.scratch, RelativeTo(mount.source, setting_.here)),
                        "the engine would create it in your folder");
      }
    }
    if (setting_.copies.contains(mount.source))
      return {setting_.copies.at(mount.source), "a copy, since the entrypoint changes it"};
    // The contract does not grant it as part of the workspace, so it is tested as it is.
    return {mount.source, ""};
  }

  // The part of the workspace that a mount is for, if any.
  std::optional<std::string> WorkspacePathFor(const std::string& source, const std::string& target) const {
    if (BelongsToTheMachine(source, setting_) || Has(granted_outside_, source)) return std::nullopt;
    if (IsWithin(source, setting_.here)) {
      std::string relative = RelativeTo(source, setting_.here);
      for (const std::string& path : granted_) {
        if (IsWithin(relative, path) || IsWithin(path, relative)) return relative;
      }
    }
    // A folder above the caller's holds more than any job's files.
    if (source != setting_.here && IsWithin(setting_.here, source)) return std::nullopt;
    const auto mounted = [&](const std::string& path) { return IsMountedFromHere(path); };
    if (target == workdir_ && !granted_.empty() && std::none_of(granted_.begin(), granted_.end(), mounted)) return "";
    std::optional<std::string> best;
    for (const std::string& granted : granted_) {
      for (std::string path = granted; !path.empty(); path = ParentOf(path)) {
        const bool named = EndsWithPath(target, path) || (EndsWithPath(source, path) && !IsTargetOfBind(path));
        if (named && !IsMountedFromHere(path) && (!best || path.size() > best->size())) best = path;
      }
    }
    return best;
  }

  // What the job calls a mount outranks what the host calls another.
  bool IsTargetOfBind(const std::string& path) const {
    return std::any_of(mounts_.begin(), mounts_.end(),
                       [&](const RunMount& mount) { return mount.type == "bind" && EndsWithPath(mount.target, path); });
  }

  // Then another mount that happens to have the same name is not that part of the workspace.
  bool IsMountedFromHere(const std::string& path) const {
    return targets_.contains(path) || std::any_of(mounts_.begin(), mounts_.end(), [&](const RunMount& mount) {
             return mount.type == "bind" && IsWithin(mount.source, setting_.here) &&
                    IsWithin(JoinPath(setting_.here, path), mount.source);
           });
  }

  // The folder in the container that shows the workspace's paths under their own names, if there is one.
  std::optional<std::string> WorkspaceInContainer() const {
    if (targets_.contains("")) return targets_.at("");
    std::set<std::string> folders;
    for (const auto& [path, target] : targets_) {
      if (!EndsWithPath(target, path)) return std::nullopt;
      folders.insert(NormalizePath(target.substr(0, target.size() - path.size())));
    }
    return folders.size() == 1 ? std::optional(*folders.begin()) : std::nullopt;
  }

  void LinkScatteredMounts() {
    std::map<std::string, std::string> targets = targets_;
    for (const std::string& path : granted_) {
      for (const RunMount& mount : mounts_) {
        if (mount.type != "bind" && EndsWithPath(mount.target, path)) targets.emplace(path, mount.target);
      }
    }
    Strings linked;
    for (const auto& [path, target] : targets) {
      const auto holds = [&path = path](const std::string& outer) { return IsWithin(path, outer); };
      if (std::any_of(linked.begin(), linked.end(), holds)) continue;
      linked.push_back(path);
      result_.links.emplace(JoinPath(JoinPath(request_.kit, kKitLinks), path), target);
    }
  }

  std::vector<RunMount> mounts_;
  std::string workdir_;
  const CellRequest& request_;
  const WrapSetting& setting_;
  // The contract's inputs and writable paths: those in the workspace, and the others.
  Strings granted_;
  Strings granted_outside_;
  // Where each mounted part of the workspace is in the container.
  std::map<std::string, std::string> targets_;
  Redirection result_;
};

}  // namespace

bool BelongsToTheMachine(const std::string& source, const WrapSetting& setting) {
  for (const std::string& folder : {setting.home, TempFolder(), std::string("/tmp"), std::string("/var/tmp")}) {
    if (IsWithin(folder, source)) return true;
  }
  const std::optional<struct stat> info = Inspect(source);
  if (info && S_ISSOCK(info->st_mode)) return true;
  if (IsWithin(source, setting.here) && !IsWithin(setting.home, setting.here)) return false;
  if (IsWithin(source, setting.home)) return RelativeTo(source, setting.home).starts_with('.');
  // Under sudo, the user's own home is one of the others.
  const Strings parts = Split(source, '/');
  const size_t below_home = IsWithin(source, "/root") ? 1 : IsWithin(source, "/home") ? 2 : 0;
  if (below_home > 0) return parts.size() <= below_home || parts[below_home].starts_with('.');
  const Strings system = Split(
      "/bin /boot /dev /etc /lib /proc /run /sbin /sys /usr /var/lib/containerd "
      "/var/lib/containers /var/lib/docker /var/lib/kubelet /var/log /var/run",
      ' ');
  return Has({"/media", "/mnt", "/opt", "/srv", "/var/lib"}, source) ||
         std::any_of(system.begin(), system.end(), [&](const std::string& top) { return IsWithin(source, top); });
}

Redirection RedirectMounts(const std::vector<RunMount>& mounts, const std::string& workdir, const CellRequest& request,
                           const WrapSetting& setting) {
  return MountRedirector(mounts, workdir, request, setting).Run();
}

Status MakeStandIns(const Redirection& redirection) {
  for (const auto& [stand_in, original] : redirection.stand_ins) {
    if (Exists(stand_in)) continue;
    TRY(MakeFolders(ParentOf(stand_in), 0777));
    TRY(Exists(original) && !IsFolder(original) ? CreateFile(stand_in, "", 0666) : MakeFolders(stand_in, 0777));
  }
  for (const auto& [link, target] : redirection.links) {
    TRY(MakeFolders(ParentOf(link)));
    if (symlink(target.c_str(), link.c_str()) != 0) return FailErrno("creating the link", link);
  }
  return {};
}

Result<std::string> PathForHostStandIn(const BackendContext& context) {
  const std::string folder = JoinPath(context.scratch, "volumes");
  TRY(MakeFolders(folder, 0711));
  return JoinPath(folder, RandomHex(12));
}

CellRequest RequestForAnyCell(const Contract& contract) {
  return {.contract = contract,
          .run_id = "{run_id}",
          .workspace = "{workspace}",
          .kit = "{kit}",
          .kit_in_cell = "{kit}",
          .scratch = "{scratch}",
          .command = {"{probe}"}};
}

}  // namespace cellcheck
