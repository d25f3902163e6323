#include "cli/nodes/node_view.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <cstdlib>

#include "adapters/pod/kubectl.h"
#include "core/net/address.h"
#include "core/os/environment.h"
#include "core/os/files.h"

namespace cellcheck {

Status SeeNodeFiles() {
  const std::optional<std::string> server = GetVariable("KUBERNETES_SERVICE_HOST");
  if (!server) return Fail("this is not a pod");
  // The pod's mounts last as long as their namespace is held.
  static const Result<Fd> own_namespace = Open("/proc/self/ns/mnt", O_RDONLY);
  static const Result<Fd> own_root = Open("/", O_PATH | O_DIRECTORY);
  if (!own_namespace || !own_root) return Fail("the pod's own root cannot be held open");
  const std::string root = fmt::format("/proc/{}/fd/{}", getpid(), own_root->Get());
  const std::string account = root + "/var/run/secrets/kubernetes.io/serviceaccount/";
  const auto port =
      static_cast<uint16_t>(ParseInteger(GetVariable("KUBERNETES_SERVICE_PORT").value_or("")).value_or(443));
  const auto only = [](const char* key, const Json& value) { return Json::array({{{"name", "pod"}, {key, value}}}); };
  const Json config{{"current-context", "pod"},
                    {"contexts", only("context", {{"cluster", "pod"}, {"user", "pod"}})},
                    {"clusters", only("cluster", {{"server", "https://" + HostAndPort(*server, port)},
                                                  {"certificate-authority", account + "ca.crt"}})},
                    {"users", only("user", {{"tokenFile", account + "token"}})}};
  TRY(CreateFile("/tmp/kubeconfig", config.dump()));
  setenv("KUBECTL", (root + TRY(FindKubectl())).c_str(), 1);
  setenv("KUBECONFIG", (root + "/tmp/kubeconfig").c_str(), 1);
  setenv("KUBECACHEDIR", (root + "/tmp/cache").c_str(), 1);
  setenv("HOME", "/root", 1);
  const Fd node = TRY(Open("/proc/1/ns/mnt", O_RDONLY));
  return setns(node.Get(), CLONE_NEWNS) == 0 ? Status{} : FailErrno("entering", "the node's mount namespace");
}

}  // namespace cellcheck
