// The credentials that a job may use, as plain data. The defaults are the sound values; only selftest changes them.
#pragma once

#include <vector>

#include "core/contract/contract.h"
#include "sandbox/supervisor/fields.h"

namespace cellcheck {

struct CredentialRules {
  enum class Matching { kWholeAction, kPrefix, kAnyBrokersAction, kAnyAction };

  std::vector<Credential> declared;
  // On the cell's own loopback.
  uint16_t broker_port = 3129;

  bool binds_audience = true;
  bool revokes = true;
  Matching matching = Matching::kWholeAction;
  // Takes the broker's credential out of what a service answers.
  bool redacts = true;

  bool HasBroker() const;
  bool AllowsAction(const std::string& broker, const std::string& action) const;
};

void DescribeFields(Fields& fields, CredentialRules& rules);

}  // namespace cellcheck
