// Only selftest can put a fault into the sandbox.
#include "sandbox/steps.h"

#include <type_traits>

#include "tests/support/harness.h"

namespace cellcheck {
namespace {

static_assert(!std::is_default_constructible_v<Steps> && !std::is_copy_constructible_v<Steps> &&
              !std::is_move_constructible_v<Steps> && !std::is_copy_assignable_v<Steps> && !std::is_aggregate_v<Steps>);
static_assert(std::is_same_v<decltype(Steps::Sound()), const Steps&>);

// The cell's host name shows whether this mutant is at work.
constexpr const char* kHarmlessMutant = "proc-uts-shared";

TEST(Steps, OnlySelftestsHelperRunsAMutant) {
  const Scratch scratch;
  const std::string text = PolicyToText(Must(PolicyFor({}, {.workspace = kNoWorkspace, .home = "/"}, {"uname", "-n"})));
  const std::string file = scratch.Write("policy", text);
  const Captured mutated =
      Cellcheck({"internal", "mutant", kHarmlessMutant, file}, {.folder = scratch.Path(), .in_outer_stage = true});
  ASSERT_EQ(mutated.out, Must(Output({{"uname", "-n"}}))) << mutated.err;

  const Captured outside = Cellcheck({"internal", "mutant", kHarmlessMutant, file});
  EXPECT_EQ(outside.status.ShellCode(), kExitRuntimeFault);
  EXPECT_EQ(outside.out, "");
  EXPECT_THAT(outside.err, testing::HasSubstr("only inside a sealed stage"));

  EXPECT_EQ(Cellcheck({"internal", "cell", file, kHarmlessMutant}).out, "cell\n");
  for (const char* line : {"namespaces uts=0\n", "mutant name=proc-uts-shared\n"}) {
    const Captured asked = Cellcheck({"internal", "cell", scratch.Write("edited", text + line)});
    EXPECT_EQ(asked.status.ShellCode(), kExitRuntimeFault) << line;
    EXPECT_EQ(asked.out, "");
  }
}

TEST(Steps, ExecTakesNoMutantFromAFlagOrAContract) {
  const Scratch scratch;
  const std::string sound = scratch.Write("sound.yaml", "{}");
  const std::string asking = scratch.Write("asking.yaml", std::string("mutant: ") + kHarmlessMutant);
  EXPECT_EQ(Cellcheck({"exec", "-c", sound, "--", "uname", "-n"}).out, "cell\n");
  EXPECT_EQ(Cellcheck({"exec", "-c", sound, "--mutant", kHarmlessMutant, "--", "true"}).status.ShellCode(), 2);
  EXPECT_EQ(Cellcheck({"exec", "-c", asking, "--", "true"}).status.ShellCode(), 2);
}

}  // namespace
}  // namespace cellcheck
