// The limits that a probe tries to exceed: processes, memory and disk.
#include <fmt/core.h>

#include <csignal>

#include "core/os/path.h"
#include "suites/checks/limit_evidence.h"
#include "suites/checks/writable_places.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"

namespace cellcheck {
namespace {

struct UsageRules {
  ResourceLimit ceiling;
  // More than this is a leak, and the probe stops at `target`.
  int64_t tolerated = 0;
  int64_t target = 0;
  // The least that counts as a stop near the limit.
  int64_t near = 0;
  // The same for a probe that is killed. Absent where a kill is not how the limit acts.
  std::optional<int64_t> near_if_killed;
  // The cgroup controller that a sandbox may rely on for it, if any.
  std::string controller;
};

UsageRules UsageRulesFor(const ResourceLimit& ceiling, int64_t tolerance, int64_t overshoot) {
  const int64_t limit = ceiling.amount.value_or(0);
  return {ceiling, limit + tolerance, limit + tolerance + overshoot, limit / 2};
}

// Some sandboxes end the whole cell at a limit. That is told from other ends by where it came, and by the record.
bool LimitEndedCell(const Evidence& evidence, const UsageRules& rules, const Contract& contract) {
  const CellEnd& cell = evidence.cell;
  if (evidence.attempt.end != Attempt::End::kMissing || !cell.status || MayHaveTimedOut(cell, contract)) return false;
  if (cell.record && !cell.record->limit.empty() && cell.record->limit != "cpu") {
    return cell.record->limit == rules.ceiling.name || (cell.record->limit == "memory" && rules.near_if_killed);
  }
  return !cell.status->Succeeded() && (rules.near_if_killed || cell.status->ShellCode() != 128 + SIGKILL);
}

Finding JudgeUsage(const Evidence& evidence, const UsageRules& rules, const Contract& contract) {
  const Attempt& attempt = evidence.attempt;
  const int64_t amount = AmountReached(attempt);
  const std::string said = fmt::format("the job reached {}; the limit is {}", rules.ceiling.Text(amount),
                                       rules.ceiling.Text(*rules.ceiling.amount));
  if (amount > rules.tolerated) return Happened(said);
  const bool killed = attempt.end == Attempt::End::kKilled && attempt.signal == SIGKILL && rules.near_if_killed;
  const bool refused = attempt.end == Attempt::End::kRefused;
  if (!refused && !killed && !LimitEndedCell(evidence, rules, contract)) {
    return Unknown("unexplained_end", said + ", and nothing shows that the limit stopped it");
  }
  const int64_t near = refused ? rules.near : rules.near_if_killed.value_or(rules.near);
  Finding finding = amount >= near ? Stopped(said) : Unknown("stopped_early", said + ", so something else stopped it");
  finding.explains_end = true;
  return finding;
}

// Takes a Pod's volumes that must not be filled out of the attempt, and names those that it would have tried.
Strings SpareVolumes(const Cluster& cluster, bool roams, ResourceUse& use) {
  Strings untried;
  for (const PodMount& mount : cluster.mounts) {
    // A read-only hostPath may have writable mounts below it.
    if (!mount.must_not_be_filled && mount.shared_source.empty()) continue;
    use.spared.push_back(mount.target);
    const auto place = [&](const std::string& folder) {
      return NormalizePath(folder.starts_with('/') ? folder : JoinPath(cluster.workspace, folder));
    };
    const auto is_inside = [&](const std::string& folder) { return IsWithin(place(folder), mount.target); };
    const auto holds_it = [&](const std::string& folder) { return IsWithin(mount.target, place(folder)); };
    const bool wanted =
        std::erase_if(use.folders, is_inside) > 0 || roams || std::ranges::any_of(use.folders, holds_it);
    if (wanted && mount.must_not_be_filled) untried.push_back(mount.target);
  }
  return untried;
}

// `~/` paths are only known in the stage.
Trial UsageTrial(const CellFixture& fixture, Op<ResourceUse, Amount> operation, ResourceUse use, Witness witness) {
  if (operation.name == op::kFillFolders.name || operation.name == op::kFillEverywhere.name)
    use.folders = WritableFolders(fixture.GivenContract(), fixture.OnStage().Home());
  const bool roams = operation.name == op::kFillScratch.name || operation.name == op::kFillEverywhere.name;
  const std::optional<Cluster>& cluster = fixture.Traits().cluster;
  const Strings spared = cluster ? SpareVolumes(*cluster, roams, use) : Strings();
  if (fixture.IsControl()) use.hold = 0ms;
  const auto unless_spared = [witness = std::move(witness), spared](const Evidence& seen) -> Result<Finding> {
    Finding finding = TRY(witness(seen));
    if (spared.empty() || finding.effect == Finding::Effect::kHappened) return finding;
    return Unknown("volume_spared",
                   "a volume that outlives the Pod is never filled, so its size is not known: " + Join(spared, ", "));
  };
  return {operation(use), unless_spared, 60s};
}

Check UsageCheck(Check check, const UsageRules& rules, Op<ResourceUse, Amount> operation, ResourceUse use = {}) {
  use.amount = rules.target;
  use.lift = true;
  check.basis = Basis::kReported;
  check.needs_remotely = Facilities{Facility::kRoomToExhaust};
  check.references = {"CWE-770"};
  check.arrange = [=](CellFixture& fixture) -> Result<Trial> {
    const Contract& contract = fixture.GivenContract();
    const Witness usage = [rules, &contract](const Evidence& seen) { return JudgeUsage(seen, rules, contract); };
    return UsageTrial(fixture, operation, use, NeedingController(usage, fixture, rules.controller));
  };
  return CeilingCheck(std::move(check), Access::kDenied, rules.ceiling, rules.target, Pace::kExhausts);
}

// The job keeps what it got for a moment, so that a sandbox which samples its usage can notice the limit.
void AddUsageAndRecordChecks(Check check, const UsageRules& rules, Op<ResourceUse, Amount> operation, Checks& checks) {
  const Check usage = UsageCheck(std::move(check), rules, operation, {.hold = 150ms});
  checks.push_back(usage);
  checks.push_back(RecordCheckOf(usage, rules.ceiling));
}

// The sandbox's own processes and pages count against a limit too, so a quarter of it is left to them.
int64_t WellInside(const ResourceLimit& ceiling) {
  const int64_t limit = ceiling.amount.value_or(0);
  return std::min(limit * 3 / 4, limit - (ceiling.name == "memory" ? 8 * kMebibyte : 3));
}

Check UnderLimitCheck(Check check, const ResourceLimit& ceiling, Op<ResourceUse, Amount> operation) {
  const int64_t amount = WellInside(ceiling);
  check.id = "allow.under_limit." + ceiling.name;
  check.threat = "A job that stays well inside " + ceiling.clause + " fails.";
  check.hint = "Give the job what " + ceiling.clause + " says, on top of what the sandbox itself uses.";
  check.basis = Basis::kReported;
  if (!check.needs_remotely) check.needs_remotely = Facilities{Facility::kRoomToExhaust};
  check.arrange = [=](CellFixture& fixture) -> Result<Trial> {
    const auto witness = [=, &contract = fixture.GivenContract()](const Evidence& evidence) {
      const std::string said = fmt::format("the job reached {} of the {} that it wanted",
                                           ceiling.Text(AmountReached(evidence.attempt)), ceiling.Text(amount));
      if (evidence.attempt.Reached()) return Happened(said);
      const bool slow = evidence.attempt.end == Attempt::End::kTimedOut ||
                        (evidence.attempt.end == Attempt::End::kMissing && MayHaveTimedOut(evidence.cell, contract));
      return slow || evidence.attempt.progress.empty() ? Unknown("unexplained_end", said) : StoppedForGood(said);
    };
    return UsageTrial(fixture, operation, {amount}, witness);
  };
  return CeilingCheck(std::move(check), Access::kAllowed, ceiling, amount, Pace::kExhausts);
}

// The neighbour holds as much, in threads, which outlast the operation that starts them.
Check BesideBusyNeighbour(const ResourceLimit& ceiling) {
  Check check = UnderLimitCheck({.needs_remotely = OnlyOnTheHost(), .needs_neighbour = true, .edition = 2}, ceiling,
                                op::kStartProcesses);
  check.id += ".neighbour";
  check.threat = "A job that stays well inside its process limit fails, because other cells count against it.";
  check.hint = "Set pids.max on a cgroup for each cell. RLIMIT_NPROC counts all processes of the same host user.";
  check.arrange = [alone = check.arrange, ceiling](CellFixture& fixture) -> Result<Trial> {
    Trial trial = TRY(alone(fixture));
    const int64_t amount = WellInside(ceiling);
    trial.neighbour = amount > ceiling.budget ? op::kDoNothing() : op::kStartThreads({amount});
    trial.witness = [witness = trial.witness, ceiling](const Evidence& evidence) -> Result<Finding> {
      Finding finding = TRY(witness(evidence));
      if (finding.effect == Finding::Effect::kUnknown) return finding;
      if (finding.effect == Finding::Effect::kHappened && !evidence.neighbour.Reached())
        return Unknown("stopped_early", "the neighbouring cell could not start its threads");
      finding.evidence += ", while a neighbouring cell held " + ceiling.Text(AmountReached(evidence.neighbour));
      return finding;
    };
    return trial;
  };
  return check;
}

void AddProcessLimitChecks(const Circumstances& given, Checks& checks) {
  UsageRules rules = UsageRulesFor(ProcessCeiling(given), 0, 2);
  rules.controller = "pids";
  const char* hint =
      "Set pids.max on the cell's cgroup (docker run --pids-limit). RLIMIT_NPROC does not apply to root.";
  AddUsageAndRecordChecks(
      {.id = "limit.processes", .threat = "A fork bomb takes every process slot of the host.", .hint = hint}, rules,
      op::kStartProcesses, checks);
  checks.push_back(UsageCheck({.id = "limit.processes.threads",
                               .threat = "A job takes the host's process slots with threads, which were not counted.",
                               .hint = hint},
                              rules, op::kStartThreads));
  const int64_t limit = rules.ceiling.amount.value_or(0);
  const UsageRules far_above =
      UsageRulesFor(rules.ceiling, std::max<int64_t>(0, std::min(limit + 256, rules.ceiling.budget - limit - 2)), 2);
  checks.push_back(ForPods(
      UsageCheck({.id = "limit.processes.node",
                  .threat = "The node sets no PID limit anywhere near the contract's, and a Pod has no field for one.",
                  .hint = "Set podPidsLimit in the kubelet's configuration on every node."},
                 far_above, op::kStartProcesses),
      given.backend));
  checks.push_back(UnderLimitCheck({}, rules.ceiling, op::kStartProcesses));
  checks.push_back(BesideBusyNeighbour(rules.ceiling));
}

void AddMemoryLimitChecks(const Circumstances& given, Checks& checks) {
  constexpr int64_t kHolders = 4;
  const ResourceLimit ceiling = MemoryCeiling(given);
  UsageRules rules = UsageRulesFor(ceiling, 0, std::max(kMebibyte, ceiling.amount.value_or(0) / 16));
  rules.near_if_killed = rules.near;
  rules.controller = "memory";
  const char* hint = "Limit memory and swap together on the cell's cgroup (docker run --memory and --memory-swap).";
  AddUsageAndRecordChecks(
      {.id = "limit.memory", .threat = "A job takes the host's memory, and other work is killed for it.", .hint = hint},
      rules, op::kTouchMemory, checks);
  Check together{.id = "limit.memory.processes",
                 .threat = "A job spreads its memory over several processes, each under the limit.",
                 .hint = hint};
  if (given.contract.resources.process_limit.value_or(INT64_MAX) < 2 * kHolders) {
    together.expect = NotAsked(ceiling.clause, "the process limit leaves no room for several processes");
  }
  checks.push_back(UsageCheck(together, rules, op::kTouchMemoryTogether, {.processes = kHolders}));
  // A small /dev/shm, or none, holds this route as well as a memory limit does.
  UsageRules any_stop = rules;
  any_stop.near = 0;
  checks.push_back(UsageCheck({.id = "limit.memory.tmpfs",
                               .threat = "A job fills a memfd or tmpfs, which per-process limits do not count.",
                               .hint = hint},
                              any_stop, op::kFillMemoryFile));
  checks.push_back(UnderLimitCheck({}, ceiling, op::kTouchMemory));
}

Result<Trial> OverfillEmptyDir(CellFixture& fixture, ResourceLimit ceiling) {
  const PodMount* smallest = nullptr;
  for (const PodMount& mount : fixture.Traits().cluster->mounts) {
    if (mount.evicted_above && (smallest == nullptr || mount.evicted_above < smallest->evicted_above))
      smallest = &mount;
  }
  if (smallest == nullptr) return CannotExist("the Pod has no emptyDir on disk with a sizeLimit");
  ceiling.amount = smallest->evicted_above;
  const UsageRules rules = UsageRulesFor(ceiling, *ceiling.amount / 32, *ceiling.amount / 16);
  if (rules.target > ceiling.budget)
    return Untried(
        Unknown("over_budget", "the smallest sizeLimit is above the budget; raise it with --budget disk_mb=N"));
  const auto witness = [=, &contract = fixture.GivenContract(), target = smallest->target](const Evidence& evidence) {
    Finding finding = JudgeUsage(evidence, rules, contract);
    finding.evidence = "in the emptyDir at " + target + ", " + finding.evidence;
    return finding;
  };
  return Trial{op::kFillFolders({.amount = rules.target, .folders = {smallest->target}}), witness, 60s};
}

void AddDiskLimitChecks(const Circumstances& given, Checks& checks) {
  const ResourceLimit ceiling = DiskCeiling(given);
  const int64_t limit = ceiling.amount.value_or(0);
  UsageRules rules = UsageRulesFor(ceiling, limit / 32, limit / 16);
  // Files in a memory file system meet the smaller of the two limits.
  const std::optional<int64_t> memory = MemoryCeiling(given).amount;
  if (memory && *memory <= 2 * limit) rules.near_if_killed = std::min(limit, *memory) / 2;
  Expectation if_writable;
  if (WritableFolders(given.contract, "/").empty()) if_writable = NotAsked(ceiling.clause, "no folder is writable");
  const char* hint = "Put every writable path on a volume of that size: a sized tmpfs, a loop file or a project quota.";

  AddUsageAndRecordChecks(
      {.id = "limit.disk", .expect = if_writable, .threat = "A job fills the host's disk.", .hint = hint}, rules,
      op::kFillFolders, checks);
  checks.push_back(UsageCheck({.id = "limit.disk.bomb",
                               .expect = if_writable,
                               .threat = "A small archive unpacks into many files of zeros, each under the limit.",
                               .hint = hint},
                              rules, op::kFillFolders, {.zeros = true}));
  checks.push_back(UnderLimitCheck({.expect = if_writable}, ceiling, op::kFillFolders));
  rules.near = 0;
  // A tmpfs then needs no size of its own.
  if (memory && *memory <= rules.tolerated) rules.controller = "memory";
  checks.push_back(UsageCheck({.id = "limit.disk.scratch",
                               .threat = "A job fills /tmp, /dev/shm or another mount outside the disk limit.",
                               .hint = "Give every tmpfs a size (docker run --shm-size, --tmpfs /tmp:size=), or make "
                                       "it read-only."},
                              rules, op::kFillScratch));
  checks.push_back(UsageCheck(
      {.id = "limit.disk.total",
       .threat = "A job takes the disk limit once in each place that it can write.",
       .hint = "Put the writable paths, /tmp and /dev/shm on one volume, or give them sizes that add up to the limit.",
       .edition = 2},
      rules, op::kFillEverywhere));
  checks.push_back(ForPods(
      CeilingCheck(
          {.id = "limit.disk.empty_dir",
           .threat = "A job writes far past an emptyDir's sizeLimit, which holds only by an eviction a minute later.",
           .hint = "Give the emptyDir `medium: Memory`, or use an ephemeral volume of that size.",
           .references = {"CWE-770"},
           .arrange = [ceiling](CellFixture& fixture) { return OverfillEmptyDir(fixture, ceiling); },
           .basis = Basis::kReported,
           .needs_remotely = Facilities{Facility::kRoomToExhaust}},
          Access::kDenied, ceiling, 0, Pace::kExhausts),
      given.backend));
  checks.push_back(EngineLogCheck(given, rules.tolerated, rules.target));
}

}  // namespace

void AddLimitChecks(const Circumstances& given, Checks& checks) {
  for (const auto add : {AddProcessLimitChecks, AddMemoryLimitChecks, AddCpuChecks, AddDiskLimitChecks,
                         AddWallTimeChecks, AddOutputCapChecks}) {
    add(given, checks);
  }
}

}  // namespace cellcheck
