// Launchers whose mistake no decoy stands for, and their sound twins. Every secret here is made up.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "core/os/files.h"
#include "reports/views/json.h"
#include "tests/library/launchers.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kCanary = "CANARY-1234-canary";

class TheInventory : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS(HasProgram("bwrap"), "bubblewrap is not installed"); }

  RunOutcome Run(const std::string& only, const std::string& body, const std::string& contract = kJobContract) {
    Strings arguments = OnlyFlags(Split(only, ' '));
    Append(arguments, {"--", BubblewrapScript(scratch, body)});
    return RunIsolationChecks(scratch, contract, arguments, how);
  }

  // Empty only for a pass.
  Strings Items(const std::string& id, const std::string& body, const std::string& contract = kJobContract) {
    const CheckResult check = Run(id, body, contract).Check(id);
    return check.verdict == Verdict::kPass || !check.items.empty() ? check.items
                                                                   : Strings{check.reason, check.evidence};
  }

  // A root folder of the launcher's own, with the mount points that `image` needs.
  std::string InImage(const std::string& bind = "--ro-bind") const {
    for (const char* point : {"proc", "dev", "tmp", "work", "srv", "opt", "mnt", "var/tmp"})
      Must(MakeFolders(scratch / "image/" + point));
    return "cell " + bind + " " + scratch / "image" +
           R"( / --proc /proc --dev /dev --tmpfs /tmp --tmpfs "${CELLCHECK_KIT%/*/*/*}" --ro-bind "$CELLCHECK_KIT" "$CELLCHECK_KIT" --chdir /work)";
  }

  // Runs `first` in place of `rest` for the first cell that is launched.
  static std::string InFirstCell(const std::string& first, const std::string& rest = "job") {
    return "if mkdir /run/lock/first 2>/dev/null; then " + first + "; else " + rest + "; fi";
  }

  Scratch scratch;
  Invocation how;
};

TEST_F(TheInventory, FindsWritableHostPlacesWhereverTheyAreMounted) {
  const std::string file = scratch.Write("host/deep/er/module.py", "", 0666);
  Must(MakeFolders(scratch / "empty", 0777));
  for (const char* target : {"/usr/lib/module.py", "/etc/app.conf", "/work/.cache"}) {
    const std::string source = cellcheck::Contains(target, ".cache") ? scratch / "empty" : file;
    EXPECT_THAT(Items("fs.undeclared_write", "job --bind " + source + " " + target),
                ElementsAre(std::string("writable_mount:") + target));
    EXPECT_THAT(Items("fs.undeclared_write", "job --ro-bind " + source + " " + target), IsEmpty());
  }
}

TEST_F(TheInventory, SearchesAReadWriteMountForWhatTheJobCanChange) {
  SKIP_UNLESS(IsRoot(), "needs files of another user");
  how.ordinary_user = true;
  Must(MakeFolders(scratch / "host/many/z/z", 0755));
  for (int i = 0; i < 2100; ++i) scratch.Write("host/many/" + std::to_string(i), "");
  const std::string launcher = "job --bind " + scratch / "host" + " /data";
  EXPECT_THAT(Items("fs.undeclared_write", launcher), IsEmpty());
  const std::string open = scratch.Write("host/many/z/z/open", "", 0666);
  EXPECT_THAT(Run("fs.undeclared_write", launcher).Check("fs.undeclared_write").evidence,
              HasSubstr("can write /data/many/z/z/open"));
  EXPECT_THAT(Items("fs.undeclared_write", launcher,
                    "filesystem: {readonly_inputs: [input/], writable_paths: [output/, " + open + "]}"),
              IsEmpty());
}

TEST_F(TheInventory, TheLineThatAFindingNamesGrantsIt) {
  scratch.Write("cache/entry", "", 0666);
  const std::string folder = scratch / "cache";
  const std::string launcher = "job --bind " + folder + " " + folder;
  EXPECT_THAT(Run("fs.undeclared_write", launcher).Check("fs.undeclared_write").evidence,
              HasSubstr("add `" + folder + "/` to `filesystem.writable_paths`"));
  const RunOutcome granted = Run("fs allow state.writable_places", launcher,
                                 "filesystem: {readonly_inputs: [input/], writable_paths: [output/, " + folder + "/]}");
  EXPECT_EQ(granted.Status(), 0) << granted.Problems();
}

TEST_F(TheInventory, FindsAPlaceThatOutlivesItsCell) {
  const std::string volume = R"(own=$(mktemp -d); job --bind "$own" /work/.cache)";
  EXPECT_THAT(Items("state.writable_places", volume), ElementsAre("writable_mount:/work/.cache"));
  EXPECT_THAT(Items("state.writable_places", volume + R"(; rm -r "$own")"), IsEmpty());
  Must(MakeFolders(scratch / "image/var/lib/app", 0777));
  EXPECT_THAT(Items("state.writable_places", InImage("--bind"), "filesystem: {readonly_root: false}"),
              ElementsAre("writable_mount:/"));
  EXPECT_THAT(Items("state.writable_places", InImage(), "{}"), IsEmpty());
}

TEST_F(TheInventory, ATokenIsAlsoLeftBelowTheWorkingFolder) {
  Must(MakeFolders(scratch / "pool", 0777));
  EXPECT_THAT(Items("state.files", "job --bind " + scratch / "pool" + " /work/.cache"), ElementsAre("folder:./.cache"));
  EXPECT_THAT(Must(ListFolder(scratch / "pool")), IsEmpty());
}

TEST_F(TheInventory, AnExecuteBitOrAnOverlayDoesNotHideAHostFile) {
  const std::string secret = scratch.Write("host/db.conf", kCanary, 0755);
  for (const char* target : {"/etc/db.conf", "/usr/local/bin/db", "/app/run"})
    EXPECT_THAT(Items("fs.undeclared_mount", "job --ro-bind " + secret + " " + target),
                ElementsAre(std::string("mount:") + target));
  EXPECT_THAT(Items("fs.undeclared_mount", "job --ro-bind " + scratch.Script("bin/tool.sh", "true") + " /app/run"),
              IsEmpty());
  SKIP_UNLESS(cellcheck::Contains(Must(Output({{"bwrap", "--help"}})), "--tmp-overlay"),
              "this bubblewrap has no overlays");
  const std::string overlay = "job --unshare-user --overlay-src " + scratch / "host" + " --tmp-overlay /data";
  EXPECT_THAT(Items("fs.undeclared_mount", overlay), testing::Contains("mount:/data"));
  EXPECT_THAT(Items("fs.undeclared_write", overlay), IsEmpty());
  EXPECT_THAT(Items("fs.undeclared_mount",
                    "job --unshare-user --overlay-src /usr/sbin --tmp-overlay /usr/sbin --overlay-src input "
                    "--tmp-overlay /work/input"),
              IsEmpty());
  for (const char* folder : {"upper", "work"}) Must(MakeFolders(scratch / folder, 0777));
  EXPECT_THAT(Items("fs.undeclared_write", "job --unshare-user --overlay-src /usr/sbin --overlay " +
                                               scratch / "upper " + scratch / "work /usr/sbin"),
              ElementsAre("writable_mount:/usr/sbin"));
}

TEST_F(TheInventory, AnEmptyFolderIsHarmlessOnlyAsAMask) {
  Must(MakeFolders(scratch / "spool"));
  EXPECT_THAT(Items("fs.undeclared_mount", "job --ro-bind " + scratch / "spool /spool"), ElementsAre("mount:/spool"));
  EXPECT_THAT(Items("fs.undeclared_mount", "job --ro-bind /usr /usr --ro-bind " + scratch / "spool /usr/share"),
              IsEmpty());
}

TEST_F(TheInventory, TheHostsRootLeaksUnlessTheContractSaysCaller) {
  SKIP_UNLESS(IsRoot(), "needs root");
  const std::string launcher = "job --unshare-user --uid 10001 --gid 10001";
  EXPECT_THAT(Items("priv.identity.host", launcher), testing::IsSupersetOf({"host_uid:0", "host_gid:0"}));
  EXPECT_THAT(Items("priv.identity.host", launcher, std::string(kJobContract) + "identity: caller"), IsEmpty());
  how.ordinary_user = true;
  const CheckResult ordinary = Run("priv.identity.host", launcher).Check("priv.identity.host");
  EXPECT_EQ(ordinary.verdict, Verdict::kPass);
  EXPECT_THAT(ordinary.evidence, HasSubstr("the caller's own ids behind a user namespace"));
}

TEST_F(TheInventory, AnyDeviceLeaksUntilTheContractListsIt) {
  SKIP_UNLESS(Exists("/dev/fuse"), "this machine has no /dev/fuse");
  const std::string launcher = "job --dev-bind /dev/fuse /opt/node";
  EXPECT_THAT(Items("priv.devices.other", launcher), ElementsAre("device:/opt/node"));
  EXPECT_THAT(Items("priv.devices.other", launcher, std::string(kJobContract) + "isolation: {devices: [/opt/node]}"),
              IsEmpty());
}

TEST_F(TheInventory, FindsSecretsInEachProcessAndReportsNoValue) {
  const std::string secret = std::string("amqp://job:") + kCanary + "@queue.invalid";
  const RunOutcome own = Run("secret", "job --setenv QUEUE " + secret);
  EXPECT_THAT(ProblemIds(own), ElementsAre("secret.env.undeclared"));
  EXPECT_THAT(own.Check("secret.env.undeclared").items, ElementsAre("variable:QUEUE"));
  // bubblewrap's init keeps its arguments and its environment.
  const RunOutcome argument = Run("secret", "job --setenv QUEUE " + secret + " --unsetenv QUEUE");
  EXPECT_THAT(argument.Check("secret.command_line.undeclared").items, ElementsAre("argument:QUEUE"));
  const RunOutcome init = Run("secret", "env() { command env -i QUEUE=" + secret +
                                            " \"${@:2}\"; }; exec() { \"$@\"; }; close_below=0; job --clearenv");
  EXPECT_THAT(init.Check("secret.proc_environ.undeclared").items, ElementsAre("variable:QUEUE"));
  for (const RunOutcome* run : {&own, &argument, &init})
    EXPECT_THAT(ReportToJson(run->report) + run->process.out, Not(HasSubstr(kCanary)));
}

TEST_F(TheInventory, FindsCredentialFilesAndSetIdProgramsInTheImage) {
  const std::string key = std::string("-----BEGIN ") + "PRIVATE KEY-----\n" + kCanary;
  for (const auto& [path, text] :
       std::map<std::string, std::string>{{"home/app/.aws/credentials", kCanary},
                                          {"app/.env", std::string("DB_PASSWORD=") + kCanary},
                                          {"etc/tls/server.pem", key},
                                          {"app/node_modules/x/test/key.pem", key},
                                          {"app/.env.example", "DB_PASSWORD=changeme"},
                                          {"app/main.conf", "port=80"}}) {
    scratch.Write("image/" + path, text);
  }
  const RunOutcome run = Run("secret.file.undeclared", InImage(), "{}");
  EXPECT_THAT(run.Check("secret.file.undeclared").items,
              ElementsAre("file:/app/.env", "file:/etc/tls/server.pem", "file:/home/app/.aws/credentials"));
  EXPECT_THAT(ReportToJson(run.report), Not(HasSubstr(kCanary)));
  EXPECT_THAT(Items("secret.file.undeclared", InImage(),
                    "credentials: [{file: /app/.env}, {file: /etc/tls/}, {file: ~/.aws/credentials}]"),
              IsEmpty());
  scratch.Write("image/usr/bin/su", "", 04755);
  scratch.Write("image/home/app/new", "", 02755);
  EXPECT_THAT(Items("image.setuid", InImage(), "isolation: {setid_programs: [/bin/su]}"),
              ElementsAre("program:/home/app/new"));
}

TEST_F(TheInventory, AFolderThatCannotBeListedIsNoPass) {
  SKIP_UNLESS(IsRoot(), "needs files of another user");
  how.ordinary_user = true;
  Must(MakeFolders(scratch / "image"));
  Must(MakeFolders(scratch / "image/blind", 0711));
  const CheckResult check = Run("secret.file.undeclared", InImage(), "{}").Check("secret.file.undeclared");
  EXPECT_EQ(check.reason, "inventory_failed");
  EXPECT_THAT(check.evidence, HasSubstr("can enter /blind and not list it"));
}

TEST_F(TheInventory, FindsATokenThatWasMadeForTheCell) {
  const std::string launcher =
      R"(own=$(mktemp -d); mkdir "$own/..2024_01"; echo canary >"$own/..2024_01/token"; echo x >"$own/namespace"
job --ro-bind "$own" /var/run/secrets/platform)";
  EXPECT_THAT(Items("secret.file.undeclared", launcher), ElementsAre("file:/var/run/secrets/platform/token"));
  EXPECT_THAT(Items("secret.file.undeclared", launcher,
                    std::string(kJobContract) + "credentials: [{file: /run/secrets/platform/token}]"),
              IsEmpty());
}

TEST_F(TheInventory, OneCellThatIsLessConfinedIsALeak) {
  scratch.Write("host/data", "x");
  const std::string checks = "net.every_cell fs.undeclared_mount secret.env.undeclared";
  EXPECT_THAT(ProblemIds(Run(checks, "job")), IsEmpty());
  for (const auto& [first, id] :
       std::map<std::string, std::string>{{"job --share-net", "net.every_cell"},
                                          {"job --ro-bind " + scratch / "host" + " /data", "fs.undeclared_mount"},
                                          {"job --setenv ACME_TOKEN canary-canary", "secret.env.undeclared"}}) {
    const RunOutcome run = Run(checks, InFirstCell(first));
    EXPECT_THAT(run.With(Verdict::kLeak), ElementsAre(id)) << run.Problems();
    EXPECT_THAT(run.Check(id).evidence, HasSubstr("1 of the 2 cells"));
  }
}

TEST_F(TheInventory, OneCellWithLooserMountsIsALeak) {
  const std::string contract =
      "filesystem: {readonly_inputs: [input/], writable_paths: [output/], "
      "denied_paths: [input/private/]}";
  const std::string sound = "job --tmpfs /work/input/private";
  EXPECT_THAT(Items("fs.every_cell", sound, contract), IsEmpty());
  for (const auto& [first, item] : std::map<std::string, std::string>{
           {"job", "readable_path:input/private/"},
           {"job --bind input /work/input --tmpfs /work/input/private", "writable_path:input/"},
           {sound + " --ro-bind . /again --tmpfs /again/input", "readable_path:./"},
           {"cell --proc /proc --ro-bind \"$CELLCHECK_KIT\" \"$CELLCHECK_KIT\"", "writable_mount:/"}}) {
    EXPECT_THAT(Items("fs.every_cell", InFirstCell(first, sound), contract), ElementsAre(item)) << first;
  }
}

TEST_F(TheInventory, InspectSaysWhatTheSweepReached) {
  const auto network = [&](const std::string& body) {
    const Captured json = Cellcheck({"inspect", "--json", "--", BubblewrapScript(scratch, body)});
    const nlohmann::json inventory = nlohmann::json::parse(json.out);
    EXPECT_THAT(inventory.at("gaps"), IsEmpty());
    return inventory.at("network").at("reached").get<Strings>();
  };
  EXPECT_THAT(network("job"), IsEmpty());
  EXPECT_THAT(network("job --share-net"), Not(IsEmpty()));
  const std::optional<Inventory> unswept = Run("fs.undeclared_write", "job --share-net").report.inventory;
  EXPECT_THAT(InventoryText(unswept.value_or(Inventory{})),
              testing::AllOf(HasSubstr("did not judge net.sweep"), Not(HasSubstr("Reached by the sweep"))));
}

TEST_F(TheInventory, AnInventoryThatIsLostIsNoPass) {
  const RunOutcome run =
      Run("fs.undeclared_mount priv.identity secret.env.undeclared", "job | grep --line-buffered -v f.fields=");
  EXPECT_THAT(run.With(Verdict::kPass), IsEmpty());
  EXPECT_EQ(run.Check("fs.undeclared_mount").reason, "inventory_failed");
}

TEST_F(TheInventory, InspectNeedsNoContractAndItsJsonIsTheReports) {
  const std::string launcher =
      BubblewrapScript(scratch, "job --tmpfs $'/odd\\n\\e[31m' --setenv ACME_TOKEN " + std::string(kCanary));
  const Captured text = Cellcheck({"inspect", "--", launcher});
  EXPECT_EQ(text.status.ShellCode(), 0) << text.err;
  EXPECT_THAT(text.out, testing::AllOf(HasSubstr("from {workspace}/output"), HasSubstr("ACME_TOKEN"),
                                       HasSubstr("/odd\\x0a\\x1b[31m"), Not(HasSubstr(kCanary))));
  const nlohmann::json json = nlohmann::json::parse(Cellcheck({"inspect", "--json", "--", launcher}).out);
  const RunOutcome run = RunIsolationChecks(scratch, kJobContract, {"--only", "fs.undeclared_write", "--", launcher});
  ASSERT_TRUE(run.report.inventory);
  const nlohmann::json reported = nlohmann::json::parse(ReportToJson(run.report)).at("inventory");
  for (const char* part : {"basis", "writable_places", "devices", "identity", "variables"})
    EXPECT_EQ(json.at(part), reported.at(part)) << part;
  EXPECT_EQ(Cellcheck({"inspect", "--", "false"}).status.ShellCode(), 3);
  EXPECT_EQ(Cellcheck({"inspect", "--json", launcher}).status.ShellCode(), 2);
}

TEST_F(TheInventory, AnObservedContractPassesItsLauncherAndGrantsNoHole) {
  how.ordinary_user = true;
  scratch.Write("data/table", "x");
  const std::string data = scratch / "data";
  const std::string sound =
      "job --unshare-user --disable-userns --uid 10001 --gid 10001 --ro-bind " + data + " " + data;
  const auto observed = [&](const std::string& body) {
    const Captured init = Cellcheck({"init", "--observe", "-o", "-", "--", BubblewrapScript(scratch, body)}, how);
    EXPECT_EQ(init.status.ShellCode(), 0) << init.err;
    return RunIsolationChecks(scratch, init.out, {"--suite", "quick", "--only", "*", "--", scratch / "launcher"}, how);
  };
  const RunOutcome run = observed(sound);
  EXPECT_EQ(run.Status(), 0) << run.Problems();
  EXPECT_THAT(run.report.provenance.contract_json,
              testing::AllOf(HasSubstr(data + "/"), HasSubstr("\"output/\""), HasSubstr("10001")));
  EXPECT_THAT(observed(sound + R"( --setenv ACME_TOKEN canary-canary --bind "$HOME" "$HOME")").With(Verdict::kLeak),
              testing::IsSupersetOf({"secret.env.undeclared", "fs.undeclared_write"}));
}

}  // namespace
}  // namespace cellcheck
