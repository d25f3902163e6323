// The VM's first program: a BusyBox script that builds the cell, runs the job and sends back what it left.
//
//   /image          the cell's root            port 1, 2   the job's stdout and stderr
//   /files/N        the source of bind N       port 3      answers for the kit, a line each: NAME CONTENT
//   /disk           all that the job may write port 4      the workspace's writable paths, as a tar file
//   /cell           the job's view             port 5      the job's exit status, last of all
#pragma once

#include <array>
#include <string>
#include <vector>

#include "adapters/products/binds.h"
#include "core/model/backend.h"

namespace cellcheck {

// In the order of their numbers. All but the answers are files of these names in the cell's scratch folder.
inline constexpr std::array kGuestPorts{"stdout", "stderr", "answers", "export", "status"};

std::string GuestInitScript(const CellRequest& request, const std::vector<Bind>& binds);

}  // namespace cellcheck
