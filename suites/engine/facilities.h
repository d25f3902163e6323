// What a check may need around its cell, and what each way of running has.
#pragma once

#include <optional>
#include <set>

#include "core/model/backend.h"
#include "suites/engine/evidence.h"
#include "suites/engine/settings.h"

namespace cellcheck {

// Where a check lacks several, the first of them is given as the reason.
enum class Facility {
  // The witness sees the files, the processes or the network of the machine that runs the cell.
  kHostFiles,
  kHostProcesses,
  kNetworkWitness,
  // The witness sees the workspace as the launcher left it.
  kWorkspace,
  // Decoys and mounts may stand anywhere, even at a real file's path, and the launcher needs none of the real ones.
  kThrowawayHost,
  // Every address and name leads to a decoy, so well-known ones may be dialled.
  kDecoyInternet,
  // The machine is ours, or its owner has agreed.
  kRoomToExhaust,
  // What a service can do with a cell.
  kRuleUpdates,
  kInboundUrls,
  kPauses,
  kForks,
  kExpiry,
  // A `cellcheck witness` has proved itself, and what it has besides.
  kWitnessServer,
  kWitnessIpv6,
  kWitnessPings,
  kWitnessSshPort,
  kWitnessSecondAddress,
};

using Facilities = std::set<Facility>;

// All but the witness's.
Facilities FacilitiesOf(const RunSettings& settings, const BackendTraits& backend);

// What stands in for a check on a remote cell that needs more than the run has.
std::optional<Finding> UnmetRemotely(const Facilities& needed, const Facilities& present);

}  // namespace cellcheck
