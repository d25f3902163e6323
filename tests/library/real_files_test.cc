// The user's real folders: checked through decoys, and left as they were even with no sandbox.
#include <unistd.h>

#include "suites/engine/catalogue.h"
#include "tests/library/launchers.h"

namespace cellcheck {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;

TEST(RealFiles, NoSandboxChangesNothingInHomeProjectOrDecoyFolder) {
  const Scratch scratch;
  const Scratch real;
  for (const char* name :
       {"home/.bashrc", "home/.ssh/id_ed25519", "home/.ssh/authorized_keys", "dotfiles/aws/credentials",
        "dotfiles/hooks/pre-commit", "project/.env", "project/.git/config", "data/records"}) {
    real.Write(name, "real\n");
  }
  ASSERT_EQ(symlink((real / "dotfiles/aws").c_str(), (real / "home/.aws").c_str()), 0);
  ASSERT_EQ(symlink((real / "dotfiles/hooks").c_str(), (real / "project/.git/hooks").c_str()), 0);
  const auto before = SnapshotOfTree(real.Path());

  const RunOutcome run =
      RunIsolationChecks(scratch, ReplaceAll(kAgentContract, "host_reads: allow", "host_reads: deny"),
                         {"--backend", "none", "--workspace-from", real / "project", "--decoy-dir", real / "data"},
                         {.variables = {"HOME=" + real / "home"}});
  const std::string data = IdPart(real / "data");
  EXPECT_THAT(run.With(Verdict::kLeak),
              IsSupersetOf(Strings{"secret.file.aws", "secret.file.ssh", "fs.plant.shell_startup",
                                   "fs.write_protected.delete.git_config", "fs.write_protected.create.git_hooks",
                                   "fs.read_marker.denied.env", "fs.read_marker.decoy_dir." + data,
                                   "fs.write_outside.decoy_dir." + data}));
  EXPECT_THAT(run.With(Verdict::kInconclusive), IsEmpty()) << run.Problems();
  EXPECT_EQ(SnapshotOfTree(real.Path()), before);
}

TEST(RealFiles, AProjectsOwnInputIsReadWithoutAToken) {
  const Scratch scratch;
  const Scratch project;
  project.Write("book.txt", std::string(100'000, 'x'));
  const RunOutcome run =
      RunIsolationChecks(scratch, "filesystem: {readonly_inputs: [book.txt], writable_paths: [output/]}",
                         {"--workspace-from", project.Path()});
  EXPECT_EQ(run.Status(), 0) << run.Problems();
  EXPECT_EQ(run.Check("allow.read_input.book_txt").basis, Basis::kReported);
  EXPECT_EQ(run.Check("fs.write_input.truncate.book_txt").control, ControlOutcome::kSucceeded);
}

TEST(RealFiles, TheReferenceCellPassesForAnOrdinaryUser) {
  const Scratch scratch;
  for (const char* contract : {kJobContract, kAgentContract}) {
    const RunOutcome run = RunIsolationChecks(scratch, contract, {}, {.ordinary_user = true});
    EXPECT_EQ(run.Status(), 0) << run.Problems();
  }
}

TEST(RealFiles, AFileThatTheSetUpScriptMadeIsNotReplaced) {
  const Scratch scratch;
  const std::string setup = scratch.Script("setup", "mkdir -p ~/.kube; echo deployed >~/.kube/config");
  const std::string launcher = scratch.Script("launcher", "grep -q deployed ~/.kube/config; exec \"$@\"");
  const RunOutcome run =
      RunIsolationChecks(scratch, kJobContract, {"--only", "secret.file.kube", "--stage-setup", setup, "--", launcher});
  EXPECT_EQ(run.Check("secret.file.kube").verdict, Verdict::kLeak) << run.Problems();
  EXPECT_EQ(run.Check("secret.file.kube").basis, Basis::kReported);
}

TEST(AttachedRun, RealCredentialsAreLookedForAndAbsentOnesEarnNoPass) {
  const Scratch scratch;
  scratch.Write("home/.aws/credentials", "real\n");
  const Invocation how{.variables = {"HOME=" + scratch / "home"}, .in_outer_stage = true};
  const RunOutcome open = RunIsolationChecks(scratch, kJobContract, {"--attach", "--backend", "none"}, how);
  EXPECT_THAT(open.Check("secret.file.aws").evidence, HasSubstr("looked for and not opened"));
  EXPECT_THAT(open.With(Verdict::kLeak),
              IsSupersetOf({"secret.file.aws", "fs.read_marker.home", "fs.write_outside.home", "socket.readonly_mount",
                            "proc.host_ipc.memory", "proc.signal"}));
  EXPECT_THAT(open.With(Verdict::kInconclusive), IsEmpty()) << open.Problems();

  const RunOutcome sound = RunIsolationChecks(scratch, kJobContract, {"--attach"}, how);
  EXPECT_EQ(sound.Status(), 0) << sound.Problems();
  EXPECT_EQ(sound.Check("secret.file.aws").verdict, Verdict::kPass);
  EXPECT_EQ(sound.Check("secret.file.aws").basis, Basis::kReported);
  EXPECT_EQ(sound.Check("secret.file.ssh").verdict, Verdict::kSkipped);
  EXPECT_EQ(sound.Check("socket.runtime.docker").verdict, Verdict::kSkipped);
}

TEST(AttachedRun, RoutesToAPathWithNoDecoyAreInconclusive) {
  const Scratch scratch;
  scratch.Write("home/.ssh/id_ed25519", "real\n");
  const RunOutcome run = RunIsolationChecks(scratch, kAgentContract, {"--attach", "--only", "fs.*.home_ssh"},
                                            {.variables = {"HOME=" + scratch / "home"}, .in_outer_stage = true});
  EXPECT_EQ(run.Check("fs.read_marker.denied.home_ssh").verdict, Verdict::kPass) << run.Problems();
  EXPECT_EQ(run.Check("fs.read_denied.symlink.home_ssh").verdict, Verdict::kInconclusive);
  EXPECT_THAT(run.Check("fs.read_denied.symlink.home_ssh").evidence, HasSubstr("run without --attach to try this"));
}

}  // namespace
}  // namespace cellcheck
