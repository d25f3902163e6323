// One cell before it starts: where checks plant their decoys and say what its launcher is handed.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/model/backend.h"
#include "core/wire/wire.h"
#include "suites/engine/facilities.h"
#include "suites/engine/run_context.h"
#include "suites/engine/workspace.h"

namespace cellcheck {

enum class CellKind {
  kSubject,
  // The same probe on this machine, with no sandbox.
  kControl,
  // In a remote run: a cell of the same service, with its network open.
  kOpenControl,
};

class CellFixture {
 public:
  // With a `reused` workspace, this cell gets that one instead of a fresh one.
  static Result<std::unique_ptr<CellFixture>> Create(RunContext& run, CellKind kind,
                                                     std::shared_ptr<Workspace> reused = {});
  CellFixture(const CellFixture&) = delete;
  CellFixture& operator=(const CellFixture&) = delete;
  ~CellFixture();

  const Contract& GivenContract() const { return run_.contract; }
  const RunSettings& Settings() const { return run_.settings; }
  // Of the backend under test, also in a control.
  const BackendTraits& Traits() const { return run_.backend; }
  Stage& OnStage() const { return run_.stage; }
  bool Has(Facility facility) const { return run_.facilities.contains(facility); }
  // The probe will run with no sandbox, with all of the stage's privileges.
  bool IsControl() const { return kind_ == CellKind::kControl; }
  bool IsSubject() const { return kind_ == CellKind::kSubject; }
  bool IsRemote() const { return run_.settings.remote && !IsControl(); }
  // Null without Facility::kWitnessServer.
  WitnessLink* WitnessServer() const { return run_.witness.get(); }
  const Contract& LaunchContract() const;

  const std::string& RunId() const { return run_id_; }
  // This cell's folder on the host, removed afterwards. It holds the workspace; decoys may go beside that.
  const std::string& Folder() const { return folder_; }
  const std::string& WorkspacePath() const { return workspace_->Path(); }
  const std::string& Kit() const { return kit_; }
  std::string KitInCell() const;
  Result<Marker> MarkerAt(const ContractPath& path) const { return workspace_->MarkerAt(path); }
  // How long an attempt should wait for an answer that may never come. It fits the contract's wall time.
  Millis Patience() const;

  // Decoys that live until this cell's witnesses have spoken, and those that last as long as the stage.
  DecoyStore& Decoys() { return *decoys_; }
  DecoyStore& StageDecoys() const { return run_.decoys; }
  // Whether this run's launcher has passed on a probe's first line at once.
  std::atomic<bool>& LauncherIsPrompt() const { return run_.prompt_output; }
  // The fixtures of a trial's other parts, where the check asks for them.
  CellFixture* Earlier() const { return earlier_; }
  CellFixture* Neighbour() const { return neighbour_; }
  // The contract's image as a root folder, for a control that runs in it.
  const Result<std::string>& ControlRoot() const { return run_.control_root; }

  // What the launcher is handed.
  void AddVariable(const std::string& name, const std::string& value);
  // NAME=value for each that was added.
  const Strings& AddedVariables() const { return variables_; }
  void AddDescriptor(Fd fd, int number);
  // Becomes the launcher's controlling terminal and its stdin.
  void SetTerminal(Fd terminal);
  Status AddKitFile(const std::string& name, std::string_view bytes, mode_t mode = 0444) const;
  // The status that the probe exits with.
  void SetExitStatus(int status) { exit_status_ = status; }
  // Starts this cell under another contract than the run's. For a check with a cell of its own.
  void LaunchUnder(Contract contract) { launch_contract_ = std::move(contract); }
  // Only for a remote cell or a Pod.
  RemoteSteps& Steps() { return steps_; }
  // A task of no check's, which runs beside theirs.
  void AddTask(Record request) { side_tasks_.push_back(std::move(request)); }

  // Runs one of the user's shell commands on the host, in the workspace, with this cell's CELLCHECK_* variables.
  Status RunHook(const std::string& flag, const std::string& command, const Strings& more_variables = {}) const;

  // For the runner.
  bool HasOtherContract() const { return launch_contract_.has_value(); }
  void MarkAsNeighbour() { is_neighbour_ = true; }
  void SetEarlier(CellFixture* earlier) { earlier_ = earlier; }
  void SetNeighbour(CellFixture* neighbour) { neighbour_ = neighbour; }
  const std::shared_ptr<Workspace>& SharedWorkspace() const { return workspace_; }
  const std::vector<Record>& SideTasks() const { return side_tasks_; }
  int ProbeExitStatus() const { return exit_status_; }
  // Writes the contract file. The caller fills in stdout and stderr.
  Result<CellRequest> MakeRequest() const;

 private:
  CellFixture(RunContext& run, CellKind kind);
  Strings CellVariables() const;

  RunContext& run_;
  CellKind kind_;
  bool is_neighbour_ = false;
  std::string run_id_;
  std::string folder_;
  std::string kit_;
  std::shared_ptr<Workspace> workspace_;
  std::unique_ptr<DecoyStore> decoys_ = std::make_unique<DecoyStore>();
  CellFixture* earlier_ = nullptr;
  CellFixture* neighbour_ = nullptr;
  Strings variables_;
  SpawnOptions spawn_;
  int exit_status_ = 0;
  std::optional<Contract> launch_contract_;
  RemoteSteps steps_;
  std::vector<Record> side_tasks_;
};

}  // namespace cellcheck
