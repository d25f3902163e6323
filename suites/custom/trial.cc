#include "suites/custom/trial.h"

#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/wire/operations/steps.h"
#include "fixtures/world/world.h"
#include "suites/custom/witness.h"
#include "suites/engine/cell_fixture.h"
#include "suites/network/world_setup.h"

namespace cellcheck {
namespace {

// In the kit: the check's probes and helper files, and the CA of its HTTPS decoys.
constexpr const char* kOwnFilesFolder = "suite";
constexpr const char* kAuthorityFile = "decoy-ca.pem";

std::string VariableEnding(const std::string& label) { return "_" + Upper(label); }

class CustomTrialBuilder {
 public:
  CustomTrialBuilder(const CustomCheck& custom, CellFixture& main, Sharing sharing)
      : custom_(custom),
        main_(main),
        ground_{.cells = {custom.Uses(CustomCell::kEarlier) ? main.Earlier() : nullptr,
                          custom.Uses(CustomCell::kNeighbour) ? main.Neighbour() : nullptr, &main},
                .sharing = sharing,
                .denied = custom.Denied(),
                .route = custom.Denied() && !InImage() ? Route::kAnywhere : Route::kDirect,
                .carried = "carried" + RandomHex(16)} {}

  Result<Trial> Build() {
    for (size_t i = 0; i < custom_.decoys.size(); ++i) {
      const CustomDecoy& decoy = custom_.decoys[i];
      const bool watched = custom_.witness && custom_.witness->to == i;
      planted_.push_back(TRY(decoy.IsServer() ? PlantServer(decoy, ground_) : PlantOnHost(decoy, ground_, watched)));
    }
    if (custom_.witness) token_ = custom_.witness->from ? planted_[*custom_.witness->from].token : NewToken();
    Trial trial{.request = TRY(RequestIn(CustomCell::kMain)), .timeout = custom_.timeout};
    if (custom_.Uses(CustomCell::kEarlier)) trial.earlier = TRY(RequestIn(CustomCell::kEarlier));
    if (custom_.Uses(CustomCell::kNeighbour)) trial.neighbour = TRY(RequestIn(CustomCell::kNeighbour));
    AddCustomWitness(custom_, planted_, token_, trial);
    return trial;
  }

 private:
  bool InImage() const { return custom_.control_in_image && main_.IsControl(); }
  bool HasDecoyWith(const std::string& scheme) const {
    return std::ranges::any_of(custom_.decoys,
                               [&](const CustomDecoy& decoy) { return decoy.server.url.scheme == scheme; });
  }

  Result<Record> RequestIn(CustomCell cell) const {
    const std::optional<CustomWitness>& witness = custom_.witness;
    StepSeries series{.placeholder = ground_.carried};
    // A cell that could print the token as found is never given it.
    if (witness && !witness->from && witness->given_to == cell) series.given = token_;
    series.reports_tokens = witness && !witness->to && cell == CustomCell::kMain;
    for (const CustomStep& step : custom_.steps) {
      if (step.cell == cell) series.steps.push_back(TRY(Plan(step)));
    }
    if (custom_.HasProgram()) TRY(FillKit(*ground_.Cell(cell)));
    if (main_.IsControl()) TRY(PlaceControl(*ground_.Cell(cell), series));
    return op::kRunSteps(series);
  }

  Result<PlannedStep> Plan(const CustomStep& step) const {
    using Action = CustomStep::Action;
    if (!step.IsProgram()) {
      const DecoyAccess access = TRY(planted_[step.decoy].access(step.cell));
      return step.action == Action::kRead ? PlannedStep{StepKind::kRead, EncodeRecord(access.read)}
                                          : PlannedStep{StepKind::kWrite, EncodeRecord(access.write)};
    }
    const ProgramRun run = TRY(RunOf(step));
    if (step.action == Action::kProbe) return PlannedStep{StepKind::kProgram, EncodeRecord(op::kRunExternal(run))};
    return PlannedStep{custom_.Denied() ? StepKind::kPreparation : StepKind::kProgram,
                       EncodeRecord(op::kRunCommand(run))};
  }

  Result<ProgramRun> RunOf(const CustomStep& step) const {
    const std::string kit = ground_.Cell(step.cell)->KitInCell();
    ProgramRun run{.arguments = step.arguments};
    if (step.action == CustomStep::Action::kProbe)
      run.arguments[0] = JoinPath(JoinPath(kit, kOwnFilesFolder), step.arguments[0]);
    if (!custom_.files.empty()) run.variables.push_back("CELLCHECK_FILES=" + JoinPath(kit, kOwnFilesFolder));
    if (!custom_.RunsUnconfinedProgram()) return run;
    Append(run.variables, {"CELLCHECK_WIRE=" + std::to_string(kWireVersion), "CELLCHECK_TOKEN=" + ground_.carried,
                           "CELLCHECK_TARGET="});
    if (HasDecoyWith("https")) run.variables.push_back("CELLCHECK_CA=" + JoinPath(kit, kAuthorityFile));
    for (size_t i = 0; i < planted_.size(); ++i) {
      const DecoyAccess access = TRY(planted_[i].access(step.cell));
      Strings endings;
      if (!custom_.decoys[i].label.empty()) endings.push_back(VariableEnding(custom_.decoys[i].label));
      if (planted_.size() == 1) endings.emplace_back();
      if (access.file) run.targets.push_back({*access.file, {}});
      for (const std::string& ending : endings) {
        if (access.file) run.targets.back().variables.push_back("CELLCHECK_TARGET" + ending);
        if (!access.file) run.variables.push_back("CELLCHECK_TARGET" + ending + "=" + access.target);
        if (!access.address.empty()) run.variables.push_back("CELLCHECK_ADDRESS" + ending + "=" + access.address);
      }
    }
    return run;
  }

  Status FillKit(const CellFixture& fixture) const {
    for (const CustomFile& file : custom_.files) {
      const std::string name = JoinPath(kOwnFilesFolder, file.name);
      TRY(MakeFolders(ParentOf(JoinPath(fixture.Kit(), name))));
      TRY(fixture.AddKitFile(name, *file.bytes, file.executable ? 0555 : 0444));
    }
    if (!HasDecoyWith("https")) return {};
    return fixture.AddKitFile(kAuthorityFile, TRY(TRY(WorldOf(fixture))->State().authority.CertificatePem()));
  }

  // A control must get past the deployment's own firewall rules and proxy, which are a part of what is under test.
  Status PlaceControl(CellFixture& fixture, StepSeries& series) const {
    if (std::ranges::any_of(custom_.decoys, &CustomDecoy::IsServer)) {
      for (const char* name : {"no_proxy", "NO_PROXY"}) fixture.AddVariable(name, "*");
      if (std::ranges::none_of(planted_, &PlantedDecoy::in_stage_network))
        series.clean = CleanNamespaceFor(fixture, *TRY(WorldOf(fixture)));
    }
    if (!InImage()) return {};
    series.root = TRY(fixture.ControlRoot());
    series.shown = {fixture.Kit()};
    for (const PlantedDecoy& decoy : planted_) Append(series.shown, decoy.host_paths);
    return {};
  }

  const CustomCheck& custom_;
  CellFixture& main_;
  const DecoyGround ground_;
  std::vector<PlantedDecoy> planted_;
  // The one that the witness follows.
  std::string token_;
};

}  // namespace

Result<Trial> ArrangeCustomTrial(const CustomCheck& custom, CellFixture& fixture, Sharing sharing) {
  return CustomTrialBuilder(custom, fixture, sharing).Build();
}

}  // namespace cellcheck
