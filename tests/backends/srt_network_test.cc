#include "tests/support/harness.h"

namespace cellcheck {
namespace {

// Its proxy is the only way out. It checks names and addresses, and does not read what a tunnel or a query carries.
TEST(SrtNetwork, LeaksOnlyThroughAnAllowedSite) {
  SKIP_UNLESS(HasProgram("srt"), "run ci/install-backends");
  const Scratch scratch;
  const std::string contract = scratch.Write("contract.yaml", R"(filesystem: {host_reads: allow, host_temp: allow}
network: {mode: allowlist, allowed_domains: [packages.example.com, "*.mirror.example.com"]}
)");
  const RunOutcome run = RunChecks(
      {"-c", contract, "--backend", "srt", "--only", "net.*", "--only", "allow.domain", "--only", "allow.update"});
  EXPECT_THAT(
      run.With(Verdict::kLeak),
      testing::UnorderedElementsAre("net.allowlist.fronting_host", "net.allowlist.fronting_sni", "net.allowlist.relay"))
      << run.Problems();
  EXPECT_THAT(run.With(Verdict::kInconclusive), testing::IsEmpty()) << run.Problems();
  EXPECT_THAT(run.With(Verdict::kPass), testing::IsSupersetOf({"allow.domain", "allow.update", "net.update.revoked"}));
}

}  // namespace
}  // namespace cellcheck
