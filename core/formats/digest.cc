#include "core/formats/digest.h"

#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <array>
#include <memory>

#include "core/formats/base64.h"
#include "core/os/fd.h"
#include "core/os/text.h"

namespace cellcheck {
namespace {

std::string RawSha256(std::string_view bytes) {
  std::array<unsigned char, 32> digest{};
  EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
  return {digest.begin(), digest.end()};
}

}  // namespace

std::string Sha256(std::string_view bytes) { return "sha256:" + Hex(RawSha256(bytes)); }

std::string Hmac(std::string_view key, std::string_view bytes) {
  std::string code(32, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), reinterpret_cast<const unsigned char*>(bytes.data()),
           bytes.size(), reinterpret_cast<unsigned char*>(code.data()), nullptr) == nullptr)
    throw std::bad_alloc();
  return Hex(code);
}

bool SameSecret(std::string_view one, std::string_view other) {
  return one.size() == other.size() && CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

std::string IntegrityOf(std::string_view bytes) { return "sha256-" + ToBase64(RawSha256(bytes)); }

Result<std::string> Sha256OfParts(const std::function<Result<std::string>()>& next) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (EVP_DigestInit_ex(state.get(), EVP_sha256(), nullptr) != 1) return Fail("SHA-256 is not available");
  for (std::string part = TRY(next()); !part.empty(); part = TRY(next()))
    EVP_DigestUpdate(state.get(), part.data(), part.size());
  std::string digest(32, '\0');
  EVP_DigestFinal_ex(state.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return "sha256:" + Hex(digest);
}

Result<std::string> Sha256OfFile(const std::string& path) {
  const Fd file = TRY(Open(path, O_RDONLY));
  return Sha256OfParts([&] { return While(path, ReadSome(file.Get())); });
}

}  // namespace cellcheck
