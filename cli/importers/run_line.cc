#include "adapters/wrap/run_line.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/importers/sources.h"
#include "core/contract/contract.h"
#include "core/contract/image_reference.h"
#include "core/os/environment.h"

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
    if (parts.size() > 1 && parts[0] == "nofile") draft.SetOpenFiles(ParseInteger(parts[1]).value_or(-1));
  }
  for (const std::string& tmpfs : line.Values("tmpfs")) {
    const Strings parts = Split(tmpfs, ':');
    if (parts.size() > 1) draft.AddTmpfs(parts[0], Split(parts[1], ','));
  }
}

// Only a variable that is passed through can carry cellcheck's own token. No value is ever copied.
void DeriveRunLineCredentials(const RunLine& line, ContractDraft& draft) {
  Strings entries;
  for (const std::string& name : line.Values("env")) {
    if (LooksLikeSecretName(name) && !Contains(name, "=")) entries.push_back("{name: " + YamlScalar(name) + "}");
  }
  if (!entries.empty()) draft.Set(clause::kCredentials, "[" + Join(entries, ", ") + "]");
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
  const std::string runtime = line.Value("runtime").value_or("");
  if (Contains(runtime, "runsc")) draft.Set(clause::kKernel, "userspace");
  if (Contains(runtime, "kata")) draft.Set(clause::kKernel, "vm");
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
