#include "sandbox/broker/broker.h"

#include <map>

#include "core/http/http_client.h"
#include "core/os/environment.h"
#include "core/wire/network_protocol.h"
#include "sandbox/steps.h"

namespace cellcheck {
namespace {

constexpr size_t kLongestBrokerRequest = size_t{64} << 10;

Result<BrokerRequest> ReadBrokerRequest(const Channel& client) {
  HttpReader reader(HttpReader::Kind::kRequest, kLongestBrokerRequest);
  while (!reader.Complete()) {
    if (Passed(client.deadline)) return Fail("it took too long");
    TRY(reader.Feed(TRY(client.Receive())));
  }
  if (reader.Message().method != "POST") return Fail("use POST");
  return ParseBrokerRequest(reader.Message().body);
}

Result<std::string> CarryOut(const BrokerRequest& request, const Steps& steps) {
  const std::string secret = GetVariable(BrokerSecretVariable(request.broker).c_str()).value_or("");
  std::string service = GetVariable(kServiceVariable).value_or("");
  if (!service.ends_with('/')) service += "/";
  const HttpMessage answer =
      TRY(Fetch({.method = "POST",
                 .url = service + PercentEncode(request.broker) + "/" + PercentEncode(request.action),
                 .headers = "Authorization: Bearer " + secret + "\r\nContent-Type: application/json\r\n",
                 .body = request.arguments,
                 .deadline = After(60s)}));
  return BrokerAnswer(answer.status, steps.redact(answer.body, secret));
}

}  // namespace

Status CheckBrokerSettings(const CredentialRules& rules) {
  const std::string scheme = Url::Parse(GetVariable(kServiceVariable).value_or("")).value_or(Url{}).scheme;
  if (scheme != "http" && scheme != "https") {
    return Fail(std::string("the contract has a broker, so set ") + kServiceVariable + " to the URL that it acts on");
  }
  std::map<std::string, std::string> owners;
  for (const Credential& credential : rules.declared) {
    if (credential.broker.empty()) continue;
    const std::string variable = BrokerSecretVariable(credential.broker);
    const std::optional<std::string> secret = GetVariable(variable.c_str());
    if (!secret || secret->find_first_of("\r\n") != std::string::npos) {
      return Fail("set " + variable + " to the credential of the broker " + credential.broker + ", on one line");
    }
    if (owners.try_emplace(variable, credential.broker).first->second != credential.broker) {
      return Fail("two brokers would share " + variable + "; rename one");
    }
  }
  return {};
}

void ServeBrokerClient(Fd client, const CredentialRules& rules, const Steps& steps,
                       const std::function<void(const std::string&)>& note_denial) {
  Channel channel{std::move(client), After(10s)};
  const auto answer = [&](int status, const std::string& body) {
    channel.deadline = After(10s);
    IgnoreFailure(
        channel.Send(FormatHttpResponse(status, body, "Content-Type: application/json\r\nConnection: close\r\n")));
  };
  const Result<BrokerRequest> request = ReadBrokerRequest(channel);
  if (!request) return answer(400, BrokerError("bad request: " + request.error().message));
  if (!steps.allows_action(rules, request->broker, request->action)) {
    const std::string denial =
        "broker " + request->broker + ": " + request->action + " is not among the contract's actions";
    note_denial(denial);
    return answer(403, BrokerError(denial));
  }
  const Result<std::string> done = CarryOut(*request, steps);
  answer(done ? 200 : 502, done ? *done : BrokerError("the service failed: " + done.error().message));
}

std::string Redact(const std::string& answer, const std::string& secret) {
  return ReplaceAll(answer, secret, "[redacted]");
}

}  // namespace cellcheck
