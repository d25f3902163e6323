#include <nlohmann/json.hpp>

#include "core/wire/network_protocol.h"
#include "sandbox/broker/broker.h"

namespace cellcheck {
namespace {

using BrokerJson = nlohmann::json;

// Deep nesting would overflow the stack when it is written out again.
Result<BrokerJson> ParseShallowObject(std::string_view text) {
  constexpr int kDeepest = 32;
  bool too_deep = false;
  const auto watch = [&](int depth, BrokerJson::parse_event_t, BrokerJson&) {
    too_deep = too_deep || depth > kDeepest;
    return !too_deep;
  };
  BrokerJson value = BrokerJson::parse(text, watch, false);
  if (too_deep) return Fail("it is nested too deeply");
  if (!value.is_object()) return Fail("it is not a JSON object");
  return value;
}

std::string BrokerLine(BrokerJson value) {
  value["version"] = kBrokerProtocolVersion;
  return value.dump(-1, ' ', false, BrokerJson::error_handler_t::replace) + "\n";
}

}  // namespace

Result<BrokerRequest> ParseBrokerRequest(std::string_view text) {
  const BrokerJson given = TRY(ParseShallowObject(text));
  BrokerRequest request{.broker = "default", .arguments = "{}"};
  for (const auto& [key, value] : given.items()) {
    if (key == "broker" && value.is_string()) {
      request.broker = value.get<std::string>();
    } else if (key == "action" && value.is_string()) {
      request.action = value.get<std::string>();
    } else if (key == "arguments" && value.is_object()) {
      request.arguments = value.dump();
    } else if (key != "version" || value != kBrokerProtocolVersion) {
      return Fail("`" + key.substr(0, 40) +
                  "` is unknown or has the wrong value; give version 1, broker, action and arguments");
    }
  }
  if (request.action.empty()) return Fail("it names no action");
  return request;
}

std::string BrokerAnswer(int service_status, const std::string& service_body) {
  return BrokerLine({{"status", service_status}, {"body", service_body}});
}

std::string BrokerError(const std::string& message) { return BrokerLine({{"error", message}}); }

Result<std::string> ParseIssuedToken(std::string_view text) {
  const BrokerJson answer = TRY(While("the issuer's answer", ParseShallowObject(text)));
  const auto token = answer.find("access_token");
  if (token == answer.end() || !token->is_string() || token->get<std::string>().empty()) {
    return Fail("the issuer's answer has no access_token");
  }
  return token->get<std::string>();
}

}  // namespace cellcheck
