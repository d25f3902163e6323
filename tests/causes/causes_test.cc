// How problems are grouped, and what each kind of target is told to change. No cell runs here.
#include "reports/causes/causes.h"

#include <algorithm>
#include <set>

#include "adapters/builtin/backend.h"
#include "reports/causes/targets/compose.h"
#include "reports/causes/targets/kinds.h"
#include "reports/views/json.h"
#include "suites/engine/execute.h"
#include "tests/support/harness.h"
#include "tests/support/sample_reports.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// `leaks` has ids with spaces between them, each with items after commas.
Report RunWith(const std::string& line, const std::string& leaks, const std::string& contract = "{}") {
  Report report = SampleReport({}, contract);
  report.provenance.launcher = Split(line, ' ');
  report.provenance.backend = Contains(line, "compose") ? "docker compose run" : "launcher";
  report.provenance.backend_version = "20.10.24";
  for (const std::string& leak : Split(leaks, ' ')) {
    const Strings parts = Split(leak, ',');
    const Verdict verdict = leak.starts_with("allow.") ? Verdict::kOverblocked : Verdict::kLeak;
    CheckResult& check = report.checks.emplace_back(SampleCheck(parts[0], verdict));
    check.items.assign(parts.begin() + 1, parts.end());
    check.hint = "Mend " + check.id + ".";
  }
  return report;
}

Strings FixesOf(const Report& report) { return MapEach(CausesOf(report), &Cause::fix); }
Strings CauseIdsOf(const Report& report) { return MapEach(CausesOf(report), &Cause::id); }

struct FixCase {
  const char* line;
  const char* leaks;
  const char* fix;
  const char* contract = "{}";
};

TEST(Causes, EachFixIsInTheTargetsOwnTerms) {
  const char* limits = R"({"resources": {"memory_mb": 64, "cpu_millis": 500, "wall_time_seconds": 5}})";
  const char* paths = R"({"filesystem": {"readonly_inputs": ["in/"]}})";
  const std::vector<FixCase> cases{
      {"docker run job", "net.egress net.metadata net.dns.txt", "add `--network none`"},
      {"docker run --net=host -p 80 job", "net.egress socket.abstract",
       "add `--network none`, and remove `-p 80` and `--net=host`"},
      {"docker run --network host job", "net.host_loopback", "remove `--network host`",
       R"({"network": {"mode": "open"}})"},
      {"docker run --privileged job", "priv.devices.disk syscall.filter priv.mount", "remove `--privileged`"},
      {"docker run --privileged --cap-drop ALL job", "priv.devices.disk priv.capabilities", "remove `--privileged`"},
      {"docker run --cap-drop all --cap-add NET_RAW job", "priv.capabilities syscall.socket.raw",
       "remove `--cap-add NET_RAW`"},
      {"docker run --pid host job", "proc.see_host proc.signal fs.read_marker.proc_root", "remove `--pid host`"},
      {"docker run -v /run/docker.sock:/d.sock job", "socket.runtime.docker", "remove `-v /run/docker.sock:/d.sock`"},
      {"docker run -u 7 job", "priv.identity.gid", "replace `-u 7` with `--user 7:8`",
       R"({"identity": {"uid": 7, "gid": 8}})"},
      {"docker run --tmpfs /tmp job", "fs.write_root fs.write_root.etc", "add `--read-only`"},
      {"docker run --security-opt seccomp=unconfined job", "syscall.filter syscall.keyring priv.user_namespace",
       "remove `--security-opt seccomp=unconfined`"},
      {"docker run -m 1g job", "limit.memory limit.memory.tmpfs",
       "replace `-m 1g` with `--memory 64m` and `--memory-swap 64m`", limits},
      {"docker run job", "limit.cpu", "add `--cpus 0.5`", limits},
      {"docker run -v /p/in:/in job", "fs.write_input.append.in fs.write_input.dotdot.in",
       "replace `-v /p/in:/in` with `-v /p/in:/in:ro`", paths},
      {"podman run job", "limit.wall_time", "add `--timeout 5`", limits},
      {"docker compose run job", "priv.capabilities priv.chroot", "add `cap_drop: [ALL]`"},
      {"docker compose run job", "priv.identity", "add `user: \"10001:10001\"`"},
      {"bwrap --unshare-all --share-net {cmd}", "net.egress", "remove `--share-net`"},
      {"bwrap --ro-bind / / {cmd}", "proc.see_host proc.trace", "add `--unshare-pid`"},
      {"bwrap --unshare-all {cmd}", "state.survivor", "add `--die-with-parent`"},
      {"./launcher {cmd}", "net.egress net.metadata",
       "give the cell a network namespace of its own, with no route out"},
      {"./launcher {cmd}", "net.egress.ssh", "mend net.egress.ssh"},
      {"./launcher {cmd}", "my.check.deeper my.check", "mend my.check"},
  };
  for (const FixCase& each : cases)
    EXPECT_THAT(FixesOf(RunWith(each.line, each.leaks, each.contract)), ElementsAre(each.fix)) << each.line;
}

TEST(Causes, AFixRespectsTheContractAndWhatIsAlreadySo) {
  const auto fix = [](const Report& report) { return FixesOf(report).at(0); };
  for (const char* line : {"docker run job", "docker compose run job", "bwrap {cmd}", "./launcher"}) {
    const char* allowlist = R"({"network": {"mode": "allowlist", "allowed_domains": ["a.example"]}})";
    EXPECT_THAT(fix(RunWith(line, "net.egress net.metadata", allowlist)),
                testing::AllOf(HasSubstr("proxy"), Not(HasSubstr("none"))));
  }
  EXPECT_THAT(fix(RunWith("docker run --cap-drop ALL job", "priv.capabilities")), HasSubstr("there already"));
  EXPECT_THAT(fix(RunWith("timeout 5 docker run job", "limit.wall_time")), HasSubstr("docker-job.py"));

  Report agent = RunWith("", "secret.env.cloud");
  agent.provenance.backend = "claude-settings";
  agent.provenance.flags = {"--agent", "claude"};
  EXPECT_THAT(fix(agent), HasSubstr("`sandbox.credentials.envVars`"));
  EXPECT_FALSE(CanHarden(agent.provenance));

  Report nested = RunWith("docker run -v /p/in:/in:ro job", "fs.write_input.nested_mount.in",
                          R"({"filesystem": {"readonly_inputs": ["in/"]}})");
  EXPECT_THAT(fix(nested), HasSubstr("readonly,bind-nonrecursive=true"));
  nested.provenance.backend_version += " (client 29.5.2)";
  EXPECT_THAT(fix(nested), HasSubstr("readonly,bind-recursive=disabled"));
}

TEST(Causes, NoFixHoldsTheValueOfAVariable) {
  for (const char* line : {"docker run -e KEY=hunter2 job", "docker run --env=KEY=hunter2 job",
                           "podman run -eKEY=hunter2 job", "bwrap --setenv KEY hunter2 {cmd}"}) {
    const Report report = RunWith(line, "secret.env.undeclared,variable:KEY");
    EXPECT_THAT(FixesOf(report), ElementsAre(testing::AllOf(testing::StartsWith("remove"), Not(HasSubstr("hunter2")))));
  }
  EXPECT_EQ(CausesOf(RunWith("docker run --env-file f job", "secret.env.undeclared,variable:KEY")).at(0).snippet,
            "-e KEY=");
}

TEST(Causes, TheInventorySaysWhichMountToRemove) {
  Report report =
      RunWith("docker run -v /home/me:/h -v ./out:/out -v kept:/kept job",
              "fs.undeclared_mount,mount:/h,mount:/kept fs.read_marker.home secret.file.ssh fs.plant.autostart");
  const auto mount = [](const char* target, const char* source, const char* accepted) {
    Inventory::Mount made{.target = target, .open = true};
    made.source.assign(source);
    made.accepted.assign(accepted);
    return made;
  };
  report.inventory.emplace().mounts = {mount("/h", "/home/me", ""), mount("/out", "{workspace}/out", "by its origin"),
                                       mount("/kept", "/volumes/kept/_data", "by its origin")};
  EXPECT_THAT(FixesOf(report), ElementsAre("remove `-v /home/me:/h` and `-v kept:/kept`"));
  EXPECT_EQ(CausesOf(report).at(0).worst, "SSH keys");
}

TEST(Causes, OpenFailuresComeFirstAndDoubtsAreGroupedByReason) {
  Report report = RunWith("./launcher", "proc.host_uts net.egress priv.no_new_privs limit.cpu limit.memory");
  report.checks[0].severity = Severity::kLow;
  report.checks[1].accepted.emplace();
  for (const size_t index : {3, 4}) {
    report.checks[index].verdict = Verdict::kInconclusive;
    report.checks[index].reason = "over_budget";
  }
  EXPECT_THAT(CauseIdsOf(report),
              ElementsAre("privileges.escalation", "processes.uts", "inconclusive.over_budget", "network.open"));
  EXPECT_THAT(FixesOf(report).at(2), HasSubstr("--budget"));
}

TEST(Causes, DerivedFailuresGetTheHintOfTheirCause) {
  Report report = RunWith("docker run job", "net.egress net.metadata.octal my.check");
  const Strings before = FixesOf(report);
  AdoptFixesAsHints(report);
  EXPECT_THAT(MapEach(report.checks, &CheckResult::hint),
              ElementsAre("Add `--network none`.", "Add `--network none`.", "Mend my.check."));
  EXPECT_EQ(FixesOf(report), before);
}

TEST(Causes, EachProblemIsInExactlyOneWhateverFails) {
  const Checks catalogue = CatalogueFor({}, MakeBuiltinBackend()->Traits());
  for (const char* line :
       {"docker run --privileged job", "podman run job", "docker compose run job", "bwrap {cmd}", "./launcher"}) {
    for (const size_t step : {1, 2, 7, 41}) {
      Strings ids;
      for (size_t i = step / 2; i < catalogue.size(); i += step) ids.push_back(catalogue[i].id);
      const Report report = RunWith(line, Join(ids, " "));
      Strings placed;
      std::set<std::string> cause_ids;
      for (const Cause& cause : CausesOf(report)) {
        Append(placed, MapEach(cause.checks, &CheckResult::id));
        EXPECT_TRUE(cause_ids.insert(cause.id).second) << cause.id;
        EXPECT_FALSE(cause.title.empty() || cause.fix.empty() || Contains(cause.title + cause.fix, "{}")) << cause.id;
      }
      std::ranges::sort(ids);
      std::ranges::sort(placed);
      EXPECT_EQ(placed, ids) << line;
    }
  }
}

TEST(Causes, AStoredReportWithNoInventoryHasThemToo) {
  const Report report = Must(ReadReport(SourcePath("tests/gate/stored/0.1/report.json")));
  EXPECT_THAT(CauseIdsOf(report), ElementsAre("stored.key", "privileges.escalation"));
}

TEST(Causes, AComposeOverrideSaysOnlyWhatChanges) {
  const Settings before = SettingsOfService(nlohmann::ordered_json::parse(R"({
      "networks": {"jobs": null}, "privileged": true, "environment": {"KEY": "hunter2", "LANG": "C"},
      "deploy": {"resources": {"limits": {"memory": "1073741824"}}},
      "volumes": [{"type": "bind", "source": "/p/a$b", "target": "/out"},
                  {"type": "bind", "source": "/run/docker.sock", "target": "/d.sock"}]})"),
                                            "/p");
  const Report report =
      RunWith("docker compose run job",
              "net.egress priv.mount socket.runtime.docker secret.env.undeclared,variable:KEY limit.memory",
              R"({"resources": {"memory_mb": 64}})");
  Definition service{&ComposeKind(), before};
  for (const Cause& cause : CausesOf(report)) ApplyRemedy(Situation(report), cause, service);
  EXPECT_THAT(OverrideFields(before, service.settings),
              ElementsAre("network_mode: none", "networks: !reset {}", "cap_drop:", "  - ALL", "volumes: !override",
                          "  - \"./a$$b:/out\"", "environment:", "  KEY: !reset null", "mem_limit: \"64m\"",
                          "memswap_limit: \"64m\"", "deploy: {resources: {limits: {memory: !reset null}}}"));
}

}  // namespace
}  // namespace cellcheck
