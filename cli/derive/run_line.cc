#include "adapters/wrap/run_line.h"

#include <fmt/core.h>
#include <unistd.h>
#include <wordexp.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/derive/sources.h"
#include "core/files.h"
#include "core/image_reference.h"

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
  set("resources.cpu_millis", 1000 * TRY(RunLineAmount(line, "cpu-quota")) / (period > 0 ? period : 100'000));
  set("resources.cpu_millis", 1000 * TRY(RunLineAmount(line, "cpus")));
  set("resources.memory_mb", TRY(RunLineAmount(line, "memory")) / (1 << 20));
  set("resources.process_limit", TRY(RunLineAmount(line, "pids-limit")));
  if (line.product == "podman") set("resources.wall_time_seconds", TRY(RunLineAmount(line, "timeout")));
  return {};
}

// Only a variable that is passed through can carry cellcheck's own token. No value is ever copied.
void DeriveRunLineCredentials(const RunLine& line, ContractDraft& draft) {
  const Strings secret_words{"token", "key", "secret", "password"};
  Strings entries;
  for (const std::string& name : line.Values("env")) {
    const bool secret = std::any_of(secret_words.begin(), secret_words.end(),
                                    [&](const auto& word) { return Contains(Lower(name), word); });
    if (secret && !Contains(name, "=")) entries.push_back("{name: " + YamlScalar(name) + "}");
  }
  if (!entries.empty()) draft.Set("credentials", "[" + Join(entries, ", ") + "]");
}

Result<Strings> ExpandShellWords(std::string line) {
  const std::string here = TRY(CurrentFolder());
  for (const char* spelling : {"$(pwd)", "`pwd`"}) line = ReplaceAll(line, spelling, "${PWD}");
  line = ReplaceAll(ReplaceAll(line, "$(id -u)", std::to_string(getuid())), "$(id -g)", std::to_string(getgid()));
  for (const char* arguments : {"\"$@\"", "$@"}) line = ReplaceAll(line, arguments, "");
  setenv("PWD", here.c_str(), 1);
  wordexp_t expansion{};
  const int fault = wordexp(line.c_str(), &expansion, WRDE_NOCMD | WRDE_UNDEF);
  if (fault != 0) {
    const char* what = fault == WRDE_CMDSUB   ? "runs another command"
                       : fault == WRDE_BADVAL ? "uses a variable that is not set"
                                              : "is more than one simple command";
    return Fail(fmt::format("the line {}; let your shell expand it: cellcheck init -- docker run ...", what));
  }
  Strings words(expansion.we_wordv, expansion.we_wordv + expansion.we_wordc);
  wordfree(&expansion);
  return words;
}

}  // namespace

Result<Strings> FindRunLine(const std::string& script) {
  for (const std::string& line : Split(ReplaceAll(script, "\\\n", ""), '\n')) {
    const bool names_engine = Contains(line, "docker") || Contains(line, "podman");
    if (names_engine && Contains(line, " run ") && !Trim(line).starts_with('#')) return ExpandShellWords(line);
  }
  return Fail("there is no `docker run` or `podman run` line in it");
}

Result<ContractDraft> DraftFromRunLine(const Strings& words) {
  const RunLine line = TRY(ParseRunLine(words));
  ContractDraft draft("a `" + line.product + " run` line");
  if (ImageReference::Parse(line.image).digest.empty()) {
    draft.Comment("image", "To check which image runs, pin it: image: " + line.image + "@sha256:...");
  } else {
    draft.Set("image", YamlScalar(line.image));
  }
  draft.SetUser(line.Value("user").value_or(""));
  const std::string runtime = line.Value("runtime").value_or("");
  if (Contains(runtime, "runsc")) draft.Set("isolation.kernel", "userspace");
  if (Contains(runtime, "kata")) draft.Set("isolation.kernel", "vm");
  for (const RunOption& option : line.options) {
    const std::optional<RunMount> mount = MountOf(option);
    if (mount && mount->type == "bind")
      TRY(draft.AddBind(mount->source, mount->target, line.Value("workdir").value_or(""), mount->read_only));
  }
  if (line.Value("publish"))
    draft.Comment("network.inbound", "The line publishes a port. If that is meant, add inbound: allow");
  TRY(DeriveRunLineLimits(line, draft));
  DeriveRunLineCredentials(line, draft);
  draft.AddContainerDemands();
  return draft;
}

}  // namespace cellcheck
