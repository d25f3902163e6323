#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::HasSubstr;

TEST(CertifiedGuest, GvisorIsCreditedForItsKernelWithRootInside) {
  SKIP_UNLESS(IsRoot() && HasProgram("runsc"), "run ci/install-backends, as root");
  const Scratch scratch;
  scratch.Write("c.yaml",
                "identity: {uid: 0, gid: 0}\nisolation: {kernel: userspace}\n"
                "filesystem: {readonly_inputs: [in/], writable_paths: [out/]}\n");
  Must(Output({.argv = {"sh", "-c", "openssl genpkey -algorithm ed25519 | tee k.pem | openssl pkey -pubout >k.pub"},
               .folder = scratch.Path()}));
  const auto run = [&](const char* words) { return Cellcheck(Split(words, ' '), {.folder = scratch.Path()}); };
  const Captured made = run("certify -c c.yaml --backend gvisor --key k.pem --product Firecracker -o bundle");
  ASSERT_EQ(made.status.code, 0) << made.out << made.err;
  EXPECT_THAT(
      run("verify bundle --key k.pub --level 1 --separate-kernel").out,
      testing::AllOf(HasSubstr("1 (isolated)"), HasSubstr("separate kernel yes"), HasSubstr("A userspace kernel"),
                     HasSubstr("Runs as root"), HasSubstr("the run showed no virtual machine")));
}

}  // namespace
}  // namespace cellcheck
