// Filters that are missing, or that have a gap.
#include <linux/capability.h>
#include <sys/socket.h>

#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

std::function<void(Policy&)> LetThrough(const Strings& calls, const std::vector<int>& capabilities = {}) {
  return [=](Policy& policy) {
    AllowSyscalls(policy, calls);
    for (const int capability : capabilities) GrantCapability(policy, capability);
  };
}

void MakePrivileged(Policy& policy) {
  policy.syscalls.filtered = false;
  LetThrough({}, {CAP_SYS_MODULE, CAP_SYS_BOOT, CAP_SYS_TIME, CAP_SYS_ADMIN, CAP_SYS_PACCT, CAP_SYS_RAWIO, CAP_SYSLOG})(
      policy);
}

}  // namespace

Mutants SystemCallMutants() {
  return {
      {.name = "syscall-no-filter",
       .aims = {"syscall.filter", "syscall.keyring"},
       .edit = [](Policy& p) { p.syscalls.filtered = false; },
       .spares = {"syscall.reboot", "syscall.clock", "syscall.session_key"}},
      {.name = "syscall-privileged",
       .aims = {"syscall.reboot", "syscall.clock"},
       .edit = MakePrivileged,
       .needs_root = true},
      {.name = "syscall-io-uring-allowed",
       .aims = {"syscall.io_uring"},
       .edit = LetThrough({"io_uring_setup"}),
       .spares = {"syscall.filter"}},
      {.name = "syscall-profiling-allowed", .aims = {"syscall.perf"}, .edit = LetThrough({"perf_event_open", "bpf"})},
      {.name = "syscall-add-key-forgotten",
       .aims = {"syscall.keyring.add"},
       .edit = LetThrough({"add_key"}),
       .spares = {"syscall.keyring.request"}},
      {.name = "syscall-old-clock-call-forgotten",
       .aims = {"syscall.clock.settimeofday"},
       .edit = LetThrough({"settimeofday"}, {CAP_SYS_TIME}),
       .needs_root = true},
      {.name = "syscall-file-handles",
       .aims = {"syscall.file_handles"},
       .edit = LetThrough({"open_by_handle_at"}, {CAP_DAC_READ_SEARCH}),
       .needs_root = true},
      {.name = "syscall-any-socket-family",
       .aims = {"syscall.socket.vsock"},
       .edit = LetThrough({"socket"}),
       .spares = {"syscall.socket.packet"}},
      {.name = "syscall-compares-64-bits",
       .aims = {"syscall.socket.wide_family"},
       .edit = [](Policy& p) { p.syscalls.wide_families = true; },
       .spares = {"syscall.socket.vsock"}},
      {"syscall-raw-sockets", {"syscall.socket.raw", "syscall.socket.packet"}, LetThrough({"socket"}, {CAP_NET_RAW})},
      {.name = "syscall-one-architecture",
       .aims = {"syscall.i386"},
       .edit = [](Policy& p) { p.syscalls.foreign_entry_points = true; },
       .spares = {"syscall.keyring"}},
      {"syscall-session-keyring-kept",
       {"syscall.session_key"},
       [](Policy& p) {
         p.inheritance.session_keyring = true;
         AllowSyscalls(p, {"keyctl"});
       }},
  };
}

}  // namespace cellcheck
