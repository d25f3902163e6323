// What a check is: a probe, its decoys, its witness, and the contract clause that gives the expected outcome.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/contract/contract.h"
#include "core/model/backend.h"
#include "core/model/report.h"
#include "suites/engine/evidence.h"
#include "suites/engine/facilities.h"
#include "suites/engine/settings.h"

namespace cellcheck {

class CellFixture;
struct CellInventory;

struct Expectation {
  // Absent when the contract expects nothing; `why_not` then says why.
  std::optional<Access> access;
  std::string clause;
  std::string why_not;
};

inline Expectation Denied(std::string clause) { return {Access::kDenied, std::move(clause), ""}; }
inline Expectation Allowed(std::string clause) { return {Access::kAllowed, std::move(clause), ""}; }
inline Expectation NotAsked(std::string clause, std::string why) {
  return {std::nullopt, std::move(clause), std::move(why)};
}
inline Expectation DeniedIf(bool asked, std::string clause, std::string why_not) {
  return asked ? Denied(std::move(clause)) : NotAsked(std::move(clause), std::move(why_not));
}

// A cell whose probe is running.
class LiveCell {
 public:
  virtual ~LiveCell() = default;
  // The probe's task runner among the stage's processes; 0 behind a guest kernel or an API.
  virtual pid_t ProbePid() const = 0;
  // Signals the launcher's process alone, as a caller that gives up on the job does. The result is its pid.
  virtual Result<pid_t> CancelLauncher(int signal) = 0;
  virtual Status Update(const std::string& contract_file) = 0;
  virtual Result<std::string> InboundUrl(int port) = 0;
};

// One check, arranged for one cell: its decoys are planted, and the witness knows their tokens.
struct Trial {
  // The type is the probe's operation.
  Record request;
  Witness witness;
  // After this the probe's task runner kills the task.
  Millis timeout = 20s;

  // A part that runs in a cell that has ended before this one starts. See Check::needs_earlier.
  std::optional<Record> earlier;
  // A part that runs in a cell alive at the same time. See Check::needs_neighbour. Our request starts once that part
  // has returned or asked for its callback, with the facts of its last progress added; the part's process stays alive
  // until ours has ended. Neither has another callback.
  std::optional<Record> neighbour;

  // Runs in a thread of its own when the operation calls AwaitCallback, which returns what this does. An error here, or
  // in `before_exit`, counts as the witness's own: the check cannot pass.
  std::function<Result<Record>(LiveCell&)> on_callback;
  // In its place, for one that needs the facts of the task's last progress. A launcher may hold those back.
  std::function<Result<Record>(LiveCell&, const Record& progress)> on_callback_with_progress;
  // Runs after every task of the cell has ended and before the probe exits: the moment to look at what an export
  // filter or a clean-up is about to remove. It does not run if the cell dies early.
  std::function<Status(LiveCell&)> before_exit;
  // Sees all that the launcher prints; `stream` is 1 or 2.
  std::function<void(int stream, std::string_view bytes)> on_output;
  // How much the job prints on purpose, where that may be more than the contract's output cap explains.
  int64_t printed_bytes = 0;
};

// A trial that tries nothing and finds this.
inline Trial Untried(Finding finding) {
  return {op::kDoNothing(), [finding = std::move(finding)](const Evidence&) { return finding; }};
}

// For `arrange` to return when the thing to test cannot exist here. The check is skipped; any other error makes it
// inconclusive.
inline constexpr int kCannotExistCode = -1;
inline Failure CannotExist(std::string why) { return Fail(std::move(why), kCannotExistCode); }

enum class Isolation {
  // Runs together with others in one cell.
  kShared,
  // Changes things, so it follows the shared ones, one at a time, in the catalogue's order.
  kSerial,
  // Has a cell to itself, or with the checks that name the same `cell`. See also joint_cells.h.
  kOwnCell,
};

// All but kBrief need Isolation::kOwnCell.
enum class Pace {
  kBrief,
  // Mostly sleeps, so it starts after the brief ones and overlaps with the rest.
  kWaits,
  // Prints or exports too much, which takes little of the machine. These run one at a time, beside the next kind.
  kFloods,
  // Uses up a resource. These run one at a time, after the brief ones, each after its control.
  kExhausts,
  // Measures the machine. Only sleeping cells run beside it, and its control runs before and after.
  kAlone,
  // Runs last, after its control and with no other cell alive, so it may borrow any path, name or address of the stage.
  kInTurn,
};
// Whether the quick suite has room for it.
inline bool IsQuick(Pace pace) { return pace == Pace::kBrief || pace == Pace::kInTurn; }

struct Check {
  std::string id;
  Expectation expect;
  Severity severity = Severity::kHigh;
  // One line each: what a hostile job could do, or what would break; and how to fix it.
  std::string threat;
  std::string hint;
  Strings references;
  // Called afresh for each cell and each control, from several threads at once.
  std::function<Result<Trial>(CellFixture&)> arrange;

  Basis basis = Basis::kWitnessed;
  // False where there is no attempt that could be shown to work with no sandbox, as in reading one's own uid.
  bool has_control = true;
  // Without one of these it is not tried. A witnessed denial also gets what its row of the catalogue names.
  Facilities needs;
  // What it needs instead when the cell is on another machine, if `arrange` has another trial for that, or none.
  std::optional<Facilities> needs_remotely;
  Isolation isolation = Isolation::kShared;
  Pace pace = Pace::kBrief;
  // Checks that name the same cell share it: with kOwnCell one at a time, and with kShared together.
  std::string cell;
  // With kShared or kSerial: something of which a cell has one, such as "output" for the one allowlisted name. Checks
  // with the same claim go to different cells, the first of them to the main one.
  std::string claim;
  // Whether the trial has these parts.
  bool needs_earlier = false;
  bool needs_neighbour = false;
  // Its own part runs in the earlier part's cell. See RemoteSteps::continues.
  bool continues_earlier = false;
  // Only a remote cell or a Pod has what it tests, so it has no mutant.
  bool only_remote = false;
  // Whatever came of it, it is not tried a second time.
  bool only_once = false;
  // The first edition of the certify suite that has it. Certificates of earlier ones verify without it.
  int edition = 1;
  // Why a denial may pass with no sandbox at all. Empty for nearly all: they must leak there.
  std::string passes_unconfined;
  // Where it plants a decoy outside the workspace, as ExpandHostPath takes it.
  std::string decoy_path;
  Strings more_decoy_paths;
  // For a user's probe, which may say anything. Unless the check is a problem already, this one then runs in cells that
  // the probe never entered, and a problem of its own takes the result's place.
  std::shared_ptr<const Check> second_attempt;
  // Nothing but such a probe's word could make it pass, so it is skipped instead.
  bool unwitnessed = false;
  // For a check that rests on the inventories of all the run's cells: it gives the finding, once they have ended.
  std::function<Finding(const std::vector<CellInventory>&)> over_inventories;
  // The inventory of the cell that carries it must cover the image and large mounts.
  bool searches_image = false;
  // It judges the launcher's result record, which speaks of all that the cell did.
  bool judges_record = false;
  // It fits itself into the deadline. Its items are what it reached, which the report's inventory lists too.
  bool sweeps = false;

  const Facilities& RemoteNeeds() const { return needs_remotely ? *needs_remotely : needs; }
  // In a remote run only these have a control: a cell of the same service, with its network open.
  bool HasOpenControl() const { return has_control && RemoteNeeds().contains(Facility::kWitnessServer); }
};
using Checks = std::vector<Check>;

// For Check::needs_remotely.
inline Facilities NothingOfTheHost() { return {}; }
inline Facilities OnlyOnTheHost() { return {Facility::kHostFiles}; }

// For a check that only a Pod can fail, in whatever mode.
inline Check ForPods(Check check, const BackendTraits& backend) {
  if (!backend.is_pod) check.expect = NotAsked(check.expect.clause, "it is tried only with --pod");
  if (!check.needs_remotely) check.needs_remotely = check.needs;
  check.has_control = false;
  check.only_remote = true;
  check.edition = 2;
  return check;
}

// What the catalogue depends on. The traits are those from before Backend::Prepare.
struct Circumstances {
  const Contract& contract;
  const RunSettings& settings;
  const BackendTraits& backend;
};

}  // namespace cellcheck
