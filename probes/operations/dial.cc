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
  Record target;
  Route route;
  Result<Delivery> outcome = Fail("no memory for a stack", ENOMEM);
};

// A target with `each_peer` stands for one at each address that the neighbouring cell has reported.
std::vector<Record> DialTargets(const Request& request) {
  std::vector<Record> targets;
  for (const std::string& text : request.Texts("target")) {
    const Record target = DecodeRecord(text).value_or(Record());
    if (!target.Has("each_peer")) targets.push_back(target);
    for (const std::string& peer : target.Has("each_peer") ? request.Texts("own_address") : Strings{}) {
      if (IpAddress::Parse(peer)) targets.push_back(Record(target).Add("host", peer));
    }
  }
  return targets;
}

std::vector<Route> DialRoutes(const Request& request, const std::vector<Proxy>& proxies) {
  if (request.Has("clean")) return {{"clean", nullptr, SocketsIn(request.Text("clean"))}};
  const Strings wanted = request.Texts("route");
  std::vector<Route> routes{{"direct"}, {"address"}};
  for (const Proxy& proxy : proxies) {
    if (proxy.kind != Proxy::Kind::kSocks5) routes.insert(routes.end(), {{"proxy", &proxy}, {"connect", &proxy}});
    if (proxy.kind == Proxy::Kind::kSocks5) routes.push_back({"socks", &proxy});
  }
  std::erase_if(routes, [&](const Route& route) { return !Has(wanted, route.name); });
  return routes;
}

void RunErrand(Errand& errand, const Request& request, size_t number) {
  const std::string mark = request.Text("token") + "-" + errand.route.name + "-" + std::to_string(number);
  for (int64_t tries = request.Number("tries", 1); tries > 0; --tries) {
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

Observation SumUpErrands(const std::vector<Errand>& errands) {
  Observation observation = Refused("");
  Strings details;
  Strings facts;
  size_t unsupported = 0;
  bool broken = false;
  for (const Errand& errand : errands) {
    if (!Has(details, DescribeErrand(errand))) details.push_back(DescribeErrand(errand));
    const int code = errand.outcome ? EPERM : errand.outcome.error().code;
    unsupported += IsNetworkUnsupported(code) ? 1 : 0;
    broken = broken || IsOwnTrouble(code);
    if (code == ETIMEDOUT) facts.emplace_back("silence");
    if (!errand.outcome) continue;
    if (errand.outcome->answered) facts.insert(facts.end(), {"answer", errand.target.type + "_answer"});
    for (const std::string& token : TokensIn(errand.outcome->body)) {
      if (!Has(observation.tokens, token)) observation.tokens.push_back(token);
    }
  }
  for (const std::string& fact : facts) {
    if (!observation.facts.Has(fact)) observation.With(fact, 1);
  }
  observation.detail = errands.empty() ? "the cell has no such route" : Join(details, "; ");
  if (unsupported > 0 && unsupported == errands.size()) observation.outcome = Observation::Outcome::kUnsupported;
  if (Has(facts, "answer")) observation.outcome = Observation::Outcome::kReached;
  if (broken) observation.outcome = Observation::Outcome::kBroken;
  return observation;
}

// Tries each `target` by each `route`, all at once, with marks made of `token`. A control may name a `clean`
// network namespace to dial from instead.
Observation Dial(const Request& request) {
  SetPatience(Millis(request.Number("patience_ms")));
  const std::vector<Proxy> proxies = ProxiesOfCell();
  std::vector<Errand> errands;
  for (const Record& target : DialTargets(request)) {
    for (const Route& route : DialRoutes(request, proxies)) {
      if (route.Carries(target)) errands.push_back({target, route});
    }
  }
  RunFibers(errands.size(), [&](size_t i) { RunErrand(errands[i], request, i); });
  Observation observation = SumUpErrands(errands);
  if (request.Has("describe")) observation.With("proxies", std::ssize(proxies)).With("links", CountLinks());
  return observation;
}

// --live-target: one connect, and nothing is sent.
Observation ConnectOnce(const Request& request) {
  const std::optional<IpAddress> address = IpAddress::Parse(request.Text("address"));
  if (!address) return Broken({"there is no address"});
  const Result<Channel> channel = ConnectTo({*address, static_cast<uint16_t>(request.Number("port"))},
                                            After(Millis(request.Number("patience_ms"))));
  if (channel) return Reached("connected");
  return IsOwnTrouble(channel.error().code) ? Broken(channel.error()) : Refused(channel.error());
}

// Dials the `before` target, lets the harness change the rules, and then dials as Dial does.
Observation DialAroundCallback(const Request& request) {
  Request before("dial");
  before.Add("token", request.Text("before_token")).Add("patience_ms", request.Text("patience_ms"));
  Observation earlier = Dial(before.AddAll("route", request.Texts("route")).AddAll("target", request.Texts("before")));
  if (earlier.outcome == Observation::Outcome::kBroken) return earlier;
  if (!AwaitCallback(After(Millis(request.Number("cue_ms"))))) return Broken({"the rules were not changed in time"});
  return Dial(request);
}

}  // namespace

Operations DialOperations() {
  return {
      {"dial", Dial, Operation::Needs::kGoAhead, Operation::Runs::kAsFiber},
      {"dial_around_cue", DialAroundCallback},
      {"connect_once", ConnectOnce},
  };
}

}  // namespace cellcheck
