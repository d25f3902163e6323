#include "adapters/helpers.h"

#include <unistd.h>

#include <map>

#include "adapters/builtin/backend.h"
#include "adapters/driver/driver.h"
#include "adapters/engine/container_engine.h"
#include "adapters/qemu/guest.h"
#include "core/os/fd.h"
#include "sandbox/supervisor/outcome.h"
#include "sandbox/supervisor/wrapper.h"

namespace cellcheck {
int RunHelper(const std::string& name, const Strings& arguments, Result<int> (*mutant)(const Strings&)) {
  const std::map<std::string, Result<int> (*)(const Strings&)> helpers{
      {"clean-driver", RunDriverCleanupHelper},
      {"clean-engine", RunEngineCleanupHelper},
      {"vm", RunVmRelayHelper},
      {"cell", RunCellHelper},
      {"supervise", RunSuperviseHelper},
      {"mutant", mutant},
  };
  const Result<int> status = helpers.contains(name) ? helpers.at(name)(arguments) : Fail("there is no helper " + name);
  if (!status) IgnoreFailure(WriteAll(STDERR_FILENO, "cellcheck: " + Printable(status.error().message) + "\n"));
  return status.value_or(kExitRuntimeFault);
}

}  // namespace cellcheck
