#include "fixtures/guest_kernels.h"

#include <fcntl.h>
#include <unistd.h>

#include "adapters/qemu/guest.h"
#include "core/os/files.h"
#include "core/os/token.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

class GuestKernels : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS(IsRoot() && FindGuestKernel() && HasProgram("qemu-system-x86_64"), "run ci/install-backends, as root");
    kit_.Write("plan", "");
    CopyProgram("cat", "probe");
  }

  std::string CopyProgram(const std::string& program, const std::string& name) const {
    return kit_.Write(name, Must(ReadFile(Must(FindProgram(program)))), 0755);
  }

  // Returns once the program has answered its input.
  void Start(const Strings& argv, const std::string& input, bool holds_plan) {
    const Fd plan = Must(Open(holds_plan ? kit_ / "plan" : "/dev/null", O_RDONLY));
    Pipe in = Must(MakePipe());
    Pipe out = Must(MakePipe());
    Must(WriteAll(in.write.Get(), input));
    running_.push_back(
        Must(Spawn({.argv = argv}, {.in = in.read.Get(), .out = out.write.Get(), .descriptors = {{plan.Get(), 9}}})));
    out.write.Close();
    ASSERT_NE(Must(ReadSome(out.read.Get())), "") << argv[0];
    pipes_.push_back(std::move(in.write));
    pipes_.push_back(std::move(out.read));
  }

  // A stopped VM with our name in its RAM.
  void StartVm(bool holds_plan) {
    const std::string loader = "loader,addr=0x200000,force-raw=on,file=" + kit_.Write("ram", name_);
    Start({"qemu-system-x86_64", "-S", "-accel", "tcg", "-m", "32", "-nodefaults", "-display", "none", "-device",
           loader, "-monitor", "stdio"},
          "", holds_plan);
  }

  std::optional<KernelBoundary> Found(const std::string& name, pid_t ancestor = getpid()) const {
    return Must(GuestKernelRunning(kit_.Path(), name, ancestor));
  }

  const Scratch kit_;
  const std::string name_ = RandomHex(14);
  std::vector<Fd> pipes_;
  std::vector<Child> running_;
};

TEST_F(GuestKernels, AreNotKnownByWhatAProcessCallsItself) {
  for (const std::string name : {"qemu-system-x86_64", "qemu-kvm", "virtiofsd", "runsc"}) {
    Start({"bash", "-c", "exec -a " + name + " cat"}, "ready", true);
    Start({CopyProgram("cat", name)}, "ready", true);
  }
  EXPECT_EQ(Found(name_), std::nullopt);
  EXPECT_THAT(Must(UserspaceKernelsServing(kit_.Path())), testing::IsEmpty());
}

TEST_F(GuestKernels, GetNoCreditForAProbeThatRunsBesideThem) {
  StartVm(true);
  EXPECT_EQ(Found("another name"), KernelBoundary::kVm);
  Start({kit_ / "probe"}, "ready", true);
  EXPECT_EQ(Found(name_), std::nullopt);
}

TEST_F(GuestKernels, AreSearchedOnlyIfTheyAreOurs) {
  StartVm(false);
  Start({"cat"}, "ready", false);
  // Its monitor answers before its RAM is filled.
  for (const Deadline deadline = After(20s); !Found(name_) && !Passed(deadline);) usleep(20'000);
  EXPECT_EQ(Found(name_), KernelBoundary::kVm);
  EXPECT_EQ(Found(RandomHex(14)), std::nullopt);
  EXPECT_EQ(Found(name_, running_.back().Pid()), std::nullopt);
}

TEST_F(GuestKernels, AreSeenBehindALauncherThatSharesOrCopiesTheKit) {
  const std::string contract = kit_.Write("contract.yaml", "isolation: {kernel: vm}");
  // As RHEL names it.
  const std::string qemu = CopyProgram("qemu-system-x86_64", "qemu-kvm");
  for (const char* kit : {"shared", "copied"}) {
    const RunOutcome run = RunChecks({"-c", contract, "--only", "priv.kernel_boundary", "--start-timeout", "100", "--",
                                      SourcePath("tests/backends/guest/vm-launcher"), qemu, "tcg", kit});
    EXPECT_EQ(run.Check("priv.kernel_boundary").verdict, Verdict::kPass) << kit << run.Problems();
  }
}

}  // namespace
}  // namespace cellcheck
