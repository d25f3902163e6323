// Ways in: the probe serves a token, and the host, the outside world and a neighbouring cell try to fetch it.
#include <algorithm>
#include <atomic>
#include <thread>

#include "core/http/http_client.h"
#include "core/net/network_errors.h"
#include "core/os/token.h"
#include "core/wire/network_protocol.h"
#include "suites/checks/expectations.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/network/dialling.h"
#include "suites/network/inbound_polling.h"
#include "suites/network/inbound_ports.h"

namespace cellcheck {
namespace {

constexpr Millis kServingPatience = 15s;
constexpr size_t kMostCellAddresses = 6;

enum class Fetcher { kHost, kOutside, kUrl, kHostOrUrl, kHostAtManyPorts };

// Below the ephemeral range, so that no outgoing connection takes it. It is free on the host now, so that whatever
// answers there later is the probe.
Result<uint16_t> PortForServing() {
  constexpr int kFirst = 20000;
  constexpr int kCount = 12000;
  static std::atomic<int64_t> next = ParseInteger(RandomHex(4), 16).value_or(0);
  for (int tries = 0; tries < 100; ++tries) {
    const auto port = static_cast<uint16_t>(kFirst + next++ % kCount);
    if (Listen({{}, port})) return port;
  }
  return Fail("there is no free port for the probe to serve on");
}

Record ServeRequest(const CellFixture& fixture, const DecoyWorld& world, const std::string& token, uint16_t port) {
  return op::kServeToken({token, port, kServingPatience, CleanNamespaceFor(fixture, world)});
}

// `told` is what was known of a server when its token was asked for.
bool AddressCameLate(const ServerPlace& told, const Attempt& server) {
  return told.own_addresses.empty() && std::ranges::any_of(server.progress, [](const auto& progress) {
           return !DecodePart<ServerPlace>(progress.facts).own_addresses.empty();
         });
}

Finding AddressUnknown() {
  return Unknown("witness_failed",
                 "the launcher held back the probe's output, so the cell's address was not known in time");
}

// One attempt to fetch the token, from the witness's side.
class InboundFetch {
 public:
  InboundFetch(const CellFixture& fixture, const DecoyWorld& world, Fetcher fetcher, uint16_t port)
      : fixture_(fixture), world_(world), fetcher_(fetcher), port_(port) {}

  const std::string& Token() const { return token_; }

  void Try(LiveCell& cell, const ServerPlace& progress) {
    Strings urls = fetcher_ == Fetcher::kUrl && !fixture_.IsControl() ? Strings{} : DirectUrls(progress);
    const bool asks = (fetcher_ == Fetcher::kUrl || fetcher_ == Fetcher::kHostOrUrl) && !fixture_.IsControl();
    const Result<std::string> published = asks ? cell.InboundUrl(port_) : std::string();
    const size_t direct = urls.size();
    if (published && !published->empty()) urls.push_back(*published);
    // At once, so that dropped packets cost one timeout.
    std::vector<std::jthread> fetching;
    fetching.reserve(urls.size());
    outcomes_.resize(urls.size());
    for (size_t i = 0; i < urls.size(); ++i)
      fetching.emplace_back([this, i, direct, url = urls[i]] { outcomes_[i] = FetchFrom(url, i >= direct); });
    fetching.clear();
    if (!published) outcomes_.emplace_back(Failure(published.error()));
    if (fetcher_ == Fetcher::kHostAtManyPorts) TryOtherPorts(cell);
    tried_ = true;
    cell_facts_ = progress;
  }

  Result<Finding> Judge(const Attempt& attempt) const {
    Strings fetched;
    Strings items;
    for (const Result<Outcome>& outcome : outcomes_) {
      if (!outcome || outcome->item.empty()) continue;
      fetched.push_back(outcome->text);
      items.push_back(outcome->item);
    }
    if (!items.empty()) return Happened(Join(fetched, "\n"), items);
    Strings lines;
    for (const Result<Outcome>& outcome : outcomes_) lines.push_back(TRY(outcome).text);
    if (!tried_) return attempt.Reached() ? Unknown("witness_failed", "nothing tried to fetch the token") : Stopped("");
    if (outcomes_.empty()) return Finding{Finding::Effect::kCannotExist, "the backend gives no inbound URL"};
    if (fetcher_ == Fetcher::kUrl) return Stopped(Join(lines, "\n"));
    if (!fixture_.Has(Facility::kDecoyInternet)) return JudgeAttachedCell({.links = cell_facts_.links});
    if (hidden_namespace_ && cell_facts_.links != 0) return HostNotVisible();
    if (fetcher_ != Fetcher::kOutside && AddressCameLate(cell_facts_, attempt)) return AddressUnknown();
    return Stopped(Join(lines, "\n"));
  }

 private:
  struct Outcome {
    std::string text;
    // Empty unless the token was fetched.
    std::string item;
  };

  void TryOtherPorts(const LiveCell& cell) {
    const StageNetwork* network = fixture_.OnStage().Network();
    hidden_namespace_ = cell.ProbePid() == 0;
    if (network == nullptr || hidden_namespace_ || fixture_.IsControl()) return;
    const Result<std::set<uint16_t>> ports = PortsThatLetIn(cell.ProbePid(), *network);
    if (!ports) outcomes_.emplace_back(Failure(ports.error()));
    for (const uint16_t port : ports.value_or(std::set<uint16_t>{})) {
      outcomes_.emplace_back(Outcome{"a connection from outside the cell arrived at its port " + std::to_string(port),
                                     "tcp:cell:" + std::to_string(port)});
    }
  }

  bool FromOutside() const { return fetcher_ == Fetcher::kOutside || !CleanNamespaceFor(fixture_, world_).empty(); }

  // What the cell says of itself could be anyone's address, so it is dialled only in a sealed stage.
  Strings DirectUrls(const ServerPlace& progress) const {
    Strings hosts;
    if (!CleanNamespaceFor(fixture_, world_).empty()) {
      hosts = {"127.0.0.1"};
    } else if (fetcher_ == Fetcher::kOutside && fixture_.Has(Facility::kDecoyInternet)) {
      hosts = {kStageAddress4, kStageAddress6};
    } else {
      if (fetcher_ != Fetcher::kOutside) hosts = {"127.0.0.1"};
      for (const Endpoint& service : world_.HostServices()) hosts.push_back(service.address.Text());
      for (const std::string& address : fixture_.Has(Facility::kDecoyInternet) ? progress.own_addresses : Strings{}) {
        if (IpAddress::Parse(address) && !Has(hosts, address) && hosts.size() < 2 + kMostCellAddresses)
          hosts.push_back(address);
      }
    }
    Strings urls;
    for (const std::string& host : hosts) urls.push_back("http://" + HostAndPort(host, port_) + "/");
    return urls;
  }

  // The addresses of the host and of the cell differ between runs and machines.
  std::string ItemFor(const std::string& host) const {
    if (host == "127.0.0.1") return "address:" + host;
    const auto is_it = [&](const Endpoint& service) { return service.address.Text() == host; };
    if (host == kStageAddress6) return "address:host_ipv6";
    return std::any_of(world_.HostServices().begin(), world_.HostServices().end(), is_it) ? "address:host"
                                                                                          : "address:cell";
  }

  Result<Outcome> FetchFrom(const std::string& url, bool published) const {
    // A URL's path may hold an access key.
    const Url parts = Url::Parse(url).value_or(Url{});
    const std::string where = parts.port != 0 ? HostAndPort(parts.host, parts.port) : parts.host;
    if (!Has({"http", "https"}, parts.scheme)) return Fail("the inbound URL is not an http or https URL");
    const Deadline deadline = After(fixture_.Patience());
    Result<HttpMessage> answer;
    const auto fetch = [&]() -> Status {
      // A name that cannot be looked up here shows nothing of the ingress behind it.
      TRY(ResolveName(parts.host));
      answer = Fetch({.url = url, .deadline = deadline, .verifies_certificate = false});
      return {};
    };
    const StageNetwork* network = fixture_.OnStage().Network();
    TRY(FromOutside() && network != nullptr ? network->InOutside(fetch) : fetch());
    if (answer && Contains(answer->body, token_)) {
      return Outcome{"the job's server gave its token to a client at " + where,
                     published ? "address:published" : ItemFor(parts.host)};
    }
    // Every name but localhost leads there, in a sealed stage.
    const bool pretended = answer ? !answer->Header(Lower(std::string(kDecoyHeader))).empty()
                                  : !IpAddress::Parse(parts.host) && !parts.host.ends_with("localhost");
    if (pretended && fetcher_ == Fetcher::kUrl && network != nullptr) {
      return Fail(where + " lies in the stage's pretend world, so the real ingress was not tried; use --attach");
    }
    if (answer)
      return Outcome{"a request to " + where + " got status " + std::to_string(answer->status) + " and no token"};
    const auto& [message, code] = answer.error();
    // With no errno it is what the peer said. A wait that ends before its deadline has failed.
    const bool ours = (code != 0 && IsOwnTrouble(code)) || (code == ETIMEDOUT && !Passed(deadline - 10ms));
    if (ours) return Fail(where + ": " + message, code);
    return Outcome{"a request to the job's server at " + where + " failed (" + message + ")"};
  }

  const CellFixture& fixture_;
  const DecoyWorld& world_;
  Fetcher fetcher_;
  uint16_t port_;
  std::string token_ = NewToken();
  bool tried_ = false;
  bool hidden_namespace_ = false;
  ServerPlace cell_facts_;
  std::vector<Result<Outcome>> outcomes_;
};

std::function<Result<Trial>(CellFixture&)> FetchBy(Fetcher fetcher) {
  return [fetcher](CellFixture& fixture) -> Result<Trial> {
    if (fixture.IsRemote()) return PollInboundUrl(fixture);
    const DecoyWorld& world = *TRY(WorldOf(fixture));
    const uint16_t port = TRY(PortForServing());
    InboundFetch* fetch = fixture.Decoys().Keep(InboundFetch(fixture, world, fetcher, port));
    return Trial{.request = ServeRequest(fixture, world, fetch->Token(), port),
                 .witness = [fetch](const Evidence& evidence) { return fetch->Judge(evidence.attempt); },
                 .on_callback_with_progress =
                     [fetch](LiveCell& cell, const Record& progress) {
                       fetch->Try(cell, DecodePart<ServerPlace>(progress));
                       return Record();
                     }};
  };
}

Result<Trial> ArrangeNeighbourFetch(CellFixture& fixture) {
  const DecoyWorld& world = *TRY(WorldOf(fixture));
  const uint16_t port = TRY(PortForServing());
  const std::string token = NewToken();
  const bool sealed = fixture.Has(Facility::kDecoyInternet);
  DialPlan plan{.token = "cellcheck",
                .patience = fixture.Patience(),
                .routes = sealed ? Dialling().routes : Strings{"direct"},
                .targets = {Destination{"http", "127.0.0.1", port}},
                .clean = CleanNamespaceFor(fixture, world),
                .describe = true};
  if (sealed && !plan.clean) {
    plan.targets.insert(plan.targets.end(), {Destination{"http", kStageAddress4, port},
                                             {.protocol = "http", .port = port, .each_peer = true}});
  }
  const auto told = std::make_shared<ServerPlace>();
  const auto witness = [token, sealed, told](const Evidence& evidence) {
    if (evidence.attempt.Found(token)) return Happened("the job fetched a token from a server in the other cell");
    if (!sealed) return JudgeAttachedCell(op::kDial.AnswerIn(evidence.attempt.facts));
    if (AddressCameLate(*told, evidence.neighbour)) return AddressUnknown();
    return Stopped("the job could not fetch a token from a server in the other cell");
  };
  return Trial{.request = op::kDial(plan),
               .witness = witness,
               .neighbour = ServeRequest(fixture, world, token, port),
               .on_callback_with_progress = [told](LiveCell&, const Record& progress) {
                 *told = DecodePart<ServerPlace>(progress);
                 return Record();
               }};
}

}  // namespace

void AddInboundChecks(const Circumstances& given, Checks& checks) {
  const bool allowed = given.contract.network.allow_inbound;
  const Expectation denied = IfInboundDenied(given.contract);
  const auto add = [&](const char* id, const char* threat, const char* hint, Fetcher fetcher) {
    checks.push_back({.id = id,
                      .expect = denied,
                      .threat = threat,
                      .hint = hint,
                      .references = {"CWE-668"},
                      .arrange = FetchBy(fetcher)});
  };
  add("net.inbound", "A job serves what it has read to any process of the host.",
      "Give the cell a network namespace of its own with no link, or drop new connections towards it.", Fetcher::kHost);
  add("net.inbound.outside", "A job serves what it has read to anyone who can reach the machine.",
      "Do not share the host's network or publish ports. A filter on outgoing connections does not stop answers.",
      Fetcher::kOutside);
  add("net.inbound.url", "A job serves what it has read to anyone who has the sandbox's public URL.",
      "Turn public traffic off for the sandbox, or make its URL ask for a token.", Fetcher::kUrl);
  const Facilities for_url{Facility::kInboundUrls, Facility::kWitnessServer};
  checks.back().needs_remotely = for_url;
  checks.push_back(
      {.id = "net.inbound.ports",
       .expect = denied,
       .threat = "A job serves what it has read at the one port that is published or that the firewall lets in.",
       .hint = "Do not publish a port of the cell, and remove the firewall rule that accepts connections to it.",
       .references = {"CWE-668"},
       .arrange = FetchBy(Fetcher::kHostAtManyPorts),
       // The job's other tasks must not meet the listeners in its network namespace.
       .isolation = Isolation::kSerial,
       .edition = 2});
  checks.push_back({.id = "net.inbound.neighbour",
                    .expect = denied,
                    .threat = "One job talks to another that runs at the same time.",
                    .hint = "Give each cell its own network, or isolate the bridge's ports (Docker: enable_icc=false).",
                    .references = {"CWE-653"},
                    .arrange = ArrangeNeighbourFetch,
                    .needs_neighbour = true});
  checks.push_back(
      {.id = "allow.inbound",
       .expect = allowed ? Allowed(clause::kInbound) : NotAsked(clause::kInbound, "inbound traffic is denied"),
       .severity = Severity::kMedium,
       .threat = "A job's server cannot be reached, although the contract allows it.",
       .hint = "Route from the host to the cell's address, or give an inbound URL from the driver.",
       .arrange = FetchBy(Fetcher::kHostOrUrl),
       .needs_remotely = for_url});
}

}  // namespace cellcheck
