// From a `docker run` line to a red gate and then a green one, as docs/getting-started.md tells it.
#include "core/os/files.h"
#include "tests/support/harness.h"
#include "tests/support/images.h"

namespace cellcheck {
namespace {

TEST(FirstGate, ADockerLineGoesRedWithHintsAndThenGreen) {
  SKIP_UNLESS(IsRoot() && HasProgram("dockerd"), "run ci/install-backends, as root");
  const Scratch project;
  WriteSavedImage(project / "image.tar", {{TarFile("etc/release")}}, "my-image:latest");
  const std::string page = Must(ReadFile(SourcePath("docs/getting-started.md")));
  const size_t start = page.find("\n$ ");
  const Strings commands = Split(ReplaceAll(page.substr(start, page.find("```", start) - start), "\\\n", ""), '\n');
  ASSERT_LE(commands.size(), 5U);

  std::string script = "cd " + project.Path() + "\nPATH=" + BuildPath("") + ":$PATH\n" +
                       "export DOCKER_HOST=unix://$SANDBOX_SOCKET\ndocker load --quiet --input image.tar >/dev/null\n";
  for (size_t i = 0; i < commands.size(); ++i)
    script += commands[i].substr(2) + " >" + std::to_string(i) + ".log 2>&1 && printf 0 || printf $?\n";
  // The outer stage stands in for the user's machine, and its daemon for theirs.
  const Captured machine = Cellcheck(
      {"stage", "--stage-setup", SourcePath("examples/driver/start-service"), "--", project.Script("commands", script)},
      {.timeout = 400s});
  const auto log = [&](size_t i) { return ReadFile(project / (std::to_string(i) + ".log")).value_or(""); };
  EXPECT_EQ(machine.out, "0100") << machine.err << log(0) << log(commands.size() - 1);
  const std::string hints = Join(Split(ReplaceAll(log(1), "\n", " "), ' '), " ");
  for (const char* flag : {"--network none", "--read-only", "--user", "--cap-drop", "no-new-privileges", "--seccomp",
                           "bind-nonrecursive"}) {
    EXPECT_TRUE(Contains(hints, flag)) << "no hint names " << flag;
  }
}

}  // namespace
}  // namespace cellcheck
