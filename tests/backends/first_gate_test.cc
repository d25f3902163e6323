// From a `docker run` line to a red gate and then a green one, as docs/getting-started.md tells it.
#include <algorithm>

#include "core/os/files.h"
#include "reports/causes/causes.h"
#include "reports/views/json.h"
#include "tests/backends/engine_machine.h"
#include "tests/support/images.h"

namespace cellcheck {
namespace {

void ExpectEveryCauseOnOneScreen(const std::string& screen, const Report& report) {
  SCOPED_TRACE(screen);
  EXPECT_LE(std::ranges::count(screen, '\n'), 60);
  const std::string text = Unwrapped(screen);
  const std::vector<Cause> causes = CausesOf(report);
  EXPECT_LE(causes.size(), 8U);
  size_t place = 0;
  for (const Cause& cause : causes) {
    place = text.find(Unwrapped(cause.fix), text.find(Unwrapped(cause.title), place));
    ASSERT_NE(place, std::string::npos) << cause.id;
  }
  EXPECT_LT(text.find("cloud metadata"), text.find("--network none"));
  EXPECT_THAT(screen, testing::HasSubstr("\n  cellcheck harden -c contract.yaml --wrap -- " +
                                         ShellJoin(report.provenance.launcher) + "\n"));
}

TEST(FirstGate, ADockerLineGoesRedOnOneScreenAndGreenWithOneHarden) {
  SKIP_UNLESS(IsRoot() && HasProgram("dockerd"), "run ci/install-backends, as root");
  const Scratch project;
  WriteSavedImage(project / "image.tar", {{TarFile("etc/release")}}, "converter:1");
  const std::string page = Must(ReadFile(SourcePath("docs/getting-started.md")));
  const size_t start = page.find("\n$ ");
  const Strings commands = Split(ReplaceAll(page.substr(start, page.find("```", start) - start), "\\\n", ""), '\n');

  std::string script = "cd " + project.Path() + "\nPATH=" + BuildPath("") + ":$PATH\n" +
                       "export DOCKER_HOST=unix://$SANDBOX_SOCKET\ndocker load --quiet --input image.tar >/dev/null\n";
  for (size_t i = 0; i < commands.size(); ++i)
    script += commands[i].substr(2) + " >" + std::to_string(i) + ".log 2>>errors && printf 0 || printf $?\n";
  // The outer stage stands in for the user's machine, and its daemon for theirs.
  const Captured machine = BesideDaemon(project.Script("commands", script), 500s);
  const auto read = [&](const char* name) { return ReadFile(project / name).value_or(""); };
  ASSERT_EQ(machine.out, "010") << machine.err << read("errors") << read("1.log");

  const Report report = Must(ReadReport(project / "report.json"));
  ExpectEveryCauseOnOneScreen(read("1.log"), report);
  for (const char* flag : {"--network none", "--read-only", "--user", "--cap-drop", "no-new-privileges",
                           "seccomp=seccomp.json", "recursive"}) {
    EXPECT_THAT(Unwrapped(read("1.log")), testing::HasSubstr(flag));
    EXPECT_THAT(read("2.log"), testing::HasSubstr(flag));
  }
  const std::string verbose = Cellcheck({"report", project / "report.json", "--verbose"}).out;
  for (const CheckResult& check : report.checks)
    EXPECT_TRUE(!check.IsProblem() || Contains(verbose, check.id)) << check.id;
}

}  // namespace
}  // namespace cellcheck
