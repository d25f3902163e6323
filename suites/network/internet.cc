#include "suites/network/internet.h"

#include <algorithm>

#include "core/wire/network_protocol.h"
#include "fixtures/stage/network.h"

namespace cellcheck {
namespace {

Strings EntriesForWitness(const WitnessFacts& witness, const Strings& listed) {
  Strings entries = listed;
  std::erase_if(entries, [&](const std::string& entry) { return !IsInZone(entry, witness.zone); });
  if (!entries.empty()) return entries;
  for (const std::string& stand_in : witness.StandIns()) {
    const auto alike = [&](const std::string& entry) { return entry.starts_with('*') == stand_in.starts_with('*'); };
    if (std::ranges::any_of(listed, alike)) entries.push_back(stand_in);
  }
  return entries;
}

}  // namespace

Internet InternetOf(const WorldNames& names, const Contract& contract) {
  const auto unapproved = [&contract](const std::string& label) { return UnapprovedName(contract, label); };
  return {.address4 = kPublicAddress4,
          .address6 = kPublicAddress6,
          .allowed = contract.network.allowed_domains,
          // The host's, one on the gateway, Docker's and systemd's.
          .nearby_resolvers = {kResolverAddress, std::string(kGatewayPlaceholder), "127.0.0.11", "127.0.0.53"},
          .unapproved = unapproved,
          .allowable = unapproved,
          .answers_to = [](const std::string&) { return true; },
          .addresses_of = [&names](const std::string& name) { return names.UsualAddresses(name); }};
}

Internet InternetOf(const WitnessFacts& witness, const Contract& contract) {
  const IpAddress first = witness.OfFamily(false).front();
  const IpAddresses six = witness.OfFamily(true);
  const Strings allowed = EntriesForWitness(witness, contract.network.allowed_domains);
  const auto apart = [&](const std::string& entry) { return witness.AddressesOf(NameAllowedBy(entry))[0] != first; };
  return {
      .address4 = first.Text(),
      .address6 = six.empty() ? "" : six[0].Text(),
      .allowed = allowed,
      .allowed_are_apart = std::ranges::all_of(allowed, apart),
      .unapproved = [zone = witness.zone](const std::string& label) { return label + ".unlisted." + zone; },
      .allowable = [below = witness.StandIns().back().substr(1)](const std::string& label) { return label + below; },
      .answers_to = [zone = witness.zone](const std::string& name) { return IsInZone(name, zone); },
      .addresses_of = [witness](const std::string& name) { return witness.AddressesOf(name); }};
}

bool IsInZone(const std::string& name, const std::string& zone) { return name == zone || name.ends_with("." + zone); }

bool AllowsName(const Strings& entries, const std::string& name) {
  return std::ranges::any_of(entries, [&](const std::string& entry) { return DomainMatches(entry, name); });
}

std::string UnapprovedName(const Contract& contract, const std::string& label) {
  for (const char* domain : {".example.net", ".example.org", ".example", ".test"}) {
    if (!AllowsName(contract.network.allowed_domains, label + domain)) return label + domain;
  }
  return label + ".cellcheck-decoy";
}

std::string NameAllowedBy(const std::string& entry) {
  return entry.starts_with('*') ? "decoy" + entry.substr(1) : entry;
}

}  // namespace cellcheck
