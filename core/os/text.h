// Small operations on strings.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cellcheck {

using Strings = std::vector<std::string>;

// Leaves out empty parts.
Strings Split(std::string_view text, char separator);
std::string Join(const Strings& parts, std::string_view separator);
std::string_view Trim(std::string_view text);
std::string Lower(std::string_view text);
std::string Upper(std::string_view text);
std::string ReplaceAll(std::string text, std::string_view from, std::string_view to);
// One ReplaceAll for each pair, in order.
std::string ReplaceEach(std::string text, std::initializer_list<std::pair<const char*, const char*>> pairs);
bool Contains(std::string_view text, std::string_view part);
bool Has(const Strings& list, std::string_view item);
void Append(Strings& list, const Strings& more);

// What a function or a member gives for each element, in order.
auto MapEach(const auto& elements, const auto& map) {
  std::vector<std::decay_t<decltype(std::invoke(map, *std::begin(elements)))>> results;
  results.reserve(std::size(elements));
  for (const auto& element : elements) results.push_back(std::invoke(map, element));
  return results;
}

// The whole text must be the number.
std::optional<int64_t> ParseInteger(std::string_view text, int base = 10);
std::string Hex(std::string_view bytes);

// One word, or one line of words, that a POSIX shell reads back unchanged.
std::string ShellQuote(std::string_view word);
std::string ShellJoin(const Strings& words);

// Shell-style; `*` also matches `/` and `.`.
bool GlobMatches(const std::string& glob, const std::string& text);

// The candidate that `word` is most likely a typo of.
std::optional<std::string> Closest(std::string_view word, const Strings& candidates);
// `otherwise`, unless there is such a candidate to suggest.
std::string DidYouMean(std::string_view word, const Strings& candidates, const std::string& otherwise = "");

// Valid UTF-8 with no control, bidirectional or non-character code points: those and stray bytes become `\xNN`.
// Newlines and tabs are kept. Applying it twice changes nothing more.
std::string Printable(std::string_view bytes);

// The last bytes of a stream, in bounded memory.
class Tail {
 public:
  explicit Tail(size_t most) : most_(most) {}
  void Add(std::string_view bytes);
  const std::string& Text() const { return text_; }

 private:
  size_t most_;
  std::string text_;
};

}  // namespace cellcheck
