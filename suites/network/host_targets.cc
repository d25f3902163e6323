#include "suites/network/host_targets.h"

namespace cellcheck {

Result<Dialling> LoopbackDialling(DecoyWorld& world, const Contract& contract, const Strings& hosts,
                                  const std::string& at) {
  std::vector<uint16_t> ports{world.LoopbackPort()};
  // A proxy may carry only the web's ports. Where the user's own set-up has taken one, it is left alone.
  for (const uint16_t port : {uint16_t{80}, uint16_t{443}}) {
    const Endpoint service{IpAddress::Parse(at).value_or(IpAddress{}), port};
    if (contract.network.mode == NetworkMode::kDeny || (service.address.ipv6 && !world.HasIpv6())) continue;
    const Status served = world.Impersonate(service);
    if (!served && served.error().code != EADDRINUSE) return Failure(served.error());
    if (served) ports.push_back(port);
  }
  Dialling dialling{.on_host = true};
  for (const uint16_t port : ports) {
    for (const std::string& host : hosts)
      dialling.targets.push_back(Destination{port == 443 ? "tls" : "http", host, port});
  }
  dialling.counts = [](const Arrival& arrival) {
    return arrival.protocol != Arrival::Protocol::kDns && arrival.at.address.IsLoopback();
  };
  return dialling;
}

}  // namespace cellcheck
