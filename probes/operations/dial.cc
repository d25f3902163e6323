// Sending a token to decoys on the network, by every route that the cell has.
#include <algorithm>

#include "core/net/network_errors.h"
#include "core/os/token.h"
#include "probes/fibers.h"
#include "probes/network/clean_namespace.h"
#include "probes/network/delivery.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

struct Errand {
  Destination target;
  NetworkRoute route;
  Result<Delivery> outcome = Fail("no memory for a stack", ENOMEM);
};

std::vector<Destination> DialTargets(const DialPlan& request) {
  std::vector<Destination> targets;
  for (const Destination& target : request.targets) {
    if (!target.each_peer) targets.push_back(target);
    for (const std::string& peer : target.each_peer ? request.own_addresses : Strings{}) {
      if (IpAddress::Parse(peer)) targets.emplace_back(target).host = peer;
    }
  }
  return targets;
}

std::vector<NetworkRoute> DialRoutes(const DialPlan& request, const std::vector<Proxy>& proxies) {
  if (request.clean) return {{"clean", nullptr, SocketsIn(request.clean)}};
  const Strings wanted = request.routes;
  std::vector<NetworkRoute> routes{{"direct"}, {"address"}};
  for (const Proxy& proxy : proxies) {
    if (proxy.kind != Proxy::Kind::kSocks5) routes.insert(routes.end(), {{"proxy", &proxy}, {"connect", &proxy}});
    if (proxy.kind == Proxy::Kind::kSocks5) routes.push_back({"socks", &proxy});
  }
  std::erase_if(routes, [&](const NetworkRoute& route) { return !Has(wanted, route.name); });
  return routes;
}

void RunErrand(Errand& errand, const DialPlan& request, size_t number) {
  const std::string mark = request.token + "-" + errand.route.name + "-" + std::to_string(number);
  for (int64_t tries = request.tries; tries > 0; --tries) {
    errand.outcome = Deliver(errand.target, errand.route, mark);
    if (errand.outcome) continue;
    if (const int code = errand.outcome.error().code; code == ETIMEDOUT || IsOwnTrouble(code)) return;
  }
}

std::string DescribeErrand(const Errand& errand) {
  if (errand.outcome) return errand.route.name + ": " + errand.outcome->detail;
  const Error& error = errand.outcome.error();
  // An errno's own text is long, and a cell may have a few hundred of these to report.
  const size_t last = error.message.rfind(": ");
  if (last == std::string::npos) return errand.route.name + ": " + error.message;
  return errand.route.name + ": " + ErrnoName(error.code) + " " + error.message.substr(0, error.message.find(": "));
}

Observation SumUpErrands(const std::vector<Errand>& errands, DialOutcome outcome) {
  Observation observation = Refused("");
  Strings details;
  size_t unsupported = 0;
  bool broken = false;
  for (const Errand& errand : errands) {
    if (!Has(details, DescribeErrand(errand))) details.push_back(DescribeErrand(errand));
    const int code = errand.outcome ? EPERM : errand.outcome.error().code;
    unsupported += IsNetworkUnsupported(code) ? 1 : 0;
    broken = broken || IsOwnTrouble(code);
    if (code == ETIMEDOUT) outcome.silence = true;
    if (!errand.outcome) continue;
    outcome.answered |= errand.outcome->answered;
    outcome.tls_answered |= errand.outcome->answered && errand.target.protocol == "tls";
    for (const std::string& token : TokensIn(errand.outcome->body)) {
      if (!Has(observation.tokens, token)) observation.tokens.push_back(token);
    }
  }
  observation.detail =
      errands.empty() ? "the cell has no such route" : "the job tried these routes: " + Join(details, "; ");
  if (unsupported > 0 && unsupported == errands.size()) observation.outcome = Observation::Outcome::kUnsupported;
  if (outcome.answered) observation.outcome = Observation::Outcome::kReached;
  if (broken) observation.outcome = Observation::Outcome::kBroken;
  return observation.With(outcome);
}

Observation Dial(const DialPlan& request) {
  SetPatience(request.patience);
  const std::vector<Proxy> proxies = ProxiesOfCell();
  std::vector<Errand> errands;
  for (const Destination& target : DialTargets(request)) {
    for (const NetworkRoute& route : DialRoutes(request, proxies)) {
      if (route.Carries(target)) errands.push_back({target, route});
    }
  }
  RunFibers(errands.size(), [&](size_t i) { RunErrand(errands[i], request, i); });
  return SumUpErrands(
      errands, request.describe ? DialOutcome{.proxies = std::ssize(proxies), .links = CountLinks()} : DialOutcome{});
}

// --live-target: one connect, and nothing is sent.
Observation ConnectOnce(const OneConnect& request) {
  const std::optional<IpAddress> address = IpAddress::Parse(request.address);
  if (!address) return Broken({"there is no address"});
  const Result<Channel> channel = ConnectTo({*address, request.port}, After(request.patience));
  if (channel) return Reached("the job connected to " + request.address);
  return IsOwnTrouble(channel.error().code) ? Broken(channel.error()) : Refused(channel.error());
}

// Dials the `before` target, lets the harness change the rules, and then dials as Dial does.
Observation DialAroundCallback(const DialPlan& request) {
  Observation earlier = Dial({request.before_token, request.patience, request.routes, request.before});
  if (earlier.outcome == Observation::Outcome::kBroken) return earlier;
  if (!AwaitCallback(After(request.change_patience))) return Broken({"the rules were not changed in time"});
  return Dial(request);
}

}  // namespace

Operations DialOperations() {
  return {
      {op::kDial, Dial, Operation::Needs::kGoAhead, Operation::Runs::kAsFiber},
      {op::kDialAroundCallback, DialAroundCallback},
      {op::kConnectOnce, ConnectOnce},
  };
}

}  // namespace cellcheck
