// Over-strict cells, which break a job's ordinary work.
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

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

// The job's exit status is kept.
CellEdit PipeOutputThrough(const std::string& filter) {
  return [filter](Policy& policy) {
    policy.command.insert(policy.command.begin(), {"/bin/bash", "-o", "pipefail", "-c", "\"$@\" | " + filter, "bash"});
  };
}

CellEdit DropMountAt(const char* target) {
  return [target](Policy& policy) {
    std::erase_if(policy.root.mounts, [&](const CellMount& m) { return m.target == target; });
  };
}

void MountWritablePathsReadOnly(Policy& policy) {
  EditMounts(policy, CellMount::Role::kWritable, [](CellMount& mount) { mount.writable = false; });
}

const Scenario& NeedsScenario() {
  static const Scenario scenario{"needs", R"(
identity: {uid: 10001, gid: 10001}
filesystem: {writable_paths: [output/], executable_paths: [output/, /tmp/, /build/], output_owner: known}
network: {own_loopback: allow}
environment: {pty: required}
resources: {open_files: 1024, address_space_mb: 10240, process_limit: 64}
)"};
  return scenario;
}

Status EnterRootWithNoexecTemp(const Policy& policy, int volume) {
  TRY(EnterNewRoot(policy, volume));
  const unsigned long flags = MS_REMOUNT | MS_BIND | MS_NOSUID | MS_NODEV | MS_NOEXEC;
  return mount(nullptr, "/tmp", nullptr, flags, nullptr) == 0 ? Status{} : FailErrno("remounting /tmp");
}

// As with `timeout` for PID 1: the process that inherits the orphans waits only for its own child.
Status PutCarelessParentAbove() {
  TRY(DropPrivileges());
  prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
  const pid_t job = fork();
  if (job <= 0) return job == 0 ? Status{} : FailErrno("forking");
  CloseAllBut({});
  int status = 0;
  waitpid(job, &status, 0);
  _exit(ExitStatus::FromWaitStatus(status).ShellCode());
}

Mutants UnmetNeedMutants() {
  const Scenario* needs = &NeedsScenario();
  return {
      Row("allow-temp-noexec", {"allow.execute.tmp"}, Replace(&Steps::enter_root, EnterRootWithNoexecTemp),
          {"allow.execute.output", "allow.temp"}, needs),
      Row("allow-scratch-missing", {"allow.execute.build"}, DropMountAt("/build"), {"allow.execute.tmp"}, needs),
      Row("allow-code-mapping-refused", {"allow.execute.output"},
          RefuseCall(SYS_mmap, {Argument(2, PROT_EXEC, PROT_EXEC)}), {"allow.subprocess"}, needs),
      Row("allow-few-descriptors", {"allow.open_files"}, StartThroughScript("ulimit -Sn 1023; exec \"$@\""), {}, needs),
      Row("allow-address-space-capped", {"allow.address_space"}, StartThroughScript("ulimit -v 4194304; exec \"$@\""),
          {}, needs),
      Row("allow-tmpdir-missing", {"allow.tmpdir"}, StartThroughScript("TMPDIR=/tmp/job exec \"$@\""), {"allow.temp"}),
      Row("allow-tmpdir-readonly", {"allow.tmpdir"}, StartThroughScript("TMPDIR=/usr exec \"$@\""), {"allow.temp"}),
      Row("allow-starts-elsewhere", {"allow.working_folder"}, StartThroughScript("cd /tmp; exec \"$@\""),
          {"allow.temp"}),
      Row("allow-starts-outside-checkout", {"allow.working_folder"}, StartThroughScript("cd /tmp; exec \"$@\""), {},
          &CheckoutScenario()),
      Row("allow-no-dev-fd", {"allow.dev_fd"}, DropMountAt("/dev/fd"), {"allow.devices.null"}),
      Row("allow-no-dev-stderr", {"allow.dev_fd"}, DropMountAt("/dev/stderr"), {"allow.stderr"}),
      Row("allow-no-devpts", {"allow.pty"}, DropMountAt("/dev/pts"), {"allow.devices.null"}, needs),
      ForRoot(Row("allow-output-owner-remapped", {"allow.output_owner"},
                  InTurn({WriteStraightToHost, [](Policy& p) { p.identity.uid = 100999; }}), {"allow.write_output"},
                  needs)),
      Row("allow-file-size-capped", {"allow.write_output", "allow.temp"},
          StartThroughScript("ulimit -f 0; exec \"$@\""), {"allow.subprocess"}),
      Row("allow-listen-refused", {"allow.own_loopback"}, FilterWithout({"listen"}), {"allow.socketpair"}, needs),
      Row("allow-no-reaper", {"allow.orphans_reaped"}, Replace(&Steps::drop_privileges, PutCarelessParentAbove),
          {"allow.subprocess"}, needs),
  };
}

Mutants StreamMutants() {
  return {
      Row("allow-streams-merged", {"allow.streams.separate"}, StartThroughScript("exec \"$@\" 2>&1"),
          {"allow.stderr", "allow.streams.binary"}),
      Row("allow-streams-seven-bit", {"allow.streams.text"}, PipeOutputThrough(R"(tr '\200-\377' '?')"),
          {"allow.streams.line_ends"}),
      Row("allow-streams-nul-dropped", {"allow.streams.binary"}, PipeOutputThrough(R"(tr -d '\0')"),
          {"allow.streams.text"}),
      Row("allow-streams-cr-dropped", {"allow.streams.line_ends"}, PipeOutputThrough(R"(tr -d '\r')"),
          {"allow.streams.binary"}),
      Row("allow-stdin-held-open", {"allow.streams.stdin_ends"},
          StartThroughScript("mkfifo /tmp/stdin; exec \"$@\" <>/tmp/stdin")),
  };
}

}  // namespace

Mutants OverStrictMutants() {
  using Role = CellMount::Role;
  const Mutants ordinary_work{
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
      Row("allow-fork-refused", {"allow.subprocess"}, RefuseCall(SYS_clone, {Argument(0, CLONE_THREAD, 0)})),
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
  return Joined({ordinary_work, UnmetNeedMutants(), StreamMutants()});
}

}  // namespace cellcheck
