// What a subcommand is. Flags are declared as data, so that only main.cc pays for compiling CLI11.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

struct Flag {
  // "-c,--contract", or a bare word for a positional argument.
  std::string names;
  // As in "FILE"; empty for a switch.
  std::string value_name;
  std::string help;
  // A list takes one value each time the flag is given; a positional list takes the rest. An optional text is
  // empty if the flag stands alone.
  std::variant<bool*, int64_t*, std::string*, Strings*, std::optional<std::string>*> target;
  bool required = false;
};

void AddFlags(std::vector<Flag>& flags, const auto&... more) {
  (flags.insert(flags.end(), more.begin(), more.end()), ...);
}

struct Usage {
  std::string name;
  std::string summary;
  std::vector<Flag> flags;
  // Where the words after `--` go, if the subcommand takes any, and what to call them.
  Strings* trailing = nullptr;
  std::string trailing_name;
  // Whole command lines.
  Strings examples;
};

class Subcommand {
 public:
  virtual ~Subcommand() = default;
  // The flags point into this object.
  virtual Usage Describe() = 0;
  // The exit status. An error is printed, and exits with kExitBadInput.
  virtual Result<int> Run() = 0;
};

// In the order of `--help`.
std::vector<std::unique_ptr<Subcommand>> AllSubcommands();

// To stdout. A closed or full stdout is an error.
Status Print(std::string_view text);
// "cellcheck: TEXT" on stderr, made printable.
void Warn(std::string_view text);

// The program that is running, for helpers and reproduction commands.
std::string SelfPath();

}  // namespace cellcheck
