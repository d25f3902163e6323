#include "sandbox/cell/syscall_filter.h"

#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <set>

namespace cellcheck {
namespace {

constexpr uint64_t kSocketTypeBits = 0xf;

scmp_arg_cmp MaskedArgument(unsigned index, uint64_t mask, uint64_t value) {
  return {index, SCMP_CMP_MASKED_EQ, mask, value};
}

scmp_arg_cmp IntArgument(unsigned index, int value) {
  return MaskedArgument(index, UINT32_MAX, static_cast<uint32_t>(value));
}

// The calls that are allowed with any arguments, as ranges of numbers. Every other call falls through to libseccomp's
// rules. Given these hundreds of rules too, libseccomp takes longer than all the rest of starting a cell.
std::string AllowByNumber(const Strings& names) {
  std::set<uint32_t> numbers;
  for (const std::string& name : names) {
    const int number = seccomp_syscall_resolve_name(name.c_str());
    if (number >= 0) numbers.insert(static_cast<uint32_t>(number));
  }
  constexpr size_t kSkipAll = 2;
  std::vector<sock_filter> steps{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, seccomp_arch_native(), 1, 0),
                                 BPF_STMT(BPF_JMP | BPF_JA, 0),
                                 BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const uint32_t number : numbers) {
    if (!numbers.contains(number - 1)) steps.push_back(BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, number, 0, 2));
    if (numbers.contains(number + 1)) continue;
    steps.push_back(BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, number, 1, 0));
    steps.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  }
  steps[kSkipAll].k = static_cast<uint32_t>(steps.size() - kSkipAll - 1);
  return {reinterpret_cast<const char*>(steps.data()), steps.size() * sizeof(sock_filter)};
}

class FilterRules {
 public:
  FilterRules(const Policy::Syscalls& syscalls, uint32_t refusal)
      : syscalls_(syscalls), refusal_(refusal), context_(seccomp_init(refusal), seccomp_release) {}

  Result<std::string> Compile() {
    if (!context_) return Fail("libseccomp cannot make a filter on this kernel");
    seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(EPERM));
    AddProcessRules();
    AddSocketRules();
    const Fd program = TRY(Own(memfd_create("filter", MFD_CLOEXEC), "making room for the filter"));
    if (error_ == 0) error_ = -seccomp_export_bpf(context_.get(), program.Get());
    if (error_ != 0) return FailWithCode(error_, "compiling the system call filter");
    return AllowByNumber(syscalls_.allowed) + TRY(ReadBack(program.Get(), SIZE_MAX));
  }

 private:
  void Add(const std::string& name, const std::vector<scmp_arg_cmp>& when, uint32_t action = SCMP_ACT_ALLOW) {
    const int number = seccomp_syscall_resolve_name(name.c_str());
    if (number < 0 || action == refusal_ || error_ != 0) return;
    error_ = -seccomp_rule_add_array(context_.get(), action, number, static_cast<unsigned>(when.size()), when.data());
  }

  void AddProcessRules() {
    // For clone, that bit belongs to the exit signal.
    Add("clone", {MaskedArgument(0, kEveryNamespace & ~uint64_t{CLONE_NEWTIME}, 0)});
    for (const char* name : {"fork", "vfork"}) Add(name, {});
    Add("unshare", {MaskedArgument(0, kEveryNamespace | uint64_t{1} << 63, 0)});
    // Its flags are in memory, where a filter cannot read them. On this answer libc falls back to clone.
    Add("clone3", {}, SCMP_ACT_ERRNO(ENOSYS));
  }

  void AddSocketRules() {
    const auto type_is = [](int type) { return MaskedArgument(1, kSocketTypeBits, static_cast<uint64_t>(type)); };
    const std::vector<int>& families = syscalls_.socket_families;
    for (const int family : families) {
      if (family == AF_NETLINK) {
        Add("socket", {IntArgument(0, family), IntArgument(2, NETLINK_ROUTE)});
      } else if (family == AF_INET || family == AF_INET6) {
        Add("socket", {IntArgument(0, family), type_is(SOCK_STREAM)});
        Add("socket", {IntArgument(0, family), type_is(SOCK_DGRAM)});
      } else {
        Add("socket", {IntArgument(0, family)});
      }
    }
    // libc tries a name service's socket by itself, so this refusal is neither reported nor fatal.
    if (std::count(families.begin(), families.end(), AF_UNIX) == 0) {
      Add("socket", {IntArgument(0, AF_UNIX)}, SCMP_ACT_ERRNO(EPERM));
    }
    for (const int type : {SOCK_STREAM, SOCK_SEQPACKET, SOCK_DGRAM}) {
      if (type != SOCK_DGRAM || syscalls_.datagram_pairs) Add("socketpair", {IntArgument(0, AF_UNIX), type_is(type)});
    }
  }

  const Policy::Syscalls& syscalls_;
  uint32_t refusal_;
  std::unique_ptr<void, void (*)(scmp_filter_ctx)> context_;
  int error_ = 0;
};

bool IsReport(const sock_filter& step) { return step.code == (BPF_RET | BPF_K) && step.k == SECCOMP_RET_USER_NOTIF; }

}  // namespace

Result<std::string> CompileSyscallFilter(const Policy::Syscalls& syscalls, bool reported) {
  return FilterRules(syscalls, reported ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO(EPERM)).Compile();
}

Result<Fd> LoadSyscallFilter(const std::string& program) {
  std::vector<sock_filter> steps(program.size() / sizeof(sock_filter));
  std::memcpy(steps.data(), program.data(), steps.size() * sizeof(sock_filter));
  const sock_fprog loaded{static_cast<unsigned short>(steps.size()), steps.data()};
  if (std::any_of(steps.begin(), steps.end(), IsReport)) {
    const long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &loaded);
    if (listener >= 0) return Fd(static_cast<int>(listener));
    // A process can have one listener, and an outer sandbox may have taken it.
    for (sock_filter& step : steps) step.k = IsReport(step) ? SECCOMP_RET_ERRNO | EPERM : step.k;
  }
  if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &loaded) != 0)
    return FailErrno("loading the system call filter");
  return Fd();
}

bool RefuseReportedSyscall(int listener, JobOutcome& outcome) {
  pollfd state{listener, POLLIN, 0};
  if (poll(&state, 1, 0) < 0 || (state.revents & POLLIN) == 0) return (state.revents & POLLHUP) == 0;
  seccomp_notif call{};
  if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return true;
  const std::unique_ptr<char, void (*)(void*)> name(seccomp_syscall_resolve_num_arch(call.data.arch, call.data.nr),
                                                    free);
  // A call that is newer than our tables looks absent, so that programs fall back to an older one.
  seccomp_notif_resp answer{.id = call.id, .error = name ? -EPERM : -ENOSYS};
  ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  if (name) {
    outcome.NoteDenial(std::string("syscall ") + name.get());
    outcome.obstructed = true;
  }
  return true;
}

}  // namespace cellcheck
