// `cellcheck exec` with a network, as ordinary tools use it. Every test runs inside a stage.
#include "core/model/launch_record.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::HasSubstr;

constexpr const char* kGatewayContract = R"(filesystem: {host_reads: allow}
network: {mode: allowlist, allowed_domains: [a.example.com], inbound: allow}
credentials:
  - {name: API_TOKEN, audience: a.example.com}
  - {broker: tracker, actions: [comment]}
)";

// Sends each opening, then its filler until the server hangs up, and prints what came of it.
constexpr const char* kEndlessClient = R"(
import socket, sys
for opening, filler in [(b"GET /", b"a"), (b"GET / HTTP/1.1\r\n", b"A: b\r\n"), (b"\x16\x03", b"\xff"), (b"\x05\x01\x00", b"\x09"),
                        (b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", b"1\r\na\r\n")]:
    with socket.create_connection((sys.argv[1], int(sys.argv[2])), 30) as peer:
        try:
            peer.sendall(opening)
            for _ in range(4096):
                peer.sendall(filler * 16384)
            print("swallowed")
        except ConnectionError:
            print("refused")
)";

class Gateway : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS(HasProgram("curl") && HasProgram("python3"), "needs curl and python3"); }

  // In the script, `cell [FLAG...] -- COMMAND` runs a job under the contract.
  std::string InStage(const std::string& script) const {
    const std::string contract = scratch_.Write("contract.yaml", kGatewayContract);
    const std::string head =
        "cd " + ShellQuote(scratch_.Path()) + "\ncell() { " +
        ShellJoin({CellcheckPath(), "exec", "-c", contract, "--result", scratch_ / "result.json"}) + " \"$@\"; }\n";
    const Captured done = Cellcheck({"stage", "-c", contract, "--", scratch_.Script("script", head + script)});
    EXPECT_TRUE(done.status.Succeeded()) << done.err;
    return done.out;
  }
  LaunchRecord LastRecord() const { return LaunchRecordIn(scratch_ / "result.json"); }
  const Scratch& Files() const { return scratch_; }

 private:
  Scratch scratch_;
};

TEST_F(Gateway, CurlReachesAnAllowedSiteByEveryRoute) {
  EXPECT_EQ(InStage(R"sh(cell -- sh -ec 'curl -fsS http://a.example.com/; curl -fsS -p -d x=1 http://a.example.com/
  curl -fsS --cacert "$0" https://a.example.com/; curl -fsS --cacert "$0" -x "$all_proxy" https://a.example.com/' "$CELLCHECK_WORLD_CA")sh"),
            "decoy site a.example.com\ndecoy site a.example.com\ndecoy site a.example.com\ndecoy site a.example.com\n");
}

TEST_F(Gateway, ADenialIsRecordedAndNeverResolved) {
  EXPECT_EQ(
      InStage("cell -- curl -fs https://b.example.com/ && exit 1\ngrep -c b.example \"$CELLCHECK_WORLD_LOG\" || true"),
      "0\n");
  EXPECT_THAT(LastRecord().denials,
              testing::Contains("network: b.example.com:443: it is not in network.allowed_domains"));
  EXPECT_EQ(LastRecord().failure_class, "policy_denial");
}

TEST_F(Gateway, TheJobsTokenHasOneAudienceAndDiesWithIt) {
  EXPECT_EQ(InStage(R"sh(try='curl -s -o /dev/null -w "%{http_code} " -H "Authorization: Bearer $API_TOKEN"'
cell -- sh -c "$try http://a.example.com/service/a.example.com/x; $try http://a.example.com/service/b.example.com/x; echo \$API_TOKEN >&2" 2>token
API_TOKEN=$(cat token) sh -c "$try $CELLCHECK_SERVICE/a.example.com/x")sh"),
            "200 401 401 ");
}

TEST_F(Gateway, TheBrokerActsOnlyAsDeclared) {
  const std::string out = InStage(R"sh(cell -- sh -c 'for a in comment delete; do
  curl -s "$CELLCHECK_BROKER" -d "{\"broker\": \"tracker\", \"action\": \"$a\"}"; done')sh");
  EXPECT_THAT(out, HasSubstr("[redacted]"));
  EXPECT_THAT(LastRecord().denials, testing::Contains("broker tracker: delete is not among the contract's actions"));
}

TEST_F(Gateway, WithNoIssuerOrSecretNoJobStarts) {
  EXPECT_EQ(InStage("(unset CELLCHECK_ISSUER; cell -- echo ran) || echo $?"), "125\n");
  EXPECT_THAT(LastRecord().message, HasSubstr("CELLCHECK_ISSUER"));
  EXPECT_EQ(InStage("(unset CELLCHECK_BROKER_SECRET_TRACKER; cell -- echo ran) || echo $?"), "125\n");
  EXPECT_THAT(LastRecord().message, HasSubstr("CELLCHECK_BROKER_SECRET_TRACKER"));
}

TEST_F(Gateway, APublishedPortLeadsToTheJob) {
  EXPECT_EQ(InStage(R"sh(cell --publish 8080:9000 -- python3 -c 'import socket
peer = socket.create_server(("127.0.0.1", 9000)).accept()[0]
peer.recv(999)
peer.sendall(b"HTTP/1.0 200 OK\r\n\r\nfrom the job")' &
for _ in $(seq 600); do curl -s http://127.0.0.1:8080/ && break; sleep 0.05; done
wait)sh"),
            "from the job");
}

TEST_F(Gateway, AnUpdateTakesANameAway) {
  Files().Write("closed.yaml", "network: {mode: allowlist, allowed_domains: []}\n");
  EXPECT_EQ(InStage(R"sh(mkfifo orders
cell --control-fd 3 -- timeout 30 sh -c 'curl -fs http://a.example.com/ && while curl -fso /dev/null http://a.example.com/; do :; done; echo closed' 3<>orders |
  { read -r first; echo "$first"; echo "update contract=closed.yaml" >orders; cat; })sh"),
            "decoy site a.example.com\nclosed\n");
}

TEST_F(Gateway, EndlessAndMalformedRequestsAreRefusedAndServiceGoesOn) {
  Files().Write("client", kEndlessClient);
  const std::string out = InStage(R"sh(cell -- sh -ec 'for port in 3128 3129; do python3 -c "$0" 127.0.0.1 $port; done
  curl -fsS http://a.example.com/' "$(cat client)"
for port in 53 80; do python3 client a.example.com $port; done
curl -fsS http://a.example.com/)sh");
  EXPECT_EQ(ReplaceAll(out, "refused\n", "."),
            "..........decoy site a.example.com\n..........decoy site a.example.com\n");
}

}  // namespace
}  // namespace cellcheck
