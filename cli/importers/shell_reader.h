// The simple commands of a shell script, with their words expanded. Nothing is run.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

// What only a run of the script could tell stands between these two in a word, as "$NAME" or "$(PROGRAM)".
inline constexpr char kUnknownStart = '\x01';
inline constexpr char kUnknownEnd = '\x02';

struct ShellCommand {
  Strings words;
  // Where the script is when it runs the command.
  std::string folder;
  // The variables in it whose value depends on a condition. Every branch was taken, in order.
  Strings conditional;
};

// `path` is the script's, for `$0`. A variable that it does not set is the caller's, unless its name is a secret's.
Result<std::vector<ShellCommand>> ReadShellCommands(std::string_view script, const std::string& path);

}  // namespace cellcheck
