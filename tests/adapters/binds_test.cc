#include "adapters/products/binds.h"

#include <unistd.h>

#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;

class BindPlans : public testing::Test {
 protected:
  BindPlan Plan(const std::string& filesystem) const {
    const Contract contract = Must(ParseContract("filesystem: " + filesystem, "contract"));
    return Must(PlanBinds({.contract = contract,
                           .workspace = scratch_ / "ws",
                           .kit = "/k",
                           .kit_in_cell = "/k",
                           .scratch = scratch_ / "own"}));
  }
  Strings Lines(const BindPlan& plan) const {
    Strings lines;
    for (const Bind& bind : plan.binds) {
      lines.push_back(ReplaceAll(bind.source, scratch_.Path() + "/", "") + (bind.writable ? " rw " : " ro ") +
                      bind.target);
    }
    return lines;
  }

  Scratch scratch_;
};

TEST_F(BindPlans, InnerPathsFollowOuterOnesAndTheirParentsArePinned) {
  scratch_.Write("ws/.git/hooks/a", "");
  scratch_.Write("ws/.env", "secret");
  EXPECT_THAT(Lines(Plan("{writable_paths: [./], protected_paths: [.git/hooks/], denied_paths: [.env, /etc/passwd]}")),
              ElementsAre("/k ro /k", "ws rw /work", "own/empty-file ro /work/.env", "ws/.git rw /work/.git",
                          "ws/.git/hooks ro /work/.git/hooks"));
}

TEST_F(BindPlans, AProtectedPathThatIsAbsentGetsAStub) {
  scratch_.Write("ws/a", "");
  const BindPlan plan = Plan("{writable_paths: [./], protected_paths: [.git/config]}");
  EXPECT_THAT(plan.stubs, ElementsAre(scratch_ / "ws/.git/config", scratch_ / "ws/.git"));
  EXPECT_EQ(Lines(plan).back(), "ws/.git/config ro /work/.git/config");
}

TEST_F(BindPlans, MountPointsStayInsideAHostileImage) {
  Must(MakeFolders(scratch_ / "root"));
  Must(MakeFolders(scratch_ / "outside"));
  ASSERT_EQ(symlink((scratch_ / "outside").c_str(), (scratch_ / "root/work").c_str()), 0);
  Must(MakeMountPoints(scratch_ / "root", {{scratch_.Path(), "/work/output", true}}));
  EXPECT_THAT(Must(ListFolder(scratch_ / "outside")), ElementsAre());
  EXPECT_TRUE(IsFolder(scratch_ / "root" + scratch_ / "outside/output"));
}

}  // namespace
}  // namespace cellcheck
