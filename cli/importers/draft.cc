#include "cli/importers/draft.h"

#include <fmt/core.h>

#include "adapters/wrap/redirection.h"
#include "core/contract/contract.h"
#include "core/contract/contract_file.h"
#include "core/contract/contract_values.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "reports/views/inert.h"

namespace cellcheck {
namespace {

// The reader is the judge of what a contract can say.
bool IsSayable(const std::string& key, const std::string& item) {
  const Result<YamlValue> value = ParseYaml(YamlScalar(item), key);
  if (!value) return false;
  if (key == clause::kDeniedPaths || key == clause::kProtectedPaths) return ReadGuard(*value).has_value();
  if (key == clause::kExecutablePaths)
    return ParseContract("filesystem: {executable_paths: [" + YamlScalar(item) + "]}", key).has_value();
  if (key.starts_with("filesystem.")) return ReadContractPath(*value).has_value();
  if (key == clause::kDeniedTargets) return ReadDeniedTarget(*value).has_value();
  if (key == clause::kDeniedNames)
    return ParseContract("environment: {denied_names: [" + YamlScalar(item) + "]}", key).has_value();
  return key != clause::kAllowedDomains || ReadAllowedDomain(*value).has_value();
}

}  // namespace

std::string YamlScalar(const std::string& text) {
  const bool plain = !text.empty() && text[0] != '-' && text != "~" && Lower(text) != "null" &&
                     Lower(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-./~") == std::string::npos;
  return plain ? text : "'" + ReplaceAll(InertLine(text), "'", "''") + "'";
}

void ContractDraft::Add(const std::string& key, const std::string& item) {
  if (!IsSayable(key, item)) return Warn("Left out of " + key + ", as a contract cannot say it: " + item);
  Strings& items = entries_[key].items;
  if (!cellcheck::Has(items, YamlScalar(item))) items.push_back(YamlScalar(item));
}

void ContractDraft::Warn(const std::string& text) {
  if (!cellcheck::Has(warnings_, text)) warnings_.push_back(text);
}

bool ContractDraft::Has(const std::string& key) const {
  const auto entry = entries_.find(key);
  return entry != entries_.end() && !(entry->second.value.empty() && entry->second.items.empty());
}

void ContractDraft::AddContainerDemands() {
  Set(clause::kReadonlyRoot, "true");
  Set(clause::kNetworkMode, "deny");
  Comment(clause::kNetworkMode, "If the job needs the network: open, or allowlist with allowed_domains.");
  Comment(clause::kOutputAllowlist, "To judge what remains after the job, add output_allowlist: [...]");
  Strings absent;
  for (const std::string& ceiling : AbsentCeilings({})) {
    if (!Has(ceiling)) absent.push_back(Split(ceiling, '.').back());
  }
  Comment("resources", "Untested until they are added: " + Join(absent, ", "));
}

Status ContractDraft::AddBind(const std::string& source, const std::string& target, const std::string& workdir,
                              bool read_only) {
  const char* key = read_only ? clause::kReadonlyInputs : clause::kWritablePaths;
  const WrapSetting caller{.here = TRY(CurrentFolder()), .home = GetVariable("HOME").value_or("/root")};
  const std::string path = NormalizePath(JoinPath(caller.here, source));
  if (BelongsToTheMachine(path, caller) || (path != caller.here && IsWithin(caller.here, path))) {
    Comment(key, "Not granted, as it is a part of the machine and not of the job: " + path);
    return {};
  }
  const bool own = IsWithin(path, caller.here);
  const ContractPath granted{.path = own ? RelativeTo(path, caller.here) : NameForMount(target, workdir),
                             .folder = IsFolder(path) || !Exists(path)};
  bind_names_.push_back(granted.path);
  if (!own) Comment(key, granted.Text() + " stands for " + path + ". Remove it if that is not the job's own.");
  Add(key, granted.Text());
  return {};
}

std::string ContractDraft::NameForMount(const std::string& target, const std::string& workdir) const {
  const std::string place = NormalizePath(target);
  if (workdir.starts_with('/') && IsWithin(place, NormalizePath(workdir)))
    return RelativeTo(place, NormalizePath(workdir));
  return cellcheck::Has(bind_names_, NameOf(place)) ? RelativeTo(place, "/") : NameOf(place);
}

void ContractDraft::AddTmpfs(const std::string& target, const Strings& options) {
  bool executable = false;
  for (const std::string& option : options) executable = option == "exec" || (executable && option != "noexec");
  if (executable && !cellcheck::Has(options, "ro") && target.starts_with('/'))
    Add(clause::kExecutablePaths, ContractPath::Parse(target + "/").Text());
}

void ContractDraft::SetOpenFiles(int64_t soft_limit) {
  const std::string number = std::to_string(soft_limit);
  if (ParseContract("resources: {open_files: " + number + "}", "")) return Set(clause::kOpenFiles, number);
  Comment(clause::kOpenFiles, "If the job needs many descriptors, say how many: open_files: 65536");
}

void ContractDraft::SetUser(const std::string& user) {
  const size_t colon = user.find(':');
  const int64_t uid = ParseInteger(user.substr(0, colon)).value_or(0);
  const int64_t gid = colon == std::string::npos ? 0 : ParseInteger(user.substr(colon + 1)).value_or(0);
  if (uid > 0) Set(clause::kUid, uid);
  if (uid > 0 && gid > 0) Set(clause::kGid, gid);
  if (uid <= 0)
    Comment("identity", "Any user but root may run the job. To name one: identity: {uid: 10001, gid: 10001}");
}

std::string ContractDraft::EntryText(const std::string& key, const std::string& margin) const {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return "";
  const Entry& entry = found->second;
  std::string text;
  for (const std::string& comment : entry.comments) text += margin + "# " + InertLine(comment) + "\n";
  if (!Has(key)) return text;
  return text + fmt::format("{}{}: {}\n", margin, Split(key, '.').back(),
                            entry.items.empty() ? entry.value : "[" + Join(entry.items, ", ") + "]");
}

std::string ContractDraft::Text() const {
  std::string text = fmt::format(
      "# Derived from {}. Its grants and limits are taken over; all else is denied,\n"
      "# also where that sandbox allows it today. Edit this to say what the job should be able to do.\n",
      InertLine(origin_));
  for (const std::string& warning : warnings_) text += "# Warning: " + InertLine(warning) + "\n";
  text += fmt::format("execution_contract:\n  version: {}\n", kContractVersion);
  for (const std::string& section : ContractKeys()) {
    if (Contains(section, ".")) continue;
    std::string body;
    bool has_value = false;
    for (const std::string& key : ContractKeys()) {
      if (!key.starts_with(section + ".")) continue;
      body += EntryText(key, "    ");
      has_value = has_value || Has(key);
    }
    const std::string block = EntryText(section, "  ") + (has_value ? "  " + section + ":\n" : "") + body;
    if (!block.empty()) text += "\n" + block;
  }
  return text;
}

}  // namespace cellcheck
