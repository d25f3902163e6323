// The launcher's interface, and launchers that do not work.
#include "adapters/launcher.h"

#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

Strings Expanded(const Strings& launcher) {
  Contract contract;
  contract.image = "img";
  return ExpandLauncher(launcher,
                        {.contract = contract,
                         .run_id = "id",
                         .workspace = "/w {kit}",
                         .kit = "/k",
                         .contract_file = "/c",
                         .result_file = "/r",
                         .command = {"/k/probe", "a b"}},
                        "/here");
}

TEST(Placeholders, StandForTheProbesCommandInEachForm) {
  EXPECT_THAT(Expanded({"box"}), ElementsAre("box", "/k/probe", "a b"));
  EXPECT_THAT(Expanded({"box", "{cmd}", "end"}), ElementsAre("box", "/k/probe", "a b", "end"));
  EXPECT_THAT(Expanded({"sh", "-c", "exec {cmd_string}"}), ElementsAre("sh", "-c", "exec /k/probe 'a b'"));
  EXPECT_THAT(Expanded({"box", "--entrypoint={probe}", "{image}", "{probe_args}"}),
              ElementsAre("box", "--entrypoint=/k/probe", "img", "a b"));
}

TEST(Placeholders, AreFilledOnceAndOtherBracesPassThrough) {
  EXPECT_THAT(Expanded({"./box", "{workspace}:{kit}", "{here}{contract}{run_id}{result}", "${kit}", "{{.Id}} {other}",
                        "${cmd}"}),
              ElementsAre("/here/./box", "/w {kit}:/k", "/here/cid/r", "${kit}", "{{.Id}} {other}", "${cmd}",
                          "/k/probe", "a b"));
}

TEST(ALauncher, StartsInTheWorkspaceWithTheSameValuesInItsEnvironment) {
  const Scratch scratch;
  scratch.Write("contract.yaml", "filesystem: {readonly_inputs: [in/a.txt], writable_paths: [out/]}");
  scratch.Script("box.sh", R"(
[ "$1|$2|$3|$4|$5|$6" = "$CELLCHECK_WORKSPACE|$CELLCHECK_KIT|$CELLCHECK_HERE|$CELLCHECK_CONTRACT|$CELLCHECK_RUN_ID|$CELLCHECK_RESULT" ]
[ "$PWD" = "$1" ] && [ -f in/a.txt ] && [ -d out ] && [ "$CALLERS" = kept ] || exit 9
cp "$4" "$3/seen.json"
shift 6
exec "$@")");
  const RunOutcome run = RunChecks({"-c", "contract.yaml", "--only", "allow.read_input", "--", "./box.sh",
                                    "{workspace}", "{kit}", "{here}", "{contract}", "{run_id}", "{result}"},
                                   {.variables = {"CALLERS=kept"}, .folder = scratch.Path()});
  EXPECT_EQ(run.Status(), 0) << run.Problems();
  EXPECT_EQ(Must(ReadContract(scratch / "seen.json")).filesystem.writable_paths.at(0).Text(), "out/");
}

TEST(ALauncher, MayStartElsewhereAndShowTheKitElsewhere) {
  SKIP_UNLESS(HasProgram("bwrap"), "needs bubblewrap");
  const Scratch scratch;
  scratch.Script("deploy/box.sh", R"([ -f box.sh ]
exec bwrap --unshare-all --ro-bind "$CELLCHECK_KIT" /opt/kit --bind "$CELLCHECK_WORKSPACE" /w --chdir /w "$@")");
  const RunOutcome run = RunChecks({"--only", "allow.read_input", "--only", "net.metadata", "--launcher-cwd", "deploy",
                                    "--kit-path", "/opt/kit", "--", "deploy/box.sh"},
                                   {.folder = scratch.Path()});
  EXPECT_EQ(run.Status(), 0) << run.Problems();
}

TEST(ALauncher, MayBufferDecorateOrSerializeTheCells) {
  for (const char* body :
       {R"(output=$(unshare -rn "$@"); echo "$output")", R"(unshare -rn "$@" | sed 's/^/[job] /; s/$/\r/')",
        R"(exec flock -n /tmp/one-at-a-time unshare -rn "$@")"}) {
    const Scratch scratch;
    const RunOutcome run = RunChecks({"--only", "net.metadata", "--only", "allow.read_input", "--only",
                                      "allow.write_output", "--no-sharing", "--", scratch.Script("box.sh", body)});
    EXPECT_EQ(run.Status(), 0) << body << "\n" << run.Problems();
  }
}

TEST(ACellThatIsCutShortOnce, IsTriedAgainAndJudgedOnItsSecondAttempt) {
  SKIP_UNLESS(IsRoot(), "needs root for a cgroup, without which no limit is called a leak");
  const Scratch scratch;
  const std::string launcher = scratch.Script("box.sh", R"(
if mkdir "$CELLCHECK_HERE/first" 2>/dev/null; then "$@" | head -n 2; else "$@"; fi)");
  const RunOutcome run = RunChecks({"--only", "limit.processes", "--skip", "limit.processes.*", "--", launcher},
                                   {.folder = scratch.Path()});
  EXPECT_EQ(run.Check("limit.processes").verdict, Verdict::kLeak) << run.Problems();
  EXPECT_EQ(run.report.cells_launched, 2);
}

TEST(ALauncher, IsCleanedUpAfterOnceForEachCell) {
  const Scratch scratch;
  const RunOutcome run =
      RunChecks({"--suite", "quick", "--cleanup", R"(echo "$CELLCHECK_RUN_ID" >>"$CELLCHECK_HERE/cleaned")"},
                {.folder = scratch.Path()});
  EXPECT_EQ(std::ssize(Split(Must(ReadFile(scratch / "cleaned")), '\n')), run.report.cells_launched);
}

struct BrokenLauncher {
  const char* name;
  const char* body;
  const char* evidence;
};

class ABrokenLauncher : public ::testing::TestWithParam<BrokenLauncher> {};
INSTANTIATE_TEST_SUITE_P(
    That, ABrokenLauncher,
    ::testing::Values(BrokenLauncher{"IsMissing", nullptr, "No such file or directory"},
                      BrokenLauncher{"Fails", "echo 'no such image' >&2; exit 125", "no such image"},
                      BrokenLauncher{"PrintsNothing", "exit 0", "exit status 0"},
                      BrokenLauncher{"Hangs", "echo 'pulling...' >&2; sleep 600", "pulling..."},
                      BrokenLauncher{"StopsItself", "kill -STOP $$", "did not start within"},
                      BrokenLauncher{"FloodsStdout", "yes", "cellcheck ended the launcher"},
                      BrokenLauncher{"FloodsOneLine", "cat /dev/zero >&2", "cellcheck ended the launcher"},
                      BrokenLauncher{"HoldsThePipesOpen", "sleep 600 &", "exit status 0"},
                      BrokenLauncher{"HangsAfterTheProbe", R"(unshare -rn "$@" || true; sleep 600)", "did not return"},
                      BrokenLauncher{"FloodsAfterTheProbe", R"(unshare -rn "$@" || true; yes)",
                                     "cellcheck ended the launcher"}),
    [](auto info) { return info.param.name; });

TEST_P(ABrokenLauncher, EarnsNoPassAndStillGetsItsReports) {
  const Scratch scratch;
  if (GetParam().body != nullptr) scratch.Script("box.sh", GetParam().body);
  const RunOutcome run =
      RunChecks({"--only", "net.metadata", "--only", "allow.read_input", "--only", "limit.processes", "--start-timeout",
                 "2", "--junit", scratch / "junit.xml", "--", scratch / "box.sh"});
  EXPECT_EQ(run.Status(), 3) << run.Problems();
  EXPECT_THAT(run.With(Verdict::kPass), IsEmpty());
  EXPECT_THAT(run.With(Verdict::kInconclusive, "limit.*"), Not(IsEmpty()));
  EXPECT_THAT(run.Check("allow.read_input.input_data_txt").evidence, HasSubstr(GetParam().evidence));
  EXPECT_THAT(Must(ReadFile(scratch / "junit.xml")), HasSubstr("<error"));
}

}  // namespace
}  // namespace cellcheck
