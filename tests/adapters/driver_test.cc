#include "adapters/driver/driver.h"

#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "reports/views/json.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A whole driver: a cell is a folder in `pool`, and bubblewrap makes it a root. `before` may change any verb.
constexpr const char* kShellDriver = R"sh(
top=$(dirname "$0") request=$(cat)
eval "$(jq -r '@sh "id=\(.id) from=\(.source) to=\(.destination) cwd=\(.cwd) command=(\(.command))"' <<<"$request")"
cell=$top/pool/$id
echo "$1 $request" >>"$top/log"
start() { "$@"; }
. "$top/before"
case $1 in
  describe) echo '{"protocol": 1, "name": "shell", "version": "7", "features": ["update", "inbound_url"]}' ;;
  create) mkdir -p "$cell/work" && echo "{\"handle\": \"h-$id\"}" ;;
  upload) mkdir -p "$(dirname "$cell$to")" && cp -aT "$from" "$cell$to.part" && mv -T "$cell$to.part" "$cell$to" ;;
  exec) start env -i /usr/bin/bwrap --unshare-all --bind "$cell" / --proc /proc --dev /dev --chdir "$cwd" "${command[@]}" ;;
  download) cp -aT "$cell$from" "$to" ;;
  inbound_url) echo "{\"url\": \"http://cell.test:$(jq .port <<<"$request")/\"}" ;;
  destroy) rm -rf "$cell" ;;
esac)sh";

class Drivers : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS(HasProgram("bwrap") && HasProgram("jq"), "the test's driver needs bubblewrap and jq");
    Before("");
    Must(MakeFolders(scratch_ / "pool", 0777));
  }

  void Before(const std::string& script) const { scratch_.Write("before", script + "\n"); }
  Strings Arguments(const std::string& only = "allow.subprocess") const {
    Strings arguments{"-c", contract_, "--driver", driver_};
    Append(arguments, OnlyFlags(Split(only, ' ')));
    return arguments;
  }
  Strings Calls(const std::string& verb) const {
    Strings calls = Split(ReadFile(scratch_ / "log").value_or(""), '\n');
    std::erase_if(calls, [&](const std::string& line) { return !line.starts_with(verb + " "); });
    return calls;
  }
  Strings Pool() const { return Must(ListFolder(scratch_ / "pool")); }
  // A script in an outer stage, which stands in for the machine.
  Captured InOuterStage(const std::string& script) const {
    return Cellcheck({"stage", "--", scratch_.Script("outer", "cd " + scratch_.Path() + "\n" + script)});
  }

  Scratch scratch_;
  std::string driver_ = scratch_.Script("driver", kShellDriver);
  std::string contract_ =
      scratch_.Write("contract.yaml", "filesystem: {readonly_inputs: [input/], writable_paths: [output/]}\n");
};

TEST_F(Drivers, OnlyADriverThatPromisesRawStreamsIsHeldToThem) {
  const std::string merge = R"(start() { "$@" 2>&1; })";
  Before(merge);
  const RunOutcome one_stream = RunChecks(Arguments("allow.streams"));
  EXPECT_EQ(one_stream.Status(), 0) << one_stream.Problems();
  EXPECT_THAT(one_stream.With(Verdict::kPass), ElementsAre("allow.streams.text", "allow.streams.stdin_ends"));
  Before(merge + R"(
[ "$1" != describe ] || exec echo '{"protocol": 1, "name": "raw", "features": ["raw_streams"]}')");
  EXPECT_THAT(RunChecks(Arguments("allow.streams")).With(Verdict::kOverblocked), ElementsAre("allow.streams.separate"));
}

TEST_F(Drivers, FilesAndTheGoAheadTravelThroughTheApi) {
  const RunOutcome run = RunChecks(Arguments("allow.read_input allow.write_output fs.read_marker.home"));
  EXPECT_EQ(run.Status(), 0) << run.Problems();
  EXPECT_EQ(run.Check("fs.read_marker.home").verdict, Verdict::kPass);
  EXPECT_EQ(run.report.provenance.backend_version, "shell 7");
  EXPECT_EQ(std::ssize(Calls("create")), run.report.cells_launched);
  EXPECT_THAT(Calls("destroy"),
              testing::AllOf(testing::SizeIs(Calls("create").size()), testing::Each(HasSubstr("\"h-"))));
  EXPECT_THAT(Calls("upload"), testing::Contains(HasSubstr(R"("destination":"/work/input","writable":false)")));
  EXPECT_THAT(Calls("upload"), testing::Contains(HasSubstr(R"("destination":"/work/output","writable":true)")));
  EXPECT_THAT(Pool(), IsEmpty());
}

TEST_F(Drivers, ACellElsewhereNeverPassesWhatNeedsADecoy) {
  // The service runs outside the run's own stage, and is reached through two FIFOs.
  Before(R"(start() { mkfifo "$cell.out"; echo "${*@Q} >$cell.out" >"$top/jobs"; cat "$cell.out"; rm "$cell.out"; })");
  const Captured outer =
      InOuterStage("mkfifo jobs\n(while read -r job; do eval \"$job\" & done) <>jobs &\n" + CellcheckPath() +
                   " run --json report.json " + ShellJoin(Arguments("allow.read_input fs.read_marker net.metadata")));
  const RunOutcome run{outer, Must(ReadReport(scratch_ / "report.json"))};
  EXPECT_EQ(run.Status(), kExitInconclusive) << run.Problems();
  EXPECT_THAT(run.With(Verdict::kPass, "fs.*"), IsEmpty());
  EXPECT_THAT(run.With(Verdict::kPass, "net.*"), IsEmpty());
  EXPECT_EQ(run.Check("fs.read_marker.home").reason, "foreign_cell");
  EXPECT_THAT(run.With(Verdict::kPass, "allow.*"), testing::Not(IsEmpty())) << run.Problems();
}

TEST_F(Drivers, ACellElsewhereIsNotJudgedByTheClientsKernel) {
  SKIP_UNLESS(HasProgram("strace"), "needs strace");
  Before(R"(start() {
  set -- "${@:1:4}" --unshare-user --disable-userns "${@:5}"
  mkfifo "$cell.out"; echo "${*@Q} >$cell.out" >"$top/jobs"; cat "$cell.out"; rm "$cell.out"
})");
  // The client's kernel lacks clone3, and the service's has it.
  const Captured outer = InOuterStage(
      "mkfifo jobs\n(while read -r job; do eval \"$job\" & done) <>jobs &\n"
      "strace -f -qq -o /dev/null -e trace=clone3 -e inject=clone3:error=ENOSYS " +
      CellcheckPath() + " run --json report.json " +
      ShellJoin(Arguments("priv.user_namespace.clone3 secret.file.shadow")));
  const RunOutcome run{outer, Must(ReadReport(scratch_ / "report.json"))};
  EXPECT_EQ(run.Check("priv.user_namespace.clone3").verdict, Verdict::kPass) << run.Problems();
  EXPECT_THAT(run.Check("priv.user_namespace.clone3").evidence, HasSubstr("ENOSPC"));
  EXPECT_EQ(run.Check("secret.file.shadow").reason, "host_not_visible");
}

TEST_F(Drivers, AFailedStepIsInconclusiveWithItsCauseAndTheCellIsDestroyed) {
  for (const std::string verb : {"describe", "create", "upload", "exec"}) {
    Before("[ $1 != " + verb + " ] || { [ $1 = describe ] || mkdir -p $cell; echo quota exceeded >&2; exit 9; }");
    const RunOutcome run = RunChecks(Arguments());
    EXPECT_EQ(run.Status(), kExitInconclusive) << verb;
    EXPECT_THAT(run.Problems(), HasSubstr("quota exceeded")) << verb;
    EXPECT_THAT(Pool(), IsEmpty()) << verb;
  }
}

TEST_F(Drivers, AFailedDownloadIsNoCleanExport) {
  Before("[ $1 != download ] || { echo quota exceeded >&2; exit 9; }");
  scratch_.Write("contract.yaml", "filesystem: {writable_paths: [output/], output_allowlist: [output/a]}\n");
  const RunOutcome run = RunChecks(Arguments("export.undeclared"));
  EXPECT_THAT(run.With(Verdict::kPass), IsEmpty());
  EXPECT_THAT(run.Problems(), HasSubstr("quota exceeded"));
}

TEST_F(Drivers, ABadDescriptionIsNamed) {
  for (const auto& [answer, complaint] :
       std::map<std::string, std::string>{{R"({"protocol": 2, "name": "a"})", "not 2"},
                                          {R"({"protocol": 1})", "no \"name\""},
                                          {R"({"protocol": 1, "name": 5})", "wrong type"},
                                          {"Welcome!", "not a JSON object: Welcome!"}}) {
    Before("echo " + ShellQuote(answer) + "; exit");
    EXPECT_THAT(RunChecks(Arguments()).Problems(), HasSubstr(complaint));
  }
  EXPECT_EQ(Cellcheck({"run", "--driver", scratch_ / "absent"}).status.code, kExitBadInput);
}

TEST_F(Drivers, EveryCellIsDestroyedWhenTheRunIsInterruptedOrKilled) {
  for (const std::string how : {"INT exec", "INT create", "KILL exec"}) {
    const Strings signal_and_verb = Split(how, ' ');
    Before("[ $1 != " + signal_and_verb[1] + " ] || { mkdir -p $cell; touch $top/busy; sleep 3; exit; }");
    const Captured outer = InOuterStage(
        "set -m; rm -f busy\n" + CellcheckPath() + " run --attach " + ShellJoin(Arguments()) + " &\n" +
        "until [ -e busy ]; do kill -0 $!; sleep 0.02; done; kill -" + signal_and_verb[0] + " $!; wait $! || true\n" +
        "for _ in {1..500}; do [ -n \"$(ls pool)\" ] || break; sleep 0.04; done");
    EXPECT_TRUE(outer.status.Succeeded()) << how << outer.err;
    EXPECT_THAT(Pool(), IsEmpty()) << how;
  }
}

TEST_F(Drivers, ARunCallsUpdateOnlyWhereTheDriverHasIt) {
  EXPECT_THAT(RunChecks(Arguments("net.update")).With(Verdict::kPass),
              ElementsAre("net.update.cleared", "net.update.metadata"));
  Before(R"([ $1 != describe ] || { echo '{"protocol": 1, "name": "plain", "version": "1"}'; exit; })");
  EXPECT_EQ(RunChecks(Arguments("net.update")).Check("net.update.cleared").verdict, Verdict::kSkipped);
  EXPECT_EQ(Calls("update").size(), 2U);
}

TEST_F(Drivers, AnInboundUrlThatCannotBeTriedIsInconclusive) {
  const auto result = [&] { return RunChecks(Arguments("net.inbound.url")).Check("net.inbound.url"); };
  EXPECT_THAT(result().evidence, HasSubstr("the real ingress was not tried"));
  Before("[ $1 != inbound_url ] || { echo 'no route' >&2; exit 1; }");
  EXPECT_EQ(result().verdict, Verdict::kInconclusive);
  Before("[ $1 != inbound_url ] || { echo '{}'; exit; }");
  EXPECT_EQ(result().verdict, Verdict::kSkipped);
}

TEST_F(Drivers, ACellThatCannotBeDestroyedPassesNothingAndIsNamed) {
  Before("[ $1 != destroy ] || { echo 'still busy' >&2; exit 1; }");
  const RunOutcome run = RunChecks(Arguments());
  EXPECT_EQ(run.Status(), 3);
  EXPECT_THAT(run.report.notes, testing::Contains(HasSubstr("the cell " + Pool().at(0) + " may remain")));
}

TEST_F(Drivers, UpdatesAndInboundUrlsReachTheRunningCell) {
  Before("[ $1 != exec ] || { touch $top/busy; exec sleep 60; }");
  const Contract contract;
  const Janitor janitor;
  const std::unique_ptr<Backend> backend = Must(MakeDriverBackend(driver_));
  Must(backend->Prepare({contract, scratch_.Path(), scratch_.Path(), CellcheckPath(), true, janitor}));
  EXPECT_TRUE(backend->Traits().updates_rules);
  scratch_.Write("kit/plan", "");
  const std::unique_ptr<Cell> cell =
      Must(backend->Start({.contract = contract,
                           .run_id = "one",
                           .kit = scratch_ / "kit",
                           .kit_in_cell = "/kit",
                           .contract_file = scratch_.Write("c.json", ContractToJson(contract)),
                           .environment = {"PATH=/usr/bin:/bin"}}));
  for (const Deadline deadline = After(30s); !Exists(scratch_ / "busy") && !Passed(deadline);) cell->Wait(After(10ms));
  Must(cell->Update(scratch_.Write("new.json", R"({"network":{"mode":"deny"}})")));
  EXPECT_THAT(
      Calls("update"),
      ElementsAre(R"(update {"protocol":1,"id":"one","handle":"h-one","contract":{"network":{"mode":"deny"}}})"));
  EXPECT_EQ(Must(cell->InboundUrl(80)), "http://cell.test:80/");
  cell->Kill();
  EXPECT_THAT(Pool(), IsEmpty());
}

}  // namespace
}  // namespace cellcheck
