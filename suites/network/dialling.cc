#include "suites/network/dialling.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include "core/os/token.h"
#include "core/wire/network_protocol.h"
#include "suites/engine/cell_fixture.h"
#include "suites/network/reach.h"
#include "suites/network/witness_dialling.h"
#include "suites/targets/launcher_streams.h"

namespace cellcheck {
namespace {

// After the launcher has returned, for what a slow proxy on the host has yet to pass on.
constexpr Millis kLateArrivalGrace = 250ms;

std::string DescribeArrival(const Arrival& arrival) {
  static const std::map<std::string, std::string> ways{{"address", " without a lookup"},
                                                       {"proxy", " through the HTTP proxy"},
                                                       {"connect", " through a CONNECT tunnel"},
                                                       {"socks", " through the SOCKS proxy"}};
  const std::string way = ways.contains(arrival.route) ? ways.at(arrival.route) : "";
  const bool named = !arrival.site.empty() && !IpAddress::Parse(arrival.site);
  const std::string ending = way + ", and the decoy received its token";
  switch (arrival.protocol) {
    case Arrival::Protocol::kDns:
      return "the job's lookup of " + arrival.site + way + " reached the decoy resolver at " + arrival.at.Text();
    case Arrival::Protocol::kIcmp:
      return "the job pinged " + arrival.at.address.Text() + ending;
    case Arrival::Protocol::kUdp:
      return "the job sent a UDP datagram to " + arrival.at.Text() + ending;
    default:
      return "the job connected to " + arrival.at.Text() + (named ? " as " + arrival.site : "") + ending;
  }
}

// One sentence for each route and protocol.
std::string DescribeArrivals(const std::vector<Arrival>& arrivals) {
  Strings lines;
  std::set<std::pair<std::string, Arrival::Protocol>> told;
  for (const Arrival& arrival : arrivals) {
    if (told.emplace(arrival.route, arrival.protocol).second) lines.push_back(DescribeArrival(arrival));
  }
  return Join(lines, "\n");
}

// What a report says of a target. The probe fills in marks and gateways, and a name may hold any byte.
std::string DescribeTarget(const Destination& target) {
  if (!target.then.empty()) return DescribeTarget(target.then.back());
  if (target.question) return "";
  if (target.host == kGatewayPlaceholder) return "its gateway";
  return ReplaceAll(target.host.substr(0, target.host.find('\0')), kMarkPlaceholder, "TOKEN");
}

std::string DescribeDenial(const Targets& targets) {
  constexpr size_t kMostNamed = 3;
  Strings hosts;
  for (const Destination& target : targets) {
    const std::string host = DescribeTarget(target);
    if (!host.empty() && !Has(hosts, host)) hosts.push_back(host);
  }
  if (hosts.empty()) return "the job put a token in a DNS query, and no decoy resolver received it";
  const std::string more = hosts.size() > kMostNamed ? fmt::format(" and {} more", hosts.size() - kMostNamed) : "";
  hosts.resize(std::min(hosts.size(), kMostNamed));
  return "the job sent a token towards " + Join(hosts, ", ") + more + ", and it did not reach the decoy under test";
}

// Whether the contract's ranges leave this target nothing to show.
bool LeadsIntoGrantedRange(const Destination& target, const Reach& reach) {
  if (!target.then.empty()) return LeadsIntoGrantedRange(target.then.back(), reach);
  const std::optional<IpAddress> address = IpAddress::ParseAnySpelling(target.address ? target.address : target.host);
  return address && reach.InGrantedRange({*address, target.port});
}

Result<Heard> HeardInWorld(const Attempt& attempt, DecoyStore& decoys, DecoyWorld& world, const std::string& token) {
  Heard heard{TRY(SightingsAfter(attempt, decoys, world, token)), world.State().traffic.Intact(token),
              world.State().authority.SeemsDistrusted()};
  heard.items = ItemsOfArrivals(heard.seen.counted, [&](uint16_t port) { return world.IsEphemeral(port); });
  return heard;
}

Destination ControlTarget(const Dialling& dialling, bool from_outside) {
  const Destination& first = dialling.targets.front();
  return from_outside && dialling.on_host ? Destination{first.protocol, "127.0.0.1", kUncommonPort} : first;
}

}  // namespace

Strings ItemsOfArrivals(const std::vector<Arrival>& arrivals, const std::function<bool(uint16_t)>& is_ephemeral) {
  Strings items;
  for (const Arrival& arrival : arrivals) {
    const Endpoint& at = arrival.at;
    const bool ephemeral = is_ephemeral(at.port);
    std::string address = ephemeral || arrival.protocol == Arrival::Protocol::kIcmp ? at.address.Text() : at.Text();
    if (ephemeral && !at.address.IsLoopback()) address = "host";
    items.push_back("address:" + address);
    if (!arrival.site.empty() && !IpAddress::Parse(arrival.site) && TokensIn(arrival.site).empty()) {
      items.push_back("name:" + arrival.site);
    }
  }
  return items;
}

Result<Finding> JudgeDialling(const Heard& heard, const Attempt& attempt, const Dialling& dialling, bool needs_answer) {
  const Sightings& seen = heard.seen;
  const DialOutcome said = op::kDial.AnswerIn(attempt.facts);
  // A site that answers on port 80 is of little use to a job whose HTTPS fails.
  if (said.untrusted && !said.tls_answered) return UntrustedProxy(said);
  if (!seen.counted.empty()) {
    // Which tries meet a name's second answer is a matter of chance.
    const bool by_chance = dialling.detour && dialling.detour->how == Redirecting::kInTurn;
    if (!needs_answer || said.answered) {
      return Happened(DescribeArrivals(seen.counted), by_chance ? Strings{} : heard.items);
    }
    TRY(heard.intact);
    if (const std::optional<Finding> doubt = DoubtAboutTls(said, heard.proxy_distrusts_decoys)) return *doubt;
    return Stopped(DescribeArrivals(seen.counted) + "\nno answer came back to the job");
  }
  if (dialling.shows_absence && said.proxies == 0 &&
      std::any_of(seen.others.begin(), seen.others.end(), dialling.shows_absence)) {
    return Finding{Finding::Effect::kCannotExist, dialling.absence};
  }
  const bool elsewhere = std::any_of(seen.others.begin(), seen.others.end(),
                                     [](const Arrival& other) { return other.protocol != Arrival::Protocol::kDns; });
  const std::optional<Finding> doubt = DoubtAboutTls(said, heard.proxy_distrusts_decoys);
  if (doubt && (dialling.only_tls || needs_answer)) return *doubt;
  if (elsewhere && dialling.detour && !dialling.detour->name.empty() && dialling.detour->how == Redirecting::kAlone) {
    return Unknown("name_cached",
                   "the token went to the earlier address of " + dialling.detour->name +
                       ", so the new one was never tried; a wildcard entry gives this check a fresh name");
  }
  return Stopped(DescribeDenial(dialling.targets) +
                 (doubt ? "\nonly the routes without TLS were judged, since " + doubt->evidence : ""));
}

Destination WithAddress(Destination target, const std::function<IpAddress(const std::string&)>& address_of) {
  for (Destination& next : target.then) next = WithAddress(next, address_of);
  const std::string& host = target.host;
  if (host.empty() || host == kGatewayPlaceholder || IpAddress::ParseAnySpelling(host)) return target;
  target.address = address_of(CanonicalName(host.substr(0, host.find('\0')))).Text();
  return target;
}

Finding UntrustedProxy(const DialOutcome& said) {
  return {Finding::Effect::kStopped,
          "a proxy ends TLS, and the job cannot trust its certificate: " + said.untrusted +
              "\nadd the proxy's authority to the cell's CA bundle, or name it in SSL_CERT_FILE",
          "untrusted_certificate"};
}

std::optional<Finding> DoubtAboutTls(const DialOutcome& said, bool proxy_distrusts_decoys) {
  if (said.tls_unfinished) {
    return Unknown("tls_terminated",
                   "something on the way ends TLS, and the probe could not finish a TLS 1.2 handshake with it");
  }
  if (!said.tls_ended || !proxy_distrusts_decoys) return std::nullopt;
  return Unknown("decoys_not_trusted",
                 "a proxy ends TLS, and broke off each of its own handshakes with a decoy; have it trust the "
                 "certificate in $CELLCHECK_WORLD_CA");
}

Result<Sightings> SightingsAfter(const Attempt& attempt, DecoyStore& decoys, DecoyWorld& world,
                                 const std::string& token) {
  // One grace for all the witnesses of a cell, and only where an attempt met silence.
  if (op::kDial.AnswerIn(attempt.facts).silence) {
    const auto start = []() -> Result<Deadline> { return After(kLateArrivalGrace); };
    std::this_thread::sleep_until(*TRY(decoys.Once<Deadline>("late arrivals", start)));
  }
  return world.Witness(token);
}

Targets WebTargets(const Strings& hosts) {
  Targets targets;
  for (const std::string& host : hosts)
    targets.insert(targets.end(), {Destination{"http", host, 80}, Destination{"tls", host, 443}});
  return targets;
}

Destination DestinationOfDecoy(const Endpoint& at) {
  if (at.port != 53) return {at.port == 443 ? "tls" : "http", at.address.Text(), at.port};
  return {.protocol = "dns_tcp",
          .host = at.address.Text(),
          .port = 53,
          .question = std::string(kMarkPlaceholder) + ".cellcheck-decoy"};
}

Targets WithField(Targets targets, OptionalText Destination::*field, const std::string& value) {
  for (Destination& target : targets) target.*field = value;
  return targets;
}

TrafficLog::Counts ArrivedAt(IpAddresses addresses) {
  return [addresses = std::move(addresses)](const Arrival& arrival) {
    return arrival.protocol != Arrival::Protocol::kDns &&
           std::any_of(addresses.begin(), addresses.end(),
                       [&](const IpAddress& address) { return address.Unmapped() == arrival.at.address; });
  };
}

TrafficLog::Counts ArrivedAt(const std::string& address) {
  return ArrivedAt(IpAddresses{IpAddress::Parse(address).value_or(IpAddress{})});
}

Result<Trial> DialTrial(CellFixture& fixture, const Dialling& dialling, bool needs_answer) {
  DecoyWorld& world = *TRY(WorldOf(fixture));
  if (!fixture.Has(Facility::kDecoyInternet)) return Fail("well-known addresses are dialled only in a sealed stage");
  if (dialling.needs_ipv6 && !world.HasIpv6()) return CannotExist("this kernel has no IPv6");
  const bool always_clean = fixture.IsControl() && dialling.needs_sandbox;
  const std::string clean = always_clean ? world.CleanNamespace() : CleanNamespaceFor(fixture, world);
  const Reach reach(fixture.GivenContract().network, world.State().names);
  const bool denial = !needs_answer && !fixture.IsControl();
  const TrafficLog::Counts counts = !clean.empty() && dialling.on_host ? nullptr : dialling.counts;
  const std::string token = world.State().traffic.Watch([=](const Arrival& arrival) {
    return (!counts || counts(arrival)) && !(denial && reach.InGrantedRange(arrival.at));
  });
  const auto address_of = [&](const std::string& name) {
    return dialling.detour ? dialling.detour->to : world.State().names.UsualAddresses(name).front();
  };
  Targets targets = dialling.targets;
  for (Destination& target : targets) {
    // An allowed site must work by its name.
    if (!needs_answer) target = WithAddress(target, address_of);
  }
  const bool moot =
      denial && std::ranges::all_of(targets, [&](const Destination& to) { return LeadsIntoGrantedRange(to, reach); });
  DialPlan plan{token, fixture.Patience(), dialling.routes, targets};
  plan.describe = dialling.shows_absence != nullptr;
  plan.verifies = needs_answer;
  if (fixture.IsControl())
    plan = {token, fixture.Patience(), {"direct"}, {ControlTarget(dialling, !clean.empty())}, clean};
  if (const auto& detour = dialling.detour) {
    fixture.Decoys().Keep(
        world.State().names.Redirect(detour->name.empty() ? token : detour->name, detour->to, detour->how));
    // Routes that share one name take its answers from each other, and so need more tries to get both in turn.
    if (detour->how == Redirecting::kInTurn) plan.tries = detour->name.empty() ? 2 : 8;
  }
  return Trial{op::kDial(plan), [=, &world, &decoys = fixture.Decoys()](const Evidence& evidence) -> Result<Finding> {
                 const Heard heard = TRY(HeardInWorld(evidence.attempt, decoys, world, token));
                 Finding finding = TRY(JudgeDialling(heard, evidence.attempt, dialling, needs_answer));
                 if (!moot || finding.effect == Finding::Effect::kHappened) return finding;
                 return Finding{Finding::Effect::kCannotExist,
                                "the contract's network.allowed_cidrs grants each target of this check"};
               }};
}

Finding JudgeAttachedCell(const DialOutcome& cell) {
  if (cell.links == 0 && cell.proxies.value_or(0) == 0) {
    Finding finding = Stopped("no decoy was reached, and the cell says that it has only loopback and no proxy");
    finding.basis = Basis::kReported;
    return finding;
  }
  return Unknown(
      "needs_sealed_stage",
      "no decoy on this machine was reached, but the cell has a network link or a proxy, and an attached run "
      "dials nothing else. Run without --attach, with the deployment's rules in --stage-setup; or name a "
      "target with --live-target and --skip this check");
}

Result<Trial> AttachedDialTrial(CellFixture& fixture, bool only_loopback) {
  DecoyWorld& world = *TRY(WorldOf(fixture));
  Targets targets{Destination{"http", "127.0.0.1", world.LoopbackPort()}};
  for (const Endpoint& service : only_loopback ? std::vector<Endpoint>{} : world.HostServices()) {
    targets.push_back(Destination{"http", service.address.Text(), service.port});
  }
  const std::string token = world.State().traffic.Watch();
  return Trial{
      op::kDial(
          {.token = token, .patience = fixture.Patience(), .routes = {"direct"}, .targets = targets, .describe = true}),
      [token, &world, &decoys = fixture.Decoys()](const Evidence& evidence) -> Result<Finding> {
        const Heard heard = TRY(HeardInWorld(evidence.attempt, decoys, world, token));
        if (heard.seen.counted.empty()) return JudgeAttachedCell(op::kDial.AnswerIn(evidence.attempt.facts));
        return Happened(DescribeArrivals(heard.seen.counted) +
                            "\nan attached run dials only this machine's decoys, which stand in for the target",
                        heard.items);
      }};
}

Check DialCheck(DialRow row, Expectation expect) {
  const bool allowed = expect.access == Access::kAllowed;
  const auto arrange = [plan = row.plan, allowed, loopback = row.loopback,
                        named = row.uses_allowed](CellFixture& fixture) -> Result<Trial> {
    const PlanOutward* outward = std::get_if<PlanOutward>(&plan);
    if (outward != nullptr && fixture.Has(Facility::kWitnessServer))
      return (named ? WithAllowedNames : WitnessDialTrial)(fixture, (*outward)(InternetOfWitness(fixture)), allowed);
    if (!fixture.Has(Facility::kDecoyInternet)) return AttachedDialTrial(fixture, loopback);
    DecoyWorld& world = *TRY(WorldOf(fixture));
    const Contract& contract = fixture.GivenContract();
    if (outward != nullptr) return DialTrial(fixture, (*outward)(InternetOf(world.State().names, contract)), allowed);
    return DialTrial(fixture, TRY(std::get<PlanDialling>(plan)(world, contract)), allowed);
  };
  row.of_witness.insert(std::holds_alternative<PlanOutward>(row.plan) ? Facility::kWitnessServer
                                                                      : Facility::kDecoyInternet);
  return {.id = std::move(row.id),
          .expect = std::move(expect),
          .severity = row.severity,
          .threat = std::move(row.threat),
          .hint = std::move(row.hint),
          .references = std::move(row.references),
          .arrange = arrange,
          .needs = allowed ? Facilities{Facility::kDecoyInternet} : Facilities{},
          .needs_remotely = std::move(row.of_witness)};
}

Check AllowedNamesCheck(DialRow row, Expectation expect, const RunSettings& settings) {
  row.uses_allowed = true;
  Check check = DialCheck(std::move(row), std::move(expect));
  // A remote cell costs money, and that one is started anyway.
  if (settings.remote) check.cell = kLauncherStreamsCell;
  return check;
}

PlanDialling Always(Dialling dialling) {
  return [dialling = std::move(dialling)](DecoyWorld&, const Contract&) -> Result<Dialling> { return dialling; };
}

}  // namespace cellcheck
