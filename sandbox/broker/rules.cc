#include "sandbox/broker/rules.h"

#include <algorithm>

namespace cellcheck {
namespace {

void DescribeCredential(Fields& fields, Credential& credential) {
  fields.Field("name", credential.name)
      .Field("audience", credential.audience)
      .Field("placeholder", credential.placeholder)
      .Field("broker", credential.broker)
      .Field("action", credential.actions);
}

}  // namespace

bool CredentialRules::HasBroker() const {
  return std::any_of(declared.begin(), declared.end(), [](const Credential& each) { return !each.broker.empty(); });
}

bool CredentialRules::HasPlaceholder() const { return std::ranges::any_of(declared, &Credential::placeholder); }

bool AllowsAction(const CredentialRules& rules, const std::string& broker, const std::string& action) {
  return std::any_of(rules.declared.begin(), rules.declared.end(), [&](const Credential& each) {
    return !broker.empty() && each.broker == broker && Has(each.actions, action);
  });
}

void DescribeFields(Fields& fields, CredentialRules& rules) {
  fields.Section("credentials").Field("broker_port", rules.broker_port);
  fields.Sections("credential", rules.declared, DescribeCredential);
}

}  // namespace cellcheck
