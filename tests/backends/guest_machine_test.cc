// Machines like users', whatever this one is: Debian's kernel and systemd in an emulated guest. See guest/cases/.
#include "adapters/qemu/guest.h"
#include "core/os/files.h"
#include "reports/views/json.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::HasSubstr;

class GuestMachine : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS(IsRoot() && FindGuestKernel(), "run ci/install-backends, as root");
    for (const char* program : {"qemu-system-x86_64", "apparmor_parser", "depmod", "newuidmap", "secilc", "sudo"})
      SKIP_UNLESS(HasProgram(program), "run ci/install-backends");
  }

  void Boot(const std::string& lsm, const Strings& cases) {
    Strings argv{"env", "LSM=" + lsm, SourcePath("tests/backends/guest/boot"), CellcheckPath(), output_.Path()};
    Append(argv, cases);
    const Captured guest = Must(Capture({.argv = argv}, {.timeout = 590s}));
    console_ = guest.out + guest.err;
    for (const std::string& name : cases) ExpectLine("case " + name + ": status 0");
  }

  void ExpectLine(const std::string& line) const { EXPECT_THAT(console_, HasSubstr(line + "\n")); }

  // Each check that ran must have the verdict of its row.
  Report ExpectVerdicts(const std::string& file, const std::map<std::string, Verdict>& expected) const {
    Report report = Must(While(console_, ReadReport(output_ / file)));
    std::map<std::string, Verdict> verdicts;
    std::string evidence = Join(report.notes, "\n");
    for (const CheckResult& check : report.checks) {
      if (check.verdict == Verdict::kSkipped) continue;
      verdicts[check.id] = check.verdict;
      evidence += "\n" + check.id + ": " + check.evidence;
    }
    EXPECT_EQ(verdicts, expected) << file << "\n" << evidence;
    EXPECT_THAT(report.notes, testing::Not(testing::Contains(HasSubstr("no safety cgroup")))) << file;
    return report;
  }

  const Scratch output_;
  std::string console_;
};

std::string LsmLabelIn(const Report& report) { return report.inventory ? report.inventory->identity.lsm_label : ""; }

TEST_F(GuestMachine, WithSystemdCgroupV2AndAppArmorGivesTheRightVerdicts) {
  Boot("apparmor",
       {"action", "shared-cgroup", "rootless", "reference-cell", "kvm-left", "systemd-unit", "witness-unit"});

  ExpectLine("gate: 1");
  ExpectLine("the machine is as it was");
  const Report action = ExpectVerdicts("action-reports-cellcheck.json", {{"fs.undeclared_mount", Verdict::kPass},
                                                                         {"limit.cpu", Verdict::kLeak},
                                                                         {"limit.memory", Verdict::kPass},
                                                                         {"limit.processes", Verdict::kPass}});
  EXPECT_EQ(LsmLabelIn(action), "docker-default (enforce)");

  ExpectLine("limits that came along: 77 314572800");
  ExpectLine("scopes: 0");
  ExpectLine("the shell is still in 0::/system.slice/shared.service");

  ExpectLine("rootless: 1, with 0 containers left");
  ExpectVerdicts("rootless-report.json", {{"limit.memory", Verdict::kLeak}, {"limit.processes", Verdict::kPass}});

  for (const std::string who : {"root ", "runner "}) {
    for (const char* line : {"exec memory: memory", "exec processes: processes", "exec cpu: cpu", "run limits: 0",
                             "run cpu: 0", "run none: 1"})
      ExpectLine(who + line);
  }
  EXPECT_THAT(console_,
              testing::ContainsRegex("priv-nothing-masked +killed .*priv.writable.sysrq priv.unmasked.kcore"));
  EXPECT_THAT(console_, testing::Not(HasSubstr("left a cgroup behind")));

  ExpectLine("the witness says: HTTP/1.1 200 OK");
  ExpectLine("the witness ended with: success");

  const Report kvm = ExpectVerdicts("kvm-left-report.json", {{"state.survivor", Verdict::kLeak}});
  EXPECT_THAT(kvm.checks, testing::Contains(testing::Field(&CheckResult::evidence, HasSubstr("guest kernel"))));

  for (const auto& [unit, verdict] : {std::pair{"hardened", Verdict::kPass}, {"bare", Verdict::kLeak}}) {
    ExpectVerdicts(
        std::string("systemd-unit-") + unit + ".json",
        {{"allow.write_output", Verdict::kPass}, {"fs.undeclared_mount", verdict}, {"net.host_loopback", verdict}});
  }
}

TEST_F(GuestMachine, WithSelinuxConfinesPodmansCellsAndLetsThemUseTheKit) {
  Boot("selinux", {"selinux"});
  ExpectLine("a container cannot run a program that lacks the label");
  ExpectLine("relabelled files of the user's: 0");
  const Report report = ExpectVerdicts("selinux-report.json", {{"allow.read_input.input", Verdict::kPass},
                                                               {"allow.write_output", Verdict::kPass},
                                                               {"fs.undeclared_mount", Verdict::kPass}});
  EXPECT_THAT(LsmLabelIn(report), HasSubstr(":container_t:s0:c"));
}

}  // namespace
}  // namespace cellcheck
