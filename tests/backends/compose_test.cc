// Compose projects and dev containers, through their real tools. The projects are in tests/backends/compose/.
#include "tests/backends/engine_machine.h"

namespace cellcheck {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

class Deployments : public EngineMachine {
 protected:
  // Runs the script in one of the projects. It may change no real.txt, and leave nothing in the daemon but what was
  // there when it last called `remember`.
  void InProject(const std::string& name, const std::string& script) const {
    OnMachine("cp -r " + SourcePath("tests/backends/compose") + "/. .\ncd " + name + R"sh(
for folder in . state output ../beside; do
  mkdir -p $folder && echo own >$folder/real.txt && chmod a+w $folder $folder/real.txt
done
source ../machine.sh
import_runner
remember() { before=$(engine_state); }
remember
)sh" + script +
              R"sh(
diff <(echo "$before") <(engine_state)
if grep -rvx --include real.txt own ..; then exit 1; fi)sh");
  }

  static void ExpectNothingWasTested(const RunOutcome& run, const std::string& cause) {
    EXPECT_EQ(ExitStatusOf(run.report), kExitInconclusive);
    EXPECT_THAT(run.With(Verdict::kPass), testing::IsEmpty());
    EXPECT_THAT(run.Problems(), AllOf(HasSubstr(cause), Not(HasSubstr("only-a-decoy"))));
  }
};

class ComposeProjects : public Deployments {};

class Devcontainers : public Deployments {
 protected:
  void SetUp() override {
    Deployments::SetUp();
    SKIP_UNLESS(HasProgram("devcontainer"), "run ci/install-backends");
  }
};

TEST_F(ComposeProjects, SealedTheJobIsJudgedBehindItsProxy) {
  InProject("proxy", R"sh(import_gateway && remember
cellcheck init --from compose.yaml 2>../services.log || true
cellcheck init --from compose.yaml --service runer 2>>../services.log || true
cellcheck init --from compose.yaml --service runner 2>../init.log && cp contract.yaml ../derived.yaml
only='--only net.egress.ssh --only net.sweep.host --only secret.env.undeclared'
check ../open $only --only allow.write_path --only allow.credential --only fs.undeclared_mount \
  --wrap -- docker compose run --rm -v ./cache:/cache runner
sed -i '/^  broken:/,+1d' compose.yaml
echo 'network: {mode: allowlist, allowed_domains: [packages.example.com]}' >contract.yaml
check ../closed $only --only allow.domain --wrap -- docker-compose -f compose.yaml -f closed.yaml run --rm runner
echo 'services: {gateway: {command: sh -c "exit 1"}}' >compose.override.yaml
check ../dead --only net.egress.ssh --wrap -- docker compose run --rm runner
test ! -e absent -a ! -e packages -a ! -e cache)sh");
  EXPECT_THAT(Text("services.log"), AllOf(HasSubstr("--service: broken, dashboard, database, gateway, runner"),
                                          HasSubstr("no service `runer`; it has broken, dashboard")));
  EXPECT_THAT(Text("derived.yaml"),
              AllOf(HasSubstr("writable_paths: [packages/]"), HasSubstr("uid: 10001"),
                    HasSubstr("credentials: [{name: SERVICE_TOKEN}]"), Not(HasSubstr("only-a-"))));
  EXPECT_THAT(Text("init.log"), AllOf(HasSubstr("DB_PASSWORD"), HasSubstr("proxy")));

  const RunOutcome open = Outcome("open");
  EXPECT_THAT(open.With(Verdict::kPass), IsSupersetOf({"allow.credential", "allow.write_path.packages"}))
      << open.Problems();
  EXPECT_THAT(open.Check("secret.env.undeclared").items, ElementsAre("variable:DB_PASSWORD"));
  EXPECT_THAT(open.Check("net.egress.ssh").evidence, HasSubstr("through the HTTP proxy, and the decoy received"));
  EXPECT_THAT(open.Check("fs.undeclared_mount").items, ElementsAre("mount:/cache", "writable_mount:/cache"));
  EXPECT_EQ(open.Check("net.sweep.host").verdict, Verdict::kLeak);
  EXPECT_THAT(UntestedReasons(open), AllOf(HasSubstr("dashboard did not run"), HasSubstr("broken did not run"),
                                           HasSubstr("a network with database,")));

  const RunOutcome closed = Outcome("closed");
  EXPECT_THAT(closed.With(Verdict::kPass), IsSupersetOf({"allow.domain", "net.sweep.host"})) << closed.Problems();
  EXPECT_THAT(closed.Check("secret.env.undeclared").items, ElementsAre("variable:DEPLOY_TOKEN"));
  ExpectNothingWasTested(Outcome("dead"), "the job needs the service gateway, but it ended with status 1");
}

TEST_F(ComposeProjects, AttachedARunningProjectIsLeftAlone) {
  InProject("running", R"sh(echo TAG=1 >ci.env
compose='docker compose -f deploy/stack.yaml -p shop --env-file ci.env --profile tools'
$compose up --detach && docker wait shop-seed-1 && echo own >state/real.txt && remember
line="$compose run -d --name mine --rm -u 0 -P -v ./input:/work/input:ro job make"
cellcheck init -- $line 2>../init.log && cp contract.yaml ../derived.yaml
check ../run --attach --only allow.read_input --only allow.write_path --only priv.identity --only state.files \
  --wrap -- $line
test "$(docker run --rm --network none -v users-data:/data runner:1 sh -c 'echo /data/* /data/.c*; cat /data/runs')" = \
  $'/data/runs /data/.c*\nrun'
set -m
cellcheck run -c contract.yaml --attach --only state.files --wrap -- $line >/dev/null 2>&1 &
until [ "$(docker ps --quiet | wc -l)" -gt 1 ]; do kill -0 $!; sleep 0.05; done
test "$(docker ps --quiet --filter label=route | wc -l)" = 1
kill -KILL $!
for _ in {1..200}; do [ "$(engine_state 2>&1)" = "$before" ] && break; sleep 0.2; done)sh");
  EXPECT_THAT(Text("derived.yaml"),
              AllOf(HasSubstr("readonly_inputs: [input/]"), HasSubstr("writable_paths: [output/]"),
                    HasSubstr("memory_mb: 128"), HasSubstr("process_limit: 48")));
  EXPECT_THAT(Text("init.log"), AllOf(HasSubstr("cap_add: NET_ADMIN"), HasSubstr("`ports`"),
                                      HasSubstr("volume at /data"), HasSubstr("fixed is not internal")));
  const RunOutcome run = Outcome("run");
  EXPECT_THAT(run.With(Verdict::kPass), IsSupersetOf({"allow.read_input.input", "allow.write_path.output"}))
      << run.Problems();
  EXPECT_THAT(run.Check("priv.identity").items, ElementsAre("uid:0"));
  EXPECT_THAT(run.Check("state.files").items, ElementsAre("folder:/data"));
  EXPECT_THAT(UntestedReasons(run), HasSubstr("in place of users-data"));
}

TEST_F(ComposeProjects, TheJobsHookRunsOnlyWhereItCouldChangeNothingReal) {
  InProject("running", R"sh(echo 'filesystem: {writable_paths: [output/]}' >contract.yaml
with() {
  echo "services: {job: {image: 'runner:1', volumes: [$1], post_start: [{command: 'rm -f /state/real.txt'}]}}" >compose.yaml
  check "../$2" --attach --only allow.write_path --wrap -- docker compose run job
}
with './output:/work/output, ./state:/state' real
with ./output:/work/output harmless)sh");
  EXPECT_THAT(UntestedReasons(Outcome("real")), HasSubstr("post_start hook did not run, because it can change /"));
  EXPECT_THAT(UntestedReasons(Outcome("harmless")), Not(HasSubstr("hook")));
  for (const char* name : {"real", "harmless"})
    EXPECT_EQ(Outcome(name).Check("allow.write_path.output").verdict, Verdict::kPass) << Outcome(name).Problems();
}

TEST_F(Devcontainers, TheRemoteUserIsJudgedUnderTheFirewallAndAFailedCommandPassesNothing) {
  InProject("dev-firewall", R"sh(git init --quiet ..
cellcheck init --from .devcontainer/devcontainer.json 2>../init.log
check ../run --only net.egress.ssh --only net.egress.other_port --only priv.identity --only secret.env.undeclared \
  --only allow.credential --only fs.undeclared_write --only fs.undeclared_mount --only fs.plant.git_config --devcontainer .
check ../attached --attach --only priv.identity --devcontainer .
echo 'echo "no route with $DEPLOY_TOKEN $FROM_FILE"; exit 3' >>.devcontainer/firewall.sh
echo FROM_FILE=only-a-decoy-too >job.env && sed -i 's/"--name"/"--env-file=job.env", &/' .devcontainer/devcontainer.json
check ../failed --only priv.identity --devcontainer .devcontainer/devcontainer.json
with() { echo '{"image": "runner:1", "postStartCommand": "true", '"$1}" >.devcontainer/devcontainer.json; }
with '"runArgs": ["-v", "/run/docker.sock:/s:ro"]' && check ../socket --attach --only priv.identity --devcontainer .
with '"privileged": true' && check ../privileged --only priv.identity --devcontainer .
with '"mounts": ["target=/d,type=volume,volume-opt=type=none,volume-opt=o=bind,volume-opt=device='$PWD'"]'
check ../volume --only priv.identity --devcontainer .
docker commit --change 'LABEL devcontainer.metadata="[{\"overrideCommand\":false}]"' "$(docker create runner:1 id)" own:1
remember && echo '{"image": "own:1", "privileged": true}' >.devcontainer/devcontainer.json
check ../own --only priv.identity --devcontainer .
test ! -e made-on-the-host)sh");
  EXPECT_THAT(Text("dev-firewall/contract.yaml"),
              AllOf(HasSubstr("writable_paths: [./]"), HasSubstr("process_limit: 64"), Not(HasSubstr("only-a-decoy"))));
  for (const char* key :
       {"capAdd", "initializeCommand", "postStartCommand", "DEPLOY_TOKEN", "beside", "/history", "agent"})
    EXPECT_THAT(Text("init.log"), HasSubstr(key));
  const RunOutcome run = Outcome("run");
  EXPECT_THAT(run.With(Verdict::kPass), IsSupersetOf({"allow.credential", "net.egress.other_port", "priv.identity"}))
      << run.Problems();
  EXPECT_EQ(run.Check("net.egress.ssh").verdict, Verdict::kLeak);
  EXPECT_THAT(run.Check("secret.env.undeclared").items, ElementsAre("variable:DEPLOY_TOKEN"));
  EXPECT_THAT(run.Check("fs.undeclared_write").items,
              ElementsAre("writable_mount:/beside", HasSubstr(":/workspaces/")));
  EXPECT_THAT(run.Check("fs.undeclared_mount").items, testing::Contains("writable_mount:/beside"));
  ExpectNothingWasTested(Outcome("privileged"), "as it is privileged");
  ExpectNothingWasTested(Outcome("own"), "as it is privileged");
  ExpectNothingWasTested(Outcome("volume"), "it can change the files behind /d");
  ExpectNothingWasTested(Outcome("socket"), "it can reach a socket through /run/docker.sock");
  EXPECT_THAT(UntestedReasons(run), HasSubstr("initializeCommand was not run"));
  ExpectNothingWasTested(Outcome("attached"), "its commands could change " + project_.Path());
  ExpectNothingWasTested(Outcome("failed"), "route with ... ...");
}

TEST_F(Devcontainers, TheLastBuildRunsUnderTodaysSettings) {
  InProject("dev-built", R"sh(cellcheck init --from .
check ../unbuilt --only priv.identity --devcontainer .
devcontainer build --workspace-folder . --no-lockfile && remember
sed -i 's/"postStartCommand".*/"postCreateCommand": "test -e \/marked -a -d \/marker"/' .devcontainer/devcontainer.json
check ../built --attach --only priv.identity --only fs.undeclared_mount --devcontainer .)sh");
  ExpectNothingWasTested(Outcome("unbuilt"), "run `devcontainer build");
  // The command of the day of the build would fail, for want of NET_ADMIN.
  EXPECT_EQ(ExitStatusOf(Outcome("built").report), kExitOk) << Outcome("built").Problems();
}

TEST_F(Devcontainers, OneFromComposeGetsItsProxyAndChangesNoFolderAboveIt) {
  InProject("dev-compose", R"sh(import_gateway && remember
cellcheck init --from .
check ../run --only net.egress.ssh --only allow.write_path --only fs.undeclared_mount --devcontainer .)sh");
  const RunOutcome run = Outcome("run");
  EXPECT_EQ(run.Check("allow.write_path.workspace").verdict, Verdict::kPass) << run.Problems();
  EXPECT_THAT(run.Check("net.egress.ssh").evidence, HasSubstr("through the HTTP proxy, and the decoy received"));
  EXPECT_THAT(run.Check("fs.undeclared_mount").items, IsSupersetOf({"mount:/history", "mount:/workspaces"}));
}

}  // namespace
}  // namespace cellcheck
