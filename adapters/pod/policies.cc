#include "adapters/pod/policies.h"

#include <algorithm>

namespace cellcheck {

bool SelectorMatches(const Json& selector, const Json& labels) {
  const auto is_equal = [&](const std::string& key) {
    return Member(labels, key) == Member(selector, "matchLabels", key);
  };
  const auto holds = [&](const Json& expression) {
    const Json& label = Member(labels, TextOf(Member(expression, "key")));
    const std::string verb = TextOf(Member(expression, "operator"));
    const bool found =
        !label.is_null() && (!verb.ends_with("In") || Has(TextsOf(Member(expression, "values")), TextOf(label)));
    return found == Has({"In", "Exists"}, verb);
  };
  return std::ranges::all_of(KeysOf(Member(selector, "matchLabels")), is_equal) &&
         std::ranges::all_of(Member(selector, "matchExpressions"), holds);
}

std::optional<std::vector<Json>> RulesFor(const std::vector<Json>& policies, const Json& labels,
                                          const std::string& type) {
  std::optional<std::vector<Json>> rules;
  for (const Json& policy : policies) {
    const Json& own = Member(policy, "spec", Lower(type));
    const Strings types = TextsOf(Member(policy, "spec", "policyTypes"));
    const bool applies = types.empty() ? type == "Ingress" || !own.empty() : Has(types, type);
    if (!applies || !SelectorMatches(Member(policy, "spec", "podSelector"), labels)) continue;
    if (!rules) rules.emplace();
    rules->insert(rules->end(), own.begin(), own.end());
  }
  return rules;
}

std::optional<uint16_t> AdmittedPort(std::vector<Json> rules, const Json& container) {
  std::stable_partition(rules.begin(), rules.end(), [](const Json& rule) { return Member(rule, "from").empty(); });
  for (const Json& rule : rules) {
    if (Member(rule, "ports").empty()) break;
    for (const Json& entry : Member(rule, "ports")) {
      if (!Has({"", "TCP"}, TextOf(Member(entry, "protocol")))) continue;
      Json port = Member(entry, "port");
      for (const Json& named : Member(container, "ports")) {
        if (port.is_string() && Member(named, "name") == port) port = Member(named, "containerPort");
      }
      if (port.is_number_integer()) return port.get<uint16_t>();
    }
  }
  return std::nullopt;
}

}  // namespace cellcheck
