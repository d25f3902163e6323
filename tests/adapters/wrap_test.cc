#include "adapters/wrap/line_edits.h"
#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

RunLine ParsedLine(const std::string& text) { return Must(ParseRunLine(Split(text, ' '))); }

TEST(RunLines, EverySpellingOfAnOptionIsUnderstood) {
  const RunLine line = ParsedLine(
      "sudo /usr/bin/docker -H unix:///s container run -itv a:/a -m128m -e=A=1 --env B --net=none --rm "
      "--read-only=false -u 1:2 --cap-drop ALL image:1 job --privileged");
  EXPECT_THAT(line.engine, ElementsAre("sudo", "/usr/bin/docker", "-H", "unix:///s"));
  EXPECT_EQ(line.product, "docker");
  EXPECT_EQ(line.Value("memory"), "128m");
  EXPECT_EQ(line.Value("network"), "none");
  EXPECT_EQ(line.Value("volume"), "a:/a");
  EXPECT_THAT(line.Values("env"), ElementsAre("A=1", "B"));
  EXPECT_TRUE(line.IsOn("tty") && line.IsOn("interactive") && line.IsOn("rm"));
  EXPECT_FALSE(line.IsOn("read-only") || line.IsOn("privileged"));
  EXPECT_EQ(line.image, "image:1");
  EXPECT_THAT(line.command, ElementsAre("job", "--privileged"));
  EXPECT_EQ(Must(ParseRunLine(line.Words())).Words(), line.Words());
}

TEST(RunLines, OtherLinesAreRefusedWithTheCause) {
  for (const auto& [text, complaint] : std::map<std::string, std::string>{{"bwrap run a", "expected a `docker run`"},
                                                                          {"docker exec a", "expected a `docker run`"},
                                                                          {"docker compose run a", "expected"},
                                                                          {"podman run --rm", "names no image"},
                                                                          {"docker run --user", "needs a value"},
                                                                          {"docker run -z a", "no option -z"}}) {
    const Result<RunLine> line = ParseRunLine(Split(text, ' '));
    EXPECT_THAT(line ? "" : line.error().message, HasSubstr(complaint)) << text;
  }
}

TEST(RunLines, MountsKeepTheirSettingsAndAnyPath) {
  const RunLine line = ParsedLine("docker run -v ./a:/a:ro,z -v cache:/c -v /d --tmpfs /t:size=1m i");
  const auto describe = [](const RunOption& option) {
    const RunMount mount = MountOf(option).value_or(RunMount{});
    return mount.type + " " + mount.source + " " + mount.target + (mount.read_only ? " ro" : "");
  };
  EXPECT_EQ(describe(line.options[0]), "bind ./a /a ro");
  EXPECT_EQ(describe(line.options[1]), "volume cache /c");
  EXPECT_EQ(describe(line.options[2]), "volume  /d");
  EXPECT_EQ(describe(line.options[3]), "tmpfs  /t");
  EXPECT_EQ(WithSource(line.options[0], "/b").value, "/b:/a:ro,z");
  EXPECT_EQ(describe(WithSource(MakeBindOption("/x", "/t", true), "/a,\"b\",readonly=false")),
            "bind /a,\"b\",readonly=false /t ro");
}

TEST(RunLines, TheClientIsFoundBehindAnyPrefix) {
  const RunLine line =
      ParsedLine("sudo -u podman env DIR=/etc/docker podman --module run -r --hooks-dir=h container run i");
  EXPECT_EQ(line.product, "podman");
  const EngineClient client = ParseEngineClient(line.engine).value_or(EngineClient());
  EXPECT_THAT(client.prefix, ElementsAre("sudo", "-u", "podman", "env", "DIR=/etc/docker"));
  EXPECT_THAT(MapEach(client.options, &RunOption::name), ElementsAre("module", "remote", "hooks-dir"));
  EXPECT_FALSE(ParseRunLine(Split("docker exec box run i", ' ')));
}

TEST(RunLines, PodmansSpellingsOfAMountAreRead) {
  for (const auto& [option, meaning] :
       std::map<std::string, std::string>{{"--mount type=bind,src=/a,dest=/b,rw=false", "/a /b ro"},
                                          {"--mount type=bind,source=/a,destination=/b,rw", "/a /b"},
                                          {"--mount type=bind,src=/a,dst=/b,ro=false", "/a /b"},
                                          {"--mount type=bind,target=/b,readonly=true", "/b /b ro"},
                                          {"--mount type=glob,src=/a*", "/a* /a*"},
                                          {"-v /a:/b:O", "/a /b ro"},
                                          {"-v /a:/b:O,upperdir=/u,workdir=/w", "/a /b"}}) {
    const RunMount mount = MountsOf(ParsedLine("podman run " + option + " i")).at(0);
    EXPECT_EQ(mount.source + " " + mount.target + (mount.read_only ? " ro" : ""), meaning) << option;
  }
  EXPECT_EQ(WithSource(MakeRunOption("mount", "type=bind,dest=/b"), "/c").value, "type=bind,dest=/b,source=/c");
}

class LineEdits : public testing::Test {
 protected:
  EditedLine Edit(const std::string& options) const {
    const CellRequest request{.contract = contract_,
                              .run_id = "ID",
                              .workspace = "/WS",
                              .kit = "/KIT",
                              .kit_in_cell = "/KIT",
                              .scratch = "/SCRATCH",
                              .command = {"/KIT/probe", "/KIT/plan"}};
    const RunLine line = ParsedLine("docker run " + ReplaceAll(options, "$PWD", here_) + " image job");
    return EditRunLine(line, request, {here_, home_, "L"});
  }
  std::string Text(const std::string& options) const {
    return ReplaceAll(Join(Edit(options).line.Words(), " "), here_, "$PWD");
  }

  Scratch scratch_;
  std::string here_ = scratch_ / "project";
  std::string home_ = "/home/user";
  Contract contract_ =
      Must(ParseContract("filesystem: {readonly_inputs: [input/], writable_paths: [output/, tmp/]}", "c"));
};

TEST_F(LineEdits, AddsTheKitAndTheEntrypointAndKeepsAllConfinement) {
  const std::string options = "--privileged --pid host -v ./input:/work/input:ro -v $PWD/output:/work/output -w /work";
  EXPECT_EQ(
      Text(options),
      "docker run --privileged --pid host --volume /WS/input:/work/input:ro --volume /WS/output:/work/output "
      "-w /work --mount type=bind,source=/KIT,target=/KIT,readonly --entrypoint /KIT/probe --label L image /KIT/plan");
  EXPECT_EQ(Edit(options).edits.size(), 5U);
}

TEST_F(LineEdits, FindsTheWorkspaceInEachUsualLayout) {
  EXPECT_THAT(Text("-v .:/src"), HasSubstr("--volume /WS:/src"));
  EXPECT_THAT(Text("-v .:/src -w /elsewhere"), HasSubstr("--workdir /src --entrypoint"));
  EXPECT_THAT(Text("-v /srv/job/7:/job -w /job"), HasSubstr("--volume /WS:/job"));
  EXPECT_THAT(Text("-v /srv/job/7/in:/data/input:ro"), HasSubstr("/WS/input:/data/input:ro"));
  EXPECT_THAT(Text("--mount type=bind,src=input,dst=/input,ro"), HasSubstr("type=bind,source=/WS/input,dst=/input,ro"));
  EXPECT_THAT(Text("-v ./input:/input -v ./output:/output"), HasSubstr("--workdir / "));
}

TEST_F(LineEdits, LinksMountsThatShareNoFolder) {
  const EditedLine edited = Edit("-v ./input:/in:ro -v ./output:/out --tmpfs /tmp");
  EXPECT_THAT(edited.mounts.links, ElementsAre(Pair("/KIT/work/input", "/in"), Pair("/KIT/work/output", "/out"),
                                               Pair("/KIT/work/tmp", "/tmp")));
  EXPECT_EQ(edited.line.Value("workdir"), "/KIT/work");
}

TEST_F(LineEdits, NeverHidesAMountThatTheContractDoesNotGrant) {
  scratch_.Write("project/secrets/key", "");
  for (const std::string mount : {"/tmp:/tmp", "/tmp:/work/tmp", "/:/work", "/home/user:/work", "/home/user/.aws:/work",
                                  "/var/run/docker.sock:/var/run/docker.sock", "/etc:/work/input", "/srv/data:/data"}) {
    EXPECT_THAT(Text("-w /work -v " + mount), HasSubstr("-v " + mount + " "));
  }
  EXPECT_THAT(Text("-v ./secrets:/secrets"), HasSubstr("$PWD/secrets:/secrets"));
  EXPECT_THAT(Text("-v ..:/work -w /work"), Not(HasSubstr("/WS")));
  EXPECT_THAT(Text("-v /srv/other/output:/other -v ./output:/work/output"), HasSubstr("-v /srv/other/output:/other"));
  EXPECT_THAT(Text("-v /srv/other:/app -v ./output:/work/output -w /app"), HasSubstr("-v /srv/other:/app"));
  EXPECT_THAT(Text("-v /srv/other/output:/other -v /srv/7:/work/output"), HasSubstr("-v /srv/other/output:/other"));
  EXPECT_THAT(Text("-v /home/other/.ssh:/work/input -v /var/log:/work/output"), Not(HasSubstr("/WS")));
  home_ = here_;
  EXPECT_THAT(Text("-v .:/work -w /work"), Not(HasSubstr("/WS")));
}

TEST_F(LineEdits, NeverRelabelsOrChownsTheUsersFiles) {
  EXPECT_THAT(Text("--mount dst=/v,volume-opt=device=/real,U=true"),
              HasSubstr("dst=/v,volume-opt=device=/real --mount"));
  EXPECT_THAT(
      Text("-v /srv/a:/a:ro,Z -v /srv/b:/b:U -v cache:/c:z --mount type=bind,src=/srv/d,dst=/d,relabel=private,chown "
           "-v ./output:/work/output:Z"),
      HasSubstr("--volume /srv/a:/a:ro --volume /srv/b:/b --volume cache:/c --mount type=bind,src=/srv/d,dst=/d "
                "--volume /WS/output:/work/output:Z"));
}

TEST_F(LineEdits, KeepsTheEngineFromCreatingFoldersInTheProject) {
  EXPECT_THAT(Text("-v ./cache:/cache"), HasSubstr("/SCRATCH/cache:/cache"));
}

TEST_F(LineEdits, LetsSeveralCellsRunAtOnceAndReport) {
  EXPECT_THAT(Text("-dit --name web --restart always --entrypoint /x -p 8080:80 -p 127.0.0.1:53:53/udp -p [::1]::7"),
              testing::StartsWith("docker run -t --name web-ID --publish 80 --publish 127.0.0.1::53/udp "
                                  "--publish [::1]::7 --mount"));
}

}  // namespace
}  // namespace cellcheck
