// DSSE envelopes around in-toto statements, signed with Ed25519.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/os/result.h"

struct evp_pkey_st;

namespace cellcheck {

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
