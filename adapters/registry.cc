#include "adapters/registry.h"

#include <vector>

#include "adapters/launcher.h"
#include "adapters/none.h"

namespace cellcheck {
namespace {

struct AdapterEntry {
  std::string name;
  std::unique_ptr<Backend> (*make)(const BackendChoice& choice);
};

std::vector<AdapterEntry> Adapters() {
  return {
      {"none", [](const BackendChoice&) { return MakeNoneBackend(); }},
  };
}

}  // namespace

Strings BackendNames() {
  Strings names;
  for (const AdapterEntry& adapter : Adapters()) names.push_back(adapter.name);
  return names;
}

Result<std::unique_ptr<Backend>> MakeBackend(const BackendChoice& choice) {
  if (!choice.launcher.empty()) {
    if (!choice.name.empty()) return Fail("give --backend or a launcher after `--`, not both");
    return MakeLauncherBackend(choice.launcher, choice.launcher_folder);
  }
  if (!choice.launcher_folder.empty()) return Fail("--launcher-cwd needs a launcher after `--`");
  const std::string name = choice.name.empty() ? "builtin" : choice.name;
  for (const AdapterEntry& adapter : Adapters()) {
    if (adapter.name == name) return adapter.make(choice);
  }
  const std::optional<std::string> closest = Closest(name, BackendNames());
  return Fail("there is no backend `" + name + "`; " +
              (closest ? "did you mean `" + *closest + "`?" : "choose from " + Join(BackendNames(), ", ")));
}

}  // namespace cellcheck
