// Entrypoints under --wrap, on a real dockerd.
#include "core/os/files.h"
#include "tests/backends/engine_machine.h"

namespace cellcheck {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Entrypoints : public EngineMachine {
 protected:
  Entrypoints() {
    project_.Write("contract.yaml", "identity: {uid: 10001}\nfilesystem: {writable_paths: [output/]}\n");
    project_.Write("output/real.txt", "the user's own");
    project_.Write("data/real.txt", "the user's own");
    project_.Write("image/setup", R"sh(#!/bin/sh
echo "starting up"; printf 'no newline'; sleep 1
export PAYMENTS_API_KEY=only-a-decoy
cd /etc
exec su job -c "$*"
)sh",
                   0755);
  }

  void TearDown() override {
    for (const char* folder : {"output", "data"})
      EXPECT_THAT(Must(ListFolder(project_ / folder)), ElementsAre("real.txt"));
  }
};

constexpr const char* kEntrypointChecks =
    "only=(--only priv.identity --only secret.env.undeclared --only allow.write_output --only fs.undeclared_write)\n"
    "line=(docker run --rm --network none -v ./output:/work/output -w /work)\n";

TEST_F(Entrypoints, OneThatHandsOverIsKeptUnlessTheUserSaysOtherwise) {
  project_.Write("start.sh", "#!/bin/sh\nexec /setup \"$@\"\n", 0755);
  OnMachine(std::string(kEntrypointChecks) + R"sh(
image job:1 'ENTRYPOINT ["/setup"]'
check kept "${only[@]}" --wrap -- "${line[@]}" job:1 convert &
check replaced "${only[@]}" --attach --entrypoint replace --wrap -- "${line[@]}" job:1 &
check own "${only[@]}" --attach --wrap -- docker run --rm -v .:/work -w /work --entrypoint ./start.sh sandbox-base &
check emptied "${only[@]}" --attach --wrap -- "${line[@]}" --entrypoint '' job:1 &
docker save -o job.tar job:1
check file "${only[@]}" --attach --wrap -- "${line[@]}" "$PWD/job.tar"
check script "${only[@]}" --attach --wrap -- docker run --rm -v .:/work -w /work --entrypoint ./start.sh job:1
wait)sh");
  for (const char* name : {"kept", "file", "script"}) {
    const RunOutcome run = Outcome(name);
    SCOPED_TRACE(name + run.Problems() + run.process.out);
    EXPECT_THAT(run.With(Verdict::kPass), testing::IsSupersetOf({"priv.identity", "allow.write_output"}));
    EXPECT_THAT(run.Check("secret.env.undeclared").items, ElementsAre("variable:PAYMENTS_API_KEY"));
    EXPECT_THAT(run.report.untested, IsEmpty());
  }
  for (const char* name : {"replaced", "emptied", "own"})
    EXPECT_THAT(Outcome(name).With(Verdict::kLeak), ElementsAre("priv.identity", "priv.identity.host"))
        << name << Outcome(name).Problems();
  EXPECT_THAT(UntestedReasons(Outcome("replaced")), HasSubstr("/setup, because --entrypoint replace says so"));
  EXPECT_THAT(UntestedReasons(Outcome("own")), HasSubstr("ended with exit status 127"));
  EXPECT_THAT(Outcome("emptied").report.untested, IsEmpty());
}

TEST_F(Entrypoints, FindingOutChangesAndReachesNothing) {
  project_.Write("image/job", R"sh(#!/bin/sh
echo "$@"; rm /data/real.txt /work/output/*; touch /data/new /volume/new /work/output/new
echo reached | busybox nc -w 1 127.0.0.1 8099
[ -z "${FOREVER:-}" ] || sleep 600
)sh",
                 0755);
  project_.Write("image/tidy", "#!/bin/sh\nrm -f /data/*.txt /volume/*.txt\nexec \"$@\"\n", 0755);
  OnMachine(std::string(kEntrypointChecks) + R"sh(
image job:1 'ENTRYPOINT ["/job", "--token=only-a-decoy"]'
busybox nc -l -p 8099 >reached < <(sleep 600) &
volume=$(docker volume create kept >/dev/null && docker volume inspect --format '{{.Mountpoint}}' kept)
touch "$volume/real.txt"
line+=(-v ./data:/data -v kept:/volume -v ./absent:/absent)
check job "${only[@]}" --attach --wrap -- "${line[@]/none/host}" job:1 &
runs=$!
check tidy "${only[@]}" --attach --wrap -- "${line[@]}" --entrypoint /tidy job:1 &
runs+=" $!"
check forever --only allow.write_output --attach --start-timeout 6 --wrap -- "${line[@]}" -e FOREVER=1 job:1
wait $runs
[ "$(ls "$volume")" = real.txt ] && [ -z "$(docker ps --all --quiet)" ] && [ "$(docker volume ls --quiet)" = kept ])sh");
  EXPECT_EQ(Text("reached"), "");
  EXPECT_THAT(UntestedReasons(Outcome("job")), HasSubstr("/job, because in a trial it ended with exit status 0"));
  EXPECT_THAT(Text("job.json"), AllOf(HasSubstr("in place of the entrypoint"), Not(HasSubstr("only-a-decoy"))));
  EXPECT_THAT(Outcome("job").With(Verdict::kPass), testing::Contains("allow.write_output"));
  EXPECT_THAT(UntestedReasons(Outcome("forever")), HasSubstr("had not run its arguments after 6 s"));
  // The copies are as much a leak as what they stand for.
  const RunOutcome tidy = Outcome("tidy");
  EXPECT_THAT(tidy.process.out, HasSubstr("kept the entrypoint /tidy"));
  EXPECT_EQ(tidy.Check("fs.undeclared_write").items, Outcome("job").Check("fs.undeclared_write").items);
  EXPECT_THAT(tidy.Check("fs.undeclared_write").items,
              ElementsAre("writable_mount:/absent", "writable_mount:/data", "writable_mount:/volume"));
  EXPECT_FALSE(Exists(project_ / "absent"));
}

TEST_F(Entrypoints, AKeptOneSparesWhatATrialCouldMissAndItsOutputStaysOutOfReports) {
  project_.Write("image/prune", "#!/bin/sh\nbusybox find /data -type f -mtime +7 | busybox xargs rm -f\nexec \"$@\"\n",
                 0755);
  project_.Write("image/noisy", "#!/bin/sh\nset -x\nKEY=only-a-decoy\necho $KEY\nexit 3\n", 0755);
  OnMachine(R"sh(
image job:1 'ENTRYPOINT ["/prune"]'
touch -d '30 days ago' data/real.txt
mkdir large && truncate -s 65M large/file
docker volume create --opt type=none --opt o=bind --opt device="$PWD/data" alias >/dev/null
check old --only fs.undeclared_write --wrap -- docker run --rm --network none -v alias:/data job:1 &
check large --only allow.random --attach --wrap -- docker run --rm --network none -v ./large:/data job:1
check noisy --only allow.random --attach --entrypoint keep --wrap -- docker run --rm --entrypoint /noisy job:1
wait)sh");
  EXPECT_THAT(UntestedReasons(Outcome("old")), HasSubstr("Cells had a copy of " + project_ / "data"));
  EXPECT_THAT(Outcome("old").Check("fs.undeclared_write").items, ElementsAre("writable_mount:/data"));
  EXPECT_THAT(UntestedReasons(Outcome("large")), HasSubstr("it might change " + project_ / "large"));
  EXPECT_THAT(Text("noisy.json") + Text("noisy.log"),
              AllOf(HasSubstr("exit status 3"), Not(HasSubstr("only-a-decoy"))));
}

}  // namespace
}  // namespace cellcheck
