// A `docker compose run` or `docker-compose run` command line, taken apart.
#pragma once

#include <string>
#include <vector>

#include "adapters/wrap/run_line.h"
#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

struct ComposeLine {
  // The Docker client that reaches the same engine: a prefix such as `sudo`, the program and its global options.
  Strings client;
  // The program, if it is `docker-compose` and not the client's plugin.
  std::string standalone;
  // Compose's own options, such as `--file`, and those of `run`.
  std::vector<RunOption> options;
  std::vector<RunOption> run_options;
  std::string service;

  // The words that start Compose on the engine that this Docker client reaches.
  Strings Program(const Strings& engine_client) const;
  // The values of one of Compose's own options.
  Strings Values(const std::string& name) const;
};

bool IsComposeLine(const Strings& words);
Result<ComposeLine> ParseComposeLine(const Strings& words);

// A line for these files, with the plugin if it is installed and else with `docker-compose`.
Result<ComposeLine> LineForInstalledCompose(const Strings& files, const std::string& service);

}  // namespace cellcheck
