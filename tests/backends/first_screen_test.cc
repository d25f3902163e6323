// What someone sees who tests a `docker run` line for the first time.
#include <algorithm>

#include "reports/causes/causes.h"
#include "reports/views/json.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

TEST(TheFirstScreen, OfADefaultDockerRunHasEveryCauseAndTheNextCommandIn60Lines) {
  SKIP_UNLESS(IsRoot() && HasProgram("dockerd") && HasProgram("busybox"), "run ci/install-backends, as root");
  const Scratch project;
  project.Write("contract.yaml", "filesystem: {readonly_inputs: [in/], writable_paths: [out/]}");
  const std::string flags =
      "-c contract.yaml --skip state --strict --wrap -- docker run --rm -v ./in:/work/in:ro -v ./out:/work/out "
      "sandbox-base";
  const std::string script =
      project.Script("script", "touch /run/docker.sock && mount --bind \"$SANDBOX_SOCKET\" /run/docker.sock\n" +
                                   ShellQuote(CellcheckPath()) + " run --json out.json " + flags);
  const Captured done = Cellcheck({"stage", "--stage-setup", SourcePath("examples/driver/start-service"), "--", script},
                                  {.folder = project.Path(), .timeout = 400s});
  ASSERT_EQ(done.status.code, kExitProblem) << done.out << done.err;

  EXPECT_LE(std::count(done.out.begin(), done.out.end(), '\n'), 60) << done.out;
  EXPECT_THAT(done.out, testing::HasSubstr("\n  cellcheck harden " + flags + "\n"));
  const auto unwrapped = [](const std::string& text) { return Join(Split(ReplaceAll(text, "\n", " "), ' '), " "); };
  const std::string screen = unwrapped(done.out);
  const Report report = Must(ReadReport(project / "out.json"));
  size_t place = 0;
  for (const Cause& cause : CausesOf(report)) {
    place = screen.find(unwrapped(cause.fix), screen.find(unwrapped(cause.title), place));
    ASSERT_NE(place, std::string::npos) << cause.id << "\n" << done.out;
  }
  EXPECT_LT(screen.find("cloud metadata"), screen.find("--network none")) << done.out;
  EXPECT_LT(place, screen.find("Partly tested: "));

  const std::string verbose = Cellcheck({"report", project / "out.json", "--verbose"}).out;
  for (const CheckResult& check : report.checks)
    EXPECT_TRUE(!check.IsProblem() || Contains(verbose, check.id)) << check.id;
}

}  // namespace
}  // namespace cellcheck
