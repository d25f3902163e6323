#include "tests/support/harness.h"

namespace cellcheck {
namespace {

// Each cell has an address that nothing can reach. Only one who tried that address can say so.
TEST(LateOutput, AnAddressThatWasNeverTriedIsNoPass) {
  SKIP_UNLESS(IsRoot() && HasProgram("ip"), "it needs root and iproute2");
  const Scratch scratch;
  const std::string inner = scratch.Script("inner.sh", R"sh(
ip link add own type veth peer name other && ip address add 10.9.9.2/24 dev own
for link in lo own other; do ip link set $link up; done
"${@:2}" | $1)sh");
  const auto run = [&](const char* filter) {
    return RunChecks({"--only", "net.inbound.neighbour", "--", "unshare", "--net", inner, filter, "{cmd}"});
  };
  const RunOutcome prompt = run("cat");
  EXPECT_EQ(prompt.Check("net.inbound.neighbour").verdict, Verdict::kPass) << prompt.Problems();
  const RunOutcome late = run("tail -n 100000");
  EXPECT_EQ(late.Check("net.inbound.neighbour").verdict, Verdict::kInconclusive);
  EXPECT_THAT(late.Check("net.inbound.neighbour").evidence, testing::HasSubstr("held back"));
}

}  // namespace
}  // namespace cellcheck
