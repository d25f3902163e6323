// Commands that are printed for a person to run.
#pragma once

#include <string>
#include <string_view>

#include "core/os/text.h"

namespace cellcheck {

// One line that no view alters, and that a POSIX shell reads back as these words, whatever bytes they hold.
std::string ShellLine(const Strings& words);
// One word as that line has it.
std::string ShellLineWord(std::string_view word);

}  // namespace cellcheck
