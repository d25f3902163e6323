#include "cli/packed_command.h"

#include <sys/stat.h>
#include <unistd.h>

#include "cli/publishable.h"
#include "core/contract/contract_file.h"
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
    return PackCommand(request, Must(ParseContract("filesystem: {denied_paths: [hidden/]}", "c")), included, "key.sh",
                       bundle.Path());
  }
  Strings Packed() const {
    return Split(Must(Output({.argv = {"sh", "-c", "find . -type f | LC_ALL=C sort"}, .folder = bundle.Path()})), '\n');
  }

  const std::string before = Must(CurrentFolder());
  Scratch scratch;
  Scratch bundle;
};

TEST_F(PackedCommands, HoldTheProgramsAndWhatTheyMentionButNothingPrivate) {
  Put("vendor/bin/launch", "#!/bin/sh\n. \"$(dirname \"$0\")/lib.sh\"\n# key.sh .env people.csv database.json " +
                               Put(".config/private.json", "{}"));
  Put("vendor/bin/lib.sh", "nft -f $here/rules.nft");
  Put("vendor/bin/rules.nft", "table inet cell {}");
  Put("vendor/bin/unused.sh", "");
  Put("vendor/setup.py", "import helper");
  Put("vendor/helper.py", "");
  Put("vendor/seccomp.json", "{}");
  Put("vendor/.env", "A=b");
  Put("vendor/people.csv", "a,b");
  Put("vendor/database.json", R"({"url": "https://me:Zq81hhs72Ka@db.internal"})");
  const PackedCommand packed =
      Must(Pack({.backend = {.launcher = {"bin/launch", "--seccomp={here}/seccomp.json", "{cmd}"}},
                 .settings = {.stage_setup = "setup.py"}}));
  EXPECT_THAT(Packed(), ElementsAre("./files/bin/launch", "./files/bin/lib.sh", "./files/bin/rules.nft",
                                    "./files/helper.py", "./files/seccomp.json", "./files/setup.py"));
  EXPECT_THAT(packed.line, testing::StartsWith("cd files && cellcheck run -c ../contract.json "));
  EXPECT_THAT(packed.not_included,
              ElementsAre(HasSubstr(".env: "), HasSubstr("database.json: it seems to hold a URL with a password"),
                          "key.sh: it is the signing key", HasSubstr("people.csv: ")));
}

TEST_F(PackedCommands, LeaveOutWhatALauncherNamesInOrderToHideIt) {
  for (const char* name : {"hidden/a.json", "config/secrets.json", "owners.json"})
    Put(std::string("vendor/") + name, "{}");
  ASSERT_EQ(chmod("owners.json", 0600), 0);
  Put("vendor/launch", "#!/bin/sh\nmask hidden/a.json config/secrets.json owners.json");
  EXPECT_THAT(Must(Pack({.backend = {.launcher = {"./launch"}}})).not_included,
              testing::AllOf(testing::SizeIs(3), testing::Each(HasSubstr("may be private"))));
  EXPECT_THAT(Packed(), ElementsAre("./files/launch"));
}

TEST(SecretInFile, FindsOrdinaryPasswordsAndLeavesCodeAlone) {
  for (const char* text :
       {R"({"user":"app","password":"correcthorse"})", R"("clientSecret": "abcdefgh")", "password: correcthorse"})
    EXPECT_NE(SecretInFile(text, false), "") << text;
  for (const char* text : {"docker run -e DB_PASSWORD=S3cret99 image", "API_TOKEN=abcd1234efgh # prod"})
    EXPECT_NE(SecretInFile(text, true), "") << text;
  for (const char* text :
       {"TOKEN=$1", "token = read_token()", "-e API_TOKEN=\"${API_TOKEN}\"", "secret: str = options.secret"})
    EXPECT_EQ(SecretInFile(text, true), "") << text;
  for (const char* file :
       {"driver/docker_api_driver.py", "driver/start-service", "launchers/bubblewrap.sh", "launchers/docker-job.py"})
    EXPECT_EQ(SecretInFile(Must(ReadFile(SourcePath(std::string("examples/") + file))), true), "") << file;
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
