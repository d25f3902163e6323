// `harden` on bad input, and on real bubblewrap. tests/backends has Docker and Compose.
#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Harden, RefusesWhatItCannotEditAndReplacesNoFile) {
  const Scratch project;
  project.Write("mine", "the user's own");
  const std::vector<std::pair<const char*, const char*>> cases{
      {"harden", "harden edits a `docker run`"},
      {"harden -- ./launcher {cmd}", "harden edits a `docker run`"},
      {"harden --wrap -- docker run --rm", "names no image"},
      {"harden -- bwrap --bind /", "lacks an argument"},
      {"harden -o mine -- bwrap {cmd}", "mine exists"},
      {"harden --seccomp mine -- bwrap {cmd}", "mine exists"},
      {"harden -o new --seccomp ./new -- bwrap {cmd}", "name one file"},
  };
  for (const auto& [line, message] : cases) {
    const Captured refused = Cellcheck(Split(line, ' '), {.folder = project.Path()});
    EXPECT_EQ(refused.status.ShellCode(), kExitBadInput) << line;
    EXPECT_THAT(refused.err, HasSubstr(message));
  }
  EXPECT_THAT(Must(ListFolder(project.Path())), ElementsAre("mine"));
  EXPECT_EQ(Must(ReadFile(project / "mine")), "the user's own");
}

constexpr const char* kLooseBubblewrap =
    "-- bwrap --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 --dev /dev "
    "--proc /proc --ro-bind {kit} {kit} --bind in /job/in --bind out /job/out --chdir /job {cmd}";

class HardenBubblewrap : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS(IsRoot() && HasProgram("bwrap"), "run ci/install-packages, as root"); }

  Captured Harden(const std::string& more_contract, Strings flags) const {
    project_.Write("contract.yaml", "filesystem: {readonly_inputs: [in/], writable_paths: [out/]}\n" + more_contract);
    flags.insert(flags.begin(), {"harden", "-c", "contract.yaml"});
    Append(flags, Split(kLooseBubblewrap, ' '));
    return Cellcheck(flags, {.folder = project_.Path(), .timeout = 400s});
  }

  Scratch project_;
};

TEST_F(HardenBubblewrap, ThePrintedLinePassesWhenItIsPasted) {
  const Captured hardened = Harden("", {"--suite", "quick", "--seccomp", "it's a filter"});
  ASSERT_EQ(hardened.status.ShellCode(), kExitOk) << hardened.out << hardened.err;
  const std::string again = ShellQuote(CellcheckPath()) + " run -c contract.yaml --suite quick -- " + hardened.out;
  const Captured pasted = Must(Capture({.argv = {"sh", "-c", again}, .folder = project_.Path()}, {.timeout = 200s}));
  EXPECT_TRUE(pasted.status.Succeeded()) << hardened.out << pasted.out << pasted.err;
}

TEST_F(HardenBubblewrap, SaysWhatRemainsAndKeepsTheJobWorking) {
  const Captured hardened = Harden("resources: {output_bytes: 65536}\n",
                                   {"--job", "touch /state", "--only", "allow.job", "--only", "fs.write_root", "--only",
                                    "proc.host_uts", "--only", "limit.output"});
  EXPECT_EQ(hardened.status.ShellCode(), kExitProblem) << hardened.err;
  EXPECT_THAT(hardened.out, testing::AllOf(HasSubstr("--unshare-uts"), testing::Not(HasSubstr("--remount-ro"))));
  EXPECT_THAT(hardened.err, HasSubstr("your job fails if you add `--tmpfs /tmp` and `--remount-ro /`"));
  EXPECT_THAT(hardened.err, HasSubstr("bubblewrap has no limits"));
  EXPECT_THAT(Must(ListFolder(project_.Path())), ElementsAre("contract.yaml"));
}

}  // namespace
}  // namespace cellcheck
