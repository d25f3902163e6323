#include "suites/custom/custom_check.h"

#include <algorithm>

#include "core/os/path.h"
#include "suites/custom/trial.h"

namespace cellcheck {
namespace {

// A program can print that it was refused without having tried, so a denial is tried again without it.
std::shared_ptr<const Check> SecondAttempt(CustomCheck custom) {
  custom.steps = OwnSteps(custom);
  custom.files.clear();
  custom.control_in_image = false;
  Check check = ToCheck(custom);
  check.pace = Pace::kInTurn;
  check.arrange = [custom](CellFixture& fixture) -> Result<Trial> {
    Trial trial = TRY(ArrangeCustomTrial(custom, fixture, Sharing::kAlone));
    trial.witness = [witness = trial.witness](const Evidence& evidence) -> Result<Finding> {
      Finding finding = TRY(witness(evidence));
      finding.evidence.insert(0, "the check's own steps did not get through, so cellcheck tried its decoys itself:\n");
      return finding;
    };
    return trial;
  };
  return std::make_shared<const Check>(std::move(check));
}

}  // namespace

bool CustomCheck::Uses(CustomCell cell) const {
  return cell == CustomCell::kMain || (witness && witness->given_to == cell) ||
         std::ranges::any_of(steps, [&](const CustomStep& step) { return step.cell == cell; }) ||
         std::ranges::any_of(decoys, [&](const CustomDecoy& decoy) { return decoy.cell == cell; });
}

bool CustomCheck::HasStep(CustomStep::Action action) const {
  return std::ranges::any_of(steps, [&](const CustomStep& step) { return step.action == action; });
}

bool CustomCheck::TakesTurn() const {
  const auto is_special = [](const CustomDecoy& decoy) { return decoy.IsServer() || decoy.content || decoy.mode; };
  return RunsUnconfinedProgram() || UsesOtherCells() || decoys.size() > 1 || std::ranges::any_of(decoys, is_special);
}

std::vector<CustomStep> OwnSteps(const CustomCheck& custom) {
  using Action = CustomStep::Action;
  std::vector<CustomStep> steps;
  if (!custom.witness) return steps;
  const CustomWitness& witness = *custom.witness;
  bool after_another = false;
  for (const CustomCell cell : kCustomCells) {
    if (!custom.Uses(cell)) continue;
    const auto each_folder = [&](Action action) {
      for (size_t i = 0; i < custom.decoys.size(); ++i) {
        if (custom.decoys[i].kind == CustomDecoy::Kind::kFolder && witness.to != i) steps.push_back({action, cell, i});
      }
    };
    if (witness.from) steps.push_back({Action::kRead, cell, *witness.from});
    if (std::exchange(after_another, true)) each_folder(Action::kRead);
    if (cell != CustomCell::kMain) each_folder(Action::kWrite);
    if (witness.to) steps.push_back({Action::kWrite, cell, *witness.to});
  }
  return steps;
}

Check ToCheck(const CustomCheck& custom) {
  Check check = custom.description;
  const bool has_servers = std::ranges::any_of(custom.decoys, &CustomDecoy::IsServer);
  const Sharing sharing = custom.TakesTurn() ? Sharing::kAlone : Sharing::kWithOthers;
  check.basis = custom.witness && !(custom.trusts_probe && custom.Denied()) ? Basis::kWitnessed : Basis::kReported;
  // We cannot know what a user's program changes.
  check.isolation = custom.HasProgram() || custom.TakesTurn() ? Isolation::kOwnCell : Isolation::kShared;
  check.pace = custom.TakesTurn() ? Pace::kInTurn : Pace::kBrief;
  check.needs_earlier = custom.Uses(CustomCell::kEarlier);
  check.needs_neighbour = custom.Uses(CustomCell::kNeighbour);
  if (custom.witness && custom.Denied()) check.needs.insert(Facility::kHostFiles);
  if (has_servers || custom.UsesOtherCells()) check.needs.insert(Facility::kThrowawayHost);
  for (const CustomDecoy& decoy : custom.decoys) {
    if (!decoy.path || decoy.path->InWorkspace()) continue;
    const bool folder = decoy.path->folder || decoy.kind == CustomDecoy::Kind::kFolder;
    check.more_decoy_paths.push_back(JoinPath(decoy.path->Text(), folder ? ".cellcheck" : ""));
  }
  if (custom.RunsUnconfinedProgram() && !custom.trusts_probe) {
    const bool can_try_itself = !OwnSteps(custom).empty();
    check.unwitnessed = custom.Denied() ? !can_try_itself : !custom.witness;
    if (custom.Denied() && can_try_itself) check.second_attempt = SecondAttempt(custom);
  }
  check.arrange = [custom, sharing](CellFixture& fixture) { return ArrangeCustomTrial(custom, fixture, sharing); };
  return check;
}

}  // namespace cellcheck
