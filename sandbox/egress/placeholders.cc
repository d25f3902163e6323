#include "sandbox/egress/placeholders.h"

#include <algorithm>
#include <utility>

#include "core/formats/base64.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "sandbox/egress/proxy.h"

namespace cellcheck {
namespace {

constexpr std::string_view kBasicScheme = "basic ";

// Git and others wrap the credential in Base64.
std::string SwapInHeader(const std::string& value, const std::string& placeholder, const std::string& real,
                         Strings& secrets) {
  const std::string login = Lower(value).starts_with(kBasicScheme) ? FromBase64(value.substr(kBasicScheme.size())) : "";
  if (!Contains(login, placeholder)) return ReplaceAll(value, placeholder, real);
  secrets.push_back(ToBase64(ReplaceAll(login, placeholder, real)));
  return "Basic " + secrets.back();
}

Status SendRequest(Carrying& carrying) {
  TRY(carrying.site.Send(carrying.swapped.head));
  if (Lower(carrying.request.Message().Header("expect")) == "100-continue")
    TRY(carrying.job.Send("HTTP/1.1 100 Continue\r\n\r\n"));
  for (std::string bytes = carrying.unread; !carrying.request.Complete(); bytes.clear()) {
    if (!carrying.may_go_on()) return Fail("the rules have changed");
    if (bytes.empty()) bytes = TRY(carrying.job.Receive());
    bytes.resize(TRY(carrying.request.Feed(bytes)));
    // A server may answer and hang up before it has read all that was sent.
    if (!carrying.site.Send(bytes)) break;
  }
  return {};
}

}  // namespace

std::string PlaceholderFor(const std::string& variable) { return "placeholder-for-" + variable + "-by-cellcheck"; }

Strings TrustVariables() {
  const Strings names{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"};
  return MapEach(names, [](const std::string& name) { return name + "=" + kCellTrustFile; });
}

std::string TrustBundleWith(const CertificateAuthority& authority) {
  // The caller's own file may hold a key beside its certificates.
  return authority.CertificatePem() + CertificatesIn(ReadFile(MachineTrustFile()).value_or(""));
}

Status CheckRealValues(const CredentialRules& rules) {
  for (const Credential& credential : rules.declared) {
    if (!credential.placeholder) continue;
    const std::optional<std::string> real = GetVariable(credential.name.c_str());
    const std::string what = "cannot honour the credential " + credential.name;
    if (!real) return Fail(what + ": the variable is not set");
    if (real->find_first_of("\r\n") != std::string::npos) return Fail(what + ": a header cannot hold a line break");
  }
  return {};
}

bool EndsTls(const CredentialRules& rules, const std::string& host, uint16_t port) {
  return port == 443 && std::ranges::any_of(rules.declared, [&](const Credential& each) {
           return each.placeholder && each.audience == host;
         });
}

Result<SwappedRequest> SwapPlaceholders(const CredentialRules& rules, const TunnelledRequest& request) {
  HttpMessage message = request.message;
  if (!message.target.starts_with('/')) return Fail("the request treats the site as a proxy");
  // A compressed answer could not be masked, and the proxy answers Expect itself.
  std::erase_if(message.headers, [](const auto& header) {
    return Has({"accept-encoding", "te", "expect"}, Lower(header.first));
  });
  Strings secrets;
  for (const Credential& credential : rules.declared) {
    if (!credential.placeholder || credential.audience != request.host) continue;
    const std::string real = GetVariable(credential.name.c_str()).value_or("");
    secrets.push_back(real);
    for (auto& [name, value] : message.headers) {
      value = SwapInHeader(value, PlaceholderFor(credential.name), real, secrets);
    }
  }
  return SwappedRequest{TRY(ForwardedHead(message, message.target, request.host)), std::move(secrets)};
}

Status CarryRequest(Carrying& carrying) {
  TRY(SendRequest(carrying));
  SecretMask mask(carrying.swapped.secrets);
  for (bool more = true; more;) {
    if (!carrying.may_go_on()) return Fail("the rules have changed");
    const std::string bytes = TRY(carrying.site.Receive());
    more = !bytes.empty();
    if (!more && !carrying.answering) return Fail("the site hung up without an answer");
    carrying.answering = true;
    TRY(carrying.job.Send(mask.Pass(bytes)));
  }
  // An answer that was cut short must not look whole.
  return carrying.site.EndedCleanly() ? carrying.job.End() : Status{};
}

std::string SecretMask::Pass(std::string_view bytes) {
  std::string text = std::exchange(held_, {}).append(bytes);
  for (const std::string& secret : secrets_) text = ReplaceAll(text, secret, std::string(secret.size(), '*'));
  size_t kept = 0;
  for (const std::string& secret : bytes.empty() ? Strings{} : secrets_) {
    for (size_t size = kept + 1; size < secret.size() && size <= text.size(); ++size) {
      if (text.ends_with(std::string_view(secret).substr(0, size))) kept = size;
    }
  }
  held_ = text.substr(text.size() - kept);
  return text.erase(text.size() - kept);
}

}  // namespace cellcheck
