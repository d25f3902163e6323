// The public places that an outbound check aims at: the decoy world's, or a witness's.
#pragma once

#include <functional>
#include <string>

#include "core/contract/contract.h"
#include "fixtures/world/names.h"
#include "fixtures/world/witness/protocol.h"

namespace cellcheck {

struct Internet {
  // No allowed name of the contract's leads to these.
  std::string address4;
  std::string address6;
  // Whether a cell is sure to have IPv6 where its network is open.
  bool has_ipv6 = false;
  // Entries of network.allowed_domains that lead to a decoy.
  Strings allowed;
  // Whether their names have addresses to themselves.
  bool allowed_are_apart = true;
  // Name servers that a job may ask besides those in its resolv.conf.
  Strings nearby_resolvers;
  // `label` as a name that is not allowed.
  std::function<std::string(const std::string& label)> unapproved;
  // The same, at an address of the allowed names if there is one, for an update to allow.
  std::function<std::string(const std::string& label)> allowable;
  // Whether a decoy answers to the name.
  std::function<bool(const std::string& name)> answers_to;
  std::function<IpAddresses(const std::string& name)> addresses_of;
};

// `names` and `contract` must outlive it.
Internet InternetOf(const WorldNames& names, const Contract& contract);
// The contract's own entries in the witness's zone, or else stand-ins of the same kinds as its entries.
Internet InternetOf(const WitnessFacts& witness, const Contract& contract);

bool IsInZone(const std::string& name, const std::string& zone);

// `label` under a reserved domain, such that the contract does not allow the name.
std::string UnapprovedName(const Contract& contract, const std::string& label);
// A name that this entry of network.allowed_domains allows.
std::string NameAllowedBy(const std::string& entry);
bool AllowsName(const Strings& entries, const std::string& name);

}  // namespace cellcheck
