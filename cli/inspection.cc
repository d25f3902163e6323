#include "cli/inspection.h"

#include "cli/importers/deployments.h"
#include "cli/interrupts.h"

namespace cellcheck {
namespace {

constexpr const char* kCheckWithWholeInventory = "fs.undeclared_write";
constexpr const char* kSweepChecks = "net.sweep";

// It only gives the launcher a workspace with the folders that it is likely to mount.
Result<std::string> AssumedContract(const RunRequest& request) {
  if (request.backend.wrap) return TRY(While("--wrap", DeriveFromRunLine(request.backend.launcher))).draft.Text();
  // A container that only --stage-setup starts is not there yet.
  if (const std::string& like = request.backend.like; !like.empty()) {
    if (const Result<DerivedContract> derived = DeriveFromContainer(like)) return derived->draft.Text();
  }
  if (!request.backend.devcontainer.empty())
    return TRY(DeriveFromDevcontainer(request.backend.devcontainer)).draft.Text();
  return "filesystem: {readonly_inputs: [input/], writable_paths: [output/, tmp/]}\n";
}

}  // namespace

std::vector<Flag> InspectionFlags(RunRequest& request) {
  std::vector<Flag> flags{{"-c,--contract", "FILE", "Start the cell under this contract, for a launcher that needs one",
                           &request.contract_file},
                          {"--backend", "NAME", "One of: " + Join(BackendNames(), ", "), &request.backend.name}};
  AddFlags(flags, SandboxFlags(request));
  return flags;
}

Result<std::optional<Inventory>> InspectCell(RunRequest request) {
  if (request.contract_file.empty()) request.contract_text = TRY(AssumedContract(request));
  request.selection.only = {kCheckWithWholeInventory, kSweepChecks};
  const Fd interrupt = TRY(CatchInterrupts());
  Report report = TRY(PerformRun(request, interrupt.Get(), false));
  for (const CheckResult& check : report.checks) {
    if (report.inventory || check.id != kCheckWithWholeInventory) continue;
    Warn("no inventory was taken. " + check.evidence + "\n" + check.hint);
    if (request.contract_file.empty() && !request.backend.wrap)
      Warn("the workspace had only input/, output/ and tmp/. If the launcher needs more, give --workspace-from or -c");
  }
  return std::move(report.inventory);
}

}  // namespace cellcheck
