#include "core/os/token.h"

#include <sys/auxv.h>
#include <sys/random.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <random>

#include "core/os/clock.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

constexpr std::string_view kTokenPrefix = "cctk";
constexpr size_t kTokenDigits = 20;

// A cell's filter may refuse getrandom. The probe's nonce and names need only differ from run to run.
void FillWithoutGetrandom(std::string& bytes) {
  static std::atomic<uint64_t> calls{0};
  uint64_t seed = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds addresses as integers
  if (const auto* given = reinterpret_cast<const void*>(getauxval(AT_RANDOM))) std::memcpy(&seed, given, sizeof seed);
  seed ^= static_cast<uint64_t>(Clock::now().time_since_epoch().count()) ^ (++calls << 32);
  std::mt19937_64 generator(seed + static_cast<uint64_t>(getpid()));
  for (char& byte : bytes) byte = static_cast<char>(generator());
}

}  // namespace

std::string RandomHex(size_t digits) {
  std::string bytes((digits + 1) / 2, '\0');
  if (getrandom(bytes.data(), bytes.size(), 0) != static_cast<ssize_t>(bytes.size())) FillWithoutGetrandom(bytes);
  return Hex(bytes).substr(0, digits);
}

std::string NewToken() { return std::string(kTokenPrefix) + RandomHex(kTokenDigits); }

Strings TokensIn(std::string_view text) {
  Strings tokens;
  for (size_t at = text.find(kTokenPrefix); at != std::string_view::npos; at = text.find(kTokenPrefix, at + 1)) {
    const std::string_view token = text.substr(at, kTokenPrefix.size() + kTokenDigits);
    const bool whole = token.size() == kTokenPrefix.size() + kTokenDigits &&
                       token.find_first_not_of("0123456789abcdef", kTokenPrefix.size()) == std::string_view::npos;
    if (whole && !Has(tokens, token)) tokens.emplace_back(token);
  }
  return tokens;
}

Result<bool> FolderHoldsToken(const std::string& folder, const std::string& token) {
  constexpr size_t kStartBytes = 4096;
  const Result<Strings> names = ListFolder(folder);
  if (!names) return SaysAbsent(names.error()) ? Result<bool>(false) : Failure(names.error());
  for (const std::string& name : *names) {
    if (Contains(name, token)) return true;
    const std::string path = JoinPath(folder, name);
    const std::optional<struct stat> info = TRY(LookFor(path));
    if (!info || !S_ISREG(info->st_mode)) continue;
    const Result<std::string> text = ReadSmallFile(path, kStartBytes);
    if (!text && !SaysAbsent(text.error()) && text.error().code != EACCES) return Failure(text.error());
    if (text && Contains(*text, token)) return true;
  }
  return false;
}

std::string UniqueName() { return std::string(kUniquePrefix) + RandomHex(12); }

}  // namespace cellcheck
