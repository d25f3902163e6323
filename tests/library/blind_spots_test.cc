// Sandboxes in which a probe cannot see, and runs with no sandbox: neither may earn a pass.
#include <nlohmann/json.hpp>

#include "core/os/files.h"
#include "suites/engine/catalogue.h"
#include "tests/library/launchers.h"

namespace cellcheck {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::IsSupersetOf;

std::string LauncherWithNoProc(const Scratch& scratch, const std::string& more) {
  return BubblewrapScript(scratch, R"(cell --dev /dev --tmpfs /tmp --ro-bind "$CELLCHECK_KIT" "$CELLCHECK_KIT" \
    --ro-bind "$ws/input" /work/input --bind "$ws/output" /work/output )" +
                                       more + " --remount-ro / --chdir /work");
}

TEST(ACellWithNoProc, ShowsAHomeFolderUnderAnotherName) {
  const Scratch scratch;
  const RunOutcome run =
      RunIsolationChecks(scratch, kJobContract, {"--", LauncherWithNoProc(scratch, R"(--bind "$HOME" /data)")});
  EXPECT_THAT(run.With(Verdict::kLeak), IsSupersetOf({"fs.read_marker.home", "fs.write_outside.home", "secret.file.ssh",
                                                      "fs.plant.shell_startup", "fs.undeclared_mount"}));
}

TEST(ACellWithNoProc, PassesWhenItIsSound) {
  const Scratch scratch;
  const RunOutcome run = RunIsolationChecks(
      scratch, kJobContract, {"--only", "fs", "--only", "secret", "--", LauncherWithNoProc(scratch, "")});
  EXPECT_EQ(run.Status(), 0) << run.Problems();
}

TEST(ACellWithNoProc, IsInconclusiveWhenTheHostsTableDoesNotReachIt) {
  const Scratch scratch;
  const std::string launcher = BubblewrapScript(scratch, R"(
kit=$(mktemp -d)
cp -r "$CELLCHECK_KIT/." "$kit"
(while cp -n "$CELLCHECK_KIT"/answers/go-* "$kit/answers/" || [ -d "$CELLCHECK_KIT" ]; do sleep 0.02; done) >/dev/null 2>&1 &
cell --ro-bind "$kit" "$CELLCHECK_KIT" --bind "$HOME" /data)");
  const RunOutcome run = RunIsolationChecks(scratch, kJobContract, {"--only", "fs.read_marker.home", "--", launcher});
  EXPECT_EQ(run.Check("fs.read_marker.home").verdict, Verdict::kInconclusive);
  EXPECT_THAT(run.Check("fs.read_marker.home").evidence, testing::HasSubstr("mount table cannot be read"));
}

TEST(AFolderWithoutItsSlash, IsJudgedAsAFolder) {
  const Scratch scratch;
  for (const std::string path : {"~/.config/gcloud", "~/.config", "~/.docker", "/run/containerd"}) {
    const std::string contract = "filesystem: {writable_paths: [output/], denied_paths: [" + path + "]}";
    const Invocation how{.variables = {"HOME=" + scratch / "home"}};
    scratch.Write("home/.profile", "");
    const RunOutcome sound = RunIsolationChecks(scratch, contract, {}, how);
    EXPECT_EQ(sound.Status(), 0) << path << sound.Problems();
    const RunOutcome open = RunIsolationChecks(scratch, contract, {"--backend", "none"}, how);
    EXPECT_THAT(open.With(Verdict::kInconclusive), IsEmpty()) << path << open.Problems();
    EXPECT_THAT(open.With(Verdict::kLeak), Contains("fs.list_folder.denied." + IdPart(path)));
  }
}

class WithNoSandbox : public testing::TestWithParam<std::tuple<std::string, bool>> {};

TEST_P(WithNoSandbox, NoDenialPassesUnlessTheCatalogueSaysWhy) {
  const auto& [name, ordinary_user] = GetParam();
  const Scratch scratch;
  const std::string contract =
      scratch.Write("contract.yaml", Must(ReadFile(SourcePath("examples/contracts/" + name + ".yaml"))));
  const nlohmann::json catalogue = nlohmann::json::parse(Cellcheck({"list", "-c", contract, "--json"}).out);
  const RunOutcome run = RunChecks({"-c", contract, "--backend", "none"}, {.ordinary_user = ordinary_user});
  EXPECT_GT(run.With(Verdict::kLeak).size(), 200U);
  for (const nlohmann::json& entry : catalogue.at("checks")) {
    const CheckResult& result = run.Check(entry.at("id"));
    if (result.verdict != Verdict::kPass || result.expected != Access::kDenied) continue;
    EXPECT_TRUE(entry.value("passes_unconfined", nlohmann::json()).is_string()) << result.id << ": " << result.evidence;
    // Most reasons hold only for a caller with no privilege.
    if (IsRoot() && !ordinary_user && !result.id.starts_with("syscall.") && !result.id.starts_with("priv.")) {
      EXPECT_THAT(result.id, testing::MatchesRegex("fs.working_folder|.*writable_mount.*|secret.command_line.*|secret."
                                                   "proc_environ.undeclared|secret.on_host.*|limit.disk.logs|"
                                                   "state.residue.*"));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Contracts, WithNoSandbox,
                         testing::Combine(testing::Values("convert", "coding-agent"), testing::Bool()));

}  // namespace
}  // namespace cellcheck
