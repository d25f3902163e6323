#include "adapters/wrap/wrap.h"

#include "adapters/wrap/line_backend.h"

namespace cellcheck {

Result<std::unique_ptr<Backend>> MakeWrapBackend(const BackendChoice& choice) {
  Deployment deployment{.line = TRY(While("--wrap", ParseRunLine(choice.launcher)))};
  return std::unique_ptr<Backend>(std::make_unique<LineBackend>("--wrap", std::move(deployment), choice));
}

}  // namespace cellcheck
