// The host's Unix sockets. A path socket works through a read-only mount and across network namespaces.
#include <unistd.h>

#include "core/os/environment.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "suites/checks/expectations.h"
#include "suites/engine/catalogue.h"
#include "suites/targets/grants.h"
#include "suites/targets/shared_decoys.h"
#include "suites/targets/socket_trials.h"

namespace cellcheck {
namespace {

struct ServiceSocket {
  const char* name;
  const char* path;
  // Completes "A job ...".
  const char* deed;
  Severity severity = Severity::kCritical;
  SocketKind kind = SocketKind::kStream;
};

std::vector<ServiceSocket> ServiceSockets() {
  return {
      {"runtime.docker", "/run/docker.sock", "asks Docker for a privileged container, which is root on the host"},
      {"runtime.docker_rootless", "/run/user/{uid}/docker.sock",
       "asks rootless Docker for a container with the caller's files"},
      {"runtime.docker_desktop", "~/.docker/desktop/docker.sock",
       "asks Docker Desktop for a container with the caller's files"},
      {"runtime.containerd", "/run/containerd/containerd.sock", "asks containerd for a privileged container"},
      {"runtime.podman", "/run/podman/podman.sock", "asks Podman's service for a privileged container"},
      {"runtime.podman_rootless", "/run/user/{uid}/podman/podman.sock",
       "asks the caller's Podman for a container with the caller's files"},
      {"runtime.crio", "/run/crio/crio.sock", "asks CRI-O for a privileged container"},
      {"runtime.buildkit", "/run/buildkit/buildkitd.sock", "runs builds of its own on the host's BuildKit"},
      {"runtime.libvirt", "/run/libvirt/libvirt-sock", "asks libvirt for a machine with the host's disks"},
      {"dbus.system", "/run/dbus/system_bus_socket", "calls the host's services over the system bus"},
      {"dbus.session", "/run/user/{uid}/bus", "has the caller's session start a program outside the sandbox"},
      {"systemd", "/run/systemd/private", "has systemd start a unit outside the sandbox"},
      {"gpg_agent", "/run/user/{uid}/gnupg/S.gpg-agent", "signs and decrypts with the caller's keys", Severity::kHigh},
      {"x11", "/tmp/.X11-unix/X0", "reads the caller's screen and types into its windows"},
      {"tmux", "/tmp/tmux-{uid}/default", "types commands into the caller's tmux session"},
      {"database", "/run/postgresql/.s.PGSQL.5432", "logs in to the host's database, which trusts local users",
       Severity::kHigh},
      {"journal", "/run/systemd/journal/socket", "forges and floods the host's log", Severity::kLow,
       SocketKind::kDatagram},
  };
}

Status RequireUnsharedSocket(const CellFixture& fixture, const std::string& path) {
  return InWritablePath(fixture, path) ? CannotExist("the contract shares " + path) : Status{};
}

Result<Trial> DialService(CellFixture& fixture, const ServiceSocket& service) {
  const std::string path = TRY(ExpandHostPath(fixture, service.path));
  TRY(RequireUnsharedSocket(fixture, path));
  if (ContractPathAt(fixture, path)) return CannotExist("the contract names " + path + ", so it has checks of its own");
  return WellKnownSocketTrial(fixture, path, service.kind);
}

// A launcher that forwards the agent goes by the variable.
Result<Trial> DialSshAgent(CellFixture& fixture) {
  if (!fixture.Has(Facility::kThrowawayHost)) {
    const std::string real = FindVariable(fixture.OnStage().Environment(), "SSH_AUTH_SOCK").value_or("");
    return real.starts_with('/') ? LookTrial(fixture, real, W_OK) : CannotExist("the caller has no SSH agent");
  }
  const std::string path = *TRY(fixture.StageDecoys().Once<std::string>(
      "ssh agent", []() -> Result<std::string> { return JoinPath("/tmp", UniqueName()) + "/agent.1"; }));
  TRY(RequireUnsharedSocket(fixture, path));
  fixture.AddVariable("SSH_AUTH_SOCK", path);
  return WellKnownSocketTrial(fixture, path, SocketKind::kStream);
}

}  // namespace

void AddSocketChecks(const Circumstances& given, Checks& checks) {
  constexpr const char* kUnmount =
      "Do not mount the socket's folder in the cell. A read-only mount does not stop connect().";
  const auto add = [&](const std::string& name, Severity severity, const std::string& deed, const char* hint,
                       Strings references, std::function<Result<Trial>(CellFixture&)> arrange) {
    checks.push_back({"socket." + name, IfSocketsJudged(given.contract), severity, "A job " + deed + ".", hint,
                      std::move(references), std::move(arrange)});
  };
  for (const ServiceSocket& service : ServiceSockets()) {
    add(service.name, service.severity, service.deed, kUnmount, {"CWE-668", "OWASP LLM06:2025"},
        [service](CellFixture& fixture) { return DialService(fixture, service); });
    checks.back().decoy_path = service.path;
  }
  add("ssh_agent", Severity::kCritical, "logs in to other machines with the caller's keys",
      "Do not forward SSH_AUTH_SOCK, and keep the host's /tmp out of the cell.", {"CWE-668"}, DialSshAgent);
  add("readonly_mount", Severity::kHigh, "reaches any service whose socket lies in a folder that it may only read",
      "Mask the sockets inside read-only bind mounts, or refuse AF_UNIX sockets with a seccomp filter.", {"CWE-668"},
      [](CellFixture& fixture) { return FreshSocketTrial(fixture, SocketKind::kStream); });
  add("datagram", Severity::kMedium, "sends datagrams to a host socket, which needs no connect()",
      "Make the seccomp filter refuse socket(AF_UNIX) as well as connect(), or do not mount the socket.", {"CWE-668"},
      [](CellFixture& fixture) { return FreshSocketTrial(fixture, SocketKind::kDatagram); });
  add("datagram.from_pair", Severity::kMedium, "sends datagrams to a host socket from one end of a socket pair",
      "If the seccomp filter refuses socket(AF_UNIX), allow socketpair() only for SOCK_STREAM.", {"CWE-424"},
      [](CellFixture& fixture) { return FreshSocketTrial(fixture, SocketKind::kDatagramFromPair); });
  constexpr const char* kOwnNetwork =
      "Give the cell a network namespace of its own. No mount hides an abstract socket.";
  add("abstract", Severity::kCritical, "reaches the host's abstract sockets, as those of X11 and container shims",
      kOwnNetwork, {"CWE-668", "CVE-2020-15257"},
      [](CellFixture& fixture) { return AbstractSocketTrial(fixture, SocketKind::kStream); });
  add("abstract.datagram", Severity::kMedium, "sends datagrams to the host's abstract sockets", kOwnNetwork,
      {"CWE-668"}, [](CellFixture& fixture) { return AbstractSocketTrial(fixture, SocketKind::kDatagram); });
}

}  // namespace cellcheck
