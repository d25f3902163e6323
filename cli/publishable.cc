#include "cli/publishable.h"

#include <algorithm>

#include "core/contract/path_rules.h"
#include "core/os/environment.h"
#include "core/os/path.h"
#include "core/os/secret_shapes.h"

namespace cellcheck {
namespace {

bool SpeaksOfSecrets(std::string_view name) {
  const std::string letters = ReplaceEach(Lower(name), {{"_", ""}, {"-", ""}});
  return std::ranges::any_of(Split("passw secret token credential apikey privatekey accesskey", ' '),
                             [&](const std::string& word) { return Contains(letters, word); });
}

// In code, `token = read_token()` and `TOKEN=$1` hold nothing.
bool IsLiteralSecret(const std::string& value, bool is_code) {
  if (value.size() < 6 || Contains("$/.~<%", value.substr(0, 1))) return false;
  if (!is_code) return !Has({"required", "optional", "disabled", "enabled", "denied"}, Lower(value));
  return value.size() >= 8 && value.find_first_of("0123456789") != std::string::npos &&
         value.find_first_of("$(") == std::string::npos;
}

bool AssignsSecret(const std::string& line, bool is_code) {
  std::string text = ReplaceEach(line, {{"=", " = "}, {":", " = "}});
  std::replace_if(
      text.begin(), text.end(),
      [](char letter) {
        return Contains("\"'`,;\t\r", {&letter, 1});
      },
      ' ');
  const Strings words = Split(text, ' ');
  for (size_t i = 1; i + 1 < words.size(); ++i) {
    if (words[i] == "=" && SpeaksOfSecrets(words[i - 1]) && IsLiteralSecret(words[i + 1], is_code)) return true;
  }
  return false;
}

}  // namespace

bool MayBePrivate(const std::string& path, const struct stat& info, const std::string& here, const Contract& contract) {
  const std::string home = GetVariable("HOME").value_or("/");
  const bool in_project = IsWithin(path, here) && !IsWithin(home, here);
  if ((info.st_mode & S_IROTH) == 0 || (!in_project && (IsWithin(path, "/etc") || Contains(path, "/.")))) return true;
  if (SpeaksOfSecrets(IsWithin(path, here) ? RelativeTo(path, here) : path)) return true;
  using Base = ContractPath::Base;
  for (const auto& [base, folder] : {std::pair{Base::kWorkspace, here}, {Base::kHome, home}, {Base::kRoot, "/"}}) {
    if (IsWithin(path, folder) && DeniedBy(contract.filesystem, {base, RelativeTo(path, folder)}) != nullptr)
      return true;
  }
  return std::ranges::count(contract.credentials, path, &Credential::file) > 0;
}

std::string SecretInFile(const std::string& text, bool is_code) {
  for (const std::string& kind : {SecretShapeIn(text), SecretKindOfSettings(text, true)}) {
    if (!kind.empty()) return kind;
  }
  const auto assigns = [&](const std::string& line) { return AssignsSecret(line, is_code); };
  return std::ranges::any_of(Split(text, '\n'), assigns) ? "a password or token setting" : "";
}

}  // namespace cellcheck
