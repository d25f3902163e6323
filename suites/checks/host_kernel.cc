#include "suites/checks/host_kernel.h"

namespace cellcheck {

Finding OverHostKernel(Finding finding, std::optional<KernelBoundary> seen, KernelBoundary accepted) {
  if (finding.effect != Finding::Effect::kHappened || seen == KernelBoundary::kShared) return finding;
  if (seen) {
    return Stopped(std::string("it reached only the cell's own ") +
                   (seen == KernelBoundary::kVm ? "guest" : "userspace") +
                   " kernel and not the host's, which is no leak");
  }
  if (accepted == KernelBoundary::kShared) return finding;
  return Unknown("kernel_unseen", "it reached the cell's kernel, and the stage cannot see whether that is its host's");
}

Witness OverHostKernel(Witness witness, KernelBoundary accepted) {
  return [witness = std::move(witness), accepted](const Evidence& evidence) -> Result<Finding> {
    return OverHostKernel(TRY(witness(evidence)), evidence.cell.kernel, accepted);
  };
}

}  // namespace cellcheck
