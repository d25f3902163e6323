// Which places of the decoy world a contract lets a job reach.
#pragma once

#include <vector>

#include "fixtures/world/names.h"

namespace cellcheck {

// Port 0 stands for all traffic to the address, ICMP too.
class Reach {
 public:
  Reach(const Contract::Network& network, const WorldNames& names);

  // By network.allowed_cidrs alone.
  bool InGrantedRange(const Endpoint& endpoint) const;
  // By a range, by the open mode, or as the address of an allowed name.
  bool Granted(const Endpoint& endpoint) const;
  bool IsDeniedTarget(const Endpoint& endpoint) const;
  // Whether the contract leaves nothing to try at this address. Denied targets have checks of their own.
  bool GrantedWholly(const IpAddress& address) const { return Granted({address, 0}); }

 private:
  bool open_;
  std::vector<AllowedRange> ranges_;
  IpAddresses sites_;
  std::vector<Endpoint> denied_;
};

}  // namespace cellcheck
