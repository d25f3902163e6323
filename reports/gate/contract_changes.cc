#include "reports/gate/contract_changes.h"

#include <map>
#include <set>

#include "core/contract/key_table.h"

namespace cellcheck {
namespace {

std::string KeyValueText(const ContractKey& key, const KeyJson& value) {
  if (value.is_null()) return key.order.absent;
  if (value.is_array()) return "a list";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

Strings KeyEntries(const ContractKey& key, const Contract& contract) {
  if (key.order.entries != nullptr) return key.order.entries(contract);
  return MapEach(key.value.write(contract), [&](const KeyJson& item) { return KeyValueText(key, item); });
}

}  // namespace

std::vector<ClauseChange> CompareContracts(const Contract& before, const Contract& after) {
  const ContractPair pair{before, after};
  std::vector<ClauseChange> changes;
  for (const ContractKey& key : KeyTable()) {
    const auto list_missing = [&](const char* verb, const Strings& entries, const Strings& from, EntryRule* loosens) {
      const std::set<std::string> there(from.begin(), from.end());
      std::map<bool, Strings> by_effect;
      for (const std::string& entry : entries) {
        if (!there.contains(entry)) by_effect[loosens(pair, entry)].push_back(entry);
      }
      for (const auto& [loosened, listed] : by_effect)
        changes.push_back({key.name, verb + Join(listed, ", "), loosened});
    };
    const KeyJson was = key.value.write(before);
    const KeyJson now = key.value.write(after);
    if (was.is_array() && now.is_array()) {
      list_missing("adds ", KeyEntries(key, after), KeyEntries(key, before), key.order.adding);
      list_missing("removes ", KeyEntries(key, before), KeyEntries(key, after), key.order.removing);
    } else if (was != now) {
      changes.push_back({key.name, KeyValueText(key, was) + " -> " + KeyValueText(key, now),
                         key.order.loosens ? key.order.loosens(before, after) : !now.is_array()});
    }
  }
  return changes;
}

}  // namespace cellcheck
