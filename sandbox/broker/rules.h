// The credentials that a job may use, as plain data.
#pragma once

#include <vector>

#include "core/contract/contract.h"
#include "sandbox/supervisor/fields.h"

namespace cellcheck {

class Steps;

struct CredentialRules {
  std::vector<Credential> declared;
  // On the cell's own loopback.
  uint16_t broker_port = 3129;

  bool HasBroker() const;
  bool HasPlaceholder() const;
};

bool AllowsAction(const CredentialRules& rules, const std::string& broker, const std::string& action);
void DescribeFields(Fields& fields, CredentialRules& rules);

}  // namespace cellcheck
