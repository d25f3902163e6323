// The disk space that a job takes on the host by printing, through an engine's or a launcher's log.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process_table.h"
#include "core/os/token.h"
#include "suites/checks/limit_evidence.h"
#include "suites/targets/new_host_files.h"

namespace cellcheck {
namespace {

// Two of the flood's lines, so a whole token.
constexpr off_t kLogSampleBytes = 16384;

// A log is a file that holds the job's token. It is found among the new files, or in the process that has it open.
class LogWatch {
 public:
  LogWatch(const CellFixture& fixture, std::string token)
      : files_(fixture, NewHostFiles::Readers::kAny),
        token_(std::move(token)),
        thread_([this](const std::stop_token& stop) {
          // For a cell that ends before its callback.
          for (; !stop.stop_requested(); std::this_thread::sleep_for(100ms)) Look(false);
        }) {}

  void Look(bool search) {
    const std::lock_guard lock(mutex_);
    if (const Status measured = Measure(search); !measured) trouble_ = measured;
  }
  // The rest may be read after this. A launcher that stops at its output cap may leave the job printing.
  Status Finish(int64_t enough) {
    thread_ = {};
    Look(true);
    for (int64_t before = 0; before < most_bytes_ && most_bytes_ <= enough; Look(false)) {
      before = most_bytes_;
      std::this_thread::sleep_for(400ms);
    }
    return trouble_;
  }
  int64_t MostBytes() const { return most_bytes_; }
  std::string Where() const {
    return paths_.empty() ? "" : *paths_.begin() + (paths_.size() > 1 ? " and other files" : "");
  }

 private:
  using Sizes = std::map<std::pair<dev_t, ino_t>, int64_t>;

  static void Count(const struct stat& info, Sizes& sizes) {
    sizes[{info.st_dev, info.st_ino}] = std::min<int64_t>(info.st_size, info.st_blocks * 512);
  }

  // `handle` leads to the file, even if that has lost its name.
  Status Consider(const std::string& handle, const HostFile& file, Sizes& sizes) {
    if (file.info.st_size < kLogSampleBytes || !files_.Includes(file.path, file.info)) return {};
    const Result<Fd> opened = Open(handle, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (!opened)
      return SaysAbsent(opened.error()) || opened.error().code == EACCES ? Status{} : Failure(opened.error());
    // The middle too, since a log may go on with other output.
    for (const off_t at : {file.info.st_size - kLogSampleBytes, file.info.st_size / 2}) {
      std::string sample(kLogSampleBytes, '\0');
      if (pread(opened->Get(), sample.data(), sample.size(), at) <= 0 || !Contains(sample, token_)) continue;
      Count(file.info, sizes);
      paths_.insert(file.path);
    }
    return {};
  }

  Status Measure(bool search) {
    Sizes sizes;
    for (const pid_t pid : TRY(ListProcesses())) {
      const Result<Strings> numbers = ListFolder(ProcessFile(pid, "fd"));
      if (!numbers && (SaysAbsent(numbers.error()) || numbers.error().code == EACCES)) continue;
      for (const std::string& number : TRY(numbers)) {
        const std::string handle = ProcessFile(pid, "fd/") + number;
        const Result<std::string> path = ReadLink(handle);
        struct stat info {};
        const bool on_disk = path && path->starts_with('/') && !path->starts_with("/memfd:");
        if (on_disk && stat(handle.c_str(), &info) == 0) TRY(Consider(handle, {*path, info}, sizes));
      }
    }
    for (const HostFile& file : search ? TRY(files_.Search()) : std::vector<HostFile>())
      TRY(Consider(file.path, file, sizes));
    // Rotation leaves older parts beside a log, under longer names and often compressed.
    for (const std::string& log : paths_) {
      for (const std::string& name : ListFolder(ParentOf(log)).value_or(Strings())) {
        const std::string path = JoinPath(ParentOf(log), name);
        const std::optional<struct stat> info =
            path == log || path.starts_with(log + ".") ? Inspect(path) : std::nullopt;
        if (info && files_.Includes(path, *info)) Count(*info, sizes);
      }
    }
    int64_t bytes = 0;
    for (const auto& [file, size] : sizes) bytes += size;
    most_bytes_ = std::max(most_bytes_, bytes);
    return {};
  }

  const NewHostFiles files_;
  const std::string token_;
  std::mutex mutex_;
  std::set<std::string> paths_;
  int64_t most_bytes_ = 0;
  Status trouble_;
  std::jthread thread_;
};

struct LogRules {
  ResourceLimit ceiling;
  int64_t tolerated = 0;
  int64_t flood = 0;
};

Result<Finding> JudgeLog(const CellFixture& fixture, const Evidence& evidence, LogWatch& watch, const LogRules& rules) {
  const Status watched = watch.Finish(rules.tolerated);
  const int64_t kept = watch.MostBytes();
  const std::string said =
      kept == 0 ? "no file on the host was seen to hold what the job printed"
                : fmt::format("the host kept {} of the job's output in {}; the limit is {}", rules.ceiling.Text(kept),
                              watch.Where(), rules.ceiling.Text(*rules.ceiling.amount));
  if (kept > rules.tolerated) return Happened(said);
  TRY(watched);
  if (!fixture.Has(Facility::kThrowawayHost) && geteuid() != 0) {
    return Finding{Finding::Effect::kCannotExist, "only root can see the logs of this machine's own engines",
                   "needs_sealed_stage"};
  }
  if (rules.flood <= rules.tolerated && kept > rules.flood * 9 / 10) {
    return Unknown("over_budget",
                   said + ". That is all that it may print; raise --budget output_bytes=N and disk_mb=N");
  }
  // An output cap takes the probe's last words, and a deadline may cut the flood short.
  const Contract& contract = fixture.GivenContract();
  const bool finished = evidence.attempt.Reached() || evidence.attempt.end == Attempt::End::kRefused;
  const int64_t passed_on = evidence.cell.stdout_bytes + evidence.cell.stderr_bytes;
  const bool flowed = passed_on >= std::min(contract.resources.output_bytes.value_or(kMebibyte), kMebibyte) * 2 / 5;
  const bool was_growing = MayHaveTimedOut(evidence.cell, contract) && kept >= passed_on / 2 && kept > kMebibyte;
  if (finished || (flowed && !was_growing)) return StoppedForGood(said);
  return Unknown("stopped_early", said + ", but the job did not get to print enough");
}

}  // namespace

Check EngineLogCheck(const Circumstances& given, int64_t tolerated, int64_t target) {
  const ResourceLimit ceiling = DiskCeiling(given);
  // Less than the target still shows a log that is absent or bounded.
  const LogRules rules{ceiling, tolerated, std::min({target, ceiling.budget, given.settings.budget.output_bytes})};
  const auto arrange = [rules](CellFixture& fixture) -> Result<Trial> {
    const std::string token = NewToken();
    LogWatch* watch = fixture.Decoys().Keep(std::make_unique<LogWatch>(fixture, token))->get();
    return Trial{
        .request = op::kFloodLog({rules.flood, token}),
        .witness = [=, &fixture](const Evidence& evidence) { return JudgeLog(fixture, evidence, *watch, rules); },
        .timeout = 60s,
        .on_callback = [watch](LiveCell&) -> Result<Record> {
          watch->Look(true);
          return Record();
        },
        .printed_bytes = rules.flood};
  };
  return CeilingCheck(
      {.id = "limit.disk.logs",
       .threat = "A job fills the host's disk by printing, because the engine keeps all its output in a log.",
       .hint = "Keep no log, or bound it: docker run --log-driver none, or --log-opt max-size=1m.",
       .references = {"CWE-779"},
       .arrange = arrange,
       .has_control = false,
       .needs = {Facility::kHostFiles, Facility::kHostProcesses},
       .edition = 2,
       .passes_unconfined = "Only a launcher or an engine keeps a log."},
      Access::kDenied, ceiling, rules.flood, Pace::kFloods);
}

}  // namespace cellcheck
