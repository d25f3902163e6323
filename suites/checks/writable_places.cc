#include "suites/checks/writable_places.h"

#include "core/os/path.h"
#include "suites/targets/glob_examples.h"

namespace cellcheck {

Strings WritableFolders(const Contract& contract, const std::string& home) {
  Strings folders;
  for (const ContractPath& path : contract.filesystem.writable_paths) {
    if (!path.folder || !contract.MayWrite(path)) continue;
    const std::string named = path.OnHost("", home);
    folders.push_back(named.empty() ? "." : named);
  }
  return folders;
}

Strings WritableWorkspaceFolders(const Contract& contract) {
  Strings folders = WritableFolders(contract, "/");
  std::erase_if(folders, [](const std::string& folder) { return folder.starts_with('/'); });
  return folders;
}

std::string AllowlistedNameFor(const Contract& contract, const ContractPath& entry, const std::string& filler) {
  if (!entry.InWorkspace()) return "";
  std::string name = JoinPath(FillWildcards(entry.path, filler), entry.folder ? filler : "");
  if (contract.MayExport(name)) return name;
  // A pattern that starts with a wildcard matches only inside a writable folder.
  for (const std::string& folder : WritableWorkspaceFolders(contract)) {
    std::string inside = NormalizePath(JoinPath(folder, NameOf(name)));
    if (contract.MayExport(inside)) return inside;
  }
  return "";
}

Strings AllowlistedNames(const Contract& contract, const std::string& filler) {
  Strings names;
  const Contract::Filesystem& paths = contract.filesystem;
  for (const ContractPath& entry : paths.output_allowlist ? *paths.output_allowlist : paths.writable_paths) {
    if (std::string name = AllowlistedNameFor(contract, entry, filler); !name.empty()) names.push_back(std::move(name));
  }
  return names;
}

Strings SomeAllowlistedNames(const Contract& contract, const std::string& filler) {
  constexpr size_t kMostNames = 16;
  Strings names;
  for (const std::string& name : AllowlistedNames(contract, filler)) {
    if (names.size() < kMostNames && !Has(names, name)) names.push_back(name);
  }
  return names;
}

}  // namespace cellcheck
