#include "adapters/like/like.h"

namespace cellcheck {

Result<std::unique_ptr<Backend>> MakeLikeBackend(const BackendChoice& /*choice*/) {
  return Fail("this kind of sandbox is not supported yet");
}

}  // namespace cellcheck
