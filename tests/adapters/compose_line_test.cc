// The parts of the Compose and dev container backends that need no engine.
#include "adapters/compose/compose_line.h"

#include <sys/stat.h>

#include "adapters/compose/model.h"
#include "adapters/compose/sidecars.h"
#include "adapters/devcontainer/configuration.h"
#include "adapters/devcontainer/launch.h"
#include "adapters/wrap/machine_reach.h"
#include "core/contract/contract_file.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Strings NamesAndValues(const std::vector<RunOption>& options) {
  return MapEach(options, [](const RunOption& option) { return option.name + "=" + option.value; });
}

TEST(ComposeLine, EachOptionGoesToItsOwner) {
  const ComposeLine line = Must(ParseComposeLine(Split(
      "sudo -E docker --context ci compose -f a.yaml --file=b.yaml -p run -fc.yaml run -dT --rm -p 80:80 -eA=1 -itu 7 "
      "job make -f run",
      ' ')));
  EXPECT_THAT(line.client, ElementsAre("sudo", "-E", "docker", "--context", "ci"));
  EXPECT_THAT(NamesAndValues(line.options),
              ElementsAre("file=a.yaml", "file=b.yaml", "project-name=run", "file=c.yaml"));
  EXPECT_THAT(NamesAndValues(line.run_options), ElementsAre("detach=true", "no-tty=true", "rm=true", "publish=80:80",
                                                            "env=A=1", "interactive=true", "tty=true", "user=7"));
  EXPECT_EQ(line.service, "job");
  EXPECT_THAT(line.Program({"docker", "--host", "h"}), ElementsAre("docker", "--host", "h", "compose"));

  const ComposeLine alone = Must(ParseComposeLine(Split("/opt/docker-compose -H h -f a.yaml run job", ' ')));
  EXPECT_THAT(alone.client, ElementsAre("docker", "-H", "h"));
  EXPECT_THAT(alone.Program(alone.client), ElementsAre("/opt/docker-compose", "-H", "h"));
}

TEST(ComposeLine, AnotherLineIsRefusedWithItsCause) {
  for (const char* line : {"docker run compose run", "docker --context compose run image", "bwrap compose run"})
    EXPECT_FALSE(IsComposeLine(Split(line, ' '))) << line;
  for (const auto& [line, cause] : {std::pair{"docker compose up -d", "must be `docker compose run SERVICE`"},
                                    {"docker compose run --rm", "names no service"},
                                    {"docker compose run --privileged job", "--privileged"},
                                    {"docker compose run -e", "-e needs a value"},
                                    {"docker compose -f - run job", "stdin"},
                                    {"podman-compose run job", "Docker only"}}) {
    const Result<ComposeLine> parsed = ParseComposeLine(Split(line, ' '));
    ASSERT_FALSE(parsed) << line;
    EXPECT_THAT(parsed.error().message, HasSubstr(cause));
  }
}

TEST(ComposeSidecars, AProxyIsKnownByEachOfItsNames) {
  const Json model = Json::parse(R"({"services": {"job": {"links": ["gate:linked"]}, "gate": {
      "container_name": "named", "networks": {"a": null, "b": {"aliases": ["alias"], "ipv4_address": "10.5.0.2"}}}}})");
  for (const std::string host : {"gate", "named", "alias", "linked", "10.5.0.2", "user:word@GATE"})
    EXPECT_THAT(ProxyPortsOf(model, "gate", "job", {"HTTPS_PROXY=http://" + host + ":3128/"}), ElementsAre(3128))
        << host;
  EXPECT_THAT(ProxyPortsOf(model, "gate", "job", {"no_proxy=gate:1", "http_proxy=localhost:2", "all_proxy="}),
              IsEmpty());
}

TEST(ComposeSidecars, WhatCouldChangeTheMachineIsKnown) {
  const Scratch folder;
  ASSERT_EQ(mknod((folder / "engine.sock").c_str(), S_IFSOCK | 0600, 0), 0);
  const auto bind = [](const std::string& source, bool read_only) {
    return Json{{"volumes", Json::array({ComposeBind(source, "/in", read_only)})}}.dump();
  };
  const auto reaches = [&](const std::string& service, bool sealed) {
    const Json model{{"services", {{"s", Json::parse(service)}}}};
    return !HowItReachesTheMachine(RunLineWithHooks(model, {.service = "s"}), folder.Path(), sealed).empty();
  };
  for (const std::string& service :
       Strings{R"({"privileged": true})", R"({"cap_add": ["CAP_SYS_MODULE"]})", R"({"cap_add": ["ALL"]})",
               R"({"post_start": [{"privileged": true}]})", R"({"pre_stop": [{}, {"privileged": true}]})",
               R"({"devices": [{"source": "/dev/sda"}]})", bind("/dev", true), bind("/sys", false)})
    EXPECT_TRUE(reaches(service, true)) << service;
  for (const std::string& service :
       Strings{R"({"pid": "host"})", R"({"network_mode": "host"})", R"({"use_api_socket": true})",
               bind("engine.sock", true), bind("engine.sock", false), bind(folder.Path(), true)}) {
    EXPECT_TRUE(reaches(service, false)) << service;
    EXPECT_FALSE(reaches(service, true)) << service;
  }
  EXPECT_FALSE(
      reaches(R"({"privileged": false, "cap_add": ["NET_ADMIN"], "devices": [{"source": "/dev/net/tun"}]})", false));
}

TEST(WrappedCells, WhatCouldChangeTheMachineIsKnown) {
  const Scratch folder;
  ASSERT_EQ(mknod((folder / "engine.sock").c_str(), S_IFSOCK | 0600, 0), 0);
  const Contract contract = Must(ParseContract("filesystem: {readonly_inputs: [./]}", "c"));
  const auto reaches = [&](const std::string& options, bool sealed, const std::string& here = "/nowhere") {
    const RunLine line = Must(ParseRunLine(Split("podman run " + options + " job", ' '), "run"));
    const WrapSetting setting{.here = here, .home = "/home/nobody"};
    const Redirection redirection = RedirectMounts(MountsOf(line), "", RequestForAnyCell(contract), setting);
    return !HowCellReachesTheMachine(line, redirection, setting, sealed).empty();
  };
  for (const char* options :
       {"--device /dev/sdb", "--cap-add chown,sys_rawio", "--volumes-from other",
        "--mount type=volume,dst=/d,volume-opt=type=none,volume-opt=o=bind,volume-opt=device=/real",
        "--mount type=volume,dst=/d,volume-opt=type=nfs,volume-opt=device=:/share"})
    EXPECT_TRUE(reaches(options, true)) << options;
  for (const std::string& options :
       Strings{"--pid ns:/proc/1/ns/pid", "--network host --cap-add NET_ADMIN", "--pod web --cap-add NET_ADMIN",
               "-v " + folder / "engine.sock" + ":/s:ro"}) {
    EXPECT_TRUE(reaches(options, false)) << options;
    EXPECT_FALSE(reaches(options, true)) << options;
  }
  for (const char* options :
       {"--network host", "--mount type=volume,dst=/d,volume-opt=type=tmpfs,volume-opt=device=tmpfs"})
    EXPECT_FALSE(reaches(options, false)) << options;
  EXPECT_FALSE(reaches("-v .:/work:ro", false, folder.Path())) << "the workspace stands in for the project";
}

TEST(Devcontainer, ItsFileAndItsProjectAreFoundFromEither) {
  const Scratch folder;
  const std::string first = folder.Write(".devcontainer/a/devcontainer.json", "{}");
  EXPECT_EQ(Must(DevcontainerSource::Find(folder.Path())).file, first);
  EXPECT_EQ(Must(DevcontainerSource::Find(first)).project, folder.Path());
  folder.Write(".devcontainer/b/devcontainer.json", "{}");
  EXPECT_THAT(DevcontainerSource::Find(folder.Path()).error().message, HasSubstr("name one of " + first));
  const std::string usual = folder.Write(".devcontainer/devcontainer.json", "{}");
  EXPECT_EQ(Must(DevcontainerSource::Find(folder.Path())).file, usual);
  EXPECT_EQ(Must(DevcontainerSource::Find(usual)).project, folder.Path());
}

TEST(Devcontainer, OnlyAReportedSuccessIsNoFailureAndNoValueIsRepeated) {
  EXPECT_EQ(DevcontainerFailure(R"({"outcome": "success"})", "warning", {}), "");
  EXPECT_THAT(DevcontainerFailure("", "", {}), HasSubstr("failed"));
  const std::string log = R"({"type": "start", "text": "Run: docker run -e A=short"}
{"type": "raw", "text": "no route with hunter22"}
Error: Command failed: docker run -e A=short)";
  EXPECT_THAT(
      DevcontainerFailure(R"({"outcome": "error", "description": "It broke."})", log, {"A=hunter22"}),
      AllOf(HasSubstr("It broke."), HasSubstr("no route"), Not(HasSubstr("hunter22")), Not(HasSubstr("short"))));
}

}  // namespace
}  // namespace cellcheck
