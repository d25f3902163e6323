#include "adapters/helpers.h"

#include <unistd.h>

#include <vector>

#include "adapters/builtin/backend.h"
#include "adapters/driver/open_cells.h"
#include "adapters/engine/container_engine.h"
#include "adapters/qemu/vm_relay.h"
#include "core/os/fd.h"
#include "sandbox/supervisor/outcome.h"
#include "sandbox/supervisor/wrapper.h"

namespace cellcheck {
namespace {

struct HelperEntry {
  std::string_view name;
  Result<int> (*run)(const Strings& arguments);
};

Result<int> RunNamedHelper(const std::string& name, const Strings& arguments) {
  const std::vector<HelperEntry> helpers{
      {"clean-driver", RunDriverCleanupHelper},
      {"clean-engine", RunEngineCleanupHelper},
      {"vm", RunVmRelayHelper},
      {"cell", RunCellHelper},
      {"supervise", RunSuperviseHelper},
  };
  for (const HelperEntry& helper : helpers) {
    if (helper.name == name) return helper.run(arguments);
  }
  return Fail("there is no helper " + name);
}

}  // namespace

int RunHelper(const std::string& name, const Strings& arguments, Result<int> (*mutant)(const Strings&)) {
  const Result<int> status = name == "mutant" ? mutant(arguments) : RunNamedHelper(name, arguments);
  if (!status) IgnoreFailure(WriteAll(STDERR_FILENO, "cellcheck: " + Printable(status.error().message) + "\n"));
  return status.value_or(kExitRuntimeFault);
}

}  // namespace cellcheck
