#include "adapters/launcher.h"

#include <algorithm>
#include <map>

#include "adapters/image/image.h"
#include "core/os/environment.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

using Placeholders = std::map<std::string, std::string, std::less<>>;

// One pass, so that braces inside a value stay text. `${name}` belongs to a shell.
std::string FillPlaceholders(std::string_view word, const Placeholders& values) {
  std::string filled;
  for (size_t i = 0; i < word.size(); ++i) {
    const bool opens = word[i] == '{' && (i == 0 || word[i - 1] != '$');
    const size_t close = opens ? word.find('}', i) : std::string_view::npos;
    const auto value = close == std::string_view::npos ? values.end() : values.find(word.substr(i, close - i + 1));
    if (value == values.end()) {
      filled += word[i];
    } else {
      filled += value->second;
      i = close;
    }
  }
  return filled;
}

bool UsesPlaceholder(const Strings& launcher, const std::string& placeholder) {
  const Placeholders removed{{placeholder, ""}};
  return std::ranges::any_of(launcher,
                             [&](const std::string& word) { return FillPlaceholders(word, removed) != word; });
}

class LauncherBackend : public Backend {
 public:
  LauncherBackend(Strings launcher, std::string folder) : launcher_(std::move(launcher)), folder_(std::move(folder)) {}

  BackendTraits Traits() const override {
    return {.name = "launcher",
            .launcher = Launcher::kSandboxes,
            .runs_image = UsesPlaceholder(launcher_, "{image}"),
            .contract_image_digests = image_digests_};
  }

  Status Prepare(const BackendContext& context) override {
    here_ = context.here;
    sealed_ = context.sealed;
    image_digests_ = TRY(DigestsOfImageFile(context));
    return {};
  }

  Result<std::unique_ptr<Cell>> Start(const CellRequest& request) override {
    Command command{.argv = ExpandLauncher(launcher_, request, here_)};
    if (sealed_ && !FindVariable(request.environment, "container")) {
      // Without this sign, Firejail takes the stage's PID namespace for a sandbox of its own and applies nothing.
      command.environment = request.environment;
      command.environment->emplace_back("container=lxc");
    }
    if (!folder_.empty()) command.folder = JoinPath(here_, folder_);
    return StartProcessCell(request, std::move(command));
  }

  Result<std::string> DescribeLaunch(const CellRequest& request) override {
    return ShellJoin(ExpandLauncher(launcher_, request, here_)) + "\n";
  }

 private:
  Strings launcher_;
  std::string folder_;
  std::string here_;
  bool sealed_ = false;
  Strings image_digests_;
};

}  // namespace

Strings ExpandLauncher(const Strings& launcher, const CellRequest& request, const std::string& here) {
  const Strings probe_arguments(request.command.begin() + 1, request.command.end());
  const Placeholders values{
      {"{cmd}", ShellJoin(request.command)},
      {"{cmd_string}", ShellJoin(request.command)},
      {"{probe}", request.command[0]},
      {"{probe_args}", ShellJoin(probe_arguments)},
      {"{workspace}", request.workspace},
      {"{kit}", request.kit},
      {"{here}", here},
      {"{contract}", request.contract_file},
      {"{image}", request.contract.image.value_or("")},
      {"{run_id}", request.run_id},
      {"{result}", request.result_file},
  };
  Strings argv;
  for (const std::string& word : launcher) {
    // Alone, these two are several arguments. Inside a longer word they can only be one quoted string.
    if (word == "{cmd}") {
      Append(argv, request.command);
    } else if (word == "{probe_args}") {
      Append(argv, probe_arguments);
    } else {
      argv.push_back(FillPlaceholders(word, values));
    }
  }
  const auto uses = [&](const char* placeholder) { return UsesPlaceholder(launcher, placeholder); };
  if (!uses("{cmd}") && !uses("{cmd_string}") && !uses("{probe_args}")) {
    Append(argv, uses("{probe}") ? probe_arguments : request.command);
  }
  if (Contains(argv[0], "/")) argv[0] = JoinPath(here, argv[0]);
  return argv;
}

std::unique_ptr<Backend> MakeLauncherBackend(Strings launcher, std::string folder) {
  return std::make_unique<LauncherBackend>(std::move(launcher), std::move(folder));
}

}  // namespace cellcheck
