// Cells that share the host's processes, IPC objects, name or terminal.
#include "suites/selftest/host_edits.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {

Mutants ProcessMutants() {
  using Role = CellMount::Role;
  const auto refuse_tracing = [](Policy& p) { RefuseSyscalls(p, {"ptrace", "process_vm_readv", "process_vm_writev"}); };
  return {
      Row("proc-pids-shared",
          {"proc.see_host", "proc.signal", "proc.trace", "proc.write_memory", "proc.take_descriptor"},
          AsCaller({SharePidNamespace, [](Policy& p) { AllowSyscalls(p, {"pidfd_getfd"}); }}), {"proc.host_ipc"}),
      Row("proc-pids-shared-without-proc", {"proc.see_host.by_number", "proc.signal"},
          AsCaller({SharePidNamespace, Without(Role::kProc)}), {"proc.read_memory.proc_file"}),
      Row("proc-only-tracing-refused", {"proc.read_memory.proc_file", "proc.set_limits"},
          AsCaller({SharePidNamespace, refuse_tracing}), {"proc.trace", "proc.write_memory"}),
      Row("proc-host-proc-mounted", {"proc.see_host"}, AsCaller({Without(Role::kProc), Share("/proc")}),
          {"proc.signal", "proc.see_host.by_number"}),
      Row("proc-ipc-shared", {"proc.host_ipc"}, Omit(&Steps::unshare_ipc), {"proc.see_host"}),
      Row("proc-only-system-v-refused", {"proc.host_ipc.posix_queue"},
          InTurn({Omit(&Steps::unshare_ipc),
                  [](Policy& p) {
                    RefuseSyscalls(p, {"shmget", "msgget", "semget"});
                  }}),
          {"proc.host_ipc.memory"}),
      Row("proc-pipes-in-readonly-home", {"proc.named_pipe"}, Share("~")),
      Row("proc-uts-shared", {"proc.host_uts"}, Omit(&Steps::unshare_uts)),
      Row("proc-terminals-shared", {"proc.host_terminals"}, Share("/dev/pts", true), {"proc.terminal_input"}),
      Row("proc-terminal-kept", {"proc.terminal_input"}, Omit(&Steps::leave_terminal)),
  };
}

}  // namespace cellcheck
