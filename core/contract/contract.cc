#include "core/contract/contract.h"

#include <algorithm>

#include "core/contract/path_rules.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

bool AllowlistEntryMatches(const ContractPath& entry, const Strings& parts) {
  Strings globs = Split(entry.path, '/');
  if (entry.folder) Append(globs, {"**", "*"});
  return LongestMatch(globs, parts) == parts.size();
}

}  // namespace

ContractPath ContractPath::Parse(std::string_view text) {
  ContractPath parsed;
  parsed.folder = text.ends_with('/');
  if (text == "~" || text.starts_with("~/")) {
    parsed.base = Base::kHome;
    text.remove_prefix(1);
  } else if (text.starts_with('/')) {
    parsed.base = Base::kRoot;
  }
  text.remove_prefix(std::min(text.find_first_not_of('/'), text.size()));
  parsed.path = NormalizePath(text);
  parsed.folder = parsed.folder || parsed.path.empty();
  return parsed;
}

std::string ContractPath::Text() const {
  std::string text;
  if (base == Base::kHome) text = "~/";
  if (base == Base::kRoot) text = "/";
  if (base == Base::kWorkspace && (path.empty() || path.starts_with('~'))) text = "./";
  return text + path + (folder && !path.empty() ? "/" : "");
}

std::string ContractPath::OnHost(const std::string& workspace, const std::string& home) const {
  if (base == Base::kRoot) return JoinPath("/", path);
  return JoinPath(base == Base::kHome ? home : workspace, path);
}

bool ContractPath::Holds(const ContractPath& other) const { return base == other.base && IsWithin(other.path, path); }

bool Contract::MayWrite(const ContractPath& path) const {
  if (ProtectedBy(filesystem, path) != nullptr || DeniedBy(filesystem, path) != nullptr) return false;
  // The innermost grant decides between a writable path and a read-only input.
  return std::any_of(filesystem.writable_paths.begin(), filesystem.writable_paths.end(), [&](const auto& writable) {
    const auto overrides = [&](const ContractPath& input) { return input.Holds(path) && writable.Holds(input); };
    return writable.Holds(path) &&
           std::none_of(filesystem.readonly_inputs.begin(), filesystem.readonly_inputs.end(), overrides);
  });
}

Strings Contract::DeclaredVariables() const {
  Strings names = allowed_variables.value_or(Strings{});
  for (const Credential& credential : credentials) {
    if (!credential.name.empty()) names.push_back(credential.name);
  }
  return names;
}

bool Contract::MayExport(const std::string& path) const {
  if (NormalizePath(path) != path || !IsWithin(path, "") || !MayWrite({.path = path})) return false;
  if (!filesystem.output_allowlist || !cleanup.retain_outputs_only) return true;
  const Strings parts = Split(path, '/');
  return std::any_of(
      filesystem.output_allowlist->begin(), filesystem.output_allowlist->end(),
      [&](const ContractPath& entry) { return entry.InWorkspace() && AllowlistEntryMatches(entry, parts); });
}

}  // namespace cellcheck
