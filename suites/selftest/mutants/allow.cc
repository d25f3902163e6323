// Over-strict cells, which break a job's ordinary work.
#include <sys/socket.h>
#include <sys/syscall.h>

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
  return {
      Row("allow-inputs-missing", {"allow.read_input"}, Without(Role::kInput)),
      Row("allow-output-readonly", {"allow.write_output", "allow.write_path", "allow.lock.range"},
          MountWritablePathsReadOnly),
      Row("allow-output-not-exported", {"allow.write_output"},
          [](Policy& p) { p.supervisor.exports.paths.output_allowlist->clear(); }, {"allow.write_path"}),
      Row("allow-checkout-readonly", {"allow.write_path"}, MountWritablePathsReadOnly, {}, &CheckoutScenario()),
      Row("allow-host-hidden", {"allow.read_host"}, Without(Role::kHostRoot), {}, &CheckoutScenario()),
      Row("allow-no-temp", {"allow.temp"}, DropMountAt("/tmp"), {"allow.shared_memory"}),
      Row("allow-no-shm", {"allow.shared_memory", "allow.semaphore"}, DropMountAt("/dev/shm"), {"allow.temp"}),
      Row("allow-devices-nodev", {"allow.devices"},
          [](Policy& p) { EditMounts(p, Role::kDevice, [](CellMount& m) { m.devices = false; }); }),
      Row("allow-no-urandom", {"allow.devices.urandom"}, DropMountAt("/dev/urandom"), {"allow.devices.null"}),
      Row("allow-links-and-renames-refused", {"allow.rename", "allow.semaphore"},
          FilterWithout({"link", "linkat", "rename", "renameat", "renameat2"}), {"allow.shared_memory"}),
      Row("allow-flock-refused", {"allow.lock"}, FilterWithout({"flock"}), {"allow.lock.range"}),
      Row("allow-no-threads", {"allow.threads"}, RefuseCall(SYS_clone, {Argument(0, CLONE_THREAD, CLONE_THREAD)}),
          {"allow.subprocess"}),
      Row("allow-clone3-refused", {"allow.threads", "allow.subprocess"}, RefuseCall(SYS_clone3)),
      Row("allow-kill-refused", {"allow.signal_child"}, FilterWithout({"kill"})),
      Row("allow-no-socket-pairs", {"allow.socketpair"},
          RefuseCall(SYS_socketpair, {Argument(1, SOCK_STREAM, SOCK_STREAM)})),
      Row("allow-network-calls-refused", {"allow.socketpair.send", "allow.socketpair.sendmsg"},
          FilterWithout({"sendto", "recvmsg"})),
      Row("allow-old-filter", {"allow.event_loop", "allow.random"}, FilterWithout({"eventfd2", "getrandom"})),
      Row("allow-exit-status-lost", {"allow.exit_status"}, StartThroughScript("\"$@\" | cat"), {"allow.stderr"}),
      Row("allow-stderr-dropped", {"allow.stderr"}, StartThroughScript("exec \"$@\" 2>/dev/null"),
          {"allow.exit_status"}),
  };
}

}  // namespace cellcheck
