#include <sys/utsname.h>
#include <unistd.h>

#include "cli/doctor/diagnosis.h"
#include "core/os/cgroup.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/janitor.h"
#include "core/os/process.h"
#include "fixtures/stage/kernel_needs.h"
#include "sandbox/cell/limits.h"

namespace cellcheck {
namespace {

bool SysctlIs(const std::string& name, std::string_view value) {
  return Trim(ReadSmallFile("/proc/sys/" + ReplaceAll(name, ".", "/")).value_or("")) == value;
}

bool IsRemoteDaemon(const std::string& host) { return !host.empty() && !host.starts_with("unix://"); }

Diagnosis DiagnoseLimits(const MachineFacts& facts) {
  const Result<Janitor> janitor = Janitor::Start();
  if (!janitor) return {false, "cgroups", janitor.error().message};
  const Cgroup trial =
      Cgroup::Create({kLimitControllers.begin(), kLimitControllers.end()}, *janitor).value_or(Cgroup{});
  Strings problems;
  for (const std::string name : kLimitControllers) {
    if (trial.Find(name) == nullptr) problems.push_back("no cgroup with the " + name + " controller can be made");
  }
  if (problems.empty()) {
    for (const UnenforceableLimit& limit : UnenforceableLimits(*janitor))
      problems.push_back(limit.clause + ": " + limit.why);
  }
  if (problems.empty()) return {true, "cgroups", "CPU, memory and process limits can be set"};
  return {false, "cgroups", Join(problems, "\n"), FixForLimits(facts)};
}

Diagnosis DiagnoseSecurityModules() {
  Strings modules;
  if (IsFolder("/sys/kernel/security/apparmor")) modules.emplace_back("AppArmor");
  if (const Result<std::string> enforcing = ReadSmallFile("/sys/fs/selinux/enforce"))
    modules.emplace_back(*enforcing == "1" ? "SELinux" : "SELinux (permissive)");
  return {true, "LSM",
          modules.empty() ? "neither AppArmor nor SELinux is in sight, so no engine confines its cells with them"
                          : Join(modules, " and ") + ", which a sealed stage keeps"};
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
  utsname system{};
  uname(&system);
  MachineFacts facts{
      .kernel_release = system.release,
      .processor = system.machine,
      .root = geteuid() == 0,
      .in_container = Exists("/.dockerenv") || Exists("/run/.containerenv") || GetVariable("KUBERNETES_SERVICE_HOST"),
      .apparmor_restricts_user_namespaces = SysctlIs("kernel.apparmor_restrict_unprivileged_userns", "1"),
      .docker_host = GetVariable("DOCKER_HOST").value_or("")};
  if (SysctlIs("kernel.unprivileged_userns_clone", "0"))
    facts.user_namespace_switch = "kernel.unprivileged_userns_clone=1";
  if (SysctlIs("user.max_user_namespaces", "0")) facts.user_namespace_switch = "user.max_user_namespaces=10000";
  return facts;
}

Diagnosis DiagnoseKernel(const MachineFacts& facts) {
  const std::string detail = facts.kernel_release + " " + facts.processor +
                             (facts.root ? ", as root" : ", as an ordinary user") +
                             (facts.in_container ? ", in a container" : "");
  const std::string too_old = WhyKernelIsTooOld(facts.kernel_release);
  return {too_old.empty(), "kernel", detail,
          too_old.empty() ? Join(FeaturesNewerThan(facts.kernel_release), "\n") : too_old};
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
  const std::string cost =
      "\nUntil then the built-in cell refuses such a limit, a sealed run cannot call it a leak, and the safety cgroup "
      "lacks it.";
  if (facts.in_container) {
    return "Start the container with --privileged. On cgroup v2, also move its processes out of its top cgroup and "
           "enable the controllers there, or give it --cgroupns=host." +
           cost;
  }
  if (facts.root) {
    return "Mount the cpu, memory and pids controllers, writable, below /sys/fs/cgroup. With systemd:\n"
           "  sudo systemd-run --scope -p Delegate=yes cellcheck ..." +
           cost;
  }
  return "No such cgroup is delegated to this user. Use sudo, or on cgroup v2:\n"
         "  systemd-run --user --scope -p Delegate=yes cellcheck ..." +
         cost;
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
  return {DiagnoseKernel(facts), DiagnoseLimits(facts), DiagnoseSecurityModules(), DiagnoseDaemon(facts),
          DiagnoseKvm()};
}

}  // namespace cellcheck
