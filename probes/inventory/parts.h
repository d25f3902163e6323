// The parts of the inventory that are taken inside the cell. None changes anything, or opens a file of the host.
#pragma once

#include <sys/stat.h>

#include "core/os/result.h"
#include "core/wire/operations/inventory.h"

namespace cellcheck {

// What the harness left in the kit. There are none for a cell on another machine.
Result<InventoryQuestions> ReadInventoryQuestions();
// The harness's, or else those of the cell's own table.
Result<std::vector<MountQuestion>> MountsToSurvey(const InventoryQuestions& questions);
// Whether no other mount hides it. `top` is what lies at its path.
bool IsOnTop(const MountQuestion& mount, const struct stat& top);

// Which mounts are open to the job, where it can write, and its credential files and set-id programs.
Status ListMountContents(const InventoryRequest& request, const InventoryQuestions& questions, InsideView& view);
// Device nodes, and the paths of /proc and /sys that are usually masked.
Status ListKernelFiles(InsideView& view);
// Adds it to the devices, if it is one.
void NoteDevice(const std::string& path, const struct stat& info, InsideView& view);
// The names in the job's environment, and the secrets of each other process that it can see.
Status ListVariables(InsideView& view);

}  // namespace cellcheck
