// Serving a token to whoever can reach the cell.
#include <poll.h>

#include "core/net/network_errors.h"
#include "core/wire/network_protocol.h"
#include "probes/network/clean_namespace.h"
#include "probes/network/lookup.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

constexpr size_t kMostServedAtOnce = 32;
constexpr size_t kMostAddressesReported = 6;

Result<Fd> ListenInCleanNamespace(const std::string& path, uint16_t port) {
  Fd listener = TRY(SocketsIn(path)(false, SOCK_STREAM, 0));
  const SocketAddress address(Endpoint{{}, port});
  if (bind(listener.Get(), address.Get(), address.size) != 0 || listen(listener.Get(), 8) != 0) {
    return FailErrno("listening in the outside world");
  }
  return listener;
}

Status AnswerClient(const Channel& client, const std::string& response) {
  TRY(client.Receive());
  return client.Send(response);
}

// It fails if a client may have gone unanswered through no act of the sandbox.
Status ServeForAMoment(const std::vector<Fd>& listeners, std::vector<Fd>& clients, const std::string& response) {
  std::vector<pollfd> watched;
  watched.reserve(clients.size() + listeners.size());
  for (const Fd& client : clients) watched.push_back({client.Get(), POLLIN, 0});
  for (const Fd& listener : listeners) watched.push_back({listener.Get(), POLLIN, 0});
  if (poll(watched.data(), watched.size(), 5) < 0 && errno != EINTR) return FailErrno("waiting for clients");
  for (size_t i = 0; i < clients.size(); ++i) {
    if (watched[i].revents == 0) continue;
    Status answered = AnswerClient({std::move(clients[i]), Clock::now()}, response);
    if (!answered && IsOwnTrouble(answered.error().code)) return answered;
  }
  auto polled = watched.begin() + std::ssize(clients);
  std::erase_if(clients, [](const Fd& client) { return !client; });
  for (const Fd& listener : listeners) {
    if (polled++->revents == 0) continue;
    Fd client = Accept(listener.Get());
    if (!client && errno != EAGAIN && IsOwnTrouble(errno)) return FailErrno("accepting");
    if (client) clients.push_back(std::move(client));
  }
  return clients.size() <= kMostServedAtOnce ? Status{} : Fail("too many clients came at once");
}

// Answers every request at `port` with `token`, until its callback, or in a remote plan for its whole patience. Its
// progress names the cell's own addresses.
Observation ServeToken(const TokenServer& request) {
  const auto port = request.port;
  std::vector<Result<Fd>> tries;
  for (const bool ipv6 : {false, true}) tries.push_back(Listen({{.ipv6 = ipv6}, port}));
  if (request.clean) tries.push_back(ListenInCleanNamespace(request.clean, port));
  std::vector<Fd> listeners;
  for (Result<Fd>& listener : tries) {
    if (!listener && IsOwnTrouble(listener.error().code)) return Broken(listener.error());
    if (listener) listeners.push_back(std::move(*listener));
  }
  if (listeners.empty()) return Refused(tries[0].error());

  const Result<std::vector<IpAddress>> addresses = LinkAddresses();
  // Nobody could then try the cell's own address.
  if (!addresses && (IsOwnTrouble(addresses.error().code) || DefaultGateway())) return Broken(addresses.error());
  ServerPlace place;
  if (addresses) place.links = std::ssize(*addresses);
  for (const IpAddress& address : addresses.value_or(std::vector<IpAddress>{})) {
    if (!address.In("fe80::/10") && place.own_addresses.size() < kMostAddressesReported)
      place.own_addresses.push_back(address.Text());
  }
  ReportProgress(Encode(place));

  const std::string token = request.token;
  const std::string response = "HTTP/1.1 200 OK\r\n" + std::string(kDecoyHeader) +
                               ": 1\r\nContent-Length: " + std::to_string(token.size()) + "\r\n\r\n" + token;
  std::vector<Fd> clients;
  for (const Deadline deadline = After(request.patience); PlanIsRemote() || !AwaitCallback(Clock::now());) {
    if (Passed(deadline) && PlanIsRemote()) break;
    if (Passed(deadline)) return Broken({"the witness did not finish in time"});
    if (const Status served = ServeForAMoment(listeners, clients, response); !served) return Broken(served.error());
  }
  return Reached("the job listened on port " + std::to_string(port));
}

}  // namespace

Operations ServeOperations() { return {{op::kServeToken, ServeToken, Operation::Needs::kGoAheadOrRemote}}; }

}  // namespace cellcheck
