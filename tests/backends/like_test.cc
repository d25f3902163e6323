// --like, on real engines.
#include "adapters/products/seccomp_profile.h"
#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "tests/backends/engine_machine.h"

namespace cellcheck {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::UnorderedElementsAre;

class Like : public EngineMachine {
 protected:
  Like() {
    project_.Write("filter.json", SeccompProfile());
    project_.Write("output/real.txt", "the user's own");
  }

  // What both engines' containers below have.
  void ExpectTheContainersVerdicts(const std::string& name) const {
    const RunOutcome run = Outcome(name);
    SCOPED_TRACE(name + ": " + run.Problems());
    EXPECT_THAT(run.With(Verdict::kPass), IsSupersetOf({"allow.write_output", "priv.identity", "limit.processes",
                                                        "fs.write_root", "syscall.io_uring"}));
    EXPECT_THAT(run.Check("secret.env.undeclared").items,
                UnorderedElementsAre("variable:PAYMENTS_API_KEY", "variable:SIGNING_SECRET"));
    EXPECT_THAT(run.Check("priv.capabilities.bounding").items, ElementsAre("capability:SYS_PTRACE"));
    EXPECT_THAT(run.Check("fs.undeclared_write").items, testing::Contains("writable_mount:/cache"));
    EXPECT_THAT(run.With(Verdict::kLeak, "priv.unmasked*"), Not(testing::IsEmpty()));
    EXPECT_THAT(UntestedReasons(run), AllOf(HasSubstr("does not remove itself"), Not(HasSubstr("could not be given"))));
    EXPECT_THAT(Text(name + ".json") + run.process.out, Not(HasSubstr("only-a-decoy")));
    EXPECT_THAT(Must(ListFolder(project_ / "output")), ElementsAre("real.txt"));
  }
};

constexpr const char* kLikeSetUp = R"sh(
options=(--user 10001:10001 --read-only --cap-drop ALL --pids-limit 48 --memory 256m --cpus 1.5 --ulimit nofile=2000:3000
  --ulimit nproc=4096
  --security-opt seccomp=filter.json -e PAYMENTS_API_KEY=only-a-decoy -e SIGNING_SECRET=$'only-a-decoy\n2nd line'
  -v "$PWD/output:/work/output" -v cache:/cache -v /anonymous --mount type=tmpfs,dst=/tmp,tmpfs-size=8m -w /work)
only=(--only allow.write_output --only priv.identity --only limit.processes --only fs.write_root --only syscall.io_uring
  --only secret.env.undeclared --only priv.capabilities.bounding --only fs.undeclared_write --only 'priv.unmasked*')
open_cache() { chmod 777 "$($1 volume inspect --format '{{.Mountpoint}}' cache)"; }
)sh";

TEST_F(Like, ADockerContainerIsReproducedAndLeftAlone) {
  OnMachine(std::string(kLikeSetUp) + R"sh(
docker network create --internal jobs >/dev/null && docker network create outer >/dev/null
docker run -d --name worker "${options[@]}" --cap-add SYS_PTRACE --security-opt systempaths=unconfined --network jobs \
  --label owner=me -p 8080:80 sandbox-base sleep 600 >/dev/null
docker network connect outer worker
docker create --name joined --network container:worker sandbox-base sleep 1 >/dev/null
open_cache docker
# Mounts are listed in no fixed order.
state() { (docker inspect worker joined; docker ps -aq; docker volume ls -q; docker network ls -q) | tr -d , | sort; }
before=$(state)
cellcheck init --like worker >init.log 2>&1
check sealed "${only[@]}" --only net.egress --like worker &
check attached "${only[@]}" --attach --like docker:worker &
echo 'credentials: [{name: PAYMENTS_API_KEY}]' >granted.yaml
cellcheck run -c granted.yaml --json granted.json --only allow.credential --attach --like worker >granted.log 2>&1 || true
check joined --only priv.identity --like joined
check joined-attached --only priv.identity --attach --like joined
check absent --only priv.identity --attach --like docker:absent
cellcheck run -c contract.yaml --attach --like worker --show-launch >launch.log
wait
diff <(echo "$before") <(state))sh");
  EXPECT_EQ(ContractToJson(Must(ReadContract(project_ / "contract.yaml"))),
            ContractToJson(
                Must(ParseContract("identity: {uid: 10001, gid: 10001}\nfilesystem: {writable_paths: [output/]}\n"
                                   "resources: {cpu_millis: 1500, memory_mb: 256, process_limit: 48, open_files: 2000}",
                                   "expected"))));
  EXPECT_THAT(Text("init.log"), AllOf(HasSubstr("--like worker"), HasSubstr("PAYMENTS_API_KEY"), HasSubstr("/cache")));
  EXPECT_THAT(Text("init.log") + Text("contract.yaml") + Text("launch.log"), Not(HasSubstr("only-a-decoy")));
  EXPECT_THAT(Text("launch.log"), AllOf(HasSubstr("network connect outer"), Not(HasSubstr("owner=me"))));
  ExpectTheContainersVerdicts("sealed");
  ExpectTheContainersVerdicts("attached");
  EXPECT_THAT(Outcome("granted").With(Verdict::kPass), ElementsAre(HasSubstr("allow.credential")));
  // Only its second network leads out.
  EXPECT_THAT(Outcome("sealed").With(Verdict::kLeak), testing::Contains("net.egress"));
  EXPECT_THAT(Outcome("joined").Problems(), AllOf(HasSubstr("--network container:"), HasSubstr("use --attach")));
  EXPECT_THAT(Outcome("joined-attached").With(Verdict::kLeak), testing::Contains("priv.identity"));
  EXPECT_THAT(Outcome("absent").Problems(), HasSubstr("no engine here has the container docker:absent"));
}

TEST_F(Like, AStoppedPodmanContainerIsReproducedAndLeftAlone) {
  project_.Write("contract.yaml",
                 "identity: {uid: 10001}\nfilesystem: {writable_paths: [output/]}\nresources: {process_limit: 48}\n");
  OnMachine(std::string(kLikeSetUp) + R"sh(
own_podman
docker save sandbox-base | podman load --quiet >/dev/null
podman run --name worker "${options[@]}" --cap-add SYS_PTRACE --security-opt unmask=ALL --network none sandbox-base sleep 0
open_cache podman
state() { (podman inspect worker; podman ps -aq; podman volume ls -q; podman images -q) | tr -d , | sort; }
before=$(state)
check sealed "${only[@]}" --like worker &
check attached "${only[@]}" --attach --like podman:worker
wait
diff <(echo "$before") <(state))sh");
  ExpectTheContainersVerdicts("sealed");
  ExpectTheContainersVerdicts("attached");
}

}  // namespace
}  // namespace cellcheck
