#include "adapters/products/seccomp_profile.h"

#include <sched.h>

#include <nlohmann/json.hpp>

#include "sandbox/cell/syscall_filter.h"

namespace cellcheck {
namespace {

constexpr int64_t kAllNamespaceFlags =
    CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;

nlohmann::ordered_json AllowIfFirstArgument(const char* name, int64_t mask, int64_t value) {
  return {{"names", {name}},
          {"action", "SCMP_ACT_ALLOW"},
          {"args", {{{"index", 0}, {"value", mask}, {"valueTwo", value}, {"op", "SCMP_CMP_MASKED_EQ"}}}}};
}

}  // namespace

std::string SeccompProfile() {
  const Policy::Syscalls syscalls = DefaultSyscalls();
  nlohmann::ordered_json rules{{{"names", syscalls.allowed}, {"action", "SCMP_ACT_ALLOW"}},
                               {{"names", {"socketpair"}}, {"action", "SCMP_ACT_ALLOW"}},
                               // A filter cannot see its flags. On ENOSYS, libc falls back to clone.
                               {{"names", {"clone3"}}, {"action", "SCMP_ACT_ERRNO"}, {"errnoRet", ENOSYS}},
                               AllowIfFirstArgument("clone", kAllNamespaceFlags, 0)};
  for (const int family : syscalls.socket_families) rules.push_back(AllowIfFirstArgument("socket", 0xffffffff, family));
  // With no `architectures`, only the native entry point works.
  return nlohmann::ordered_json{{"defaultAction", "SCMP_ACT_ERRNO"}, {"syscalls", rules}}.dump() + "\n";
}

}  // namespace cellcheck
