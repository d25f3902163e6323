#include "cli/doctor/diagnosis.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

// In a stage, so that the machine's own Docker daemon is not asked.
Captured Doctor(const Strings& arguments) {
  Strings all{"doctor"};
  Append(all, arguments);
  return Cellcheck(all, {.in_outer_stage = true});
}

TEST(Doctor, EachKindOfMachineGetsItsOwnFix) {
  EXPECT_THAT(FixForStage({.apparmor_restricts_user_namespaces = true}, "/opt/cellcheck"),
              testing::AllOf(HasSubstr("apparmor_restrict_unprivileged_userns=0"), HasSubstr("\"/opt/cellcheck\"")));
  EXPECT_THAT(FixForStage({.root = true, .in_container = true}, ""), HasSubstr("--privileged"));
  EXPECT_THAT(FixForStage({.user_namespace_switch = "user.max_user_namespaces=9"}, ""), HasSubstr("namespaces=9"));
  EXPECT_THAT(FixForLimits({}), HasSubstr("Delegate=yes"));
  EXPECT_THAT(DoubtAboutDaemon({.docker_host = "tcp://docker:2375"}), HasSubstr("docker-in-docker"));
  EXPECT_THAT(DoubtAboutDaemon({.in_container = true}), HasSubstr("--work-root"));
  EXPECT_EQ(DoubtAboutDaemon({.docker_host = "unix:///run/user/1/docker.sock"}), "");
}

TEST(Doctor, SaysWhatAnOldKernelLacks) {
  const auto diagnose = [](const char* release) { return DiagnoseKernel({.kernel_release = release}); };
  EXPECT_FALSE(diagnose("5.4.0-216-generic").works);
  EXPECT_THAT(diagnose("5.4.0-216-generic").fix, HasSubstr("needs Linux 5.8"));
  EXPECT_TRUE(diagnose("5.10.0-34-amd64").works);
  EXPECT_THAT(diagnose("5.10.0-34-amd64").fix, HasSubstr("the built-in cell needs Linux 5.12"));
  EXPECT_THAT(diagnose("5.14.0-503.el9.x86_64").fix, testing::Not(HasSubstr("Linux 5.")));
  EXPECT_EQ(diagnose("6.1.0-59-cloud-amd64").fix, "");
  EXPECT_EQ(diagnose("10.0").fix, "");
}

TEST(Doctor, SaysWhyAStageCannotBeBuilt) {
  SKIP_UNLESS(HasProgram("bwrap"), "it needs bubblewrap");
  const Captured doctor = Cellcheck({"stage", "--", "bwrap", "--unshare-user", "--disable-userns", "--uid", "1000",
                                     "--bind", "/", "/", "--dev", "/dev", CellcheckPath(), "doctor"});
  EXPECT_EQ(doctor.status.code, kExitInconclusive) << doctor.err;
  EXPECT_THAT(doctor.out, testing::AllOf(ContainsRegex("no +sealed stage"), HasSubstr("--attach needs no namespaces")));
}

TEST(Doctor, FindsTheStepWhereALauncherGoesWrong) {
  const Captured sound = Doctor({"--", "env"});
  EXPECT_EQ(sound.status.code, 0) << sound.out << sound.err;
  EXPECT_THAT(sound.out, ContainsRegex("ok +outputs"));

  const Captured silent = Doctor({"--", "sh", "-c", "echo no such image >&2; exit 125"});
  EXPECT_EQ(silent.status.code, kExitInconclusive);
  EXPECT_THAT(silent.out, testing::AllOf(ContainsRegex("no +start"), HasSubstr("no such image"), HasSubstr("{kit}")));

  EXPECT_THAT(Doctor({"--", "env", "--chdir=/"}).out,
              testing::AllOf(ContainsRegex("ok +live kit"), ContainsRegex("no +inputs")));
}

}  // namespace
}  // namespace cellcheck
