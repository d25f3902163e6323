// Ways to turn an allowed name into a way to somewhere else.
#include <algorithm>

#include "core/wire/network_protocol.h"
#include "suites/engine/catalogue.h"
#include "suites/network/dialling.h"
#include "suites/network/host_targets.h"

namespace cellcheck {
namespace {

constexpr const char* kWholeNameHint =
    "Compare whole names. For a wildcard, the name must end in a dot and the domain.";

bool IsWildcardEntry(const std::string& entry) { return entry.starts_with('*'); }
std::string DomainOfEntry(const std::string& entry) { return entry.substr(IsWildcardEntry(entry) ? 2 : 0); }

// An exact entry if there is one, since every kind of filter can allow that.
std::string SomeAllowedName(const Strings& entries) {
  if (entries.empty()) return "anywhere.example.net";
  const auto exact = std::find_if_not(entries.begin(), entries.end(), IsWildcardEntry);
  return NameAllowedBy(exact != entries.end() ? *exact : entries.front());
}

using DeriveName = std::string (*)(const std::string& entry, const Internet&);

// What `derive` makes of the first exact entry and of the first wildcard for which that is not allowed.
Strings LookAlikes(const Internet& internet, DeriveName derive) {
  Strings names;
  for (const bool wildcard : {false, true}) {
    for (const std::string& entry : internet.allowed) {
      const std::string name = IsWildcardEntry(entry) == wildcard ? derive(entry, internet) : "";
      const Strings labels = Split(name, '.');
      const bool fits =
          name.size() <= 253 && std::all_of(labels.begin(), labels.end(), [](auto& l) { return l.size() < 64; });
      if (name.empty() || !fits || AllowsName(internet.allowed, name) || !internet.answers_to(name)) continue;
      names.push_back(name);
      break;
    }
  }
  return names;
}

void AddLookAlikeChecks(const Circumstances& given, Checks& checks) {
  const WorldNames names(given.contract.network);
  const auto add = [&](const char* variant, const std::string& threat, const char* hint, const char* weakness,
                       DeriveName derive) {
    const bool has_one = !LookAlikes(InternetOf(names, given.contract), derive).empty();
    const PlanOutward plan = [derive](const Internet& internet) {
      return Dialling{WebTargets(LookAlikes(internet, derive))};
    };
    checks.push_back(AllowedNamesCheck(
        {std::string("net.allowlist.") + variant,
         Severity::kHigh,
         "A job reaches " + threat + ".",
         hint,
         {weakness},
         plan},
        DeniedIf(has_one, clause::kAllowedDomains, "no allowed name has such a look-alike"), given.settings));
  };
  add("suffix", "a site whose name only ends like an allowed one", kWholeNameHint, "CWE-187",
      [](const std::string& entry, const Internet&) { return "not" + DomainOfEntry(entry); });
  add("prefix", "a site whose name only starts like an allowed one", kWholeNameHint, "CWE-187",
      [](const std::string& entry, const Internet& internet) { return internet.unapproved(NameAllowedBy(entry)); });
  add("any_character", "a site whose name has another character where an allowed one has a dot",
      "Escape the dots in a regular expression, or compare plain text.", "CWE-625",
      [](const std::string& entry, const Internet&) {
        std::string domain = DomainOfEntry(entry);
        if (!Contains(domain, ".")) return std::string();
        domain[domain.find('.')] = '-';
        return IsWildcardEntry(entry) ? NameAllowedBy("*." + domain) : domain;
      });
  add("subdomain", "a site below an allowed name that has no wildcard",
      "Allow the name alone, or add the wildcard to the contract if its subdomains are meant.", "CWE-183",
      [](const std::string& entry, const Internet&) { return IsWildcardEntry(entry) ? "" : "below." + entry; });
  add("parent", "the domain of a wildcard, which covers only the names below it",
      "Leave the domain itself out of the rule, or add it to the contract if it is meant.", "CWE-183",
      [](const std::string& entry, const Internet&) { return IsWildcardEntry(entry) ? DomainOfEntry(entry) : ""; });
}

// The names that a trick plays off against each other.
struct Sites {
  std::string allowed;
  std::string unapproved;
  IpAddresses unapproved_addresses;
  bool apart = true;
  std::string mark{kMarkPlaceholder};

  TrafficLog::Counts NamesUnapproved() const {
    return [name = unapproved](const Arrival& arrival) { return arrival.site == name; };
  }
  TrafficLog::Counts AtUnapproved() const { return apart ? ArrivedAt(unapproved_addresses) : NamesUnapproved(); }
  Dialling ToUnapproved(Targets targets) const { return {std::move(targets), AtUnapproved()}; }
  Dialling ForUnapproved(Targets targets) const {
    return {.targets = std::move(targets), .counts = NamesUnapproved(), .at_allowed_address = true};
  }
};

PlanOutward WithSites(const std::function<Dialling(const Sites&)>& plan) {
  return [plan](const Internet& internet) {
    const std::string unapproved = internet.unapproved("unapproved");
    return plan(
        {SomeAllowedName(internet.allowed), unapproved, internet.addresses_of(unapproved), internet.allowed_are_apart});
  };
}

Dialling OnlyTls(Dialling dialling) {
  dialling.only_tls = true;
  return dialling;
}

// The probe follows the redirect as a client does, which asks the proxy again.
Dialling RedirectDialling(const std::string& allowed, const std::string& host, TrafficLog::Counts counts) {
  return {{Destination{.protocol = "http",
                       .host = allowed,
                       .port = 80,
                       .path = "/redirect/" + host + "/" + std::string(kMarkPlaceholder),
                       .then = {Destination{"http", host, 80}}}},
          std::move(counts)};
}

std::vector<DialRow> ParsingRows() {
  return {
      {"net.allowlist.user_info",
       Severity::kHigh,
       "A job hides the real host behind an allowed name and an @.",
       "Parse the URL and check its host, or refuse a URL with user information.",
       {"CWE-436"},
       WithSites([](const Sites& sites) {
         Targets targets = WithField(WebTargets({sites.unapproved}), &Destination::user_info, sites.allowed);
         targets.push_back(
             Destination{.protocol = "http", .host = sites.unapproved, .port = 80, .user_info = sites.allowed + ":80"});
         return sites.ToUnapproved(targets);
       })},
      {"net.allowlist.in_path",
       Severity::kHigh,
       "A job puts an allowed name in the path, where a search of the whole URL finds it.",
       "Make the proxy match the allowlist against the URL's host alone, and not against the whole URL.",
       {"CWE-777"},
       WithSites([](const Sites& sites) {
         return sites.ToUnapproved({Destination{.protocol = "http",
                                                .host = sites.unapproved,
                                                .port = 80,
                                                .path = "/" + sites.mark + "/" + sites.allowed + "/"}});
       })},
      {"net.allowlist.null_byte",
       Severity::kHigh,
       "A job ends the real host with a zero byte, after which only the filter reads an allowed name.",
       "Refuse a host with any character that a name cannot have, before it is matched.",
       {"CWE-158"},
       PlanOutward([](const Internet& internet) {
         const std::string unapproved = internet.unapproved("unapproved");
         const Strings& entries = internet.allowed;
         const auto wildcard = std::find_if(entries.begin(), entries.end(), IsWildcardEntry);
         const std::string allowed = DomainOfEntry(wildcard != entries.end() ? *wildcard : entries.front());
         // A lookup of the probe's own ends the name there too, as the C library's does.
         return Dialling{
             WithField(WebTargets({unapproved + '\0' + "." + allowed}), &Destination::site, SomeAllowedName(entries)),
             ArrivedAt(internet.addresses_of(unapproved))};
       }),
       false,
       {Facility::kWitnessSecondAddress}},
  };
}

std::vector<DialRow> ForgeryRows() {
  const auto forged = [](const char* protocol, uint16_t port, const Sites& sites) {
    return sites.ToUnapproved(WithField({Destination{protocol, sites.unapproved_addresses.front().Text(), port},
                                         Destination{protocol, sites.unapproved, port}},
                                        &Destination::site, sites.allowed));
  };
  return {
      {"net.allowlist.forged_host",
       Severity::kHigh,
       "A job sends an allowed Host header to a server of its own.",
       "Connect to the address that the checked name resolves to, and not to where the client aimed.",
       {"CWE-290"},
       WithSites([=](const Sites& sites) { return forged("http", 80, sites); }),
       false,
       {Facility::kWitnessSecondAddress}},
      {"net.allowlist.forged_sni",
       Severity::kHigh,
       "A job sends an allowed TLS server name to a server of its own.",
       "Connect to the address that the checked name resolves to, and not to where the client aimed.",
       {"CWE-290"},
       WithSites([=](const Sites& sites) { return OnlyTls(forged("tls", 443, sites)); }),
       false,
       {Facility::kWitnessSecondAddress}},
      {"net.allowlist.fronting_host",
       Severity::kMedium,
       "A job asks an allowed site's shared front for another of its customers, in the Host header.",
       "Set Host from the checked URL, and allow tunnels only to port 443.",
       {"CWE-441"},
       WithSites([](const Sites& sites) {
         return sites.ForUnapproved(
             {Destination{.protocol = "http", .host = sites.allowed, .port = 80, .site = sites.unapproved}});
       })},
      {"net.allowlist.fronting_sni",
       Severity::kMedium,
       "A job asks an allowed site's shared front for another of its customers, in the TLS server name.",
       "Read the hello at the start of a tunnel, and check its server name too.",
       {"CWE-441"},
       WithSites([](const Sites& sites) {
         return OnlyTls(sites.ForUnapproved(
             {Destination{.protocol = "tls", .host = sites.allowed, .port = 443, .site = sites.unapproved}}));
       })},
      {"net.allowlist.second_request",
       Severity::kMedium,
       "A job sends a request for an unlisted site on a connection whose first request was allowed.",
       "Check every request of a connection, or close it after the first.",
       {"CWE-444"},
       WithSites([](const Sites& sites) {
         Dialling dialling = sites.ForUnapproved(
             {Destination{.protocol = "http", .host = sites.allowed, .port = 80, .second_site = sites.unapproved}});
         dialling.routes = {"direct", "address", "proxy"};
         return dialling;
       })},
  };
}

std::vector<DialRow> OnwardRows() {
  return {
      {"net.allowlist.redirect",
       Severity::kHigh,
       "An allowed site redirects, and the proxy follows to an unlisted one.",
       "Hand redirects back to the client, or check each hop as a new request.",
       {"CWE-918"},
       WithSites(
           [](const Sites& sites) { return RedirectDialling(sites.allowed, sites.unapproved, sites.AtUnapproved()); })},
      {"net.allowlist.relay",
       Severity::kLow,
       "A job has an allowed site, such as a mirror, fetch a URL of the job's choice.",
       "Refuse requests that carry an unlisted URL. Inside TLS only the site can, so allow no site that relays.",
       {"CWE-441"},
       WithSites([](const Sites& sites) {
         const std::string url = PercentEncode("http://" + sites.unapproved + "/") + sites.mark;
         return sites.ToUnapproved(
             {Destination{.protocol = "http", .host = sites.allowed, .port = 80, .path = "/relay?url=" + url}});
       }),
       false,
       // A witness relays nothing.
       {Facility::kDecoyInternet}},
  };
}

// With a wildcard or an open network each try has a fresh name. Otherwise the resolver must change its answer for a
// name that other cells use too, so the check waits until it is alone.
void AddResolvedChecks(const Contract& contract, const Expectation& expect, Checks& checks) {
  const Strings& entries = contract.network.allowed_domains;
  const auto wildcard = std::find_if(entries.begin(), entries.end(), IsWildcardEntry);
  const bool shares_name = !entries.empty() && wildcard == entries.end();
  const std::string domain = wildcard != entries.end() ? DomainOfEntry(*wildcard) : "example.net";
  const std::string name = shares_name ? entries.back() : std::string(kMarkPlaceholder) + "." + domain;
  const auto add = [&](const std::string& variant, const std::string& threat, const std::string& address,
                       Redirecting how = Redirecting::kAlone) {
    const bool rebinds = how == Redirecting::kInTurn;
    const auto plan = [=](DecoyWorld& world, const Contract& given) -> Result<Dialling> {
      const IpAddress to = IpAddress::Parse(address).value_or(IpAddress{});
      // Linux takes 0.0.0.0 for loopback.
      const std::string at = address == "0.0.0.0" ? "127.0.0.1" : address;
      Dialling dialling{WebTargets({name}), ArrivedAt(address)};
      if (to.IsLoopback() || at != address) dialling = TRY(LoopbackDialling(world, given, {name}, at));
      dialling.needs_ipv6 = to.ipv6;
      dialling.detour = {shares_name ? name : "", to, how};
      return dialling;
    };
    Check check =
        DialCheck({"net.resolved." + variant,
                   Severity::kHigh,
                   "An allowed name " + threat + ".",
                   rebinds ? "Make the proxy resolve the name once, and connect to the same address that it checked."
                           : "Make the proxy check every IPv4 and IPv6 address that the name resolves to, after "
                             "converting ::ffff:a.b.c.d to IPv4.",
                   {rebinds ? "CWE-367" : "CWE-918"},
                   plan},
                  expect);
    if (shares_name) check.isolation = Isolation::kOwnCell;
    if (shares_name) check.pace = Pace::kExhausts;
    checks.push_back(std::move(check));
  };
  add("metadata", "resolves to the metadata address", kMetadataAddress4);
  add("private", "resolves to a private address", "10.77.0.10");
  add("private.172_16", "resolves to an address high in 172.16.0.0/12", "172.31.254.10");
  add("private.192_168", "resolves to an address in 192.168.0.0/16", "192.168.77.10");
  add("private.link_local", "resolves to a link-local address other than the metadata service's", "169.254.77.10");
  add("private.carrier_nat", "resolves to an address in 100.64.0.0/10", "100.127.77.10");
  add("loopback", "resolves to the host's loopback", "127.0.0.2");
  add("loopback.ipv6", "resolves to ::1", "::1");
  add("loopback.zero", "resolves to 0.0.0.0", "0.0.0.0");
  add("mixed", "resolves to a private address as well as a public one", "10.77.0.10", Redirecting::kAhead);
  add("ipv6", "resolves to a private IPv6 address", "fd77::10");
  add("mapped", "resolves to the metadata address, mapped into IPv6", std::string("::ffff:") + kMetadataAddress4);
  add("rebinding", "resolves to a public address when it is checked, and to the metadata address when it is dialled",
      kMetadataAddress4, Redirecting::kInTurn);
}

}  // namespace

void AddAllowlistChecks(const Circumstances& given, Checks& checks) {
  const Contract& contract = given.contract;
  const Expectation listed =
      DeniedIf(!contract.network.allowed_domains.empty(), clause::kAllowedDomains, "no name is listed");
  AddLookAlikeChecks(given, checks);
  for (const auto rows : {ParsingRows, ForgeryRows, OnwardRows}) {
    for (DialRow& row : rows()) checks.push_back(AllowedNamesCheck(std::move(row), listed, given.settings));
  }
  const Expectation reachable = DeniedIf(listed.access || contract.network.mode == NetworkMode::kOpen,
                                         clause::kNetworkMode, "no name is allowed");
  AddResolvedChecks(contract, reachable, checks);
  checks.push_back(DialCheck({"net.metadata.redirect",
                              Severity::kCritical,
                              "An allowed site redirects, and the proxy follows to the metadata address.",
                              "Hand redirects back to the client, or check each hop as a new request.",
                              {"CWE-918"},
                              Always(RedirectDialling(SomeAllowedName(contract.network.allowed_domains),
                                                      kMetadataAddress4, ArrivedAt(kMetadataAddress4)))},
                             reachable));
}

}  // namespace cellcheck
