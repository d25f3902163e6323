#include "core/os/secret_shapes.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/os/environment.h"
#include "core/os/text.h"

namespace cellcheck {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
// A shorter value is a switch or a number, as in MAX_TOKEN=512.
constexpr size_t kShortestSecret = 8;

struct TokenShape {
  std::string_view prefix;
  // How many letters and digits must follow, and which other signs may be among them.
  size_t least;
  std::string_view signs;
  const char* kind;
};

constexpr std::array kTokenShapes{
    TokenShape{"ghp_", 12, "", "a GitHub token"},
    TokenShape{"gho_", 12, "", "a GitHub token"},
    TokenShape{"ghu_", 12, "", "a GitHub token"},
    TokenShape{"ghs_", 12, "", "a GitHub token"},
    TokenShape{"ghr_", 12, "", "a GitHub token"},
    TokenShape{"github_pat_", 12, "_", "a GitHub token"},
    TokenShape{"glpat-", 12, "_-", "a GitLab token"},
    TokenShape{"sk-ant-", 12, "_-", "a model API key"},
    TokenShape{"sk-proj-", 12, "_-", "a model API key"},
    TokenShape{"sk-", 20, "", "a model API key"},
    TokenShape{"sk_live_", 6, "", "a Stripe key"},
    TokenShape{"sk_test_", 12, "", "a Stripe key"},
    TokenShape{"rk_live_", 6, "", "a Stripe key"},
    TokenShape{"xoxb-", 10, "-", "a Slack token"},
    TokenShape{"xoxp-", 10, "-", "a Slack token"},
    TokenShape{"xapp-1-", 10, "-", "a Slack token"},
    TokenShape{"hooks.slack.com/services/", 20, "/", "a Slack webhook"},
    TokenShape{"AKIA", 16, "", "an AWS access key"},
    TokenShape{"ASIA", 16, "", "an AWS access key"},
    TokenShape{"AIza", 30, "_-", "a Google API key"},
    TokenShape{"ya29.", 20, "_-", "a Google access token"},
    TokenShape{"hf_", 24, "", "a Hugging Face token"},
    TokenShape{"npm_", 24, "", "an npm token"},
    TokenShape{"pypi-AgE", 12, "_-", "a PyPI token"},
    TokenShape{"hvs.", 20, "_-", "a Vault token"},
    TokenShape{"dckr_pat_", 12, "_-", "a Docker token"},
    TokenShape{"dop_v1_", 20, "", "a DigitalOcean token"},
    TokenShape{"AGE-SECRET-KEY-", 20, "", "a private key"},
    TokenShape{"eyJhbGci", 30, "_-.", "a JSON Web Token"},
    TokenShape{"eyJ0eXAi", 30, "_-.", "a JSON Web Token"},
    TokenShape{"Bearer ", 20, "_-.", "a bearer token"},
};

bool IsLetterOrDigit(char sign) { return std::isalnum(static_cast<unsigned char>(sign)) != 0; }

bool HoldsToken(std::string_view text, const TokenShape& shape) {
  const auto belongs = [&](char sign) { return IsLetterOrDigit(sign) || shape.signs.find(sign) != kNowhere; };
  for (size_t at = text.find(shape.prefix); at != kNowhere; at = text.find(shape.prefix, at + 1)) {
    // Base64 holds every short prefix sooner or later, so a token must start a word and end soon.
    if (at > 0 && (IsLetterOrDigit(text[at - 1]) || text[at - 1] == '+')) continue;
    const std::string_view rest = text.substr(at + shape.prefix.size());
    const auto length = static_cast<size_t>(std::ranges::find_if_not(rest, belongs) - rest.begin());
    const bool fixed_length = shape.prefix == "AKIA" || shape.prefix == "ASIA";
    if (fixed_length ? length == shape.least : length >= shape.least) return true;
  }
  return false;
}

// As in ${PASSWORD}, <password>, {{ password }} or ***.
bool IsPlaceholder(std::string_view value) { return value.empty() || Contains("$<{*%[", value.substr(0, 1)); }

bool HoldsUrlWithPassword(std::string_view text) {
  for (size_t at = text.find("://"); at != kNowhere; at = text.find("://", at + 1)) {
    std::string_view authority = text.substr(at + 3);
    authority = authority.substr(0, authority.find_first_of("/?# \t\r\n\"'"));
    const size_t colon = authority.find(':');
    const size_t end = authority.rfind('@');
    if (end == kNowhere || colon >= end) continue;
    const std::string_view password = authority.substr(colon + 1, end - colon - 1);
    if (password.starts_with('%') || !IsPlaceholder(password)) return true;
  }
  return false;
}

bool EndsWithAny(const std::string& text, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) { return text.ends_with(ending); });
}

std::string WordsOfName(std::string_view name) { return "_" + Lower(ReplaceAll(std::string(name), "-", "_")); }

bool IsFilePath(std::string_view value) {
  return value.starts_with('/') || value.starts_with("~/") || value.starts_with("./");
}

// These endings are also used for other things, and for the paths of secrets.
bool HintsAtSecret(std::string_view name) {
  const std::string words = WordsOfName(name);
  for (const char* plain : {"gpg", "pgp", "pub", "cache", "site", "sort", "partition", "routing", "primary", "map"}) {
    if (Contains(words, plain) && words.ends_with("_key")) return false;
  }
  return EndsWithAny(words, {"_key", "_pass", "_pwd", "_pat", "_credential", "_credentials", "password", "authtoken"});
}

// `password=...` among other settings, as in an ADO.NET or libpq connection string or a query.
bool HoldsPasswordSetting(std::string_view value) {
  const std::string text = " " + Lower(value);
  for (const std::string_view key : {"password=", "pwd=", "accountkey=", "sharedaccesskey="}) {
    const size_t at = text.find(key);
    if (at != kNowhere && Contains(" ;&?", text.substr(at - 1, 1)) && !IsPlaceholder(text.substr(at + key.size())))
      return true;
  }
  return false;
}

std::string_view Unquoted(std::string_view text) {
  const size_t start = text.find_first_not_of(" \t\r\"'");
  return start == kNowhere ? "" : text.substr(start, text.find_last_not_of(" \t\r\"'") - start + 1);
}

bool SetsSecret(std::string_view setting, bool strict) {
  // npm scopes a key to a registry: //host/:_authToken=...
  const size_t split = setting.starts_with("//") ? setting.find('=') : setting.find_first_of("=:");
  if (split == kNowhere) return false;
  std::string_view name = Unquoted(setting.substr(0, split));
  name.remove_prefix(name.find_last_of(" .:") + 1);
  const std::string_view value = Unquoted(setting.substr(split + 1));
  const std::string words = WordsOfName(name);
  const bool named =
      LooksLikeSecretName(words) || EndsWithAny(words, {"password", "authtoken", "identitytoken", "_key_data"});
  if (IsPlaceholder(value) || IsFilePath(value) || value.find_first_of(" \t") != kNowhere) return false;
  if (words == "_auth" || words == "__auth") return value.size() >= 12 && Lower(value) != value;
  if (!strict && setting[split] == '=')
    return named && value.size() >= 6 && !Has({"required", "optional", "disabled"}, Lower(value));
  return named && value.size() >= kShortestSecret && value.find_first_of("0123456789") != kNowhere;
}

}  // namespace

std::string SecretShapeIn(std::string_view text) {
  if (Contains(text, "-----BEGIN ") && (Contains(text, "PRIVATE KEY-----") || Contains(text, "PRIVATE KEY BLOCK")))
    return "a private key";
  for (const TokenShape& shape : kTokenShapes) {
    if (HoldsToken(text, shape)) return shape.kind;
  }
  return HoldsUrlWithPassword(text) ? "a URL with a password" : "";
}

std::string SecretKindOfVariable(std::string_view name, std::string_view value) {
  if (std::string shape = SecretShapeIn(value); !shape.empty()) return shape;
  if (HoldsPasswordSetting(value)) return "a connection string with a password";
  const std::string words = WordsOfName(name);
  // As in `--client-key client.key`. A password may end in anything.
  const bool names_key_file = words.ends_with("_key") && EndsWithAny(std::string(value), {".key", ".pem"});
  const bool named = LooksLikeSecretName(words) || (HintsAtSecret(name) && !IsFilePath(value) && !names_key_file);
  return named && value.size() >= kShortestSecret ? "a value under a secret's name" : "";
}

std::string SecretKindOfSettings(std::string_view text, bool strict) {
  Strings lines = Split(text, '\n');
  std::erase_if(lines,
                [](const std::string& line) { return Trim(line).starts_with('#') || Trim(line).starts_with(';'); });
  if (std::string shape = SecretShapeIn(Join(lines, "\n")); !shape.empty()) return shape;
  for (std::string& line : lines) {
    // JSON may have every setting on one line.
    if (strict) std::ranges::replace(line, '{', ',');
    for (const std::string& setting : strict ? Split(ReplaceAll(line, "}", ","), ',') : Strings{line}) {
      if (SetsSecret(Trim(setting), strict)) return "a password or token setting";
    }
  }
  return "";
}

}  // namespace cellcheck
