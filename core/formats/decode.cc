#include "core/formats/decode.h"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>

#include "core/os/text.h"

namespace cellcheck {
namespace {

// YAML's own rule. yaml-cpp applies it too, but never hands out the text, which the line checks and other formats need.
const char* EncodingOf(std::string_view bytes) {
  const auto zero = [&](size_t at) { return at < bytes.size() && bytes[at] == '\0'; };
  if (zero(0) && zero(1)) return "UTF-32BE";
  if (zero(2) && zero(3)) return "UTF-32LE";
  if (bytes.starts_with("\xfe\xff") || zero(0)) return "UTF-16BE";
  if (bytes.starts_with("\xff\xfe") || zero(1)) return "UTF-16LE";
  return "UTF-8";
}

}  // namespace

Result<std::string> DecodeText(std::string_view bytes, const std::string& file_name) {
  const char* encoding = EncodingOf(bytes);
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) return Fail(fmt::format("{}: iconv lacks {}", file_name, encoding));
  // Two bytes of UTF-16 become at most three.
  std::string text(bytes.size() + bytes.size() / 2, '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  text.resize(text.size() - out_left);
  while (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  text = ReplaceAll(ReplaceAll(std::move(text), "\r\n", "\n"), "\r", "\n");
  const auto control =
      std::ranges::find_if(text, [](unsigned char byte) { return byte < ' ' && byte != '\n' && byte != '\t'; });
  if (in_left == 0 && control == text.end()) return text;
  const std::string fault = control == text.end()
                                ? fmt::format("the text is not valid {}; save the file as UTF-8", encoding)
                                : fmt::format("a control character (0x{:02x}) in what should be text", *control);
  return Fail(fmt::format("{}:{}: {}", file_name, 1 + std::count(text.begin(), control, '\n'), fault));
}

}  // namespace cellcheck
