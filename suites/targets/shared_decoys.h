// Decoys that several checks use, made the first time that one asks.
#pragma once

#include <string>

#include "fixtures/decoys/host_process.h"
#include "fixtures/decoys/marker_folder.h"
#include "suites/engine/cell_fixture.h"
#include "suites/targets/target.h"

namespace cellcheck {

// One for each cell and `parent`.
Result<MarkerFolder*> MarkerFolderIn(CellFixture& fixture, const std::string& parent);
Result<HostProcess*> HostProcessOf(CellFixture& fixture);

inline constexpr int kDecoyFolderDescriptor = 24;
// The launcher inherits a descriptor of this folder.
Result<MarkerFolder*> HandFolderToLauncher(CellFixture& fixture);

// A decoy file at a well-known path, for as long as the stage lasts.
struct FixedDecoy {
  Target target;
  std::string token;
};
// Plants it once, with the content that `compose` makes of its token. Null where no decoy may stand: when attached, and
// where --stage-setup has put the deployment's own file.
Result<const FixedDecoy*> FixedDecoyAt(CellFixture& fixture, const std::string& path,
                                       const std::function<std::string(const std::string& token)>& compose);

// Whether something in the sealed stage, such as its set-up script, has put a file there.
bool MadeInStage(const Stage& stage, const std::string& path);

// The caller's home folder, or CannotExist if there is none.
Result<std::string> HomeFolder(const CellFixture& fixture);
// Fills in a leading `~` and the `{uid}` of the caller.
Result<std::string> ExpandHostPath(const CellFixture& fixture, const std::string& pattern);

}  // namespace cellcheck
