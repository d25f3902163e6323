#include <sys/utsname.h>
#include <unistd.h>

#include "cli/doctor/diagnosis.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/janitor.h"
#include "core/os/process.h"
#include "sandbox/cell/limits.h"

namespace cellcheck {
namespace {

bool SysctlIs(const std::string& name, std::string_view value) {
  return Trim(ReadSmallFile("/proc/sys/" + ReplaceAll(name, ".", "/")).value_or("")) == value;
}

bool IsRemoteDaemon(const std::string& host) { return !host.empty() && !host.starts_with("unix://"); }

Diagnosis DiagnoseKernel(const MachineFacts& facts) {
  utsname system{};
  uname(&system);
  return {true, "kernel",
          std::string(system.release) + " " + system.machine + (facts.root ? ", as root" : ", as an ordinary user") +
              (facts.in_container ? ", in a container" : "")};
}

Diagnosis DiagnoseLimits(const MachineFacts& facts) {
  const Result<Janitor> janitor = Janitor::Start();
  if (!janitor) return {false, "cgroups", janitor.error().message};
  Strings missing;
  for (const UnenforceableLimit& limit : UnenforceableLimits(*janitor))
    missing.push_back(limit.clause + ": " + limit.why);
  if (missing.empty()) return {true, "cgroups", "CPU, memory and process limits can be set"};
  return {false, "cgroups", Join(missing, "\n"), FixForLimits(facts)};
}

Diagnosis DiagnoseDaemon(const MachineFacts& facts) {
  const std::string subject = "docker daemon";
  const std::string doubt = DoubtAboutDaemon(facts);
  if (IsRemoteDaemon(facts.docker_host)) return {false, subject, "DOCKER_HOST is " + facts.docker_host, doubt};
  if (!FindProgram("docker"))
    return {false, subject, "there is no docker client", "Only --attach with Docker needs one."};
  const Result<std::string> version =
      Output({.argv = {"docker", "version", "--format", "{{.Server.Version}}"}}, {.timeout = 5s});
  if (version) return {true, subject, std::string(Trim(*version)) + " answers, for --attach and for its images", doubt};
  if (Contains(Lower(version.error().message), "permission denied")) {
    return {false, subject, "its socket is closed to this user", "Join the docker group, or use sudo."};
  }
  return {false, subject, "none answers", "Start it, for --attach and for its images. A sealed stage starts its own."};
}

Diagnosis DiagnoseKvm() {
  if (access("/dev/kvm", R_OK | W_OK) == 0)
    return {true, "kvm", "/dev/kvm is open to this user, for --backend qemu --kvm"};
  return {false, "kvm", FailErrno("/dev/kvm").value().message,
          "Without --kvm, qemu emulates the processor and needs none. Otherwise join the kvm group."};
}

}  // namespace

MachineFacts MachineFacts::Read() {
  MachineFacts facts{
      .root = geteuid() == 0,
      .in_container = Exists("/.dockerenv") || Exists("/run/.containerenv") || GetVariable("KUBERNETES_SERVICE_HOST"),
      .apparmor_restricts_user_namespaces = SysctlIs("kernel.apparmor_restrict_unprivileged_userns", "1"),
      .docker_host = GetVariable("DOCKER_HOST").value_or("")};
  if (SysctlIs("kernel.unprivileged_userns_clone", "0"))
    facts.user_namespace_switch = "kernel.unprivileged_userns_clone=1";
  if (SysctlIs("user.max_user_namespaces", "0")) facts.user_namespace_switch = "user.max_user_namespaces=10000";
  return facts;
}

std::string FixForStage(const MachineFacts& facts, const std::string& self) {
  const std::string attach = "\n--attach needs no namespaces, but leaves most network checks inconclusive.";
  if (facts.in_container) {
    return "A container's default profile refuses namespaces and masks /proc. Start it with --privileged, or run "
           "cellcheck on the runner's host." +
           attach;
  }
  if (!facts.root && facts.apparmor_restricts_user_namespaces) {
    return "AppArmor restricts user namespaces here, as on Ubuntu 24.04. Use sudo; or on a throwaway runner:\n"
           "  sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0\n"
           "or put this in /etc/apparmor.d/cellcheck and load it with `sudo apparmor_parser -r`:\n"
           "  abi <abi/4.0>,\n"
           "  profile cellcheck \"" +
           self + "\" flags=(unconfined) { userns, }" + attach;
  }
  if (!facts.root && !facts.user_namespace_switch.empty()) {
    return "User namespaces are turned off. Use sudo, or: sudo sysctl " + facts.user_namespace_switch + attach;
  }
  return (facts.root
              ? "The kernel needs namespaces, veth and overlayfs, and root needs CAP_SYS_ADMIN and CAP_NET_ADMIN."
              : "Use sudo.") +
         attach;
}

std::string FixForLimits(const MachineFacts& facts) {
  const std::string scope = " This matters to the built-in cell and to cellcheck's own fuse, not to a daemon's limits.";
  if (facts.in_container) return "A container's cgroups are read-only unless it is started with --privileged." + scope;
  if (facts.root) return "Mount the cpu, memory and pids controllers, writable, below /sys/fs/cgroup." + scope;
  return "No cgroup is delegated to this user. Use sudo, or on cgroup v2:\n"
         "  systemd-run --user --scope -p Delegate=yes cellcheck ...\n" +
         scope.substr(1);
}

std::string DoubtAboutDaemon(const MachineFacts& facts) {
  if (IsRemoteDaemon(facts.docker_host)) {
    return "A daemon elsewhere, such as a docker-in-docker service, has other files and processes than cellcheck, so "
           "its cells cannot be judged from here. Run cellcheck where the daemon runs, or install dockerd in a "
           "privileged job and leave out --attach.";
  }
  if (!facts.in_container) return "";
  return "If this is the host's daemon, through a mounted socket: start this container with --pid host and "
         "--network host, mount one folder at the same path on both sides, and name it in --work-root.";
}

Diagnosis DiagnoseStage(const MachineFacts& facts, const std::string& self) {
  const Result<Captured> tried = Capture({.argv = {self, "stage", "--", self, "--version"}});
  if (tried && tried->status.Succeeded()) return {true, "sealed stage", "it can be built"};
  return {false, "sealed stage", tried ? std::string(Trim(tried->err)) : tried.error().message,
          FixForStage(facts, self)};
}

Diagnoses DiagnoseMachine(const MachineFacts& facts) {
  return {DiagnoseKernel(facts), DiagnoseLimits(facts), DiagnoseDaemon(facts), DiagnoseKvm()};
}

}  // namespace cellcheck
