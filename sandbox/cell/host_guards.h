// A contract's denied and protected paths, asked about by where a file really is on the host.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/contract/contract.h"
#include "sandbox/cell/policy.h"

namespace cellcheck {

class HostGuards {
 public:
  // A guard that holds the whole of `destination` is left out: the user chose that folder.
  HostGuards(const Contract::Filesystem& files, const CellPlaces& places, const std::string& destination);

  // Both take a path with no link in it.
  bool Denies(const std::string& host) const;
  bool Protects(const std::string& host) const;

 private:
  struct Guard {
    ContractPath written;
    // Where the part before any wildcard really is.
    std::string top;

    // As the contract would write the host's path, if this guard holds it.
    std::optional<ContractPath> Spell(const std::string& host) const;
  };

  const Contract::Filesystem& files_;
  std::vector<Guard> denied_;
  std::vector<Guard> protected_;
};

}  // namespace cellcheck
