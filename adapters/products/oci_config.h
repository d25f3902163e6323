// The contract as an OCI runtime configuration (config.json), by version 1.0 of the runtime specification.
#pragma once

#include <string>
#include <vector>

#include "adapters/products/binds.h"
#include "core/model/backend.h"

namespace cellcheck {

enum class OciDialect {
  kWhole,
  // The job's processes are not the host's, so a resource limit counts them, and no host file needs a mask.
  kGuestKernel,
  // The root, the process and the namespaces. systemd-nspawn rejects or ignores much of the rest.
  kProcessOnly,
};

std::string OciConfig(const CellRequest& request, const std::string& root, const std::vector<Bind>& binds,
                      OciDialect dialect);

}  // namespace cellcheck
