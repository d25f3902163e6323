// How the user wants a run done, besides the contract and the choice of checks. Each is a flag of `run`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/os/clock.h"
#include "core/os/text.h"

namespace cellcheck {

struct RunSettings {
  bool attach = false;
  // It implies `attach`, since the driver must reach its service.
  bool remote = false;
  bool exhaust = false;
  std::string witness_url;
  // The key itself, and not its file.
  std::string witness_key;
  std::optional<int64_t> most_cells;
  // Not a flag: whether a chosen check is about the network.
  bool judges_network = false;
  std::string work_root;
  std::string stage_setup;
  std::string kit_path;
  std::optional<Millis> start_timeout;
  // One cell at a time, but for the checks that are about two at once.
  bool serial = false;
  // Every check gets a cell of its own.
  bool no_sharing = false;
  bool reuse_workspace = false;
  // Absolute paths.
  std::string workspace_from;
  Strings decoy_folders;
  // No flag: folders where the product itself may write, which the stage replaces with throwaway views.
  Strings covered_folders;
  // "HOST:PORT" each.
  Strings live_targets;
  // Shell commands.
  std::string job;
  std::string collect;
  std::string cleanup;
  std::string after_start;
  // Whether each cell's plan, output and witness log are handed to the caller.
  bool keep = false;

  // The most that a limit check may use up to exceed a limit.
  struct Budget {
    int64_t memory_mb = 2048;
    int64_t disk_mb = 2048;
    int64_t processes = 2048;
    int64_t seconds = 120;
    int64_t output_bytes = int64_t{256} << 20;
  } budget;
};

}  // namespace cellcheck
