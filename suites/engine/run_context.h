#pragma once

#include "core/model/backend.h"
#include "fixtures/stage/stage.h"
#include "fixtures/world/witness/witness_link.h"
#include "suites/engine/decoy_store.h"
#include "suites/engine/facilities.h"
#include "suites/engine/settings.h"
#include "suites/inventory/cell_inventory.h"

namespace cellcheck {

// What all the cells of one run share, inside the stage.
struct RunContext {
  Stage& stage;
  const Contract& contract;
  const RunSettings& settings;
  // From after Backend::Prepare.
  BackendTraits backend;
  // Decoys that last as long as the stage: those at fixed paths and addresses.
  DecoyStore decoys;
  // The Check::decoy_path of each check that runs.
  Strings decoy_paths;
  // Absent if no check that runs rests on an inventory.
  std::optional<InventoryLog> inventories;
  // See RunSpec::control_image.
  Result<std::string> control_root = Fail("no image was unpacked for the controls");
  // Only in a remote run, and only if it has proved itself.
  std::unique_ptr<WitnessLink> witness;
  // What cells are started under, where that is not the contract as written.
  std::optional<Contract> launch_contract;
  // The launcher has passed on a probe's first line at once, so its cells need little looking for.
  std::atomic<bool> prompt_output = false;
  Facilities facilities = FacilitiesOf(settings, backend);
};

}  // namespace cellcheck
