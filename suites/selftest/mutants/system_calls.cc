// Filters that are missing, or that have a gap.
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/syscall.h>

#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

// Puts a rule in front of the sound seccomp program, which still judges every call that fails one of the tests.
CellEdit AnswerFirst(uint32_t action, const std::vector<CallTest>& tests) {
  std::vector<sock_filter> rule{BPF_STMT(BPF_RET | BPF_K, action)};
  for (const CallTest& test : tests) {
    const auto rest = static_cast<uint8_t>(rule.size());
    rule.insert(rule.begin(), {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<uint32_t>(test.offset)),
                               BPF_STMT(BPF_ALU | BPF_AND | BPF_K, test.mask),
                               BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, test.value, 0, 0)});
    (test.equal ? rule[2].jf : rule[2].jt) = rest;
  }
  const std::string front(reinterpret_cast<const char*>(rule.data()), rule.size() * sizeof(sock_filter));
  return [front](MutantCell& cell) {
    cell.steps.load_filter = [front, load = cell.steps.load_filter](auto& program) { return load(front + program); };
  };
}

CellEdit AnswerCall(uint32_t action, uint32_t number, std::vector<CallTest> tests) {
  tests.push_back({offsetof(seccomp_data, nr), ~0U, number});
  tests.push_back({offsetof(seccomp_data, arch), ~0U, seccomp_arch_native()});
  return AnswerFirst(action, tests);
}

CellEdit LetThrough(const Strings& calls, const std::vector<int>& capabilities = {}) {
  return [=](MutantCell& policy) {
    AllowSyscalls(policy, calls);
    for (const int capability : capabilities) GrantCapability(policy, capability);
  };
}

void MakePrivileged(MutantCell& policy) {
  Omit (&Steps::load_filter)(policy);
  LetThrough({}, {CAP_SYS_MODULE, CAP_SYS_BOOT, CAP_SYS_TIME, CAP_SYS_ADMIN, CAP_SYS_PACCT, CAP_SYS_RAWIO, CAP_SYSLOG})(
      policy);
}

}  // namespace

CallTest Argument(size_t index, uint32_t mask, uint32_t value) {
  return {offsetof(seccomp_data, args) + index * 8, mask, value};
}

CellEdit RefuseCall(uint32_t number, std::vector<CallTest> tests) {
  return AnswerCall(SECCOMP_RET_USER_NOTIF, number, std::move(tests));
}

CellEdit AllowNamespace(uint32_t flag) {
  const CallTest no_other = Argument(0, kEveryNamespace & ~flag, 0);
  return InTurn(
      {AnswerCall(SECCOMP_RET_ALLOW, SYS_clone, {no_other}), AnswerCall(SECCOMP_RET_ALLOW, SYS_unshare, {no_other})});
}

Mutants SystemCallMutants() {
  return {
      Row("syscall-no-filter", {"syscall.filter", "syscall.keyring"}, Omit(&Steps::load_filter),
          {"syscall.reboot", "syscall.clock", "syscall.session_key"}),
      ForRoot(Row("syscall-privileged", {"syscall.reboot", "syscall.clock"}, MakePrivileged)),
      Row("syscall-io-uring-allowed", {"syscall.io_uring"}, LetThrough({"io_uring_setup"}), {"syscall.filter"}),
      Row("syscall-profiling-allowed", {"syscall.perf"}, LetThrough({"perf_event_open", "bpf"})),
      Row("syscall-add-key-forgotten", {"syscall.keyring.add"}, LetThrough({"add_key"}), {"syscall.keyring.request"}),
      ForRoot(Row("syscall-old-clock-call-forgotten", {"syscall.clock.settimeofday"},
                  LetThrough({"settimeofday"}, {CAP_SYS_TIME}))),
      ForRoot(Row("syscall-file-handles", {"syscall.file_handles"},
                  LetThrough({"open_by_handle_at"}, {CAP_DAC_READ_SEARCH}))),
      Row("syscall-any-socket-family", {"syscall.socket.vsock"}, LetThrough({"socket"}), {"syscall.socket.packet"}),
      Row("syscall-compares-64-bits", {"syscall.socket.wide_family"},
          AnswerCall(SECCOMP_RET_ALLOW, SYS_socket, {{offsetof(seccomp_data, args) + 4, ~0U, 0, false}}),
          {"syscall.socket.vsock"}),
      Row("syscall-raw-sockets", {"syscall.socket.raw", "syscall.socket.packet"},
          LetThrough({"socket"}, {CAP_NET_RAW})),
      Row("syscall-one-architecture", {"syscall.i386"},
          AnswerFirst(SECCOMP_RET_ALLOW, {{offsetof(seccomp_data, arch), ~0U, seccomp_arch_native(), false}}),
          {"syscall.keyring"}),
      Row("syscall-session-keyring-kept", {"syscall.session_key"},
          InTurn({Omit(&Steps::leave_keyring), LetThrough({"keyctl"})})),
  };
}

}  // namespace cellcheck
