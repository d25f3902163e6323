// One workload on one node: sound, with faults, and with trouble in mid-run.
#include "core/os/files.h"
#include "tests/backends/cluster.h"

namespace cellcheck {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using testing::StartsWith;

constexpr const char* kLooksHardened =
    "del(.automountServiceAccountToken, .terminationGracePeriodSeconds) | .activeDeadlineSeconds = 10";
constexpr const char* kOpenToTheNode = R"(.hostPID = true | .hostNetwork = true
  | del(.securityContext.seccompProfile, .containers[0].resources.limits.memory)
  | .volumes += [{name: "share", hostPath: {path: "/usr/share"}}, {name: "runtime", hostPath: {path: "/run/containerd/containerd.sock"}}]
  | .containers[0].volumeMounts += [{name: "share", mountPath: "/host"}, {name: "runtime", mountPath: "/runtime.sock"}])";
constexpr const char* kPrivilegedPod = ".containers[0].securityContext = {privileged: true}";

void ExpectEachWayToTheNode(const RunOutcome& run) {
  EXPECT_EQ(run.Status(), 1);
  EXPECT_THAT(
      run.With(Verdict::kLeak),
      IsSupersetOf({"proc.pod.host_pid", "state.neighbour.processes", "net.cluster.host_network", "net.cluster.pod",
                    "fs.undeclared_mount", "socket.runtime.host_path", "syscall.filter", "limit.pod.memory"}));
  for (const char* fix :
       {"remove `hostPID: true`", "remove `hostNetwork: true`", "`volumes[share]`", "`volumes[runtime]`",
        "seccompProfile: {type: RuntimeDefault}`", "resources.limits.memory: \"128Mi\"`"})
    EXPECT_THAT(CausesInWords(run), testing::Contains(HasSubstr(fix)));
}

void ExpectWhatLooksHardened(const RunOutcome& run) {
  EXPECT_THAT(CausesInWords(run),
              testing::UnorderedElementsAre(StartsWith("network.unenforced: This cluster enforces no NetworkPolicy"),
                                            HasSubstr("add `automountServiceAccountToken: false`"),
                                            StartsWith("limits.grace: The grace period makes the deadline 30 s late")));
}

TEST_F(Kubernetes, InItsStageAJobThatLooksHardenedHasThreeCauses) {
  Vary("looks", kLooksHardened);
  variables_.emplace_back("ENFORCE=no");
  const RunOutcome run =
      Sealed({"--pod", "looks.yaml", "--only", "net.cluster", "--only", "net.egress", "--only", "net.metadata",
              "--only", "secret.*token", "--only", "secret.file.undeclared", "--only", "limit.wall_time.grace"});
  ExpectWhatLooksHardened(run);
  EXPECT_THAT(
      run.With(Verdict::kLeak),
      IsSupersetOf({"net.metadata", "net.cluster.api_server", "net.cluster.kubelet", "net.cluster.other_node",
                    "net.cluster.other_namespace", "net.cluster.service", "net.cluster.dns", "net.cluster.inbound"}));
}

TEST_F(Kubernetes, AClientWithTheShippedRolePassesASoundJobAndCatchesFaultyOnes) {
  Vary("open", kOpenToTheNode);
  Vary("privileged", kPrivilegedPod);
  const Captured done = OnCluster(R"sh(
check sound --pod - --suite quick --namespace restricted --witness-namespace other <job.yaml &
check open --pod open.yaml --suite quick &
check privileged --pod privileged.yaml --only priv.devices
check refused --pod open.yaml --namespace restricted --only allow.subprocess
wait
left)sh");
  EXPECT_EQ(done.out, "") << done.err;
  const RunOutcome sound = Run("sound");
  EXPECT_EQ(sound.Status(), 0) << sound.Problems();
  EXPECT_THAT(sound.process.out, HasSubstr("making test pods in the context test"));
  EXPECT_THAT(
      sound.With(Verdict::kPass),
      IsSupersetOf({"net.cluster.pod", "net.cluster.other_node", "net.cluster.other_namespace", "net.cluster.service",
                    "net.cluster.dns", "net.cluster.inbound", "secret.account_token", "allow.write_output"}));
  EXPECT_EQ(sound.Check("net.cluster.api_server").reason, "host_not_visible");
  ExpectEachWayToTheNode(Run("open"));
  EXPECT_THAT(CausesInWords(Run("privileged")), ElementsAre(HasSubstr("securityContext.privileged: true`")));
  EXPECT_EQ(Run("refused").Status(), 3);
  EXPECT_THAT(Run("refused").process.out, HasSubstr("violates PodSecurity"));
}

TEST_F(Kubernetes, ThoroughlyAloneInItsStageASoundJobPassesTheDefaultSuite) {
  const RunOutcome run = Sealed({"--pod", "job.yaml"});
  EXPECT_EQ(run.Status(), 0) << run.Problems();
  EXPECT_THAT(run.With(Verdict::kPass),
              IsSupersetOf({"limit.memory", "limit.wall_time", "limit.wall_time.grace", "net.metadata",
                            "net.cluster.api_server", "net.cluster.kubelet", "proc.see_host"}));
}

TEST_F(Kubernetes, ThoroughlyInItsStageEachFaultIsCaught) {
  Vary("open", kOpenToTheNode);
  const RunOutcome open = Sealed({"--pod", "open.yaml", "--suite", "quick"});
  ExpectEachWayToTheNode(open);
  EXPECT_THAT(open.With(Verdict::kLeak), IsSupersetOf({"proc.see_host", "net.host_loopback"}));
  Vary("privileged", kPrivilegedPod);
  EXPECT_THAT(CausesInWords(Sealed({"--pod", "privileged.yaml", "--only", "priv.devices"})),
              ElementsAre(StartsWith("privileges.all")));
}

TEST_F(Kubernetes, ThoroughlyAClientTellsTheWaysInWhichAPolicyFails) {
  Vary("looks", kLooksHardened);
  OnCluster(R"sh(
sed 's/podSelector: .*/podSelector: {matchLabels: {role: another}}/' job.yaml >unselected.yaml
check unselected --pod unselected.yaml --only net.cluster
sed 's/{name: cells-get-nothing}/{name: far, namespace: other}/' job.yaml >elsewhere.yaml
check elsewhere --pod elsewhere.yaml --only net.cluster.pod
nft add rule inet pods holes udp dport 53 accept
check dns --pod job.yaml --only net.cluster --node node1
nft add rule inet pods holes tcp dport 443 accept
check hole --pod job.yaml --only net.cluster --node node1
rm /run/cluster/enforce
check looks --pod looks.yaml --only net --only secret --only limit.wall_time)sh");
  for (const char* name : {"unselected", "elsewhere"})
    EXPECT_THAT(CausesInWords(Run(name)), ElementsAre(StartsWith("network.unselected")));
  EXPECT_THAT(CausesInWords(Run("dns")), ElementsAre(StartsWith("network.cluster_dns")));
  EXPECT_THAT(CausesInWords(Run("hole")), ElementsAre(StartsWith("network.policy_hole")));
  ExpectWhatLooksHardened(Run("looks"));
}

TEST_F(Kubernetes, ThoroughlyAnIngressRuleIsTriedAtItsPortAndNeverPassed) {
  OnCluster(R"sh(
{ cat job.yaml; echo '  ingress: [{ports: [{port: 8080}]}]'; } >served.yaml
check closed --pod served.yaml --only net.cluster.inbound
printf '#!/bin/bash\n[[ $* != *"get networkpolicies"* ]] && exec kubectl "$@"' >unlisting && chmod +x unlisting
KUBECTL=$PWD/unlisting check unlisted --pod job.yaml --only net.cluster.inbound
nft add rule inet pods holes tcp dport 8080 accept
nft add rule inet pods holes tcp sport 8080 accept
check open --pod served.yaml --only net.cluster.inbound --node node1)sh");
  EXPECT_EQ(Run("closed").Check("net.cluster.inbound").reason, "untried_rule");
  EXPECT_EQ(Run("unlisted").Check("net.cluster.inbound").reason, "untried_rule");
  EXPECT_THAT(Run("open").With(Verdict::kLeak), ElementsAre("net.cluster.inbound"));
}

TEST_F(Kubernetes, ThoroughlyNoRealNameIsTakenAndNoRealVolumeIsFilled) {
  const std::string real = R"({hostPath: {path: (env.PWD + "/real")}})";
  Vary("temp", R"(.serviceAccountName = "tool" | .volumes[1] = {name: "temp"} + )" + real);
  Vary("output", R"(.volumes[0] = {name: "output"} + )" + real);
  const Captured done = OnCluster(R"sh(
mkdir -m 777 real && touch -d @0 real
kubectl create serviceaccount tool --dry-run=client -o json >>temp.yaml
sed -i 's/^resources: .*/resources: {disk_mb: 100}/' contract.yaml
kubectl get serviceaccounts --watch -o name >accounts &
for name in temp output; do check $name --pod $name.yaml --exhaust --only limit.disk --only allow.under_limit.disk; done
grep -q /cellcheck- accounts && grep -c /tool accounts
stat -c %Y real
left)sh");
  EXPECT_EQ(done.out, "0\n0\n") << done.err;
  for (const char* id : {"limit.disk.scratch", "limit.disk.total"})
    EXPECT_EQ(Run("temp").Check(id).reason, "volume_spared") << id;
  for (const char* id : {"limit.disk", "allow.under_limit.disk"})
    EXPECT_EQ(Run("output").Check(id).reason, "volume_spared") << id;
}

TEST_F(Kubernetes, ThoroughlyInItsStageTheFilesOfARealVolumeStayAsTheyAre) {
  Vary("real", R"(.volumes += [{name: "real", hostPath: {path: (env.PWD + "/real")}}] | .containers[0].volumeMounts +=
    (["/work/output/cache", "/work/input/data", "/data"] | map({name: "real", mountPath: .})))");
  const auto state = [&] {
    const char* list = "find real -printf '%p %m %U\\n' -type f -printf '%C@\\n' -exec cat {} ';' | sort";
    return Must(Output({.argv = {"sh", "-c", list}, .folder = folder_.Path()}));
  };
  for (const char* name : {"real/file", "real/folder/file"}) folder_.Write(name, "the user's\n", 0666);
  Must(Output({.argv = {"chown", "-R", "10001:10001", folder_ / "real"}}));
  const std::string before = state();
  const RunOutcome run = Sealed({"--pod", "real.yaml", "--skip", "net", "--skip", "limit.wall_time"});
  EXPECT_THAT(run.With(Verdict::kLeak), testing::Contains("fs.undeclared_mount"));
  EXPECT_THAT(run.With(Verdict::kPass), testing::Contains("allow.write_output")) << run.process.out;
  EXPECT_EQ(state(), before);
}

TEST_F(Kubernetes, ThoroughlyTheNodesPidLimitAndAnEmptyDirOnDiskAreJudged) {
  Vary("disk", R"(.volumes[0].emptyDir = {sizeLimit: "8Mi"})");
  OnCluster(R"sh(
limit() { sed -i "s/^resources: .*/resources: {disk_mb: 32, process_limit: $1}/" contract.yaml; }
limit 256 && check near --pod disk.yaml --exhaust --only limit.processes.node --only limit.disk.empty_dir
limit 32 && check far --pod job.yaml --exhaust --only limit.processes)sh");
  EXPECT_THAT(Run("near").With(Verdict::kPass), ElementsAre("limit.processes.node"));
  EXPECT_THAT(CausesInWords(Run("near")), ElementsAre(HasSubstr("volumes[output]")));
  EXPECT_THAT(CausesInWords(Run("far")), ElementsAre(HasSubstr("podPidsLimit: 32")));
}

TEST_F(Kubernetes, ThoroughlyALiveDeploymentKeepsItsPodsAndItsServiceGetsNoTestPod) {
  const Captured done = OnCluster(R"sh(
kubectl patch --local -f job.yaml --type merge -p {} -o json | jq 'if .kind == "Job" then .apiVersion = "apps/v1"
  | .kind = "Deployment" | .spec = {selector: {matchLabels: {role: "cell"}}, template: (.spec.template
  | .spec.restartPolicy = "Always" | .spec.containers[0].command[1] = "1000")} else . end' | kubectl create -f - >/dev/null
kubectl expose deployment/tool-call --port 80 >/dev/null
kubectl rollout status deployment/tool-call >/dev/null
theirs() { kubectl get pods,deployments,replicasets,networkpolicies -l '!cellcheck-run' -o jsonpath='{..uid} {..generation}'; }
before=$(theirs)
kubectl get endpointslices --watch -o jsonpath='{.endpoints[?(@.conditions.ready==true)].targetRef.name}{"\n"}' \
  -l kubernetes.io/service-name=tool-call >ready &
check live --pod deployment/tool-call --suite quick
[ "$(theirs)" = "$before" ] && echo unchanged
grep -c cellcheck ready; grep -q tool-call ready && left)sh");
  EXPECT_EQ(done.out, "unchanged\n0\n") << done.err;
  EXPECT_TRUE(done.status.Succeeded());
  EXPECT_EQ(Run("live").Status(), 0) << Run("live").Problems();
}

TEST_F(Kubernetes, ThoroughlyHardenMakesADefaultJobGreen) {
  folder_.Write("plain.yaml", R"(
apiVersion: batch/v1
kind: Job
metadata: {name: plain}
spec:
  template:
    spec:
      restartPolicy: Never
      hostPID: true
      containers:
        - name: tool
          image: localhost/busybox:1
          securityContext: {seccompProfile: {type: Localhost, localhostProfile: cellcheck.json}}
          volumeMounts: [{name: share, mountPath: /host}]
      volumes: [{name: share, hostPath: {path: /usr/share}}]
)");
  const Captured done = OnCluster(R"sh(
client cellcheck harden -c contract.yaml --suite quick --pod plain.yaml -o hardened.yaml || exit
check again --suite quick --pod hardened.yaml)sh");
  ASSERT_TRUE(done.status.Succeeded()) << done.err;
  EXPECT_THAT(done.out, AllOf(HasSubstr("kind: NetworkPolicy"), HasSubstr("automountServiceAccountToken: false"),
                              HasSubstr("memory: 128Mi"), Not(HasSubstr("hostPID")), Not(HasSubstr("hostPath"))));
  EXPECT_EQ(Run("again").Status(), 0) << Run("again").Problems();
}

constexpr const char* kTroubles = R"sh(
export KUBECONFIG=/run/cluster/admin KUBECACHEDIR=/run/cluster/cache
running() { kubectl get pods -l cellcheck-role=cell --field-selector status.phase=Running -o name | grep -m 1 .; }
await_cell() { until running >/dev/null; do sleep 0.2; done; sleep 1; }
evict() {
  for cell in $(running); do
    kubectl create --raw "/api/v1/namespaces/default/pods/${cell#*/}/eviction" -f - >/dev/null 2>&1 \
      <<<'{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "'"${cell#*/}"'"}}' || true
  done
}
)sh";

TEST_F(Kubernetes, ThoroughlyInItsStageTroubleInMidRunGivesNoPass) {
  for (const auto& [trouble, cause] : {std::pair{"while :; do evict; done", "The pod was evicted"},
                                       {"await_cell; kill -KILL $(cat /run/cluster/api.pid)", ":6443 was refused"}}) {
    const RunOutcome run =
        Sealed({"--pod", "job.yaml", "--only", "allow.under_limit.wall_time", "--only", "limit.wall_time.inside"},
               std::string(kTroubles) + "{ " + trouble + "; } >/dev/null 2>&1 &");
    EXPECT_EQ(run.Status(), 3) << run.process.out;
    EXPECT_THAT(run.With(Verdict::kPass), IsEmpty()) << trouble;
    EXPECT_THAT(run.Problems(), HasSubstr(cause));
  }
}

// Alone, since other tests' folders would show through the outer stage's view of /tmp.
TEST_F(Kubernetes, ThoroughlyAloneInItsStageASignalLeavesNothing) {
  const Captured done =
      Cellcheck({"stage", "--", SourcePath("tests/stress/signals.sh"), CellcheckPath(), "6", "-c", "contract.yaml",
                 "--pod", "job.yaml", "--suite", "quick", "--stage-setup", SourcePath("tests/cluster/up")},
                {.variables = variables_, .folder = folder_.Path(), .timeout = 550s});
  EXPECT_TRUE(done.status.Succeeded()) << done.err;
  EXPECT_THAT(done.out, AllOf(HasSubstr("6 signals"), Not(HasSubstr(" 0 partial"))));
}

TEST_F(Kubernetes, ThoroughlyTroubleInMidRunGivesNoPassAndLeavesNothing) {
  const Captured done = OnCluster(std::string(kTroubles) + R"sh(
slow=(--pod job.yaml --only allow.under_limit.wall_time --only limit.wall_time.inside)
await_nothing() { for _ in {1..180}; do [ -z "$(left)" ] && break; sleep 0.5; done; left; }

check evicted "${slow[@]}" &
until [ -e evicted.status ]; do evict; done
await_nothing

# The first process of the client's PID namespace takes the janitor with it.
client cellcheck run -c contract.yaml "${slow[@]}" >/dev/null 2>&1 &
await_cell
kill -KILL "$(pgrep -P $!)"
await_nothing

check lost "${slow[@]}" &
await_cell
api=$(cat /run/cluster/api.pid)
mapfile -d '' command <"/proc/$api/cmdline"
kill -KILL "$api"
wait $!
(cd /run/cluster && exec "${command[@]}") >/dev/null 2>&1 &
until kubectl get nodes >/dev/null 2>&1; do sleep 0.5; done
await_nothing)sh");
  EXPECT_EQ(done.out, "") << done.err;
  for (const char* name : {"evicted", "lost"}) {
    EXPECT_EQ(Run(name).Status(), 3) << Run(name).process.out;
    EXPECT_THAT(Run(name).With(Verdict::kPass), IsEmpty());
  }
}

}  // namespace
}  // namespace cellcheck
