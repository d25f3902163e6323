#include "core/formats/base64.h"

#include <openssl/evp.h>

#include <algorithm>

namespace cellcheck {
namespace {

int Recode(decltype(EVP_EncodeBlock) block, std::string_view from, std::string& to) {
  return block(reinterpret_cast<unsigned char*>(to.data()), reinterpret_cast<const unsigned char*>(from.data()),
               static_cast<int>(from.size()));
}

}  // namespace

std::string ToBase64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(static_cast<size_t>(Recode(EVP_EncodeBlock, bytes, text)));
  return text;
}

std::string FromBase64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int padding = static_cast<int>(text.ends_with('=')) + static_cast<int>(text.ends_with("=="));
  bytes.resize(static_cast<size_t>(std::max(0, Recode(EVP_DecodeBlock, text, bytes) - padding)));
  return bytes;
}

}  // namespace cellcheck
