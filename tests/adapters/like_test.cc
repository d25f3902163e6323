#include "adapters/like/container.h"
#include "core/formats/json_input.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// As an SDK makes one.
nlohmann::ordered_json ContainerFromApi() {
  return Must(ParseJson(R"({"Id": "abc123", "Name": "/box", "Image": "sha256:1",
    "Config": {"Hostname": "abc1", "Env": ["API_TOKEN=hunter2"], "Labels": {"com.docker.compose.project": "p"},
               "Entrypoint": ["tini", "--"], "Volumes": {"/own": {}}},
    "HostConfig": {"NetworkMode": "none", "PidMode": "container:other", "Runtime": "runsc", "NanoCpus": 500000000,
      "CapAdd": ["NET_ADMIN"], "Sysctls": {"net.ipv4.ip_forward": "1"}, "VolumesFrom": ["other"], "PidsLimit": null,
      "Devices": [{"PathOnHost": "/dev/fuse", "PathInContainer": "/dev/fuse", "CgroupPermissions": "rwm"}],
      "DeviceRequests": [{"Count": -1}], "SecurityOpt": ["apparmor=strict", "seccomp={\"a\": 1}"],
      "LogConfig": {"Type": "json-file", "Config": {"max-size": "1m"}},
      "MaskedPaths": ["/proc/kcore", "/proc/keys"],
      "Mounts": [{"Type": "bind", "Source": "/a,b", "Target": "/in", "ReadOnly": true}]},
    "Mounts": [{"Type": "bind", "Source": "/a,b", "Destination": "/in", "RW": false},
               {"Type": "bind", "Source": "/theirs", "Destination": "/shared", "RW": true}]})"));
}

TEST(ContainerDescriptions, HoldEverySettingAndNoSecret) {
  const ContainerDescription description = DescribeContainer({"docker", ContainerFromApi()}, "/F");
  const std::string line = Join(description.deployment.line.Words(), " ");
  for (const char* part :
       {"--log-driver json-file --log-opt max-size=1m", "--pid container:other", "--runtime runsc",
        "--cpus 0.500000000", "--cap-add NET_ADMIN", "--sysctl net.ipv4.ip_forward=1",
        "--device /dev/fuse:/dev/fuse:rwm", "--gpus all", "--security-opt apparmor=strict",
        "--security-opt seccomp=/F/seccomp.json", "--network none",
        "type=bind,\"source=/a,b\",target=/in,readonly=true", "type=bind,target=/shared,source=/theirs"})
    EXPECT_THAT(line, HasSubstr(part));
  for (const char* part : {"hunter2", "compose", "--hostname", "--pids-limit"}) EXPECT_THAT(line, Not(HasSubstr(part)));
  EXPECT_EQ(description.files.at("/F/variables"), "API_TOKEN=hunter2\n");
  EXPECT_EQ(description.deployment.entrypoint, Strings({"tini", "--"}));
}

TEST(ContainerDescriptions, WhatATwinLacksIsNamedAlsoIfItIsUnknown) {
  nlohmann::ordered_json original = ContainerFromApi();
  nlohmann::ordered_json twin = original;
  twin["Config"]["Labels"] = nullptr;
  twin["HostConfig"]["PidsLimit"] = 0;
  twin["HostConfig"]["SecurityOpt"] = Strings{"seccomp={\"a\":1}", "apparmor=strict"};
  EXPECT_THAT(DifferingSettings(original, twin), testing::IsEmpty());
  original["HostConfig"]["SettingOfTheFuture"] = true;
  twin["HostConfig"]["MaskedPaths"].push_back("/sys/firmware");
  twin["Config"]["Env"][0] = "API_TOKEN=other";
  twin["Mounts"][1]["RW"] = false;
  EXPECT_THAT(DifferingSettings(original, twin), ElementsAre("HostConfig.MaskedPaths", "HostConfig.SettingOfTheFuture",
                                                             "the mount /shared", "the variable API_TOKEN"));
}

}  // namespace
}  // namespace cellcheck
