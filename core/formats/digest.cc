#include "core/formats/digest.h"

#include <fcntl.h>
#include <openssl/evp.h>

#include <array>
#include <memory>

#include "core/formats/base64.h"
#include "core/os/fd.h"
#include "core/os/text.h"

namespace cellcheck {
namespace {

class Sha256Stream {
 public:
  Sha256Stream() { EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr); }
  void Add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }
  std::string Finish() { return "sha256:" + Hex(FinishAsBytes()); }
  std::string FinishAsBytes() {
    std::array<unsigned char, 32> digest{};
    EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr);
    return {digest.begin(), digest.end()};
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

std::string Sha256(std::string_view bytes) {
  Sha256Stream stream;
  stream.Add(bytes);
  return stream.Finish();
}

std::string IntegrityOf(std::string_view bytes) {
  Sha256Stream stream;
  stream.Add(bytes);
  return "sha256-" + ToBase64(stream.FinishAsBytes());
}

Result<std::string> Sha256OfFile(const std::string& path) {
  const Fd file = TRY(Open(path, O_RDONLY));
  Sha256Stream stream;
  while (true) {
    const std::string part = TRY(While(path, ReadSome(file.Get())));
    if (part.empty()) return stream.Finish();
    stream.Add(part);
  }
}

}  // namespace cellcheck
