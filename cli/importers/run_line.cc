#include "adapters/wrap/run_line.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/importers/sources.h"
#include "core/contract/contract.h"
#include "core/contract/image_reference.h"
#include "core/os/environment.h"
#include "core/os/path.h"
#include "core/os/secret_shapes.h"

namespace cellcheck {
namespace {

// "1.5", or with Docker's binary suffixes "512m" and "2GiB". Absent is 0, which for Docker too means no limit.
Result<double> RunLineAmount(const RunLine& line, const char* option) {
  const std::string text = Lower(line.Value(option).value_or("0"));
  double amount = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), amount);
  const std::string unit(Trim(end));
  const size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit[0]);
  if (error != std::errc() || !(amount < 1e15) || power == std::string_view::npos ||
      (unit.size() > 1 && !Has({"b", "ib"}, unit.substr(1)))) {
    return Fail(fmt::format("--{} {} is not an amount", option, text));
  }
  return amount * std::pow(1024, power);
}

Status DeriveRunLineLimits(const RunLine& line, ContractDraft& draft) {
  const auto set = [&](const char* key, double amount) {
    if (amount > 0) draft.Set(key, std::llround(std::ceil(amount - 1e-6)));
  };
  const double period = TRY(RunLineAmount(line, "cpu-period"));
  set(clause::kCpuMillis, 1000 * TRY(RunLineAmount(line, "cpu-quota")) / (period > 0 ? period : 100'000));
  set(clause::kCpuMillis, 1000 * TRY(RunLineAmount(line, "cpus")));
  set(clause::kMemoryMb, TRY(RunLineAmount(line, "memory")) / (1 << 20));
  set(clause::kProcessLimit, TRY(RunLineAmount(line, "pids-limit")));
  if (line.product == "podman") set(clause::kWallTimeSeconds, TRY(RunLineAmount(line, "timeout")));
  return {};
}

// `--ulimit nofile=SOFT[:HARD]` and `--tmpfs TARGET:OPTIONS`.
void DeriveRunLineNeeds(const RunLine& line, ContractDraft& draft) {
  for (const std::string& limit : line.Values("ulimit")) {
    const Strings parts = Split(ReplaceAll(limit, "=", ":"), ':');
    if (parts.size() > 1 && parts[0] == "nofile") {
      draft.SetOpenFiles(ParseInteger(parts[1]).value_or(-1));
    } else if (limit != "host") {
      draft.Warn("--ulimit " + limit + " is not tested, as a contract has no such limit.");
    }
  }
  for (const std::string& tmpfs : line.Values("tmpfs")) {
    const Strings parts = Split(tmpfs, ':');
    if (parts.size() > 1) draft.AddTmpfs(parts[0], Split(parts[1], ','));
  }
  for (const RunOption& option : line.options) {
    const std::optional<RunMount> mount = MountOf(option);
    if (mount && mount->type == "tmpfs" && Contains(option.value, "size="))
      draft.Warn("The size of the tmpfs " + mount->target +
                 " is not tested. To test one for all files, add resources.disk_mb.");
  }
}

// Only a variable that is passed through can carry cellcheck's own token. No value is ever copied.
void DeriveRunLineCredentials(const RunLine& line, ContractDraft& draft) {
  Strings entries;
  for (const std::string& entry : line.Values("env")) {
    const std::string name = VariableName(entry);
    if (!Contains(entry, "=") && LooksLikeSecretName(name)) {
      entries.push_back("{name: " + YamlScalar(name) + "}");
    } else if (Contains(entry, "=") && !SecretKindOfVariable(name, entry.substr(name.size() + 1)).empty()) {
      draft.Warn("The variable " + name +
                 " looks like a secret, and is not granted. If the job needs it, name it in credentials.");
    }
  }
  if (!entries.empty()) draft.Set(clause::kCredentials, "[" + Join(entries, ", ") + "]");
}

// Empty for an option that the contract takes over, that only meets what it demands, or that bears on nothing.
std::string WarningAboutOption(const RunOption& option) {
  static const Strings understood = Split(
      "attach cap-drop cidfile cpu-period cpu-quota cpus detach detach-keys domainname entrypoint env expose hostname "
      "init interactive label label-file log-driver log-opt memory name no-healthcheck pids-limit platform pull quiet "
      "read-only read-only-tmpfs replace restart rm rmi runtime sig-proxy stop-signal stop-timeout timeout tmpfs tty "
      "tz "
      "ulimit umask unsetenv unsetenv-all user workdir",
      ' ');
  // The value of any other may be a secret.
  static const Strings openings = Split(
      "add-host cap-add cgroupns device device-cgroup-rule env-host gpus group-add ipc link pid pod privileged publish "
      "publish-all use-api-socket uts volumes-from",
      ' ');
  const std::string written = Join(option.words, " ");
  std::string not_granted = written + " is not granted, so what it opens is reported as a leak.";
  const bool switched_off = option.words.size() == 1 && Lower(option.value) == "false";
  if (Has(understood, option.name) || option.name.starts_with("health-") || switched_off) return "";
  if (const std::optional<RunMount> mount = MountOf(option)) {
    if (mount->type == "bind" || mount->type == "tmpfs" || (mount->type == "volume" && mount->source.empty()))
      return "";
    return "The " + mount->type + " mount " + mount->target + " is not granted, so it is reported as a leak.";
  }
  if (option.name == "network") {
    return option.value == "none" ? "" : written + " is not granted. If the job needs a network, set network.mode.";
  }
  if (option.name == "security-opt") {
    if (Contains(option.value, "unconfined") || Contains(option.value, "disable") || option.value.starts_with("unmask"))
      return not_granted;
    if (option.value.starts_with("no-new-privileges")) return "";
    return "The rules of --security-opt " + option.value.substr(0, option.value.find_first_of("=:")) +
           " are not read. Their effect is tested against this contract.";
  }
  if (option.name == "env-file" || option.name == "secret")
    return "--" + option.name + " is not read. A secret in it is a leak until credentials names it.";
  if (Has(openings, option.name)) return option.value == "private" || option.value == "none" ? "" : not_granted;
  return "--" + option.name + " is not tested, as a contract cannot say it.";
}

void WarnAboutTheRest(const RunLine& line, const EngineClient& client, ContractDraft& draft) {
  for (const RunOption& option : line.options) {
    // Without swap, it says the same as --memory.
    if (option.name == "memory-swap" && option.value == line.Value("memory")) continue;
    if (const std::string warning = WarningAboutOption(option); !warning.empty()) draft.Warn(warning);
  }
  for (const RunOption& option : client.options) {
    if (Has({"config", "hooks-dir", "module"}, option.name))
      draft.Warn("The settings of --" + option.name + " are not read. `cellcheck init --observe` sees their effect.");
  }
  if (std::ranges::any_of(client.prefix, [](const std::string& word) { return NameOf(word) == "timeout"; })) {
    draft.Warn(
        "`timeout` ends the client, and the container may go on. To test a deadline, add "
        "resources.wall_time_seconds.");
  }
}

}  // namespace

Result<ContractDraft> DraftFromRunLine(const Strings& words) {
  const RunLine line = TRY(ParseRunLine(words));
  ContractDraft draft("a `" + line.product + " run` line");
  if (ImageReference::Parse(line.image).digest.empty()) {
    draft.Comment(clause::kImage, "To check which image runs, pin it: image: " + line.image + "@sha256:...");
  } else {
    draft.Set(clause::kImage, YamlScalar(line.image));
  }
  draft.SetUser(line.Value("user").value_or(""));
  const EngineClient client = ParseEngineClient(line.engine).value_or(EngineClient());
  // Podman's is a global option.
  const std::string runtime =
      line.Value("runtime").value_or(RunLine{.options = client.options}.Value("runtime").value_or(""));
  if (Contains(runtime, "runsc")) draft.Set(clause::kKernel, "userspace");
  if (Contains(runtime, "kata") || Contains(runtime, "krun")) draft.Set(clause::kKernel, "vm");
  for (const RunOption& option : line.options) {
    const std::optional<RunMount> mount = MountOf(option);
    if (mount && mount->type == "bind")
      TRY(draft.AddBind(mount->source, mount->target, line.Value("workdir").value_or(""), mount->read_only));
  }
  if (line.Value("publish"))
    draft.Comment(clause::kInbound, "The line publishes a port. If that is meant, add inbound: allow");
  TRY(DeriveRunLineLimits(line, draft));
  DeriveRunLineNeeds(line, draft);
  DeriveRunLineCredentials(line, draft);
  WarnAboutTheRest(line, client, draft);
  draft.Comment("isolation",
                "A set-uid program in the image fails the gate. `cellcheck init --observe --wrap` lists them all.");
  draft.Comment("isolation", "To accept one: isolation: {setid_programs: [/usr/bin/su]}");
  draft.Comment(
      clause::kCredentials,
      "A credential file in the image fails the gate. To accept one: credentials: [{file: /etc/app/key.pem}]");
  draft.AddContainerDemands();
  return draft;
}

}  // namespace cellcheck
