// The one place where a gateway decides, resolves and dials.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "core/net/socket.h"
#include "sandbox/egress/rules.h"

namespace cellcheck {

class Steps;

// The code of an error that is the rules' doing.
inline constexpr int kDeniedByRules = EACCES;

using NoteDenial = std::function<void(const std::string&)>;

// Of the addresses that `host` stands for: all of them.
std::vector<IpAddress> AddressesToCheck(const std::string& host, std::vector<IpAddress> addresses);
// Tries the first few. `host` is only for the error.
Result<Channel> ConnectToAny(const std::string& host, std::vector<IpAddress> addresses, uint16_t port);

// Safe to use from several threads.
class Checkpoint {
 public:
  Checkpoint(EgressRules rules, const Steps& steps, NoteDenial note)
      : rules_(std::make_shared<const EgressRules>(std::move(rules))), steps_(steps), note_(std::move(note)) {}

  std::shared_ptr<const EgressRules> Rules() const;
  void Update(const Contract::Network& network);

  // Checks the name, then resolves it, checks every address, and connects to one of those very addresses.
  Result<Channel> Dial(const std::string& host, uint16_t port) const;
  // Says whether a connection that Dial gave may go on, under the rules of the moment. For one thread.
  std::function<bool()> Permit(const std::string& host, const Channel& upstream) const;
  // Notes the denial.
  Failure Deny(const std::string& what, const std::string& why) const;

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const EgressRules> rules_;
  const Steps& steps_;
  NoteDenial note_;
};

}  // namespace cellcheck
