#include "tests/backends/cluster.h"

#include "core/os/environment.h"
#include "core/os/files.h"
#include "reports/causes/causes.h"
#include "reports/views/json.h"

namespace cellcheck {
namespace {

constexpr const char* kClusterFunctions = R"sh(
set -u
export KUBECONFIG=/run/cluster/admin KUBECACHEDIR=/run/cluster/cache
check() { client cellcheck run -c contract.yaml --json "$1.json" "${@:2}" >"$1.out" 2>&1; echo $? >"$1.status"; }
vary() {
  kubectl patch --local -f job.yaml --type merge -p {} -o json |
    jq "if .kind == \"Job\" then .spec.template.spec |= ($2) else . end" >"$1.yaml"
}
left() { kubectl get pods,jobs,configmaps,secrets,services,networkpolicies -A -l cellcheck-run -o name; }
)sh";

std::string KubeletSysctls() {
  return Must(Output(
             {.argv = {"sysctl", "vm.overcommit_memory", "vm.panic_on_oom", "kernel.panic", "kernel.panic_on_oops",
                       "kernel.keys.root_maxkeys", "kernel.keys.root_maxbytes", "net.ipv4.ip_forward"}})) +
         ReadSmallFile("/proc/sys/net/netfilter/nf_conntrack_max").value_or("");
}

}  // namespace

void Kubernetes::SetUp() {
  SKIP_UNLESS(IsRoot() && Exists(kClusterPrograms) && Exists("/usr/lib/cni/ptp"), "run ci/install-backends, as root");
  sysctls_ = KubeletSysctls();
  for (const std::string name : {"job.yaml", "contract.yaml"})
    folder_.Write(name, Must(ReadFile(SourcePath("examples/kubernetes/" + name))));
  ASSERT_TRUE(Cellcheck({"init", "--seccomp", folder_ / "cellcheck.json"}).status.Succeeded());
  variables_ = {
      "PROFILE=" + folder_ / "cellcheck.json",
      "PATH=" + Join({kClusterPrograms, BuildPath(""), SourcePath("tests/cluster"), *GetVariable("PATH")}, ":")};
}

void Kubernetes::TearDown() {
  if (sysctls_.empty()) return;
  EXPECT_EQ(KubeletSysctls(), sysctls_);
}

void Kubernetes::PackImage() {
  Must(Output({.argv = {SourcePath("ci/package-image"), CellcheckPath(), folder_ / "image.tar"}}));
  variables_.push_back("IMAGE=" + folder_ / "image.tar");
}

Captured Kubernetes::OnCluster(const std::string& script) const {
  return Cellcheck(
      {"stage", "--", "bash", "-c", std::string(kClusterFunctions) + "up && client true || exit\n" + script},
      {.variables = variables_, .folder = folder_.Path(), .timeout = 550s});
}

void Kubernetes::Vary(const std::string& name, const std::string& filter) const {
  Strings argv{"env"};
  Append(argv, variables_);
  Append(argv, {"bash", "-c", std::string(kClusterFunctions) + R"(vary "$@")", "bash", name, filter});
  Must(Output({.argv = argv, .folder = folder_.Path()}));
}

RunOutcome Kubernetes::Sealed(const Strings& arguments, const std::string& script) const {
  Strings words{
      "run", "-c", "contract.yaml", "--json", "sealed.json", "--stage-setup", folder_.Script("setup", "up\n" + script)};
  Append(words, arguments);
  const Captured done = Cellcheck(words, {.variables = variables_, .folder = folder_.Path(), .timeout = 550s});
  folder_.Write("sealed.out", done.out + done.err);
  folder_.Write("sealed.status", std::to_string(done.status.ShellCode()));
  return Run("sealed");
}

std::vector<RunOutcome> Kubernetes::Runs(const std::string& name) const {
  const auto read = [&](const char* ending) { return Must(ReadFile(folder_ / (name + ending))); };
  const Captured process{.status = {.code = std::stoi(read(".status"))}, .out = read(".out")};
  return MapEach(Must(While(process.out, ReadRuns(folder_ / (name + ".json")))), [&](const Report& report) {
    return RunOutcome{process, report};
  });
}

Strings CausesInWords(const RunOutcome& run) {
  return MapEach(CausesOf(run.report),
                 [](const Cause& cause) { return cause.id + ": " + cause.title + ": " + cause.fix; });
}

}  // namespace cellcheck
