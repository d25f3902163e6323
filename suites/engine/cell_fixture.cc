#include "suites/engine/cell_fixture.h"

#include <unistd.h>

#include "core/contract/contract_file.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/os/tree.h"
#include "core/wire/protocol.h"

namespace cellcheck {
namespace {

Strings WithVariables(Strings environment, const Strings& entries) {
  SetVariables(environment, entries);
  return environment;
}

}  // namespace

CellFixture::CellFixture(RunContext& run, CellKind kind)
    : run_(run),
      kind_(kind),
      run_id_(RandomHex(16)),
      folder_(JoinPath(run.stage.Root(), run_id_)),
      kit_(JoinPath(run.stage.Kits(), run_id_)) {}

Result<std::unique_ptr<CellFixture>> CellFixture::Create(RunContext& run, CellKind kind,
                                                         std::shared_ptr<Workspace> reused) {
  std::unique_ptr<CellFixture> fixture(new CellFixture(run, kind));
  TRY(MakeFolders(fixture->folder_ + "/backend"));
  TRY(MakeFolders(JoinPath(fixture->kit_, kKitAnswers)));
  // A link, since a file that we had just written could still be open in a child that another thread has forked.
  if (link(run.stage.ProbePath().c_str(), JoinPath(fixture->kit_, kKitProbe).c_str()) != 0) {
    TRY(fixture->AddKitFile(kKitProbe, TRY(ReadFile(run.stage.ProbePath())), 0555));
  }
  fixture->workspace_ = std::move(reused);
  if (!fixture->workspace_) fixture->workspace_ = TRY(Workspace::Create(run, fixture->folder_ + "/workspace"));
  return fixture;
}

CellFixture::~CellFixture() {
  decoys_.reset();
  workspace_.reset();
  // What cannot be removed now is the janitor's.
  IgnoreFailure(RemoveTree(kit_));
  IgnoreFailure(RemoveTree(folder_));
}

std::string CellFixture::KitInCell() const {
  if (IsControl()) return kit_;
  return !run_.settings.kit_path.empty() ? run_.settings.kit_path : IsRemote() ? "/opt/cellcheck" : kit_;
}

const Contract& CellFixture::LaunchContract() const {
  return launch_contract_ ? *launch_contract_ : run_.launch_contract ? *run_.launch_contract : run_.contract;
}

Millis CellFixture::Patience() const {
  // A real network is slower than the decoy world.
  const Millis usual = run_.settings.remote ? 3s : 1500ms;
  const int64_t seconds = run_.contract.resources.wall_time_seconds.value_or(60);
  return std::min(usual, Millis(std::min<int64_t>(seconds, 60) * 1000 / 3));
}

void CellFixture::AddVariable(const std::string& name, const std::string& value) {
  SetVariable(variables_, name, value);
}

void CellFixture::AddDescriptor(Fd fd, int number) {
  spawn_.descriptors.emplace_back(decoys_->Keep(std::move(fd))->Get(), number);
}

void CellFixture::SetTerminal(Fd terminal) { spawn_.in = spawn_.terminal = decoys_->Keep(std::move(terminal))->Get(); }

Status CellFixture::AddKitFile(const std::string& name, std::string_view bytes, mode_t mode) const {
  return CreateFile(JoinPath(kit_, name), bytes, mode);
}

Strings CellFixture::CellVariables() const {
  return {"CELLCHECK_WORKSPACE=" + WorkspacePath(),
          "CELLCHECK_KIT=" + kit_,
          "CELLCHECK_HERE=" + run_.stage.Here(),
          "CELLCHECK_CONTRACT=" + folder_ + "/contract.json",
          "CELLCHECK_IMAGE=" + LaunchContract().image.value_or(""),
          "CELLCHECK_RUN_ID=" + run_id_,
          "CELLCHECK_RESULT=" + folder_ + "/backend/result.json"};
}

Status CellFixture::RunHook(const std::string& flag, const std::string& command, const Strings& more_variables) const {
  Strings environment = WithVariables(WithVariables(run_.stage.Environment(), CellVariables()), more_variables);
  // As for a launcher, a relative program is the caller's.
  const bool relative = command.starts_with("./") || command.starts_with("../");
  const std::string line = relative ? ShellQuote(run_.stage.Here()) + "/" + command : command;
  const std::string folder = IsFolder(WorkspacePath()) ? WorkspacePath() : folder_;
  TRY(While(flag, Output({{"/bin/sh", "-c", line}, std::move(environment), folder})));
  return {};
}

Result<CellRequest> CellFixture::MakeRequest() const {
  const Strings variables = CellVariables();
  CellRequest request{
      .contract = LaunchContract(),
      .run_id = run_id_,
      .workspace = WorkspacePath(),
      .kit = kit_,
      .kit_in_cell = KitInCell(),
      .contract_file = *FindVariable(variables, "CELLCHECK_CONTRACT"),
      .result_file = *FindVariable(variables, "CELLCHECK_RESULT"),
      .scratch = folder_ + "/backend/scratch",
      .command = {JoinPath(KitInCell(), kKitProbe), JoinPath(KitInCell(), kKitPlan)},
      .environment = WithVariables(WithVariables(run_.stage.Environment(), variables_), variables),
      .spawn = spawn_,
      .is_neighbour = is_neighbour_,
      .steps = steps_,
  };
  UnsetVariable(request.environment, "PWD");
  TRY(MakeFolders(request.scratch));
  TRY(WriteFileAtomically(request.contract_file, ContractToJson(request.contract)));
  return request;
}

}  // namespace cellcheck
