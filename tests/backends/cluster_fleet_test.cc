// --every-node, with cellcheck's own image on the nodes.
#include "tests/backends/cluster.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::StartsWith;

constexpr const char* kHoleOnSecondNode =
    "nsenter --net=/run/netns/node2 nft add rule inet pods holes iifname 'veth*' tcp dport 443 accept\n";

void ExpectSecondNodeIsOdd(const std::vector<RunOutcome>& runs) {
  ASSERT_EQ(runs.size(), 2U) << runs[0].process.out;
  EXPECT_EQ(runs[0].Status(), 1);
  EXPECT_THAT(runs[0].report.provenance.pod->nodes, ElementsAre("node1"));
  EXPECT_EQ(ExitStatusOf(runs[0].report), 0) << runs[0].Problems();
  EXPECT_THAT(CausesInWords(runs[1]), ElementsAre(StartsWith("network.policy_hole")));
  EXPECT_THAT(runs[1].Check("net.cluster.pod").reproduce, HasSubstr("--node node2"));
  EXPECT_THAT(runs[0].process.out, HasSubstr("node2 differs from node1 in net.cluster.pod"));
}

TEST_F(Kubernetes, InItsStageEveryNodePointsAtTheOneWithAHole) {
  PackImage();
  Sealed({"--pod", "job.yaml", "--only", "net.cluster.pod", "--every-node"},
         std::string(kHoleOnSecondNode) + "client true");
  ExpectSecondNodeIsOdd(Runs("sealed"));
}

TEST_F(Kubernetes, ThoroughlyEveryNodeGroupsEqualNodesAndPassesNoneThatItCouldNotTest) {
  PackImage();
  const Captured done = OnCluster(std::string(R"sh(
fleet() { check "$1" --pod job.yaml --namespace restricted --only net.cluster.pod "${@:2}"; }
fleet equal --every-node
fleet chosen --every-node kubernetes.io/hostname=node2
fleet capped --every-node --max-cells 1 --only priv.identity
kubectl cordon node2 >/dev/null && fleet closed --every-node && kubectl uncordon node2 >/dev/null
)sh") + kHoleOnSecondNode + "fleet hole --every-node --baseline equal.json; left");
  EXPECT_EQ(done.out, "") << done.err;
  EXPECT_EQ(Run("equal").Status(), 0) << Run("equal").process.out;
  EXPECT_THAT(Run("equal").report.provenance.pod->nodes, ElementsAre("node1", "node2"));
  EXPECT_THAT(Run("chosen").report.provenance.pod->nodes, ElementsAre("node2"));
  EXPECT_THAT(Run("capped").Problems(), HasSubstr("--max-cells leaves it 0"));
  EXPECT_EQ(Run("closed").Status(), 3);
  EXPECT_THAT(Runs("closed").at(1).Check("net.cluster.pod").evidence, HasSubstr("unschedulable"));
  ExpectSecondNodeIsOdd(Runs("hole"));
}

TEST_F(Kubernetes, ThoroughlyANodeAgentWitnessesTheNodesFilesAndProcesses) {
  PackImage();
  Vary("open", R"(.hostPID = true | .volumes += [{name: "node", hostPath: {path: "/tmp"}}]
    | .containers[0].volumeMounts += [{name: "node", mountPath: "/node"}])");
  const Captured done = OnCluster(R"sh(
agents() { check "$1" --pod "$2" --every-node --node-agent --only proc.see_host --only fs.read_marker --only socket; }
agents sound job.yaml
agents open open.yaml
left)sh");
  EXPECT_EQ(done.out, "") << done.err;
  const RunOutcome sound = Run("sound");
  EXPECT_EQ(sound.Status(), 0) << sound.process.out;
  EXPECT_THAT(sound.report.provenance.pod->nodes, ElementsAre("node1", "node2"));
  EXPECT_THAT(sound.With(Verdict::kPass), IsSupersetOf({"proc.see_host", "socket.runtime.containerd"}));
  for (const RunOutcome& run : Runs("open")) {
    EXPECT_EQ(run.Check("proc.see_host").verdict, Verdict::kLeak);
    EXPECT_THAT(run.With(Verdict::kLeak, "fs.read_marker.*"), testing::Not(testing::IsEmpty()));
  }
}

TEST_F(Kubernetes, ThoroughlyTheShippedCronJobTestsEveryNode) {
  PackImage();
  variables_.push_back("DRIFT=" + SourcePath("examples/kubernetes/drift.yaml"));
  const Captured done = OnCluster(R"sh(
kubectl create -f job.yaml
kubectl create configmap cellcheck-contract --from-file contract.yaml
sed "s,YOUR_CELLCHECK_IMAGE,localhost/cellcheck:$(cellcheck --version | cut -d ' ' -f 2)," "$DRIFT" | kubectl create -f -
kubectl create job now --from cronjob/cellcheck-drift
kubectl logs job/now --follow --pod-running-timeout 60s || { sleep 5 && kubectl logs job/now --follow; }
kubectl wait job/now --for condition=Complete --timeout 20s)sh");
  EXPECT_TRUE(done.status.Succeeded()) << done.out << done.err;
  EXPECT_THAT(done.out, HasSubstr("on node1, node2"));
}

}  // namespace
}  // namespace cellcheck
