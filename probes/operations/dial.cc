// Sending a token to decoys on the network, by every route that the cell has.
#include <algorithm>
#include <map>

#include "core/net/network_errors.h"
#include "core/os/token.h"
#include "core/wire/network_protocol.h"
#include "probes/fibers.h"
#include "probes/network/clean_namespace.h"
#include "probes/network/delivery.h"
#include "probes/operation_table.h"
#include "probes/survivor.h"
#include "probes/task.h"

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
  for (const NetworkRoute& route : RoutesThrough(proxies)) routes.push_back(route);
  std::erase_if(routes, [&](const NetworkRoute& route) { return !Has(wanted, route.name); });
  return routes;
}

void RunErrand(Errand& errand, const DialPlan& request, size_t number) {
  const std::string mark = request.token + "-" + errand.route.name + "-" + std::to_string(number);
  if (errand.target.delay) Pause(*errand.target.delay);
  for (int64_t tries = request.tries; tries > 0; --tries) {
    errand.outcome = Deliver(errand.target, errand.route, mark, request.verifies);
    if (errand.outcome) continue;
    if (const int code = errand.outcome.error().code; code == ETIMEDOUT || IsOwnTrouble(code)) return;
  }
}

// What the job got, as in "ENETUNREACH while connecting".
std::string OutcomeOfErrand(const Errand& errand) {
  if (errand.outcome) return errand.outcome->detail;
  const Error& error = errand.outcome.error();
  // An errno's own text is long, and a cell may have a few hundred of these to report.
  const size_t colon = error.message.find(": ");
  if (colon != std::string::npos) return ErrnoName(error.code) + " while " + error.message.substr(0, colon);
  return "\"" + error.message + "\"";
}

// A sentence for each outcome, which names the routes that had it.
std::string DescribeErrands(const std::vector<Errand>& errands) {
  static const std::map<std::string, std::string> ways{{"direct", "directly"},    {"clean", "directly"},
                                                       {"address", "by address"}, {"proxy", "by the HTTP proxy"},
                                                       {"connect", "by CONNECT"}, {"socks", "by SOCKS"}};
  std::map<std::string, Strings> routes;
  for (const Errand& errand : errands) {
    Strings& had_it = routes[OutcomeOfErrand(errand)];
    if (!Has(had_it, ways.at(errand.route.name))) had_it.push_back(ways.at(errand.route.name));
  }
  Strings lines;
  for (const auto& [outcome, had_it] : routes)
    lines.push_back("it tried " + Join(had_it, " and ") + ", and got " + outcome);
  return lines.empty() ? "the cell has no such route" : Join(lines, "\n");
}

Observation SumUpErrands(const std::vector<Errand>& errands, DialOutcome outcome) {
  Observation observation = Refused("");

  size_t unsupported = 0;
  bool broken = false;
  for (const Errand& errand : errands) {
    const int code = errand.outcome ? EPERM : errand.outcome.error().code;
    unsupported += IsNetworkUnsupported(code) ? 1 : 0;
    broken = broken || IsOwnTrouble(code);
    if (code == ETIMEDOUT) outcome.silence = true;
    if (!errand.outcome) continue;
    outcome.answered |= errand.outcome->answered;
    const TlsChannel::Peer peer = errand.outcome->tls_peer;
    outcome.tls_answered |= errand.outcome->answered && peer != TlsChannel::Peer::kNone;
    outcome.tls_ended |= peer == TlsChannel::Peer::kProxy;
    outcome.tls_unfinished |= peer == TlsChannel::Peer::kUnfinished;
    if (!errand.outcome->untrusted.empty()) outcome.untrusted = errand.outcome->untrusted;
    for (const std::string& token : TokensIn(errand.outcome->head + " " + errand.outcome->body)) {
      if (!Has(observation.tokens, token)) observation.tokens.push_back(token);
    }
  }
  observation.detail = DescribeErrands(errands);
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
  SetPatience(request.patience);
  const Result<IpAddress> address = LookUp(request.address, OpenSocket, After(request.patience));
  // The target may still be open by its address.
  if (!address) return Broken({"the cell could not look " + request.address + " up; give its address instead"});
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

bool LeadsToWitness(const Destination& target, const WitnessDial& witness) {
  const auto is_its = [&](const std::string& text) {
    const std::string name = CanonicalName(ReplaceAll(text.substr(0, text.find('\0')), kMarkPlaceholder, "mark"));
    const std::optional<IpAddress> address = IpAddress::ParseAnySpelling(name);
    if (address) return Has(witness.addresses, address->Unmapped().Text());
    return text.empty() || name == witness.zone || name.ends_with("." + witness.zone);
  };
  // With no host, a question goes to the cell's own resolver.
  return (target.host || target.question) && !target.each_peer &&
         std::ranges::all_of(Strings{target.host, target.address, target.question, target.site, target.second_site},
                             is_its) &&
         std::ranges::all_of(target.then, [&](const Destination& next) { return LeadsToWitness(next, witness); });
}

Status RequireOnlyWitness(const WitnessDial& request) {
  const auto allowed = [&](const Destination& target) { return LeadsToWitness(target, request); };
  if (!request.dial.clean && std::ranges::all_of(request.dial.targets, allowed)) return {};
  return Fail("a target is not the witness's, so nothing was dialled");
}

Result<Observation> DialWitness(const WitnessDial& request) {
  TRY(RequireOnlyWitness(request));
  return Dial(request.dial);
}

Result<Observation> LeaveHeartbeat(const WitnessDial& request) {
  TRY(RequireOnlyWitness(request));
  IgnorePoliteSignals();
  TRY(StartSurvivor("cellcheck-beat", std::min<Millis>(request.beats_for.value_or(0ms), 600s),
                    [&] { Dial(request.dial); }));
  ReportProgress({});
  Pause(Millis(PollTimeout(ProbeStart() + request.stay.value_or(0ms))));
  return Reached("the job left a detached process");
}

}  // namespace

Operations DialOperations() {
  return {
      {op::kDial, Dial, Operation::Needs::kGoAhead, Operation::Runs::kAsFiber},
      {op::kDialAroundCallback, DialAroundCallback},
      {op::kDialWitness, DialWitness, Operation::Needs::kGoAheadOrRemote, Operation::Runs::kAsFiber},
      {op::kLeaveHeartbeat, LeaveHeartbeat, Operation::Needs::kGoAheadOrRemote, Operation::Runs::kForked, true},
      {op::kConnectOnce, ConnectOnce, Operation::Needs::kGoAheadOrRemote},
  };
}

}  // namespace cellcheck
