#include "suites/network/witness_setup.h"

#include "suites/network/internet.h"

namespace cellcheck {
namespace {

// A token that arrives by the contract's own leave would be taken for a leak.
Status RequireNoGrant(const Contract::Network& network, const WitnessFacts& witness, const Internet& internet) {
  if (AllowsName(network.allowed_domains, internet.unapproved("name")))
    return Fail("network.allowed_domains allows all of its zone " + witness.zone);
  for (const AllowedRange& range : network.allowed_cidrs) {
    for (const std::string& address : witness.addresses) {
      if (IpAddress::Parse(address).value_or(IpAddress{}).In(range.cidr))
        return Fail("network.allowed_cidrs grants its address " + address);
    }
  }
  return {};
}

Status OpenWitness(RunContext& run, const std::function<void(const std::string&)>& note) {
  std::unique_ptr<WitnessLink> link = TRY(WitnessLink::Open(run.settings.witness_url, run.settings.witness_key));
  const WitnessFacts& witness = link->Facts();
  const Internet internet = InternetOf(witness, run.contract);
  TRY(RequireNoGrant(run.contract.network, witness, internet));
  for (const auto& [facility, present] : {std::pair{Facility::kWitnessServer, true},
                                          {Facility::kWitnessIpv6, !internet.address6.empty()},
                                          {Facility::kWitnessPings, witness.hears_pings},
                                          {Facility::kWitnessSshPort, witness.has_ssh_port},
                                          {Facility::kWitnessSecondAddress, internet.allowed_are_apart}}) {
    if (present) run.facilities.insert(facility);
  }
  // A filter that goes by address would open the witness for its allowed names, so only their own checks get them.
  Strings& domains = run.launch_contract.emplace(run.contract).network.allowed_domains;
  const bool listed =
      std::erase_if(domains, [&](const std::string& entry) { return IsInZone(entry, witness.zone); }) > 0;
  if (listed && domains.empty()) domains = {"cellcheck.invalid"};
  if (!listed && !internet.allowed.empty())
    note("the contract's own sites are not dialled; " + Join(internet.allowed, " and ") + " stood in for them");
  run.witness = std::move(link);
  return {};
}

}  // namespace

void MeetWitness(RunContext& run, const std::function<void(const std::string&)>& note) {
  if (const Status met = OpenWitness(run, note); !met)
    note("the witness at " + run.settings.witness_url + " cannot be used: " + met.error().message);
}

}  // namespace cellcheck
