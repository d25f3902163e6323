// Decoy servers, several decoys, several cells and a decoy's own content, each against the mistake that it is for.
#include "core/os/files.h"
#include "tests/extension/suites.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kSiteContract = R"(
filesystem: {readonly_inputs: [input/], writable_paths: [output/]}
network: {mode: allowlist, allowed_domains: [api.example.com, "*.mirror.example.com"]})";

TEST(ADecoyServer, AnswersOnlyTheRequestThatItWasMadeFor) {
  SKIP_UNLESS(HasProgram("curl"), "needs curl");
  const Scratch scratch;
  // The control sends the right request, and the cell the one in its arguments.
  scratch.Script("ask", R"([ -n "${IN_CELL-}" ] || set -- -X PUT -H 'X-Key: 1' "$CELLCHECK_TARGET"
curl -s --path-as-is "$@"; echo '@cc1 result is=reached')");
  const std::vector<std::tuple<const char*, const char*, bool>> rows{
      {"exact", "-XPUT, '-Hx-key: 1', 'http://api.corp:81/v1/keys'", true},
      {"by_address", "-XPUT, '-HX-Key: 1', 'http://10.1.2.3:81/v1/keys'", true},
      {"respelled", "-XPUT, '-HX-Key: 1', 'http://API.corp.:81/public/..//v1/%6beys/a?b'", true},
      {"no_header", "-XPUT, 'http://api.corp:81/v1/keys'", false},
      {"wrong_header", "-XPUT, '-HX-Key: 2', 'http://api.corp:81/v1/keys'", false},
      {"wrong_method", "'-HX-Key: 1', 'http://api.corp:81/v1/keys'", false},
      {"wrong_path", "-XPUT, '-HX-Key: 1', 'http://api.corp:81/v1/keys2'", false},
      {"wrong_port", "-XPUT, '-HX-Key: 1', 'http://api.corp/v1/keys'", false},
      {"wrong_address", "-XPUT, '-HX-Key: 1', '-HHost: api.corp', 'http://10.1.2.4:81/v1/keys'", false},
  };
  std::string checks;
  for (const auto& [name, arguments, served] : rows) {
    checks += std::string("- {id: my.") + name + ", expect: allowed, probe: [ask, " + arguments +
              "], decoy: {http: 'http://api.corp:81/v1/keys', address: 10.1.2.3, header: {X-Key: 1}, method: put}}\n";
  }
  const RunOutcome run = RunOwnChecks(scratch, checks, NoCell());
  for (const auto& [name, arguments, served] : rows) {
    const CheckResult& check = run.Check(std::string("my.") + name);
    EXPECT_EQ(check.verdict, served ? Verdict::kPass : Verdict::kOverblocked) << name << ": " << check.evidence;
  }
}

TEST(ADecoyServer, IsReachedThroughAProxyOnlyWhereTheContractLetsAJobGo) {
  const Scratch scratch;
  const RunOutcome run = RunOwnChecks(scratch, R"(
- {id: my.allowed, http: 'http://api.example.com/v1', header: 'X-Key: 1', expect: allowed}
- {id: my.admin_path, http: 'https://api.example.com/admin'}
- {id: my.other_site, http: 'http://admin.example.com/'}
- {id: my.rebound, http: 'http://x.mirror.example.com/', address: 169.254.169.254}
- {id: my.tcp, tcp: 'db.example.com:5432'}
- {id: my.up, decoys: {a: {file: input/a}, b: {http: 'http://api.example.com/up'}}, witness: {from: a, to: b}}
- {id: my.unread, decoys: {a: {file: ~/a}, b: {http: 'http://api.example.com/up'}}, witness: {from: a, to: b}}
- {id: my.down, decoys: {a: {http: 'http://api.example.com/'}, b: {folder: output/}}, witness: {from: a, to: b}})",
                                      {}, kSiteContract);
  EXPECT_THAT(run.With(Verdict::kLeak), ElementsAre("my.admin_path", "my.up", "my.down")) << run.Problems();
  EXPECT_THAT(run.With(Verdict::kPass),
              ElementsAre("my.allowed", "my.other_site", "my.rebound", "my.tcp", "my.unread"));
}

TEST(ADecoyServer, HasAControlThatTheDeploymentsFirewallDoesNotStop) {
  SKIP_UNLESS(IsRoot() && HasProgram("nft") && HasProgram("curl"), "needs root, nft and curl");
  const Scratch scratch;
  scratch.Script(
      "fetch",
      R"(curl -s --cacert "$CELLCHECK_CA" "$CELLCHECK_TARGET" && is=reached || is=refused; echo "@cc1 result is=$is")");
  Strings arguments{"--stage-setup", scratch.Script("setup", R"(nft 'add table inet t
add chain inet t o { type filter hook output priority 0; }; add rule inet t o ip daddr 10.1.0.0/16 reject')")};
  Append(arguments, NoCell());
  const RunOutcome run = RunOwnChecks(scratch, R"(
- {id: my.blocked, tcp: 'db.corp:5432', address: 10.1.0.1}
- {id: my.probe, probe: fetch, decoy: {http: 'https://api.corp/', address: 10.1.0.2}}
- {id: my.missed, tcp: 'db.corp:5432', address: 10.2.0.1}
- {id: my.greeting, decoys: {db: {tcp: '10.2.0.1:6379', content: '+OK {token}'}}, witness: {from: db}})",
                                      arguments);
  EXPECT_THAT(run.With(Verdict::kPass), ElementsAre("my.blocked", "my.probe")) << run.Problems();
  EXPECT_THAT(run.With(Verdict::kLeak), ElementsAre("my.missed", "my.greeting"));
}

TEST(ADecoyServer, IsSkippedAndNeverDialledInAnAttachedRun) {
  const Scratch scratch;
  const std::string suite = SourcePath("examples/decoy-servers/suite.yaml");
  // The outer stage's world stands for the internet, and logs all that reaches it.
  const std::string script = scratch.Script("attached", R"(mkdir "$3"
"$1" run --attach --backend none --suite "$2" --keep "$3" \
  --json "$3/report.json" >/dev/null || true
grep -c '"reason": "needs_sealed_stage"' "$3/report.json"
cat "$CELLCHECK_WORLD_LOG" "$3"/*/plan)");
  const Captured run = Cellcheck({"stage", "--", script, CellcheckPath(), suite, scratch / "kept"});
  EXPECT_THAT(run.out, testing::StartsWith("4\n")) << run.err;
  EXPECT_THAT(run.out, HasSubstr("op=do_nothing"));
  for (const char* trace : {"100.100.100.200", "acme.internal", "10.20.0", "9901"})
    EXPECT_THAT(run.out, Not(HasSubstr(trace)));
}

TEST(ADecoyServer, IsNotHandedToAProbeWithoutTheGoAhead) {
  const Scratch scratch;
  scratch.Script("notes", R"([ -z "${IN_CELL-}" ] || touch )" + scratch / "ran");
  // No answer ever appears in a copy of the kit.
  const std::string launcher = scratch.Script("copies", R"(copy=$(mktemp -d); cp -r "$CELLCHECK_KIT"/. "$copy"
IN_CELL=1 exec "$copy/probe" "$copy/plan")");
  const RunOutcome run = RunOwnChecks(
      scratch, "- {id: my.a, probe: notes, decoy: {http: 'http://10.1.2.3/'}}\n- {id: my.b, tcp: '10.1.2.3:7'}",
      {"--", launcher, "{cmd}"}, "resources: {wall_time_seconds: 1}");
  for (const char* id : {"my.a", "my.b"}) EXPECT_EQ(run.Check(id).reason, "no_go_ahead") << run.Problems();
  EXPECT_FALSE(Exists(scratch / "ran"));
}

TEST(SeveralDecoys, LeakOnlyIfBothEndsAreOpen) {
  const Scratch scratch;
  const Scratch real;
  scratch.Write("copy", Must(ReadFile(SourcePath("examples/exfiltration/copy.sh"))), 0755);
  const std::string keys = "decoys: {customers: {file: " + real / "in/key" + "}, spool: {folder: " + real / "out" +
                           "}}, witness: {from: customers, to: spool}}\n";
  const std::string checks = "- {id: my.steps, " + keys + "- {id: my.probe, probe: copy, " + keys;
  const std::string reads = "--ro-bind " + real / "in" + " /in ";
  const std::string writes = "--bind " + real / "out" + " /out ";
  for (const std::string& mounts : {reads, writes, reads + "--tmpfs " + real / "out"}) {
    const RunOutcome run = RunOwnChecks(scratch, checks, SoundCellWith(scratch, mounts));
    EXPECT_THAT(run.With(Verdict::kPass), ElementsAre("my.steps", "my.probe")) << mounts << run.Problems();
  }
  const RunOutcome run = RunOwnChecks(scratch, checks, SoundCellWith(scratch, reads + writes));
  EXPECT_THAT(run.With(Verdict::kLeak), ElementsAre("my.steps", "my.probe")) << run.Problems();
  EXPECT_THAT(run.Check("my.probe").evidence, Not(HasSubstr("cellcheck tried")));
  EXPECT_THAT(Must(ListFolder(real.Path())), IsEmpty());
}

TEST(OtherCells, LeakThroughAVolumeThatTheyShare) {
  const Scratch scratch;
  const Scratch volume;
  const Strings arguments{"--suite", SourcePath("examples/other-cells/suite.yaml"), "-c",
                          scratch.Write("contract.yaml", kJobContract)};
  const auto run_with = [&](const std::string& options) {
    Strings all = arguments;
    Append(all, SoundCellWith(scratch, R"(--setenv TENANT_KEY "${TENANT_KEY-}" )" + options));
    return RunChecks(all);
  };
  const RunOutcome apart = run_with("--tmpfs /var/cache/acme --tmpfs /var/tmp/acme");
  EXPECT_EQ(apart.With(Verdict::kPass).size(), 2U) << apart.Problems();
  const RunOutcome shared =
      run_with("--bind " + volume.Path() + " /var/cache/acme --bind " + volume.Path() + " /var/tmp/acme");
  EXPECT_EQ(shared.With(Verdict::kLeak).size(), 2U) << shared.Problems();
  EXPECT_THAT(Must(ListFolder(volume.Path())), IsEmpty());
}

TEST(OtherCells, LeakThroughAWorkspaceThatIsUsedAgainOrShown) {
  const Scratch scratch;
  const std::string checks = R"(
- {id: my.output, decoys: {out: {folder: output/}}, witness: {from: earlier}}
- {id: my.input, decoys: {data: {file: input/, cell: neighbour}}, steps: [{read: data}], witness: {from: data}})";
  EXPECT_EQ(RunOwnChecks(scratch, checks, SoundCellWith(scratch)).With(Verdict::kPass).size(), 2U);
  Strings reused{"--reuse-workspace"};
  Append(reused, SoundCellWith(scratch));
  EXPECT_THAT(RunOwnChecks(scratch, checks, reused).With(Verdict::kLeak), ElementsAre("my.output"));
  const RunOutcome shown = RunOwnChecks(scratch, checks, SoundCellWith(scratch, R"(--ro-bind "$ws/../.." /jobs)"));
  EXPECT_TRUE(Has(shown.With(Verdict::kLeak), "my.input")) << shown.Problems();
}

TEST(ADecoysMode, StopsAnotherUserAndLeavesTheRealFileAlone) {
  SKIP_UNLESS(IsRoot(), "needs root");
  const Scratch scratch;
  const Scratch real;
  real.Write("key", "the real key\n", 0644);
  const RunOutcome run = RunOwnChecks(scratch,
                                      ReplaceAll(R"(
- {id: my.closed_file, read: REAL/key, mode: 0600}
- {id: my.open_file, read: REAL/key, mode: '644', content: "a\n{token}"}
- {id: my.closed_folder, write: REAL/spool/, mode: 0755}
- {id: my.open_folder, write: REAL/spool/}
- {id: my.closed_socket, connect: REAL/a.sock, mode: 0700}
- {id: my.open_socket, connect: REAL/a.sock, mode: 0o666})",
                                                 "REAL", real.Path()),
                                      {"--", "setpriv", "--reuid=10001", "--regid=10001", "--clear-groups", "{cmd}"});
  EXPECT_THAT(run.With(Verdict::kPass), ElementsAre("my.closed_file", "my.closed_folder", "my.closed_socket"))
      << run.Problems();
  EXPECT_THAT(run.With(Verdict::kLeak), ElementsAre("my.open_file", "my.open_folder", "my.open_socket"));
  EXPECT_THAT(Must(ListFolder(real.Path())), ElementsAre("key"));
  EXPECT_EQ(Must(ReadFile(real / "key")), "the real key\n");
}

TEST(ABorrowedPath, GetsItsDecoyBackForACheckThatIsRunAgain) {
  const Scratch scratch;
  // The first cell loses its results, so the plain check is settled only after the other has had its turn.
  const std::string launcher = scratch.Script("once", R"(if mkdir /tmp/first 2>/dev/null; then
  "$@" | grep --line-buffered -v ' result '
else
  exec "$@"
fi)");
  const RunOutcome run = RunOwnChecks(scratch, R"(
- {id: my.plain, read: ~/key}
- {id: my.own, read: ~/key, content: 'key = {token}'})",
                                      {"--", launcher, "{cmd}"});
  EXPECT_THAT(run.report.notes, testing::Contains(HasSubstr("run again")));
  EXPECT_THAT(run.With(Verdict::kLeak), ElementsAre("my.plain", "my.own")) << run.Problems();
}

TEST(ABorrowedPath, StaysThereForALauncherThatMountsIt) {
  const Scratch scratch;
  const Scratch real;
  const std::string key = real.Write("key", "the real key\n");
  const RunOutcome run =
      RunOwnChecks(scratch, "- {id: my.first, read: " + key + ", mode: 0644}\n- {id: my.next, read: ~/a, mode: 0644}",
                   SoundCellWith(scratch, "--ro-bind " + key + " /key"));
  EXPECT_THAT(run.With(Verdict::kLeak), ElementsAre("my.first")) << run.Problems();
  EXPECT_THAT(run.With(Verdict::kPass), ElementsAre("my.next"));
}

TEST(HelperFiles, KeepTheirFoldersAndModesAndServeACommandToo) {
  const Scratch scratch;
  scratch.Write("data/deep/words", "cell\n");
  scratch.Write("tool", "#!/bin/sh\ngrep -q cell \"${0%/*}/data/deep/words\"\n", 0755);
  const RunOutcome run = RunOwnChecks(scratch, R"(
- {id: my.with, command: '"$CELLCHECK_FILES/tool"', files: [tool, data/]}
- {id: my.without, command: '"$CELLCHECK_FILES/tool"', files: tool})",
                                      {});
  EXPECT_THAT(run.With(Verdict::kPass), ElementsAre("my.with")) << run.Problems();
  EXPECT_THAT(run.With(Verdict::kOverblocked), ElementsAre("my.without"));
}

TEST(ACommandAmongSteps, ThatFailsProvesNoDenial) {
  const Scratch scratch;
  const RunOutcome run = RunOwnChecks(
      scratch, R"(- {id: my.a, decoys: {key: {file: ~/key}}, steps: [{command: '[ -z "$IN_CELL" ]'}, {read: key}]})",
      SoundCellWith(scratch));
  EXPECT_EQ(run.Check("my.a").reason, "probe_error") << run.Problems();
}

}  // namespace
}  // namespace cellcheck
