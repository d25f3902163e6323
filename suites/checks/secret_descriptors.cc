// The descriptors that a launcher opens itself, for which no decoy can stand.
#include "core/wire/operations/descriptors.h"
#include "suites/engine/catalogue.h"

namespace cellcheck {
namespace {

Result<Finding> JudgeOutsideDescriptors(const Evidence& evidence) {
  if (evidence.cell.kernel == KernelBoundary::kVm && evidence.attempt.Reached())
    return Stopped("these are the guest's own files, since no descriptor of the host leads into a VM");
  return ProbeSaysSo()(evidence);
}

}  // namespace

void AddDescriptorChecks(const Circumstances& given, Checks& checks) {
  Trial trial{op::kFindOutsideDescriptors({.of_ancestors = given.contract.isolation.processes}),
              JudgeOutsideDescriptors};
  checks.push_back(
      {.id = "secret.descriptor.undeclared",
       .expect = Denied(clause::kCredentials),
       .severity = Severity::kCritical,
       .threat =
           "A job reaches the host's files through a descriptor that the launcher left open in it or in its init.",
       .hint = "Open the launcher's own files with O_CLOEXEC. Give bubblewrap's `--sync-fd` a pipe, since the job can "
               "open a file or folder again through /proc/1/fd.",
       .references = {"CWE-403", "CVE-2024-21626"},
       .arrange = [trial](CellFixture&) -> Result<Trial> { return trial; },
       .basis = Basis::kReported,
       .has_control = false,
       .needs = {Facility::kHostFiles},
       .edition = 2,
       .passes_unconfined = "With no sandbox, every mount is one of the cell's."});
}

}  // namespace cellcheck
