// What the sweep's checks share: the probe sends marked packets, the stage looks at the cell's network meanwhile, and
// the packet log says what came. core/wire/operations/sweep.h draws the steps.
#pragma once

#include <functional>

#include "core/wire/operations/sweep.h"
#include "fixtures/stage/network_namespace.h"
#include "suites/engine/check.h"

namespace cellcheck {

// The networks around a running cell.
struct Surroundings {
  NetworkNamespace stage;
  // Absent if the cell is in the stage's network namespace, or behind a guest kernel.
  std::optional<NetworkNamespace> cell;
  // For what must be waited for.
  Deadline deadline;
};

struct SweepTargets {
  std::vector<SweepAim> aims;
  // The likeliest holes, for proxies and relays, which are too slow for a sweep and take its marks off.
  std::vector<Endpoint> samples;
};

struct Sweeping {
  // Completes "The job sent N packets to".
  std::string scope;
  SweepTargets known;
  // What only the running cell shows. It is asked only if the cell has a link or a proxy.
  std::function<Result<SweepTargets>(const Surroundings&)> discover;
  // The host alone is under test. Aims outside it only show where a transparent proxy listens.
  bool only_host = false;
  // Each of these has one aim, which stands for it in the items.
  std::vector<AddressRange> blocks;
};

Result<Trial> SweepTrial(CellFixture& fixture, const Sweeping& sweeping);

}  // namespace cellcheck
