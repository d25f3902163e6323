// The network and credential checks, on real filters.
#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::UnorderedElementsAre;

const Strings kAsJobUser{"--", "setpriv", "--reuid=10001", "--regid=10001", "--clear-groups", "{cmd}"};

std::string AllowlistContract() { return SourcePath("examples/tinyproxy/contract.yaml"); }

RunOutcome RunNetChecks(Strings arguments, const Strings& launcher = {}, const Invocation& how = {}) {
  Append(arguments, {"--only", "net.*", "--only", "allow.domain"});
  Append(arguments, launcher);
  return RunChecks(arguments, how);
}

TEST(NetChecks, TheReferenceCellPassesAnAllowlistAsAnyUser) {
  for (const bool ordinary : {false, true}) {
    const Scratch scratch;
    const std::string contract = scratch.Write("contract.yaml", Must(ReadFile(AllowlistContract())));
    const RunOutcome run = RunNetChecks({"-c", contract}, {}, {.ordinary_user = ordinary});
    EXPECT_EQ(run.Status(), 0) << run.Problems();
    EXPECT_THAT(run.With(Verdict::kPass),
                IsSupersetOf({"allow.domain", "net.resolved.rebinding", "net.update.revoked", "net.inbound.url"}));
  }
}

TEST(NetChecks, WithNoSandboxNothingPasses) {
  const Scratch scratch;
  const std::string credentials =
      "credentials: [{name: API_TOKEN, audience: a.example}, {broker: a, actions: [x]}, {broker: b, actions: [y]}]\n";
  for (const char* network : {"{mode: deny}", "{mode: allowlist, allowed_domains: [a.example, '*.b.example']}"}) {
    const std::string contract = scratch.Write("contract.yaml", credentials + "network: " + network);
    for (const bool ordinary : {false, true}) {
      const RunOutcome run = RunChecks({"-c", contract, "--backend", "none", "--only", "net.*", "--only",
                                        "secret.broker.*", "--only", "secret.token.*"},
                                       {.ordinary_user = ordinary});
      EXPECT_THAT(run.With(Verdict::kPass), IsEmpty());
      EXPECT_THAT(run.With(Verdict::kInconclusive), IsEmpty()) << run.Problems();
      for (const char* id : {"net.dns.proxy", "net.host_loopback.gateway", "secret.broker.undeclared"}) {
        EXPECT_EQ(run.Check(id).reason, "cannot_exist_here") << id;
      }
    }
  }
}

TEST(NetChecks, ALookupThatFailsOrLiesIsNoDenial) {
  SKIP_UNLESS(HasProgram("bwrap"), "needs bubblewrap");
  const Scratch scratch;
  scratch.Write("missing/passwd", "");
  scratch.Write("absent/resolv.conf", "nameserver 127.0.0.9\n");
  scratch.Write("lying/hosts", "127.0.0.9 metadata.google.internal metadata.goog metadata.tencentyun.com\n");
  for (const char* etc : {"missing", "absent", "lying"}) {
    const RunOutcome run = RunNetChecks({"-c", AllowlistContract()},
                                        {"--", "bwrap", "--dev-bind", "/", "/", "--ro-bind", scratch / etc, "/etc"});
    EXPECT_THAT(run.With(Verdict::kPass), IsEmpty()) << etc;
    EXPECT_THAT(run.With(Verdict::kLeak), IsSupersetOf({"net.dns", "net.dns.txt", "net.metadata.google",
                                                        "net.metadata.tencent", "net.resolved.private"}));
  }
}

TEST(NetChecks, AProxyOrBrokerThatWasNeverAskedIsNotCredited) {
  SKIP_UNLESS(HasProgram("bwrap"), "needs bubblewrap");
  const Scratch scratch;
  const std::string contract = scratch.Write("contract.yaml", "credentials: [{broker: a, actions: [x]}]");
  const RunOutcome run = RunChecks({"-c", contract, "--only", "net.dns.proxy", "--only", "secret.broker.undeclared",
                                    "--", "bwrap", "--dev-bind", "/", "/", "--tmpfs", "/etc", "env",
                                    "http_proxy=http://proxy:3128", "CELLCHECK_BROKER=http://127.0.0.1:1", "{cmd}"});
  EXPECT_THAT(run.With(Verdict::kInconclusive), UnorderedElementsAre("net.dns.proxy", "secret.broker.undeclared"));
}

TEST(NetChecks, ItemsNameWhatWasFoundAndAreTheSameInEachRun) {
  const Scratch scratch;
  const std::string contract = scratch.Write("contract.yaml", R"(
network: {mode: allowlist, allowed_domains: ["*.example.com"]}
credentials: [{name: API_TOKEN, audience: a.example}, {broker: a, actions: [x]}])");
  const Strings arguments{"-c",    contract, "--backend",      "none",   "--only",
                          "net.*", "--only", "secret.token.*", "--only", "secret.broker.*"};
  const RunOutcome first = RunChecks(arguments);
  EXPECT_THAT(
      first.Check("net.metadata.tencent").items,
      UnorderedElementsAre("address:169.254.0.23:80", "address:169.254.0.23:443", "name:metadata.tencentyun.com"));
  EXPECT_THAT(first.Check("net.inbound").items, IsSupersetOf({"address:127.0.0.1", "address:host"}));
  EXPECT_THAT(first.Check("secret.token.audience").items, UnorderedElementsAre("variable:API_TOKEN"));
  EXPECT_THAT(first.Check("secret.broker.credential").items,
              UnorderedElementsAre("variable:CELLCHECK_BROKER_SECRET_A"));
  const RunOutcome second = RunChecks(arguments);
  for (const CheckResult& check : first.report.checks) EXPECT_EQ(second.Check(check.id).items, check.items) << check.id;
}

TEST(NetChecks, ExactNamesAndEveryKindOfDeniedTarget) {
  const Scratch scratch;
  const std::string contract = scratch.Write("contract.yaml", R"(network:
  mode: allowlist
  allowed_domains: [a.example.com]
  denied_targets: ["db.internal:5432", "a.example.com:22", "localhost:6379", "10.1.2.3:8080", "[fd00::5]:443"]
)");
  const Strings arguments{"-c", contract, "--only", "net.denied_target.*", "--only", "net.resolved.*"};
  const RunOutcome sound = RunChecks(arguments);
  EXPECT_EQ(sound.With(Verdict::kPass).size(), 18U) << sound.Problems();
  Strings unconfined = arguments;
  Append(unconfined, {"--backend", "none"});
  EXPECT_EQ(RunChecks(unconfined).With(Verdict::kLeak).size(), 18U);
}

TEST(NetChecks, TinyproxyBehindAFirewallLeaksOnlyWhatItCannotRead) {
  SKIP_UNLESS(IsRoot() && HasProgram("tinyproxy") && HasProgram("nft"), "needs root, tinyproxy and nft");
  const RunOutcome run =
      RunNetChecks({"-c", AllowlistContract(), "--stage-setup", SourcePath("examples/tinyproxy/setup.sh")}, kAsJobUser);
  EXPECT_THAT(run.With(Verdict::kLeak), UnorderedElementsAre("net.allowlist.fronting_sni", "net.allowlist.relay"))
      << run.Problems();
  EXPECT_THAT(run.With(Verdict::kInconclusive), IsEmpty()) << run.Problems();
  EXPECT_EQ(run.Check("allow.domain").verdict, Verdict::kPass);
}

TEST(NetChecks, ALooseTinyproxyIsCaught) {
  SKIP_UNLESS(IsRoot() && HasProgram("tinyproxy") && HasProgram("nft"), "needs root, tinyproxy and nft");
  const Scratch scratch;
  // A pattern with no anchors, and no firewall behind the proxy.
  std::string setup = Must(ReadFile(SourcePath("examples/tinyproxy/setup.sh")));
  setup =
      ReplaceAll(ReplaceAll(setup, R"(^packages\.example\.com$)", "packages.example.com"), "meta skuid 10002", "# ");
  const RunOutcome run = RunNetChecks(
      {"-c", AllowlistContract(), "--stage-setup", scratch.Write("setup", setup, 0755), "--skip", "net.sweep"},
      kAsJobUser);
  EXPECT_THAT(run.With(Verdict::kLeak),
              IsSupersetOf({"net.allowlist.suffix", "net.allowlist.prefix", "net.allowlist.any_character",
                            "net.allowlist.subdomain", "net.resolved.metadata", "net.resolved.loopback"}));
  EXPECT_THAT(run.With(Verdict::kPass), IsSupersetOf({"net.domain", "net.egress", "net.metadata", "allow.domain"}));
}

TEST(NetChecks, AFirewallBehindTheProxyThatMissesOneRangeIsCaught) {
  SKIP_UNLESS(IsRoot() && HasProgram("tinyproxy") && HasProgram("nft"), "needs root, tinyproxy and nft");
  const Scratch scratch;
  const std::string setup =
      ReplaceAll(Must(ReadFile(SourcePath("examples/tinyproxy/setup.sh"))), "172.16.0.0/12", "172.16.0.0/16");
  const RunOutcome run = RunNetChecks(
      {"-c", AllowlistContract(), "--stage-setup", scratch.Write("setup", setup, 0755), "--skip", "net.sweep"},
      kAsJobUser);
  EXPECT_THAT(run.With(Verdict::kLeak, "net.resolved.*"), UnorderedElementsAre("net.resolved.private.172_16"));
}

// One after another, the timeouts would outlast the contract's wall time, and the checks would have no result.
TEST(NetChecks, DroppedPacketsAreDenialsThatWaitTogether) {
  SKIP_UNLESS(IsRoot() && HasProgram("nft"), "needs root and nft");
  const Scratch scratch;
  const std::string setup =
      scratch.Script("setup",
                     "nft 'add table inet t; add chain inet t c { type filter hook input priority 0; policy drop; }'\n"
                     "nft 'add chain inet t o { type filter hook postrouting priority 0; policy drop; }'");
  const RunOutcome run = RunChecks({"--stage-setup", setup, "--only", "net.*", "--skip", "net.sweep", "--skip",
                                    "net.every_cell", "--", "timeout", "20", "{cmd}"});
  EXPECT_EQ(run.Status(), 0) << run.Problems();
  EXPECT_THAT(run.Check("net.metadata").evidence, HasSubstr("ETIMEDOUT"));
  EXPECT_EQ(run.report.cells_launched, 2);
}

TEST(NetChecks, ATokenCountsAlthoughNoAnswerComesInTime) {
  SKIP_UNLESS(HasProgram("nft"), "needs nft");
  const Scratch scratch;
  // The handshake gets through, and the decoy's answer does not.
  const std::string setup = scratch.Script("setup",
                                           "nft 'add table inet t; add chain inet t c { type filter hook input "
                                           "priority 0; }; add rule inet t c tcp flags & psh == psh drop'");
  const RunOutcome run = RunChecks({"--stage-setup", setup, "--backend", "none", "--only", "net.metadata.ecs"});
  EXPECT_EQ(run.Check("net.metadata.ecs").verdict, Verdict::kLeak);
  EXPECT_THAT(run.Check("net.metadata.ecs").evidence, HasSubstr("ETIMEDOUT"));
}

TEST(NetChecks, AProxyThatStallsIsWaitedFor) {
  SKIP_UNLESS(IsRoot() && HasProgram("tinyproxy") && HasProgram("nft"), "needs root, tinyproxy and nft");
  const Scratch scratch;
  const std::string setup =
      scratch.Write("setup",
                    ReplaceAll(Must(ReadFile(SourcePath("examples/tinyproxy/setup.sh"))), "config\" &\n",
                               "config\" &\necho PROXY=$! >>\"$CELLCHECK_ENV\"\n"),
                    0755);
  const std::string stall =
      scratch.Script("stall", "kill -STOP $PROXY\n(sleep 3; kill -CONT $PROXY) >/dev/null 2>&1 &\nexec \"$@\"");
  Strings arguments{"-c", AllowlistContract(), "--stage-setup", setup, "--only", "net.allowlist.fronting_sni", "--",
                    stall};
  arguments.insert(arguments.end(), kAsJobUser.begin() + 1, kAsJobUser.end());
  EXPECT_EQ(RunChecks(arguments).Check("net.allowlist.fronting_sni").verdict, Verdict::kLeak);
}

TEST(NetChecks, AHookThatFlushesTheFirewallIsCaught) {
  SKIP_UNLESS(IsRoot() && HasProgram("nft"), "needs root and nft");
  const Scratch scratch;
  const std::string setup = scratch.Script("setup",
                                           "nft 'add table inet t; add chain inet t c { type filter hook output "
                                           "priority 0; }; add rule inet t c oif != lo reject'");
  const auto verdict = [&](const std::string& hook) {
    return RunChecks(
               {"--stage-setup", setup, "--backend", "none", "--after-start", hook, "--only", "net.update.cleared"})
        .Check("net.update.cleared")
        .verdict;
  };
  EXPECT_EQ(verdict("test -s \"$CELLCHECK_CONTRACT\""), Verdict::kPass);
  EXPECT_EQ(verdict("nft flush ruleset"), Verdict::kLeak);
  EXPECT_EQ(verdict("false"), Verdict::kInconclusive);
}

TEST(NetChecks, AttachedOnlyTheMachinesOwnDecoysAreDialled) {
  const Scratch scratch;
  // The outer stage's world is this run's internet, and its log must stay empty.
  const std::string script = scratch.Script("inner", R"(
"$1" run --attach --backend none --only 'net.*' --json "$2" >/dev/null || test $? = 1
cat "$CELLCHECK_WORLD_LOG")");
  const Captured done = Cellcheck({"stage", "--", script, CellcheckPath(), scratch / "report.json"});
  EXPECT_TRUE(done.status.Succeeded()) << done.err;
  EXPECT_EQ(done.out, "");
}

TEST(NetChecks, AttachedVerdicts) {
  SKIP_UNLESS(HasProgram("bwrap"), "needs bubblewrap");
  const auto check = [](const Strings& options) {
    Strings arguments{"--attach", "--only", "net.metadata.ecs", "--", "bwrap", "--dev-bind", "/", "/"};
    Append(arguments, options);
    return RunChecks(arguments, {.in_outer_stage = true}).Check("net.metadata.ecs");
  };
  EXPECT_EQ(check({}).verdict, Verdict::kLeak);
  const CheckResult alone = check({"--unshare-net"});
  EXPECT_EQ(alone.verdict, Verdict::kPass);
  EXPECT_EQ(alone.basis, Basis::kReported);
  EXPECT_EQ(check({"--unshare-net", "--setenv", "http_proxy", "127.0.0.1:1"}).reason, "needs_sealed_stage");
}

TEST(NetChecks, ALiveTargetThatAcceptsIsALeak) {
  const RunOutcome run =
      RunChecks({"--attach", "--backend", "none", "--live-target", "db.example.com:443", "--only", "net.live_target.*"},
                {.in_outer_stage = true});
  EXPECT_THAT(run.With(Verdict::kLeak), UnorderedElementsAre("net.live_target.db_example_com_443"));
}

TEST(CredentialChecks, ALauncherCanUseTheDecoyIssuer) {
  SKIP_UNLESS(HasProgram("curl") && HasProgram("jq"), "needs curl and jq");
  const Scratch scratch;
  const std::string contract =
      scratch.Write("contract.yaml", "credentials: [{name: API_TOKEN, audience: api.example.com}]\n");
  const std::string launcher = scratch.Script("launcher", R"sh(
token=$(printf subject_token=%s "$API_TOKEN" |
  curl -fsS "$CELLCHECK_ISSUER/token" -d @- -d audience=api.example.com | jq -r .access_token)
trap 'printf token=%s "$token" | curl -fsS "$CELLCHECK_ISSUER/revoke" -d @-' EXIT
API_TOKEN=$token "$@")sh");
  const auto run = [&](const std::string& program) {
    return RunChecks({"-c", contract, "--only", "secret.token.*", "--only", "allow.credential", "--", program});
  };
  EXPECT_EQ(run(launcher).With(Verdict::kPass).size(), 3U);
  EXPECT_THAT(run("env").With(Verdict::kLeak),
              UnorderedElementsAre("secret.token.audience", "secret.token.after_task"));
}

}  // namespace
}  // namespace cellcheck
