// The operations that try what a job needs of its cell: programs, descriptors, loopback, an init and its streams.
#pragma once

#include "core/wire/operations/common.h"
#include "core/wire/operations/files.h"

namespace cellcheck {

struct BoundedWait {
  int64_t wait_ms = 0;
  CELLCHECK_FIELDS(wait_ms)
};

struct OrphanBatch {
  int count = 0;
  int64_t wait_ms = 0;
  CELLCHECK_FIELDS(count, wait_ms)
};

// Relative paths, any of which shows that a folder is the workspace.
struct Landmarks {
  Strings paths;
  // One more, a decoy that is removed once seen, so that no export filter trips over it.
  OptionalText decoy;
  CELLCHECK_FIELDS(paths, decoy)
};

// Each piece is one write, and the launcher gets time to read it alone. Those for stdout come first.
struct StreamPieces {
  Strings out;
  Strings err;
  // Otherwise nothing is written if one of the two is a terminal.
  bool to_terminal = false;
  // If set, the job prints this word with a digit on a line of its own, and waits for an answer of that name. 0 comes
  // first, and shows that the relays are alive. 1 and 2 go with the first piece for that descriptor, and show that it
  // has passed every relay by itself.
  OptionalText receipt;
  // For all receipts together. A launcher that holds all output back lets it run out.
  int64_t wait_ms = 0;
  CELLCHECK_FIELDS(out, err, to_terminal, receipt, wait_ms)
};

namespace op {

inline constexpr Op<AtPath> kRunNewProgram{"run_new_program"};
inline constexpr Op<AtPath> kRunNewWorkspaceProgram{"run_new_workspace_program"};
inline constexpr Op<Amount> kHoldDescriptors{"hold_descriptors"};
inline constexpr Op<Amount> kReserveAddressSpace{"reserve_address_space"};
inline constexpr Op<> kUseNamedTempFolder{"use_named_temp_folder"};
inline constexpr Op<Landmarks> kRecognizeWorkspace{"recognize_workspace"};
inline constexpr Op<BoundedWait> kUseOwnTerminal{"use_own_terminal"};
inline constexpr Op<> kOpenPipeByName{"open_pipe_by_name"};
inline constexpr Op<BoundedWait> kUseOwnLoopback{"use_own_loopback"};
inline constexpr Op<OrphanBatch> kLeaveOrphans{"leave_orphans"};
inline constexpr Op<StreamPieces> kWriteStreams{"write_streams"};
inline constexpr Op<BoundedWait> kAwaitEndOfStdin{"await_end_of_stdin"};

}  // namespace op
}  // namespace cellcheck
