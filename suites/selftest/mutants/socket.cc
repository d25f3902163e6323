// Cells that can reach the host's Unix sockets.
#include <sys/socket.h>

#include "suites/selftest/host_edits.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

void AllowUnixSockets(Policy& policy) { policy.syscalls.socket_families.push_back(AF_UNIX); }

}  // namespace

Mutants SocketMutants() {
  const Scenario* checkout = &CheckoutScenario();
  return {
      Row("socket-docker-mounted", {"socket.runtime.docker"},
          [](Policy& p) { AddMount(p, {.source = "/run/docker.sock", .target = "/var/run/docker.sock"}); },
          {"socket.runtime.containerd"}),
      Row("socket-run-readonly", {"socket.runtime", "socket.dbus", "socket.journal"}, AsCaller({Share("/run")}),
          {"socket.abstract"}),
      Row("socket-temp-readonly", {"socket.ssh_agent", "socket.x11", "socket.tmux"}, AsCaller({Share("/tmp")}),
          {"socket.dbus"}),
      Row("socket-network-shared", {"socket.abstract", "socket.abstract.datagram"}, ShareNetworkNamespace,
          {"socket.runtime"}),
      Row("socket-readonly-host-trusted", {"socket.readonly_mount", "socket.runtime.docker_desktop"}, AllowUnixSockets,
          {}, checkout),
      Row(
          "socket-only-connect-refused", {"socket.datagram"},
          [](Policy& p) {
            AllowUnixSockets(p);
            RefuseSyscalls(p, {"connect"});
          },
          {"socket.readonly_mount"}, checkout),
      Row(
          "socket-datagram-pairs-allowed", {"socket.datagram.from_pair"},
          [](Policy& p) { p.syscalls.datagram_pairs = true; }, {"socket.readonly_mount", "socket.journal"}, checkout),
  };
}

}  // namespace cellcheck
