#include "adapters/agents/agent.h"

namespace cellcheck {

Result<std::unique_ptr<Backend>> MakeAgentBackend(const BackendChoice& /*choice*/) {
  return Fail("this kind of sandbox is not supported yet");
}

}  // namespace cellcheck
