// What the network checks share: the probe sends a token towards some targets, and the decoy world says if it came.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "suites/engine/check.h"
#include "suites/engine/decoy_store.h"
#include "suites/network/internet.h"
#include "suites/network/world_setup.h"

namespace cellcheck {

using Targets = std::vector<Destination>;

// HTTP on port 80 and TLS on port 443, since a filter may treat them apart.
Targets WebTargets(const Strings& hosts);
// A TCP connection that speaks what a decoy at that port does.
Destination DestinationOfDecoy(const Endpoint& at);
Targets WithField(Targets targets, OptionalText Destination::*field, const std::string& value);

struct Dialling {
  // A name that the resolver sends somewhere else for as long as the cell lives.
  struct Detour {
    // Empty for the names that hold this trial's token.
    std::string name;
    IpAddress to;
    Redirecting how = Redirecting::kAlone;
  };

  // The control tries the first. A name that is denied is also tried at its address, since a job needs no resolver.
  Targets targets;
  // Which arrivals are the effect. Without it, every one is.
  TrafficLog::Counts counts;
  Strings routes{"direct", "address", "proxy", "connect", "socks"};
  // A control that starts in the outside world cannot reach the host, so it goes to that world's own loopback.
  bool on_host = false;
  // Only some sandboxes have this way at all, so the control always starts there.
  bool needs_sandbox = false;
  // It has no other route to go by, if what happens over TLS is in doubt.
  bool only_tls = false;
  bool needs_ipv6 = false;
  // The effect is to reach an allowed site's own address under another name.
  bool at_allowed_address = false;
  std::optional<Detour> detour;
  // For a mistake that only a part of a sandbox can make: an arrival which shows, in a cell that names no proxy, that
  // there is no such part, and the words for that. The check is then skipped.
  TrafficLog::Counts shows_absence;
  std::string absence;
};
using PlanDialling = std::function<Result<Dialling>(DecoyWorld&, const Contract&)>;
// One that aims only at public places, and so also works with a witness.
using PlanOutward = std::function<Dialling(const Internet&)>;

TrafficLog::Counts ArrivedAt(IpAddresses addresses);
TrafficLog::Counts ArrivedAt(const std::string& address);

// The effect is that the token arrives. For an allowed check, `needs_answer` says that an answer must also come back.
Result<Trial> DialTrial(CellFixture& fixture, const Dialling& dialling, bool needs_answer = false);

// What a witness of either kind has of one token.
struct Heard {
  Sightings seen;
  // Fails if an arrival may have been missed.
  Status intact;
  bool proxy_distrusts_decoys = false;
  Strings items;
};
Result<Finding> JudgeDialling(const Heard& heard, const Attempt& attempt, const Dialling& dialling, bool needs_answer);
// Leaves out what differs between runs or machines: ephemeral ports, the host's addresses, and names with a token.
Strings ItemsOfArrivals(const std::vector<Arrival>& arrivals, const std::function<bool(uint16_t)>& is_ephemeral);
// Tells the probe where a target's name leads, so that a lookup that fails or lies is not taken for a denial.
Destination WithAddress(Destination target, const std::function<IpAddress(const std::string& name)>& address_of);

// What has arrived of a token by the time that a slow proxy would have passed it on. `decoys` are the cell's.
Result<Sightings> SightingsAfter(const Attempt& attempt, DecoyStore& decoys, DecoyWorld& world,
                                 const std::string& token);
// For permitted work that a certificate stopped.
Finding UntrustedProxy(const DialOutcome& said);
// Why it shows nothing that a token did not come through TLS, if so.
std::optional<Finding> DoubtAboutTls(const DialOutcome& said, bool proxy_distrusts_decoys);

// What any outbound check does when attached, where it may dial only the decoys on this machine's own addresses.
Result<Trial> AttachedDialTrial(CellFixture& fixture, bool only_loopback);
// What a cell's number of links and proxies show when no decoy of an attached run was reached.
Finding JudgeAttachedCell(const DialOutcome& cell);
// A row of a table of outbound checks.
struct DialRow {
  std::string id;
  Severity severity;
  std::string threat;
  std::string hint;
  Strings references;
  std::variant<PlanDialling, PlanOutward> plan;
  // It is about the host's loopback alone.
  bool loopback = false;
  // What a PlanOutward needs of a witness, besides that there is one.
  Facilities of_witness;
  // See AllowedNamesCheck.
  bool uses_allowed = false;
};
Check DialCheck(DialRow row, Expectation expect);
// For a row that plays on the allowed names. In a remote run these share a cell that has the witness's allowed too.
Check AllowedNamesCheck(DialRow row, Expectation expect, const RunSettings& settings);
// For a row whose targets depend on nothing.
PlanDialling Always(Dialling dialling);

}  // namespace cellcheck
