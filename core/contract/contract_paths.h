// The path lists of a contract, which have to be read together.
#pragma once

#include <string>
#include <unordered_set>

#include "core/contract/contract.h"
#include "core/formats/yaml_input.h"
#include "core/os/result.h"

namespace cellcheck {

// Tells in time independent of its size which of many paths holds another.
class ContractPathSet {
 public:
  explicit ContractPathSet(const ContractPaths& paths = {});

  // False if it was there already. Files and folders are not told apart.
  bool Add(const ContractPath& path);
  bool Has(const ContractPath& path) const;
  // The innermost member that is `path` or holds it.
  std::optional<ContractPath> Holder(ContractPath path) const;

 private:
  std::unordered_set<std::string> keys_;
};

// The executable paths outside the writable ones, where a sandbox has to mount scratch. None lies in another, and the
// system folders, which a mount would hide, are left out.
ContractPaths ExecutableScratch(const Contract& contract);

// Compares the lists that were read from `section`. Repeats are dropped, folders are recognised, and contradictions are
// errors.
Status ReconcilePaths(const YamlMap& section, Contract::Filesystem& filesystem);

}  // namespace cellcheck
