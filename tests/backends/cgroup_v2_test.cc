// cgroup v2 for real, whatever this machine has: Debian's kernel in an emulated guest.
#include "adapters/qemu/guest.h"
#include "core/os/path.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

TEST(CgroupV2, HoldsLimitsForRootAndADelegatedUserAlone) {
  const Result<GuestKernel> kernel = FindGuestKernel();
  SKIP_UNLESS(kernel && HasProgram("qemu-system-x86_64") && HasProgram("busybox"), "run ci/install-backends");
  const std::string modules = JoinPath(ParentOf(ParentOf(kernel->image)), "lib/modules/" + kernel->release);
  const Command boot{{SourcePath("tests/backends/cgroup_v2/boot.sh"), CellcheckPath(), kernel->image, modules}};
  const std::string console = Must(Output(boot, {.timeout = 500s}));
  for (const std::string who : {"root ", "user "}) {
    for (const char* line :
         {"exec memory: memory", "exec processes: processes", "exec cpu: cpu", "run: 0", "run cpu: 0", "run none: 1"}) {
      EXPECT_TRUE(Contains(console, who + line + "\n")) << who << line << " is missing from:\n" << console;
    }
  }
  EXPECT_THAT(console, testing::ContainsRegex("priv-nothing-masked +killed +priv.writable.sysrq priv.unmasked.kcore"));
  EXPECT_FALSE(Contains(console, "left a cgroup behind")) << console;
}

}  // namespace
}  // namespace cellcheck
