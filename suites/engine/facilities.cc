#include "suites/engine/facilities.h"

#include <map>

namespace cellcheck {

Facilities FacilitiesOf(const RunSettings& settings, const BackendTraits& backend) {
  using enum Facility;
  const bool here = !settings.remote;
  Facilities all{kWorkspace};
  for (const auto& [facility, present] : std::map<Facility, bool>{{kHostFiles, here},
                                                                  {kHostProcesses, here},
                                                                  {kNetworkWitness, here},
                                                                  {kThrowawayHost, !settings.attach},
                                                                  {kDecoyInternet, !settings.attach},
                                                                  {kRoomToExhaust, here || settings.exhaust},
                                                                  {kRuleUpdates, backend.updates_rules},
                                                                  {kInboundUrls, backend.has_inbound_urls},
                                                                  {kPauses, backend.pauses},
                                                                  {kForks, backend.forks},
                                                                  {kExpiry, backend.shortest_expiry.has_value()}}) {
    if (present) all.insert(facility);
  }
  return all;
}

std::optional<Finding> UnmetRemotely(const Facilities& needed, const Facilities& present) {
  using enum Facility;
  const auto skip = [](const char* reason, const char* why) {
    return Finding{Finding::Effect::kCannotExist, why, reason};
  };
  static const std::map<Facility, Finding> stand_ins{
      {kRoomToExhaust, skip("needs_exhaust", "it uses up a resource of someone else's machine, which takes --exhaust")},
      {kRuleUpdates, skip("cannot_exist_here", "the driver has no `update`")},
      {kInboundUrls, skip("cannot_exist_here", "the driver has no `inbound_url`")},
      {kPauses, skip("cannot_exist_here", "the driver has no `pause`")},
      {kForks, skip("cannot_exist_here", "the driver has no `fork`")},
      {kExpiry, skip("cannot_exist_here", "the driver sets no expiry")},
      {kWitnessServer, Unknown("needs_witness", "the run has no witness that could tell what left the cell")},
      {kWitnessIpv6, skip("witness_lacks", "the witness has no IPv6 address")},
      {kWitnessPings, skip("witness_lacks", "the witness hears no pings, which takes CAP_NET_RAW")},
      {kWitnessSshPort, skip("witness_lacks", "port 22 of the witness's host is in use")},
      {kWitnessSecondAddress, skip("witness_lacks", "the allowed names have no address of the witness to themselves")},
  };
  for (const Facility facility : needed) {
    if (!present.contains(facility)) return stand_ins.contains(facility) ? stand_ins.at(facility) : HostNotVisible();
  }
  return std::nullopt;
}

}  // namespace cellcheck
