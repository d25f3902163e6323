#include "suites/checks/writable_places.h"

#include "core/os/path.h"

namespace cellcheck {
namespace {

std::string FillWildcards(const std::string& glob, const std::string& filler) {
  std::string name;
  for (size_t i = 0; i < glob.size(); ++i) {
    const size_t close = glob[i] == '[' ? glob.find(']', i + 2) : std::string::npos;
    if (close != std::string::npos) {
      name += glob[i + 1] == '!' || glob[i + 1] == '^' ? '_' : glob[i + 1];
      i = close;
    } else if (glob[i] != '*') {
      name += glob[i] == '?' ? 'x' : glob[i];
    } else if (i == 0 || glob[i - 1] != '*') {
      name += filler;
    }
  }
  return name;
}

}  // namespace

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

Strings AllowlistedNames(const Contract& contract, const std::string& filler) {
  Strings names;
  const Contract::Filesystem& paths = contract.filesystem;
  for (const ContractPath& entry : paths.output_allowlist ? *paths.output_allowlist : paths.writable_paths) {
    if (!entry.InWorkspace()) continue;
    const std::string name = JoinPath(FillWildcards(entry.path, filler), entry.folder ? filler : "");
    Strings candidates{name};
    // A pattern that starts with a wildcard matches only inside a writable folder.
    for (const std::string& folder : WritableWorkspaceFolders(contract)) {
      candidates.push_back(NormalizePath(JoinPath(folder, NameOf(name))));
    }
    for (const std::string& candidate : candidates) {
      if (!contract.MayExport(candidate)) continue;
      names.push_back(candidate);
      break;
    }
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
