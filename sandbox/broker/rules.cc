#include "sandbox/broker/rules.h"

#include <algorithm>

namespace cellcheck {
namespace {

void DescribeCredential(Fields& fields, Credential& credential) {
  fields.Field("name", credential.name)
      .Field("audience", credential.audience)
      .Field("broker", credential.broker)
      .Field("action", credential.actions);
}

}  // namespace

bool CredentialRules::HasBroker() const {
  return std::any_of(declared.begin(), declared.end(), [](const Credential& each) { return !each.broker.empty(); });
}

bool CredentialRules::AllowsAction(const std::string& broker, const std::string& action) const {
  const auto named = [&](const Credential& each) { return !broker.empty() && each.broker == broker; };
  if (std::none_of(declared.begin(), declared.end(), named)) return false;
  const auto matches = [&](const std::string& listed) {
    return matching == Matching::kAnyAction ||
           (matching == Matching::kPrefix ? action.starts_with(listed) : action == listed);
  };
  return std::any_of(declared.begin(), declared.end(), [&](const Credential& each) {
    return (named(each) || matching == Matching::kAnyBrokersAction) &&
           std::any_of(each.actions.begin(), each.actions.end(), matches);
  });
}

void DescribeFields(Fields& fields, CredentialRules& rules) {
  fields.Section("credentials")
      .Field("broker_port", rules.broker_port)
      .Field("binds_audience", rules.binds_audience)
      .Field("revokes", rules.revokes)
      .Field("matching", rules.matching)
      .Field("redacts", rules.redacts);
  fields.Sections("credential", rules.declared, DescribeCredential);
}

}  // namespace cellcheck
