// `init --from` on scripts as people write them.
#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Scripts : public testing::Test {
 protected:
  // Returns all that it printed and wrote.
  std::string ExpectDerived(const std::string& script, const std::string& contract) const {
    scratch_.Write("bin/job", script);
    const Captured done = Cellcheck({"init", "--force", "--from", "bin/job"},
                                    {.variables = {"API_TOKEN=hunter2"}, .folder = scratch_.Path()});
    EXPECT_EQ(done.status.code, 0) << script << done.err;
    EXPECT_EQ(ContractToJson(Must(ReadContract(scratch_ / "contract.yaml"))),
              ContractToJson(Must(ParseContract(contract, "expected"))))
        << script;
    return done.out + done.err + Must(ReadFile(scratch_ / "contract.yaml"));
  }

  Scratch scratch_;
};

TEST_F(Scripts, VariablesArraysFunctionsAndExecAreFollowed) {
  const std::string said = ExpectDerived(R"sh(#!/usr/bin/env bash
# Don't run as root
ROOT="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
usage() {
  cat <<END
It's like: docker run other
END
}
launch() {
  "${DOCKER:-docker}" run -d --name "job-$$" "${ARGS[@]}" ${EXTRA[@]+"${EXTRA[@]}"} \
    -e API_TOKEN="$API_TOKEN" -e DB_PASSWORD=hunter2 -v "$ROOT/out:/work/out" -v "$1":/work/in:ro "$IMAGE" sleep inf
  docker exec -u 1000:1000 -w /work "job-$$" convert "$@" 2>&1 | tee log
}
IMAGE=${IMAGE:-converter:1}
: "${MEMORY:=512m}"
EXTRA=()
declare -a ARGS=(
  --rm   # it's tidy
  --memory "$MEMORY" --cpus=2
)
case "$1" in -h) usage ;; *) ;; esac
ARGS+=(--pids-limit 64)
launch "$@"
)sh",
                                         "identity: {uid: 1000, gid: 1000}\ncredentials: [{name: API_TOKEN}]\n"
                                         "filesystem: {readonly_inputs: [in/], writable_paths: [out/]}\n"
                                         "resources: {cpu_millis: 2000, memory_mb: 512, process_limit: 64}");
  EXPECT_THAT(said, AllOf(HasSubstr("--wrap -- docker run"), HasSubstr("/work/in depends on $1"),
                          HasSubstr("DB_PASSWORD"), HasSubstr("docker exec"), Not(HasSubstr("hunter2"))));
}

TEST_F(Scripts, WhatCannotBeKnownIsNamed) {
  const std::string said = ExpectDerived(R"sh(OPTIONS="--rm -m 64m"
[ -n "$GPU" ] && OPTIONS="$OPTIONS --gpus all"
sudo docker run $OPTIONS $MORE --pids-limit "$(nproc)" ${DEBUG:+--privileged -u 0} -v "$KEYS/.aws:/aws" --cpus 1 $IMAGE make
docker network connect outer job
docker run other
)sh",
                                         "resources: {cpu_millis: 1000, memory_mb: 64}");
  for (const char* part :
       {"$OPTIONS depends on a condition", "$DEBUG depends", "options in $MORE", "--pids-limit was left out",
        "depends on $KEYS", "--gpus all", "docker network", "several containers", "--like CONTAINER", "--observe"})
    EXPECT_THAT(said, HasSubstr(part));
}

TEST_F(Scripts, NoOptionIsDroppedInSilence) {
  const Strings options{"--cpuset-cpus 0",   "--ulimit nproc=9", "--network jobs", "--cap-add NET_ADMIN",
                        "--device /dev/kvm", "--env-file .env",  "--sysctl a=1",   "--blkio-weight 9",
                        "--pid host",        "--new-option 1"};
  const std::string said = ExpectDerived(
      "podman --module m --runtime krun run " + Join(options, " ") + " -v cache:/cache job", "isolation: {kernel: vm}");
  for (const std::string& option : options) EXPECT_THAT(said, HasSubstr("Warning: " + Split(option, ' ')[0]));
  EXPECT_THAT(said, AllOf(HasSubstr("settings of --module"), HasSubstr("mount /cache")));
  EXPECT_THAT(ExpectDerived("docker run --rm --read-only --cap-drop ALL --network none job", "{}"),
              Not(HasSubstr("arning")));
}

TEST_F(Scripts, ALineIsFoundInOtherKindsOfFile) {
  ExpectDerived("[Service]\nExecStart=/usr/bin/podman run --rm \\\n -m 1g job\n", "resources: {memory_mb: 1024}");
  ExpectDerived("run:\n\t@docker run -v $(PWD)/out:/o $(IMAGE)\n", "filesystem: {writable_paths: [out/]}");
  ExpectDerived("cd \"$(dirname \"$0\")\"\nid=$(docker create -v ./out:/o job)\n",
                "filesystem: {writable_paths: [bin/out/]}");
}

}  // namespace
}  // namespace cellcheck
