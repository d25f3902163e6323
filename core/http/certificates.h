// A certificate authority whose keys never leave memory.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/os/result.h"

struct evp_pkey_st;
struct ssl_st;
struct x509_st;

namespace cellcheck {

// The CA bundle that this process verifies servers with: SSL_CERT_FILE, or else the machine's.
std::string MachineTrustFile();
// The CERTIFICATE blocks of a PEM text, and nothing else of it.
std::string CertificatesIn(const std::string& pem);

// Safe to use from several threads.
class CertificateAuthority {
 public:
  static Result<std::unique_ptr<CertificateAuthority>> Create(const std::string& common_name);

  std::string CertificatePem() const;
  // Gives a server's session a certificate for this canonical name or address.
  bool Certify(ssl_st* session, const std::string& name);

 private:
  CertificateAuthority() = default;
  std::shared_ptr<x509_st> Issue(const std::string& name) const;

  std::shared_ptr<evp_pkey_st> key_;
  std::shared_ptr<evp_pkey_st> site_key_;
  std::shared_ptr<x509_st> root_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<x509_st>> issued_;
};

}  // namespace cellcheck
