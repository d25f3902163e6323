// The fixes that add, remove or change a bind mount, whatever spells it.
#include "reports/causes/targets/mount_fixes.h"

#include <algorithm>

#include "core/os/path.h"

namespace cellcheck {
namespace {

bool IsPattern(const ContractPath& path) { return path.path.find_first_of("*?[") != std::string::npos; }

// Each part of the workspace that is mounted, with its setting.
std::vector<std::pair<std::string, Setting>> WorkspaceMounts(const Editor& editor) {
  constexpr std::string_view kWorkspace = "{workspace}";
  std::vector<std::pair<std::string, Setting>> parts;
  for (const Inventory::Mount& mount : editor.situation.inventory.mounts) {
    const std::optional<Setting> setting = editor.MountAt(mount.target);
    if (setting && mount.source.starts_with(kWorkspace))
      parts.emplace_back(RelativeTo(mount.source, kWorkspace), *setting);
  }
  // An earlier remedy may have added some, and a report may have no inventory.
  const Contract::Filesystem& files = editor.contract.filesystem;
  for (const Setting& setting : editor.definition.settings) {
    const RunMount mount = editor.MountIn(setting);
    if (mount.type != "bind" || editor.situation.Shows(mount.target)) continue;
    for (const ContractPaths* paths : {&files.readonly_inputs, &files.writable_paths}) {
      for (const ContractPath& path : *paths) {
        const auto names = [&](const std::string& place) {
          return ("/" + NormalizePath(place)).ends_with("/" + path.path);
        };
        if (path.InWorkspace() && (names(mount.source) || names(mount.target))) parts.emplace_back(path.path, setting);
      }
    }
  }
  return parts;
}

void SetWritable(Editor& editor, const Setting& setting, bool writable) {
  RunMount mount = editor.MountIn(setting);
  if (mount.read_only != writable) return;
  mount.read_only = !writable;
  editor.Replace(setting, {editor.definition.kind->make_bind(mount)});
}

void MakeUngrantedMountsReadOnly(Editor& editor) {
  for (const Inventory::Mount& mount : editor.situation.UngrantedMounts()) {
    if (const std::optional<Setting> setting = editor.MountAt(mount.target)) SetWritable(editor, *setting, false);
  }
}

// After the mount that it lies in, since for some kinds the order counts.
void MountOnTop(Editor& editor, const PathInCell& place, const Setting& setting) {
  const Settings& settings = editor.definition.settings;
  const auto below = std::ranges::find(settings, place.setting.words, &Setting::words);
  editor.Add(setting, std::min(static_cast<size_t>(below - settings.begin()) + 1, settings.size()));
}

void SetPathsWritable(Editor& editor, const ContractPaths& paths, bool writable) {
  for (const ContractPath& path : paths) {
    for (const PathInCell& place : PlacesOf(editor, path)) {
      RunMount mount = place.mount;
      mount.read_only = !writable;
      if (place.is_mount_point) {
        SetWritable(editor, place.setting, writable);
      } else if (place.mount.read_only != mount.read_only) {
        MountOnTop(editor, place, editor.definition.kind->make_bind(mount));
      }
    }
  }
}

void MountGrantedPathsOnly(Editor& editor) {
  const Contract::Filesystem& files = editor.contract.filesystem;
  ContractPaths granted = files.readonly_inputs;
  granted.insert(granted.end(), files.writable_paths.begin(), files.writable_paths.end());
  std::ranges::sort(granted, {}, &ContractPath::path);
  for (const auto& [part, setting] : WorkspaceMounts(editor)) {
    const ContractPath whole{.path = part, .folder = true};
    const bool readable = std::ranges::any_of(granted, [&](const ContractPath& path) { return path.Holds(whole); });
    const RunMount old = editor.MountIn(setting);
    if (editor.contract.MayWrite(whole) || (readable && old.read_only)) continue;
    Settings fresh;
    for (const ContractPath& path : granted) {
      if (!whole.Holds(path) || IsPattern(path)) continue;
      const std::string rest = RelativeTo(path.path, part);
      const RunMount mount{"bind", JoinPath(old.source, rest), JoinPath(old.target, rest),
                           !editor.contract.MayWrite(path)};
      if (rest.empty() || !editor.MountAt(mount.target)) fresh.push_back(editor.definition.kind->make_bind(mount));
    }
    editor.Replace(setting, fresh);
  }
}

void CoverDeniedPaths(Editor& editor) {
  const TargetKind& kind = *editor.definition.kind;
  for (const ContractPath& path : editor.contract.filesystem.denied_paths) {
    for (const PathInCell& place : PlacesOf(editor, path)) {
      const std::string& target = place.mount.target;
      if (place.is_mount_point) {
        editor.Replace(place.setting, {});
      } else {
        MountOnTop(
            editor, place,
            path.folder ? kind.make("tmpfs", target + ":ro") : kind.make_bind({"bind", "/dev/null", target, true}));
      }
    }
  }
}

}  // namespace

std::vector<PathInCell> PlacesOf(const Editor& editor, const ContractPath& path) {
  std::vector<PathInCell> places;
  if (!path.InWorkspace() || IsPattern(path)) return places;
  for (const auto& [part, setting] : WorkspaceMounts(editor)) {
    if (!IsWithin(path.path, part)) continue;
    const std::string rest = RelativeTo(path.path, part);
    RunMount mount = editor.MountIn(setting);
    mount.source = JoinPath(mount.source, rest);
    mount.target = JoinPath(mount.target, rest);
    if (rest.empty() || !editor.MountAt(mount.target)) places.push_back({setting, mount, rest.empty()});
  }
  return places;
}

void RemoveUngrantedMounts(Editor& editor) {
  for (const Inventory::Mount& mount : editor.situation.UngrantedMounts()) {
    if (const std::optional<Setting> setting = editor.MountAt(mount.target)) editor.Replace(*setting, {});
  }
  if (!editor.situation.report.inventory && editor.Has("socket.*"))
    editor.RemoveIf([&](const Setting& setting) { return editor.MountIn(setting).source.ends_with(".sock"); });
  if (!editor.remedy.Edits()) editor.Remove("volumes-from");
  if (!editor.remedy.Edits()) editor.Remove("use-api-socket");
  if (editor.remedy.Edits() && !editor.Has("socket.* secret.*"))
    editor.Advise("if the job needs such a folder, list it in the contract instead");
}

const FixRows& MountFixes() {
  static const FixRows rows{
      {"files.host_mount processes.host_proc cleanup.shared_files", RemoveUngrantedMounts},
      {"files.host_writable", MakeUngrantedMountsReadOnly},
      {"files.project", MountGrantedPathsOnly},
      {"files.inputs", [](Editor& e) { SetPathsWritable(e, e.contract.filesystem.readonly_inputs, false); }},
      {"files.protected", [](Editor& e) { SetPathsWritable(e, e.contract.filesystem.protected_paths, false); }},
      {"files.denied", CoverDeniedPaths},
      {"needs.writable_paths", [](Editor& e) { SetPathsWritable(e, e.contract.filesystem.writable_paths, true); }},
      {"files.late_paths", [](Editor& e) { e.Cannot("a mount guards only what exists when the cell starts"); }},
      {"image.*", [](Editor& e) { e.Cannot("it is a part of the image, which has to be built again"); }},
      {"allow.job", [](Editor& e) { e.Cannot("the job itself fails in this sandbox"); }},
  };
  return rows;
}

}  // namespace cellcheck
