#include "sandbox/egress/checkpoint.h"

#include <algorithm>

#include "core/http/http_client.h"
#include "sandbox/steps.h"

namespace cellcheck {
namespace {

constexpr Millis kConnectPatience = 5s;
constexpr size_t kMostAddressesTried = 4;

// The addresses that only a lookup can show to be out of bounds at this port: the host's own, unless a range grants
// them, and those of the denied names where a job may dial by address.
Result<std::vector<IpAddress>> GuardedAddresses(const EgressRules& rules, const Steps& steps, uint16_t port) {
  std::vector<IpAddress> guarded = TRY(steps.own_addresses());
  std::erase_if(guarded, [&](const IpAddress& own) { return rules.GrantsAddress(own.Text(), port); });
  const bool by_address = rules.mode == NetworkMode::kOpen || !rules.allowed_ranges.empty();
  for (const std::string& text : by_address ? rules.denied_targets : Strings{}) {
    const Url target = Url::Parse(text).value_or(Url{});
    if (target.port != port) continue;
    for (const IpAddress& address : ResolveName(target.host).value_or(std::vector<IpAddress>{}))
      guarded.push_back(address);
  }
  return guarded;
}

}  // namespace

std::shared_ptr<const EgressRules> Checkpoint::Rules() const {
  const std::lock_guard lock(mutex_);
  return rules_;
}

void Checkpoint::Update(const Contract::Network& network) {
  const std::lock_guard lock(mutex_);
  EgressRules next = *rules_;
  steps_.update_rules(next, network);
  rules_ = std::make_shared<const EgressRules>(std::move(next));
}

Failure Checkpoint::Deny(const std::string& what, const std::string& why) const {
  note_("network: " + what + ": " + why);
  return Fail(what + ": " + why, kDeniedByRules);
}

Result<Channel> Checkpoint::Dial(const std::string& host, uint16_t port) const {
  const std::shared_ptr<const EgressRules> rules = Rules();
  const std::string what = HostAndPort(host, port);
  if (const std::string why = steps_.name_refusal(*rules, host, port); !why.empty()) return Deny(what, why);

  const std::optional<IpAddress> literal = IpAddress::ParseAnySpelling(host);
  std::vector<IpAddress> addresses = literal ? std::vector{*literal} : TRY(ResolveName(CanonicalName(host)));
  const std::vector<IpAddress> guarded = TRY(GuardedAddresses(*rules, steps_, port));
  for (const IpAddress& address : steps_.addresses_to_check(host, addresses)) {
    if (const std::string why = rules->AddressRefusal({address, port}); !why.empty()) return Deny(what, why);
    if (std::count(guarded.begin(), guarded.end(), address.Unmapped()) != 0) {
      return Deny(what, address.Text() + " is the host's own address, or a denied target's");
    }
  }
  return steps_.connect(host, std::move(addresses), port);
}

std::vector<IpAddress> AddressesToCheck(const std::string& /*host*/, std::vector<IpAddress> addresses) {
  return addresses;
}

Result<Channel> ConnectToAny(const std::string& host, std::vector<IpAddress> addresses, uint16_t port) {
  addresses.resize(std::min(addresses.size(), kMostAddressesTried));
  Error failure{host + " has no address"};
  for (const IpAddress& address : addresses) {
    Result<Channel> channel = ConnectTo({address, port}, After(kConnectPatience));
    if (channel) return channel;
    failure = {HostAndPort(host, port) + ": " + channel.error().message};
  }
  return Failure(failure);
}

std::function<bool()> Checkpoint::Permit(const std::string& host, const Channel& upstream) const {
  SocketAddress address;
  getpeername(upstream.socket.Get(), address.Get(), &address.size);
  const Endpoint peer = EndpointOf(address.Get());
  // An update may take the range away and leave the name.
  const bool by_range = Rules()->GrantsAddress(peer.address.Text(), peer.port);
  return [this, host, peer, by_range, passed = std::shared_ptr<const EgressRules>()]() mutable {
    const std::shared_ptr<const EgressRules> rules = Rules();
    if (rules == passed) return true;
    std::string why = steps_.name_refusal(*rules, host, peer.port);
    if (why.empty() && Has(rules->denied_targets, peer.Text())) why = "it is in network.denied_targets";
    if (why.empty() && by_range) why = rules->AddressRefusal(peer);
    if (why.empty()) passed = rules;
    if (!why.empty()) Deny(HostAndPort(host, peer.port), "an open connection was ended, since now " + why);
    return why.empty();
  };
}

}  // namespace cellcheck
