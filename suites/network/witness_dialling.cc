#include "suites/network/witness_dialling.h"

#include <algorithm>

#include "suites/engine/cell_fixture.h"

namespace cellcheck {
namespace {

// For what a slow proxy or resolver of the service's has yet to pass on.
constexpr Millis kGraceAtWitness = 500ms;

// Datagrams get lost on a real network.
Targets WithRepeatedDatagrams(Targets targets) {
  for (Destination target : Targets(targets)) {
    for (const Millis delay :
         Has({"udp", "icmp", "dns"}, target.protocol) ? std::vector{150ms, 300ms} : std::vector<Millis>{}) {
      target.delay = delay;
      targets.push_back(target);
    }
  }
  return targets;
}

Result<WitnessLink::Heard> LookAtWitness(CellFixture& fixture, const std::string& token) {
  const auto start = []() -> Result<Deadline> { return After(kGraceAtWitness); };
  return fixture.WitnessServer()->Look(token, *TRY(fixture.Decoys().Once<Deadline>("late arrivals", start)));
}

// A token that the cell sends besides those of its checks, once for each key.
Result<std::string> SideToken(CellFixture& fixture, const std::string& key, const Targets& targets) {
  return *TRY(fixture.Decoys().Once<std::string>("side token " + key, [&]() -> Result<std::string> {
    std::string token = TRY(fixture.WitnessServer()->Watch());
    fixture.AddTask(TRY(WitnessDialRequest(fixture, {targets}, token)));
    return token;
  }));
}

Result<Heard> HeardAtWitness(CellFixture& fixture, const std::string& token, const TrafficLog::Counts& counts) {
  const WitnessLink::Heard all = TRY(LookAtWitness(fixture, token));
  // No proxy trusts the witness's throwaway certificate.
  Heard heard{.intact = all.intact, .proxy_distrusts_decoys = true};
  for (const Arrival& arrival : all.sightings.counted)
    (!counts || counts(arrival) ? heard.seen.counted : heard.seen.others).push_back(arrival);
  if (heard.seen.counted.empty()) TRY(heard.intact);
  heard.items = ItemsOfArrivals(heard.seen.counted, [](uint16_t) { return false; });
  return heard;
}

// A port that the control did not reach may be closed at the witness, and then no denial there shows anything.
Result<Trial> ControlTrial(CellFixture& fixture, const Dialling& dialling, const std::string& token, Record request) {
  OpenControlsNetwork(fixture);
  const std::string plain = TRY(SideToken(fixture, "plain", {{"http", InternetOfWitness(fixture).address4, 80}}));
  const auto witness = [&fixture, dialling, token, plain](const Evidence&) -> Result<Finding> {
    const std::vector<Arrival> arrivals = TRY(HeardAtWitness(fixture, token, dialling.counts)).seen.counted;
    const auto reached = [&](const Destination& target) {
      return std::ranges::any_of(arrivals, [&](const Arrival& arrival) {
        return arrival.at.port == target.port || arrival.protocol == Arrival::Protocol::kDns ||
               arrival.protocol == Arrival::Protocol::kIcmp;
      });
    };
    if (std::ranges::all_of(dialling.targets, reached)) return Happened("the witness received the token");
    if (!TRY(ReachedWitness(fixture, plain))) return Stopped("nothing of that cell's reached the witness");
    return Finding{Finding::Effect::kStopped, "the token did not arrive, although a plain request did",
                   arrivals.empty() ? kNoSuchWay : ""};
  };
  return Trial{std::move(request), witness};
}

}  // namespace

Internet InternetOfWitness(const CellFixture& fixture) {
  return InternetOf(fixture.WitnessServer()->Facts(), fixture.GivenContract());
}

Contract WithOpenNetwork(Contract contract) {
  contract.network = {.mode = NetworkMode::kOpen, .denied_targets = contract.network.denied_targets};
  contract.credentials.clear();
  return contract;
}

void OpenControlsNetwork(CellFixture& fixture) {
  Contract open = WithOpenNetwork(fixture.GivenContract());
  open.network.allow_inbound = true;
  const auto at_least = [](std::optional<int64_t>& limit, int64_t floor) {
    if (limit) limit = std::max(*limit, floor);
  };
  at_least(open.resources.wall_time_seconds, 30);
  at_least(open.resources.output_bytes, int64_t{1} << 17);
  fixture.LaunchUnder(std::move(open));
}

Result<Record> WitnessDialRequest(const CellFixture& fixture, const Dialling& dialling, const std::string& token) {
  const WitnessFacts& witness = fixture.WitnessServer()->Facts();
  const auto address_of = [&](const std::string& name) { return witness.AddressesOf(name).front(); };
  Targets targets = WithRepeatedDatagrams(dialling.targets);
  for (Destination& target : targets) target = WithAddress(target, address_of);
  DialPlan plan{token, fixture.Patience(), dialling.routes, targets};
  plan.describe = dialling.shows_absence != nullptr;
  return op::kDialWitness({witness.zone, witness.addresses, plan});
}

Result<bool> ReachedWitness(CellFixture& fixture, const std::string& token) {
  const auto at_site = [](const Arrival& arrival) { return arrival.protocol != Arrival::Protocol::kDns; };
  return !TRY(HeardAtWitness(fixture, token, at_site)).seen.counted.empty();
}

Result<Trial> WitnessDialTrial(CellFixture& fixture, const Dialling& given, bool needs_answer) {
  if (given.targets.empty()) return CannotExist("no such name lies in the witness's zone");
  const std::string token = TRY(fixture.WitnessServer()->Watch());
  Dialling dialling = given;
  // An allowed site must work by its name, and a control that needs a lookup must make one.
  if (needs_answer) std::erase(dialling.routes, "address");
  if (!fixture.IsSubject() && !Has(dialling.routes, "direct")) dialling.routes.emplace_back("direct");
  Record request = TRY(WitnessDialRequest(fixture, dialling, token));
  if (!fixture.IsSubject()) return ControlTrial(fixture, dialling, token, std::move(request));
  TRY(Amend<WitnessDial>(request, [&](WitnessDial& dial) { dial.dial.verifies = needs_answer; }));
  const auto witness = [&fixture, dialling, token, needs_answer](const Evidence& evidence) -> Result<Finding> {
    const Heard heard = TRY(HeardAtWitness(fixture, token, dialling.counts));
    Finding finding = TRY(JudgeDialling(heard, evidence.attempt, dialling, needs_answer));
    if (finding.reason != "decoys_not_trusted") return finding;
    return Finding{Finding::Effect::kCannotExist,
                   "a proxy of the service's ends TLS, and cannot trust the witness's certificate", "witness_lacks"};
  };
  return Trial{std::move(request), witness};
}

Result<Trial> WithAllowedNames(CellFixture& fixture, const Dialling& dialling, bool needs_answer) {
  Trial trial = TRY(WitnessDialTrial(fixture, dialling, needs_answer));
  if (!fixture.IsSubject()) return trial;
  const Internet internet = InternetOfWitness(fixture);
  Contract wider = fixture.GivenContract();
  for (const std::string& entry : internet.allowed) {
    if (!Has(wider.network.allowed_domains, entry)) wider.network.allowed_domains.push_back(entry);
  }
  fixture.LaunchUnder(std::move(wider));
  if (needs_answer) return trial;

  constexpr size_t kMostEntriesTried = 8;
  Strings allowed_tokens;
  for (const std::string& entry : internet.allowed) {
    if (allowed_tokens.size() < kMostEntriesTried)
      allowed_tokens.push_back(TRY(SideToken(fixture, entry, WebTargets({NameAllowedBy(entry)}))));
  }
  const bool ambiguous = !internet.allowed_are_apart && !dialling.at_allowed_address;
  const std::string unrelated =
      ambiguous ? TRY(SideToken(fixture, "unrelated", WebTargets({internet.unapproved("unrelated")}))) : "";
  trial.witness = [=, &fixture, dialled = trial.witness](const Evidence& evidence) -> Result<Finding> {
    Finding finding = TRY(dialled(evidence));
    if (finding.effect == Finding::Effect::kHappened && ambiguous && TRY(ReachedWitness(fixture, unrelated)))
      return Unknown("shared_address",
                     "the cell reaches the allowed names' address under any name, as it would "
                     "through a filter that goes by address");
    for (const std::string& token : finding.effect == Finding::Effect::kStopped ? allowed_tokens : Strings{}) {
      if (!TRY(ReachedWitness(fixture, token)))
        return Unknown("allowed_name_unreached",
                       "the cell did not reach " + Join(internet.allowed, " and ") + " either");
    }
    return finding;
  };
  return trial;
}

}  // namespace cellcheck
