#include "core/formats/decode.h"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <memory>

namespace cellcheck {
namespace {

// Without a mark, the first character is taken to be ASCII, as YAML's own rule has it.
const char* EncodingOf(std::string_view bytes) {
  const auto zero = [&](size_t at) { return at < bytes.size() && bytes[at] == '\0'; };
  if (zero(0) && zero(1)) return "UTF-32BE";
  if (zero(2) && zero(3)) return "UTF-32LE";
  if (bytes.starts_with("\xfe\xff") || zero(0)) return "UTF-16BE";
  if (bytes.starts_with("\xff\xfe") || zero(1)) return "UTF-16LE";
  return "UTF-8";
}

// False if it stopped at a bad sequence; `text` then holds what came before.
bool ConvertToUtf8(const char* encoding, std::string_view bytes, std::string& text) {
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(opened) == -1) return false;
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  char* in = const_cast<char*>(bytes.data());
  size_t in_left = bytes.size();
  while (in_left > 0) {
    std::array<char, 4096> buffer{};
    char* out = buffer.data();
    size_t out_left = buffer.size();
    const bool stopped = iconv(opened, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) && errno != E2BIG;
    text.append(buffer.data(), out);
    if (stopped) return false;
  }
  return true;
}

std::string WithPlainNewlines(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) != "\r\n") plain += text[i] == '\r' ? '\n' : text[i];
  }
  return plain;
}

}  // namespace

Result<std::string> DecodeText(std::string_view bytes, const std::string& file_name) {
  const char* encoding = EncodingOf(bytes);
  std::string text;
  const bool whole = ConvertToUtf8(encoding, bytes, text);
  while (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  text = WithPlainNewlines(text);
  const auto control = std::find_if(text.begin(), text.end(),
                                    [](unsigned char byte) { return byte < ' ' && byte != '\n' && byte != '\t'; });
  if (whole && control == text.end()) return text;
  const std::string fault = control == text.end()
                                ? fmt::format("the text is not valid {}; save the file as UTF-8", encoding)
                                : fmt::format("a control character (0x{:02x}) in what should be text", *control);
  return Fail(fmt::format("{}:{}: {}", file_name, 1 + std::count(text.begin(), control, '\n'), fault));
}

}  // namespace cellcheck
