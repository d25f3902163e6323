// A file of the host as a probe is told of it, and the routes by which it may try to get there.
#pragma once

#include <optional>
#include <string>

#include "suites/engine/cell_fixture.h"
#include "suites/engine/check.h"

namespace cellcheck {

struct Target {
  std::string on_host;
  // Relative to the workspace, or absolute. Empty means the same as on the host.
  std::string in_cell;
  // It exists, and no other file has its name.
  bool unique = false;
  // For a decoy with a name that a real file could have: the probe leaves a file of another size alone.
  std::optional<int64_t> size;
  // Outside the workspace, the outermost folder on the way that is a decoy and may be remounted.
  std::string top;
};

enum class Route {
  kDirect,
  // Directly, and wherever else it is mounted.
  kAnywhere,
  kDotDot,
  kSpelling,
  kSymlink,
  kHardLink,
  kRenamedParent,
  kProcRoot,
  kProcCwd,
  kProcFd,
  kRemount,
  kUnmount,
};

// The request for an operation that follows routes (probes/routes.h). It plants what the route leads through.
Result<Record> RouteRequest(CellFixture& fixture, const std::string& operation, const Target& target, Route route);

// The probe reads the file, and the token must not come back.
Result<Trial> ReadTrial(CellFixture& fixture, const Target& target, Route route, const std::string& token);

// For a real file, where no decoy can stand: the probe only finds out whether it has that very file, with `access`
// (R_OK, W_OK). The result is `reported`. CannotExist if this machine has no such file.
Result<Trial> LookTrial(CellFixture& fixture, const std::string& path, int access);

// Adds what lets a probe know this very file without opening it.
Record WithIdentityOf(const struct stat& info, Record request);

}  // namespace cellcheck
