#include "adapters/devcontainer/devcontainer.h"

namespace cellcheck {

Result<std::unique_ptr<Backend>> MakeDevcontainerBackend(const BackendChoice& /*choice*/) {
  return Fail("this kind of sandbox is not supported yet");
}

}  // namespace cellcheck
