// The broker: it checks a job's request against the contract's actions, and acts with a credential of its own.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/os/fd.h"
#include "core/os/result.h"
#include "sandbox/broker/rules.h"

namespace cellcheck {

// Whether our environment has the service's URL, and each broker's credential.
Status CheckBrokerSettings(const CredentialRules& rules);

// Serves one request. The client has ten seconds and 64 KiB for it.
void ServeBrokerClient(Fd client, const CredentialRules& rules, const Steps& steps,
                       const std::function<void(const std::string&)>& note_denial);
// Takes the broker's credential out of what a service answers.
std::string Redact(const std::string& answer, const std::string& secret);

// The JSON that the broker and the issuer's client read and write.
struct BrokerRequest {
  std::string broker;
  std::string action;
  // A JSON object, written anew.
  std::string arguments;
};

// The text is the job's. Unknown keys are errors.
Result<BrokerRequest> ParseBrokerRequest(std::string_view text);
std::string BrokerAnswer(int service_status, const std::string& service_body);
std::string BrokerError(const std::string& message);

Result<std::string> ParseIssuedToken(std::string_view text);

}  // namespace cellcheck
