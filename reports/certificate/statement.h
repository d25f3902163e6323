// What a certificate says, as a signed in-toto statement.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "core/model/report.h"
#include "core/os/result.h"

struct evp_pkey_st;

namespace cellcheck {

// In the vendor's own words.
struct CertifiedProduct {
  std::string name;
  std::string version;
  std::string vendor;
  std::string description;
};

struct Claim {
  CertifiedProduct product;
  int64_t level = 0;
  int64_t backend_level = 0;
  bool separate_kernel = false;
  // The command that makes the run again, for someone who stands in the bundle.
  std::string reproduce;
  // What that command needs besides the bundle, each with the reason.
  Strings not_included;
  // Each file of the bundle but the certificate, with its digest.
  std::map<std::string, std::string> files;
};

// The statement also repeats the report's provenance and counts, for tools that read the certificate alone.
std::string StatementOf(const Claim& claim, const Report& report);
Result<Claim> ParseStatement(std::string_view statement);

Strings EnforcedByAdapter(const Report& report);

// DSSE envelopes around in-toto statements, signed with Ed25519.
class Ed25519Key {
 public:
  // PEM files, as `openssl genpkey -algorithm ed25519` and `openssl pkey -pubout` write them.
  static Result<Ed25519Key> ReadPrivate(const std::string& path);
  static Result<Ed25519Key> ReadPublic(const std::string& path);

  // The digest of the public key in DER.
  std::string Id() const;
  // Needs a private key.
  Result<std::string> Seal(std::string_view statement) const;
  // The statement, if the envelope is byte for byte what Seal gave with this key's private half.
  Result<std::string> Unseal(std::string_view envelope) const;

 private:
  static Result<Ed25519Key> Read(const std::string& path, bool secret);

  std::shared_ptr<evp_pkey_st> key_;
};

}  // namespace cellcheck
