// What `init` and `run` make of manifests, with no cluster.
#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "tests/backends/cluster.h"

namespace cellcheck {
namespace {

using testing::HasSubstr;

class Manifests : public Kubernetes {
 protected:
  Captured Call(const Strings& arguments) const {
    Strings variables = variables_;
    variables.emplace_back("KUBECONFIG=/dev/null");
    return Cellcheck(arguments, {.variables = variables, .folder = folder_.Path(), .in_outer_stage = true});
  }
  Captured Derive(const std::string& text, const Strings& more = {}) const {
    Strings arguments{"init", "-o", "-", "--from", folder_.Write("given.yaml", text)};
    Append(arguments, more);
    return Call(arguments);
  }
};

constexpr const char* kSandboxTemplate = R"(apiVersion: extensions.agents.x-k8s.io/v1alpha1
kind: SandboxTemplate
metadata: {name: python}
spec:
  networkPolicy: {egress: [{ports: [{port: 443}]}]}
  podTemplate:
    spec:
      runtimeClassName: gvisor
      containers:
        - {name: proxy, image: proxy}
        - name: tool
          image: python
          securityContext: {runAsUser: 7}
          resources: {limits: {cpu: 0.25, memory: 1G}}
          env: [{name: KEY, valueFrom: {secretKeyRef: {name: a, key: b}}}]
          volumeMounts: [{name: node, mountPath: /node}, {name: data, mountPath: /work/data, readOnly: true}]
      volumes: [{name: node, hostPath: {path: /}}, {name: data, emptyDir: {}}]
)";

TEST_F(Manifests, AContractTakesTheGrantsAndLimitsAndNamesEachRuleThatItLeaves) {
  EXPECT_THAT(Derive(kSandboxTemplate).err, HasSubstr("python/proxy, python/tool"));
  const Captured derived = Derive(kSandboxTemplate, {"--container", "tool"});
  const Contract contract = Must(ParseContract(derived.out, derived.err));
  EXPECT_EQ(contract.identity.uid, 7);
  EXPECT_EQ(contract.resources.cpu_millis, 250);
  EXPECT_EQ(contract.resources.memory_mb, 954);
  EXPECT_EQ(contract.filesystem.readonly_inputs.at(0).Text(), "data/");
  for (const char* named : {"volume node", "variable KEY", "egress rules", "RuntimeClass gvisor"})
    EXPECT_THAT(derived.err, HasSubstr(named));
}

TEST_F(Manifests, ATemplateWhosePolicyIsUnmanagedHasNone) {
  const std::string unmanaged =
      ReplaceAll(kSandboxTemplate, "  podTemplate:", "  networkPolicyManagement: Unmanaged\n  podTemplate:");
  const Captured derived = Derive(unmanaged, {"--container", "tool"});
  ASSERT_TRUE(derived.status.Succeeded()) << derived.err;
  EXPECT_THAT(derived.err, testing::Not(HasSubstr("egress rules")));
}

TEST_F(Manifests, OneAsPeopleSaveItGivesTheSameContract) {
  const std::string clean = Must(ReadFile(folder_ / "job.yaml"));
  const std::string expected = Derive(clean).out;
  ASSERT_THAT(expected, HasSubstr("wall_time_seconds: 10"));
  for (const std::string& saved : {"\xEF\xBB\xBF" + clean, ReplaceAll(clean, "\n", "\r\n"),
                                   "---\n# Source: chart/empty.yaml\n---\n" + clean + "---\n"})
    EXPECT_EQ(Derive(saved).out, expected) << saved;
}

TEST_F(Manifests, BadInputIsRefusedBeforeAnyClusterIsAsked) {
  const std::string pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: ";
  for (const auto& [text, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"", "is empty"},
           {"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n", "has no Pod"},
           {pod + "{containers: []}", "has no container"},
           {pod + "{containers: [{name: a, env: 3}]}", "`env` must be a list"},
           {pod + "{containers: [", "bad.yaml"}}) {
    const Captured done = Call({"run", "--pod", folder_.Write("bad.yaml", text)});
    EXPECT_EQ(done.status.code, 2) << text;
    EXPECT_THAT(done.err, HasSubstr(complaint));
  }
  EXPECT_THAT(Call({"run", "--pod", "jobz/missing"}).err, HasSubstr("No such file"));
  EXPECT_THAT(Call({"run", "--pod", "job.yaml", "--node-agent"}).err, HasSubstr("need --every-node"));
  EXPECT_THAT(Call({"harden", "--pod", "job.yaml", "--max-cells", "9"}).err, HasSubstr("cannot go with harden"));
  EXPECT_THAT(Call({"run", "--pod", "job.yaml", "--every-node", "--node-agent", "--max-cells", "9"}).err,
              HasSubstr("cannot go with --node-agent"));
  EXPECT_THAT(Call({"harden", "--pod", "job.yaml", "--output", "new.yaml", "--json", "new.yaml"}).err,
              HasSubstr("would replace new.yaml"));
  EXPECT_THAT(Call({"run", "--pod", "job.yaml", "--json", "job.yaml"}).err, HasSubstr("job.yaml"));
  EXPECT_THAT(Must(ReadFile(folder_ / "job.yaml")), HasSubstr("kind: Job"));
}

}  // namespace
}  // namespace cellcheck
