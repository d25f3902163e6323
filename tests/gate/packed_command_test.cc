#include "cli/packed_command.h"

#include <sys/stat.h>
#include <unistd.h>

#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class PackedCommands : public testing::Test {
 protected:
  PackedCommands() {
    Put("vendor/key.sh", "the signing key");
    EXPECT_EQ(chdir((scratch / "vendor").c_str()), 0);
  }
  ~PackedCommands() override { EXPECT_EQ(chdir(before.c_str()), 0); }

  std::string Put(const std::string& name, const std::string& text) {
    std::string path = scratch.Write(name, text);
    if (text.starts_with("#!")) chmod(path.c_str(), 0755);
    return path;
  }
  Result<PackedCommand> Pack(const RunRequest& request, const Strings& included = {}) {
    return PackCommand(request, included, "key.sh", bundle.Path());
  }
  Strings Packed() const {
    return Split(Must(Output({.argv = {"sh", "-c", "find . -type f | LC_ALL=C sort"}, .folder = bundle.Path()})), '\n');
  }

  const std::string before = Must(CurrentFolder());
  Scratch scratch;
  Scratch bundle;
};

TEST_F(PackedCommands, HoldTheProgramsAndWhatTheyMentionButNothingPrivate) {
  Put("vendor/bin/launch", "#!/bin/sh\n. \"$(dirname \"$0\")/lib.sh\"\n# key.sh .env people.csv token.json " +
                               Put(".config/private.json", "{}"));
  Put("vendor/bin/lib.sh", "nft -f $here/rules.nft");
  Put("vendor/bin/rules.nft", "table inet cell {}");
  Put("vendor/bin/unused.sh", "");
  Put("vendor/setup.py", "import helper");
  Put("vendor/helper.py", "");
  Put("vendor/seccomp.json", "{}");
  Put("vendor/.env", "A=b");
  Put("vendor/people.csv", "a,b");
  Put("vendor/token.json", R"({"url": "https://me:Zq81hhs72Ka@db.internal"})");
  const PackedCommand packed =
      Must(Pack({.backend = {.launcher = {"bin/launch", "--seccomp={here}/seccomp.json", "{cmd}"}},
                 .settings = {.stage_setup = "setup.py"}}));
  EXPECT_THAT(Packed(), ElementsAre("./files/bin/launch", "./files/bin/lib.sh", "./files/bin/rules.nft",
                                    "./files/helper.py", "./files/seccomp.json", "./files/setup.py"));
  EXPECT_THAT(packed.line, testing::StartsWith("cd files && cellcheck run -c ../contract.json "));
  EXPECT_THAT(packed.not_included,
              ElementsAre(HasSubstr(".env: "), "key.sh: it is the signing key", HasSubstr("people.csv: "),
                          HasSubstr("token.json: it seems to hold a URL with a password")));
}

TEST_F(PackedCommands, IncludeTakesAnythingButTheKey) {
  Put("vendor/data/people.csv", "a,b");
  EXPECT_THAT(Pack({}, {"."}).error().message, HasSubstr("signing key"));
  EXPECT_THAT(Pack({}, {"missing"}).error().message, HasSubstr("missing"));
  EXPECT_THAT(Must(Pack({.backend = {.launcher = {"bwrap"}}}, {"data"})).not_included, ElementsAre(HasSubstr("bwrap")));
  EXPECT_THAT(Packed(), ElementsAre("./files/data/people.csv"));
}

TEST_F(PackedCommands, RunFromTheBundleOnceTheOriginalsAreGone) {
  const std::string launcher = Put("my tools/launch", "#!/bin/sh\ngrep -q strict \"$1\" && shift && exec \"$@\"");
  const std::string profile = Put("my tools/cell.profile", "strict");
  const std::string hook = Put("collect.sh", "#!/bin/sh\n");
  const PackedCommand packed =
      Must(Pack({.backend = {.launcher = {launcher, profile, "{cmd}"}},
                 .selection = {.only = {"allow.read_input"}},
                 .settings = {.stage_setup = Put("setup", "#!/bin/sh\n"), .collect = hook + " now"}}));
  EXPECT_THAT(packed.line, testing::Not(HasSubstr(scratch.Path())));
  for (const std::string& path : {launcher, profile, hook, scratch / "setup"}) ASSERT_EQ(unlink(path.c_str()), 0);
  bundle.Write("contract.json", R"({"filesystem": {"readonly_inputs": ["in/"]}})");
  const Captured again =
      Must(Capture({.argv = {"sh", "-c", "PATH=$0:$PATH; " + packed.line, BuildPath("")}, .folder = bundle.Path()}));
  EXPECT_EQ(again.status.code, 0) << packed.line << again.out << again.err;
}

}  // namespace
}  // namespace cellcheck
