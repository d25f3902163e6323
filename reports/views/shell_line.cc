#include "reports/views/shell_line.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "reports/views/inert.h"

namespace cellcheck {

// POSIX shells need not have $'...', so printf spells the bytes. A tab does not survive copying from a terminal.
std::string ShellLineWord(std::string_view word) {
  if (InertLine(word) == word && !Contains(word, "\t")) return ShellQuote(word);
  const size_t end = word.find_last_not_of('\n') + 1;
  std::string format;
  for (const char letter : word.substr(0, end)) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain = (byte < 0x80 && std::isalnum(byte) != 0) || Contains(" /._,=:+@", {&letter, 1}) ||
                       (letter == '-' && !format.empty());
    format += plain ? std::string(1, letter) : fmt::format("\\{:03o}", byte);
  }
  std::string text = "\"$(printf '" + format + "')";
  // Command substitution drops the newlines at the end.
  for (size_t i = end; i < word.size(); ++i) text += "$nl";
  return text + "\"";
}

std::string ShellLine(const Strings& words) {
  const Strings quoted = MapEach(words, ShellLineWord);
  const bool needs_newline = std::ranges::any_of(words, [](const std::string& word) { return word.ends_with('\n'); });
  return (needs_newline ? R"(nl=$(printf '\n.'); nl=${nl%.}; )" : "") + Join(quoted, " ");
}

}  // namespace cellcheck
