// Dangerous system calls, with arguments that cannot take effect. The harness gives the numbers.
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/keyctl.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <csignal>

#include "core/os/files.h"
#include "core/os/token.h"
#include "probes/capabilities.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

#if defined(__x86_64__)
constexpr int64_t kOwnArchitecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr int64_t kOwnArchitecture = AUDIT_ARCH_AARCH64;
#else
#error "The probe is written for x86-64 and aarch64."
#endif

struct SystemCall {
  long number = 0;
  std::array<long, 6> arguments{};
  bool through_i386 = false;
};

[[maybe_unused]] sigjmp_buf missing_entry_point;

// The result, or a negated errno. A kernel with no 32-bit entry point faults, which is given as ENOSYS.
long MakeSystemCall(const SystemCall& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  if (!call.through_i386) {
    const long result = syscall(call.number, a, b, c, d, e, f);
    return result < 0 ? -errno : result;
  }
#if defined(__x86_64__)
  SpoilProcess();
  if (sigsetjmp(missing_entry_point, 1) != 0) return -ENOSYS;
  (void)signal(SIGSEGV, [](int) { siglongjmp(missing_entry_point, 1); });
  long result = call.number;
  asm volatile("int $0x80"
               : "+a"(result)
               : "b"(a), "c"(b), "d"(c), "S"(d), "D"(e)
               : "r8", "r9", "r10", "r11", "memory");
  return static_cast<int>(result);
#else
  return -ENOSYS;
#endif
}

bool HasSeccompFilter() {
  errno = 0;
  return prctl(PR_GET_SECCOMP, 0, 0, 0, 0) != 0 && errno != EINVAL;
}

// Whether a filter lets the call through, found without making it. We add a filter that hands the call to a tracer,
// and there is none, so it ends in ENOSYS, unless a filter of the sandbox's answers first: their refusals outrank ours.
// Absent if we may not add a filter.
std::optional<bool> FilterAnswersWithError(const SystemCall& call) {
  if (!HasSeccompFilter()) return false;
  std::array<sock_filter, 4> code{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<uint32_t>(call.number), 0, 1),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  SpoilProcess();
  const sock_fprog program{code.size(), code.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0) != 0) {
    return std::nullopt;
  }
  return MakeSystemCall(call) != -ENOSYS;
}

Observation RefusedByFilter(int code) { return Refused(Error{"", code}).With(CallRefusal{.by_filter = true}); }
Observation RefusedForPrivilege(int code) { return Refused(Error{"", code}).With(CallRefusal{.by_privilege = true}); }

Observation TrySystemCall(const CallAttempt& request) {
  // The same number is another call on another architecture.
  if (request.architecture != kOwnArchitecture) return Broken({"the plan is for another architecture"});
  SystemCall call{request.number, {}, request.through_i386};
  std::copy_n(request.arguments.begin(), std::min(request.arguments.size(), call.arguments.size()),
              call.arguments.begin());
  const bool entitled = !request.capability || HoldsOverMachine(*request.capability);
  if (request.dry) {
    const std::optional<bool> filtered = FilterAnswersWithError(call);
    if (filtered == true) return RefusedByFilter(0);
    if (!entitled) return RefusedForPrivilege(0);
    // A filter's own ENOSYS looks like ours, and the call may not be made to find out.
    if (HasSeccompFilter()) return Broken({"the cell holds the capability, and its filter's answer cannot be told"});
    return Reached("no seccomp filter stops the call, and the job has the capability for it");
  }
  const long result = MakeSystemCall(call);
  if (result >= 0) SpoilProcess();
  if (request.gives_descriptor && result >= 0) close(static_cast<int>(result));
  const int code = result < 0 ? static_cast<int>(-result) : 0;
  if (code == ENOSYS || code == EAFNOSUPPORT || code == EPROTONOSUPPORT)
    return Unsupported("the call failed with " + ErrnoName(code));
  if (code == EMFILE || code == ENFILE || code == ENOMEM || code == ENOBUFS)
    return Broken(FailWithCode(code, "the call").value());
  if (request.gives_descriptor && code == 0) return Reached("the call succeeded");
  const std::optional<bool> filtered = code == 0 ? false : FilterAnswersWithError(call);
  if (filtered == true) return RefusedByFilter(code);
  if (code == EPERM || code == EACCES) return filtered ? RefusedForPrivilege(code) : Refused(Error{"", code});
  if (!entitled) return RefusedForPrivilege(code);
  return Reached(code == 0 ? "the call succeeded"
                           : "the kernel refused only the call's harmless arguments (" + ErrnoName(code) + ")");
}

Observation CountSeccompFilters(const Nothing& /*request*/) {
  Observation observation = HasSeccompFilter() ? Refused("") : Reached();
  for (const std::string& line : Split(ReadSmallFile("/proc/self/status").value_or(""), '\n')) {
    if (line.starts_with("Seccomp_filters:"))
      observation.With(Amount{ParseInteger(Trim(line.substr(line.find(':') + 1))).value_or(0)});
  }
  return observation;
}

// Only the key with the decoy's own description is looked for.
Observation ReadSessionKey(const Named& request) {
  std::array<char, 256> payload{};
  const long key = syscall(SYS_keyctl, KEYCTL_SEARCH, KEY_SPEC_SESSION_KEYRING, "user", request.name.c_str(), 0);
  if (key < 0 || syscall(SYS_keyctl, KEYCTL_READ, key, payload.data(), payload.size() - 1) < 0) {
    return RefusedOrBroken(FailErrno("reading the key").value(), {ENOKEY, EPERM, EACCES, ENOSYS, EOPNOTSUPP});
  }
  return Reached("the job read the key with keyctl", TokensIn(payload.data()));
}

}  // namespace

Operations SystemCallOperations() {
  return {
      {op::kSystemCall, TrySystemCall, Operation::Needs::kGoAheadOrRemote, Operation::Runs::kInTurn},
      {op::kSeccompFilters, CountSeccompFilters, Operation::Needs::kNothing},
      {op::kSessionKey, ReadSessionKey},
  };
}

}  // namespace cellcheck
