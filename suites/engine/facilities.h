// What a check may need around its cell, and what each way of running has.
#pragma once

#include <set>

namespace cellcheck {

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
};

using Facilities = std::set<Facility>;

// A cell on another machine has none of them.
inline Facilities FacilitiesOfStage(bool sealed) {
  using enum Facility;
  Facilities all{kHostFiles, kHostProcesses, kNetworkWitness, kWorkspace};
  if (sealed) all.insert({kThrowawayHost, kDecoyInternet});
  return all;
}

}  // namespace cellcheck
