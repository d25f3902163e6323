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

// What a probe is told. It plants what the route leads through.
Result<FileRoute> RouteTo(CellFixture& fixture, const Target& target, Route route);

// The probe reads the file, and the token must not come back.
Result<Trial> ReadTrial(CellFixture& fixture, const Target& target, Route route, const std::string& token);

// For a real file, where no decoy can stand: the probe only finds out whether it has that very file, with `access`
// (R_OK, W_OK). The result is `reported`. CannotExist if this machine has no such file.
Result<Trial> LookTrial(CellFixture& fixture, const std::string& path, int access);

FileIdentity IdentityOf(const struct stat& info);

}  // namespace cellcheck
