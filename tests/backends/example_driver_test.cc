#include "core/os/environment.h"
#include "tests/backends/expected_verdicts.h"

namespace cellcheck {
namespace {

TEST(ExampleDriver, HasItsReviewedVerdictsOnAServiceInTheStage) {
  SKIP_UNLESS(IsRoot() && HasProgram("dockerd") && HasProgram("busybox"), "run ci/install-backends, as root");
  Strings arguments{"-c",
                    BackendContract("job"),
                    "--stage-setup",
                    SourcePath("examples/driver/start-service"),
                    "--driver",
                    SourcePath("examples/driver/docker_api_driver.py")};
  Append(arguments, ExpectedArguments("example-driver"));
  // The driver starts hundreds of times, and a version manager's python3 is a slow script.
  const std::string path = "PATH=/usr/bin:" + GetVariable("PATH").value_or("");
  const RunOutcome run = RunChecks(arguments, {.variables = {path}, .timeout = 500s});
  EXPECT_THAT(DifferencesFromExpected("example-driver", "job as root", run), testing::IsEmpty());
  EXPECT_GT(run.With(Verdict::kPass).size(), 50U) << run.Problems();
}

}  // namespace
}  // namespace cellcheck
