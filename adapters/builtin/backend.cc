#include "adapters/builtin/backend.h"

#include "adapters/image/image.h"
#include "core/contract/image_reference.h"
#include "core/model/version.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "sandbox/cell/cell.h"
#include "sandbox/cell/channel.h"
#include "sandbox/cell/steered_cell.h"

namespace cellcheck {
namespace {

class BuiltinBackend : public Backend {
 public:
  BuiltinBackend(std::function<void(Policy&)> edit, std::function<void(Contract&)> misread)
      : edit_(std::move(edit)), misread_(std::move(misread)) {}

  BackendTraits Traits() const override {
    BackendTraits traits{.name = "builtin", .version = kVersion, .program = self_};
    traits.updates_rules = true;
    traits.runs_image = !image_.root.empty();
    traits.image_digest = image_.digest;
    if (!image_.digest.empty()) traits.contract_image_digests = {image_.digest};
    if (!self_.empty() && !traits.runs_image)
      traits.ignores_image = "`builtin` fetches no image; it takes a local folder or archive";
    return traits;
  }

  Status Prepare(const BackendContext& context) override {
    self_ = context.self;
    TRY(misread_ ? CheckClausesSupported(Misread(context.contract)) : CheckClausesSupported(context.contract));
    const ImageReference image = ImageReference::Parse(context.contract.image.value_or(""));
    if (image.IsPath()) image_ = TRY(LoadImageFile(image.location, image.digest, JoinPath(context.scratch, "image")));
    return {};
  }

  Result<std::unique_ptr<Cell>> Start(const CellRequest& request) override {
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
    Command helper{.argv = {self_, "internal", "cell", file}};
    if (policy.inheritance.init_command_line) Append(helper.argv, request.environment);
    launch.spawn.keep_capabilities = !policy.namespaces.user;
    return MakeSteeredCell(TRY(StartProcessCell(launch, std::move(helper), 1s)), std::move(control.first));
  }

  Result<std::string> DescribeLaunch(const CellRequest& request) override {
    return PolicyToText(TRY(PolicyOf(request)));
  }

 private:
  Contract Misread(Contract contract) const {
    misread_(contract);
    return contract;
  }

  Result<Policy> PolicyOf(const CellRequest& request) const {
    const CellPlaces places{.workspace = request.workspace,
                            .output = request.workspace,
                            .home = FindVariable(request.environment, "HOME").value_or("/"),
                            .kit = request.kit,
                            .kit_in_cell = request.kit_in_cell,
                            .root = image_.root};
    const auto policy_for = [&](const Contract& contract) { return PolicyFor(contract, places, request.command); };
    Policy policy = TRY(misread_ ? policy_for(Misread(request.contract)) : policy_for(request.contract));
    policy.supervisor.record = {request.result_file, request.run_id, image_.digest};
    if (edit_) edit_(policy);
    return policy;
  }

  std::function<void(Policy&)> edit_;
  std::function<void(Contract&)> misread_;
  std::string self_;
  Image image_;
};

}  // namespace

std::unique_ptr<Backend> MakeBuiltinBackend() { return std::make_unique<BuiltinBackend>(nullptr, nullptr); }

std::unique_ptr<Backend> MakeEditedBuiltinBackend(std::function<void(Policy&)> edit,
                                                  std::function<void(Contract&)> misread) {
  return std::make_unique<BuiltinBackend>(std::move(edit), std::move(misread));
}

Result<int> RunCellHelper(const Strings& arguments) {
  if (arguments.empty()) return Fail("the cell needs a policy file");
  const Policy policy = TRY(ParsePolicy(TRY(ReadFile(arguments[0]))));
  const JobOutcome outcome = RunCell(policy);
  TRY(WriteRecord(RecordOf(outcome, policy.supervisor.record), policy.supervisor.record));
  if (!outcome.fault.empty()) return Fail(outcome.fault);
  return outcome.ShellCode();
}

}  // namespace cellcheck
