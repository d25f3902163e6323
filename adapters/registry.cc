#include "adapters/registry.h"

#include "adapters/agents/agent.h"
#include "adapters/builtin/backend.h"
#include "adapters/compose/compose.h"
#include "adapters/devcontainer/devcontainer.h"
#include "adapters/driver/driver.h"
#include "adapters/launcher.h"
#include "adapters/like/like.h"
#include "adapters/none.h"
#include "adapters/pod/pod.h"
#include "adapters/wrap/wrap.h"

namespace cellcheck {

// Only this table names the products, so their adapters have no headers.
// NOLINTBEGIN(readability-redundant-declaration): a unity batch may have their definitions first
std::unique_ptr<Backend> MakeBwrapBackend();
std::unique_ptr<Backend> MakeCodexBackend();
std::unique_ptr<Backend> MakeDockerBackend();
std::unique_ptr<Backend> MakePodmanBackend();
std::unique_ptr<Backend> MakeFirejailBackend();
std::unique_ptr<Backend> MakeRuncBackend();
std::unique_ptr<Backend> MakeCrunBackend();
std::unique_ptr<Backend> MakeGvisorBackend();
std::unique_ptr<Backend> MakeNspawnBackend();
std::unique_ptr<Backend> MakeSrtBackend();
std::unique_ptr<Backend> MakeUnshareBackend();
std::unique_ptr<Backend> MakeQemuBackend(bool kvm);
// NOLINTEND(readability-redundant-declaration)

namespace {

struct AdapterEntry {
  BackendSummary summary;
  std::unique_ptr<Backend> (*make)(const BackendChoice& choice);
};

template <std::unique_ptr<Backend> (*Make)()>
std::unique_ptr<Backend> WithoutChoices(const BackendChoice& /*choice*/) {
  return Make();
}

constexpr const char* kContainerAbilities = "files, network, system calls, CPU, memory and processes";
constexpr const char* kAgentAbilities = "files and a domain allowlist, as the caller; no image or limits";

std::vector<AdapterEntry> Adapters() {
  return {
      {{"builtin", "", "", "files, network, system calls, every limit and exports"},
       WithoutChoices<MakeBuiltinBackend>},
      {{"none", "", "", "no sandbox, to see every check fail"}, WithoutChoices<MakeNoneBackend>},
      {{"unshare", "unshare", "util-linux", "network, processes and IPC, as the caller; no files or limits"},
       WithoutChoices<MakeUnshareBackend>},
      {{"bwrap", "bwrap", "bubblewrap", "files, network and system calls; no limits"},
       WithoutChoices<MakeBwrapBackend>},
      {{"runc", "runc", "runc", kContainerAbilities}, WithoutChoices<MakeRuncBackend>},
      {{"crun", "crun", "crun", kContainerAbilities}, WithoutChoices<MakeCrunBackend>},
      {{"gvisor", "runsc", "runsc", "a userspace kernel, files, network, CPU and memory"},
       WithoutChoices<MakeGvisorBackend>},
      {{"docker", "docker", "docker.io", kContainerAbilities}, WithoutChoices<MakeDockerBackend>},
      {{"podman", "podman", "podman", kContainerAbilities}, WithoutChoices<MakePodmanBackend>},
      {{"nspawn", "systemd-nspawn", "systemd-container", "files, network and system calls; no limits without systemd"},
       WithoutChoices<MakeNspawnBackend>},
      {{"firejail", "firejail", "firejail", "files, network and system calls, as the caller; no image"},
       WithoutChoices<MakeFirejailBackend>},
      {{"srt", "srt", "@anthropic-ai/sandbox-runtime from npm, with socat and ripgrep", kAgentAbilities},
       WithoutChoices<MakeSrtBackend>},
      {{"codex", "codex", "@openai/codex from npm", kAgentAbilities}, WithoutChoices<MakeCodexBackend>},
      {{"qemu", "qemu-system-x86_64", "qemu-system-x86, busybox-static and a Debian kernel",
        "a virtual machine, files, network, CPU, memory, processes and disk"},
       [](const BackendChoice& choice) { return MakeQemuBackend(choice.kvm); }},
  };
}

Status CheckChoice(const BackendChoice& choice) {
  const bool launcher = !choice.launcher.empty();
  if (launcher && !choice.name.empty()) return Fail("give --backend or a launcher after `--`, not both");
  if (!choice.driver.empty() && (launcher || !choice.name.empty())) {
    return Fail("--driver stands in place of --backend and of a launcher; give only one");
  }
  Strings given;
  for (const auto& [flag, value] : {std::pair{"--backend", choice.name},
                                    {"a launcher", Join(choice.launcher, " ")},
                                    {"--like", choice.like},
                                    {"--devcontainer", choice.devcontainer},
                                    {"--agent", choice.agent},
                                    {"--pod", choice.pod.source},
                                    {"--driver", choice.driver}}) {
    if (!value.empty()) given.emplace_back(flag);
  }
  if (given.size() > 1) return Fail(Join(given, " and ") + " each name a sandbox; give only one");
  if (choice.wrap && !launcher)
    return Fail("--wrap needs a `docker run`, `podman run` or `docker compose run` line after `--`");
  if (!choice.launcher_folder.empty() && !launcher) return Fail("--launcher-cwd needs a launcher after `--`");
  if (!choice.agent_settings.empty() && choice.agent.empty()) return Fail("--settings needs --agent");
  if (!Has(Strings{"", "keep", "replace"}, choice.entrypoint))
    return Fail("--entrypoint takes keep or replace, not `" + choice.entrypoint + "`");
  if (!choice.entrypoint.empty() && !choice.wrap && choice.like.empty())
    return Fail("--entrypoint needs --wrap or --like");
  const PodChoice& pod = choice.pod;
  if (pod.source.empty() &&
      !(pod.context + pod.in_namespace + pod.container + pod.node + pod.witness_namespace).empty())
    return Fail("--context, --namespace, --container, --node and --witness-namespace need --pod");
  if (choice.kvm && choice.name != "qemu") return Fail("--kvm needs --backend qemu");
  return {};
}

}  // namespace

std::vector<BackendSummary> BackendSummaries() { return MapEach(Adapters(), &AdapterEntry::summary); }

Strings BackendNames() { return MapEach(BackendSummaries(), &BackendSummary::name); }

bool NamesSandbox(const BackendChoice& choice) {
  return !choice.launcher.empty() ||
         !(choice.name + choice.driver + choice.like + choice.devcontainer + choice.agent + choice.pod.source).empty();
}

Result<std::unique_ptr<Backend>> MakeBackend(const BackendChoice& choice) {
  TRY(CheckChoice(choice));
  if (choice.wrap) return IsComposeLine(choice.launcher) ? MakeComposeBackend(choice) : MakeWrapBackend(choice);
  if (!choice.pod.source.empty()) return MakePodBackend(choice.pod);
  if (!choice.like.empty()) return MakeLikeBackend(choice);
  if (!choice.devcontainer.empty()) return MakeDevcontainerBackend(choice);
  if (!choice.agent.empty()) return MakeAgentBackend(choice);
  if (!choice.launcher.empty()) return MakeLauncherBackend(choice.launcher, choice.launcher_folder);
  if (!choice.driver.empty()) return MakeDriverBackend(choice.driver);
  const std::string name = choice.name.empty() ? "builtin" : choice.name;
  for (const AdapterEntry& adapter : Adapters()) {
    if (adapter.summary.name == name) return adapter.make(choice);
  }
  return Fail("there is no backend `" + name + "`; " +
              DidYouMean(name, BackendNames(), "choose from " + Join(BackendNames(), ", ")));
}

}  // namespace cellcheck
