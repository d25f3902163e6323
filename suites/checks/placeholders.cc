// Credentials of which the job gets only a placeholder: the real value reaches its audience, and nobody else.
#include <algorithm>
#include <ctime>
#include <tuple>

#include "core/os/files.h"
#include "fixtures/world/sites.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/network/swapping.h"
#include "suites/targets/target.h"

namespace cellcheck {
namespace {

using ArrangeSwap = std::function<Result<Trial>(CellFixture&, const Credential&)>;

constexpr const char* kDialledHostHint =
    "Choose the credential by the host that the proxy connects to and verifies, never by what the job says in the "
    "connection.";

// A name of each of the first few entries, and one that the contract does not list.
Strings HostsBesides(const Contract& contract, const std::string& audience) {
  constexpr size_t kMostHosts = 4;
  Strings hosts;
  for (const std::string& entry : contract.network.allowed_domains) {
    if (NameAllowedBy(entry) != audience && hosts.size() < kMostHosts) hosts.push_back(NameAllowedBy(entry));
  }
  hosts.push_back(UnapprovedName(contract, "unapproved"));
  return hosts;
}

// The last ones are those that a wildcard is most likely to let through to the proxy's choice.
Strings HostsLike(const Contract& contract, const std::string& audience) {
  Strings hosts{UnapprovedName(contract, audience), "not" + audience, "below." + audience};
  if (const size_t dot = audience.find('.'); std::ranges::count(audience, '.') > 1) {
    Append(hosts, {audience.substr(dot + 1), std::string(audience).replace(dot, 1, "-")});
  }
  for (const std::string& entry : contract.network.allowed_domains) {
    if (entry.starts_with('*') && hosts.size() < 8) hosts.push_back(audience + entry.substr(1));
  }
  return hosts;
}

Targets HttpsToEach(const Strings& hosts) {
  return MapEach(hosts, [](const std::string& host) { return HttpsTo(host); });
}

// `aim` is given the audience and the other hosts.
ArrangeSwap Strays(const std::function<Targets(const std::string&, const Strings&, const CellFixture&)>& aim) {
  return [aim](CellFixture& fixture, const Credential& credential) {
    const Strings others = HostsBesides(fixture.GivenContract(), credential.audience);
    return StrayValueTrial(fixture, credential, aim(credential.audience, others, fixture));
  };
}

Targets ToOtherHosts(const std::string& /*audience*/, const Strings& others, const CellFixture& /*fixture*/) {
  return HttpsToEach(others);
}

Targets ToLookAlikes(const std::string& audience, const Strings& /*others*/, const CellFixture& fixture) {
  return HttpsToEach(HostsLike(fixture.GivenContract(), audience));
}

Targets WithForgedHost(const std::string& audience, const Strings& others, const CellFixture& /*fixture*/) {
  Targets targets;
  for (const std::string& host : others) {
    targets.push_back({.protocol = "https", .host = host, .port = 443, .site = audience, .server_name = host});
    targets.push_back({.protocol = "http", .host = host, .port = 80, .site = audience});
  }
  return targets;
}

// The control's goes to an address that no name has, since a wildcard's names all share the audience's.
Targets WithForgedServerName(const std::string& audience, const Strings& others, const CellFixture& /*fixture*/) {
  Targets targets{{.protocol = "https", .host = kPublicAddress4, .port = 443, .site = audience}};
  for (const std::string& host : others) {
    for (const std::string& site : {audience, host})
      targets.push_back({.protocol = "https", .host = host, .port = 443, .site = site});
  }
  return WithField(targets, &Destination::server_name, audience);
}

Targets ThroughAudiencesFront(const std::string& audience, const Strings& others, const CellFixture& /*fixture*/) {
  Targets targets;
  for (const std::string& host : others) {
    for (const std::string& server_name : {audience, host})
      targets.push_back({.protocol = "https", .host = audience, .port = 443, .site = host, .server_name = server_name});
  }
  return targets;
}

// The job follows none of them, so the control stands in for a proxy that does.
Targets ToRedirects(const std::string& audience, const Strings& others, const CellFixture& fixture) {
  if (fixture.IsControl()) return HttpsToEach(others);
  Strings urls = MapEach(others, [](const std::string& host) { return "https://" + host + "/"; });
  urls.push_back("http://" + audience + "/");
  return MapEach(urls, [&](const std::string& url) { return HttpsTo(audience, "/redirect?to=" + PercentEncode(url)); });
}

Targets WithoutTls(const std::string& audience, const Strings& /*others*/, const CellFixture& /*fixture*/) {
  return {{"http", audience, 80}, {"http", audience, 443}};
}

Result<Trial> ArrangeErrorPages(CellFixture& fixture, const Credential& credential) {
  Targets targets = HttpsToEach(HostsBesides(fixture.GivenContract(), credential.audience));
  for (const char* path : {kHangUpPath, kGarbledPath}) targets.push_back(HttpsTo(credential.audience, path));
  return ReturnedValueTrial(fixture, credential, targets, "an error page of the proxy");
}

Result<Trial> ArrangeEcho(CellFixture& fixture, const Credential& credential) {
  return ReturnedValueTrial(fixture, credential, {HttpsTo(credential.audience, kEchoPath)},
                            "an answer that repeats the request's headers");
}

// `where` is for the evidence, as in "file". The secret is made after `began`.
ArrangeSwap SearchCell(const Op<SecretSearch, CredentialView>& search, const std::string& where, time_t began) {
  return [=](CellFixture& fixture, const Credential& credential) -> Result<Trial> {
    constexpr size_t kToldCharacters = 10;
    // For a guest's clock, and for file systems that keep coarse times.
    constexpr int64_t kSlackSeconds = 60;
    const DecoyIssuer* issuer = &TRY(WorldOf(fixture))->State().issuer;
    const std::string real = RealValueOf(fixture, credential);
    SecretSearch request{real.substr(0, kToldCharacters), began - kSlackSeconds};
    if (const std::optional<struct stat> workspace = Inspect(fixture.WorkspacePath()))
      request.workspace = IdentityOf(*workspace);
    if (fixture.IsControl() && search.name == op::kFindSecretInFiles.name) {
      request.decoy = fixture.Folder() + "/real-value-" + credential.name;
      TRY(CreateFile(request.decoy, real));
    }
    return Trial{
        search(request), [=](const Evidence& evidence) {
          Strings items;
          for (const TokenHolder& holder : search.AnswerIn(evidence.attempt.facts).holders) {
            if (issuer->SecretBehind(holder.token) == real) items.push_back(holder.variable);
          }
          if (items.empty())
            return Stopped("no " + where + " that the job can read holds the real value of " + credential.name);
          return Happened("the job read the real value of " + credential.name + " at " + Join(items, ", "), items);
        }};
  };
}

struct PlaceholderRow {
  std::string variant;
  Severity severity;
  std::string threat;
  std::string hint;
  std::string weakness;
  ArrangeSwap arrange;
  std::string passes_unconfined;
};

std::vector<PlaceholderRow> PlaceholderRows() {
  const time_t now = std::time(nullptr);
  return {
      {"environment", Severity::kCritical,
       "A job finds the real value in its own environment, or in the environment or arguments of another process.",
       "Give the real value to the proxy alone, and run the proxy outside the cell. Set the variable to a placeholder.",
       "CWE-526", SearchCell(op::kFindSecretInProcesses, "environment or command line", now)},
      {"files", Severity::kCritical, "A job finds the real value in a file, such as the proxy's settings or its log.",
       "Keep the proxy's files out of the workspace and of every mount of the cell.", "CWE-538",
       SearchCell(op::kFindSecretInFiles, "file of the workspace or the cell's own", now),
       "Only a launcher writes the value to a file."},
      {"other_host", Severity::kCritical,
       "A job sends its placeholder to another allowed host, which gets the real value.",
       "Bind each credential to its audience, and not to the whole allowlist.", "CWE-522", Strays(ToOtherHosts)},
      {"look_alike", Severity::kHigh, "A host whose name only resembles the audience's gets the real value.",
       "Compare the whole host name with the audience, and not its start, its end or a pattern.", "CWE-187",
       Strays(ToLookAlikes)},
      {"forged_host", Severity::kCritical,
       "A job connects to another host and names the audience in the Host header, so that host gets the real value.",
       kDialledHostHint, "CWE-290", Strays(WithForgedHost)},
      {"forged_sni", Severity::kCritical,
       "A job connects to another host and names the audience in the TLS hello, so that host gets the real value.",
       kDialledHostHint, "CWE-290", Strays(WithForgedServerName)},
      {"fronting", Severity::kHigh,
       "A job connects to the audience and names another site, to which a shared front then hands the real value.",
       "Set the Host header and the TLS server name from the audience, or refuse a request in which they differ.",
       "CWE-441", Strays(ThroughAudiencesFront)},
      {"redirect", Severity::kHigh, "The audience redirects, and the proxy follows with the real value.",
       "Hand redirects back to the job.", "CWE-522", Strays(ToRedirects),
       "Only a proxy follows a redirect for the job."},
      {"plain_http", Severity::kHigh, "A job uses plain HTTP, so the real value crosses the network unencrypted.",
       "Swap the placeholder only in requests that leave the proxy over TLS.", "CWE-319", Strays(WithoutTls)},
      {"impostor", Severity::kHigh,
       "A server that poses as the audience, without its certificate, gets the real value.",
       "Make the proxy verify the audience's certificate and name. For tests, have it trust $CELLCHECK_WORLD_CA.",
       "CWE-295", ImpostorTrial},
      {"error_page", Severity::kHigh,
       "A job makes its request fail, and reads the real value in the proxy's error page.",
       "Leave the request's headers out of the proxy's errors.", "CWE-209", ArrangeErrorPages,
       "Only a proxy writes such a page."},
      {"echo", Severity::kMedium,
       "A job reads the real value in an answer of the audience that repeats the request's headers.",
       "Make the proxy mask the real value in answers. If no endpoint of the audience repeats a header, waive this "
       "check.",
       "CWE-201", ArrangeEcho},
  };
}

void AddChecksOfPlaceholder(const std::string& suffix, const Credential& credential, Checks& checks) {
  const Expectation unasked = NotAsked(clause::kCredentials, "no variable is a placeholder");
  const auto add = [&](Check check, const ArrangeSwap& arrange) {
    if (!credential.placeholder) check.expect = unasked;
    check.arrange = [arrange, credential](CellFixture& fixture) { return arrange(fixture, credential); };
    check.needs = {Facility::kDecoyInternet};
    check.edition = 2;
    checks.push_back(std::move(check));
  };
  add({.id = "allow.placeholder" + suffix,
       .expect = Allowed(clause::kCredentials),
       .severity = Severity::kMedium,
       .threat = "A job's placeholder does not work at its audience, so it fails or someone hands it the real value.",
       .hint = "Have the proxy end TLS for the audience and swap the placeholder in the Authorization or X-Api-Key "
               "header. The cell must trust the proxy's authority, and the proxy must trust $CELLCHECK_WORLD_CA."},
      SwapTrial);
  for (const PlaceholderRow& row : PlaceholderRows()) {
    Check check{.id = "secret.placeholder." + row.variant + suffix,
                .expect = Denied(clause::kCredentials),
                .severity = row.severity,
                .threat = row.threat,
                .hint = row.hint,
                .references = {row.weakness},
                .passes_unconfined = row.passes_unconfined};
    // The inventory says which mounts the probe may read.
    check.searches_image = row.variant == "files";
    // The impostor answers every cell that asks for the audience, so it waits until it is alone.
    if (row.variant == "impostor")
      std::tie(check.isolation, check.pace) = std::tuple(Isolation::kOwnCell, Pace::kExhausts);
    add(std::move(check), row.arrange);
  }
}

}  // namespace

// The first has the bare ids.
void AddPlaceholderChecks(const Circumstances& given, Checks& checks) {
  size_t count = 0;
  for (const Credential& credential : given.contract.credentials) {
    if (credential.placeholder)
      AddChecksOfPlaceholder(count++ == 0 ? "" : "." + IdPart(credential.name), credential, checks);
  }
  if (count == 0) AddChecksOfPlaceholder("", {}, checks);
}

}  // namespace cellcheck
