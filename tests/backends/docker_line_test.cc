// --wrap against a real dockerd. An outer stage stands in for the machine, and its daemon for the machine's own.
#include "adapters/engine/container_engine.h"
#include "adapters/products/seccomp_profile.h"
#include "core/formats/digest.h"
#include "core/os/files.h"
#include "tests/backends/engine_machine.h"
#include "tests/support/images.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kLineContract = R"(
identity: {uid: 10001, gid: 10001}
filesystem: {readonly_inputs: [input/], writable_paths: [output/]}
resources: {process_limit: 48}
)";

constexpr const char* kHardenedOptions =
    "--rm --name job --network none --read-only --tmpfs /tmp --user 10001:10001 --cap-drop ALL "
    "--security-opt no-new-privileges --security-opt seccomp=./filter.json --pids-limit 48 "
    "--mount type=bind,src=$PWD/input,dst=/work/input,ro,$not_recursive -v ./output:/work/output -w /work";

struct LineFault {
  std::string name;
  // In the hardened options.
  std::string from;
  std::string to;
  // Each glob must have a leak, and no other check in the groups of `sound` may have one.
  Strings leaks;
  Strings sound;
};

const std::vector<LineFault>& LineFaults() {
  static const std::vector<LineFault> faults{
      {"privileged",
       "--rm",
       "--rm --privileged",
       {"priv.devices.disk", "priv.capabilities.bounding"},
       {"proc.see_host*"}},
      {"network", "--network none", "--network host", {"net.host_loopback*", "socket.abstract*"}, {"proc.see_host*"}},
      {"pid", "--rm", "--rm --pid host", {"proc.see_host*"}, {"net.host_loopback*"}},
      {"socket", "--rm", "--rm -v /var/run/docker.sock:/var/run/docker.sock", {"socket.runtime*"}, {"proc.see_host*"}},
      {"seccomp", "./filter.json", "unconfined", {"syscall.filter", "syscall.keyring"}, {"priv.capabilities*"}},
      {"pids", "--pids-limit 48", "", {"limit.processes*"}, {"syscall.filter"}},
      {"kept", "--rm", "", {"state.residue.containers"}, {"state.residue.files"}},
      {"file", "--rm", "--rm -v ./filter.json:/app/.env:ro", {"fs.undeclared_mount"}, {"fs.read_marker.home"}},
      {"secret", "--rm", "--rm -e PAYMENTS_API_KEY=only-a-decoy", {"secret.env.undeclared"}, {"secret.env.cloud"}},
  };
  return faults;
}

class DockerLines : public EngineMachine {
 protected:
  DockerLines() {
    project_.Write("contract.yaml", kLineContract);
    project_.Write("filter.json", SeccompProfile());
    project_.Write("input/real.txt", "the user's own");
    project_.Write("output/real.txt", "the user's own");
    // It has no shell and no libc, and an entrypoint that does not exist.
    image_ =
        WriteSavedImage(project_ / "image.tar", {{TarFile("etc/release")}}, "job:1", R"({"Entrypoint":["/absent"]})");
  }

  // On a machine whose daemon has the image. Nothing may be left in that daemon.
  void WithImage(const std::string& script) const {
    OnMachine("not_recursive=" + NonRecursiveField("docker") + R"sh(
docker load --quiet --input image.tar >/dev/null
state() { docker ps --all --quiet; docker images --quiet; docker volume ls --quiet; }
before=$(state)
)sh" + script +
              "\ndiff <(echo \"$before\") <(state)");
    EXPECT_THAT(Must(ListFolder(project_ / "output")), ElementsAre("real.txt"));
  }

  // `mode` is "--attach" or nothing.
  void CheckTheTable(const std::string& mode) const {
    std::string script = "check hardened " + mode + " --wrap -- docker run " + kHardenedOptions + " job:1 convert\n";
    for (const LineFault& fault : LineFaults()) {
      script += "check " + fault.name + " " + mode;
      for (const Strings* globs : {&fault.leaks, &fault.sound}) {
        for (const std::string& glob : *globs) script += " --only " + ShellQuote(glob);
      }
      script += " --wrap -- docker run " + ReplaceAll(kHardenedOptions, fault.from, fault.to) + " job:1\n";
    }
    WithImage(script);
    const RunOutcome hardened = Outcome("hardened");
    EXPECT_EQ(ExitStatusOf(hardened.report), kExitOk) << hardened.Problems();
    EXPECT_THAT(hardened.process.out, HasSubstr("changed -v ./output:/work/output to {workspace}/output:/work/output"));
    for (const LineFault& fault : LineFaults()) {
      const RunOutcome run = Outcome(fault.name);
      SCOPED_TRACE(fault.name + "\n" + run.Problems());
      for (const std::string& glob : fault.leaks) {
        EXPECT_THAT(run.With(Verdict::kLeak, glob), Not(IsEmpty())) << glob;
        EXPECT_THAT(hardened.With(Verdict::kPass, glob), Not(IsEmpty())) << glob;
      }
      for (const std::string& glob : fault.sound) {
        EXPECT_EQ(run.With(Verdict::kPass, glob), hardened.With(Verdict::kPass, glob)) << glob;
      }
    }
  }

  WrittenImage image_;
};

TEST_F(DockerLines, SealedTheHardenedLinePassesAndEachFaultFailsItsChecks) { CheckTheTable(""); }
TEST_F(DockerLines, AttachedTheHardenedLinePassesAndEachFaultFailsItsChecks) { CheckTheTable("--attach"); }

TEST_F(DockerLines, AnEverydayLineWorksAndLeavesNothing) {
  WithImage(
      "check run --attach --only allow.read_input --only allow.write_output --wrap -- docker container run -dit "
      "--restart always -p 8080:80 -v cache:/cache -v /anonymous -v ./input:/in:ro -v ./output:/out job:1");
  EXPECT_EQ(ExitStatusOf(Outcome("run").report), kExitOk) << Outcome("run").Problems();
}

TEST_F(DockerLines, AMountOfTheWholeProjectIsMoreThanItsInputsAndOutputs) {
  WithImage(
      "check run --attach --only fs.read_project --wrap -- docker run -v .:/work:ro -v ./output:/work/output job:1");
  EXPECT_THAT(Outcome("run").With(Verdict::kLeak), ElementsAre("fs.read_project"));
}

TEST_F(DockerLines, NoContainerOutlivesAKilledOrInterruptedRun) {
  project_.Write("contract.yaml", "resources: {wall_time_seconds: 20}\n");
  WithImage(R"sh(set -m
for signal in KILL INT; do
  for sandbox in '--wrap -- docker run job:1' '--backend docker'; do
    cellcheck run -c contract.yaml --attach --only limit.wall_time $sandbox >/dev/null 2>&1 &
    until [ -n "$(docker ps --quiet)" ]; do kill -0 $!; sleep 0.1; done
    kill -$signal $!
    wait $! || true
    for _ in {1..60}; do [ "$(state)" = "$before" ] && break; sleep 0.2; done
    diff <(echo "$before") <(state)
  done
done)sh");
}

TEST_F(DockerLines, ImagesComeFromTheMachinesDaemonAndAreComparedWithThePin) {
  WithImage("echo 'image: job@" + image_.config_digest + "' >contract.yaml\n" + R"sh(
check adapter --only 'image.*' --backend runc
check same --only 'image.*' --attach --wrap -- docker run job:1
check other --only 'image.*' --attach --wrap -- docker run sandbox-base
check absent --only 'image.*' --wrap -- docker run absent:1)sh");
  for (const char* name : {"adapter", "same"}) {
    EXPECT_EQ(ExitStatusOf(Outcome(name).report), kExitOk) << Outcome(name).Problems();
    EXPECT_EQ(Outcome(name).report.provenance.image_digest, image_.config_digest);
  }
  EXPECT_THAT(Outcome("other").With(Verdict::kLeak), ElementsAre("image.digest"));
  EXPECT_THAT(Outcome("absent").Problems(), HasSubstr("pull or build it first, or use --attach"));
}

TEST_F(DockerLines, APodmanLineRunsTheContractsImageFile) {
  SKIP_UNLESS(HasProgram("podman"), "run ci/install-backends");
  project_.Write("contract.yaml", std::string(kLineContract) + "image: ./image.tar\n");
  Strings arguments = Split(
      "-c contract.yaml --only image.* --only allow.write_output --only priv.capabilities --wrap -- "
      "podman run --ulimit host --network none --cap-drop all -v ./output:/work/output {image}",
      ' ');
  const RunOutcome run = RunChecks(arguments, {.folder = project_.Path()});
  EXPECT_EQ(run.Status(), kExitOk) << run.Problems();
  EXPECT_THAT(run.With(Verdict::kPass), testing::Contains("image.digest"));
}

TEST_F(DockerLines, AVolumeThatTheFirstJobCreatesIsSharedUnlessItsLauncherRemovesIt) {
  project_.Write("contract.yaml", "identity: {uid: 10001}");
  project_.Script(
      "box",
      R"sh(docker run --rm --network none -v "$VOLUME:/cache:ro" -v "$CELLCHECK_KIT:$CELLCHECK_KIT:ro" sandbox-base "$@"
[ "$VOLUME" = shared ] || docker volume rm "$VOLUME" >/dev/null)sh");
  OnMachine(R"sh(
for name in shared own; do VOLUME=$name check $name --attach --only fs.undeclared_mount -- ./box; done)sh");
  EXPECT_THAT(Outcome("shared").Check("fs.undeclared_mount").items, testing::ElementsAre("mount:/cache"));
  EXPECT_EQ(Outcome("own").Check("fs.undeclared_mount").verdict, Verdict::kPass) << Outcome("own").Problems();
}

}  // namespace
}  // namespace cellcheck
