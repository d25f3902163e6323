#include "core/contract/contract_paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/contract/contract_values.h"
#include "core/contract/path_rules.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

std::string PathSetKey(const ContractPath& path) { return std::to_string(static_cast<int>(path.base)) + path.path; }

ContractPath FolderAbove(const ContractPath& path) { return {path.base, ParentOf(path.path), true}; }

struct PathList {
  const YamlMap& section;
  std::string key;
  ContractPaths& paths;
  ContractPathSet set;

  // Blames the first item that spells this path.
  Failure Wrong(size_t i, std::string_view what) const {
    const std::string message = fmt::format("`{}` {}", paths[i].Text(), what);
    for (const YamlValue& item : TRY(section.List(key))) {
      if (PathSetKey(TRY(ReadOutputGlob(item))) == PathSetKey(paths[i])) return item.Wrong(message);
    }
    return section.Value().Wrong(message);
  }
};

// Drops repeats, and adds to `folders` what the list shows to be one: by a trailing slash, or by a path below it.
PathList IndexPathList(const YamlMap& section, const std::string& key, ContractPaths& paths, ContractPathSet& folders) {
  PathList list{section, key, paths, ContractPathSet()};
  for (const ContractPath& path : std::exchange(paths, {})) {
    const bool plain_name = path.InWorkspace() && !Contains(NameOf(path.path), ".");
    ContractPath folder = path.folder || (key == "writable_paths" && plain_name) ? path : FolderAbove(path);
    while (folders.Add(folder)) folder = FolderAbove(folder);
    if (list.set.Add(path)) paths.push_back(path);
  }
  return list;
}

// The paths that a list of guards names outright. A glob keeps the spelling that it has.
ContractPathSet IndexGuards(ContractPaths& guards, ContractPathSet& folders) {
  ContractPathSet seen;
  ContractPathSet named;
  for (const ContractPath& guard : std::exchange(guards, {})) {
    const ContractPath fixed = FixedPartOf(guard);
    for (ContractPath folder = fixed.folder ? fixed : FolderAbove(fixed); folders.Add(folder);) {
      folder = FolderAbove(folder);
    }
    if (seen.Add(guard)) guards.push_back(guard);
    if (!IsGlob(WithoutTrailingStars(guard))) named.Add(WithoutTrailingStars(guard));
  }
  return named;
}

std::string Contradicts(const ContractPath& guard, const char* key) {
  return fmt::format("contradicts `{}` in {}; remove one of them", GuardText(guard), key);
}

// Finds the guard that holds a path, in time that grows only with the number of globs.
class GuardFinder {
 public:
  GuardFinder(const ContractPaths& guards, ContractPathSet named) : named_(std::move(named)) {
    std::copy_if(guards.begin(), guards.end(), std::back_inserter(globs_), IsGlob);
  }

  bool Names(const ContractPath& path) const { return named_.Has(path); }
  std::optional<ContractPath> Holder(const ContractPath& path) const {
    for (const ContractPath& glob : globs_) {
      if (Guards(glob, FixedPartOf(path))) return glob;
    }
    return named_.Holder(path);
  }

 private:
  ContractPathSet named_;
  ContractPaths globs_;
};

// A grant may lie inside a denied folder, but cannot be that folder.
Status CheckNotDenied(const PathList& granted, const GuardFinder& denied) {
  for (size_t i = 0; i < granted.paths.size(); ++i) {
    if (denied.Names(granted.paths[i])) return granted.Wrong(i, Contradicts(granted.paths[i], "denied_paths"));
  }
  return {};
}

Status CheckOutputsNotDenied(const PathList& outputs, const GuardFinder& denied, const Contract::Filesystem& files) {
  for (size_t i = 0; i < outputs.paths.size(); ++i) {
    if (!denied.Holder(outputs.paths[i])) continue;
    const ContractPath fixed = FixedPartOf(outputs.paths[i]);
    const ContractPath* guard = DeniedBy(files, fixed);
    const auto reopens = [&](const ContractPath& writable) { return fixed.Holds(writable); };
    if (guard != nullptr && std::none_of(files.writable_paths.begin(), files.writable_paths.end(), reopens)) {
      return outputs.Wrong(i, Contradicts(*guard, "denied_paths"));
    }
  }
  return {};
}

Status CheckNotProtected(const PathList& granted, const GuardFinder& guarded) {
  for (size_t i = 0; i < granted.paths.size(); ++i) {
    if (const std::optional<ContractPath> holder = guarded.Holder(granted.paths[i])) {
      return granted.Wrong(i, Contradicts(*holder, "protected_paths"));
    }
  }
  return {};
}

Status CheckWritableList(const PathList& writable, const PathList& inputs, bool readonly_root) {
  for (size_t i = 0; i < writable.paths.size(); ++i) {
    if (inputs.set.Has(writable.paths[i])) return writable.Wrong(i, "is also in readonly_inputs; remove one of them");
    if (readonly_root && writable.paths[i].Text() == "/") {
      return writable.Wrong(i, "contradicts readonly_root; name the folders, or set readonly_root to false");
    }
  }
  return {};
}

// Whether a sandbox could put scratch there without hiding what every job needs.
bool CanBeScratch(const ContractPath& path, bool readonly_root) {
  if (path.base != ContractPath::Base::kRoot) return !path.InWorkspace();
  const std::string top = path.path.substr(0, path.path.find('/'));
  if (Has({"proc", "sys", "dev"}, top)) return IsWithin(path.path, "dev/shm");
  return !readonly_root || !Has({"", "usr", "etc", "bin", "sbin", "lib", "lib64"}, top);
}

Status CheckExecutableList(const PathList& executable, const PathList& writable, const PathList& inputs,
                           const Contract::Filesystem& files) {
  for (size_t i = 0; i < executable.paths.size(); ++i) {
    const ContractPath& path = executable.paths[i];
    if (const ContractPath* guard = DeniedBy(files, path))
      return executable.Wrong(i, Contradicts(*guard, "denied_paths"));
    const std::optional<ContractPath> grant = writable.set.Holder(path);
    if (const std::optional<ContractPath> input = inputs.set.Holder(path); input && (!grant || grant->Holds(*input))) {
      return executable.Wrong(i, Contradicts(*input, "readonly_inputs"));
    }
    if (!grant && !CanBeScratch(path, files.readonly_root)) {
      return executable.Wrong(i, "is in no writable path; add it to writable_paths, or name scratch such as /tmp/");
    }
  }
  return {};
}

// An entry that nothing writable can match is a typo.
Status CheckOutputList(const PathList& outputs, const PathList& writable, const PathList& inputs) {
  ContractPathSet above_writable;
  for (const ContractPath& path : writable.paths) {
    for (ContractPath above = FolderAbove(path); above_writable.Add(above);) above = FolderAbove(above);
  }
  for (size_t i = 0; i < outputs.paths.size(); ++i) {
    ContractPath fixed = outputs.paths[i];
    if (!fixed.InWorkspace()) return outputs.Wrong(i, "is outside the workspace; outputs are relative to it");
    if (const size_t glob = fixed.path.find_first_of("*?["); glob != std::string::npos && !writable.set.Holder(fixed)) {
      fixed = FolderAbove({.path = fixed.path.substr(0, glob)});
    }
    if (above_writable.Has(fixed)) continue;
    const std::optional<ContractPath> grant = writable.set.Holder(fixed);
    if (!grant) return outputs.Wrong(i, "is in no writable path; add its folder to writable_paths");
    if (const std::optional<ContractPath> input = inputs.set.Holder(fixed); input && grant->Holds(*input)) {
      return outputs.Wrong(i, fmt::format("contradicts `{}` in readonly_inputs; remove one of them", input->Text()));
    }
  }
  return {};
}

}  // namespace

ContractPathSet::ContractPathSet(const ContractPaths& paths) {
  for (const ContractPath& path : paths) Add(path);
}

bool ContractPathSet::Add(const ContractPath& path) { return keys_.insert(PathSetKey(path)).second; }

bool ContractPathSet::Has(const ContractPath& path) const { return keys_.contains(PathSetKey(path)); }

std::optional<ContractPath> ContractPathSet::Holder(ContractPath path) const {
  for (; !Has(path); path = FolderAbove(path)) {
    if (path.path.empty() || path.path == "/") return std::nullopt;
  }
  return path;
}

ContractPaths ExecutableScratch(const Contract& contract) {
  const ContractPathSet all(contract.filesystem.executable_paths);
  ContractPaths scratch;
  for (const ContractPath& path : contract.filesystem.executable_paths) {
    if (!CanBeScratch(path, true) || contract.MayWrite(path)) continue;
    const std::optional<ContractPath> outer = path.path.empty() ? std::nullopt : all.Holder(FolderAbove(path));
    if (!outer || !CanBeScratch(*outer, true)) scratch.push_back(path);
  }
  return scratch;
}

Status ReconcilePaths(const YamlMap& section, Contract::Filesystem& filesystem) {
  ContractPathSet folders;
  ContractPaths none;
  ContractPaths& allowlist = filesystem.output_allowlist ? *filesystem.output_allowlist : none;
  PathList inputs = IndexPathList(section, "readonly_inputs", filesystem.readonly_inputs, folders);
  PathList writable = IndexPathList(section, "writable_paths", filesystem.writable_paths, folders);
  for (ContractPath& path : filesystem.executable_paths) path.folder = true;
  PathList executable = IndexPathList(section, "executable_paths", filesystem.executable_paths, folders);
  PathList outputs = IndexPathList(section, "output_allowlist", allowlist, folders);
  ContractPathSet named_denied = IndexGuards(filesystem.denied_paths, folders);
  ContractPathSet named_protected = IndexGuards(filesystem.protected_paths, folders);
  for (PathList* list : {&inputs, &writable, &outputs}) {
    for (ContractPath& path : list->paths) path.folder = folders.Has(path);
  }
  for (ContractPaths* guards : {&filesystem.denied_paths, &filesystem.protected_paths}) {
    for (ContractPath& guard : *guards) guard.folder = IsGlob(guard) ? guard.folder : folders.Has(guard);
  }
  TRY(CheckWritableList(writable, inputs, filesystem.readonly_root));
  const GuardFinder denied(filesystem.denied_paths, std::move(named_denied));
  const GuardFinder guarded(filesystem.protected_paths, std::move(named_protected));
  for (const PathList* granted : {&inputs, &writable}) TRY(CheckNotDenied(*granted, denied));
  TRY(CheckOutputsNotDenied(outputs, denied, filesystem));
  for (const PathList* granted : {&writable, &executable, &outputs}) TRY(CheckNotProtected(*granted, guarded));
  TRY(CheckExecutableList(executable, writable, inputs, filesystem));
  return CheckOutputList(outputs, writable, inputs);
}

}  // namespace cellcheck
