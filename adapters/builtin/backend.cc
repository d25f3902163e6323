#include "adapters/builtin/backend.h"

#include "core/contract/image_reference.h"
#include "core/model/version.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "sandbox/cell/cell.h"
#include "sandbox/cell/channel.h"
#include "sandbox/cell/steered_cell.h"
#include "sandbox/steps.h"

namespace cellcheck {

BackendTraits BuiltinBackend::Traits() const {
  BackendTraits traits{.name = "builtin", .version = kVersion, .program = self_};
  traits.updates_rules = true;
  traits.needs_pilot = false;
  traits.limits_need_no_cgroup = true;
  traits.launcher = Launcher::kSandboxes;
  traits.runs_image = !image_.root.empty();
  traits.image_digest = image_.digest;
  if (!image_.digest.empty()) traits.contract_image_digests = {image_.digest};
  if (!self_.empty() && !traits.runs_image)
    traits.ignores_image = "`builtin` fetches no image; it takes a local folder or archive";
  return traits;
}

Status BuiltinBackend::Prepare(const BackendContext& context) {
  self_ = context.self;
  TRY(CheckClausesSupported(Enforced(context.contract)));
  const ImageReference image = ImageReference::Parse(context.contract.image.value_or(""));
  if (image.IsPath()) image_ = TRY(LoadImageFile(image.location, image.digest, JoinPath(context.scratch, "image")));
  return {};
}

Result<std::unique_ptr<Cell>> BuiltinBackend::Start(const CellRequest& request) {
  Policy policy = TRY(PolicyOf(request));
  CellRequest launch = request;
  std::pair<Fd, Fd> control;
  if (policy.gateway.Needed()) {
    control = TRY(MakeChannel());
    TRY(SetNonBlocking(control.first.Get()));
    int& number = policy.gateway.control_descriptor = 3;
    for (const auto& [ours, taken] : request.spawn.descriptors) number = std::max(number, taken + 1);
    launch.spawn.descriptors.emplace_back(control.second.Get(), number);
  }
  const std::string file = JoinPath(request.scratch, "policy");
  TRY(CreateFile(file, PolicyToText(policy), 0600));
  launch.spawn.keep_capabilities = !policy.user_namespace;
  Command helper{.argv = {self_, "internal"}};
  Append(helper.argv, Helper(launch.spawn));
  helper.argv.push_back(file);
  return MakeSteeredCell(TRY(StartProcessCell(launch, std::move(helper), 1s)), std::move(control.first));
}

Result<Policy> BuiltinBackend::PolicyOf(const CellRequest& request) const {
  const CellPlaces places{.workspace = request.workspace,
                          .output = request.workspace,
                          .home = FindVariable(request.environment, "HOME").value_or("/"),
                          .kit = request.kit,
                          .kit_in_cell = request.kit_in_cell,
                          .root = image_.root};
  Policy policy = TRY(PolicyFor(Enforced(request.contract), places, request.command));
  policy.supervisor.record = {request.result_file, request.run_id, image_.digest};
  return policy;
}

std::unique_ptr<Backend> MakeBuiltinBackend() { return std::make_unique<BuiltinBackend>(); }

Result<int> RunRecordedCell(const Policy& policy, const Steps& steps) {
  const JobOutcome outcome = RunCell(policy, steps);
  TRY(WriteRecord(steps.record_of(outcome, policy.supervisor.record), policy.supervisor.record));
  if (!outcome.fault.empty()) return Fail(outcome.fault);
  return outcome.ShellCode();
}

Result<int> RunCellHelper(const Strings& arguments) {
  if (arguments.empty()) return Fail("the cell needs a policy file");
  return RunRecordedCell(TRY(ParsePolicy(TRY(ReadFile(arguments[0])))), Steps::Sound());
}

}  // namespace cellcheck
