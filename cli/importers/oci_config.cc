#include "cli/importers/sources.h"
#include "core/contract/contract.h"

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

}  // namespace cellcheck
