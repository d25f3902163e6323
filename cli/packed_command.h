// A run's command, moved into a bundle with the files that it needs.
#pragma once

#include <string>

#include "cli/run_request.h"

namespace cellcheck {

struct PackedCommand {
  // A line of the shell, for someone who stands in the bundle.
  std::string line;
  // What it names and the bundle lacks, each with the reason.
  Strings not_included;
};

// Copies the files into the bundle's folder, which it makes. `included` are paths that the vendor adds.
Result<PackedCommand> PackCommand(RunRequest request, const Contract& contract, const Strings& included,
                                  const std::string& signing_key, const std::string& bundle);

}  // namespace cellcheck
