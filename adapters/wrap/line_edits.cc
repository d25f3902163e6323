#include "adapters/wrap/line_edits.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

// Where in the kit the links to scattered mounts go.
constexpr const char* kKitLinks = "work";

bool EndsWithPath(const std::string& path, const std::string& tail) { return path.ends_with("/" + tail); }

// `[ADDRESS:][HOST_PORT:]PORT[/PROTOCOL]` with the host's port left to the engine.
std::string WithAnyHostPort(const std::string& publish) {
  const size_t last = publish.rfind(':');
  if (last == std::string::npos || last == 0 || Contains(publish, "=")) return publish;
  const size_t before = publish.rfind(':', last - 1);
  return before == std::string::npos ? publish.substr(last + 1) : publish.substr(0, before + 1) + publish.substr(last);
}

class LineEditor {
 public:
  LineEditor(const RunLine& line, const CellRequest& request, const WrapSetting& setting)
      : original_(line), request_(request), setting_(setting) {
    const Contract::Filesystem& files = request.contract.filesystem;
    for (const ContractPaths* paths : {&files.readonly_inputs, &files.writable_paths}) {
      for (const ContractPath& path : *paths) {
        (path.InWorkspace() ? granted_ : granted_outside_).push_back(path.OnHost("", setting.home));
      }
    }
  }

  EditedLine Run() {
    edited_.line = original_;
    edited_.line.options.clear();
    for (const RunOption& option : original_.options) Edit(option);
    Add(MakeBindOption(request_.kit, request_.kit_in_cell, true), "the probe and its plan");
    EnterWorkspace();
    Add(MakeRunOption("entrypoint", request_.command[0]), "the probe runs in place of the job");
    Add(MakeRunOption("label", setting_.label), "to find and remove the container");
    edited_.line.command.assign(request_.command.begin() + 1, request_.command.end());
    return edited_;
  }

 private:
  void Keep(const RunOption& option) { edited_.line.options.push_back(option); }

  void Add(const RunOption& option, const char* why) {
    Keep(option);
    edited_.edits.push_back(fmt::format("added {} ({})", Join(option.words, " "), why));
  }

  void Change(const RunOption& from, const RunOption& to, const char* why) {
    Keep(to);
    if (from.value == to.value) return;
    edited_.edits.push_back(fmt::format("changed {} to {} ({})", Join(from.words, " "), to.value, why));
  }

  const char* WhyDropped(const RunOption& option) const {
    if (option.name == "entrypoint") return "the probe runs in place of the job";
    if (option.name == "detach" || option.name == "attach") return "the probe reports on its output";
    if (option.name == "restart") return "a cell runs once";
    if (option.name == "interactive" && original_.IsOn("tty")) return "there is no terminal to read from";
    if (option.name == "rmi") return "later cells need the image";
    if (option.name == "pull" && option.value != "never") return "cellcheck pulls nothing";
    if (Has({"cidfile", "pidfile", "conmon-pidfile"}, option.name)) return "several cells run at once";
    if (Has({"ip", "ip6"}, option.name) && (!setting_.keeps_address || request_.is_neighbour))
      return "another container may have it";
    return nullptr;
  }

  void Edit(const RunOption& option) {
    const std::optional<RunMount> mount = MountOf(option);
    if (const char* why = WhyDropped(option)) {
      edited_.edits.push_back(fmt::format("removed {} ({})", Join(option.words, " "), why));
    } else if (option.name == "name") {
      Change(option, MakeRunOption("name", option.value + "-" + request_.run_id), "several cells run at once");
    } else if (option.name == "publish") {
      Change(option, MakeRunOption("publish", WithAnyHostPort(option.value)), "several cells run at once");
    } else if (mount && mount->type == "bind") {
      EditBind(option, *mount);
    } else {
      if (mount) other_targets_.push_back(NormalizePath(mount->target));
      Keep(option);
    }
  }

  void EditBind(const RunOption& option, const RunMount& mount) {
    const std::string source = NormalizePath(JoinPath(setting_.here, mount.source));
    const std::string target = NormalizePath(mount.target);
    std::string stand_in;
    if (const std::optional<std::string> path = WorkspacePathFor(source, target)) {
      stand_in = JoinPath(request_.workspace, *path);
      targets_.emplace(*path, target);
      Change(option, WithSource(option, stand_in), "the throwaway workspace");
    } else if (IsWithin(source, setting_.here) && !Exists(source)) {
      stand_in = JoinPath(request_.scratch, RelativeTo(source, setting_.here));
      Change(option, WithSource(option, stand_in), "the engine would create it in your folder");
    } else {
      // The contract does not grant it as part of the workspace, so it is tested as it is.
      Change(option, mount.source.starts_with('/') ? option : WithSource(option, source), "the same folder");
      return;
    }
    edited_.stand_ins.emplace(stand_in, source);
  }

  // The part of the workspace that a mount is for, if any.
  std::optional<std::string> WorkspacePathFor(const std::string& source, const std::string& target) const {
    if (BelongsToTheMachine(source, setting_) || Has(granted_outside_, source)) return std::nullopt;
    if (IsWithin(source, setting_.here)) {
      const std::string relative = RelativeTo(source, setting_.here);
      for (const std::string& path : granted_) {
        if (IsWithin(relative, path) || IsWithin(path, relative)) return relative;
      }
    }
    // A folder above the caller's holds more than any job's files.
    if (source != setting_.here && IsWithin(setting_.here, source)) return std::nullopt;
    const std::string workdir = NormalizePath(original_.Value("workdir").value_or(""));
    const auto mounted = [&](const std::string& path) { return IsMountedFromHere(path); };
    if (target == workdir && !granted_.empty() && std::none_of(granted_.begin(), granted_.end(), mounted)) return "";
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
    return std::any_of(original_.options.begin(), original_.options.end(), [&](const RunOption& option) {
      const std::optional<RunMount> mount = MountOf(option);
      return mount && mount->type == "bind" && EndsWithPath(NormalizePath(mount->target), path);
    });
  }

  // Then another mount that happens to have the same name is not that part of the workspace.
  bool IsMountedFromHere(const std::string& path) const {
    return targets_.contains(path) ||
           std::any_of(original_.options.begin(), original_.options.end(), [&](const RunOption& option) {
             const std::optional<RunMount> mount = MountOf(option);
             if (!mount || mount->type != "bind") return false;
             const std::string source = NormalizePath(JoinPath(setting_.here, mount->source));
             return IsWithin(source, setting_.here) && IsWithin(JoinPath(setting_.here, path), source);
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

  void EnterWorkspace() {
    if (targets_.empty()) return;
    const std::optional<std::string> folder = WorkspaceInContainer();
    if (!folder) LinkScatteredMounts();
    const std::string workdir = folder.value_or(JoinPath(request_.kit_in_cell, kKitLinks));
    if (NormalizePath(original_.Value("workdir").value_or("")) == workdir) return;
    std::erase_if(edited_.line.options, [](const RunOption& option) { return option.name == "workdir"; });
    Add(MakeRunOption("workdir", workdir), folder ? "the probe starts in the workspace" : "links to the mounts");
  }

  void LinkScatteredMounts() {
    std::map<std::string, std::string> targets = targets_;
    for (const std::string& path : granted_) {
      for (const std::string& target : other_targets_) {
        if (EndsWithPath(target, path)) targets.emplace(path, target);
      }
    }
    Strings linked;
    for (const auto& [path, target] : targets) {
      const auto holds = [&path = path](const std::string& outer) { return IsWithin(path, outer); };
      if (std::any_of(linked.begin(), linked.end(), holds)) continue;
      linked.push_back(path);
      edited_.links.emplace(JoinPath(JoinPath(request_.kit, kKitLinks), path), target);
    }
  }

  const RunLine& original_;
  const CellRequest& request_;
  const WrapSetting& setting_;
  // The contract's inputs and writable paths: those in the workspace, and the others.
  Strings granted_;
  Strings granted_outside_;
  // Where each mounted part of the workspace is in the container.
  std::map<std::string, std::string> targets_;
  // Of volumes and tmpfs mounts.
  Strings other_targets_;
  EditedLine edited_;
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

EditedLine EditRunLine(const RunLine& line, const CellRequest& request, const WrapSetting& setting) {
  return LineEditor(line, request, setting).Run();
}

}  // namespace cellcheck
