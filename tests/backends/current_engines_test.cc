// The current Podman, runc, crun and Docker client, and what a private engine takes over from the user's.
#include "tests/backends/engine_machine.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using CurrentEngines = EngineMachine;

TEST_F(CurrentEngines, TheirAdaptersHoldAJob) {
  project_.Write(
      "contract.yaml",
      "identity: {uid: 10001, gid: 10001}\nfilesystem: {readonly_inputs: [input/], writable_paths: [output/]}\n"
      "resources: {memory_mb: 128, process_limit: 48}\n");
  OnMachine(R"sh(
PATH=$current:$PATH
only=(--only 'allow.*' --only 'priv.*' --only 'syscall.*' --only 'fs.write_*' --only 'fs.undeclared*'
  --only net.egress --only limit.processes --only limit.memory)
for backend in podman runc crun docker; do check $backend "${only[@]}" --backend $backend; done)sh");
  for (const auto& [name, version] :
       {std::pair{"podman", "5.8.2"}, {"runc", "1.4.1"}, {"crun", "1.27"}, {"docker", "(client 29.5.2)"}}) {
    const RunOutcome run = Outcome(name);
    EXPECT_THAT(run.report.provenance.backend_version, HasSubstr(version));
    EXPECT_EQ(ExitStatusOf(run.report), kExitOk) << name << run.Problems();
    EXPECT_THAT(run.With(Verdict::kPass),
                testing::IsSupersetOf(
                    {"allow.shared_memory", "fs.write_input.nested_mount.input", "limit.memory", "net.egress"}))
        << name;
  }
}

TEST_F(CurrentEngines, PodmanKeepsTheOptionsInFrontOfRun) {
  project_.Write("contract.yaml", "filesystem: {readonly_inputs: [input/]}\n");
  project_.Write("input/real.txt", "the user's own");
  project_.Write("module.conf", "[containers]\nenv = ['PAYMENTS_API_KEY=only-a-decoy']\nread_only = true\n");
  project_.Write("mounts.conf", "[containers]\nvolumes = ['" + project_ / "input" + ":/real']\n");
  OnMachine(R"sh(
PATH=$current:$PATH
own_podman
docker save sandbox-base | podman --root /run/own/other load --quiet >/dev/null
check run --only secret.env.undeclared --only fs.write_root --only fs.write_input --only allow.read_input --wrap -- \
  env A=1 podman --module "$PWD/module.conf" container run --root /run/own/other --network none \
  --mount type=bind,src=./input,dest=/work/input,rw=false -v /anonymous \
  --entrypoint '["busybox", "env", "DB_PASSWORD=x7x7x7x7"]' \
  sandbox-base
check mounted --only allow.random --wrap -- podman --module "$PWD/mounts.conf" --root /run/own/other run --network none \
  --entrypoint '["sh", "-c", "rm /real/real.txt"]' sandbox-base
[ -z "$(podman --root /run/own/other ps --all --quiet)" ])sh");
  // The trial of an entrypoint does not get a module's mount.
  EXPECT_EQ(Text("input/real.txt"), "the user's own");
  EXPECT_THAT(UntestedReasons(Outcome("mounted")), HasSubstr("/input from Podman's configuration"));
  const RunOutcome run = Outcome("run");
  EXPECT_THAT(run.Check("secret.env.undeclared").items,
              ElementsAre("variable:DB_PASSWORD", "variable:PAYMENTS_API_KEY"))
      << run.Problems();
  EXPECT_THAT(run.With(Verdict::kPass),
              testing::IsSupersetOf({"fs.write_root", "fs.write_input.append.input", "allow.read_input.input"}));
}

TEST_F(CurrentEngines, APrivateDockerHasTheUsersRuntimesAndClientSettings) {
  project_.Write("contract.yaml", "isolation: {kernel: userspace}\n");
  project_.Write("client/config.json",
                 R"({"proxies": {"default": {"ftpProxy": "http://job:only-a-decoy@proxy.invalid"}}})");
  OnMachine(R"sh(
PATH=$current:$PATH
mountpoint --quiet /etc/docker
echo '{"runtimes": {"guarded": {"path": "/usr/bin/runsc", "runtimeArgs": ["--network=none"]}}}' >/etc/docker/daemon.json
kill -HUP "$(cat /run/sandbox-service/pid)"
check runsc --only priv.kernel_boundary --only net.egress.ssh --wrap -- docker run --rm --runtime runsc sandbox-base
check known --only priv.kernel_boundary --only secret.env.undeclared --wrap -- \
  docker --config client -H "unix://$SANDBOX_SOCKET" container run --rm --runtime guarded --network none sandbox-base
check unknown --only priv.kernel_boundary --wrap -- docker run --runtime absent sandbox-base)sh");
  const RunOutcome runsc = Outcome("runsc");
  EXPECT_THAT(runsc.With(Verdict::kPass), ElementsAre("priv.kernel_boundary")) << runsc.Problems();
  EXPECT_THAT(runsc.With(Verdict::kLeak), ElementsAre("net.egress.ssh"));
  EXPECT_THAT(UntestedReasons(runsc), HasSubstr("does not know the runtime runsc"));
  const RunOutcome run = Outcome("known");
  EXPECT_EQ(UntestedReasons(run), "");
  EXPECT_THAT(run.With(Verdict::kPass), ElementsAre("priv.kernel_boundary")) << run.Problems();
  EXPECT_THAT(run.Check("secret.env.undeclared").items, testing::Contains("variable:FTP_PROXY"));
  EXPECT_THAT(Outcome("unknown").Problems(), HasSubstr("does not know the runtime absent"));
}

}  // namespace
}  // namespace cellcheck
