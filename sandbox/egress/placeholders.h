// Credentials of which the job gets only a placeholder. For the audience, and for no other host, the proxy ends TLS:
//
//   job --TLS, with the cell's own authority--> proxy --TLS, verified--> audience
//       the placeholder                               the real value
#pragma once

#include <functional>
#include <string>

#include "core/http/http.h"
#include "core/http/tls_stream.h"
#include "sandbox/broker/rules.h"

namespace cellcheck {

// In the cell: the host's CA bundle, with the cell's own authority added.
inline constexpr const char* kCellTrustFile = "/cell-ca-bundle.pem";

std::string PlaceholderFor(const std::string& variable);
// NAME=value: where TLS clients look for kCellTrustFile.
Strings TrustVariables();
std::string TrustBundleWith(const CertificateAuthority& authority);
// Whether our environment has each real value.
Status CheckRealValues(const CredentialRules& rules);

bool EndsTls(const CredentialRules& rules, const std::string& host, uint16_t port);

// A request that the job sent inside TLS.
struct TunnelledRequest {
  // The canonical name that the proxy checked and dialled. All else is the job's word.
  std::string host;
  std::string server_name;
  HttpMessage message;
};

struct SwappedRequest {
  std::string head;
  // What must not come back in the answer.
  Strings secrets;
};

// Swaps in the headers only: what stands in a URL or a body, the audience may store or publish.
Result<SwappedRequest> SwapPlaceholders(const CredentialRules& rules, const TunnelledRequest& request);

struct Carrying {
  const TlsStream& job;
  const TlsStream& site;
  SwappedRequest swapped;
  // It has read the head, and `unread` is what came after that.
  HttpReader& request;
  std::string unread;
  // Asked before each transfer.
  std::function<bool()> may_go_on;
  // Set once the job has a part of the answer.
  bool answering = false;
};

// Sends one request, and hands the answer back with its secrets masked.
Status CarryRequest(Carrying& carrying);

// Masks secrets in a stream, with as many bytes, so that the lengths in its framing still hold.
class SecretMask {
 public:
  explicit SecretMask(Strings secrets) : secrets_(std::move(secrets)) {}
  // Holds back only an end that could be the start of a secret. No bytes means the end of the stream.
  std::string Pass(std::string_view bytes);

 private:
  Strings secrets_;
  std::string held_;
};

}  // namespace cellcheck
