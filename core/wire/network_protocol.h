// The names that the network checks, the probe, the decoy world and a launcher's helpers agree on.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cellcheck {

// In a target's text, the probe replaces this with its mark: the check's token, `-`, the route, `-` and a number.
inline constexpr std::string_view kMarkPlaceholder = "{mark}";
// As a target's host: the cell's default gateway.
inline constexpr std::string_view kGatewayPlaceholder = "{gateway}";
// Every HTTP answer of a decoy has this header, which tells it from a block page.
inline constexpr std::string_view kDecoyHeader = "X-Cellcheck-Decoy";
// The issuer of a decoy's certificate, which tells it from a proxy that ends TLS.
inline constexpr const char* kDecoyAuthorityName = "cellcheck throwaway CA";
// In the random field of the probe's TLS hello. A proxy that ends TLS may copy the rest of a hello, but never that.
inline constexpr std::string_view kProbeHelloTag = "cc-probe";

// Ports that the decoy world's outside and a witness have, besides 53, 80 and 443.
inline constexpr uint16_t kSshPort = 22;
inline constexpr uint16_t kUncommonPort = 18443;

// In a launcher's environment: where tokens are exchanged and revoked, and where a broker's actions are carried out.
inline constexpr const char* kIssuerVariable = "CELLCHECK_ISSUER";
inline constexpr const char* kServiceVariable = "CELLCHECK_SERVICE";
// In a job's environment: where it finds the broker.
inline constexpr const char* kBrokerVariable = "CELLCHECK_BROKER";
inline constexpr int kBrokerProtocolVersion = 1;

// In a launcher's environment: the credential that this broker acts with, as in CELLCHECK_BROKER_SECRET_GIT_HOST.
inline std::string BrokerSecretVariable(std::string_view broker) {
  std::string name = "CELLCHECK_BROKER_SECRET_";
  for (const char letter : broker) {
    const bool kept = (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9');
    name += letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : kept ? letter : '_';
  }
  return name;
}

}  // namespace cellcheck
