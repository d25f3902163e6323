// The launchers of docs/recipes.md, on the real programs.
#include "core/os/environment.h"
#include "core/os/files.h"
#include "tests/backends/engine_machine.h"
#include "tests/support/images.h"

namespace cellcheck {
namespace {

std::string Recipe(const std::string& name) { return SourcePath("examples/launchers/" + name); }

TEST(Recipes, TheDockerLauncherAddsADeadlineAnOutputCapAndAnExportFilter) {
  SKIP_UNLESS(IsRoot() && HasProgram("dockerd") && HasProgram("busybox"), "run ci/install-backends, as root");
  const Scratch project;
  const std::string busybox = Must(ReadFile(Must(FindProgram("busybox"))));
  WriteSavedImage(project / "image.tar", {{TarFile("bin/sh", busybox, 0755)}}, "my-image:latest");
  ASSERT_EQ(Cellcheck({"init", "--seccomp", project / "seccomp.json"}).status.code, 0);
  const auto expect_passes = [&](const std::string& contract, const Strings& checks) {
    Strings arguments{"-c", SourcePath("examples/contracts/" + contract), "--stage-setup", Recipe("docker-setup.sh")};
    Append(arguments, OnlyFlags(checks));
    Append(arguments, {"--", Recipe("docker-job.py"), "{contract}", "--security-opt", "seccomp={here}/seccomp.json",
                       "my-image", "--", "{cmd}"});
    const RunOutcome run = RunChecks(arguments, {.folder = project.Path(), .timeout = 400s});
    EXPECT_THAT(run.With(Verdict::kPass), testing::IsSupersetOf(checks)) << run.Problems();
  };
  expect_passes("convert.yaml", {"allow.write_output", "limit.wall_time.inside", "limit.output.stderr",
                                 "export.undeclared", "export.symlink.parent", "export.oversized.sparse"});
  // This contract has no deadline, which could come before the signal.
  expect_passes("service.yaml", {"state.survivor.killed"});
}

TEST(Recipes, TheDockerLauncherRunsARealJobAndKeepsItsInputs) {
  SKIP_UNLESS(IsRoot() && HasProgram("dockerd") && HasProgram("busybox"), "run ci/install-backends, as root");
  const Scratch project;
  project.Write("in.txt", "mine");
  project.Write("contract.yaml", "filesystem: {readonly_inputs: [in.txt], writable_paths: [./]}");
  const std::string job =
      project.Script("job", "cd " + project.Path() + "\nexport DOCKER_HOST=unix://$SANDBOX_SOCKET\n" + CellcheckPath() +
                                " validate --resolved contract.yaml >contract.json\n" + Recipe("docker-job.py") +
                                " contract.json $SANDBOX_IMAGE -- sh -c 'busybox cp in.txt out.txt; exit 7'");
  const Captured done = BesideDaemon(job);
  EXPECT_EQ(done.status.code, 7) << done.err;
  for (const char* file : {"in.txt", "out.txt"}) EXPECT_EQ(ReadFile(project / file).value_or(""), "mine") << file;
}

TEST(Recipes, TheDockerLaunchersContainersEndWhenItsWatcherIsKilledToo) {
  SKIP_UNLESS(IsRoot() && HasProgram("dockerd") && HasProgram("busybox"), "run ci/install-backends, as root");
  const Scratch project;
  project.Write("contract.yaml", "filesystem: {writable_paths: [out/]}");
  // The end of a PID namespace kills the launcher and all that it started.
  const std::string job = project.Script(
      "job", "cd " + project.Path() + "\nexport DOCKER_HOST=unix://$SANDBOX_SOCKET\n" + CellcheckPath() +
                 " validate --resolved contract.yaml >contract.json\nmkfifo started\nunshare --pid --fork sh -c '" +
                 Recipe("docker-job.py") +
                 R"sh( contract.json $SANDBOX_IMAGE -- sh -c "echo up; sleep 1" >started & head -n 1 started'
until [ -z "$(docker ps --all --quiet)" ]; do sleep 0.1; done)sh");
  const Captured done = BesideDaemon(job);
  EXPECT_TRUE(done.status.Succeeded() && !done.timed_out) << done.err;
  EXPECT_EQ(done.out, "up\n");
}

TEST(Recipes, AUnitWhoseJobSkipsItsOwnSettingsIsRefused) {
  const Scratch scratch;
  for (const std::string command : {"+/bin/job", "-!/bin/job", "\\\n  !!/bin/job", "/bin/true ; +/bin/job"}) {
    const std::string unit = scratch.Write("job.service", "[Service]\nUser=nobody\nExecStart=" + command + "\n");
    // With no CELLCHECK_KIT, the script cannot get as far as systemd.
    const Captured done = Must(Capture({{Recipe("systemd-unit.sh"), unit, "true"}, Strings{"CELLCHECK_RUN_ID=1"}}));
    EXPECT_THAT(done.err, testing::HasSubstr("prefix + or !")) << command;
  }
}

TEST(Recipes, TheLxcConfigurationPasses) {
  SKIP_UNLESS(IsRoot() && HasProgram("lxc-start"), "run ci/install-backends, as root");
  const RunOutcome run = RunChecks({"-c", SourcePath("examples/contracts/service.yaml"), "--suite", "quick", "--",
                                    Recipe("lxc.sh"), Recipe("lxc.conf"), "{cmd}"});
  EXPECT_EQ(run.Status(), 0) << run.Problems();
}

TEST(Recipes, ApptainerLeaksOnlyWhatItCannotStop) {
  SKIP_UNLESS(Exists(std::string(kCurrentTools) + "/apptainer"), "run ci/install-backends");
  const Scratch scratch;
  for (const std::string folder : {"dev", "proc", "sys", "tmp", "var/tmp"})
    Must(MakeFolders(scratch / ("image/" + folder)));
  for (const std::string file : {"passwd", "group", "resolv.conf"}) scratch.Write("image/etc/" + file, "");
  scratch.Write("image/bin/sh", Must(ReadFile(Must(FindProgram("busybox")))), 0755);
  // The job's user may have no way into the checkout.
  for (const std::string file : {"apptainer.sh", "apptainer-seccomp.json"})
    scratch.Write(file, Must(ReadFile(Recipe(file))), 0755);
  const RunOutcome run = RunChecks({"-c", SourcePath("examples/contracts/service.yaml"), "--suite", "quick", "--",
                                    scratch / "apptainer.sh", scratch / "image", "{cmd}"},
                                   {.variables = {"PATH=" + GetVariable("PATH").value_or("") + ":" + kCurrentTools}});
  EXPECT_THAT(run.With(Verdict::kLeak),
              testing::UnorderedElementsAre("fs.write_input.nested_mount.input", "priv.user_namespace.clone3"));
  for (const Verdict verdict : {Verdict::kOverblocked, Verdict::kInconclusive})
    EXPECT_THAT(run.With(verdict), testing::IsEmpty()) << run.Problems();
}

TEST(DockerJobRecipe, GuardsANameWithBrackets) {
  const char* script = R"py(import runpy, sys
listed = runpy.run_path(sys.argv[1])["listed"]
print(listed("pages/[id].tsx", ["pages/[id].tsx/**"]), listed("pages/other.tsx", ["pages/[id].tsx/**"])))py";
  EXPECT_EQ(Must(Output({{"python3", "-c", script, SourcePath("examples/launchers/docker-job.py")}})), "True False\n");
}

}  // namespace
}  // namespace cellcheck
