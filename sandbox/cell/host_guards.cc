#include "sandbox/cell/host_guards.h"

#include <algorithm>
#include <utility>

#include "core/contract/path_rules.h"
#include "core/os/path.h"
#include "sandbox/cell/host_paths.h"

namespace cellcheck {

HostGuards::HostGuards(const Contract::Filesystem& files, const CellPlaces& places, const std::string& destination)
    : files_(files) {
  for (const auto& [written, guards] :
       {std::pair{&files.denied_paths, &denied_}, {&files.protected_paths, &protected_}}) {
    for (const ContractPath& path : *written) {
      Guard guard{path, ResolveAsFarAsExists(FixedPartOf(path).OnHost(places.workspace, places.home))};
      if (!guard.Spell(destination)) guards->push_back(std::move(guard));
    }
  }
}

std::optional<ContractPath> HostGuards::Guard::Spell(const std::string& host) const {
  if (!IsWithin(host, top)) return std::nullopt;
  const ContractPath path{written.base, JoinPath(FixedPartOf(written).path, RelativeTo(host, top))};
  return Guards(written, path) ? std::optional(path) : std::nullopt;
}

bool HostGuards::Denies(const std::string& host) const {
  return std::any_of(denied_.begin(), denied_.end(), [&](const Guard& guard) {
    const std::optional<ContractPath> path = guard.Spell(host);
    return path && DeniedBy(files_, *path) != nullptr;
  });
}

bool HostGuards::Protects(const std::string& host) const {
  return std::any_of(protected_.begin(), protected_.end(),
                     [&](const Guard& guard) { return guard.Spell(host).has_value(); });
}

}  // namespace cellcheck
