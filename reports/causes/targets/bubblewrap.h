// A `bwrap` command line, taken apart.
#pragma once

#include "core/os/result.h"
#include "reports/causes/remedy.h"

namespace cellcheck {

struct BubblewrapLine {
  // All up to bubblewrap's own name, as in {"sudo", "bwrap"}.
  Strings program;
  // Its options, and the commands that go in front of it for what it cannot do itself.
  Settings settings;
  // From the `--` on, if there is one.
  Strings command;

  Strings Words() const;
};

Result<BubblewrapLine> ParseBubblewrapLine(const Strings& words);

}  // namespace cellcheck
