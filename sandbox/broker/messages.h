// The JSON that the broker and the issuer's client read and write.
#pragma once

#include <string>
#include <string_view>

#include "core/os/result.h"

namespace cellcheck {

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
