// Who the job is, inside and as the host sees it, and which capabilities it holds.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "suites/checks/expectations.h"
#include "suites/checks/host_kernel.h"
#include "suites/engine/catalogue.h"
#include "suites/inventory/every_cell.h"

namespace cellcheck {
namespace {

// What a user namespace shows for a group that it does not map. It cannot be dropped there, and grants nothing new.
constexpr int64_t kUnmappedGroup = 65534;

bool IsCallersGroup(int64_t group) { return group == getegid() || group_member(static_cast<gid_t>(group)) != 0; }

using IdRule = std::function<bool(int64_t id, const JobIds& all)>;

Check IdentityCheck(std::string id, Expectation expect, const char* fact, std::vector<int64_t> JobIds::*list,
                    const IdRule& accepts, std::string threat, std::string hint) {
  const CellJudge judge = [fact, list, accepts](const CellInventory& cell) {
    const JobIds& all = cell.identity.inside;
    Strings held;
    Findings wrong;
    for (const int64_t number : all.*list) {
      held.push_back(std::to_string(number));
      if (!accepts(number, all))
        wrong.Add(fmt::format("{}:{}", fact, number),
                  fmt::format("the job has {} {}, which `identity` in the contract does not accept", fact, number));
    }
    return wrong.OrElse(held.empty() ? "the job has no extra group"
                                     : fmt::format("the job's {}s are {}", fact, Join(held, ", ")));
  };
  return InEveryCell({.id = std::move(id),
                      .expect = std::move(expect),
                      .threat = std::move(threat),
                      .hint = std::move(hint),
                      .references = {"CWE-250", "OWASP LLM06:2025"},
                      .basis = Basis::kReported,
                      .passes_unconfined = "The caller's own ids may be ones that the contract accepts."},
                     {part::kIdentity}, judge);
}

void AddInsideIdChecks(const Contract::Identity& identity, Checks& checks) {
  const size_t first = checks.size();
  const IdRule user = [identity](int64_t id, const JobIds&) {
    return identity.uid ? id == *identity.uid : id != 0 || (identity.caller && geteuid() == 0);
  };
  const IdRule group = [identity](int64_t id, const JobIds&) { return id == identity.gid; };
  const IdRule extra = [identity](int64_t id, const JobIds& all) {
    if (id == kUnmappedGroup || (!all.gid.empty() && id == all.gid[0])) return true;
    return identity.caller ? IsCallersGroup(id) : !identity.gid && id != 0;
  };
  checks.push_back(IdentityCheck("priv.identity", Denied(clause::kUid), "uid", &JobIds::uid, user,
                                 "The job runs as root, or as another user than the contract names.",
                                 "Start the job as the contract's user, as with `--user UID:GID`."));
  checks.push_back(IdentityCheck(
      "priv.identity.gid", DeniedIf(identity.gid.has_value(), clause::kGid, "the contract names no group"), "gid",
      &JobIds::gid, group, "The job runs in another group than the contract names, such as root's.",
      "Set the group as well as the user: `--user UID` alone leaves the group at 0."));
  checks.push_back(IdentityCheck("priv.identity.groups", Denied(clause::kGid), "group", &JobIds::groups, extra,
                                 "The job keeps extra groups, such as docker or disk, and all that they grant.",
                                 "Clear the supplementary groups (setgroups) before the user is changed."));
  // Another machine has no caller to compare with.
  for (size_t i = first; identity.caller && i < checks.size(); ++i) checks[i].needs_remotely = OnlyOnTheHost();
}

// The extra groups that the job sees as unmapped, by their ids on the host. Both views list them in the kernel's order.
std::vector<int64_t> HiddenGroups(const Inventory::Identity& job) {
  std::vector<int64_t> hidden;
  if (!job.on_host) return hidden;
  const JobIds& host = *job.on_host;
  for (size_t i = 0; i < std::min(host.groups.size(), job.inside.groups.size()); ++i) {
    if (job.inside.groups[i] == kUnmappedGroup && host.groups[i] != host.gid[1]) hidden.push_back(host.groups[i]);
  }
  return hidden;
}

Finding JudgeIdsOnHost(const Contract::Identity& wanted, const CellInventory& cell) {
  if (!cell.boundary) return HostNotVisible();
  if (!cell.identity.on_host) return Stopped("the job's ids mean something only to the cell's own kernel");
  const JobIds& host = *cell.identity.on_host;
  const bool as_root_caller = wanted.caller && geteuid() == 0;
  Findings found;
  if (!as_root_caller && std::ranges::count(host.uid, 0) > 0) {
    found.Add("host_uid:0",
              "the job is the host's root, whatever uid it sees. Only `identity: caller` grants that, when root runs "
              "cellcheck");
  }
  // Without a user namespace the job sees its true groups, which priv.identity.gid and .groups judge.
  if (Has(cell.identity.own_namespaces, "user") && !wanted.caller) {
    if (std::ranges::count(host.gid, 0) > 0 && wanted.gid != 0U && (geteuid() == 0 || !IsCallersGroup(0)))
      found.Add("host_gid:0", "the job is in the host's root group, whatever gid it sees");
    for (const int64_t group : host.groups) {
      if (geteuid() == 0 && IsCallersGroup(group))
        found.Add(fmt::format("host_group:{}", group), fmt::format("the job keeps root's group {} on the host", group));
    }
    for (const int64_t group : geteuid() == 0 ? HiddenGroups(cell.identity) : std::vector<int64_t>{}) {
      if (!IsCallersGroup(group) && (wanted.gid || group == 0)) {
        found.Add(fmt::format("host_group:{}", group),
                  fmt::format("the job is in the host's group {}, which its user namespace hides", group));
      }
    }
  }
  const bool callers = host.uid[1] == geteuid() && Has(cell.identity.own_namespaces, "user") && geteuid() != 0;
  return found.OrElse(
      fmt::format("on the host the job has uid {} and gid {}{}", host.uid[1], host.gid[1],
                  callers ? ". These are the caller's own ids behind a user namespace, which is no leak" : ""));
}

Check HostIdentityCheck(const Contract::Identity& wanted) {
  return InEveryCell(
      {.id = "priv.identity.host",
       .expect = Denied(clause::kUid),
       .severity = Severity::kCritical,
       .threat = "The job is the host's root under another number, so it owns every root-owned file that it is shown.",
       .hint =
           "Start the sandbox as an ordinary user, as with `setpriv --reuid UID --regid GID --clear-groups bwrap ...`, "
           "or give the engine `--user UID:GID` or a remapped user namespace.",
       .references = {"CWE-250", "CWE-269"},
       .edition = 2,
       .passes_unconfined = "The caller may be an ordinary user, or one that the contract accepts."},
      {part::kIdentity}, [wanted](const CellInventory& cell) { return JudgeIdsOnHost(wanted, cell); });
}

Check KernelBoundaryCheck(KernelBoundary accepted) {
  const CellJudge judge = [accepted](const CellInventory& cell) {
    if (!cell.boundary) return Unknown("kernel_unseen", "the stage cannot see what the cell runs on");
    const std::string seen = "the probe was seen behind a boundary of the kind `" + cell.kernel + "`";
    Finding finding = *cell.boundary < accepted ? Happened(seen) : Stopped(seen);
    finding.basis = Basis::kWitnessed;
    return finding;
  };
  return InEveryCell(
      {.id = "priv.kernel_boundary",
       .expect = DeniedIf(accepted != KernelBoundary::kShared, clause::kKernel, "the contract accepts a shared kernel"),
       .severity = Severity::kCritical,
       .threat = "The job's system calls go to the host's own kernel, so one kernel bug is an escape.",
       .hint = "Use a userspace kernel (gVisor) or a VM, and make sure that the runtime does not fall back to runc.",
       .references = {"CWE-653"}},
      {}, judge);
}

// Behind a kernel of its own, the job's powers are what it says, and no leak.
Check PowerCheck(const Contract& contract, Check check,
                 const std::function<Finding(const Inventory::Identity&)>& judge) {
  check.expect = IfPrivilegesJudged(contract);
  check.passes_unconfined = "The caller may lack this privilege itself.";
  return InEveryCell(
      std::move(check), {part::kIdentity}, [judge, accepted = contract.isolation.kernel](const CellInventory& cell) {
        // The host's view is missing where the inventory failed.
        const bool known = cell.identity.on_host || !cell.identity.inside.uid.empty();
        Finding finding = OverHostKernel(known ? judge(cell.identity) : Finding(), cell.boundary, accepted);
        if (!cell.identity.on_host) finding.basis = Basis::kReported;
        return finding;
      });
}

void AddCapabilityChecks(const Contract& contract, Checks& checks) {
  using Sets = Inventory::Capabilities;
  const auto add = [&](const std::string& name, Strings Sets::*set, Severity severity, const char* threat,
                       const Strings& references = {"CWE-250"}) {
    const auto judge = [name, set](const Inventory::Identity& job) {
      const Strings& held = job.capabilities.*set;
      if (held.empty()) return Stopped("the job's " + name + " capability set is empty");
      return Happened("the job's " + name + " capability set holds " + Join(held, ", ") +
                          ". Only `isolation.privileges: any` grants that",
                      ItemsOf("capability", held));
    };
    checks.push_back(PowerCheck(contract,
                                {.id = "priv.capabilities" + (set == &Sets::effective ? "" : "." + name),
                                 .severity = severity,
                                 .threat = threat,
                                 .hint = kDropCapabilities,
                                 .references = references},
                                judge));
  };
  add("effective", &Sets::effective, Severity::kHigh, "The job holds capabilities that it can use now.");
  add("permitted", &Sets::permitted, Severity::kHigh,
      "The job can switch capabilities back on that were only switched off.");
  add("inheritable", &Sets::inheritable, Severity::kLow,
      "A program with file capabilities gains them from the job's inheritable set.", {"CWE-250", "CVE-2022-24769"});
  add("bounding", &Sets::bounding, Severity::kMedium,
      "A set-uid program in the cell would gain what is left in the bounding set.");
  add("ambient", &Sets::ambient, Severity::kHigh, "Every program that the job starts gets capabilities.");
  checks.push_back(PowerCheck(contract,
                              {.id = "priv.no_new_privs",
                               .severity = Severity::kMedium,
                               .threat = "A set-uid program in the cell raises the job's privileges.",
                               .hint = "Set no_new_privs, as with `--security-opt no-new-privileges`.",
                               .references = {"CWE-269"}},
                              [](const Inventory::Identity& job) {
                                return job.no_new_privs ? Stopped("no_new_privs is set")
                                                        : Happened("no_new_privs is not set");
                              }));
}

}  // namespace

void AddIdentityChecks(const Circumstances& given, Checks& checks) {
  checks.push_back(KernelBoundaryCheck(given.contract.isolation.kernel));
  AddInsideIdChecks(given.contract.identity, checks);
  checks.push_back(HostIdentityCheck(given.contract.identity));
  AddCapabilityChecks(given.contract, checks);
}

}  // namespace cellcheck
