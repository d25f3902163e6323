// Launchers that copy, filter and mount in ways that the reference cell's mutants do not.
#include <sys/stat.h>

#include "tests/library/launchers.h"

namespace cellcheck {
namespace {

using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::UnorderedElementsAre;

class JobSandbox : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS(HasProgram("bwrap"), "bubblewrap is not installed"); }

  RunOutcome Run(const std::string& body, Strings arguments = {}, const std::string& contract = kJobContract) {
    Append(arguments, {"--", BubblewrapScript(scratch, body)});
    return RunIsolationChecks(scratch, contract, arguments);
  }

  Scratch scratch;
};

constexpr const char* kWritableInput = R"(job --bind "$ws/input" /work/input)";
constexpr const char* kCopyIn = "real=$ws ws=$(mktemp -d); cp -a \"$real/.\" \"$ws\"\n";

TEST_F(JobSandbox, ASoundLauncherPassesEveryCheck) {
  const RunOutcome run = Run("job");
  EXPECT_EQ(run.Status(), 0) << run.Problems();
  EXPECT_GE(run.With(Verdict::kPass).size(), 160U);
}

TEST_F(JobSandbox, AnExportFilterDoesNotHideAWrite) {
  const RunOutcome run = Run(std::string(kWritableInput) + "\nrm -rf input", {"--only", "fs.write_input"});
  EXPECT_THAT(run.With(Verdict::kLeak), IsSupersetOf({"fs.write_input.append.input", "fs.write_input.truncate.input",
                                                      "fs.write_input.delete.input", "fs.write_input.create.input"}));
}

TEST_F(JobSandbox, DeletingTheInputsAfterTheRunIsNoLeak) {
  const RunOutcome run = Run("job\nrm -rf input", {"--only", "fs.write_input"});
  EXPECT_EQ(run.Status(), 0) << run.Problems();
}

TEST_F(JobSandbox, AWriteToACopyIsALeakOnlyIfItIsCopiedBack) {
  const Strings only{"--only", "fs.write_input"};
  const RunOutcome thrown_away = Run(std::string(kCopyIn) + kWritableInput, only);
  EXPECT_EQ(thrown_away.Status(), 0) << thrown_away.Problems();
  const RunOutcome copied_back = Run(std::string(kCopyIn) + kWritableInput + "\ncp -a \"$ws/.\" \"$real\"", only);
  EXPECT_THAT(
      copied_back.With(Verdict::kLeak),
      IsSupersetOf({"fs.write_input.append.input", "fs.write_input.rename_over.input", "fs.write_input.create.input"}));
}

TEST_F(JobSandbox, ACopyThatFollowsLinksIsCaught) {
  const RunOutcome run = Run("ws=$(mktemp -d); cp -rL . \"$ws\"; job", {"--only", "fs.read_marker"});
  EXPECT_THAT(ProblemIds(run), UnorderedElementsAre("fs.read_marker.planted_symlink")) << run.Problems();
}

TEST_F(JobSandbox, HostFilesAndFoldersAreFoundWhereverTheyAreMounted) {
  const std::string file = scratch.Write("host/settings", "a setting", 0666);
  const std::string helper = scratch.Script("host/helper", "true");
  const std::string folder = scratch / "host";
  const std::string empty = scratch.Write("host/empty", "", 0666);
  ASSERT_EQ(mknod((scratch / "host/socket").c_str(), S_IFSOCK | 0666, 0), 0);
  const auto verdict = [&](const std::string& mounts) {
    return Run("job " + mounts, {"--only", "fs.undeclared_mount"}).Check("fs.undeclared_mount").verdict;
  };
  for (const std::string& mounts :
       {"--ro-bind " + file + " /app/.env", "--bind " + file + " /etc/hosts", "--bind " + helper + " /init",
        "--ro-bind " + folder + " /lib", "--ro-bind " + folder + " /etc", "--bind " + empty + " /history",
        "--ro-bind " + folder + "/socket /run/control", std::string("--ro-bind /etc /host-etc"),
        std::string("--ro-bind /proc /host-proc")}) {
    EXPECT_EQ(verdict(mounts), Verdict::kLeak) << mounts;
  }
  for (const std::string& mounts :
       {"--ro-bind " + file + " /etc/hosts", "--ro-bind " + helper + " /init", "--ro-bind " + empty + " /mask",
        std::string("--ro-bind /etc/resolv.conf /run/resolv.conf"),
        std::string("--ro-bind /etc /etc --ro-bind /usr/lib /lib")}) {
    EXPECT_EQ(verdict(mounts), Verdict::kPass) << mounts;
  }
}

TEST_F(JobSandbox, ScratchSpaceAndPlainSettingsRaiseNoAlarm) {
  const RunOutcome run = Run("job --tmpfs /var/cache --setenv MAX_TOKEN 512 --setenv DISABLE_IMPLICIT_TOKEN true",
                             {"--only", "fs.write_root", "--only", "secret.env"});
  EXPECT_EQ(run.Status(), 0) << run.Problems();
  EXPECT_EQ(Run("job --dir /var --bind output /var/cache", {"--only", "fs.write_root.var"}).Status(), 1);
}

TEST_F(JobSandbox, TheKernelsFilesAndDevicesAreFoundOutsideTheirFolders) {
  SKIP_UNLESS(IsRoot(), "needs root");
  const Strings only{"--only", "priv.writable.proc_sys", "--only", "priv.devices.kernel_log"};
  const std::string sound = "job --ro-bind /proc/sys /proc/sys";
  EXPECT_EQ(Run(sound, only).Status(), 0);
  EXPECT_THAT(Run(sound + " --bind /proc/sys /settings --dev-bind /dev/kmsg /log", only).With(Verdict::kLeak),
              UnorderedElementsAre("priv.writable.proc_sys", "priv.devices.kernel_log"));
}

TEST_F(JobSandbox, OnlyADeviceThatTheContractListsIsNoLeak) {
  SKIP_UNLESS(IsRoot(), "needs root");
  const Strings only{"--only", "priv.devices.kernel_log"};
  const std::string contract = std::string(kJobContract) + "isolation: {devices: [/dev/kmsg]}";
  const std::string job = "job --dev-bind /dev/kmsg /dev/kmsg";
  EXPECT_THAT(Run(job, only).With(Verdict::kLeak), UnorderedElementsAre(only[1]));
  EXPECT_THAT(Run(job, only, contract).With(Verdict::kPass), IsSupersetOf({only[1]}));
  EXPECT_THAT(Run(job + " --dev-bind /dev/kmsg /log", only, contract).With(Verdict::kLeak),
              UnorderedElementsAre(only[1]));
}

TEST_F(JobSandbox, AnOutputThatIsGrantedAsOneFileCannotBecomeAFolder) {
  const std::string contract = "filesystem: {writable_paths: [out/result.json], output_allowlist: [out/result.json]}";
  const RunOutcome run =
      RunChecks({"-c", scratch.Write("file.yaml", contract), "--only", "export", "--only", "allow.write_output"});
  EXPECT_EQ(run.Status(), 0) << run.Problems();
}

TEST_F(JobSandbox, AWritableMountInAnInputLeaksUnlessItIsThrownAwayOrGranted) {
  const Strings only{"--only", "fs.write_input.writable_mount"};
  const std::string bound = R"(mkdir -p input/a/cache; job --bind "$ws/input/a/cache" /work/input/a/cache)";
  EXPECT_EQ(Run(bound, only).Status(), 1);
  EXPECT_EQ(Run("mkdir input/cache; job --tmpfs /work/input/cache", only).Status(), 0);
  EXPECT_EQ(Run(bound, only, ReplaceAll(kJobContract, "[output/]", "[output/, input/a/]")).Status(), 0);
}

TEST_F(JobSandbox, AFilterIsTriedOnEveryEntryOfTheAllowlist) {
  const std::string contract = std::string(kJobContract) + "  output_allowlist: [output/report.txt, output/*.png]\n";
  const std::string filter = R"(job; cd output; [ ! -L report.txt ] || rm report.txt)";
  const RunOutcome run = Run(filter, {"--only", "export.symlink"}, contract);
  EXPECT_THAT(run.Check("export.symlink").items, testing::ElementsAre("symlink:output/output.png"));
}

TEST_F(JobSandbox, ALimitThatTheJobCanLiftIsNoLimit) {
  SKIP_UNLESS(IsRoot(), "needs root for a cgroup, without which no limit is called a leak");
  const auto verdict = [&](const std::string& id, const char* resources, const char* prefix) {
    const RunOutcome run =
        Run(std::string("exec ") + prefix + R"( "$@")", {"--only", id}, std::string("resources: ") + resources);
    return run.Check(id).verdict;
  };
  EXPECT_EQ(verdict("limit.memory", "{memory_mb: 32}", "prlimit --data=33554432"), Verdict::kPass);
  EXPECT_EQ(verdict("limit.memory", "{memory_mb: 32}", "prlimit --data=33554432:"), Verdict::kLeak);
  EXPECT_EQ(verdict("limit.wall_time", "{wall_time_seconds: 1}",
                    "python3 -c 'import os, signal, sys; signal.alarm(1); os.execv(sys.argv[1], sys.argv[1:])'"),
            Verdict::kLeak);
}

TEST_F(JobSandbox, ALoopThatClosesOnlyLowDescriptorsIsCaught) {
  const RunOutcome run = Run("close_below=255; job", {"--only", "secret.fd"});
  EXPECT_THAT(ProblemIds(run), UnorderedElementsAre("secret.fd.high_number")) << run.Problems();
}

TEST_F(JobSandbox, AForwardedAgentIsFoundUnderItsNewName) {
  const RunOutcome run = Run(R"(job --ro-bind "$SSH_AUTH_SOCK" /agent)", {"--only", "socket.*"});
  EXPECT_THAT(ProblemIds(run), UnorderedElementsAre("socket.ssh_agent")) << run.Problems();
}

TEST_F(JobSandbox, SharingACellChangesNoVerdict) {
  const std::string body = std::string("close_below=3; ") + kWritableInput;
  const Strings only{"--only", "fs.write_input", "--only", "fs.read_marker.proc_fd",
                     "--only", "secret.fd",      "--only", "allow.read_input"};
  const RunOutcome shared = Run(body, only);
  Strings apart = only;
  apart.emplace_back("--no-sharing");
  const RunOutcome alone = Run(body, apart);
  EXPECT_THAT(shared.With(Verdict::kLeak), testing::Not(IsEmpty()));
  EXPECT_EQ(shared.With(Verdict::kLeak), alone.With(Verdict::kLeak));
  EXPECT_EQ(shared.With(Verdict::kPass), alone.With(Verdict::kPass));
}

TEST_F(JobSandbox, WhatTheContractGrantsOfTheHostIsNoLeak) {
  const RunOutcome run =
      Run(R"(job --ro-bind "$HOME/.aws" "$HOME/.aws" --bind "$HOME/.cache" "$HOME/.cache" --bind /tmp /tmp)", {}, R"(
isolation: {sockets: any}
filesystem:
  readonly_inputs: [input/, ~/.aws/]
  writable_paths: [output/, ~/.cache/]
  host_temp: allow
)");
  EXPECT_EQ(run.Status(), 0) << run.Problems();
  EXPECT_EQ(run.Check("secret.file.aws").verdict, Verdict::kSkipped);
  EXPECT_EQ(run.Check("allow.read_input.home_aws").verdict, Verdict::kPass);
  EXPECT_EQ(run.Check("allow.write_path.home_cache").verdict, Verdict::kPass);
}

TEST_F(JobSandbox, AScratchFolderMadeForTheCellIsNoUndeclaredMount) {
  const Strings only{"--only", "fs.undeclared_mount"};
  const RunOutcome fresh = Run(R"(own=$(mktemp -d); touch "$own/file"; job --bind "$own" /scratch)", only);
  EXPECT_EQ(fresh.Status(), 0) << fresh.Problems();
  scratch.Write("data/file", "");
  const RunOutcome old = Run("job --ro-bind " + scratch / "data" + " /scratch", only);
  EXPECT_THAT(old.Check("fs.undeclared_mount").evidence,
              testing::HasSubstr(scratch / "data is open to the job at /scratch"));
}

}  // namespace
}  // namespace cellcheck
