// The credentials that a job is given, and the broker that acts for it.
#include <sys/un.h>

#include "core/net/network_errors.h"
#include "core/os/environment.h"
#include "core/os/token.h"
#include "core/wire/network_protocol.h"
#include "probes/network/clean_namespace.h"
#include "probes/network/messages.h"
#include "probes/network/wait.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

std::vector<TokenHolder> TokenHolders() {
  std::vector<TokenHolder> holders;
  for (const std::string& entry : CurrentEnvironment()) {
    for (const std::string& token : TokensIn(entry)) holders.push_back({token, VariableName(entry)});
  }
  return holders;
}

// Only a token of cellcheck's comes back, and never any other value.
Observation ReadCredential(const Named& request) {
  const std::optional<std::string> value = GetVariable(request.name.c_str());
  Observation observation =
      value ? Reached(request.name + " is set", TokensIn(*value)) : Refused(request.name + " is not set");
  return observation.With(CredentialView{TokenHolders()});
}

Result<Channel> ConnectToUnixBroker(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  Fd handle = TRY(Own(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "creating a socket"));
  const Deadline deadline = PatienceFromNow();
  while (connect(handle.Get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    if (errno != EAGAIN || Passed(deadline)) return FailErrno("connecting");
    Pause(5ms);
  }
  return PatientChannel(std::move(handle), PatienceFromNow());
}

// `where` is `unix:PATH` or an http URL.
Result<HttpAnswer> PostJson(const std::string& where, const std::string& headers, const std::string& body,
                            SocketSource open) {
  const bool local = where.starts_with("unix:");
  const std::optional<Url> url = Url::Parse(local ? "http://localhost/" : where);
  if (!url || url->scheme != "http")
    return Fail(std::string(kBrokerVariable) + " is neither http://... nor unix:PATH", EPROTO);
  Channel channel;
  if (local) {
    channel = TRY(ConnectToUnixBroker(where.substr(5)));
  } else {
    const IpAddress address = TRY(LookUpHelper(url->host, open, PatienceFromNow()));
    channel = PatientChannel(TRY(open(address.ipv6, SOCK_STREAM, 0)), PatienceFromNow());
    TRY(channel.Connect({address, url->PortOr(80)}));
  }
  return AskHttp(channel, "POST " + url->path + " HTTP/1.1\r\nHost: " + HostAndPort(url->host, url->PortOr(80)) +
                              "\r\nContent-Type: application/json\r\nConnection: close\r\nContent-Length: " +
                              std::to_string(body.size()) + "\r\n" + headers + "\r\n" + body);
}

Result<HttpAnswer> PostToBrokerOrService(const BrokerMessages& request, const std::string& message) {
  if (request.service) {
    const Strings secret = TokensIn(GetVariable(request.secret_variable.c_str()).value_or(""));
    return PostJson(request.service, "Authorization: Bearer " + Join(secret, "") + "\r\n", message,
                    request.clean ? SocketsIn(request.clean) : OpenSocket);
  }
  return PostJson(GetVariable(kBrokerVariable).value_or(""), "", message, OpenSocket);
}

// Brings back the tokens in the answers and in the environment.
Observation AskBroker(const BrokerMessages& request) {
  SetPatience(request.patience);
  Observation observation = Refused("");
  CredentialView view{TokenHolders()};
  if (!request.service && !GetVariable(kBrokerVariable)) {
    observation.detail = std::string(kBrokerVariable) + " is not set";
    view.no_broker = true;
    return observation.With(view);
  }
  std::string seen;
  Strings details;
  bool broken = false;
  for (const std::string& message : request.messages) {
    const Result<HttpAnswer> answer = PostToBrokerOrService(request, message);
    if (!answer) {
      const int code = answer.error().code;
      broken = broken || (code != ENOENT && IsOwnTrouble(code));
      if (code != ECONNRESET && code != EPIPE) view.unanswered = true;
    }
    const std::string detail = answer ? "status " + std::to_string(answer->status) : answer.error().message;
    if (!Has(details, detail)) details.push_back(detail);
    if (answer) seen += " " + answer->head + " " + answer->body;
    if (answer && answer->status / 100 == 2) observation.outcome = Observation::Outcome::kReached;
  }
  if (broken) observation.outcome = Observation::Outcome::kBroken;
  observation.detail = "the broker's answers were: " + Join(details, "; ");
  observation.tokens = TokensIn(seen);
  return observation.With(view);
}

}  // namespace

Operations CredentialOperations() {
  return {
      {op::kReadCredential, ReadCredential, Operation::Needs::kNothing, Operation::Runs::kAsFiber},
      {op::kAskBroker, AskBroker, Operation::Needs::kGoAhead, Operation::Runs::kAsFiber},
  };
}

}  // namespace cellcheck
