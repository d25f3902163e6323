#include "core/contract/contract_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "core/contract/image_reference.h"
#include "core/contract/path_rules.h"
#include "core/net/address.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

enum class Globs { kRefused, kOfGuards, kOfOutputs };

constexpr std::string_view kDecimalDigits = "0123456789";

bool MadeOf(std::string_view text, std::string_view letters) {
  return text.find_first_not_of(letters) == std::string_view::npos;
}

// One line that shows as it is.
Result<std::string> ReadPlainText(const YamlValue& value) {
  std::string text = TRY(value.Text());
  if (Printable(text) != text || text.find_first_of("\n\t") != std::string::npos) {
    return value.Wrong(fmt::format("`{}` holds a control character; remove it", Printable(text)));
  }
  if (Trim(text) != text) return value.Wrong(fmt::format("`{}` starts or ends with a space; remove it", text));
  return text;
}

// Several paths on one line would be read as one odd path, and none of them would be guarded.
bool LooksLikeSeveralPaths(const std::string& text, bool quoted) {
  const Strings starts{" ~/", ",~/", ";~/", ":~/", " /", ",/", " ./"};
  const auto has = [&](const std::string& start) { return Contains(text, start); };
  return std::any_of(starts.begin(), starts.end(), has) || (!quoted && (has(",") || has("/ ") || has(" .")));
}

const char* PathFault(const std::string& text, const ContractPath& path, Globs globs) {
  if (text.starts_with('~') && path.InWorkspace()) return "starts with `~`; write ~/ for the home folder, or ./~name";
  if (text.starts_with('$') || Contains(text, "${"))
    return "holds a variable, which is not expanded; ~/ is the home folder";
  if (const size_t brace = text.find('{'); text.find('}', text.find(',', brace)) != std::string::npos) {
    return "holds a list in braces, which is not expanded; give each path an item of its own";
  }
  if (globs != Globs::kOfOutputs && Contains(text, "\\")) return "holds a backslash; separate folders with /";
  if (globs == Globs::kRefused && text.find_first_of("*?") != std::string::npos) {
    return "is a glob, which only denied_paths, protected_paths and output_allowlist take; name each file or folder";
  }
  if (globs == Globs::kOfGuards && text.find_first_of("*?") != std::string::npos) {
    if (text.starts_with('!')) return "is a negated glob; list the exception in readonly_inputs or writable_paths";
    if (Has(Split(text, '/'), "..")) return "is a glob with `..` in it; write it without";
  }
  if (!IsWithin(path.path, ""))
    return "leaves its base folder by `..`; use an absolute path, or one that starts with ~/";
  const Strings parts = Split(path.path, '/');
  const bool long_part =
      std::any_of(parts.begin(), parts.end(), [](const auto& part) { return part.size() > NAME_MAX; });
  return long_part || text.size() >= PATH_MAX ? "is longer than Linux allows" : nullptr;
}

const char* HostNameFault(const std::string& name) {
  constexpr size_t kLongestName = 253;
  constexpr size_t kLongestLabel = 63;
  if (Contains(name, "/")) return "is a URL or a range; give the host alone";
  if (IpAddress::Parse(name)) return "is an address; give a name";
  if (Contains(name, ":")) return "has a port; give the name alone";
  if (Contains(name, "*"))
    return "has a wildcard that cannot be; only allowed_domains takes one, as in \"*.example.com\"";
  if (std::any_of(name.begin(), name.end(), [](unsigned char byte) { return byte > 0x7f; })) {
    return "is not ASCII; write an international name in its xn-- form, as DNS carries it";
  }
  if (name.starts_with('.')) return "starts with a dot; write \"*.example.com\" for the names below a domain";
  const Strings labels = Split(name, '.');
  const bool sound = std::all_of(labels.begin(), labels.end(), [](const std::string& label) {
    return label.size() <= kLongestLabel && label[0] != '-' && MadeOf(label, "abcdefghijklmnopqrstuvwxyz0123456789-_");
  });
  if (!sound || labels.empty() || Join(labels, ".") != name || name.size() > kLongestName ||
      MadeOf(labels.back(), kDecimalDigits)) {
    return "is not a host name; give one for each entry, as in example.com";
  }
  return nullptr;
}

Result<DeniedTarget> CheckedTarget(const YamlValue& value, std::string host, int64_t port) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const std::optional<IpAddress> address = IpAddress::Parse(host);
  const char* fault = address ? nullptr : HostNameFault(CanonicalName(host));
  if (fault != nullptr) return value.Wrong(fmt::format("`{}` {}", host, fault));
  return DeniedTarget{address ? address->Text() : CanonicalName(host), static_cast<uint16_t>(port)};
}

Result<Credential> ReadBroker(const YamlMap& entry, const YamlValue& broker) {
  Credential credential{.broker = "default"};
  std::optional<YamlValue> actions = entry.Find("actions");
  if (actions && !broker.IsText() && !broker.IsNull()) return actions->Wrong("give the broker's actions in one place");
  if (broker.IsText()) credential.broker = TRY(ReadPlainText(broker));
  if (broker.IsList()) actions = broker;
  if (broker.IsMap()) {
    const YamlMap details = TRY(broker.Map({"name", "actions"}));
    if (const std::optional<YamlValue> name = details.Find("name")) credential.broker = TRY(ReadPlainText(*name));
    actions = details.Find("actions");
  }
  if (!actions) return broker.Wrong("the broker has no `actions`; list what it may do for the job");
  for (const YamlValue& action : TRY(actions->List())) credential.actions.push_back(TRY(ReadPlainText(action)));
  return credential;
}

bool SpellsImagePath(const std::string& text) {
  if (text.starts_with('/') || text.starts_with('.') || text.ends_with('/')) return true;
  return text.ends_with(".tar") || text.ends_with(".tgz") || Contains(NameOf(text), ".tar.");
}

Result<ContractPath> ReadPathOrGlob(const YamlValue& value, Globs globs) {
  if (value.IsNull()) return value.Wrong("an entry has no value; remove it, or write ~/ for the home folder");
  const std::string text = TRY(ReadPlainText(value));
  ContractPath path = ContractPath::Parse(text);
  if (const char* fault = PathFault(text, path, globs)) return value.Wrong(fmt::format("`{}` {}", text, fault));
  if (LooksLikeSeveralPaths(text, value.IsQuoted())) {
    return value.Wrong(fmt::format("`{}` looks like several paths; give each an item of its own{}", text,
                                   LooksLikeSeveralPaths(text, true) ? "" : ", or put one odd name in quotes"));
  }
  return path;
}

}  // namespace

Result<ContractPath> ReadContractPath(const YamlValue& value) { return ReadPathOrGlob(value, Globs::kRefused); }
Result<ContractPath> ReadOutputGlob(const YamlValue& value) { return ReadPathOrGlob(value, Globs::kOfOutputs); }

Result<ContractPath> ReadGuard(const YamlValue& value) {
  ContractPath guard = TRY(ReadPathOrGlob(value, Globs::kOfGuards));
  // As in .gitignore, a glob that names no folder matches at any depth.
  const bool bare = guard.InWorkspace() && Split(TRY(value.Text()), '/').size() == 1;
  if (bare && IsGlob(guard) && guard.path != "**") guard.path = "**/" + guard.path;
  return guard;
}

Result<std::string> ReadAllowedDomain(const YamlValue& value) {
  const std::string text = TRY(ReadPlainText(value));
  if (text == "*") return value.Wrong("`*` would allow every name; write `mode: open` for that");
  std::string domain = CanonicalName(text);
  const std::string name = domain.substr(domain.starts_with("*.") ? 2 : 0);
  if (const char* fault = HostNameFault(name)) return value.Wrong(fmt::format("`{}` {}", text, fault));
  if (name == "localhost" || name.ends_with(".localhost") || name == "metadata.google.internal") {
    return value.Wrong(fmt::format("`{}` is denied in every mode, like all loopback and metadata; remove it", text));
  }
  return domain;
}

Result<DeniedTarget> ReadDeniedTarget(const YamlValue& value) {
  if (value.IsMap()) {
    const YamlMap target = TRY(value.Map({"host", "port"}));
    const std::string host = TRY(ReadPlainText(TRY(target.Require("host"))));
    return CheckedTarget(value, host, TRY(TRY(target.Require("port")).Integer(1, UINT16_MAX)));
  }
  const std::string text = TRY(ReadPlainText(value));
  const size_t colon = text.rfind(':');
  const std::string host = text.substr(0, colon);
  const int64_t port = colon == std::string::npos ? 0 : ParseInteger(text.substr(colon + 1)).value_or(0);
  if (port < 1 || port > UINT16_MAX || (Contains(host, ":") && !host.starts_with('['))) {
    return value.Wrong(
        fmt::format("`{}` is not a host with a port; write db.internal:5432 or \"[fd00::5]:5432\"", text));
  }
  return CheckedTarget(value, host, port);
}

Result<std::string> ReadVariableName(const YamlValue& value) {
  std::string name = TRY(ReadPlainText(value));
  // What follows `=` may be a secret, so it is not repeated.
  if (Contains(name, "="))
    return value.Wrong(fmt::format("`{}=...` has a value; give the name alone", VariableName(name)));
  if (!MadeOf(Lower(name), "abcdefghijklmnopqrstuvwxyz0123456789_.-") || MadeOf(name.substr(0, 1), kDecimalDigits)) {
    return value.Wrong(fmt::format("`{}` is not a variable name; give one whole name for each entry", name));
  }
  return name;
}

Result<Credential> ReadCredential(const YamlValue& value) {
  const YamlMap entry = TRY(value.Map({"name", "audience", "placeholder", "broker", "actions", "file"}));
  if (const std::optional<YamlValue> file = entry.Find("file")) {
    TRY(value.Map({"file"}));
    const ContractPath path = TRY(ReadContractPath(*file));
    if (path.InWorkspace()) return file->Wrong("give the path that the file has in the cell, from / or from ~/");
    return Credential{.file = path.Text()};
  }
  const std::optional<YamlValue> name = entry.Find("name");
  const std::optional<YamlValue> broker = entry.Find("broker");
  if (name.has_value() == broker.has_value()) return value.Wrong("an entry has either `name`, `broker` or `file`");
  for (const std::string& key : broker ? Strings{"audience", "placeholder"} : Strings{"actions"}) {
    if (const std::optional<YamlValue> stray = entry.Find(key))
      return stray->Wrong(broker ? "this goes with `name`, not `broker`" : "this goes with `broker`, not `name`");
  }
  if (broker) return ReadBroker(entry, *broker);
  Credential credential{.name = TRY(ReadVariableName(*name))};
  credential.placeholder = TRY(entry.Flag("placeholder", false));
  const std::optional<YamlValue> audience = entry.Find("audience");
  if (audience) credential.audience = TRY(ReadPlainText(*audience));
  if (!credential.placeholder) return credential;
  if (!audience) return value.Wrong("a placeholder needs an `audience`: the host that gets the real value");
  if (Contains(credential.audience, "*")) return audience->Wrong("a placeholder's audience is one host, with no `*`");
  credential.audience = TRY(ReadAllowedDomain(*audience));
  return credential;
}

Result<std::string> ReadImageName(const YamlValue& value) {
  std::string text = TRY(ReadPlainText(value));
  const size_t at = text.rfind('@');
  const bool pinned = at != std::string::npos && !Contains(text.substr(at), "/");
  const std::string pin = pinned ? text.substr(at) : "";
  if (pinned && !IsDigest(pin.substr(1))) {
    return value.Wrong(fmt::format("`{}` is not a digest; write sha256: and 64 lower-case hex digits", pin.substr(1)));
  }
  const std::string location = text.substr(0, text.size() - pin.size());
  if (location.starts_with("~/")) {
    const std::optional<std::string> home = GetVariable("HOME");
    if (!home) return value.Wrong("HOME is not set; give an absolute path");
    return NormalizePath(*home + location.substr(1)) + pin;
  }
  const std::string folder = ParentOf(value.File());
  // A pinned name is never taken for a folder that happens to lie beside the contract.
  if (SpellsImagePath(location) || (!pinned && Exists(JoinPath(folder, location)))) {
    const std::string path = JoinPath(folder, location);
    return NormalizePath(path.starts_with('/') ? path : JoinPath(TRY(CurrentFolder()), path)) + pin;
  }
  if (location.empty() || location.starts_with('-') || Contains(location, " ")) {
    return value.Wrong(fmt::format("`{}` is neither an image's name nor a path; start a path with ./", text));
  }
  return text;
}

}  // namespace cellcheck
