#include "adapters/compose/compose.h"

namespace cellcheck {

bool IsComposeLine(const Strings& /*words*/) { return false; }

Result<std::unique_ptr<Backend>> MakeComposeBackend(const BackendChoice& /*choice*/) {
  return Fail("this kind of sandbox is not supported yet");
}

}  // namespace cellcheck
