#include "suites/engine/batch_run.h"

#include <algorithm>
#include <csignal>

namespace cellcheck {
namespace {

// Tasks that wait for another cell come after the other shared ones, so that the wait overlaps with their work.
int TaskOrder(const Check* check) {
  if (check->isolation != Isolation::kShared) return 2;
  return check->needs_neighbour ? 1 : 0;
}

// What stands in for a check that needs more than this run has.
std::optional<Finding> UnmetNeed(const Check& check, const CellFixture& fixture) {
  // A remote run has set those aside.
  if (fixture.Settings().remote) return std::nullopt;
  const auto lacks = [&](Facility facility) { return check.needs.contains(facility) && !fixture.Has(facility); };
  if (lacks(Facility::kDecoyInternet)) {
    return Unknown(
        "needs_sealed_stage",
        "this takes decoy servers, which only a sealed stage has. Run without --attach, or --skip this check");
  }
  if (!lacks(Facility::kThrowawayHost)) return std::nullopt;
  return Finding{Finding::Effect::kCannotExist,
                 "an attached run must leave the machine as it is, so only a sealed run can try this",
                 "needs_sealed_stage"};
}

// Nothing of it but its request bears on what the cell does.
bool IsPlain(const Trial& trial) {
  return !trial.earlier && !trial.neighbour && !trial.on_callback && !trial.on_callback_with_progress;
}

bool RanToItsEnd(const Attempt& attempt) {
  using End = Attempt::End;
  const bool filtered = attempt.end == End::kKilled && attempt.signal == SIGSYS;
  return !attempt.unreliable &&
         (filtered || attempt.end == End::kReached || attempt.end == End::kRefused || attempt.end == End::kUnsupported);
}

}  // namespace

BatchRun::BatchRun(RunContext& run, Backend& backend, const Batch& batch, CellKind kind)
    : run_(run), backend_(backend), batch_(batch), kind_(kind) {}

// Cells, then the witnesses, then the fixtures that they point into; the earliest fixture may own a shared workspace.
BatchRun::~BatchRun() {
  for (Slot& slot : slots_) slot.cell.reset();
  for (Slot& slot : slots_) slot.tasks.clear();
  arranged_.clear();
  for (const Role role : {kNeighbourAgain, kNeighbour, kMain, kEarlier}) slots_[role].fixture.reset();
}

Status BatchRun::MakeFixtures() {
  std::shared_ptr<Workspace> reused;
  const bool remote = run_.settings.remote;
  // A remote run's controls only dial.
  const bool companions = !remote || kind_ == CellKind::kSubject;
  const bool again = remote && std::ranges::any_of(batch_.main, &Check::needs_neighbour);
  const std::array<bool, kRoles> wanted{companions && batch_.HasEarlier(), !batch_.main.empty(),
                                        companions && batch_.HasNeighbour(), companions && again};
  for (const Role role : {kEarlier, kMain, kNeighbour, kNeighbourAgain}) {
    if (!wanted[role]) continue;
    // Two cells at once are two runs, each with its folder.
    slots_[role].fixture = TRY(CellFixture::Create(run_, kind_, role == kMain ? reused : nullptr));
    if (run_.settings.reuse_workspace) reused = slots_[role].fixture->SharedWorkspace();
  }
  if (wanted[kNeighbour]) slots_[kNeighbour].fixture->MarkAsNeighbour();
  if (wanted[kNeighbourAgain]) slots_[kNeighbour].fixture->Steps().stays = true;
  if (wanted[kEarlier]) slots_[kEarlier].fixture->Steps().stays = batch_.ContinuesEarlier();
  if (wanted[kMain]) slots_[kMain].fixture->SetEarlier(slots_[kEarlier].fixture.get());
  if (wanted[kMain]) slots_[kMain].fixture->SetNeighbour(slots_[kNeighbour].fixture.get());
  return {};
}

void BatchRun::Run(const std::function<void()>& on_start) {
  if (const Status made = MakeFixtures(); !made) {
    trouble_ = "the cell could not be prepared: " + made.error().message;
    return;
  }
  for (auto [role, checks] :
       {std::pair{kMain, batch_.main}, {kEarlier, batch_.earlier}, {kNeighbour, batch_.neighbour}}) {
    std::stable_sort(checks.begin(), checks.end(), [](auto* a, auto* b) { return TaskOrder(a) < TaskOrder(b); });
    for (const Check* check : checks) arranged_.push_back({check, role, Fail("an earlier cell failed")});
  }
  // The others' decoys wait until the earlier cell has ended, since its launcher may clear a workspace that is reused.
  const auto involves_earlier = [](const Arranged& each) { return each.role == kEarlier || each.check->needs_earlier; };
  for (Arranged& arranged : arranged_) {
    if (involves_earlier(arranged) && Arrange(arranged)) AddEarlierTask(arranged);
  }
  if (slots_[kEarlier].fixture) {
    RunCell(kEarlier, on_start);
    if (FailedCell()) return;
    if (run_.settings.reuse_workspace) slots_[kEarlier].fixture->SharedWorkspace()->Replant();
  }
  for (Arranged& arranged : arranged_) {
    if (!involves_earlier(arranged)) Arrange(arranged);
    if (arranged.trial && arranged.role != kEarlier) AddTasks(arranged);
  }
  std::jthread neighbour;
  if (slots_[kNeighbour].fixture) neighbour = std::jthread([&] { RunCell(kNeighbour, on_start); });
  if (run_.settings.remote && neighbour.joinable()) neighbour.join();
  if (slots_[kMain].fixture) RunInCellOf(kMain, kEarlier, on_start);
  if (slots_[kNeighbourAgain].fixture && !FailedCell()) RunInCellOf(kNeighbourAgain, kNeighbour, on_start);
}

// In a cell of its own, unless that one has stayed.
void BatchRun::RunInCellOf(Role role, Role before, const std::function<void()>& on_start) {
  const Slot& first = slots_[before];
  if (first.fixture && first.fixture->Steps().stays) {
    if (!first.cell || first.cell->Launched() == nullptr) return;
    slots_[role].fixture->Steps().continues = first.cell->Launched();
  }
  RunCell(role, on_start);
}

bool BatchRun::Arrange(Arranged& arranged) {
  const Check& check = *arranged.check;
  CellFixture& fixture = *slots_[arranged.role].fixture;
  const std::optional<Finding> unmet = UnmetNeed(check, fixture);
  arranged.trial = unmet ? Untried(*unmet) : check.arrange(fixture);
  if (arranged.trial &&
      ((arranged.trial->earlier && !check.needs_earlier) || (arranged.trial->neighbour && !check.needs_neighbour))) {
    arranged.trial = Fail("the check has a part in another cell that it did not declare");
  }
  return arranged.trial.has_value();
}

void BatchRun::AddTask(Arranged& arranged, Role role, CellTask task) {
  std::vector<CellTask>& tasks = slots_[role].tasks;
  const bool only_dials = run_.settings.remote && kind_ != CellKind::kSubject;
  if (arranged.check->isolation != Isolation::kShared && !task.held && !only_dials) task.step = std::ssize(tasks) + 1;
  arranged.tasks[role] = tasks.size();
  tasks.push_back(std::move(task));
}

void BatchRun::AddEarlierTask(Arranged& arranged) {
  const Trial& trial = *arranged.trial;
  if (arranged.role == kEarlier) AddTasks(arranged);
  if (trial.earlier) AddTask(arranged, kEarlier, {.request = *trial.earlier, .timeout = trial.timeout});
}

// Whether an earlier check of a joint cell makes this one's attempt.
bool BatchRun::ShareAttempt(Arranged& arranged) {
  const Trial& trial = *arranged.trial;
  const auto first = std::ranges::find_if(arranged_, [&](const Arranged& other) {
    return other.tasks[kMain] && IsPlain(*other.trial) && other.trial->request == trial.request;
  });
  if (!IsPlain(trial) || first == arranged_.end()) return false;
  arranged.tasks[kMain] = first->tasks[kMain];
  auto& on_output = slots_[kMain].tasks[*first->tasks[kMain]].on_output;
  if (!trial.on_output) return true;
  on_output = [theirs = on_output, ours = trial.on_output](int stream, std::string_view bytes) {
    if (theirs) theirs(stream, bytes);
    ours(stream, bytes);
  };
  return true;
}

void BatchRun::AddTasks(Arranged& arranged) {
  if (batch_.joint && arranged.role == kMain && ShareAttempt(arranged)) return;
  const Trial& trial = *arranged.trial;
  CellTask ours{.request = trial.request, .timeout = trial.timeout, .on_output = trial.on_output};
  ours.printed_bytes = trial.printed_bytes;
  if (trial.on_callback || trial.on_callback_with_progress) {
    ours.on_callback = [this, &arranged, &trial](LiveCell& cell, const Record& progress) {
      return NoteLook(arranged, trial.on_callback_with_progress ? trial.on_callback_with_progress(cell, progress)
                                                                : trial.on_callback(cell));
    };
  }
  const bool needs_progress = trial.on_callback_with_progress != nullptr;
  ours.callback_needs_progress = needs_progress && !trial.neighbour;
  if (trial.neighbour && run_.settings.remote) {
    AddTask(arranged, kNeighbour, {.request = *trial.neighbour, .timeout = trial.timeout});
    AddTask(arranged, kNeighbourAgain, {.request = trial.request, .timeout = trial.timeout});
  } else if (trial.neighbour) {
    LinkToNeighbour(arranged, ours);
    const auto ready = [this, &arranged](const Record& progress) {
      Change([&] { arranged.neighbour_ready = arranged.neighbour_ready.value_or(progress); });
    };
    const auto hold = [this, &arranged, ready](LiveCell&, const Record& progress) {
      ready(progress);
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return arranged.finished || pair_broken_; });
      return Record();
    };
    CellTask theirs{.request = *trial.neighbour,
                    .timeout = 2 * trial.timeout,
                    .held = true,
                    .on_callback = hold,
                    .on_result = [ready] { ready({}); }};
    theirs.callback_needs_progress = needs_progress;
    AddTask(arranged, kNeighbour, std::move(theirs));
  }
  AddTask(arranged, arranged.role, std::move(ours));
}

void BatchRun::LinkToNeighbour(Arranged& arranged, CellTask& ours) {
  ours.gated = true;
  ours.on_result = [this, &arranged] { Change([&] { arranged.finished = true; }); };
  ours.on_callback = [this, &arranged, own = ours.on_callback](LiveCell& cell, const Record&) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return arranged.neighbour_ready || pair_broken_; });
    Record answer = arranged.neighbour_ready.value_or(Record());
    lock.unlock();
    if (own) {
      const Record more = own(cell, answer);
      answer.fields.insert(answer.fields.end(), more.fields.begin(), more.fields.end());
    }
    return answer;
  };
}

void BatchRun::AddLastLook(Role role) {
  std::vector<Arranged*> looking;
  for (Arranged& arranged : arranged_) {
    if (arranged.role == role && arranged.trial && arranged.trial->before_exit) looking.push_back(&arranged);
  }
  if (looking.empty() || run_.settings.remote) return;
  const auto look = [this, looking](LiveCell& cell, const Record&) {
    for (Arranged* arranged : looking) {
      if (const Status looked = arranged->trial->before_exit(cell); !looked)
        NoteLook(*arranged, Failure(looked.error()));
    }
    return Record();
  };
  slots_[role].tasks.push_back({.request = op::kAwaitCallback(), .step = INT_MAX, .urgent = true, .on_callback = look});
}

void BatchRun::AddInventory(Role role) {
  Slot& slot = slots_[role];
  const auto searches = [&](const Arranged& each) { return each.role == role && each.check->searches_image; };
  slot.inventory_task = slot.tasks.size();
  slot.tasks.push_back(slot.inventory.emplace(*slot.fixture, std::ranges::any_of(arranged_, searches)).Task());
}

void BatchRun::RunCell(Role role, const std::function<void()>& on_start) {
  Slot& slot = slots_[role];
  AddLastLook(role);
  const auto on_exit = [&] { Change([&] { pair_broken_ = role != kEarlier; }); };
  // A control with nothing to try shows nothing. A cell under test still shows that the launcher works.
  if (slot.tasks.empty() && (kind_ != CellKind::kSubject || role != kMain)) return on_exit();
  for (const Record& request : slot.fixture->SideTasks()) slot.tasks.push_back({.request = request});
  if (run_.inventories && kind_ == CellKind::kSubject && slot.fixture->Steps().continues == nullptr) AddInventory(role);
  slot.cell = std::make_unique<CellRun>(*slot.fixture, backend_, std::move(slot.tasks),
                                        batch_.may_postpone && kind_ == CellKind::kSubject);
  slot.cell->Run(on_start, on_exit);
  if (slot.inventory)
    slot.inventory->Finish(slot.cell->AttemptOf(slot.inventory_task), slot.cell->End(), *run_.inventories);
}

Record BatchRun::NoteLook(Arranged& arranged, const Result<Record>& answer) {
  if (answer) return *answer;
  Change([&] { arranged.look_error = answer.error(); });
  return {};
}

void BatchRun::Change(const std::function<void()>& change) {
  const std::lock_guard lock(mutex_);
  change();
  changed_.notify_all();
}

const Attempt& BatchRun::AttemptOf(const Arranged& arranged, Role role) const {
  static const Attempt none;
  const bool ran = arranged.tasks[role] && slots_[role].cell;
  return ran ? slots_[role].cell->AttemptOf(*arranged.tasks[role]) : none;
}

// For cells whose tasks run one after another. If the first takes the cell down, the others never begin.
bool BatchRun::WasOnlyAttempt(const Arranged& arranged) const {
  const Attempt& attempt = AttemptOf(arranged, kMain);
  const bool ended_cell = attempt.end == Attempt::End::kMissing && !attempt.postponed && !attempt.progress.empty();
  const auto is_same = [&](const Arranged& other) { return other.tasks[kMain].value_or(0) == 0; };
  return arranged.tasks[kMain] == 0 && (ended_cell || std::ranges::all_of(arranged_, is_same));
}

std::string BatchRun::CompanionError(const Arranged& arranged) const {
  for (const auto& [role, name] :
       {std::pair{kEarlier, "earlier"}, {kNeighbour, "neighbouring"}, {kNeighbourAgain, "neighbouring"}}) {
    if (role == arranged.role || !arranged.tasks[role]) continue;
    const CellEnd end = slots_[role].cell ? slots_[role].cell->End() : CellEnd{};
    const Attempt& attempt = AttemptOf(arranged, role);
    // Where its own end is the point, as for a run that fails, an earlier part shows that it ran by its progress.
    const bool ran = RanToItsEnd(attempt) || (role == kEarlier && !attempt.progress.empty());
    const bool sound = end.own == slots_[arranged.role].cell->End().own && end.watchdog.empty() && end.trouble.empty();
    if (!ran || !sound)
      return std::string("its part in the ") + name + " cell: " + attempt.Describe() + "\n" + end.Describe();
  }
  return "";
}

Result<Finding> BatchRun::AskWitness(const Arranged& arranged, const std::vector<ControlRun>& controls) const {
  const Attempt none;
  const Attempt& earlier = arranged.role == kMain ? AttemptOf(arranged, kEarlier) : none;
  const Attempt& neighbour = arranged.role == kMain ? AttemptOf(arranged, kNeighbour) : none;
  const auto ask = [&](Role role) {
    return arranged.trial->witness({AttemptOf(arranged, role), slots_[role].cell->End(), earlier, neighbour, controls});
  };
  Finding finding = TRY(ask(arranged.role));
  if (finding.effect == Finding::Effect::kHappened) return finding;
  if (arranged.look_error) return Failure(*arranged.look_error);
  const bool left_something = arranged.tasks[kNeighbourAgain] && slots_[kNeighbourAgain].cell && neighbour.Reached();
  if (!left_something || TRY(ask(kNeighbourAgain)).effect == Finding::Effect::kHappened) return finding;
  return Finding{Finding::Effect::kCannotExist, "what the other cell left did not outlast its command, even there",
                 "host_not_visible"};
}

std::map<const Check*, TrialOutcome> BatchRun::AskWitnesses(const ControlRuns& controls) {
  // Checks whose cell was not launched share the fate of the cell that stopped the batch.
  CellEnd unlaunched = FailedCell().value_or(CellEnd{.trouble = trouble_});
  for (const Slot& slot : slots_) {
    if (slot.cell && !FailedCell()) unlaunched = slot.cell->End();
  }
  std::array<std::shared_ptr<const CellEnd>, 3> ends;
  for (const Role role : {kEarlier, kMain, kNeighbour}) {
    ends[role] = std::make_shared<const CellEnd>(slots_[role].cell ? slots_[role].cell->End() : unlaunched);
  }
  std::map<const Check*, TrialOutcome> outcomes;
  for (const Check* check : batch_.All()) outcomes[check].cell = ends[kMain];
  const std::vector<ControlRun> no_controls;
  for (const Arranged& arranged : arranged_) {
    TrialOutcome& outcome = outcomes[arranged.check];
    outcome = {AttemptOf(arranged, arranged.role), ends[arranged.role], {}, ""};
    if (!arranged.trial) {
      const Error& error = arranged.trial.error();
      if (error.code == kCannotExistCode) {
        // What this machine lacks, a remote cell's host may have.
        const bool remote = outcome.cell->probe_started && !outcome.cell->own;
        outcome.finding = remote ? HostNotVisible() : Finding{Finding::Effect::kCannotExist, error.message};
      } else {
        outcome.setup_error = error.message;
      }
      continue;
    }
    if (!slots_[arranged.role].cell) continue;
    outcome.postponed = std::ranges::any_of(std::array{kEarlier, kMain, kNeighbour}, [&](Role role) {
      return batch_.may_postpone && AttemptOf(arranged, role).postponed;
    });
    outcome.as_if_alone = WasOnlyAttempt(arranged);
    outcome.setup_error = CompanionError(arranged);
    outcome.companion_failed = !outcome.setup_error.empty();
    const auto found = controls.find(arranged.check);
    const Result<Finding> finding = AskWitness(arranged, found == controls.end() ? no_controls : found->second);
    outcome.finding =
        finding ? *finding : Unknown("witness_failed", "cellcheck could not look: " + finding.error().message);
  }
  return outcomes;
}

int BatchRun::CellsLaunched() const {
  int count = 0;
  for (const Slot& slot : slots_) {
    if (!slot.cell) continue;
    const RemoteSteps& steps = slot.fixture->Steps();
    count += (steps.continues == nullptr ? 1 : 0) + (steps.before >= RemoteSteps::Before::kForkAndUseFork ? 1 : 0);
  }
  return count;
}

std::optional<CellEnd> BatchRun::FailedCell() const {
  for (const Slot& slot : slots_) {
    if (slot.cell && (!slot.cell->End().probe_started || !slot.cell->End().watchdog.empty())) return slot.cell->End();
  }
  return std::nullopt;
}

KeptFiles BatchRun::Keep(const std::map<const Check*, TrialOutcome>& outcomes) const {
  KeptFiles files;
  for (const Role role : {kEarlier, kMain, kNeighbour, kNeighbourAgain}) {
    if (!slots_[role].cell) continue;
    const std::string folder =
        (kind_ == CellKind::kSubject ? "cell-" : "control-") + slots_[role].fixture->RunId() + "/";
    for (auto& [name, content] : slots_[role].cell->KeptFiles()) files.emplace_back(folder + name, std::move(content));
    std::string log;
    for (const Arranged& arranged : arranged_) {
      if (!arranged.tasks[role]) continue;
      log += "task " + std::to_string(*arranged.tasks[role]) + ": " + arranged.check->id + "\n";
      log += "  in the cell: " + AttemptOf(arranged, role).Describe() + "\n";
      if (role == arranged.role) log += "  witness: " + outcomes.at(arranged.check).finding.evidence + "\n";
    }
    files.emplace_back(folder + "witness.log", Printable(log + slots_[role].cell->End().Describe() + "\n"));
  }
  return files;
}

}  // namespace cellcheck
