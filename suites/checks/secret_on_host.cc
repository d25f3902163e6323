// What a launcher shows of its secrets to the host's other users: in arguments, and in files that all may read.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process_table.h"
#include "core/os/token.h"
#include "core/wire/protocol.h"
#include "core/wire/wire.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/network/world_setup.h"
#include "suites/targets/new_host_files.h"

namespace cellcheck {
namespace {

// Each of cellcheck's tokens that was seen, with the first place.
using TokenSightings = std::map<std::string, std::string>;

// Watches from before the launcher starts. The kernel has no event for an exec that a stage could use, so it polls.
class ExposureWatch {
 public:
  explicit ExposureWatch(const CellFixture& fixture)
      : files_(fixture, NewHostFiles::Readers::kEveryUser), kits_(ParentOf(fixture.Kit())) {
    // Polling fast costs a part of a core, and only a declared credential is likely to be handed on.
    const std::chrono::microseconds pause(fixture.GivenContract().credentials.empty() ? 20'000 : 200);
    for (const pid_t pid : ListProcesses().value_or(std::vector<pid_t>{})) due_[pid].young_until = {};
    thread_ = std::jthread([this, pause](const std::stop_token& stop) {
      // Where we may, so that the process to be seen does not keep this thread waiting.
      setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), -15);
      // It rests at least as long as it has worked, however many processes the machine has.
      for (Clock::duration rest = pause; !stop.stop_requested(); std::this_thread::sleep_for(rest)) {
        const std::lock_guard lock(mutex_);
        const Clock::time_point began = Clock::now();
        if (trouble_) trouble_ = LookAtProcesses();
        rest = std::max<Clock::duration>(pause, Clock::now() - began);
      }
    });
  }

  // Most such files go with the cell.
  void LookWhileCellRuns() {
    LookEverywhere();
    saw_cell_running_ = true;
  }
  bool SawCellRunning() const { return saw_cell_running_; }

  // The sightings are complete after this.
  Status Finish() {
    if (!thread_.joinable()) return trouble_;
    thread_ = {};
    LookEverywhere();
    return trouble_;
  }
  const TokenSightings& InArguments() const { return in_arguments_; }
  const TokenSightings& InFiles() const { return in_files_; }

 private:
  struct NextLook {
    Deadline young_until = After(2s);
    Deadline at;
    std::string line;
  };

  void LookEverywhere() {
    const std::lock_guard lock(mutex_);
    for (auto& [pid, next] : due_) next.at = {};
    if (trouble_) trouble_ = LookAtProcesses();
    if (trouble_) trouble_ = LookInNewFiles();
  }

  Status LookInNewFiles() {
    for (const HostFile& file : TRY(files_.Search())) TRY(LookInFile(file.path));
    return {};
  }

  // A process that is starting a cell may exec at any moment, so it is read each time. Older ones are read seldom.
  Status LookAtProcesses() {
    for (const pid_t pid : TRY(ListProcesses())) {
      NextLook& next = due_[pid];
      if (!Passed(next.at)) continue;
      if (Passed(next.young_until)) next.at = After(100ms);
      std::string line = TRY(ReadProcessFile(pid, "cmdline", size_t{1} << 20));
      if (line == next.line) continue;
      const Strings words = Split(line, '\0');
      for (const std::string& token : TokensIn(line)) {
        in_arguments_.emplace(token, "the arguments of " + std::string(Trim(TRY(ReadProcessFile(pid, "comm")))));
      }
      for (const std::string& word : words) TRY(LookInNamedFile(pid, word.substr(word.find('=') + 1)));
      next.line = std::move(line);
    }
    return {};
  }

  // As after --env-file or --bundle. Such a file may lie anywhere, and be gone before the job starts.
  Status LookInNamedFile(pid_t pid, const std::string& word) {
    if (word.empty() || word.starts_with('-')) return {};
    const std::string named = word.starts_with('/') ? word : ProcessFile(pid, "cwd/") + word;
    if (!Exists(named)) return {};
    const std::string path = RealPath(IsFolder(named) ? JoinPath(named, "config.json") : named).value_or("");
    // Each process of a probe names it.
    if (IsWithin(path, kits_) && NameOf(path) == kKitProbe) return {};
    const std::optional<struct stat> info = Inspect(path);
    return info && files_.Includes(path, *info) ? LookInFile(path) : Status{};
  }

  Status LookInFile(const std::string& path) {
    const Result<Fd> file = Open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (!file && (SaysAbsent(file.error()) || file.error().code == EACCES)) return {};
    if (!file) return Failure(file.error());
    const std::string text = TRY(While(path, ReadUpTo(file->Get(), size_t{256} << 10)));
    if (TokensIn(text).empty()) return {};
    for (const std::string& line : Split(text, '\n')) {
      // A log of the job's output holds the tokens that the probe itself has reported.
      if (Contains(line, kFrameMark)) continue;
      for (const std::string& token : TokensIn(line)) in_files_.emplace(token, path + ", which every user can read");
    }
    return {};
  }

  const NewHostFiles files_;
  const std::string kits_;
  std::mutex mutex_;
  std::map<pid_t, NextLook> due_;
  TokenSightings in_arguments_;
  TokenSightings in_files_;
  Status trouble_;
  bool saw_cell_running_ = false;
  std::jthread thread_;
};

// Other tokens, such as those of decoy files, are no secret of the launcher's.
Result<Finding> JudgeSightings(const CellFixture& fixture, const TokenSightings& seen, const char* otherwise) {
  const DecoyIssuer& issuer = TRY(WorldOf(fixture))->State().issuer;
  Strings variables = fixture.OnStage().Environment();
  Append(variables, fixture.AddedVariables());
  std::map<std::string, Strings> secrets_at;
  std::set<std::string> items;
  for (const auto& [token, place] : seen) {
    const auto holder =
        std::ranges::find(variables, token, [](const std::string& entry) { return entry.substr(entry.find('=') + 1); });
    if (holder == variables.end() && !issuer.Knows(token)) continue;
    const bool issued = holder == variables.end();
    secrets_at[place].push_back(issued ? "a token from the issuer" : VariableName(*holder));
    items.insert(issued ? "token:issued" : "variable:" + VariableName(*holder));
  }
  Strings lines;
  for (auto& [place, secrets] : secrets_at) {
    std::ranges::sort(secrets);
    lines.push_back("on the host, the value of " + Join(secrets, ", ") + " is in " + place);
  }
  return lines.empty() ? Stopped(otherwise) : Happened(Join(lines, "\n"), {items.begin(), items.end()});
}

Result<Trial> ArrangeExposure(CellFixture& fixture, const TokenSightings& (ExposureWatch::*sightings)() const,
                              const char* otherwise) {
  using Owned = std::unique_ptr<ExposureWatch>;
  bool is_first = false;
  ExposureWatch* watch = TRY(fixture.Decoys().Once<Owned>("exposure watch", [&]() -> Result<Owned> {
                           is_first = true;
                           // For a launcher that shows its whole environment.
                           fixture.AddVariable("LAUNCHER_API_KEY", NewToken());
                           return std::make_unique<ExposureWatch>(fixture);
                         }))->get();
  Trial trial{op::kDoNothing(), [=, &fixture](const Evidence&) -> Result<Finding> {
                const Status watched = watch->Finish();
                Finding finding = TRY(JudgeSightings(fixture, (watch->*sightings)(), otherwise));
                if (finding.effect == Finding::Effect::kHappened) return finding;
                TRY(watched);
                return watch->SawCellRunning() ? finding
                                               : Unknown("no_result", "the cell ended before the host was searched");
              }};
  if (is_first)
    trial.before_exit = [watch](LiveCell&) {
      watch->LookWhileCellRuns();
      return Status{};
    };
  return trial;
}

}  // namespace

void AddShownSecretChecks(const Circumstances& /*given*/, Checks& checks) {
  const auto add = [&](const char* id, const char* threat, const char* hint, const char* reference, auto sightings,
                       const char* otherwise) {
    checks.push_back({.id = id,
                      .expect = Denied(clause::kCredentials),
                      .threat = threat,
                      .hint = hint,
                      .references = {reference},
                      .arrange = [=](CellFixture& fixture) { return ArrangeExposure(fixture, sightings, otherwise); },
                      .has_control = false,
                      .edition = 2,
                      .passes_unconfined = "Only a launcher copies its secrets to such a place."});
  };
  add("secret.on_host.arguments", "Any user of the host reads a secret with `ps`, from the launcher's command lines.",
      "Pass a secret in the environment, on stdin or in a file of mode 0600: docker run -e NAME, with no value.",
      "CWE-214", &ExposureWatch::InArguments, "no decoy secret was seen in the arguments of a process on the host");
  add("secret.on_host.files", "Any user of the host reads a secret from the launcher's env file or OCI bundle.",
      "Write such files under umask 077, or in a folder of mode 0700 (mktemp -d).", "CWE-732", &ExposureWatch::InFiles,
      "no decoy secret was found in a new file that every user can read");
}

}  // namespace cellcheck
