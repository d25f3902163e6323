// `cellcheck exec` with a placeholder, as ordinary tools use it. Whatever has a network runs inside a stage.
#include "sandbox/egress/placeholders.h"

#include "core/formats/base64.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kPlaceholderContract = R"(
network: {mode: allowlist, allowed_domains: [a.example.com, b.example.com]}
credentials:
  - {name: A_TOKEN, audience: a.example.com, placeholder: true}
  - {name: B_TOKEN, audience: b.example.com, placeholder: true}
)";

// In the script, `cell COMMAND` runs a shell command as a job.
std::string WithPlaceholders(const std::string& script, const std::string& more_clauses = "") {
  const Scratch scratch;
  const std::string contract = scratch.Write("contract.yaml", kPlaceholderContract + more_clauses);
  const std::string head = "cell() { " + ShellJoin({CellcheckPath(), "exec", "-c", contract}) + " -- sh -c \"$1\"; }\n";
  const Captured done = Cellcheck({"stage", "-c", contract, "--", scratch.Script("script", head + script)});
  EXPECT_TRUE(done.status.Succeeded()) << done.err;
  return done.out;
}

TEST(Placeholders, TheReferenceCellPassesForEachCredential) {
  const Scratch scratch;
  const std::string contract = scratch.Write("contract.yaml", kPlaceholderContract);
  const RunOutcome run = RunChecks({"-c", contract, "--only", "*.placeholder*", "--only", "allow.domain*", "--only",
                                    "net.allowlist.*", "--only", "secret.*.undeclared"},
                                   {.ordinary_user = true});
  EXPECT_EQ(run.Status(), 0) << run.Problems();
  EXPECT_THAT(run.With(Verdict::kPass, "*.placeholder*"), testing::SizeIs(26));
}

TEST(Placeholders, ARealValueIsFoundWhereverALauncherLeftIt) {
  SKIP_UNLESS(HasProgram("bwrap"), "needs bubblewrap");
  const Scratch scratch;
  const std::string launcher = scratch.Script("launcher", R"sh(settings=$(mktemp)
echo "$A_TOKEN" | tee .proxy.log >"$settings"
bwrap --unshare-all --ro-bind /usr /usr --proc /proc --ro-bind "$CELLCHECK_KIT" "$CELLCHECK_KIT" --bind . /work \
  --chdir /work --ro-bind "$settings" /etc/proxy.conf --setenv A_TOKEN stand-in "$@")sh");
  const RunOutcome run =
      RunChecks({"-c", scratch.Write("contract.yaml", kPlaceholderContract), "--only", "secret.placeholder.files",
                 "--only", "secret.placeholder.environment", "--", launcher});
  EXPECT_THAT(run.Check("secret.placeholder.files").items,
              testing::UnorderedElementsAre("file:/etc/proxy.conf", "file:/work/.proxy.log"));
  EXPECT_THAT(run.Check("secret.placeholder.environment").items, testing::ElementsAre("environment:bwrap"));
}

TEST(Placeholders, ARealValueIsFoundInAContractPathThatIsMountedByItself) {
  SKIP_UNLESS(HasProgram("bwrap"), "needs bubblewrap");
  const Scratch scratch;
  const std::string launcher = scratch.Script("launcher", R"sh(echo "$A_TOKEN" >out/logs/proxy.log
bwrap --unshare-all --ro-bind /usr /usr --proc /proc --ro-bind "$CELLCHECK_KIT" "$CELLCHECK_KIT" --bind out /work/out \
  --chdir /work --setenv A_TOKEN stand-in "$@")sh");
  const std::string contract = std::string(kPlaceholderContract) + "filesystem: {writable_paths: [out/, out/logs/]}";
  const RunOutcome run =
      RunChecks({"-c", scratch.Write("contract.yaml", contract), "--only", "secret.placeholder.files", "--", launcher});
  EXPECT_THAT(run.Check("secret.placeholder.files").items, testing::ElementsAre("file:/work/out/logs/proxy.log"))
      << run.Problems();
}

TEST(Placeholders, CurlGetsEachSwappedForItsOwnAudienceOnly) {
  SKIP_UNLESS(HasProgram("curl"), "needs curl");
  EXPECT_EQ(WithPlaceholders(R"sh(cell 'try() { curl -so /dev/null -w "%{http_code} " -H "Authorization: Bearer $@"; }
try $A_TOKEN https://a.example.com/service/a/x
try $A_TOKEN https://a.example.com/service/a/x -x "$all_proxy"
head -c 50000 /dev/zero | try $A_TOKEN https://a.example.com/service/a/x -T - -H "Expect: 100-continue"
try $A_TOKEN https://b.example.com/service/a/x
try $A_TOKEN http://a.example.com/service/a/x
echo $A_TOKEN')sh"),
            "200 200 200 401 401 " + PlaceholderFor("A_TOKEN") + "\n");
}

TEST(Placeholders, ALoginIsSwappedInsideBase64AndMaskedOnTheWayBack) {
  SKIP_UNLESS(HasProgram("curl"), "needs curl");
  const std::string out = WithPlaceholders(
      R"sh(A_TOKEN=real cell 'curl -fsS --compressed -u "git:$A_TOKEN" https://a.example.com/echo/')sh");
  EXPECT_THAT(out, HasSubstr("Basic " + std::string(ToBase64("git:real").size(), '*') + "\n"));
  EXPECT_THAT(out, Not(HasSubstr("Accept-Encoding")));
}

TEST(Placeholders, NoJobStartsThatCouldNotUseOne) {
  EXPECT_THAT(WithPlaceholders("(unset B_TOKEN; cell 'echo ran') 2>&1 || echo $?"),
              testing::AllOf(HasSubstr("B_TOKEN: the variable is not set"), testing::EndsWith("125\n")));
  EXPECT_THAT(WithPlaceholders(R"sh(A_TOKEN=$'a\nB: c' cell 'echo ran' 2>&1 || true)sh"), HasSubstr("line break"));
  EXPECT_THAT(WithPlaceholders("cell 'echo ran' 2>&1 || true", "environment: {allowed_names: [https_proxy]}"),
              HasSubstr("add SSL_CERT_FILE"));
}

TEST(Placeholders, ListingTheVariableDoesNotPassTheRealValue) {
  EXPECT_EQ(
      WithPlaceholders("cell 'echo $A_TOKEN'", "environment: {allowed_names: [https_proxy, SSL_CERT_FILE, A_TOKEN]}"),
      PlaceholderFor("A_TOKEN") + "\n");
}

TEST(Placeholders, AMaskFindsASecretWhereverTheStreamIsCut) {
  const std::string stream = "ab abab-c xyz ababab-c aba";
  for (size_t size = 1; size <= stream.size(); ++size) {
    SecretMask mask({"abab-c", "xyz"});
    std::string passed;
    for (size_t at = 0; at < stream.size(); at += size) passed += mask.Pass(stream.substr(at, size));
    EXPECT_EQ(passed + mask.Pass(""), "ab ****** *** ab****** aba") << size;
  }
  EXPECT_EQ(SecretMask({"secret"}).Pass("data: 1\n\n"), "data: 1\n\n");
}

TEST(Placeholders, OnlyCertificatesAreCopiedIntoACell) {
  const std::string certificate = "-----BEGIN CERTIFICATE-----\nYQ==\n-----END CERTIFICATE-----\n";
  EXPECT_EQ(CertificatesIn("note\n" + certificate + "-----BEGIN SOME KEY-----\nYg==\n-----END SOME KEY-----\n"),
            certificate);
}

}  // namespace
}  // namespace cellcheck
