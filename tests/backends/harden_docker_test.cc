// `init`, `run` and `harden` as a new user types them. An outer stage and its daemon stand in for the machine.
#include "core/os/files.h"
#include "reports/causes/causes.h"
#include "reports/views/json.h"
#include "tests/backends/engine_machine.h"

namespace cellcheck {
namespace {

using testing::HasSubstr;
using testing::IsSupersetOf;

class HardenDocker : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS(IsRoot() && HasProgram("dockerd") && HasProgram("busybox"), "run ci/install-backends, as root");
    project_.Write("in/real.txt", "the user's own");
    project_.Write("out/real.txt", "the user's own");
  }

  // Each command's output goes to N.out and N.err. The result has a digit for each exit status.
  std::string Type(const Strings& commands) const {
    std::string script = "cd " + project_.Path() + "\nPATH=" + BuildPath("") +
                         ":$PATH\nexport DOCKER_HOST=unix://$SANDBOX_SOCKET\n" + "source " +
                         SourcePath("tests/backends/compose/machine.sh") + "\n";
    for (size_t i = 0; i < commands.size(); ++i) {
      const std::string name = std::to_string(i);
      script += "{ " + commands[i] + "; } >" + name + ".out 2>" + name + ".err && printf 0 || printf $?\n";
    }
    const Captured machine = BesideDaemon(project_.Script("commands", script), 550s);
    EXPECT_THAT(Must(ListFolder(project_ / "out")), testing::ElementsAre("real.txt"));
    return machine.out + (machine.status.Succeeded() ? "" : machine.err);
  }

  std::string Text(const std::string& name) const { return ReadFile(project_ / name).value_or(""); }

  Strings OfCauses(const std::string& report_file, std::string Cause::*part) const {
    const Report report = Must(ReadReport(project_ / report_file));
    return MapEach(CausesOf(report), part);
  }

  Scratch project_;
};

TEST_F(HardenDocker, ADefaultLineHasFewCausesAndGoesGreenWithOneHarden) {
  const std::string line =
      R"(docker run -v "$PWD/in:/work/in:ro" -v "$PWD/out:/work/out" sandbox-base sh -c 'echo "$0" >/work/out/made' "it's")";
  EXPECT_EQ(Type({"cellcheck init -- " + line,
                  "cellcheck run -c contract.yaml --suite quick --json run.json --wrap -- " + line,
                  "cellcheck harden -c contract.yaml --job 'echo >out/x' --seccomp seccomp.json --wrap -- " + line,
                  "chmod 777 out && sh 2.out && cat out/made && rm out/made"}),
            "0100")
      << Text("2.out") << Text("2.err") << Text("3.err");
  EXPECT_LE(OfCauses("run.json", &Cause::id).size(), 8U);
  EXPECT_EQ(OfCauses("run.json", &Cause::fix).at(0), "add `--network none`");
  EXPECT_EQ(OfCauses("run.json", &Cause::worst).at(0), "cloud metadata");
  EXPECT_THAT(Text("2.err"), HasSubstr("your job among them"));
  EXPECT_EQ(Text("3.out"), "it's\n");
}

TEST_F(HardenDocker, AComposeServiceHasFewCausesAndGoesGreenWithOneHarden) {
  const std::string service = R"(services:
  runner:
    image: sandbox-base
    command: [sh, -c, 'echo "$$LANG/$${DB_PASSWORD-}"']
    environment: {LANG: C, DB_PASSWORD: made-up-value}
    volumes: ["./in:/work/in:ro", "./out:/work/out"]
)";
  project_.Write("compose.yaml", service);
  const std::string line = " --wrap -- docker compose run --rm runner";
  EXPECT_EQ(
      Type({"cellcheck init --from compose.yaml --service runner",
            "cellcheck run -c contract.yaml --suite quick --json run.json" + line,
            "cellcheck harden -c contract.yaml -o hardened.yaml --seccomp seccomp.json" + line, "tail -1 2.err | sh"}),
      "0100")
      << Text("0.err") << Text("2.out") << Text("2.err") << Text("3.err");
  EXPECT_LE(OfCauses("run.json", &Cause::id).size(), 8U);
  EXPECT_THAT(OfCauses("run.json", &Cause::snippet), IsSupersetOf({"network_mode: none", "cap_drop:\n  - ALL"}));
  EXPECT_EQ(Text("hardened.yaml"), Text("2.out"));
  EXPECT_FALSE(Contains(Text("2.out") + Text("2.err"), "made-up-value"));
  EXPECT_EQ(Text("compose.yaml"), service);
  EXPECT_EQ(Text("3.out"), "C/\n");
}

TEST_F(HardenDocker, WhatOpensALineIsTakenOffAgain) {
  project_.Write("contract.yaml", "filesystem: {writable_paths: [out/]}\n");
  EXPECT_EQ(
      Type({"cellcheck harden -c contract.yaml --only 'priv.devices.*' --only proc.see_host --only net.host_loopback "
            "--only socket.runtime.docker --only secret.env.undeclared --only fs.undeclared_mount "
            "--wrap -- "
            "docker run --rm --user 10001 --cap-drop ALL --privileged --network host --pid host -e LANG=C "
            "-e STRIPE_KEY=only-a-decoy -v /var/run/docker.sock:/var/run/docker.sock -v /var/lib:/cache "
            "-v ./out:/work/out sandbox-base"}),
      "0")
      << Text("0.err");
  EXPECT_EQ(Text("0.out"),
            "docker run --rm --user 10001 --cap-drop ALL -e LANG=C -v ./out:/work/out --network none sandbox-base\n");
}

TEST_F(HardenDocker, AnEditThatBreaksTheEntrypointIsTakenBack) {
  project_.Write("contract.yaml", "filesystem: {writable_paths: [out/]}\n");
  project_.Write("image/start", "#!/bin/sh\nset -e\necho >/started\nexec \"$@\"\n", 0755);
  EXPECT_EQ(Type({"make_root image && tar -C image -c . | docker import -c 'ENTRYPOINT [\"/start\"]' - job:1",
                  "cellcheck harden -c contract.yaml --only fs.write_root --only priv.no_new_privs --wrap -- "
                  "docker run --rm -v \"$PWD/out:/work/out\" job:1 echo works",
                  "sh 1.out"}),
            "010")
      << Text("1.err") << Text("2.err");
  EXPECT_THAT(Text("1.err"), HasSubstr("the entrypoint fails if you add `--read-only`"));
  EXPECT_THAT(Text("1.out"), HasSubstr("no-new-privileges"));
  EXPECT_EQ(Text("2.out"), "works\n");
}

}  // namespace
}  // namespace cellcheck
