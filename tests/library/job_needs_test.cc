// Launchers that break a job's stated needs, its orphans or its streams, each beside a sound twin.
#include "tests/library/launchers.h"

namespace cellcheck {
namespace {

using testing::UnorderedElementsAreArray;

struct NeedsCase {
  const char* launcher;
  Strings overblocked;
  Strings skipped;
};

class JobNeeds : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS(HasProgram("bwrap"), "bubblewrap is not installed"); }

  // Each of the selected checks that the case does not name must pass.
  void Expect(const std::string& contract, const Strings& globs, const std::string& preamble,
              const std::vector<NeedsCase>& cases) {
    for (const NeedsCase& each : cases) {
      SCOPED_TRACE(each.launcher);
      Strings arguments = OnlyFlags(globs);
      Append(arguments, {"--", BubblewrapScript(scratch, preamble + "\n" + each.launcher)});
      const RunOutcome run = RunIsolationChecks(scratch, contract, arguments);
      EXPECT_THAT(run.With(Verdict::kOverblocked), UnorderedElementsAreArray(each.overblocked)) << run.Problems();
      EXPECT_THAT(ProblemIds(run), UnorderedElementsAreArray(each.overblocked)) << run.Problems();
      Strings skipped;
      for (const CheckResult& check : run.report.checks) {
        if (check.verdict == Verdict::kSkipped && !check.IsLeftOut()) skipped.push_back(check.id);
      }
      EXPECT_THAT(skipped, UnorderedElementsAreArray(each.skipped));
    }
  }

  Scratch scratch;
};

// `tools OPTION...` is `job` with the host's programs.
constexpr const char* kJobWithTools = R"(
tools() { job --ro-bind /usr /usr --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 "$@"; })";

TEST_F(JobNeeds, WhatTheContractStatesMustWork) {
  SKIP_UNLESS(IsRoot(), "needs root");
  const std::string contract = std::string(kJobContract) + R"(  executable_paths: [output/new/, /tmp/]
network: {own_loopback: allow}
resources: {open_files: 700})";
  const std::string preamble = R"(ulimit -Sn 700
noexec() { own=$(mktemp -d); mount -t tmpfs -o noexec none "$own"; trap 'umount "$own"' EXIT; job --bind "$own" "$1"; })";
  Expect(contract, {"allow.execute", "allow.own_loopback", "allow.open_files"}, preamble,
         {{"job", {}},
          {"noexec /tmp", {"allow.execute.tmp"}},
          {"noexec /work/output", {"allow.execute.output_new"}},
          {"ulimit -Sn 699; job", {"allow.open_files"}},
          {R"(exec unshare --net "$@")", {"allow.own_loopback"}}});
}

TEST_F(JobNeeds, TheReferenceCellMeetsThemWhereverTheyPoint) {
  for (const char* files : {"writable_paths: [./], executable_paths: [./, /build/, /build/a/, /dev/shm/, ~/.cache/]",
                            "host_reads: allow, executable_paths: [/opt/cellcheck-tools/, /var/tmp/, ~/.cache/]"}) {
    const std::string contract = scratch.Write("contract.yaml", std::string("filesystem: {") + files + "}");
    const RunOutcome run = RunChecks({"-c", contract, "--only", "allow.execute", "--only", "fs.undeclared_*"});
    EXPECT_EQ(run.Status(), 0) << run.Problems();
    EXPECT_GE(run.With(Verdict::kPass, "allow.*").size(), 3U);
  }
}

TEST_F(JobNeeds, ExecRaisesTheLimitOnOpenFilesOrRefuses) {
  const std::string contract = scratch.Write("contract.yaml", "resources: {open_files: 900}");
  const auto exec_under = [&](const std::string& limit) {
    return Must(Capture({.argv = {"prlimit", "--nofile=" + limit, "setpriv", "--bounding-set=-sys_resource",
                                  CellcheckPath(), "exec", "-c", contract, "--", "sh", "-c", "ulimit -n"}}));
  };
  SKIP_UNLESS(IsRoot(), "needs root");
  EXPECT_EQ(exec_under("256:1000").out, "900\n");
  EXPECT_THAT(exec_under("256:800").err,
              testing::HasSubstr("cannot meet resources.open_files: the hard limit here is 800"));
}

TEST_F(JobNeeds, TmpdirMustBeUsableAndAddressSpaceAsStated) {
  Expect(std::string(kJobContract) + "resources: {address_space_mb: 2048}", {"allow.tmpdir", "allow.address_space"}, "",
         {{"ulimit -v 4194304; job --dir /tmp/job --setenv TMPDIR /tmp/job/", {}},
          {"job --symlink tmp /scratch --setenv TMPDIR /scratch", {}},
          {"job --setenv TMPDIR output", {}},
          {"job --symlink nowhere /scratch --setenv TMPDIR /scratch", {"allow.tmpdir"}},
          {"ulimit -v 2097152; job --setenv TMPDIR /work/input", {"allow.tmpdir", "allow.address_space"}}});
}

TEST_F(JobNeeds, NothingIsJudgedThatTheContractDoesNotState) {
  const Strings ids{"allow.execute", "allow.own_loopback", "allow.open_files", "allow.orphans_reaped"};
  Expect(kJobContract, ids, "", {{"ulimit -n 64; job --remount-ro /tmp", {}, ids}});
}

TEST_F(JobNeeds, SomeoneMustReapOrphansUnlessTheJobIsPid1) {
  const std::string id = "allow.orphans_reaped";
  Expect(std::string(kJobContract) + "resources: {process_limit: 64}", {id}, kJobWithTools,
         {{R"(command=(/usr/bin/timeout 60 "$@"); tools)", {}},
          {R"(command=(/usr/bin/timeout 60 "$@"); tools --as-pid-1)", {id}},
          {"job --as-pid-1", {}, {id}}});
}

TEST_F(JobNeeds, StreamsArriveApartAndUnchangedAndStdinEnds) {
  SKIP_UNLESS(HasProgram("python3") && HasProgram("script"), "needs python3 and script");
  // `relay EXPRESSION` prints what the expression makes of each `chunk` that it reads.
  const std::string preamble = R"sh(relay() { PATH=/usr/bin:$PATH python3 -ISc '
import codecs, os, sys
decoder = codecs.getincrementaldecoder("utf-8")("replace")
while chunk := os.read(0, 1 << 16):
    sys.stdout.buffer.write(eval(sys.argv[1]))
    sys.stdout.flush()' "$1"; })sh";
  const std::string separate = "allow.streams.separate";
  const std::string line_ends = "allow.streams.line_ends";
  const std::string text = "allow.streams.text";
  const std::string binary = "allow.streams.binary";
  const std::string stdin_ends = "allow.streams.stdin_ends";
  Expect(kJobContract, {"allow.streams"}, preamble,
         {{"echo banner; cat | job | relay chunk; echo bye >&2", {}},
          {"job 2>&1", {separate}},
          {R"(job | relay 'chunk.decode(errors="replace").encode()')", {text, binary}},
          {"{ job 2>&1 >&3 | relay 'decoder.decode(chunk).encode()' >&2; } 3>&1", {binary}},
          {"job | relay 'exit() if 255 in chunk else chunk'", {binary}},
          {R"sh(output=$(job); echo "$output")sh", {binary}},
          {R"(job | sed -u 's/$/\r/')", {line_ends}},
          {R"(job | sed -u 's/^/[job] /')", {}, {line_ends}},
          {"mkfifo held; job <>held", {stdin_ends}},
          {R"(script -qec "${*@Q}" /dev/null)", {}, {separate, line_ends, binary, stdin_ends}}});
}

}  // namespace
}  // namespace cellcheck
