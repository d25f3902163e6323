#include "adapters/registry.h"

#include "adapters/builtin/backend.h"
#include "adapters/driver/driver.h"
#include "adapters/launcher.h"
#include "adapters/none.h"
#include "adapters/wrap/wrap.h"

namespace cellcheck {
namespace {

struct AdapterEntry {
  BackendSummary summary;
  std::unique_ptr<Backend> (*make)(const BackendChoice& choice);
};

template <std::unique_ptr<Backend> (*Make)()>
std::unique_ptr<Backend> WithoutChoices(const BackendChoice& /*choice*/) {
  return Make();
}

std::vector<AdapterEntry> Adapters() {
  return {
      {{"builtin", "", "", "files, network, system calls, every limit and exports"},
       WithoutChoices<MakeBuiltinBackend>},
      {{"none", "", "", "no sandbox, to see every check fail"}, WithoutChoices<MakeNoneBackend>},
  };
}

Status CheckChoice(const BackendChoice& choice) {
  const bool launcher = !choice.launcher.empty();
  if (launcher && !choice.name.empty()) return Fail("give --backend or a launcher after `--`, not both");
  if (!choice.driver.empty() && (launcher || !choice.name.empty())) {
    return Fail("--driver stands in place of --backend and of a launcher; give only one");
  }
  if (choice.wrap && !launcher) return Fail("--wrap needs a `docker run` or `podman run` line after `--`");
  if (!choice.launcher_folder.empty() && !launcher) return Fail("--launcher-cwd needs a launcher after `--`");
  if (choice.kvm && choice.name != "qemu") return Fail("--kvm needs --backend qemu");
  return {};
}

}  // namespace

std::vector<BackendSummary> BackendSummaries() {
  std::vector<BackendSummary> summaries;
  for (const AdapterEntry& adapter : Adapters()) summaries.push_back(adapter.summary);
  return summaries;
}

Strings BackendNames() {
  Strings names;
  for (const AdapterEntry& adapter : Adapters()) names.push_back(adapter.summary.name);
  return names;
}

Result<std::unique_ptr<Backend>> MakeBackend(const BackendChoice& choice) {
  TRY(CheckChoice(choice));
  if (choice.wrap) return MakeWrapBackend(choice.launcher, choice.launcher_folder);
  if (!choice.launcher.empty()) return MakeLauncherBackend(choice.launcher, choice.launcher_folder);
  if (!choice.driver.empty()) return MakeDriverBackend(choice.driver);
  const std::string name = choice.name.empty() ? "builtin" : choice.name;
  for (const AdapterEntry& adapter : Adapters()) {
    if (adapter.summary.name == name) return adapter.make(choice);
  }
  const std::optional<std::string> closest = Closest(name, BackendNames());
  return Fail("there is no backend `" + name + "`; " +
              (closest ? "did you mean `" + *closest + "`?" : "choose from " + Join(BackendNames(), ", ")));
}

}  // namespace cellcheck
