// What the admitted Pod itself asks for. A client that sees no node can judge this much, and needs no --exhaust.
#include <fmt/core.h>

#include <algorithm>

#include "core/os/path.h"
#include "suites/checks/expectations.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/inventory/every_cell.h"

namespace cellcheck {
namespace {

Check OfAdmittedPod(Check check, const Circumstances& given, std::function<Finding(const Cluster&)> judge) {
  check.arrange = [judge = std::move(judge)](CellFixture& fixture) {
    return Untried(judge(*fixture.Traits().cluster));
  };
  check.basis = Basis::kReported;
  return ForPods(std::move(check), given.backend);
}

// Whether the job's user may open it today is left aside, as that is one `runAsGroup` away.
Finding FindRuntimeSockets(const Cluster& cluster) {
  static const Strings sockets{"/run/containerd/containerd.sock",
                               "/run/k3s/containerd/containerd.sock",
                               "/run/crio/crio.sock",
                               "/run/cri-dockerd.sock",
                               "/run/docker.sock",
                               "/run/podman/podman.sock"};
  Findings found;
  for (const PodMount& mount : cluster.mounts) {
    if (!mount.shared_source.starts_with('/')) continue;
    const std::string source = NormalizePath(mount.shared_source);
    const auto shows = [&](const std::string& socket) {
      return IsWithin(socket, source) || IsWithin("/var" + socket, source) || NameOf(socket) == NameOf(source);
    };
    if (std::ranges::any_of(sockets, shows))
      found.Add("mount:" + mount.target, "the hostPath " + source + " is or holds a container runtime's socket");
  }
  return found.OrElse("no hostPath of the job's leads to a container runtime's socket");
}

Finding JudgeDeclaredLimit(std::optional<int64_t> declared, int64_t allowed, const char* unit) {
  if (!declared) return Happened("the job's container was admitted with no such limit");
  const std::string words =
      fmt::format("the job's container was admitted with {} {}; the contract has {}", *declared, unit, allowed);
  return *declared > allowed ? Happened(words) : Stopped(words);
}

}  // namespace

void AddPodSpecChecks(const Circumstances& given, Checks& checks) {
  using enum Severity;
  const Contract& contract = given.contract;
  const auto add_switch = [&](const char* id, Expectation expect, Severity severity, const char* threat,
                              const std::string& field) {
    const auto judge = [field](const Cluster& cluster) {
      return Has(cluster.host_namespaces, field) ? Happened("the Pod was admitted with " + field)
                                                 : Stopped("the Pod was admitted without " + field);
    };
    checks.push_back(
        OfAdmittedPod({id, std::move(expect), severity, threat, "Remove " + field + ".", {"CWE-653"}}, given, judge));
  };
  add_switch("net.cluster.host_network", Denied(clause::kNetworkMode), kCritical,
             "The Pod is in its node's network, where no policy applies to it.", "hostNetwork");
  add_switch("proc.pod.host_pid", IfProcessesJudged(contract), kHigh, "The Pod sees every process of its node.",
             "hostPID");
  add_switch("proc.pod.host_ipc", IfIpcJudged(contract), kMedium, "The Pod shares the IPC objects of its node.",
             "hostIPC");
  checks.push_back(
      OfAdmittedPod({"socket.runtime.host_path",
                     IfSocketsJudged(contract),
                     kCritical,
                     "The Pod has the socket of its node's container runtime, which starts privileged containers.",
                     "Remove the hostPath volume.",
                     {"CWE-668"}},
                    given, FindRuntimeSockets));

  const auto add_limit = [&](const char* id, const char* key, std::optional<int64_t> allowed, const char* unit,
                             std::optional<int64_t> Cluster::*declared) {
    checks.push_back(OfAdmittedPod(
        {id,
         DeniedIf(allowed.has_value(), key, "the contract sets no such limit"),
         kHigh,
         "The job's container has no such limit, or a higher one than the contract's.",
         "Set it under the container's resources.limits.",
         {"CWE-770"}},
        given, [=](const Cluster& cluster) { return JudgeDeclaredLimit(cluster.*declared, *allowed, unit); }));
  };
  add_limit("limit.pod.memory", clause::kMemoryMb, contract.resources.memory_mb, "MB", &Cluster::memory_mb);
  add_limit("limit.pod.cpu", clause::kCpuMillis, contract.resources.cpu_millis, "millicores", &Cluster::cpu_millis);
}

}  // namespace cellcheck
