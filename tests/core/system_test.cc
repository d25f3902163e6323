// Files, trees, processes and the janitor.
#include <fcntl.h>
#include <seccomp.h>
#include <unistd.h>

#include <csignal>

#include "core/os/files.h"
#include "core/os/janitor.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Text, PrintableKeepsWordsAndEscapesTheRest) {
  EXPECT_EQ(Printable("größe\t\n\x1b[2J\r\xff\xc0\x80\xed\xa0\x80\xef\xbf\xbf"),
            "größe\t\n\\x1b[2J\\x0d\\xff\\xc0\\x80\\xed\\xa0\\x80\\xef\\xbf\\xbf");
}

TEST(Text, AShellReadsQuotedWordsBackUnchanged) {
  const Strings words{"a b", "it's", "$(false)", "`false`", "*", "x\"y", "~", "#", "a;b"};
  EXPECT_EQ(Split(Must(Output({{"sh", "-c", "printf '%s\\n' " + ShellJoin(words)}})), '\n'), words);
}

TEST(Files, AnAtomicWriteKeepsALinkAndLeavesNoOtherFile) {
  const Scratch scratch;
  scratch.Write("real", "old");
  ASSERT_EQ(symlink("real", (scratch / "link").c_str()), 0);
  Must(WriteFileAtomically(scratch / "link", "new"));
  EXPECT_EQ(Must(ReadFile(scratch / "real")), "new");
  EXPECT_THAT(Must(ListFolder(scratch.Path())), ElementsAre("link", "real"));
  EXPECT_THAT(CheckWritable(scratch / "missing/report").error().message, HasSubstr("No such file or directory"));
}

TEST(Trees, RemovalFollowsNoLinkAtAnyDepthOrMode) {
  const Scratch scratch;
  scratch.Write("outside/precious", "kept");
  Must(MakeFolders(scratch / "tree"));
  Fd folder = Must(Open(scratch / "tree", O_PATH));
  for (int depth = 0; depth < 10'000; ++depth) {
    ASSERT_EQ(mkdirat(folder.Get(), "d", 0700), 0);
    folder = Must(OpenAt(folder.Get(), "d", O_PATH));
  }
  ASSERT_EQ(symlinkat((scratch / "outside").c_str(), folder.Get(), "link"), 0);
  ASSERT_EQ(chmod((scratch / "tree/d/d").c_str(), 0), 0);
  ASSERT_EQ(symlink((scratch / "outside").c_str(), (scratch / "swapped").c_str()), 0);
  Must(RemoveTree(scratch / "tree"));
  Must(RemoveTree(scratch / "swapped"));
  EXPECT_THAT(Must(ListFolder(scratch.Path())), ElementsAre("outside"));
  EXPECT_EQ(Must(ReadFile(scratch / "outside/precious")), "kept");
}

TEST(Processes, AFailedStartNamesTheStepAndTheCause) {
  EXPECT_EQ(Spawn({{"/nonexistent"}}).error().message, "starting /nonexistent: No such file or directory");
  EXPECT_THAT(Spawn({.argv = {"true"}, .folder = "/nonexistent"}).error().message, HasSubstr("working folder"));
}

TEST(Processes, AChildGetsOnlyTheDescriptorsThatItIsGiven) {
  const Fd stray(open("/dev/null", O_RDONLY));
  EXPECT_EQ(Must(Output({{"sh", "-c", "ls /proc/$$/fd"}})), "0\n1\n2\n");
}

TEST(Processes, AChildGetsNoStrayDescriptorWhereCloseRangeIsMissing) {
  Child child = Must(Fork([] {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(close_range), 0);
    if (seccomp_load(filter) != 0 || dup2(open("/", O_PATH), 700) != 700) return 2;
    return Must(Output({{"sh", "-c", "ls /proc/$$/fd"}})) == "0\n1\n2\n" ? 0 : 1;
  }));
  EXPECT_EQ(child.Wait().value_or(ExitStatus{.code = 3}).ShellCode(), 0);
}

TEST(Processes, CaptureEndsAtItsTimeout) {
  const Captured done = Must(Capture({{"sleep", "600"}}, {.timeout = 50ms}));
  EXPECT_TRUE(done.timed_out);
  EXPECT_EQ(done.status.signal, SIGKILL);
}

TEST(TheJanitor, CleansUpAfterAKilledOwner) {
  const Scratch scratch;
  scratch.Write("tree/file", "");
  ASSERT_EQ(mkfifo((scratch / "done").c_str(), 0600), 0);
  const Fd done = Must(Open(scratch / "done", O_RDWR));
  Child owner = Must(Fork([&] {
    const Janitor janitor = Must(Janitor::Start());
    janitor.RunAtEnd({"sh", "-c", "echo >\"$0\"", scratch / "done"});
    janitor.RemoveTreeAtEnd(scratch / "tree");
    return raise(SIGKILL);
  }));
  ASSERT_TRUE(WaitReadable(done.Get(), After(60s)));
  EXPECT_FALSE(Exists(scratch / "tree"));
}

}  // namespace
}  // namespace cellcheck
