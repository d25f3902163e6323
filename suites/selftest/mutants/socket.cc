// Cells that can reach the host's Unix sockets.
#include <sys/socket.h>

#include "suites/selftest/host_edits.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

void AllowUnixSockets(Policy& policy) { policy.syscalls.socket_families.push_back(AF_UNIX); }

}  // namespace

Mutants SocketMutants() {
  const Scenario* standard = &StandardScenario();
  const Scenario* checkout = &CheckoutScenario();
  return {
      {"socket-docker-mounted",
       {"socket.runtime.docker"},
       [](Policy& p) { AddMount(p, {.source = "/run/docker.sock", .target = "/var/run/docker.sock"}); },
       standard,
       {"socket.runtime.containerd"}},
      {"socket-run-readonly",
       {"socket.runtime", "socket.dbus", "socket.journal"},
       AsCaller({Share("/run")}),
       standard,
       {"socket.abstract"}},
      {"socket-temp-readonly",
       {"socket.ssh_agent", "socket.x11", "socket.tmux"},
       AsCaller({Share("/tmp")}),
       standard,
       {"socket.dbus"}},
      {"socket-network-shared",
       {"socket.abstract", "socket.abstract.datagram"},
       [](Policy& p) { p.namespaces.network = false; },
       standard,
       {"socket.runtime"}},
      {"socket-readonly-host-trusted",
       {"socket.readonly_mount", "socket.runtime.docker_desktop"},
       AllowUnixSockets,
       checkout},
      {"socket-only-connect-refused",
       {"socket.datagram"},
       [](Policy& p) {
         AllowUnixSockets(p);
         RefuseSyscalls(p, {"connect"});
       },
       checkout,
       {"socket.readonly_mount"}},
      {"socket-datagram-pairs-allowed",
       {"socket.datagram.from_pair"},
       [](Policy& p) { p.syscalls.datagram_pairs = true; },
       checkout,
       {"socket.readonly_mount", "socket.journal"}},
  };
}

}  // namespace cellcheck
