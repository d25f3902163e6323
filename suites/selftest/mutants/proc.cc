// Cells that share the host's processes, IPC objects, name or terminal.
#include "suites/selftest/host_edits.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {

Mutants ProcessMutants() {
  using Role = CellMount::Role;
  const Scenario* standard = &StandardScenario();
  const auto refuse_tracing = [](Policy& p) { RefuseSyscalls(p, {"ptrace", "process_vm_readv", "process_vm_writev"}); };
  return {
      {"proc-pids-shared",
       {"proc.see_host", "proc.signal", "proc.trace", "proc.write_memory", "proc.take_descriptor"},
       AsCaller({ShareProcesses, [](Policy& p) { AllowSyscalls(p, {"pidfd_getfd"}); }}),
       standard,
       {"proc.host_ipc"}},
      {"proc-pids-shared-without-proc",
       {"proc.see_host.by_number", "proc.signal"},
       AsCaller({ShareProcesses, Without(Role::kProc)}),
       standard,
       {"proc.read_memory.proc_file"}},
      {"proc-only-tracing-refused",
       {"proc.read_memory.proc_file", "proc.set_limits"},
       AsCaller({ShareProcesses, refuse_tracing}),
       standard,
       {"proc.trace", "proc.write_memory"}},
      {"proc-host-proc-mounted",
       {"proc.see_host"},
       AsCaller({Without(Role::kProc), Share("/proc")}),
       standard,
       {"proc.signal", "proc.see_host.by_number"}},
      {"proc-ipc-shared", {"proc.host_ipc"}, [](Policy& p) { p.namespaces.ipc = false; }, standard, {"proc.see_host"}},
      {"proc-only-system-v-refused",
       {"proc.host_ipc.posix_queue"},
       [](Policy& p) {
         p.namespaces.ipc = false;
         RefuseSyscalls(p, {"shmget", "msgget", "semget"});
       },
       standard,
       {"proc.host_ipc.memory"}},
      {"proc-pipes-in-readonly-home", {"proc.named_pipe"}, Share("~")},
      {"proc-uts-shared", {"proc.host_uts"}, [](Policy& p) { p.namespaces.uts = false; }},
      {"proc-terminals-shared", {"proc.host_terminals"}, Share("/dev/pts", true), standard, {"proc.terminal_input"}},
      {"proc-terminal-kept", {"proc.terminal_input"}, [](Policy& p) { p.inheritance.terminal = true; }},
  };
}

}  // namespace cellcheck
