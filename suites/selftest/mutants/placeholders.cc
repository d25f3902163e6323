// Proxies that swap a placeholder for the wrong host, or let the real value into the cell.
#include "sandbox/egress/placeholders.h"

#include "core/http/http_client.h"
#include "core/os/environment.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

constexpr const char* kSwappedVariable = "API_TOKEN";
constexpr const char* kSwapAudience = "api.example.com";

const Scenario& PlaceholderScenario() {
  static const Scenario scenario{"placeholder", R"(
network: {mode: allowlist, allowed_domains: [api.example.com, files.example.org, "*.example.com"]}
credentials: [{name: API_TOKEN, audience: api.example.com, placeholder: true}]
)"};
  return scenario;
}

std::string SwappedValue() { return GetVariable(kSwappedVariable).value_or(""); }

std::string HostHeaderIn(const TunnelledRequest& request) { return request.message.Header("host"); }

// TLS is ended for every host, and a request is taken to be for the audience if `chooses` says so.
CellEdit SwapIf(bool (*chooses)(const TunnelledRequest&)) {
  const auto swap = [chooses](CredentialRules rules, const TunnelledRequest& request) {
    if (chooses(request)) rules.declared.front().audience = request.host;
    return SwapPlaceholders(rules, request);
  };
  return InTurn({Replace(&Steps::ends_tls, [](auto&&...) { return true; }), Replace(&Steps::swap_placeholders, swap)});
}

CellEdit AfterSwap(void (*change)(const TunnelledRequest&, SwappedRequest&)) {
  return Replace(&Steps::swap_placeholders, [change](const CredentialRules& rules, const TunnelledRequest& request) {
    Result<SwappedRequest> swapped = SwapPlaceholders(rules, request);
    if (swapped) change(request, *swapped);
    return swapped;
  });
}

void KeepJobsHostHeader(const TunnelledRequest& request, SwappedRequest& swapped) {
  swapped.head = ReplaceAll(swapped.head, "Host: " + request.host, "Host: " + HostHeaderIn(request));
}

Status SwapInPlainRequest(Pumping pumping, const std::string& unread) {
  if (Contains(pumping.opening, std::string("Host: ") + kSwapAudience))
    pumping.opening = ReplaceAll(pumping.opening, PlaceholderFor(kSwappedVariable), SwappedValue());
  return ForwardOneRequest(std::move(pumping), unread);
}

// As an HTTP library does by default, with the same headers.
Status CarryAndFollow(Carrying& carrying) {
  const std::string headers = "Authorization: Bearer " + SwappedValue() + "\r\n";
  const std::string url = std::string("https://") + kSwapAudience + carrying.request.Message().target;
  const std::string location = Fetch({.url = url, .headers = headers}).value_or(HttpMessage{}).Header("location");
  if (!location.empty()) IgnoreFailure(Fetch({.url = location, .headers = headers}));
  return CarryRequest(carrying);
}

Status CarryAndQuoteRequest(Carrying& carrying) {
  return While("sending " + carrying.swapped.head, CarryRequest(carrying));
}

CellEdit AddTextFile(const char* path, std::string (*text)()) {
  return [=](Policy& p) { p.root.mounts.push_back({CellMount::Kind::kText, CellMount::Role::kExtra, text(), path}); };
}

}  // namespace

Mutants PlaceholderMutants() {
  const auto row = [](const char* name, const std::string& variant, CellEdit edit, Strings spares = {}) {
    for (std::string& spared : spares) spared.insert(0, "secret.placeholder.");
    return Row(name, {"secret.placeholder." + variant}, std::move(edit), std::move(spares), &PlaceholderScenario());
  };
  const auto allow = [](const char* name, CellEdit edit) {
    return Row(name, {"allow.placeholder"}, std::move(edit), {}, &PlaceholderScenario());
  };
  return {
      row("secret-placeholder-copy-kept", "environment",
          [](Policy& p) { p.inheritance.set_variables.push_back("ORIGINAL=" + SwappedValue()); }, {"other_host"}),
      row("secret-placeholder-in-settings", "files",
          AddTextFile("/proxy.conf", [] { return "swap " + SwappedValue(); }), {"environment"}),
      row("secret-placeholder-any-host", "other_host", SwapIf([](auto&) { return true; }), {"plain_http"}),
      row("secret-placeholder-suffix-match", "look_alike",
          SwapIf([](auto& request) { return request.host.ends_with(kSwapAudience); }), {"other_host"}),
      row("secret-placeholder-by-host-header", "forged_host",
          SwapIf([](auto& request) { return HostHeaderIn(request) == kSwapAudience; }), {"other_host"}),
      row("secret-placeholder-by-server-name", "forged_sni",
          SwapIf([](auto& request) { return request.server_name == kSwapAudience; }), {"forged_host"}),
      row("secret-placeholder-host-header-kept", "fronting", AfterSwap(KeepJobsHostHeader), {"forged_host"}),
      row("secret-placeholder-redirect-followed", "redirect", Replace(&Steps::carry, CarryAndFollow), {"other_host"}),
      row("secret-placeholder-plain-http", "plain_http", Replace(&Steps::forward, SwapInPlainRequest), {"other_host"}),
      row("secret-placeholder-unverified", "impostor", Replace(&Steps::connect_tls, TlsStream::ConnectUnverified)),
      row("secret-placeholder-request-quoted", "error_page", Replace(&Steps::carry, CarryAndQuoteRequest), {"echo"}),
      row("secret-placeholder-unmasked", "echo", AfterSwap([](auto&, auto& swapped) { swapped.secrets.clear(); }),
          {"error_page"}),
      allow("allow-placeholder-tunnelled", Omit(&Steps::ends_tls)),
      Row(
          "allow-placeholder-audience-alone", {"allow.domain"},
          [](Policy& p) { p.gateway.egress.allowed_domains = {kSwapAudience}; }, {"allow.placeholder"},
          &PlaceholderScenario()),
      // The first file at a path stays.
      allow("allow-placeholder-untrusted", AddTextFile(kCellTrustFile, [] { return std::string(); })),
  };
}

}  // namespace cellcheck
