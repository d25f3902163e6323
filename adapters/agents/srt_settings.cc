// The settings of Anthropic's sandbox-runtime, as it applies them on Linux.
#include <algorithm>

#include "adapters/agents/agent_settings.h"
#include "core/contract/path_rules.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

bool IsSrtGlob(const std::string& path) { return path.find_first_of("*?[") != std::string::npos; }

bool AnyRuleHolds(const Strings& rules, const std::string& path) {
  return std::ranges::any_of(
      rules, [&](const std::string& rule) { return Guards(ContractPath::Parse(rule), ContractPath::Parse(path)); });
}

// A glob has to start in a folder below the root.
bool SrtSkipsReadGlob(const std::string& spelled) {
  return spelled.starts_with('/') && IsSrtGlob(spelled.substr(0, spelled.find('/', 1)));
}

class SrtReader {
 public:
  SrtReader(SettingValue srt, AgentSettings& settings)
      : srt_(std::move(srt)), settings_(settings), rules_(settings.rules) {}

  Status Read() {
    settings_.for_product = srt_.Peek();
    TRY(ReadNetwork(srt_["network"]));
    TRY(ReadFiles(srt_["filesystem"]));
    for (const SettingValue& entry : TRY(srt_["credentials"]["files"].Items())) TRY(ReadCredentialFile(entry));
    for (const SettingValue& entry : TRY(srt_["credentials"]["envVars"].Items())) TRY(ReadCredentialVariable(entry));
    AddBuiltInGrants();
    return {};
  }

 private:
  Status ReadNetwork(const SettingValue& network) {
    rules_.allowed_hosts = TRY(network["allowedDomains"].Texts());
    rules_.denied_hosts = TRY(network["deniedDomains"].Texts());
    for (const char* list : {"allowedDomains", "deniedDomains"}) {
      // Such a URL may hold a password, and must not reach a warning.
      if (Contains(network[list].Peek().dump(), "@")) return network[list].Wrong("an entry has `@`; give names alone");
    }
    rules_.own_loopback = TRY(network["allowLocalBinding"].Flag(false));
    // The masked variables need it, and it grants nothing.
    if (srt_["credentials"]) network["tlsTerminate"].Take();
    if (TRY(network["allowAllUnixSockets"].Flag(false))) {
      settings_.Warn(
          "allowAllUnixSockets opens the host's sockets, Docker's too. If that is meant, add isolation.sockets: any");
    }
    for (const char* port : {"httpProxyPort", "socksProxyPort"}) {
      if (network[port].Take().is_null()) continue;
      settings_.Warn(std::string(port) + " leaves the filtering to your own proxy; start that with --stage-setup");
    }
    return {};
  }

  // The path for the product keeps the user's spelling, unless it has to move.
  void Move(const std::string& written, const std::string& spelled, SettingsJson& list) const {
    const bool moves = spelled.starts_with("./") == (written.starts_with('/') || written.starts_with('~'));
    const bool whole_folder = spelled.ends_with('/') && IsSrtGlob(spelled);
    list.push_back(!moves && !Contains(written, "..") ? written : whole_folder ? spelled + "**" : spelled);
  }

  Result<Strings> ReadPaths(const SettingValue& list) {
    Strings paths;
    SettingsJson moved = SettingsJson::array();
    for (const std::string& written : TRY(list.Texts())) {
      if (written.empty()) return list.Wrong("a path is empty");
      const std::string spelled = settings_.project.Spell(written);
      Move(written, paths.emplace_back(spelled), moved);
      Strings inside = settings_.project.GlobsInside(spelled);
      if (list.Key() == "allowWrite" && settings_.project.LiesBelow(spelled)) inside.emplace_back("./");
      Append(paths, inside);
      if (SrtSkipsReadGlob(spelled)) continue;
      for (const std::string& path : inside) Move(spelled, path, moved);
    }
    if (list) settings_.for_product["filesystem"][list.Key()] = moved;
    return paths;
  }

  Status ReadFiles(const SettingValue& files) {
    if (TRY(files["disabled"].Flag(false)))
      settings_.Warn("filesystem.disabled switches every rule for files off. The contract keeps them");
    for (const std::string& path : TRY(ReadPaths(files["allowWrite"]))) {
      if (IsSrtGlob(path)) settings_.Warn("On Linux the sandbox skips the glob " + path + ", so it grants no writes");
      if (!IsSrtGlob(path)) rules_.writable.push_back(path);
    }
    rules_.unwritable = TRY(ReadPaths(files["denyWrite"]));
    for (const std::string& path : rules_.unwritable) {
      if (IsSrtGlob(path)) settings_.Warn("On Linux the sandbox skips the glob " + path + ", so it stops no writes");
    }
    const Strings reopened = TRY(ReadPaths(files["allowRead"]));
    for (const std::string& path : TRY(ReadPaths(files["denyRead"]))) {
      if (SrtSkipsReadGlob(path))
        settings_.Warn("On Linux the sandbox skips the glob " + path + ", so it hides nothing");
      rules_.unreadable.push_back(path);
    }
    for (const std::string& path : reopened) {
      const bool writable = AnyRuleHolds(rules_.writable, path) && !AnyRuleHolds(rules_.unwritable, path);
      (writable ? rules_.writable : rules_.readonly).push_back(path);
    }
    return {};
  }

  Result<bool> IsMasked(const SettingValue& entry) const {
    const std::string mode = TRY(entry["mode"].Text());
    if (mode != "deny" && mode != "mask") return entry["mode"].Wrong("expected deny or mask");
    return mode == "mask";
  }

  Status ReadCredentialFile(const SettingValue& entry) {
    const std::string written = TRY(entry["path"].Text());
    if (written.empty()) return entry.Wrong("it has no path");
    const std::string path = settings_.project.Spell(written);
    SettingsJson moved;
    Move(written, path, moved);
    settings_.for_product["credentials"]["files"][std::stoul(entry.Key())]["path"] = moved[0];
    if (TRY(IsMasked(entry)) && !IsSrtGlob(path) && !IsFolder(settings_.project.OnMachine(path))) {
      settings_.Warn("The mask on " + path + " is not tested, as a contract has placeholders only for variables");
    } else {
      rules_.unreadable.push_back(path);
    }
    return {};
  }

  Status ReadCredentialVariable(const SettingValue& entry) {
    const std::string name = TRY(entry["name"].Text());
    if (!TRY(IsMasked(entry))) {
      rules_.denied_variables.push_back(name);
    } else if (entry["extract"] || entry["decode"]) {
      settings_.Warn("The mask on " + name + " is not tested, as a decoy lacks the structure that it looks for");
    } else {
      const SettingValue hosts = entry["injectHosts"];
      rules_.masked_variables.push_back({name, hosts ? TRY(hosts.Texts()) : rules_.allowed_hosts});
    }
    return {};
  }

  void AddBuiltInGrants() {
    // Its own temp folder is one of the host's. If /tmp is hidden, only that one is granted.
    rules_.writes_temp = !AnyRuleHolds(rules_.unreadable, "/tmp");
    if (!rules_.writes_temp) rules_.writable.push_back(std::string(kSrtTempFolder) + "/");
    if (AnyRuleHolds(rules_.unreadable, TempFolder()) && !rules_.allowed_hosts.empty()) {
      settings_.Warn("Denying " + TempFolder() +
                     " also hides the sockets of the sandbox's proxy, so no host can be reached. "
                     "Start the agent, and cellcheck, with TMPDIR elsewhere");
    }
    for (const char* folder : {"~/.npm/_logs/", "~/.claude/debug/"}) {
      const std::string real = settings_.project.OnMachine(folder);
      const auto holds = [&](const Strings& rules) { return AnyRuleHolds(rules, folder) || AnyRuleHolds(rules, real); };
      if (!holds(rules_.unreadable) && !holds(rules_.unwritable)) rules_.writable.emplace_back(folder);
    }
  }

  const SettingValue srt_;
  AgentSettings& settings_;
  AgentRules& rules_;
};

}  // namespace

Status TakeSrtRules(const SettingValue& srt, AgentSettings& settings) { return SrtReader(srt, settings).Read(); }

Status ReadSrtSettings(const Strings& files, AgentSettings& settings) {
  if (files.size() > 1) return Fail("srt reads one file; give --settings once");
  const std::string file = files.empty() ? JoinPath(settings.project.home, ".srt-settings.json") : files[0];
  const bool defaults = files.empty() && !Exists(file);
  const SettingsJson none = SettingsJson::array();
  const SettingValue root = SettingValue::Root(
      defaults ? SettingsJson{{"network", {{"allowedDomains", none}, {"deniedDomains", none}}},
                              {"filesystem", {{"denyRead", none}, {"allowWrite", none}, {"denyWrite", none}}}}
               : TRY(ReadJsonSettings(file)),
      file);
  settings.origin = defaults ? "srt's defaults, as there is no " + file : "the srt settings " + file;
  TRY(TakeSrtRules(root, settings));
  settings.WarnOfUnread(root);
  return {};
}

}  // namespace cellcheck
