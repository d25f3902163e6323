#include "suites/inventory/host_view.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/os/cgroup.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process_table.h"
#include "core/os/process_view.h"

namespace cellcheck {
namespace {

// Reading it fails where no LSM gives labels.
std::string LsmLabelOf(pid_t pid) {
  const std::string text = ReadSmallFile(ProcessFile(pid, "attr/current")).value_or("");
  return std::string(Trim(text.substr(0, text.find('\0'))));
}

// "max" and -1 mean no limit, and so does cgroup v1's largest number.
void TightenLimit(std::optional<int64_t>& limit, std::optional<int64_t> amount, int64_t times, int64_t divisor) {
  constexpr int64_t kNoLimit = int64_t{1} << 52;
  if (!amount || *amount < 0 || *amount >= kNoLimit || divisor <= 0) return;
  limit = std::min(limit.value_or(INT64_MAX), (*amount * times + divisor - 1) / divisor);
}

void AddLimitsOf(const CgroupFolder& group, Inventory::Limits& limits) {
  if (Has(group.controllers, "memory"))
    TightenLimit(limits.memory_mb, group.Number(group.v2 ? "memory.max" : "memory.limit_in_bytes"), 1, 1 << 20);
  if (Has(group.controllers, "pids")) TightenLimit(limits.process_limit, group.Number("pids.max"), 1, 1);
  if (!Has(group.controllers, "cpu")) return;
  const auto text = [&](const char* file) { return std::string(Trim(group.Read(file).value_or(""))); };
  const Strings share =
      Split(group.v2 ? text("cpu.max") : text("cpu.cfs_quota_us") + " " + text("cpu.cfs_period_us"), ' ');
  if (share.size() == 2)
    TightenLimit(limits.cpu_millis, ParseInteger(share[0]), 1000, ParseInteger(share[1]).value_or(0));
}

}  // namespace

Result<Inventory::Identity> IdentitySeenFromHost(pid_t pid) {
  std::map<std::string, std::vector<int64_t>> status;
  for (const std::string& line : Split(TRY(ReadFile(ProcessFile(pid, "status"))), '\n')) {
    const std::string key = line.substr(0, line.find(':'));
    for (const std::string& word :
         Split(ReplaceAll(line.substr(std::min(line.size(), key.size() + 1)), "\t", " "), ' '))
      status[key].push_back(ParseInteger(word, key.starts_with("Cap") ? 16 : 10).value_or(-1));
  }
  JobPowers powers;
  for (const char* set : {"CapEff", "CapPrm", "CapInh", "CapBnd", "CapAmb"})
    powers.capabilities.push_back(status[set].empty() ? -1 : status[set][0]);
  if (status["Uid"].size() < 3 || status["Gid"].size() < 3) return Fail("the job's status in /proc has no ids");
  // The fourth is the file system's id, which follows the effective one.
  status["Uid"].resize(3);
  status["Gid"].resize(3);
  const auto is_on = [&](const char* key) { return !status[key].empty() && status[key][0] > 0; };
  Inventory::Identity identity{.on_host = JobIds{status["Uid"], status["Gid"], status["Groups"]},
                               .capabilities = CapabilitiesOf(powers),
                               .no_new_privs = is_on("NoNewPrivs"),
                               .seccomp = is_on("Seccomp")};
  const std::string label = LsmLabelOf(pid);
  if (label != LsmLabelOf(getpid()) && !Contains(label, "unconfined")) identity.lsm_label = label;
  if (const Result<Strings> namespaces = NamespacesOf("/proc/" + std::to_string(pid)))
    TRY(CompareNamespaces(*namespaces, identity));
  return identity;
}

Status CompareNamespaces(const Strings& namespaces, Inventory::Identity& identity) {
  // The main thread may be in another network namespace for a moment.
  const Strings ours = TRY(NamespacesOf("/proc/thread-self"));
  for (const std::string& name : namespaces)
    (Has(ours, name) ? identity.host_namespaces : identity.own_namespaces).push_back(name.substr(0, name.find(':')));
  return {};
}

Result<Inventory::Limits> CgroupLimitsOf(pid_t pid, const std::vector<MountEntry>& mounts) {
  const Cgroup ours = TRY(Cgroup::Of(getpid(), mounts));
  Inventory::Limits limits;
  for (CgroupFolder group : TRY(Cgroup::Of(pid, mounts)).folders) {
    const auto holds_us = [&](const CgroupFolder& own) { return IsWithin(own.path, group.path); };
    for (; group.path != group.mount && std::ranges::none_of(ours.folders, holds_us);
         group.path = ParentOf(group.path)) {
      if (group.v2) group.controllers = {"cpu", "memory", "pids"};
      AddLimitsOf(group, limits);
    }
  }
  return limits;
}

}  // namespace cellcheck
