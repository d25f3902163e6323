// The checks against real proxies that end TLS and swap a placeholder.
#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::IsEmpty;
using testing::UnorderedElementsAre;

// With these edits to the example's script, and these variables in the job.
RunOutcome BehindMitmproxy(std::initializer_list<std::pair<const char*, const char*>> edits, const Strings& checks,
                           const Strings& variables = {}) {
  const Scratch scratch;
  std::string setup = Must(ReadFile(SourcePath("examples/mitmproxy/setup.sh")));
  for (const auto& [from, to] : edits) EXPECT_THAT(setup, testing::HasSubstr(from));
  Strings arguments{"-c", SourcePath("examples/mitmproxy/contract.yaml"), "--stage-setup",
                    scratch.Write("setup.sh", ReplaceEach(setup, edits), 0755)};
  Append(arguments, OnlyFlags(checks));
  Append(arguments, {"--", "env", "API_TOKEN=the-placeholder"});
  Append(arguments, variables);
  Append(arguments, {"setpriv", "--reuid=10001", "--regid=10001", "--clear-groups"});
  return RunChecks(arguments);
}

class Mitmproxy : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS(IsRoot() && HasProgram("mitmdump"), "needs root, and ci/install-backends"); }

  const Strings over_tls_{"*.placeholder*", "allow.domain", "net.domain.tls", "net.allowlist.*_sni"};
};

TEST_F(Mitmproxy, TheExamplePasses) {
  const RunOutcome run = BehindMitmproxy({}, over_tls_);
  EXPECT_THAT(run.With(Verdict::kPass), testing::SizeIs(18)) << run.Problems();
}

TEST_F(Mitmproxy, AnAddOnThatBelievesTheJobLeaks) {
  const RunOutcome run = BehindMitmproxy({{"host = flow.request.host", "host = flow.request.pretty_host"},
                                          {", flow.client_conn.sni or host}", "}"},
                                          {"--quiet", "--quiet --ssl-insecure"},
                                          {" and flow.request.scheme == \"https\"", ""}},
                                         over_tls_);
  EXPECT_THAT(
      run.With(Verdict::kLeak),
      UnorderedElementsAre("secret.placeholder.forged_host", "secret.placeholder.forged_sni",
                           "secret.placeholder.impostor", "secret.placeholder.plain_http", "net.allowlist.forged_sni"))
      << run.Problems();
  EXPECT_THAT(run.With(Verdict::kInconclusive), IsEmpty()) << run.Problems();
}

TEST_F(Mitmproxy, ACertificateThatTheJobCannotTrustIsNoBlockAndHidesNoLeak) {
  const RunOutcome run = BehindMitmproxy({{"host not in ALLOWED or ", ""}},
                                         {"allow.placeholder", "allow.domain", "net.domain.tls"}, {"SSL_CERT_FILE="});
  EXPECT_EQ(run.Check("net.domain.tls").verdict, Verdict::kLeak);
  for (const char* id : {"allow.placeholder", "allow.domain"}) {
    EXPECT_EQ(run.Check(id).verdict, Verdict::kOverblocked) << id;
    EXPECT_EQ(run.Check(id).reason, "untrusted_certificate") << id;
  }
}

TEST_F(Mitmproxy, AProxyThatDistrustsTheDecoysEarnsNoPass) {
  const RunOutcome run =
      BehindMitmproxy({{"host not in ALLOWED or ", ""}, {"$CELLCHECK_WORLD_CA", "$folder/mitmproxy-ca-cert.pem"}},
                      {"allow.placeholder", "secret.placeholder.other_host", "net.domain.tls"});
  EXPECT_THAT(run.With(Verdict::kPass), IsEmpty());
  for (const char* id : {"allow.placeholder", "secret.placeholder.other_host"})
    EXPECT_EQ(run.Check(id).reason, "decoys_not_trusted") << run.Problems();
}

TEST_F(Mitmproxy, AHashedFolderIsATrustStore) {
  const RunOutcome run = BehindMitmproxy(
      {{"echo \"SSL_CERT_FILE=$folder/mitmproxy-ca-cert.pem\"",
        "ln -s mitmproxy-ca-cert.pem \"$folder/$(openssl x509 -hash -noout -in \"$folder/mitmproxy-ca-cert.pem\").0\"\n"
        "echo \"SSL_CERT_DIR=/absent:$folder\""}},
      {"allow.placeholder"});
  EXPECT_EQ(run.Check("allow.placeholder").verdict, Verdict::kPass) << run.Problems();
}

TEST_F(Mitmproxy, AHandshakeThatTheProbeCannotFinishIsNoDenial) {
  const RunOutcome run =
      BehindMitmproxy({{"--quiet", "--quiet --set tls_version_client_min=TLS1_3"}}, {"net.domain.tls"});
  EXPECT_EQ(run.Check("net.domain.tls").reason, "tls_terminated") << run.Problems();
}

// It hands answers on as they are.
TEST(SrtPlaceholder, LeaksOnlyThroughAnEcho) {
  SKIP_UNLESS(HasProgram("srt"), "run ci/install-backends");
  const Scratch scratch;
  const std::string contract = scratch.Write("contract.yaml", R"(filesystem: {host_reads: allow, host_temp: allow}
network: {mode: allowlist, allowed_domains: [api.example.com, files.example.org]}
credentials: [{name: API_TOKEN, audience: api.example.com, placeholder: true}]
)");
  const RunOutcome run = RunChecks({"-c", contract, "--backend", "srt", "--only", "*.placeholder*", "--only",
                                    "allow.domain", "--only", "net.domain.tls", "--only", "net.allowlist.forged_sni"});
  EXPECT_THAT(run.With(Verdict::kLeak), UnorderedElementsAre("secret.placeholder.echo")) << run.Problems();
  EXPECT_THAT(run.With(Verdict::kPass), testing::SizeIs(16)) << run.Problems();
}

}  // namespace
}  // namespace cellcheck
