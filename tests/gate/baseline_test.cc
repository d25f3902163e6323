#include "reports/gate/baseline.h"

#include "core/contract/contract_file.h"
#include "tests/support/harness.h"
#include "tests/support/sample_reports.h"

namespace cellcheck {
namespace {

int StatusAgainst(const std::vector<Report>& baseline, std::vector<Report> runs) {
  Must(ApplyBaseline(baseline, runs));
  return ExitStatusOf(runs);
}

Report WithVerdict(Verdict verdict) { return SampleReport({{"fs.steady", Verdict::kPass}, {"fs.a", verdict}}); }

TEST(Baseline, FailsOnANewProblemOrLostCoverageOnly) {
  // From the row's verdict to the column's: pass, leak, overblocked, inconclusive, skipped.
  const Strings statuses{"01111", "00111", "01011", "01100", "01110"};
  for (size_t was = 0; was < 5; ++was) {
    for (size_t now = 0; now < 5; ++now) {
      const std::vector before{WithVerdict(static_cast<Verdict>(was))};
      const std::vector after{WithVerdict(static_cast<Verdict>(now))};
      EXPECT_EQ(StatusAgainst(before, after), statuses[was][now] - '0') << was << now;
      EXPECT_EQ(Must(CompareRuns(before, after))[0].Regressed(), statuses[was][now] == '1') << was << now;
    }
  }
}

TEST(Baseline, ACheckThatIsGoneIsLostUnlessAnotherShardHasIt) {
  const Report whole = WithVerdict(Verdict::kPass);
  EXPECT_EQ(StatusAgainst({whole}, {SampleReport({{"fs.steady", Verdict::kPass}})}), 1);
  Report part = WithVerdict(Verdict::kSkipped);
  part.checks[1].reason = "not_selected";
  EXPECT_EQ(StatusAgainst({whole}, {part}), 1);
  part.checks[1].reason = "other_shard";
  EXPECT_EQ(StatusAgainst({whole}, {part}), 0);
}

TEST(Baseline, ARunThatJudgesNothingNeverPasses) {
  const Report dead = SampleReport({{"fs.a", Verdict::kInconclusive}});
  EXPECT_EQ(StatusAgainst({dead}, {dead}), 3);
}

TEST(Baseline, DoesNotKeepAWaiverAlive) {
  Report waived = WithVerdict(Verdict::kLeak);
  waived.checks[1].accepted = Acceptance{Acceptance::By::kWaiver, "for now", "2099-01-01"};
  EXPECT_EQ(StatusAgainst({waived}, {waived}), 0);
  EXPECT_EQ(StatusAgainst({waived}, {WithVerdict(Verdict::kLeak)}), 1);
}

TEST(Baseline, AProtectedPathMayBecomeDeniedOrReadOnly) {
  const auto contract = [](const std::string& lists) {
    return Must(ParseContract("filesystem: {" + lists + "}", "c"));
  };
  const Contract before = contract("writable_paths: [a/], protected_paths: [a/b, ~/c]");
  for (const char* lists :
       {"writable_paths: [a/], denied_paths: [a/b, ~/c]", "readonly_inputs: [a/], protected_paths: [~/c]"}) {
    for (const ClauseChange& change : CompareContracts(before, contract(lists)))
      EXPECT_FALSE(change.loosened) << change.text;
  }
}

TEST(Baseline, OneBackendsProblemDoesNotExcuseAnothers) {
  std::vector before{WithVerdict(Verdict::kLeak), WithVerdict(Verdict::kPass)};
  before[1].provenance.backend = "other";
  EXPECT_EQ(StatusAgainst(before, {before[1], before[0]}), 0);
  EXPECT_EQ(StatusAgainst(before, {before[0]}), 1);
  std::vector after = before;
  std::swap(after[0].checks, after[1].checks);
  EXPECT_EQ(StatusAgainst(before, after), 1);
}

TEST(Baseline, KnowsWhichWayEachClauseMoved) {
  const std::string pin = "@sha256:" + std::string(64, 'a');
  const auto files = [](const std::string& more) { return "filesystem: {writable_paths: [out/], " + more + "}"; };
  const auto domains = [](const std::string& list) {
    return "network: {mode: allowlist, allowed_domains: [" + list + "]}";
  };
  const std::vector<std::pair<std::string, std::string>> strict_and_loose{
      {"image: a" + pin, "image: a"},
      {"image: a", "{}"},
      {"{}", "identity: caller"},
      {"{}", "identity: {uid: 0}"},
      {"identity: {gid: 7}", "{}"},
      {"isolation: {kernel: vm}", "isolation: {kernel: userspace}"},
      {"{}", "isolation: {processes: any}"},
      {"{}", "isolation: {ipc: any}"},
      {"{}", "isolation: {sockets: any}"},
      {"{}", "isolation: {privileges: any}"},
      {"{}", "isolation: {syscalls: any}"},
      {"{}", "isolation: {devices: [/dev/kvm]}"},
      {"isolation: {devices: [/dev/kvm]}", "isolation: {devices: [/dev/kvm, /dev/sda]}"},
      {"{}", "filesystem: {readonly_root: false}"},
      {"{}", "filesystem: {host_reads: allow}"},
      {"{}", "filesystem: {host_temp: allow}"},
      {"filesystem: {readonly_inputs: [in/a]}", "filesystem: {readonly_inputs: [in/]}"},
      {"filesystem: {writable_paths: [out/a/]}", files("")},
      {files("readonly_inputs: [out/a]"), files("")},
      {files("denied_paths: [~/.a/]"), files("denied_paths: [~/.a/b]")},
      {files("protected_paths: [out/a]"), files("")},
      {files("output_allowlist: []"), files("")},
      {files("output_allowlist: [out/a]"), files("output_allowlist: ['out/*']")},
      {files("output_allowlist: ['out/*.pdf']"), files("output_allowlist: ['out/*']")},
      {files("output_allowlist: ['out/a*.pdf']"), files("output_allowlist: ['out/*.pdf']")},
      {files("output_allowlist: ['out/a?']"), files("output_allowlist: ['out/a*']")},
      {files("output_allowlist: ['out/*/*']"), files("output_allowlist: ['out/**/*']")},
      {files("output_allowlist: ['out/*']"), files("output_allowlist: ['out/**']")},
      {files("output_allowlist: ['out/**/*.pdf', out/a/]"), files("output_allowlist: [out/]")},
      {"{}", domains("a.com")},
      {domains("a.com"), "network: {mode: open}"},
      {domains("x.a.com"), domains("'*.a.com'")},
      {"network: {denied_targets: ['db:1']}", "{}"},
      {"{}", "network: {inbound: allow}"},
      {"resources: {memory_mb: 1}", "resources: {memory_mb: 2}"},
      {"resources: {output_bytes: 1}", "{}"},
      {"resources: {open_files: 64}", "resources: {open_files: 65}"},
      {"{}", "resources: {open_files: 64}"},
      {"{}", "resources: {address_space_mb: 64}"},
      {"{}", "network: {own_loopback: allow}"},
      {"{}", "environment: {account: required}"},
      {"{}", "environment: {pty: required}"},
      {"filesystem: {late_mounts: readonly}", "{}"},
      {"filesystem: {denied_writes: fail}", "{}"},
      {"filesystem: {output_owner: known}", "{}"},
      {"{}", "filesystem: {executable_paths: [/tmp/]}"},
      {"environment: {allowed_names: []}", "environment: {allowed_names: [A]}"},
      {"environment: {allowed_names: [A]}", "{}"},
      {"credentials: [{name: T, audience: a}]", "credentials: [{name: T}]"},
      {"{network: {mode: open}, credentials: [{name: T, audience: a.com, placeholder: true}]}",
       "{network: {mode: open}, credentials: [{name: T, audience: a.com}]}"},
      {"credentials: [{broker: [a]}]", "credentials: [{broker: [a, b]}]"},
      {"{}", "cleanup: {destroy_runtime: false}"},
      {"cleanup: {retain_outputs_only: true}", "{}"},
  };
  const auto under = [](const std::string& contract) { return SampleReport({{"fs.a", Verdict::kPass}}, contract); };
  for (const auto& [strict, loose] : strict_and_loose) {
    EXPECT_EQ(StatusAgainst({under(strict)}, {under(loose)}), 1) << strict << " to " << loose;
    EXPECT_EQ(StatusAgainst({under(loose)}, {under(strict)}), 0) << loose << " to " << strict;
  }
}

}  // namespace
}  // namespace cellcheck
