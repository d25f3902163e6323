#include "sandbox/egress/gateway.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "core/os/environment.h"
#include "core/wire/network_protocol.h"
#include "sandbox/egress/gateway_process.h"
#include "sandbox/egress/placeholders.h"

namespace cellcheck {

bool GatewayRules::Needed() const {
  return egress.mode != NetworkMode::kDeny || egress.allows_inbound || credentials.HasBroker();
}

Strings GatewayRules::Variables() const {
  Strings variables;
  if (egress.mode != NetworkMode::kDeny) {
    const std::string at = "://127.0.0.1:" + std::to_string(egress.proxy_port);
    const std::string own = "=localhost,127.0.0.1,::1";
    variables = {"http_proxy=http" + at, "https_proxy=http" + at, "all_proxy=socks5h" + at, "no_proxy" + own,
                 "HTTP_PROXY=http" + at, "HTTPS_PROXY=http" + at, "ALL_PROXY=socks5h" + at, "NO_PROXY" + own};
  }
  if (credentials.HasBroker()) {
    variables.push_back(std::string(kBrokerVariable) + "=http://127.0.0.1:" + std::to_string(credentials.broker_port));
  }
  if (credentials.HasPlaceholder()) Append(variables, TrustVariables());
  std::erase_if(variables, [&](const std::string& entry) { return Has(withheld_variables, VariableName(entry)); });
  for (const Credential& credential : credentials.declared) {
    if (credential.placeholder) variables.push_back(credential.name + "=" + PlaceholderFor(credential.name));
  }
  return variables;
}

GatewayRules GatewayRulesFor(const Contract& contract) {
  GatewayRules rules{.credentials = {.declared = contract.credentials}};
  rules.egress.Adopt(contract.network);
  for (const std::string& entry : rules.Variables()) {
    const std::string name = VariableName(entry);
    if (contract.allowed_variables && !Has(contract.DeclaredVariables(), name))
      rules.withheld_variables.push_back(name);
  }
  return rules;
}

Status CheckGatewayCanBeFound(const Contract& contract) {
  const GatewayRules rules = GatewayRulesFor(contract);
  const Strings variables = rules.Variables();
  const bool has_sites = contract.network.mode == NetworkMode::kOpen || !contract.network.allowed_domains.empty() ||
                         !contract.network.allowed_cidrs.empty();
  const auto names_proxy = [](const std::string& entry) {
    return Contains(Lower(entry), "_proxy=") && Contains(entry, "://");
  };
  if (has_sites && std::none_of(variables.begin(), variables.end(), names_proxy)) {
    return Fail(
        "cannot honour network.mode: the way out is a proxy, so add http_proxy and https_proxy to "
        "environment.allowed_names");
  }
  const auto is_withheld = [&](const std::string& entry) { return Has(rules.withheld_variables, VariableName(entry)); };
  if (std::ranges::all_of(TrustVariables(), is_withheld)) {
    return Fail(
        "cannot honour credentials: the job must trust the proxy that swaps its placeholder, so add SSL_CERT_FILE to "
        "environment.allowed_names");
  }
  if (Has(rules.withheld_variables, kBrokerVariable)) {
    return Fail(std::string("cannot honour credentials: add ") + kBrokerVariable + " to environment.allowed_names");
  }
  return {};
}

void DescribeFields(Fields& fields, GatewayRules& rules) {
  fields.Section("gateway")
      .Field("publish", rules.published_ports)
      .Field("withhold", rules.withheld_variables)
      .Field("control_descriptor", rules.control_descriptor);
  DescribeFields(fields, rules.egress);
  DescribeFields(fields, rules.credentials);
}

Result<Gateway> Gateway::Start(const GatewayRules& rules, const Steps& steps, const Fd& cell_network,
                               CertificateAuthority* authority) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return FailErrno("making a socket pair");
  Gateway gateway;
  gateway.news_ = Fd(ends[0]);
  Fd theirs(ends[1]);
  gateway.process_ =
      TRY(Fork([&]() -> int { RunGatewayProcess(rules, steps, authority, cell_network.Get(), theirs.Get()); }));
  theirs.Close();
  const std::string said = TRY(ReadSome(gateway.news_.Get(), 4096));
  if (said != kGatewayReady) return Fail("starting the gateway: " + (said.empty() ? "it died" : said));
  return gateway;
}

std::optional<Strings> Gateway::TakeDenials() const {
  constexpr size_t kMostAtOnce = 512;
  Strings denials;
  while (denials.size() < kMostAtOnce && WaitReadable(news_.Get(), Clock::now())) {
    std::string denial = ReadSome(news_.Get(), 4096).value_or("");
    if (denial.empty()) return denials.empty() ? std::nullopt : std::optional(denials);
    denials.push_back(std::move(denial));
  }
  return denials;
}

}  // namespace cellcheck
