// What `cellcheck exec` does to the user's own files.
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <random>

#include "core/model/launch_record.h"
#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;

// A line for each entry, with its type, mode, target and content. Jobs run it too.
constexpr const char* kListTree =
    "{ find . -mindepth 1 -printf '%p %y %m %l\\n'; find . -type f -exec cksum {} +; } | LC_ALL=C sort";

constexpr const char* kSampleProject = R"(
mkdir -p src/empty src/private venv/bin out
echo one >a; echo two >b; echo three >src/main.c; echo four >src/private/key; echo five >out/r.txt
chmod 700 src/private; chmod 666 src/main.c
ln -s main.c src/alias; ln -s ../../shared src/shared; ln -s /opt/nowhere/python venv/bin/python
)";

class ExecExport : public ::testing::TestWithParam<bool> {
 protected:
  ExecExport() {
    Must(MakeFolders(scratch_ / "temp", 0777));
    UseFilesystem("writable_paths: [./]");
    Reset();
  }

  void UseFilesystem(const std::string& keys, const std::string& resources = "") {
    scratch_.Write("contract.yaml", "filesystem: {" + keys + "}\nresources: {" + resources + "}\n");
  }

  std::string OnHost(const std::string& script, const std::string& folder = "project") const {
    return Must(Output({.argv = {"sh", "-ec", script}, .folder = scratch_ / folder}));
  }

  void Reset(const std::string& more = "") const {
    OnHost(std::string("rm -rf project; mkdir project; cd project\n") + kSampleProject + more, "");
    if (GetParam() && IsRoot()) OnHost("chown -hR 54321:54321 .");
  }

  Strings Tree(const std::string& folder = "project") const { return Split(OnHost(kListTree, folder), '\n'); }

  Strings Arguments(const std::string& script) const {
    return {"exec",
            "-c",
            scratch_ / "contract.yaml",
            "--input",
            scratch_ / input_,
            "--output",
            scratch_ / output_,
            "--result",
            scratch_ / "result.json",
            "--",
            "sh",
            "-c",
            script};
  }

  int Finish(int status) {
    record_ = LaunchRecordIn(scratch_ / "result.json");
    return status;
  }

  int Job(const std::string& script) {
    job_ = Cellcheck(Arguments(script), {.variables = {"TMPDIR=" + scratch_ / "temp"}, .ordinary_user = GetParam()});
    return Finish(job_.status.ShellCode());
  }

  // The job has made its changes when this returns, and ends when `go_` is closed.
  Child StartJob(const std::string& script) {
    Pipe in = Must(MakePipe());
    Pipe out = Must(MakePipe());
    Strings argv{"env", "TMPDIR=" + scratch_ / "temp", CellcheckPath()};
    Append(argv, Arguments(script + "; echo; cat"));
    Child child = Must(Spawn({argv}, {.in = in.read.Get(), .out = out.write.Get()}));
    out.write.Close();
    EXPECT_EQ(Must(ReadSome(out.read.Get())), "\n");
    go_ = std::move(in.write);
    job_output_ = std::move(out.read);
    return child;
  }

  int FinishJob(Child& child) {
    go_.Close();
    return Finish(child.Wait().value_or(ExitStatus{.code = -1}).ShellCode());
  }

  void ExpectWithheld(const std::string& script, int status, const std::string& why) {
    const Strings before = Tree();
    EXPECT_EQ(Job(script), status) << script << "\n" << job_.err;
    EXPECT_EQ(Tree(), before) << script;
    EXPECT_THAT(job_.err, HasSubstr(why)) << script;
    EXPECT_THAT(job_.err, HasSubstr("not applied")) << script;
    EXPECT_NE(record_.withheld, "") << script;
    EXPECT_NE(record_.failure_class, "") << script;
    EXPECT_EQ(record_.usage["exported_files"], 0) << script;
  }

  void ExpectApplied(const std::string& script) {
    EXPECT_EQ(Job("set -e; " + script + "; " + kListTree), 0) << script << "\n" << job_.err;
    EXPECT_EQ(Tree(), Split(job_.out, '\n')) << script;
  }

  std::string Saved(const std::string& name) const { return ReadFile(record_.saved_to + "/" + name).value_or("none"); }

  Scratch scratch_;
  std::string input_ = "project";
  std::string output_ = "project";
  Captured job_;
  LaunchRecord record_;
  Fd go_;
  Fd job_output_;
};

// These steer the job while it runs, as the tests' own user.
class ExecExportMeanwhile : public ExecExport {};

TEST_P(ExecExport, RemovesAndOverwritesNothingAfterARefusal) {
  ExpectWithheld("mv a c; ln c d", 123, "export c: a hard link");
  ExpectWithheld("mv a ./-a", 123, "export -a: an unsafe name");
  ExpectWithheld("mv src ./-src", 123, "an unsafe name");
  ExpectWithheld("mv a 'two\nlines'", 123, "two\\x0alines");
  ExpectWithheld("mv a ./-a; echo new >a", 123, "a would be overwritten");
  ExpectWithheld("rm a b; mkfifo a", 123, "not a regular file");
  ExpectWithheld("rm -r src; ln -s /etc src", 123, "a symbolic link");
  ExpectWithheld("mv src/shared shared", 123, "a symbolic link");
  ExpectWithheld("mv a ./-a; exit 7", 7, "an unsafe name");
  const std::string deep = "d=$(printf '%0200d/' 1 2 3 4 5 6 7 8); mkdir -p $d";
  Reset(deep);
  ExpectWithheld(deep + "; mv a $d", 123, "the path is too long");
}

TEST_P(ExecExport, KeepsAFileThatWasRenamedOutOfTheContract) {
  UseFilesystem("writable_paths: [out/, src/], output_allowlist: [out/*.txt]");
  ExpectWithheld("mv out/r.txt out/r.bak", 123, "out/r.bak is not in the allowlist");
  ExpectWithheld("gzip out/r.txt", 123, "out/r.txt would be removed");
  ExpectWithheld("mv out/r.txt src/old; echo new >out/r.txt", 123, "out/r.txt would be overwritten");
  ExpectWithheld("mv out/r.txt out/log; echo more >>out/log; echo new >out/r.txt", 123, "would be overwritten");
  EXPECT_EQ(Job("rm out/r.txt; ln -s x.txt out/r.txt"), 123);
  EXPECT_THAT(job_.err, HasSubstr("export out/r.txt: a symbolic link"));
  EXPECT_EQ(OnHost("cat out/r.txt"), "five\n");
  EXPECT_EQ(Job("echo scratch >src/draft; rm src/main.c; echo new >out/r.txt"), 0) << job_.err;
  EXPECT_EQ(OnHost("cat out/r.txt src/main.c; test ! -e src/draft"), "new\nthree\n");
  UseFilesystem("writable_paths: [./]", "output_bytes: 100");
  Reset("seq 1000 >big");
  ExpectWithheld("mv big bigger", 123, "larger than the contract allows");
}

TEST_P(ExecExport, SavesWhatItWithholds) {
  ExpectWithheld("echo work >src/main.c; mv a c; mkfifo pipe", 123, "saved in " + scratch_ / "temp");
  EXPECT_EQ(Saved("workspace/src/main.c"), "work\n");
  EXPECT_EQ(Saved("workspace/c"), "one\n");
  EXPECT_EQ(Saved("removed.txt"), "a\n");
}

TEST_P(ExecExport, DeliversNewFilesBesideARefusalAndSaysSo) {
  EXPECT_EQ(Job("echo new >c; mkfifo pipe"), 123);
  EXPECT_THAT(job_.err, HasSubstr("export pipe: not a regular file"));
  EXPECT_EQ(OnHost("cat c; test ! -e pipe"), "new\n");
  EXPECT_EQ(record_.withheld, "");
}

TEST_P(ExecExport, LeavesTheTreeAsTheJobLeftIt) {
  for (const char* script : {
           "mv src lib",
           "mv venv out/venv",
           "mv a t; mv b a; mv t b",
           "rm a; mkdir -p a/b; echo >a/b/c",
           "rm -r src; echo file >src",
           "mv src lib; ln -s lib src",
           "rm src/alias; mkdir src/alias; mv a src/alias",
           "rm src/shared; echo file >src/shared",
           "rm a; ln -s b a; ln -s ../a out/up; ln -s missing dangling",
           "ln -sfn ../../shared src/shared",
           "mkdir -p new/bin; ln -s /usr/bin/env new/bin/python3; ln -s python3 new/bin/python; ln -s bin new/sbin",
           "chmod 755 a src/private; chmod 700 out",
           "rmdir src/empty; mkdir -p x/y",
           "echo >'a b'; echo >\"$(printf %0255d 1)\"; mv b 'ü*'",
       }) {
    Reset();
    ExpectApplied(script);
  }
}

TEST_P(ExecExport, SeesAWriteThroughAMappingAndIgnoresAReadThroughOne) {
  SKIP_UNLESS(Exists("/usr/bin/python3"), "the job needs python3");
  Reset("truncate -s 1M b holes\n");
  const std::string untouched = OnHost("stat -c '%i %y' holes");
  ExpectApplied(R"(python3 -c '
import mmap
for name, at in ("a", 0), ("b", 500000), ("holes", None):
    with open(name, "r+b") as file, mmap.mmap(file.fileno(), 0) as pages:
        pages.read()
        if at is not None: pages[at] = ord("X")
')");
  EXPECT_EQ(OnHost("cat a"), "Xne\n");
  EXPECT_EQ(OnHost("stat -c '%i %y' holes"), untouched);
}

TEST_P(ExecExport, MovesClosedFoldersAndKeepsOwnersAndTimes) {
  Reset("chmod 555 src/private; touch -d @0 a; : >blank; chmod 444 blank; touch -d @0 blank\n");
  const std::string before = OnHost("stat -c '%u %a %Y' a blank; stat -c '%u %a' src/private src/private/key");
  EXPECT_EQ(Job("mv a c; mv blank d; mv src lib; mkdir shut; echo in >shut/f; chmod 0 shut"), 0) << job_.err;
  EXPECT_EQ(OnHost("stat -c '%u %a %Y' c d; stat -c '%u %a' lib/private lib/private/key"), before);
  EXPECT_EQ(OnHost("cat shut/f; chmod -R u+w ."), "in\n");
}

TEST_P(ExecExport, RefusesLinksThatLeadOutOrToADeniedPath) {
  UseFilesystem("writable_paths: [./], denied_paths: [b]");
  for (const char* target :
       {"/etc/passwd", "..", "../project/a", "src/shared/x", "out/../..", "b", "link", "/usr/bin"}) {
    EXPECT_EQ(Job(std::string("ln -s ") + target + " link"), 123) << target;
    EXPECT_FALSE(Exists(scratch_ / "project/link")) << target;
  }
}

TEST_P(ExecExport, AppliesAFailedJobsChangesButNotThoseOfOneThatWasCutShort) {
  EXPECT_EQ(Job("echo new >a; exit 3"), 3);
  EXPECT_EQ(OnHost("cat a"), "new\n");
  UseFilesystem("writable_paths: [./]", "wall_time_seconds: 2");
  ExpectWithheld(": >a; sleep 60", 124, "the deadline cut the job short");
  UseFilesystem("writable_paths: [./]", "disk_mb: 1");
  ExpectWithheld("rm a; head -c 2M /dev/zero >c; true", 123, "disk limit");
}

TEST_P(ExecExport, LeavesWhatTheJobNeverSaw) {
  Reset("mkfifo src/pipe\n");
  ExpectWithheld("rm a; echo >src/pipe", 125, "a special file is in the way");
  ExpectWithheld("rm -r src; echo >src", 125, "still holds pipe");
  EXPECT_EQ(Job("rm -r src"), 0) << job_.err;
  EXPECT_EQ(OnHost("find src"), "src\nsrc/pipe\n");
}

TEST_P(ExecExport, FollowsNoLinkInASeparateOutput) {
  output_ = "project/out";
  Reset("ln -s ../src out/src; ln -s ../b out/b\n");
  ExpectWithheld("echo new >r.txt; echo new >src/main.c", 125, "a symbolic link is in the way");
  ExpectWithheld("echo new >b", 125, "a symbolic link is in the way");
  EXPECT_EQ(Job("echo new >r.txt; rm a"), 0) << job_.err;
  EXPECT_EQ(OnHost("cat out/r.txt a"), "new\none\n");
}

TEST_P(ExecExport, NeverReachesItsInputThroughAnOutputAroundIt) {
  input_ = "project/src";
  ExpectWithheld("mkdir src; echo new >src/main.c; echo new >a", 123, "it would land in the input folder");
}

TEST_P(ExecExport, KeepsTheLinkThatAWritablePathIs) {
  UseFilesystem("writable_paths: [" + scratch_ / "project/src/alias" + "]", "output_bytes: 1000");
  input_ = output_ = "project/out";
  EXPECT_EQ(Job("echo new >" + scratch_ / "project/src/alias"), 0) << job_.err;
  EXPECT_EQ(OnHost("readlink src/alias; cat src/main.c"), "main.c\nnew\n");
}

// Either the host ends up as the job saw it, or the job is told of a refusal and all that the user had is still there.
TEST_P(ExecExport, LosesNothingToRandomJobs) {
  constexpr int kJobs = 60;
  const Strings paths{"a",         "b",          "c",           "src",       "lib",       "out",   "venv", "src/main.c",
                      "src/alias", "src/shared", "src/private", "src/empty", "out/r.txt", "out/a", "a/b",  "./-x"};
  const Strings steps{"mv -T @1 @2",
                      "mv -T @1 @2",
                      "mv @1 @2",
                      "rm -rf @1",
                      "rm -rf @1; mkdir @1",
                      "test -f @1 && echo more >>@1",
                      "rm -rf @1; echo new >@1",
                      "ln @1 @2",
                      "rm -rf @2; ln -s @1 @2",
                      "rm -rf @2; cp -r @1 @2",
                      "chmod 750 @1",
                      "mkfifo @1"};
  std::mt19937 random(GetParam() ? 1 : 2);
  const auto any = [&](const Strings& list) { return list[random() % list.size()]; };
  std::array<int, 2> applied_and_refused{};
  for (int i = 0; i < kJobs; ++i) {
    // A copy of a file that everyone may write would lose that bit.
    Reset("chmod 644 src/main.c\n");
    std::string script = "exec 2>/dev/null\n";
    for (int step = 0; step <= i % 6; ++step) {
      const std::string first = ReplaceAll(any(steps), "@1", any(paths));
      script += ReplaceAll(first, "@2", any(paths)) + "\n";
    }
    const Strings before = Tree();
    const int status = Job(script + kListTree);
    ++applied_and_refused.at(status == 0 ? 0 : 1);
    if (status == 0) {
      ASSERT_EQ(Tree(), Split(job_.out, '\n')) << script;
      continue;
    }
    ASSERT_EQ(status, 123) << script << job_.err;
    ASSERT_THAT(job_.err, HasSubstr("denied: export")) << script;
    Strings kept = before;
    // A folder's new mode harms nothing, and may come along with new files.
    std::erase_if(kept, [](const std::string& line) { return Contains(line, " d "); });
    ASSERT_THAT(Tree(), IsSupersetOf(kept)) << script;
  }
  EXPECT_THAT(applied_and_refused, ::testing::Each(::testing::Ge(5)));
}

TEST_P(ExecExportMeanwhile, AHostChangeThatCollidesIsAConflict) {
  for (const auto& [job, host, conflict] : std::vector<std::array<std::string, 3>>{
           {"echo job >a", "echo own >a", "a: changed"},
           {"echo job >a", "cp -p a t; echo own >a; touch -r t a", "a: changed"},
           {"rm a", "echo own >>a", "a: changed"},
           {"echo job >a", "rm a", "a: removed"},
           {"echo job >c", "echo own >c", "c: created"},
           {"mv src lib", "echo own >src/new.c", "src/new.c: created"},
           {"echo job >out/new", "rm -r out", "out: removed"},
           {"echo job >out/new", "rm -r out; ln -s src out", "out: changed"},
       }) {
    Reset();
    Child child = StartJob(job + "; echo work >b");
    OnHost(host);
    const Strings before = Tree();
    EXPECT_EQ(FinishJob(child), 123) << job << " / " << host;
    EXPECT_EQ(Tree(), before) << job << " / " << host;
    EXPECT_THAT(record_.conflicts, ElementsAre(conflict + " on the host while the job ran"));
    EXPECT_EQ(record_.failure_class, "export_conflict");
    EXPECT_EQ(Saved("workspace/b"), "work\n");
  }
}

TEST_P(ExecExportMeanwhile, OtherHostChangesAreKeptBesideTheJobs) {
  Child child = StartJob("echo job >a; rm out/r.txt; mkdir new; echo job >new/j; echo job >src/j");
  OnHost("echo own >b; rm out/r.txt src/alias; mkdir new; echo own >new/o");
  EXPECT_EQ(FinishJob(child), 0);
  EXPECT_EQ(OnHost("cat a b new/j new/o src/j; test ! -L src/alias"), "job\nown\njob\nown\njob\n");
  EXPECT_THAT(record_.conflicts, IsEmpty());
}

TEST_P(ExecExportMeanwhile, AKillDuringTheExportLeavesNoHalfOfIt) {
  Reset("for i in $(seq 500); do echo $i >src/$i; done\n");
  Child child = StartJob("mv src lib");
  const Fd news(inotify_init1(IN_CLOEXEC));
  ASSERT_GE(inotify_add_watch(news.Get(), (scratch_ / "project").c_str(), IN_CREATE | IN_DELETE), 0);
  const Strings expected = Split(OnHost(std::string("cp -a . ../copy; cd ../copy; mv src lib; ") + kListTree), '\n');
  go_.Close();
  ASSERT_TRUE(WaitReadable(news.Get(), After(60s)));
  child.Kill();
  // It closes when the last of cellcheck's processes has ended.
  Must(ReadUpTo(job_output_.Get(), 100));
  EXPECT_EQ(Tree(), expected);
}

TEST_P(ExecExportMeanwhile, AFullDiskOrAStepThatFailsChangesNothing) {
  SKIP_UNLESS(IsRoot(), "needs to mount");
  // A mount point cannot be removed, and that shows only after the other steps have been taken.
  for (const char* job : {"rm a; echo new >b; head -c 2M /dev/zero >z",
                          "echo new >b; rm -r src; echo >src; mv venv env; chmod 700 out; rm a"}) {
    Strings argv{"env", "TMPDIR=" + scratch_ / "temp", CellcheckPath()};
    Append(argv, Arguments(job));
    const std::string script = std::string("mount -t tmpfs -o size=1M none project; cd project") + kSampleProject +
                               "mount --bind a a; before=$(" + kListTree + ")\n" + ShellJoin(argv) +
                               " || echo $?; test \"$before\" != \"$(" + kListTree + ")\" || echo same";
    EXPECT_EQ(OnHost(ShellJoin({"unshare", "--mount", "sh", "-ec", script}), ""), "125\nsame\n") << job;
    Finish(0);
    EXPECT_EQ(Saved("workspace/b"), "new\n");
  }
}

INSTANTIATE_TEST_SUITE_P(User, ExecExport, ::testing::Bool(), NameOfUser);
INSTANTIATE_TEST_SUITE_P(User, ExecExportMeanwhile, ::testing::Values(false), NameOfUser);

}  // namespace
}  // namespace cellcheck
