// How a template becomes a test pod, and which of the objects beside it apply.
#include "adapters/pod/companions.h"
#include "adapters/pod/policies.h"
#include "adapters/pod/test_pod.h"
#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "tests/backends/cluster.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class PodTemplate : public testing::Test {
 protected:
  void SetUp() override {
    const std::string kubectl = std::string(kClusterPrograms) + "/kubectl";
    SKIP_UNLESS(Exists(kubectl), "run ci/install-backends");
    ASSERT_EQ(setenv("KUBECTL", kubectl.c_str(), 1), 0);
  }
  void TearDown() override { unsetenv("KUBECTL"); }

  static Manifest Load(const std::string& text) { return Must(LoadManifest({.source = "given.yaml", .text = text})); }

  void Make(const std::string& text) {
    const TestPod made(Load(text), contract_, "run", {});
    spec_ = made.For("/kit", {}, false)["spec"];
    gaps_ = "";
    for (const auto& [clause, gap, remedy] : made.Untested()) gaps_ += gap + "\n";
  }

  // Its kind, as the container with this index has it.
  std::string VolumeAt(const std::string& target, size_t container = 1) const {
    for (const Json& mount : spec_["containers"][container]["volumeMounts"]) {
      Json volume = VolumeNamed(spec_, TextOf(mount["name"]));
      if (TargetOfMount(mount) == target && volume.erase("name") == 1) return KeysOf(volume).at(0);
    }
    return "none";
  }

  const Contract contract_ = Must(ParseContract("filesystem: {readonly_inputs: [in/], writable_paths: [out/]}", "c"));
  Json spec_;
  std::string gaps_;
};

constexpr const char* kPodHead = "apiVersion: v1\nkind: Pod\nmetadata: {name: a, namespace: jobs}\nspec:\n";

TEST_F(PodTemplate, OnlyARealVolumeThatHoldsAContractPathGetsAStandIn) {
  Make(std::string(kPodHead) + R"(
  containers:
    - name: a
      volumeMounts:
        - {name: claim, mountPath: /work/in, readOnly: true}
        - {name: key, mountPath: /work/in/key}
        - {name: own, mountPath: /work/out}
        - {name: claim, mountPath: /work/out/cache}
  volumes: [{name: claim, persistentVolumeClaim: {}}, {name: key, secret: {}}, {name: own, ephemeral: {}}])");
  EXPECT_EQ(VolumeAt("/work/in"), "emptyDir");
  EXPECT_EQ(VolumeAt("/work/in/key"), "secret");
  EXPECT_THAT(spec_["containers"][0]["volumeMounts"],
              testing::Contains(Json{{"mountPath", "/work/in/key"}, {"name", "key"}, {"readOnly", true}}));
  EXPECT_EQ(VolumeAt("/work/out/cache"), "persistentVolumeClaim");
  EXPECT_EQ(VolumeAt("/work/out/cache", 0), "none");
  EXPECT_EQ(VolumeAt("/work/out"), "ephemeral");
  EXPECT_THAT(gaps_, HasSubstr("stood in for the volume claim"));
}

TEST_F(PodTemplate, WhatCellcheckSuppliesIsAGapInCoverage) {
  Make(R"(
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: a}
spec:
  volumeClaimTemplates: [{metadata: {name: state}}]
  template: {spec: {containers: [{name: a, volumeMounts: [{name: state, mountPath: /state}]}]}})");
  EXPECT_EQ(VolumeAt("/state"), "emptyDir");
  EXPECT_THAT(gaps_, HasSubstr("stood in for the volume state"));
  EXPECT_THAT(gaps_, HasSubstr("no volume for in/"));
}

TEST_F(PodTemplate, NoContainerHasAPortOnTheNodeAndAControlRunsNoneOfTheUsers) {
  const TestPod made(Load(std::string(kPodHead) + R"(
  initContainers: [{name: sidecar, restartPolicy: Always, ports: [{containerPort: 80, hostPort: 80}]}]
  containers: [{name: a, ports: [{containerPort: 81, hostPort: 81}]}])"),
                     contract_, "run", {});
  EXPECT_THAT(made.For("/kit", {}, false).dump(),
              testing::AllOf(HasSubstr("sidecar"), testing::Not(HasSubstr("hostPort"))));
  EXPECT_THAT(made.For("/kit", {}, true).dump(), testing::Not(HasSubstr("sidecar")));
}

TEST_F(PodTemplate, ATokenThatTheApiWouldNotAddAgainStays) {
  const std::string pod = std::string(kPodHead) + R"(
  containers: [{name: a, volumeMounts: [{name: kube-api-access-x, mountPath: /token}, {mountPath: /work}]}]
  volumes: [{name: kube-api-access-x, projected: {}}])";
  Make(pod);
  EXPECT_EQ(VolumeAt("/token"), "none");
  Make(pod + "\n  automountServiceAccountToken: false");
  EXPECT_EQ(VolumeAt("/token"), "projected");
}

TEST_F(PodTemplate, OnlyTheStandardPoliciesOfItsNamespaceApply) {
  const auto policy = [](const std::string& group, const std::string& metadata) {
    return "\n---\n{apiVersion: " + group + "/v1, kind: NetworkPolicy, metadata: {" + metadata + "}}";
  };
  const Manifest manifest =
      Load(std::string(kPodHead) + "  containers: [{name: a}]" + policy("networking.k8s.io", "name: own") +
           policy("projectcalico.org", "name: calico") + policy("networking.k8s.io", "name: far, namespace: other"));
  EXPECT_THAT(MapEach(PoliciesIn(manifest), NameIn), ElementsAre("own"));
}

TEST_F(PodTemplate, SeveralObjectsArePrintedSoThatTheyReadBack) {
  const std::vector<Json> objects = Load(Must(ReadFile(SourcePath("examples/kubernetes/job.yaml")))).objects;
  ASSERT_EQ(objects.size(), 2);
  EXPECT_EQ(Must(ObjectsInManifest(Must(ManifestOfObjects(objects)))), objects);
}

TEST_F(PodTemplate, TheAdmittedPortIsATcpPortThatIsOpenToAll) {
  const Json rules = Json::parse(R"([{"from": [{"podSelector": {}}], "ports": [{"port": 1}]},
                                     {"ports": [{"port": 2, "protocol": "UDP"}, {"port": "web"}]}])");
  const Json container = Json::parse(R"({"ports": [{"name": "web", "containerPort": 3}]})");
  EXPECT_EQ(AdmittedPort({rules.begin(), rules.end()}, container), 3);
  EXPECT_EQ(AdmittedPort({}, container), std::nullopt);
}

}  // namespace
}  // namespace cellcheck
