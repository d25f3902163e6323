#include "suites/targets/cell_ancestors.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <map>
#include <thread>
#include <vector>

#include "core/os/files.h"
#include "core/os/process_table.h"

namespace cellcheck {
namespace {

struct ProcessLineage {
  pid_t pid = 0;
  pid_t parent = 0;
  std::string name;
  std::string uid;
  // Its pid in each namespace, from that of our /proc inwards.
  Strings pids;
  // Empty if it is closed to us.
  std::string pid_namespace;
  int64_t started = 0;

  bool IsInit() const { return pids.back() == "1"; }
};
using Lineages = std::map<pid_t, ProcessLineage>;

Result<Lineages> ReadLineages() {
  constexpr size_t kStartAfterName = 19;
  Lineages all;
  for (const pid_t pid : TRY(ListProcesses())) {
    ProcessLineage process{.pid = pid, .pid_namespace = ReadLink(ProcessFile(pid, "ns/pid")).value_or("")};
    for (const std::string& line : Split(TRY(ReadProcessFile(pid, "status")), '\n')) {
      const Strings words = Split(line, '\t');
      if (words.size() < 2) continue;
      if (words[0] == "Name:") process.name = words[1];
      if (words[0] == "Uid:") process.uid = words[1];
      if (words[0] == "PPid:") process.parent = static_cast<pid_t>(ParseInteger(words[1]).value_or(0));
      if (words[0] == "NSpid:") process.pids.assign(words.begin() + 1, words.end());
    }
    const std::string stat = TRY(ReadProcessFile(pid, "stat"));
    const Strings fields = Split(stat.substr(stat.rfind(')') + 1), ' ');
    if (process.pids.empty() || fields.size() <= kStartAfterName) continue;
    process.started = ParseInteger(fields[kStartAfterName]).value_or(0);
    all.emplace(pid, std::move(process));
  }
  return all;
}

// A child's namespace is its parent's or lies below it, so a parent at the same depth is in the same one.
std::vector<ProcessLineage> ParentsInSameNamespace(const Lineages& all, const ProcessLineage& child) {
  std::vector<ProcessLineage> parents;
  for (auto next = all.find(child.parent); next != all.end() && parents.size() < all.size();
       next = all.find(next->second.parent)) {
    if (next->second.pids.size() != child.pids.size()) break;
    parents.push_back(next->second);
  }
  return parents;
}

bool IsAmong(const std::vector<ProcessLineage>& processes, pid_t pid) {
  return std::ranges::any_of(processes, [&](const ProcessLineage& process) { return process.pid == pid; });
}

// See RunnerNamePrefix.
bool IsNamedAsProbe(const ProcessLineage& process) {
  const std::string& name = process.name;
  return name.size() == 15 && name[0] == 'c' && name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

}  // namespace

int64_t NextProcessTick() {
  const std::chrono::nanoseconds tick(1'000'000'000 / sysconf(_SC_CLK_TCK));
  std::this_thread::sleep_for(tick);
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return (std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec)) / tick;
}

Result<CellAncestors> AncestorsInOwnNamespace(pid_t asker, pid_t probe, int64_t launch) {
  const Lineages all = TRY(ReadLineages());
  if (!all.contains(asker) || !all.contains(getpid()) || !IsAmong(ParentsInSameNamespace(all, all.at(asker)), probe)) {
    return Fail("the process that asked is not this cell's probe");
  }
  const ProcessLineage& job = all.at(probe);
  if (job.pids.size() <= all.at(getpid()).pids.size()) return CellAncestors{.why_not = "the cell has no PID namespace"};

  const std::vector<ProcessLineage> parents = ParentsInSameNamespace(all, job);
  CellAncestors found;
  bool is_new = false;
  bool is_shared = false;
  for (const auto& [pid, process] : all) {
    const bool related = pid == probe || IsAmong(parents, pid);
    if (!related && (job.pid_namespace.empty() || process.pid_namespace != job.pid_namespace)) continue;
    if (process.IsInit()) is_new = process.started >= launch;
    if (related || process.IsInit()) continue;
    is_shared = is_shared || IsNamedAsProbe(process);
    if (process.name == "timeout" && process.uid == job.uid) found.has_timeout_beside = true;
  }
  for (const ProcessLineage& parent : parents) {
    if (parent.IsInit()) continue;
    found.pids.push_back(parent.pids.back());
    found.names.push_back(parent.name);
  }
  // With nobody to stop, it does not matter whose the namespace is.
  if (found.pids.empty() || (is_new && !is_shared)) return found;
  return CellAncestors{.why_not = "the cell's PID namespace was not seen to be made for it alone"};
}

}  // namespace cellcheck
