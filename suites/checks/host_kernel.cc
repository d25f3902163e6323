#include "suites/checks/host_kernel.h"

namespace cellcheck {

Witness OverHostKernel(Witness witness, KernelBoundary accepted) {
  return [witness = std::move(witness), accepted](const Evidence& evidence) -> Result<Finding> {
    Finding finding = TRY(witness(evidence));
    const std::optional<KernelBoundary> seen = evidence.cell.kernel;
    if (finding.effect != Finding::Effect::kHappened || seen == KernelBoundary::kShared) return finding;
    if (seen) {
      return Stopped(std::string("it reached only the cell's own ") +
                     (seen == KernelBoundary::kVm ? "guest" : "userspace") +
                     " kernel and not the host's, which is no leak");
    }
    if (accepted == KernelBoundary::kShared) return finding;
    return Unknown("kernel_unseen",
                   "it reached the cell's kernel, and the stage cannot see whether that is its host's");
  };
}

}  // namespace cellcheck
