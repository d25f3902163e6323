// `cellcheck exec`, with real programs as its jobs.
#include <sys/stat.h>
#include <unistd.h>

#include "core/contract/contract_file.h"
#include "core/model/launch_record.h"
#include "core/os/files.h"
#include "sandbox/cell/policy.h"
#include "tests/cell/launchers.h"

namespace cellcheck {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Exec : public ::testing::Test {
 protected:
  Exec() {
    scratch_.Write("in/input/table.csv", "name,size\nalpha,3\nbeta,4\n");
    UseResources("");
  }

  void UseResources(const std::string& resources) { contract_ = WriteConversionContract(scratch_, resources); }
  void UseContract(const std::string& text) { contract_ = scratch_.Write("contract.yaml", text); }

  Captured Shell(const std::string& script, const Invocation& how = {}, const Strings& flags = {}) {
    Strings arguments{"exec",
                      "-c",
                      contract_,
                      "--input",
                      scratch_ / "in",
                      "--output",
                      scratch_ / output_,
                      "--result",
                      scratch_ / "result.json"};
    Append(arguments, flags);
    Append(arguments, {"--", "sh", "-c", script});
    Captured captured = Cellcheck(arguments, how);
    record_ = LaunchRecordIn(scratch_ / "result.json");
    return captured;
  }

  Strings Exported() const {
    Strings paths;
    Must(WalkTree(scratch_ / output_, [&](const TreeEntry& entry) { paths.push_back(entry.path); }));
    std::sort(paths.begin(), paths.end());
    return paths;
  }

  Scratch scratch_;
  std::string contract_;
  std::string output_ = "out";
  LaunchRecord record_;
};

TEST_F(Exec, RunsAPythonConversion) {
  SKIP_UNLESS(Exists("/usr/bin/python3"), "needs the system's Python");
  scratch_.Write("in/input/convert.py", R"(import csv, json, multiprocessing, shutil
with open("input/table.csv") as table, multiprocessing.Pool(2) as pool:
    rows = list(csv.DictReader(table))
    sizes = pool.map(int, [row["size"] for row in rows])
with open("tmp/draft", "w") as draft:
    json.dump({"total": sum(sizes)}, draft)
shutil.move("tmp/draft", "output/result.txt")
open("output/debug.log", "w").close()
)");
  UseResources("process_limit: 32, disk_mb: 8, wall_time_seconds: 60, output_bytes: 4096");
  const Captured job = Shell("python3 input/convert.py", {.ordinary_user = true});
  EXPECT_EQ(job.status.ShellCode(), 0) << job.err;
  EXPECT_THAT(Exported(), ElementsAre("output", "output/result.txt"));
  EXPECT_EQ(Must(ReadFile(scratch_ / "out/output/result.txt")), R"({"total": 7})");
  EXPECT_EQ(record_.failure_class, "");
  EXPECT_THAT(record_.denials, ::testing::Contains("export output/debug.log: not in the allowlist"));
}

TEST_F(Exec, PassesOnStatusAndStreamsWithAFreshRunId) {
  const Captured job = Shell("id -u; echo oops >/dev/stderr; exit 7");
  EXPECT_EQ(job.status.ShellCode(), 7);
  EXPECT_EQ(job.out, "10001\n");
  EXPECT_EQ(job.err, "oops\n");
  EXPECT_EQ(record_.failure_class, "task_error");
  const std::string first = record_.run_id;
  EXPECT_EQ(Shell("no-such-program").status.ShellCode(), 127);
  EXPECT_NE(record_.run_id, first);
}

TEST_F(Exec, ClassesARefusedCallAsAPolicyDenial) {
  Shell("unshare --user true");
  EXPECT_EQ(record_.failure_class, "policy_denial");
  EXPECT_THAT(record_.denials, ::testing::Contains("syscall unshare"));
}

TEST_F(Exec, NamesTheLimitThatFired) {
  SKIP_UNLESS(IsRoot(), "the memory limit needs a cgroup");
  for (const auto& [resources, script, limit] : {
           std::tuple{"memory_mb: 16", "head -c 64M /dev/zero | tail -c 64M >/dev/null", "memory"},
           {"process_limit: 4", "for i in 1 2 3 4 5 6; do sleep 30 & done", "processes"},
           {"disk_mb: 1", "head -c 2M /dev/zero >/tmp/big", "disk"},
           {"wall_time_seconds: 1", "trap '' TERM; sleep 30", "wall_time"},
       }) {
    UseResources(resources);
    EXPECT_NE(Shell(script).status.ShellCode(), 0) << limit;
    EXPECT_EQ(record_.limit, limit);
    EXPECT_EQ(record_.failure_class, "capacity_limit") << limit;
  }
  EXPECT_EQ(record_.timed_out, true);
}

TEST_F(Exec, NeverCallsCutOutputASuccess) {
  UseResources("output_bytes: 100");
  const Captured job = Shell("seq 100000");
  EXPECT_EQ(job.status.ShellCode(), 123);
  EXPECT_EQ(job.out.size(), 100);
  EXPECT_EQ(record_.truncated, true);
  EXPECT_THAT(record_.tail, ::testing::EndsWith("\n100000\n"));
  EXPECT_LE(record_.tail.size(), 4096);
}

TEST_F(Exec, RefusesAnOutputThatIsNoPlainSmallFile) {
  UseResources("output_bytes: 1000");
  for (const char* script : {"ln -s /etc/passwd output/result.txt", "mkfifo output/result.txt",
                             "echo >output/a; ln output/a output/result.txt", "truncate -s 1T output/result.txt"}) {
    EXPECT_EQ(Shell(script).status.ShellCode(), 123) << script;
    EXPECT_THAT(Exported(), IsEmpty()) << script;
  }
}

TEST_F(Exec, RefusesWhatItCannotEnforceAndDoesNotRetry) {
  SKIP_UNLESS(IsRoot(), "needs a user with no cgroup of its own");
  UseResources("memory_mb: 64");
  const Captured job = Shell("echo ran", {.ordinary_user = true}, {"--retries", "2"});
  EXPECT_EQ(job.status.ShellCode(), 125);
  EXPECT_EQ(job.out, "");
  EXPECT_THAT(job.err, HasSubstr("cannot enforce resources.memory_mb"));
  EXPECT_EQ(record_.attempts, 1);
}

TEST_F(Exec, RetriesOnlyRuntimeFaultsAndOnlyOnRequest) {
  EXPECT_EQ(Shell("echo ran; false", {}, {"--retries", "2"}).out, "ran\n");
  // A file stands where the export needs a folder.
  scratch_.Write("out/output", "");
  const char* script = "echo ran; echo >output/result.txt";
  EXPECT_EQ(Shell(script).out, "ran\n");
  EXPECT_EQ(Shell(script, {}, {"--retries", "2"}).out, "ran\nran\nran\n");
  EXPECT_EQ(record_.failure_class, "runtime_fault");
  EXPECT_EQ(record_.attempts, 3);
}

TEST_F(Exec, FollowsNoLinkOutOfItsInput) {
  ASSERT_EQ(symlink("/etc", (scratch_ / "in/output").c_str()), 0);
  EXPECT_THAT(Shell("ls output").err, HasSubstr("goes through a symbolic link"));
  UseContract("filesystem: {readonly_inputs: [output/]}");
  EXPECT_THAT(Shell("ls output").err, HasSubstr("outside the workspace"));
}

TEST_F(Exec, EditsACheckoutInPlaceAndLeavesNoPlaceholder) {
  UseContract(R"(
identity: caller
filesystem: {host_reads: allow, writable_paths: [./], denied_paths: [.env, keys/], protected_paths: [.git/hooks/, .envrc]}
)");
  output_ = "in";
  scratch_.Write("in/.env", "secret");
  const Captured job =
      Shell("cat .env; echo >.envrc; mv .git moved; touch .git/hooks/x keys/x; rm -r input; echo new >a");
  EXPECT_EQ(job.out, "");
  EXPECT_THAT(Exported(), ElementsAre(".env", "a"));
  EXPECT_EQ(Must(ReadFile(scratch_ / "in/.env")), "secret");
}

TEST_F(Exec, GuardsWhatGlobsMatchAndExportsNoNewMatch) {
  UseContract(R"(
identity: caller
filesystem: {writable_paths: [./], denied_paths: ["**/.env"], protected_paths: ["*.sh", "**/hooks/"]}
)");
  output_ = "in";
  scratch_.Write("in/a/.b/.env", "secret");
  scratch_.Write("in/a/run.sh", "real");
  const Captured job = Shell(
      "cat a/.b/.env a/run.sh; echo x >a/run.sh; mv a moved; rm -r a/.b; echo x >.env; echo x >new.sh; "
      "mkdir hooks; echo x >.envrc");
  EXPECT_EQ(job.out, "real");
  EXPECT_EQ(Must(ReadFile(scratch_ / "in/a/.b/.env")) + Must(ReadFile(scratch_ / "in/a/run.sh")), "secretreal");
  EXPECT_THAT(Must(ListFolder(scratch_ / "in")), ElementsAre(".envrc", "a", "input"));
}

TEST_F(Exec, KeepsAFileThatTheJobRenamedToAGuardedName) {
  UseContract("identity: caller\nfilesystem: {writable_paths: [./], protected_paths: ['*.sh']}");
  output_ = "in";
  scratch_.Write("in/a/notes", "real");
  for (const char* line : {"mv a/notes a/notes.sh", "mv a a.sh"}) {
    EXPECT_EQ(Shell(line).status.ShellCode(), 123) << line;
    EXPECT_EQ(Must(ReadFile(scratch_ / "in/a/notes")), "real") << line;
  }
}

TEST_F(Exec, OpensAGrantInsideADeniedFolderAndLeavesTheRest) {
  UseContract(R"(
identity: caller
filesystem: {writable_paths: [./, vault/a/drop/], denied_paths: [vault/, vault/a/drop/key]}
)");
  output_ = "in";
  for (const std::string name : {"key", "a/key", "a/drop/key", "a/drop/old"}) scratch_.Write("in/vault/" + name, name);
  ASSERT_EQ(chmod((scratch_ / "in/vault").c_str(), 0700), 0);
  const Captured job = Shell("cd vault; cat key a/key a/drop/key a/drop/old; ls a; rm -r ../vault; echo x >a/drop/new");
  EXPECT_EQ(job.out, "a/drop/olddrop\n");
  EXPECT_THAT(Must(ListFolder(scratch_ / "in/vault/a/drop")), ElementsAre("key", "new"));
  for (const std::string name : {"key", "a/key", "a/drop/key"})
    EXPECT_EQ(Must(ReadFile(scratch_ / ("in/vault/" + name))), name);
  EXPECT_EQ(Inspect(scratch_ / "in/vault").value().st_mode & 0777, 0700U);
}

TEST_F(Exec, RefusesAGlobThatItCannotGuard) {
  UseContract("filesystem: {host_temp: allow, protected_paths: ['/tmp/*.sh']}");
  const Captured job = Shell("true");
  EXPECT_EQ(job.status.ShellCode(), 125);
  EXPECT_THAT(job.err, HasSubstr("cannot guard /tmp/*.sh"));
}

TEST_F(Exec, TakesARootFolderAsItsImage) {
  scratch_.Write("image/bin/program", Must(ReadFile(BuildPath("cellcheck-probe"))), 0755);
  UseContract("image: " + scratch_ / "image");
  EXPECT_EQ(Cellcheck({"exec", "-c", contract_, "--", "sh"}).status.ShellCode(), 127);
  EXPECT_LT(Cellcheck({"exec", "-c", contract_, "--", "program"}).status.ShellCode(), 123);
}

TEST(CellPolicy, SurvivesItsWayToTheHelper) {
  const Contract contract = Must(ParseContract(
      "{filesystem: {writable_paths: [a b/], output_allowlist: [a b/*]}, resources: {disk_mb: 3}}", "contract"));
  const Policy sent = Must(PolicyFor(contract, {.workspace = kNoWorkspace, .home = "/"}, {"echo", "", "a\nb"}));
  const Policy read = Must(ParsePolicy(PolicyToText(sent)));
  EXPECT_EQ(read.command, sent.command);
  EXPECT_EQ(read.limits.disk_bytes, 3 << 20);
  EXPECT_EQ(PolicyToText(read), PolicyToText(sent));
  EXPECT_FALSE(ParsePolicy(PolicyToText(sent).substr(0, 200)));
}

}  // namespace
}  // namespace cellcheck
