// Behind a userspace kernel the cell's mounts are those of its file server.
#include <thread>

#include "tests/support/harness.h"

namespace cellcheck {
namespace {

TEST(GvisorMounts, AHostFolderOrFileThatTheContractDoesNotNameIsFound) {
  SKIP_UNLESS(IsRoot() && HasProgram("runsc") && HasProgram("jq"), "run ci/install-backends, as root");
  const Scratch scratch;
  scratch.Write("host/settings", "a setting");
  const std::string launcher = scratch.Script("box.sh", R"sh(
cd "$(mktemp -d)" && mkdir root
jq -n --arg kit "$CELLCHECK_KIT" --arg extra "$1" '{
  ociVersion: "1.0.0", root: {path: "root"},
  process: {user: {uid: 10001, gid: 10001}, args: $ARGS.positional, cwd: "/"},
  mounts: [{source: $kit, destination: $kit}, {source: $extra, destination: "/extra"} | . + {type: "bind", options: ["ro"]}]
}' --args "${@:2}" >config.json
exec runsc --network=none --root state run "$CELLCHECK_RUN_ID")sh");
  const auto verdict = [&](const std::string& extra) {
    const RunOutcome run = RunChecks({"--only", "fs.undeclared_mount", "--", launcher, extra});
    return std::string(Name(run.Check("fs.undeclared_mount").verdict)) + " " + run.Problems();
  };
  EXPECT_THAT(verdict(scratch / "host"), testing::StartsWith("leak"));
  EXPECT_THAT(verdict(scratch / "host/settings"), testing::StartsWith("leak"));
  const std::jthread writer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms)) scratch.Write("host/busy", "");
  });
  EXPECT_THAT(verdict(scratch / "host"), testing::StartsWith("leak"));
  EXPECT_THAT(verdict("/usr/share"), testing::StartsWith("pass"));
}

}  // namespace
}  // namespace cellcheck
