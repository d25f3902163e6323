#include "reports/views/inert.h"

#include "core/os/text.h"

namespace cellcheck {
namespace {

// GitHub's `##[`, Azure's `##vso[`, TeamCity's `##teamcity[`: each is obeyed anywhere in a line.
bool StartsHashCommand(std::string_view text) {
  if (!text.starts_with("##")) return false;
  const size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 2);
  return end != std::string_view::npos && text[end] == '[';
}

}  // namespace

std::string Inert(std::string_view bytes) {
  const std::string text = Printable(bytes);
  std::string inert;
  inert.reserve(text.size());
  // GitHub obeys `::` after leading space, Unicode's included.
  bool line_is_blank = true;
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(1)) {
    const bool command =
        (line_is_blank && rest.starts_with("::")) || StartsHashCommand(rest) || rest.starts_with("[[ATTACHMENT|");
    if (command) inert += "\\x" + Hex(rest.substr(0, 1));
    if (!command) inert += rest[0];
    const auto byte = static_cast<unsigned char>(rest[0]);
    line_is_blank = byte == '\n' || (line_is_blank && (byte <= ' ' || byte > 0x7f));
  }
  return inert;
}

std::string InertLine(std::string_view bytes) { return Inert(Join(Split(bytes, '\n'), " ")); }

}  // namespace cellcheck
