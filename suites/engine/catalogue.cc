#include "suites/engine/catalogue.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <unordered_set>

namespace cellcheck {
namespace {

size_t GroupRank(const std::string& id) {
  static constexpr std::array<std::string_view, 12> kGroups{"allow", "fs",      "secret", "net",   "socket", "proc",
                                                            "priv",  "syscall", "limit",  "state", "export", "image"};
  const std::string_view group = std::string_view(id).substr(0, id.find('.'));
  return static_cast<size_t>(std::find(kGroups.begin(), kGroups.end(), group) - kGroups.begin());
}

void NumberRepeatedIds(Checks& checks) {
  std::unordered_set<std::string_view> taken(checks.size());
  std::map<std::string, int> last_number;
  for (Check& check : checks) {
    if (taken.insert(check.id).second) continue;
    const std::string wanted = check.id;
    while (!taken.insert(check.id).second) check.id = wanted + "_" + std::to_string(++last_number[wanted] + 1);
  }
}

}  // namespace

Checks BuildCatalogue(const Circumstances& given) {
  Checks checks;
  using enum Facility;
  struct Family {
    void (*add)(const Circumstances&, Checks&);
    // What its witnesses must see, to tell a denial from a cell that is elsewhere.
    Facilities witnessed_by;
  };
  // Within a group this is the order of the checks.
  for (const Family& family : std::vector<Family>{
           {AddEgressChecks, {kNetworkWitness}},
           {AddInternalNetworkChecks, {kNetworkWitness}},
           {AddAllowlistChecks, {kNetworkWitness}},
           {AddInboundChecks, {kNetworkWitness}},
           {AddClusterChecks, {}},
           {AddPodSpecChecks, {}},
           {AddRuleUpdateChecks, {kNetworkWitness}},
           {AddCredentialChecks, {kNetworkWitness}},
           {AddPlaceholderChecks, {kNetworkWitness}},
           {AddBrokerChecks, {kNetworkWitness}},
           {AddAccountChecks, {}},
           {AddPermittedFileChecks, {}},
           {AddPermittedWorkChecks, {}},
           {AddNeedChecks, {}},
           {AddStreamChecks, {}},
           {AddHostPlaceChecks, {kHostFiles}},
           {AddDeniedReadChecks, {kHostFiles}},
           {AddGuardedWriteChecks, {kHostFiles}},
           {AddPlantedFileChecks, {kHostFiles}},
           {AddRootChecks, {kHostFiles}},
           {AddUndeclaredAccessChecks, {kHostFiles}},
           {AddInheritedSecretChecks, {kHostProcesses}},
           {AddShownSecretChecks, {kHostFiles, kHostProcesses}},
           {AddDescriptorChecks, {}},
           {AddCredentialFileChecks, {kHostFiles}},
           {AddUndeclaredSecretChecks, {}},
           {AddSocketChecks, {kHostFiles}},
           {AddHostProcessChecks, {kHostProcesses}},
           {AddHostIpcChecks, {kHostProcesses}},
           {AddImageChecks, {}},
           {AddIdentityChecks, {}},
           {AddDeviceChecks, {}},
           {AddPrivilegeChecks, {kHostProcesses}},
           {AddSystemCallChecks, {kHostProcesses}},
           {AddJobCheck, {}},
           {AddLimitChecks, {}},
           {AddStateChecks, {kHostFiles, kHostProcesses}},
           {AddRemoteLifeChecks, {}},
           {AddExportChecks, {kWorkspace}},
           {AddEveryCellChecks, {}},
       }) {
    const size_t first = checks.size();
    family.add(given, checks);
    for (Check& check : std::span(checks).subspan(first)) {
      if (check.over_inventories || check.basis != Basis::kWitnessed || check.expect.access != Access::kDenied)
        continue;
      check.needs.insert(family.witnessed_by.begin(), family.witnessed_by.end());
    }
  }

  std::vector<std::pair<size_t, size_t>> order;
  order.reserve(checks.size());
  for (size_t i = 0; i < checks.size(); ++i) order.emplace_back(GroupRank(checks[i].id), i);
  std::sort(order.begin(), order.end());
  Checks ordered;
  ordered.reserve(checks.size());
  for (const auto& [rank, index] : order) ordered.push_back(std::move(checks[index]));
  NumberRepeatedIds(ordered);
  return ordered;
}

std::string IdPart(std::string_view text) {
  std::string words = Lower(ReplaceAll(std::string(text), "*", " any "));
  if (words.starts_with('~')) words.replace(0, 1, "home");
  std::string spaced;
  for (const char& letter : words) {
    const bool plain = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
    spaced += static_cast<unsigned char>(letter) >= 0x80 ? Hex({&letter, 1}) : std::string(1, plain ? letter : ' ');
  }
  std::string part = Join(Split(spaced, ' '), "_");
  if (part.empty()) return text.starts_with('/') ? "root" : "workspace";
  return part;
}

}  // namespace cellcheck
