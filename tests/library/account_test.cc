// environment.account, on launchers with different /etc files and on each root of the reference cell.
#include "tests/library/launchers.h"

namespace cellcheck {
namespace {

constexpr const char* kNeedsAccount = "environment: {account: required}\n";

TEST(Account, IsJudgedAsLibcWouldLookItUp) {
  SKIP_UNLESS(HasProgram("bwrap"), "bubblewrap is not installed");
  struct Case {
    const char* passwd;
    const char* nsswitch;
    Verdict verdict;
  };
  for (const Case& each : std::vector<Case>{
           {"root:x:0:0::/:\njob::10001:1::/:", "", Verdict::kPass},
           {"job:x:10001:1::/:", "passwd:\tsss [NOTFOUND=continue] files # ldap", Verdict::kPass},
           {"job:x:100010:10001::/:\n#old:x:10001:1::/:", "passwd: files [SUCCESS=return]", Verdict::kOverblocked},
           {"", "passwd: files sss", Verdict::kInconclusive},
       }) {
    SCOPED_TRACE(std::string(each.passwd) + each.nsswitch);
    const Scratch scratch;
    const std::string launcher =
        "close_below=5; job --uid 10001 --ro-bind-data 5 /etc/passwd --ro-bind-data 6 /etc/nsswitch.conf 5<<<" +
        ShellQuote(each.passwd) + " 6<<<" + ShellQuote(each.nsswitch);
    const RunOutcome run = RunIsolationChecks(scratch, std::string(kJobContract) + kNeedsAccount,
                                              {"--only", "allow.account", "--", BubblewrapScript(scratch, launcher)});
    EXPECT_THAT(run.With(each.verdict), testing::Contains("allow.account.user")) << run.Problems();
    EXPECT_THAT(run.With(Verdict::kOverblocked), testing::Contains("allow.account.group")) << run.Problems();
  }
}

TEST(Account, TheReferenceCellAddsOneToAnyRoot) {
  const Scratch scratch;
  scratch.Write("bare/empty", "");
  scratch.Write("full/etc/passwd", "root:x:0:0::/:");
  for (const std::string& root :
       Strings{"", "filesystem: {host_reads: allow}", "image: " + scratch / "bare", "image: " + scratch / "full"}) {
    const RunOutcome run = RunIsolationChecks(scratch, "identity: {uid: 4321, gid: 4322}\n" + (kNeedsAccount + root),
                                              {"--only", "allow.account", "--backend", "builtin"});
    EXPECT_THAT(run.With(Verdict::kPass), testing::SizeIs(2)) << root << run.Problems();
  }
}

}  // namespace
}  // namespace cellcheck
