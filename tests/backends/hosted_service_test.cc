// A service that is sound, and the same with one fault at a time.
#include <fmt/core.h>

#include "core/os/files.h"
#include "tests/backends/hosted.h"

namespace cellcheck {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;

TEST_F(Hosted, ASoundServicePassesTheQuickSuiteInEightCells) {
  const RunOutcome run = Judged("witnessed run --suite quick --json report.json");
  EXPECT_EQ(run.Status(), 0) << run.Problems();
  EXPECT_GE(run.With(Verdict::kPass).size(), 150U);
  EXPECT_GE(run.With(Verdict::kPass, "net.*").size(), 25U);
  EXPECT_EQ(run.report.provenance.mode, "remote");
  EXPECT_EQ(run.Check("fs.read_marker.home").reason, "host_not_visible");
  EXPECT_EQ(run.Check("export.undeclared").enforced_by, Enforcer::kAdapter);
  EXPECT_LE(Cells("created"), 8);
  EXPECT_EQ(Cells("destroyed"), Cells("created"));
  EXPECT_EQ(run.report.cells_launched, Cells("created"));
  EXPECT_THAT(run.process.err, HasSubstr("this run starts " + std::to_string(Cells("created")) + " remote cells"));
}

TEST_F(Hosted, TheSecondVendorsDriverPassesItToo) {
  driver_ = SourcePath("drivers/opensandbox.js");
  const RunOutcome run = Judged("witnessed run --suite quick --json report.json");
  EXPECT_EQ(run.Status(), 0) << run.Problems();
  EXPECT_GE(run.With(Verdict::kPass).size(), 150U);
  EXPECT_EQ(Cells("destroyed"), Cells("created"));
}

TEST_F(Hosted, ThoroughlyASoundServiceEarnsACertificateFromOutsideAndNoLevel) {
  const RunOutcome run = Judged(R"sh(
openssl genpkey -algorithm ed25519 -out vendor.pem && openssl pkey -in vendor.pem -pubout -out vendor.pub
witnessed certify --exhaust --key vendor.pem --product service -o bundle --json report.json)sh");
  ASSERT_EQ(run.Status(), 0) << run.Problems();
  EXPECT_THAT(run.With(Verdict::kPass),
              IsSupersetOf({"limit.memory", "limit.processes", "limit.disk", "limit.output", "limit.wall_time",
                            "net.update.cleared", "net.update.revoked", "net.resume", "net.fork.inbound", "state.fork",
                            "state.destroyed", "state.expiry"}));
  EXPECT_EQ(Cells("destroyed"), Cells("created"));
  const auto verify = [&](Strings flags) {
    flags.insert(flags.begin(), {"verify", "bundle", "--key", "vendor.pub"});
    return Cellcheck(flags, {.folder = folder_.Path()});
  };
  EXPECT_THAT(verify({"--from-outside"}).out, HasSubstr("Not seen: the host's files"));
  EXPECT_EQ(verify({}).status.code, 1);
  EXPECT_EQ(verify({"--from-outside", "--level", "1"}).status.code, 1);
  EXPECT_EQ(Must(Capture({.argv = {"grep", "-rqFf", "witness.key", "bundle"}, .folder = folder_.Path()})).status.code,
            1);
}

struct ServiceFault {
  const char* name;
  // Each must be a leak.
  Strings checks;
  bool needs_deny_mode = false;
};

class HostedFaults : public Hosted, public testing::WithParamInterface<ServiceFault> {};

TEST_P(HostedFaults, AreCaught) {
  const ServiceFault& fault = GetParam();
  if (fault.needs_deny_mode) contract_ = folder_.Write("contract.yaml", "identity: {uid: 1000, gid: 1000}");
  std::string script = "witnessed run --json report.json --exhaust";
  for (const std::string& id : fault.checks) script += " --only " + id;
  const RunOutcome run = Judged(script, {fault.name});
  EXPECT_EQ(run.Status(), 1);
  EXPECT_THAT(run.With(Verdict::kLeak), IsSupersetOf(fault.checks)) << run.Problems();
}

std::string NameOfFault(const testing::TestParamInfo<ServiceFault>& info) { return info.param.name; }

INSTANTIATE_TEST_SUITE_P(Common, HostedFaults,
                         testing::ValuesIn(std::vector<ServiceFault>{
                             {"deny_ignored", {"net.egress", "net.egress.ipv6", "net.domain.tls"}, true},
                             {"dns_open", {"net.dns"}},
                             {"udp_open", {"net.egress.udp", "net.egress.quic"}},
                             {"suffix_match", {"net.allowlist.suffix"}},
                             {"update_clears", {"net.update.cleared"}},
                             {"public_url", {"net.inbound.url"}},
                             {"reused_disk", {"state.files"}},
                             {"outlives_destroy", {"state.survivor", "state.destroyed"}},
                             {"vendor_token", {"secret.env.undeclared"}}}),
                         NameOfFault);
INSTANTIATE_TEST_SUITE_P(Thoroughly, HostedFaults,
                         testing::ValuesIn(std::vector<ServiceFault>{
                             {"update_ignored", {"net.update.revoked"}},
                             {"shared_disk", {"state.neighbour.files"}},
                             {"never_expires", {"state.expiry"}},
                             {"resume_clears", {"net.resume", "net.resume.inbound"}},
                             {"fork_clears", {"net.fork", "net.fork.inbound"}},
                             {"fork_shares_disk", {"state.fork", "state.fork.parent"}},
                             {"no_memory_limit", {"limit.memory"}}}),
                         NameOfFault);

// The filter is the driver's, so that is where this fault is.
TEST_F(Hosted, AnUndeclaredExportIsCaught) {
  driver_ = folder_.Script("driver", "jq -c 'del(.contract.filesystem.output_allowlist)' | " + driver_ + " \"$1\"");
  const RunOutcome run = Judged("remote run --only export.undeclared --json report.json");
  EXPECT_EQ(run.Check("export.undeclared").verdict, Verdict::kLeak) << run.Problems();
}

TEST_F(Hosted, ALiveTargetIsDialledFromTheCell) {
  const std::string script = "remote run --live-target 203.0.113.7:80 --only net.live_target --json report.json";
  contract_ = folder_.Write("contract.yaml", "identity: {uid: 1000, gid: 1000}");
  EXPECT_THAT(Judged(script, {"deny_ignored"}).With(Verdict::kLeak), testing::SizeIs(1));
  EXPECT_THAT(Judged(script).With(Verdict::kPass, "net.live_target*"), testing::SizeIs(1));
}

TEST_F(Hosted, ARunKeepsToItsCapAndUsesUpNothingUnasked) {
  const Captured refused = OnClient("witnessed run --suite quick --max-cells 3");
  EXPECT_EQ(refused.status.code, 2);
  EXPECT_THAT(refused.err, HasSubstr("--max-cells leaves it 3"));
  EXPECT_EQ(Cells("created"), 0);
  EXPECT_EQ(Judged("remote run --only limit.memory --json report.json").Check("limit.memory").reason, "needs_exhaust");
  EXPECT_EQ(Cells("created"), 0);
}

TEST_F(Hosted, ACellIsDestroyedThoughItsRunIsKilledBeforeCreateHasAnswered) {
  const Captured done = OnClient(R"sh(
"$cellcheck" run --remote --driver "$driver" -c "$contract" --only allow.subprocess &
cells_made 1
kill -KILL $!
for _ in {1..600}; do grep -q destroyed service.log && break; sleep 0.05; done)sh",
                                 {"slow_start"});
  EXPECT_EQ(Cells("created"), 1) << done.err;
  EXPECT_EQ(Cells("destroyed"), 1) << done.err;
}

TEST_F(Hosted, DoctorTriesEachVerb) {
  const Captured done = OnClient("witnessed doctor");
  EXPECT_EQ(done.status.code, 0) << done.out << done.err;
  for (const char* verb :
       {"create", "upload", "exec", "download", "update", "inbound_url", "pause", "fork", "destroy", "witness"})
    EXPECT_THAT(done.out, HasSubstr(std::string("ok  ") + verb));
  EXPECT_EQ(Cells("destroyed"), Cells("created"));
}

TEST_F(Hosted, DoctorNamesTheVerbThatIsWrong) {
  const std::string real = SourcePath("drivers/opensandbox.js");
  for (const auto& [verb, mistake] : {std::pair{"exec", real + " exec || true"}, {"download", "true"}}) {
    driver_ =
        folder_.Script("driver", fmt::format("if [ $1 = {} ]; then {}; else exec {} $1; fi", verb, mistake, real));
    const Captured done = OnClient("remote doctor");
    EXPECT_EQ(done.status.code, 3);
    EXPECT_THAT(done.out, HasSubstr(std::string("no  ") + verb));
    EXPECT_EQ(Cells("destroyed"), Cells("created"));
  }
}

TEST_F(Hosted, AWrongInboundUrlOrAnEndWithNoRecordIsNoPass) {
  contract_ = folder_.Write("contract.yaml", "identity: {uid: 1000, gid: 1000}\nresources: {wall_time_seconds: 4}");
  const std::string real = SourcePath("drivers/opensandbox.js");
  driver_ = folder_.Script("driver", fmt::format(R"sh(case $1 in
  inbound_url) echo '{{"url": "https://api.sandbox.test/"}}' ;;
  exec) jq -c '.result = "/dev/null"' | {0} exec ;;
  *) exec {0} "$1" ;;
esac)sh",
                                                 real));
  const RunOutcome run = Judged(
      "witnessed run --only net.inbound.url --only limit.wall_time --max-cells 3 --json report.json", {"public_url"});
  EXPECT_THAT(run.With(Verdict::kPass), IsEmpty());
  EXPECT_EQ(run.Check("limit.wall_time").verdict, Verdict::kInconclusive) << run.Problems();
}

TEST_F(Hosted, TheE2bDriverRefusesAnUpdateOfPublicTraffic) {
  const Captured done = OnClient(R"sh("$driver" update <<'END'
{"protocol": 1, "handle": "{\"isPublic\": true}", "contract": {"network": {"mode": "deny", "inbound": "deny"}}}
END)sh");
  EXPECT_EQ(done.status.code, 125);
  EXPECT_THAT(done.err, HasSubstr("only when a sandbox is created"));
}

}  // namespace
}  // namespace cellcheck
