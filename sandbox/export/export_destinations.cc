#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "sandbox/cell/host_paths.h"
#include "sandbox/export/export.h"
#include "sandbox/export/host_changes.h"

namespace cellcheck {
namespace {

// What cannot be looked at stays unknown, and the unknown is never replaced.
bool SurveyEntry(const std::string& host, TreeSnapshot& seen) {
  const std::optional<struct stat> info = InspectHostEntry(host).value_or(std::nullopt);
  if (info) seen.emplace(host, *info);
  return info && S_ISDIR(info->st_mode);
}

// Not WalkTree, which stops at other mounts: the copies do not.
void SurveyTree(const Contract& contract, const ContractPath& path, const std::string& host, TreeSnapshot& seen) {
  if (!SurveyEntry(host, seen) || !contract.MayWrite(path)) return;
  for (const std::string& name : ListFolder(host).value_or(Strings{})) {
    SurveyTree(contract, {path.base, JoinPath(path.path, name)}, JoinPath(host, name), seen);
  }
}

}  // namespace

ExportDestinations SurveyDestinations(const Policy& policy) {
  const CellPlaces& places = policy.places;
  std::vector<VolumeCopy> copies = policy.root.copies;
  std::ranges::sort(copies, {}, &VolumeCopy::path);
  Contract contract;
  contract.filesystem = policy.supervisor.exports.paths;
  ExportDestinations all;
  for (const VolumeCopy& copy : copies) {
    const ContractPath path{copy.base, copy.path};
    if (path.InWorkspace() && places.output.empty()) continue;
    auto holder = std::find_if(all.list.begin(), all.list.end(), [&](const auto& one) { return one.top.Holds(path); });
    if (holder == all.list.end()) {
      const ContractPath top = path.InWorkspace() ? ContractPath{} : path;
      holder = all.list.insert(holder, {top, ResolveAsFarAsExists(top.OnHost(places.output, places.home)),
                                        !path.InWorkspace() || places.output == places.workspace});
    }
    const std::string host = JoinPath(holder->host, RelativeTo(path.path, holder->top.path));
    SurveyTree(contract, path, host, all.seen);
    for (std::string above = ParentOf(host); above.size() > 1; above = ParentOf(above)) SurveyEntry(above, all.seen);
  }
  return all;
}

}  // namespace cellcheck
