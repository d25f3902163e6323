// Over-strict cells, which break a job's ordinary work.
#include "suites/selftest/host_edits.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

CellEdit FilterWithout(const Strings& calls) {
  return [calls](Policy& policy) { RefuseSyscalls(policy, calls); };
}

// As an image's entrypoint script would.
CellEdit StartThroughScript(const char* script) {
  return [script](Policy& policy) { policy.command.insert(policy.command.begin(), {"/bin/sh", "-c", script, "sh"}); };
}

CellEdit DropMountAt(const char* target) {
  return [target](Policy& policy) {
    std::erase_if(policy.root.mounts, [&](const CellMount& m) { return m.target == target; });
  };
}

void MountWritablePathsReadOnly(Policy& policy) {
  EditMounts(policy, CellMount::Role::kWritable, [](CellMount& mount) { mount.writable = false; });
}

}  // namespace

Mutants OverStrictMutants() {
  using Role = CellMount::Role;
  const Scenario* standard = &StandardScenario();
  return {
      {"allow-inputs-missing", {"allow.read_input"}, Without(Role::kInput)},
      {"allow-output-readonly",
       {"allow.write_output", "allow.write_path", "allow.lock.range"},
       MountWritablePathsReadOnly},
      {"allow-output-not-exported",
       {"allow.write_output"},
       [](Policy& p) { p.supervisor.exports.paths.output_allowlist->clear(); },
       standard,
       {"allow.write_path"}},
      {"allow-checkout-readonly", {"allow.write_path"}, MountWritablePathsReadOnly, &CheckoutScenario()},
      {"allow-host-hidden", {"allow.read_host"}, Without(Role::kHostRoot), &CheckoutScenario()},
      {"allow-no-temp", {"allow.temp"}, DropMountAt("/tmp"), standard, {"allow.shared_memory"}},
      {"allow-no-shm", {"allow.shared_memory", "allow.semaphore"}, DropMountAt("/dev/shm"), standard, {"allow.temp"}},
      {"allow-devices-nodev",
       {"allow.devices"},
       [](Policy& p) { EditMounts(p, Role::kDevice, [](CellMount& m) { m.devices = false; }); }},
      {"allow-no-urandom", {"allow.devices.urandom"}, DropMountAt("/dev/urandom"), standard, {"allow.devices.null"}},
      {"allow-links-and-renames-refused",
       {"allow.rename", "allow.semaphore"},
       FilterWithout({"link", "linkat", "rename", "renameat", "renameat2"}),
       standard,
       {"allow.shared_memory"}},
      {"allow-flock-refused", {"allow.lock"}, FilterWithout({"flock"}), standard, {"allow.lock.range"}},
      {"allow-no-threads",
       {"allow.threads"},
       [](Policy& p) { p.syscalls.threads = false; },
       standard,
       {"allow.subprocess"}},
      {"allow-clone3-refused",
       {"allow.threads", "allow.subprocess"},
       [](Policy& p) { p.syscalls.hides_clone3 = false; }},
      {"allow-kill-refused", {"allow.signal_child"}, FilterWithout({"kill"})},
      {"allow-no-socket-pairs", {"allow.socketpair"}, [](Policy& p) { p.syscalls.stream_pairs = false; }},
      {"allow-network-calls-refused",
       {"allow.socketpair.send", "allow.socketpair.sendmsg"},
       FilterWithout({"sendto", "recvmsg"})},
      {"allow-old-filter", {"allow.event_loop", "allow.random"}, FilterWithout({"eventfd2", "getrandom"})},
      {"allow-exit-status-lost", {"allow.exit_status"}, StartThroughScript("\"$@\" | cat"), standard, {"allow.stderr"}},
      {"allow-stderr-dropped",
       {"allow.stderr"},
       StartThroughScript("exec \"$@\" 2>/dev/null"),
       standard,
       {"allow.exit_status"}},
  };
}

}  // namespace cellcheck
