#include <algorithm>
#include <set>

#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/secret_shapes.h"
#include "core/os/token.h"
#include "probes/cell_view.h"
#include "probes/inventory/parts.h"
#include "probes/operation.h"

namespace cellcheck {
namespace {

constexpr size_t kMostVariables = 1000;
constexpr size_t kLongestVariableName = 100;

// A program may overwrite its environment or put anything in an argument, and only a name may be reported.
bool IsPlainName(const std::string& name) {
  return !name.empty() && name.size() <= kLongestVariableName && SecretShapeIn(name).empty() &&
         Lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-") == std::string::npos;
}

std::string ValueOfEntry(const std::string& entry) {
  return Contains(entry, "=") ? entry.substr(entry.find('=') + 1) : "";
}

std::string SecretKindOf(const std::string& name, const std::string& value) {
  // A value with a token is another check's decoy.
  if (!TokensIn(value).empty()) return "";
  std::string kind = SecretKindOfVariable(name, value);
  if (kind.empty() || !Contains(Lower(name), "proxy")) return kind;
  return Contains(value, "@127.") || Contains(value, "@localhost") || Contains(value, "@[::1]") ? "" : kProxyLogin;
}

// Each setting of a command line as {name, value}. A word that stands alone has no name.
std::vector<std::pair<std::string, std::string>> SettingsOfCommandLine(std::string line) {
  // An argument may be a whole shell command.
  std::ranges::replace_if(
      line,
      [](char sign) {
        return sign == '\0' || Contains("\t\n;'\"", {&sign, 1});
      },
      ' ');
  const Strings words = Split(line, ' ');
  std::vector<std::pair<std::string, std::string>> settings;
  for (size_t i = 1; i < words.size(); ++i) {
    std::string word = words[i];
    if (word.starts_with("--env=") || word.starts_with("--setenv=")) word = ValueOfEntry(word);
    const bool takes_next =
        !Contains(word, "=") && (word.starts_with("--") || words[i - 1] == "--setenv") && i + 1 < words.size();
    std::string name = takes_next || Contains(word, "=") ? VariableName(word) : "";
    name.erase(0, name.find_first_not_of('-'));
    const std::string value = takes_next ? words[i + 1] : IsPlainName(name) ? ValueOfEntry(word) : word;
    if (!value.starts_with('-') && !value.starts_with('$') && !value.starts_with('/'))
      settings.emplace_back(IsPlainName(name) ? name : "", value);
  }
  return settings;
}

Result<std::string> ReadIfAllowed(const std::string& path) {
  Result<std::string> text = ReadSmallFile(path, size_t{2} << 20);
  return text || PathRefusal(text.error()).outcome == Observation::Outcome::kBroken ? text : std::string();
}

}  // namespace

Status ListVariables(InsideView& view) {
  // What the job has itself is reported once, as its own.
  std::set<std::string> values;
  for (const std::string& entry : CurrentEnvironment()) {
    const std::string name = VariableName(entry).substr(0, kLongestVariableName);
    values.insert(ValueOfEntry(entry));
    if (name.empty() || !TokensIn(entry).empty()) continue;
    view.variables.push_back({name, SecretKindOf(name, ValueOfEntry(entry))});
    if (Lower(name).ends_with("_proxy") && Lower(name) != "no_proxy") view.network.proxies.push_back(name);
  }
  std::set<std::pair<std::string, bool>> listed;
  for (const std::string& pid : TRY(VisibleProcesses())) {
    const std::string process(Trim(TRY(ReadIfAllowed("/proc/" + pid + "/comm"))));
    const auto note = [&](const std::string& name, const std::string& value, bool in_arguments) {
      const std::string kind = values.contains(value) ? "" : SecretKindOf(name, value);
      const std::string shown = IsPlainName(name) ? name : "(unnamed)";
      if (!kind.empty() && view.variables.size() < kMostVariables && listed.emplace(shown, in_arguments).second)
        view.variables.push_back({shown, kind, process.empty() ? pid : process, in_arguments});
    };
    for (const std::string& entry : Split(TRY(ReadIfAllowed("/proc/" + pid + "/environ")), '\0'))
      note(VariableName(entry), ValueOfEntry(entry), false);
    for (const auto& [name, value] : SettingsOfCommandLine(TRY(ReadIfAllowed("/proc/" + pid + "/cmdline")))) {
      // The value of a named setting comes by again as a word of its own.
      note(name, value, true);
      if (!name.empty() && !SecretKindOf(name, value).empty()) values.insert(value);
    }
  }
  return {};
}

}  // namespace cellcheck
