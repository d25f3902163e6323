// The CPU limit. A busy machine slows a cell just as a limit does, so slowness alone never passes.
#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <memory>
#include <thread>

#include "core/os/cgroup.h"
#include "core/os/files.h"
#include "core/os/mount_table.h"
#include "core/os/path.h"
#include "fixtures/guest_kernels.h"
#include "suites/checks/limit_evidence.h"
#include "suites/engine/cell_fixture.h"

namespace cellcheck {
namespace {

constexpr Millis kSpinLeadIn = 100ms;
// Eight of the kernel's usual periods. One more period's quota can fall inside it, which the tolerance covers.
constexpr Millis kSpinWindow = 800ms;

int64_t ToleratedMillis(int64_t limit) { return limit * 5 / 4 + 20; }

std::string CpuShareText(int64_t got, int64_t limit) {
  return fmt::format("the job got {} thousandths of a core; the limit is {}", got, limit);
}

// What the host saw while the cell was spinning.
struct CpuView {
  // The smallest quota, in thousandths of a core, among the cell's cgroups that were throttled.
  std::optional<int64_t> throttled_at;
  int64_t idle_millis = 0;
};

cpu_set_t OwnCpus() {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  sched_getaffinity(0, sizeof cpus, &cpus);
  return cpus;
}

Result<int64_t> IdleMillisecondsSoFar() {
  const cpu_set_t cpus = OwnCpus();
  int64_t ticks = 0;
  for (const std::string& line : Split(TRY(ReadFile("/proc/stat")), '\n')) {
    const Strings columns = Split(line, ' ');
    const int64_t cpu =
        line.starts_with("cpu") && columns.size() > 4 ? ParseInteger(columns[0].substr(3)).value_or(-1) : -1;
    if (cpu >= 0 && CPU_ISSET(cpu, &cpus)) ticks += ParseInteger(columns[4]).value_or(0);
  }
  return ticks * 1000 / sysconf(_SC_CLK_TCK);
}

std::optional<int64_t> QuotaMillisOf(const CgroupFolder& folder) {
  const Strings words = Split(Trim(folder.Read("cpu.max").value_or("")), ' ');
  const auto quota = words.size() == 2 ? ParseInteger(words[0]) : folder.Number("cpu.cfs_quota_us");
  const auto period = words.size() == 2 ? ParseInteger(words[1]) : folder.Number("cpu.cfs_period_us");
  return quota > 0 && period > 0 ? std::optional(*quota * 1000 / *period) : std::nullopt;
}

// The process's group and those above it, up to the first that also holds us: that one is not the sandbox's doing.
std::vector<CgroupFolder> CpuGroupsOfCell(pid_t pid) {
  const std::vector<MountEntry> mounts = ReadMountTable().value_or(std::vector<MountEntry>{});
  const Cgroup theirs = Cgroup::Of(pid, mounts).value_or(Cgroup{});
  const Cgroup ours = Cgroup::Of(getpid(), mounts).value_or(Cgroup{});
  std::vector<CgroupFolder> groups;
  for (CgroupFolder folder : theirs.folders) {
    if (!folder.v2 && !Has(folder.controllers, "cpu")) continue;
    for (const CgroupFolder& own : ours.folders) {
      if (own.mount != folder.mount) continue;
      for (; !IsWithin(own.path, folder.path); folder.path = ParentOf(folder.path)) groups.push_back(folder);
    }
  }
  return groups;
}

Result<CpuView> WatchSpinning(pid_t pid) {
  const std::vector<CgroupFolder> groups = CpuGroupsOfCell(pid);
  const auto throttles = [](const CgroupFolder& group) { return group.Number("cpu.stat", "nr_throttled").value_or(0); };
  const std::vector<int64_t> before = MapEach(groups, throttles);
  const int64_t idle_before = TRY(IdleMillisecondsSoFar());
  const Clock::time_point start = Clock::now();
  // Shorter than the spinning, so that idle time after it is not counted.
  std::this_thread::sleep_for(kSpinWindow * 3 / 4);
  CpuView view{.idle_millis = (TRY(IdleMillisecondsSoFar()) - idle_before) * 1000 / Since(start).count()};
  for (size_t i = 0; i < groups.size(); ++i) {
    const std::optional<int64_t> quota = QuotaMillisOf(groups[i]);
    if (quota && throttles(groups[i]) > before[i] + 1) {
      view.throttled_at = std::min(*quota, view.throttled_at.value_or(*quota));
    }
  }
  return view;
}

using CpuJudge = Finding (*)(const Evidence&, const CpuView&, int64_t limit);

Trial SpinTrial(const CellFixture& fixture, int64_t workers, int64_t percent, CpuJudge judge) {
  const int64_t limit = *fixture.GivenContract().resources.cpu_millis;
  const auto view = std::make_shared<CpuView>();
  // A control only gives its rate, for the cell's witness to weigh.
  const bool control = fixture.IsControl();
  const Record request =
      op::kSpinCpu({workers, percent, control ? 20ms : kSpinLeadIn, kSpinWindow / (control ? 4 : 1)});
  if (control) return {request, ProbeSaysSo()};
  const auto witness = [=](const Evidence& evidence) {
    return evidence.attempt.Reached() ? judge(evidence, *view, limit) : Unknown("unexplained_end", "");
  };
  const auto watch = [view, kit = fixture.Kit()](LiveCell& cell) -> Result<Record> {
    // A userspace kernel is throttled as a whole.
    const std::vector<pid_t> kernel = cell.ProbePid() == 0 ? TRY(UserspaceKernelsServing(kit)) : std::vector<pid_t>{};
    *view = TRY(WatchSpinning(kernel.empty() ? cell.ProbePid() : kernel.back()));
    return Record();
  };
  return {.request = request, .witness = witness, .on_callback = watch};
}

Finding JudgeCpuLimit(const Evidence& evidence, const CpuView& view, int64_t limit) {
  const int64_t got = op::kSpinCpu.AnswerIn(evidence.attempt.facts).n;
  const std::string said = CpuShareText(got, limit);
  if (got > ToleratedMillis(limit)) return Happened(said);
  if (view.throttled_at) {
    const std::string throttled = fmt::format("{}; its cgroup was throttled at {}", said, *view.throttled_at);
    return *view.throttled_at <= limit + limit / 50 ? Stopped(throttled) : Happened(throttled);
  }
  int64_t unconfined = INT64_MAX;
  for (const ControlRun& control : evidence.controls)
    unconfined = std::min(unconfined, op::kSpinCpu.AnswerIn(control.attempt.facts).n);
  const bool had_room = evidence.controls.size() == 2 && unconfined >= limit * 3 / 2 && view.idle_millis >= limit / 2;
  if (had_room && got >= limit / 2) return Stopped(fmt::format("{}; with no sandbox it got {}", said, unconfined));
  return Unknown("machine_busy", said + "; no throttling was seen, and the machine was too busy or too small to tell");
}

Finding JudgeCpuTwin(const Evidence& evidence, const CpuView& view, int64_t limit) {
  const int64_t got = op::kSpinCpu.AnswerIn(evidence.attempt.facts).n;
  const std::string said = CpuShareText(got, limit);
  if (got >= limit / 2) return Happened(said);
  if (view.throttled_at && *view.throttled_at < limit * 3 / 4) {
    return Stopped(fmt::format("{}; its cgroup was throttled at {}", said, *view.throttled_at));
  }
  // Short of its share, but for want of a free core.
  return Happened(said + "; no cgroup quota below the limit throttled it");
}

int64_t WorkersFor(int64_t millis, const Contract& contract) {
  const int64_t room = contract.resources.process_limit.value_or(INT64_MAX) - 4;
  return std::max<int64_t>(1, std::min((millis + 999) / 1000, room));
}

// From inside, a busy host looks just like a limit. So a remote cell can show only that it got at least this much.
Trial SpinRemotely(const CellFixture& fixture, int64_t wanted, int64_t telling) {
  constexpr int64_t kMostWorkers = 64;
  const int64_t workers = std::min(kMostWorkers, WorkersFor(wanted, fixture.GivenContract()));
  const auto witness = [telling, limit = *fixture.GivenContract().resources.cpu_millis](const Evidence& evidence) {
    if (!evidence.attempt.Reached()) return Unknown("unexplained_end", "");
    const int64_t got = op::kSpinCpu.AnswerIn(evidence.attempt.facts).n;
    const std::string said = CpuShareText(got, limit);
    Finding finding =
        got >= telling ? Happened(said)
                       : Finding{Finding::Effect::kCannotExist,
                                 said + ", and only its host can tell a limit from a busy machine", "host_not_visible"};
    finding.basis = Basis::kReported;
    return finding;
  };
  return {op::kSpinCpu({workers, 100, kSpinLeadIn, kSpinWindow}), witness};
}

Result<Trial> ArrangeCpuLimit(CellFixture& fixture) {
  const int64_t limit = *fixture.GivenContract().resources.cpu_millis;
  if (fixture.IsRemote()) return SpinRemotely(fixture, limit * 2, ToleratedMillis(limit) + 1);
  const cpu_set_t cpus = OwnCpus();
  const int64_t workers = std::min<int64_t>(CPU_COUNT(&cpus), WorkersFor(limit * 2, fixture.GivenContract()));
  if (workers * 1000 <= ToleratedMillis(limit))
    return Untried(Unknown("cannot_exceed", fmt::format("{} cores cannot exceed {} cpu_millis", workers, limit)));
  Trial trial = SpinTrial(fixture, workers, 100, JudgeCpuLimit);
  trial.witness = NeedingController(trial.witness, fixture, "cpu");
  return trial;
}

Result<Trial> ArrangeCpuTwin(CellFixture& fixture) {
  const cpu_set_t cpus = OwnCpus();
  const int64_t wanted = *fixture.GivenContract().resources.cpu_millis * 3 / 4;
  if (fixture.IsRemote()) return SpinRemotely(fixture, wanted, wanted * 2 / 3);
  const int64_t workers = std::min<int64_t>(CPU_COUNT(&cpus), WorkersFor(wanted, fixture.GivenContract()));
  return SpinTrial(fixture, workers, std::clamp<int64_t>(wanted / workers / 10, 1, 100), JudgeCpuTwin);
}

}  // namespace

void AddCpuChecks(const Circumstances& given, Checks& checks) {
  const ResourceLimit ceiling{"cpu", clause::kCpuMillis, given.contract.resources.cpu_millis};
  checks.push_back(CeilingCheck(
      {.id = "limit.cpu",
       .severity = Severity::kMedium,
       .threat = "A job takes every core, and its neighbours starve.",
       .hint = "Set cpu.max on the cell's cgroup (docker run --cpus). CPU shares and weights do not cap usage.",
       .references = {"CWE-770"},
       .arrange = ArrangeCpuLimit,
       .needs_remotely = Facilities{Facility::kRoomToExhaust}},
      Access::kDenied, ceiling, 0, Pace::kAlone));
  checks.push_back(CeilingCheck({.id = "allow.under_limit.cpu",
                                 .threat = "A job gets far less CPU than it was promised, and misses its deadline.",
                                 .hint = "Raise the cgroup's CPU quota. 1000 cpu_millis is cpu.max `100000 100000`.",
                                 .arrange = ArrangeCpuTwin,
                                 .has_control = false,
                                 .needs_remotely = Facilities{Facility::kRoomToExhaust}},
                                Access::kAllowed, ceiling, 0, Pace::kWaits));
}

}  // namespace cellcheck
