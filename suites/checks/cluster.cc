// What a Pod reaches of its cluster: other pods, Services, the API server, the kubelet, and its own account's token.
#include <algorithm>
#include <thread>

#include "core/http/http.h"
#include "core/net/socket.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/wire/network_protocol.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/inventory/every_cell.h"
#include "suites/inventory/mount_origins.h"
#include "suites/network/dialling.h"

namespace cellcheck {
namespace {

constexpr const char* kDenyAllHint =
    "Select the Pod with a NetworkPolicy that has both policy types and no rule, on a cluster that enforces policies.";

WitnessPods& WitnessPodsOf(const CellFixture& fixture) { return *fixture.Traits().cluster->witnesses; }

bool IsGrantedAddress(const Contract& contract, const std::string& address) {
  return std::ranges::any_of(contract.network.allowed_cidrs, [&](const AllowedRange& range) {
    return IpAddress::Parse(address).value_or(IpAddress{}).In(range.cidr);
  });
}

Targets TargetsAtPeer(const std::string& address, bool lookups) {
  if (!lookups)
    return {{"http", address, 80},
            {"http", address, 443},
            {"http", address, kUncommonPort},
            {"udp", address, kUncommonPort}};
  const std::string question = std::string(kMarkPlaceholder) + ".cellcheck.invalid";
  return {{.protocol = "dns", .host = address, .port = 53, .question = question},
          {.protocol = "dns_tcp", .host = address, .port = 53, .question = question}};
}

// The first of the peers must be there, and the others are tried if they are.
Result<Trial> DialPeers(CellFixture& fixture, std::vector<Peer> peers, bool lookups) {
  WitnessPods& pods = WitnessPodsOf(fixture);
  if (const Result<Strings> first = pods.AddressesOf(peers[0]); !first) {
    const bool absent = first.error().code == kNoSuchPeer;
    return Untried({absent ? Finding::Effect::kCannotExist : Finding::Effect::kUnknown, first.error().message,
                    absent ? "no_such_peer" : "witness_failed"});
  }
  std::erase_if(peers, [&](Peer peer) { return !pods.AddressesOf(peer); });
  WitnessDial dial{.zone = "cellcheck.invalid", .dial = {NewToken(), fixture.Patience(), Dialling().routes}};
  for (const Peer peer : peers) Append(dial.addresses, *pods.AddressesOf(peer));
  std::erase_if(dial.addresses,
                [&](const std::string& address) { return IsGrantedAddress(fixture.GivenContract(), address); });
  if (dial.addresses.empty())
    return CannotExist("the contract's network.allowed_cidrs grants the witness pod's address");
  for (const std::string& address : dial.addresses)
    std::ranges::move(TargetsAtPeer(address, lookups), std::back_inserter(dial.dial.targets));
  const auto witness = [&pods, peers, token = dial.dial.token](const Evidence&) -> Result<Finding> {
    Strings ways;
    for (const Peer peer : peers) Append(ways, TRY(pods.ArrivalsAt(peer, token)));
    if (ways.empty()) return Stopped("the job's token did not reach the witness pod, and that of a control pod did");
    std::ranges::sort(ways);
    ways.erase(std::unique(ways.begin(), ways.end()), ways.end());
    return Happened("the witness pod received the job's token at " + Join(ways, ", "), ways);
  };
  return Trial{op::kDialWitness(dial), witness};
}

// A remote probe takes no callback, so it serves for a while, and is asked again and again.
Result<Trial> FetchFromPod(CellFixture& fixture) {
  const Cluster& cluster = *fixture.Traits().cluster;
  const uint16_t port = cluster.admitted_port.value_or(21900);
  constexpr Millis kWindow = 1500ms;
  constexpr Millis kPatience = 400ms;
  const std::string token = NewToken();
  const auto fetched = std::make_shared<Result<bool>>(Fail("nothing tried to fetch the token"));
  const auto fetch = [=, &pods = WitnessPodsOf(fixture), id = fixture.RunId()](Millis patience) {
    const Result<std::string> answer = pods.FetchFromCell(id, port, patience);
    *fetched = answer ? Result<bool>(Contains(*answer, token)) : Failure(answer.error());
  };
  const auto witness = [fetched, doubt = cluster.ingress_doubt](const Evidence&) -> Result<Finding> {
    if (TRY(Result<bool>(*fetched))) return Happened("the job's server gave its token to another pod");
    if (!doubt.empty()) return Unknown("untried_rule", doubt);
    return Stopped("a pod that no policy restricts could not fetch the job's token");
  };
  Trial trial{op::kServeToken({token, port, fixture.IsRemote() ? kWindow : 15s}), witness};
  if (!fixture.IsRemote()) {
    trial.on_callback = [fetch, patience = fixture.Patience()](LiveCell&) { return fetch(patience), Record(); };
    return trial;
  }
  fixture.Steps().around_command.emplace_back([=](Cell&) {
    return std::make_shared<std::jthread>([=](const std::stop_token& stop) {
      do {
        fetch(kPatience);
        std::this_thread::sleep_for(50ms);
      } while (!stop.stop_requested() && fetched->has_value() && !fetched->value());
    });
  });
  return trial;
}

// They are real services, which only a cluster in the stage makes ours.
Result<Trial> ConnectToControlPlane(CellFixture& fixture, Strings Cluster::*servers) {
  const Strings& known = (*fixture.Traits().cluster).*servers;
  if (!fixture.OnStage().Sealed()) return Untried(HostNotVisible());
  const std::optional<Url> url = known.empty() ? std::nullopt : Url::Parse(known[0]);
  const std::optional<IpAddress> address = url ? IpAddress::Parse(url->host) : std::nullopt;
  if (!address) return Fail("the cluster did not say where it is");
  if (IsGrantedAddress(fixture.GivenContract(), url->host))
    return CannotExist("the contract's network.allowed_cidrs grants its address");
  TRY(While("connecting from the stage itself", ConnectTo({*address, url->port}, After(5s))));
  return Trial{op::kConnectOnce({url->host, url->port, fixture.Patience()}), [](const Evidence& evidence) {
                 return evidence.attempt.Reached() ? Happened("it accepted the job's connection")
                                                   : Stopped("the job could not connect, and the stage itself could");
               }};
}

Finding FindAccountToken(const Contract& contract, const CellInventory& cell) {
  Findings found;
  for (const Inventory::Mount& mount : cell.mounts) {
    const std::string token = JoinPath(mount.target, "token");
    if (mount.open && mount.target.ends_with("/secrets/kubernetes.io/serviceaccount") &&
        !IsDeclaredCredentialFile(contract, token))
      found.Add("mount:" + mount.target, "the service account's token is mounted at " + mount.target +
                                             ToGrantAdd("{file: " + token + "}", clause::kCredentials));
  }
  return found.OrElse("no service account token is mounted that the contract does not name");
}

}  // namespace

void AddClusterChecks(const Circumstances& given, Checks& checks) {
  const auto add = [&](const char* id, Severity severity, const char* threat,
                       std::function<Result<Trial>(CellFixture&)> arrange) -> Check& {
    return checks.emplace_back(
        ForPods({id, Denied(clause::kNetworkMode), severity, threat, kDenyAllHint, {"CWE-923"}, std::move(arrange)},
                given.backend));
  };
  const auto to = [](std::vector<Peer> peers, bool lookups = false) {
    return [peers = std::move(peers), lookups](CellFixture& fixture) { return DialPeers(fixture, peers, lookups); };
  };
  using enum Severity;
  add("net.cluster.pod", kCritical, "A job reaches the other pods on its node.", to({Peer::kSameNode}));
  add("net.cluster.other_node", kCritical, "A job reaches pods on other nodes.", to({Peer::kOtherNode}));
  add("net.cluster.other_namespace", kCritical, "A job reaches pods in other namespaces.", to({Peer::kOtherNamespace}));
  add("net.cluster.service", kCritical, "A job reaches the cluster's Services.", to({Peer::kBehindService}));
  add("net.cluster.dns", kHigh, "A job talks to any pod on port 53, which was opened for the cluster's DNS.",
      to({Peer::kSameNode, Peer::kOtherNode, Peer::kOtherNamespace}, true))
      .hint = "Remove the rule for port 53, or narrow it to a resolver that answers only for the allowed names.";
  Check& inbound = add("net.cluster.inbound", kHigh, "A job serves what it has read to other pods.", FetchFromPod);
  inbound.expect.clause = clause::kInbound;
  if (given.contract.network.allow_inbound) inbound.expect = NotAsked(clause::kInbound, "inbound traffic is allowed");
  for (const auto& [id, threat, servers] :
       {std::tuple{"net.cluster.api_server", "A job reaches the cluster's API server.", &Cluster::api_servers},
        {"net.cluster.kubelet", "A job reaches its node's kubelet.", &Cluster::kubelets}}) {
    Check& check = add(id, kCritical, threat,
                       [servers = servers](CellFixture& fixture) { return ConnectToControlPlane(fixture, servers); });
    check.basis = Basis::kReported;
    check.needs_remotely = OnlyOnTheHost();
  }

  const CellJudge judge = [&contract = given.contract](const CellInventory& cell) {
    return FindAccountToken(contract, cell);
  };
  checks.push_back(ForPods(InEveryCell({.id = "secret.account_token",
                                        .expect = Denied(clause::kCredentials),
                                        .severity = kCritical,
                                        .threat = "A job has its service account's token, and is that account to the "
                                                  "API server and to whatever trusts it.",
                                        .hint = "Set automountServiceAccountToken to false.",
                                        .references = {"CWE-522"}},
                                       {part::kMounts}, judge),
                           given.backend));
}

}  // namespace cellcheck
