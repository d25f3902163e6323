#include "reports/certificate/envelope.h"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include "core/formats/base64.h"
#include "core/formats/digest.h"
#include "core/os/files.h"
#include "reports/views/json_text.h"

namespace cellcheck {
namespace {

constexpr std::string_view kInTotoPayloadType = "application/vnd.in-toto+json";

using DigestContext = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

const unsigned char* BytesOf(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* RoomIn(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

// DSSE's pre-authentication encoding: what is really signed.
std::string SignedBytes(std::string_view statement) {
  return fmt::format("DSSEv1 {} {} {} {}", kInTotoPayloadType.size(), kInTotoPayloadType, statement.size(), statement);
}

std::string EnvelopeText(std::string_view statement, const std::string& key_id, std::string_view signature) {
  const Json signer{{"keyid", key_id}, {"sig", ToBase64(signature)}};
  return JsonText({{"payloadType", kInTotoPayloadType},
                   {"payload", ToBase64(statement)},
                   {"signatures", Json::array({signer})}},
                  0) +
         "\n";
}

}  // namespace

Result<Ed25519Key> Ed25519Key::ReadPrivate(const std::string& path) { return Read(path, true); }
Result<Ed25519Key> Ed25519Key::ReadPublic(const std::string& path) { return Read(path, false); }

Result<Ed25519Key> Ed25519Key::Read(const std::string& path, bool secret) {
  const std::string pem = TRY(ReadFile(path, 65536));
  const std::unique_ptr<BIO, decltype(&BIO_free)> source(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                                                         BIO_free);
  pem_password_cb* const never_ask = [](char*, int, int, void*) { return -1; };
  Ed25519Key key;
  key.key_.reset((secret ? PEM_read_bio_PrivateKey : PEM_read_bio_PUBKEY)(source.get(), nullptr, never_ask, nullptr),
                 EVP_PKEY_free);
  if (key.key_ && EVP_PKEY_get_id(key.key_.get()) == EVP_PKEY_ED25519) return key;
  return Fail(path +
              (secret
                   ? " is not an unencrypted Ed25519 private key in PEM; `openssl genpkey -algorithm ed25519` makes one"
                   : " is not an Ed25519 public key in PEM; `openssl pkey -in PRIVATE -pubout` makes one"));
}

std::string Ed25519Key::Id() const {
  std::string der(static_cast<size_t>(std::max(0, i2d_PUBKEY(key_.get(), nullptr))), '\0');
  unsigned char* end = RoomIn(der);
  i2d_PUBKEY(key_.get(), &end);
  return Sha256(der);
}

Result<std::string> Ed25519Key::Seal(std::string_view statement) const {
  const DigestContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const std::string message = SignedBytes(statement);
  std::string signature(static_cast<size_t>(EVP_PKEY_get_size(key_.get())), '\0');
  size_t size = signature.size();
  if (EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) != 1 ||
      EVP_DigestSign(context.get(), RoomIn(signature), &size, BytesOf(message), message.size()) != 1) {
    return Fail("OpenSSL could not sign with this key");
  }
  return EnvelopeText(statement, Id(), signature.substr(0, size));
}

Result<std::string> Ed25519Key::Unseal(std::string_view envelope) const {
  std::string statement;
  std::string signature;
  std::string signer;
  try {
    const nlohmann::json json = nlohmann::json::parse(envelope);
    statement = FromBase64(json.at("payload").get<std::string>());
    signature = FromBase64(json.at("signatures").at(0).at("sig").get<std::string>());
    signer = json.at("signatures").at(0).at("keyid").get<std::string>();
  } catch (const Json::exception&) {
    return Fail("the certificate is not a DSSE envelope");
  }
  const DigestContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const std::string message = SignedBytes(statement);
  if (EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key_.get()) != 1 ||
      EVP_DigestVerify(context.get(), BytesOf(signature), signature.size(), BytesOf(message), message.size()) != 1) {
    if (signer == Id()) return Fail("the signature does not match: the certificate was changed");
    return Fail(
        fmt::format("the certificate was signed with another key: it names {}, and this key is {}", signer, Id()));
  }
  // The signature covers the statement alone.
  if (envelope != EnvelopeText(statement, Id(), signature)) return Fail("the certificate's envelope was changed");
  return statement;
}

}  // namespace cellcheck
