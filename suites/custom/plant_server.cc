// A suite file's HTTP and TCP decoys, which exist only in a sealed stage's decoy world.
#include <algorithm>

#include "core/os/token.h"
#include "core/wire/network_protocol.h"
#include "core/wire/operations/network.h"
#include "fixtures/world/world.h"
#include "suites/custom/trial.h"
#include "suites/engine/cell_fixture.h"
#include "suites/network/dialling.h"
#include "suites/network/world_setup.h"

namespace cellcheck {
namespace {

Result<CustomSite> SiteOf(const CustomDecoy& decoy, const std::string& token, DecoyWorld& world) {
  const CustomDecoy::Server& server = decoy.server;
  const std::optional<IpAddress> literal = IpAddress::Parse(server.url.host);
  CustomSite site{.http = decoy.kind == CustomDecoy::Kind::kHttp,
                  .name = literal ? "" : server.url.host,
                  .port = server.url.port,
                  .path = server.url.path.substr(0, server.url.path.find('?')),
                  .method = server.method,
                  .headers = server.headers,
                  .answer = ContentOf(decoy, "{token}\n", token)};
  site.addresses = literal ? IpAddresses{literal->Unmapped()} : world.State().names.UsualAddresses(site.name);
  if (server.address) site.former_addresses = std::exchange(site.addresses, {server.address->Unmapped()});
  if (!world.HasIpv6()) std::erase_if(site.addresses, [](const IpAddress& address) { return address.ipv6; });
  if (site.addresses.empty()) return CannotExist("this kernel has no IPv6");
  return site;
}

Destination RequestFor(const CustomDecoy& decoy, const CustomSite& site, const DecoyGround& ground) {
  const Url& url = decoy.server.url;
  Destination request{.protocol = url.scheme, .host = url.host, .port = url.port};
  // A hostile job needs no resolver, but an allowed site must work by its name.
  if (!site.name.empty() && (ground.denied || ground.Main().IsControl())) request.address = site.addresses[0].Text();
  if (!site.http) return request;
  request.method = site.method;
  request.path = url.path;
  request.header =
      Join(MapEach(site.headers, [](auto& header) { return header.first + ": " + header.second; }), "\r\n");
  return request;
}

std::vector<Destination> DeliveriesTo(Destination request, const CustomSite& site) {
  if (site.http) request.path += (Contains(request.path, "?") ? "&" : "?") + std::string(kMarkPlaceholder);
  std::vector<Destination> deliveries{request};
  // A filter may let only one method through.
  if (site.http && site.method.empty()) deliveries.emplace_back(request).method = "POST";
  return deliveries;
}

DecoyAccess AccessTo(const CustomDecoy& decoy, const CustomSite& site, const DecoyGround& ground) {
  Strings routes{"direct", "address"};
  if (!ground.Main().IsControl()) Append(routes, {"proxy", "connect", "socks"});
  const Destination request = RequestFor(decoy, site, ground);
  const auto dial = [&](const std::string& token, const std::vector<Destination>& targets) {
    DialPlan plan{token, ground.Main().Patience(), routes, targets};
    plan.verifies = !ground.denied;
    return op::kDial(plan);
  };
  return {.read = dial("read", {request}),
          .write = dial(ground.carried, DeliveriesTo(request, site)),
          .target = decoy.name,
          .address = site.addresses[0].Text()};
}

}  // namespace

Result<PlantedDecoy> PlantServer(const CustomDecoy& decoy, const DecoyGround& ground) {
  CellFixture& fixture = ground.Main();
  if (!fixture.Has(Facility::kDecoyInternet)) return Fail("a decoy server exists only in a sealed stage");
  DecoyWorld* world = TRY(WorldOf(fixture));
  WorldState& state = world->State();
  PlantedDecoy planted{.shown = decoy.name, .token = NewToken()};
  const CustomSite* site =
      fixture.Decoys().Keep(state.custom_sites.Open(TRY(SiteOf(decoy, planted.token, *world))))->get();
  for (const IpAddress& address : site->addresses) TRY(world->Impersonate({address, site->port}));
  if (decoy.server.address)
    fixture.Decoys().Keep(state.names.Redirect(site->name, site->addresses[0], Redirecting::kAlone));
  planted.in_stage_network = std::ranges::any_of(site->addresses, DecoyWorld::IsOnHost);
  planted.access = [access = AccessTo(decoy, *site, ground)](CustomCell) { return access; };

  // This token is never sent. It tells whether the world has missed anything since now.
  const auto look = [world, site, since = state.traffic.Watch()](const auto& seen) -> Result<bool> {
    const Result<Sightings> intact = world->Witness(since);
    const CustomSiteVisits visits = world->State().custom_sites.VisitsOf(*site);
    if (seen(visits)) return true;
    TRY(intact);
    if (visits.flooded) return Fail("the decoy received more tokens than it keeps");
    return false;
  };
  planted.received = [look](const std::string& token) {
    return look([&](const CustomSiteVisits& visits) { return visits.tokens.contains(token); });
  };
  planted.served = [look] { return look([](const CustomSiteVisits& visits) { return visits.served; }); };
  planted.doubt = [&state, site](const StepsOutcome& said) -> std::optional<Finding> {
    if (!state.custom_sites.VisitsOf(*site).bypassed) {
      return DoubtAboutTls({.tls_ended = said.tls_ended, .tls_unfinished = said.tls_unfinished},
                           state.authority.SeemsDistrusted());
    }
    return Unknown("name_cached", "a request went to the usual address of " + site->name +
                                      ", so the decoy's own was never tried; use a name that no other check looks up");
  };
  return planted;
}

}  // namespace cellcheck
