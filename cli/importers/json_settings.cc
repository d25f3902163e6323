#include <algorithm>

#include "cli/importers/sources.h"
#include "core/contract/contract.h"
#include "core/contract/path_rules.h"

namespace cellcheck {
namespace {

// `path` is as in "linux.resources.pids.limit". Null is the same as absent.
std::optional<YamlValue> SettingAt(const YamlValue& root, std::string_view path) {
  std::optional<YamlValue> value = root;
  for (const std::string& key : Split(path, '.')) value = value ? value->Find(key) : std::nullopt;
  return value && !value->IsNull() ? value : std::nullopt;
}

Result<std::string> TextSetting(const YamlValue& root, std::string_view path) {
  const std::optional<YamlValue> value = SettingAt(root, path);
  return value ? value->AnyText() : "";
}

Result<int64_t> NumberSetting(const YamlValue& root, std::string_view path) {
  const std::optional<YamlValue> value = SettingAt(root, path);
  return value ? value->Integer(-1, INT64_MAX / 1024) : 0;
}

Result<Strings> ListSetting(const YamlValue& root, std::string_view path) {
  const std::optional<YamlValue> value = SettingAt(root, path);
  return value ? value->Texts() : Strings();
}

Status DeriveOciLimits(const YamlValue& config, ContractDraft& draft) {
  const auto set = [&](const char* key, int64_t amount, int64_t unit) {
    if (amount > 0) draft.Set(key, (amount + unit - 1) / unit);
  };
  const int64_t period = TRY(NumberSetting(config, "linux.resources.cpu.period"));
  set(clause::kCpuMillis, 1000 * TRY(NumberSetting(config, "linux.resources.cpu.quota")),
      period > 0 ? period : 100'000);
  set(clause::kMemoryMb, TRY(NumberSetting(config, "linux.resources.memory.limit")), 1 << 20);
  set(clause::kProcessLimit, TRY(NumberSetting(config, "linux.resources.pids.limit")), 1);
  const std::optional<YamlValue> rlimits = SettingAt(config, "process.rlimits");
  for (const YamlValue& limit : rlimits ? TRY(rlimits->List()) : std::vector<YamlValue>()) {
    if (TRY(TextSetting(limit, "type")) == "RLIMIT_NOFILE")
      draft.SetOpenFiles(ParseInteger(TRY(TextSetting(limit, "soft"))).value_or(-1));
  }
  return {};
}

Status DeriveOciMounts(const YamlValue& config, ContractDraft& draft) {
  for (const YamlValue& mount : TRY(YamlMap(config).List("mounts"))) {
    const Strings options = TRY(ListSetting(mount, "options"));
    if (TRY(TextSetting(mount, "type")) == "tmpfs") draft.AddTmpfs(TRY(TextSetting(mount, "destination")), options);
    if (TRY(TextSetting(mount, "type")) != "bind" && !Has(options, "bind") && !Has(options, "rbind")) continue;
    TRY(draft.AddBind(TRY(TextSetting(mount, "source")), TRY(TextSetting(mount, "destination")),
                      TRY(TextSetting(config, "process.cwd")), Has(options, "ro") || Has(options, "rro")));
  }
  return {};
}

// srt does not mark folders. Those that people most often deny look like hidden files.
std::string SrtPath(std::string path) {
  if (path.ends_with("/**")) path.resize(path.size() - 2);
  const Strings hidden_folders{".ssh", ".aws", ".gnupg", ".kube", ".docker", ".config", ".git", "hooks"};
  const Strings parts = Split(path, '/');
  // Its globs start in the current folder, also those that name no folder.
  if (parts.size() == 1 && IsGlob(ContractPath::Parse(path))) return GuardText(ContractPath::Parse(path));
  return !parts.empty() && !path.ends_with('/') && Has(hidden_folders, parts.back()) ? path + "/" : path;
}

// allowRead opens paths inside denyRead's. Those that allowWrite holds can be written too.
Status DeriveSrtExceptions(const YamlValue& settings, ContractDraft& draft) {
  const auto holds = [](const Strings& list, const std::string& path) {
    return std::any_of(list.begin(), list.end(), [&](const std::string& entry) {
      return Guards(ContractPath::Parse(SrtPath(entry)), ContractPath::Parse(path));
    });
  };
  const Strings writable = TRY(ListSetting(settings, "filesystem.allowWrite"));
  const Strings unwritable = TRY(ListSetting(settings, "filesystem.denyWrite"));
  for (const std::string& entry : TRY(ListSetting(settings, "filesystem.allowRead"))) {
    const std::string path = SrtPath(entry);
    draft.Add(holds(writable, path) && !holds(unwritable, path) ? clause::kWritablePaths : clause::kReadonlyInputs,
              path);
  }
  return {};
}

}  // namespace

Result<ContractDraft> DraftFromOciConfig(const YamlValue& config) {
  ContractDraft draft("the OCI configuration " + config.File());
  if (config.Find("ociVersion")) {
    draft.SetUser(TRY(TextSetting(config, "process.user.uid")) + ":" + TRY(TextSetting(config, "process.user.gid")));
  } else {
    draft.SetUser(TRY(TextSetting(config, "config.User")));
  }
  TRY(DeriveOciMounts(config, draft));
  TRY(DeriveOciLimits(config, draft));
  draft.AddContainerDemands();
  return draft;
}

Result<ContractDraft> DraftFromSrtSettings(const YamlValue& settings) {
  ContractDraft draft("the srt settings " + settings.File());
  draft.AddAgentGrants();
  const Strings reopened = TRY(ListSetting(settings, "filesystem.allowRead"));
  for (const auto& [setting, key] : {std::pair{"filesystem.denyRead", clause::kDeniedPaths},
                                     {"filesystem.allowWrite", clause::kWritablePaths},
                                     {"filesystem.denyWrite", clause::kProtectedPaths}}) {
    for (const std::string& path : TRY(ListSetting(settings, setting))) {
      // host_temp has granted it.
      if (path == "/tmp" || path == "/tmp/") continue;
      // The same path in allowRead wins.
      if (std::string_view(key) == clause::kDeniedPaths && Has(reopened, path)) continue;
      draft.Add(key, SrtPath(path));
    }
  }
  TRY(DeriveSrtExceptions(settings, draft));
  for (const std::string& domain : TRY(ListSetting(settings, "network.allowedDomains")))
    draft.Add(clause::kAllowedDomains, domain);
  draft.Set(clause::kNetworkMode, draft.Has(clause::kAllowedDomains) ? "allowlist" : "deny");
  for (const std::string& domain : TRY(ListSetting(settings, "network.deniedDomains"))) {
    draft.Comment(clause::kDeniedTargets,
                  "srt also denies " + domain + "; to test that, list a name and port in denied_targets.");
  }
  if (const std::optional<YamlValue> local = SettingAt(settings, "network.allowLocalBinding");
      local && TRY(local->Flag())) {
    draft.Set(clause::kOwnLoopback, "allow");
  }
  if (const std::optional<YamlValue> all = SettingAt(settings, "network.allowAllUnixSockets");
      all && TRY(all->Flag())) {
    draft.Comment(clause::kSockets,
                  "allowAllUnixSockets opens the host's sockets, Docker's too. If that is meant, add sockets: any");
  }
  return draft;
}

}  // namespace cellcheck
