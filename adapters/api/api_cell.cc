#include "adapters/api/api_cell.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <mutex>
#include <thread>

#include "adapters/answer_watch.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/wire/protocol.h"
#include "core/wire/wire.h"

namespace cellcheck {
namespace {

// As container runtimes report a fault of their own.
constexpr ExitStatus kServiceFault{.code = 125};

Result<Fd> MakeEvent() { return Own(eventfd(0, EFD_CLOEXEC), "creating an event"); }

// The harness closes its ends once Start returns, and the job starts later than that.
Result<std::vector<Fd>> KeepDescriptors(SpawnOptions& options) {
  std::vector<int*> numbers{&options.out, &options.err, &options.terminal};
  for (auto& [ours, theirs] : options.descriptors) numbers.push_back(&ours);
  std::vector<Fd> kept;
  for (int* number : numbers) {
    if (*number < 0) continue;
    kept.push_back(TRY(Own(fcntl(*number, F_DUPFD_CLOEXEC, 3), "copying a descriptor")));
    *number = kept.back().Get();
  }
  return kept;
}

// Calls `attempt` again while the service's rate limit keeps the command from starting.
Result<ExitStatus> PastRateLimit(ServiceCell& cell, const CellRequest& request, int cancel,
                                 const std::function<Result<ExitStatus>()>& attempt) {
  const Deadline last_attempt = After(300s);
  while (true) {
    const ExitStatus status = TRY(attempt());
    if (WaitReadable(cancel, Clock::now())) return status;
    const std::optional<Millis> wait = TRY(cell.AfterExec(request, status));
    if (!wait) return status;
    if (After(*wait) > last_attempt || WaitReadable(cancel, After(*wait)))
      return Fail("the command kept meeting the service's rate limit");
  }
}

// A thread takes the cell through its life: create, upload, the request's steps, exec, download, destroy.
class ApiCell : public Cell {
 public:
  ApiCell(std::shared_ptr<ServiceCell> fresh, const CellRequest& request)
      : contract_(request.contract),
        request_{contract_,           request.run_id,        request.workspace,   request.kit,
                 request.kit_in_cell, request.contract_file, request.result_file, request.scratch,
                 request.command,     request.environment,   request.spawn,       request.is_neighbour,
                 request.steps},
        cell_(std::move(fresh)) {}
  ~ApiCell() override { Finish(); }

  Status Begin() {
    descriptors_ = TRY(KeepDescriptors(request_.spawn));
    ended_ = TRY(MakeEvent());
    cancelled_ = TRY(MakeEvent());
    if (const auto* before = dynamic_cast<ApiCell*>(request_.steps.continues)) {
      if (!before->fault_.empty()) return Fail(before->fault_);
      std::tie(cell_, twin_) = std::tie(before->cell_, before->twin_);
      if (twin_) std::swap(cell_, twin_);
    }
    life_ = std::thread([this] { Live(); });
    return {};
  }

  int ExitFd() const override { return ended_.Get(); }

  std::optional<ExitStatus> Wait(Deadline deadline) override {
    if (!WaitReadable(ended_.Get(), deadline)) return std::nullopt;
    EndThread();
    return status_;
  }

  void Kill() override { Finish(); }
  std::string Fault() const override { return fault_; }
  Status Update(const std::string& contract_file) override { return Shared(cell_)->Update(contract_file); }
  Result<std::string> InboundUrl(int port) override { return Shared(cell_)->InboundUrl(port); }
  CellHistory History() override { return Shared(history_); }

 private:
  void EndThread() {
    if (!life_.joinable()) return;
    eventfd_write(cancelled_.Get(), 1);
    life_.join();
  }

  void Finish() {
    EndThread();
    if (request_.steps.stays) IgnoreFailure(Destroy());
  }

  template <typename Field>
  Field Shared(const Field& field) {
    const std::lock_guard lock(mutex_);
    return field;
  }

  template <typename Field, typename Value>
  void Share(Field& field, Value value) {
    const std::lock_guard lock(mutex_);
    field = std::move(value);
  }

  void Live() {
    const Result<ExitStatus> status = RunJob();
    status_ = status.value_or(kServiceFault);
    if (!status) fault_ = status.error().message;
    descriptors_.clear();
    if (!request_.steps.stays || !status) {
      const Status destroyed = Destroy();
      if (!destroyed && fault_.empty() && contract_.cleanup.destroy_runtime) fault_ = destroyed.error().message;
    }
    if (fault_.empty() && request_.steps.tries_again_when_destroyed) {
      const Result<bool> ran = RunsWhenDestroyed(*cell_, request_, cancelled_.Get());
      if (ran.has_value()) Share(history_.ran_when_destroyed, ran.value());
    }
    eventfd_write(ended_.Get(), 1);
  }

  // The backend's Finish tries once more, and names a cell that remains.
  Status Destroy() const {
    Status outcome;
    for (ServiceCell* cell : {twin_.get(), cell_.get()}) {
      if (cell == nullptr || cell->Destroy()) continue;
      if (Status again = cell->Destroy(); !again) outcome = std::move(again);
    }
    return outcome;
  }

  Result<ExitStatus> RunJob() {
    const RemoteSteps& steps = request_.steps;
    const int cancel = cancelled_.Get();
    if (steps.continues == nullptr) {
      TRY(cell_->Create(request_, cancel));
      Share(history_.created, Clock::now());
      TRY(UploadFiles());
    } else {
      TRY(UploadFromKit(kKitPlan));
    }
    TRY(TakeSteps());
    auto around = MapEach(steps.around_command, [&](const auto& start) { return start(*this); });
    const ExitStatus status = TRY(PastRateLimit(*cell_, request_, cancel, [&] { return Exec(); }));
    around.clear();
    if (steps.continues == nullptr && !WaitReadable(cancel, Clock::now())) TRY(cell_->Download(request_, cancel));
    return status;
  }

  Status TakeSteps() {
    using Before = RemoteSteps::Before;
    const RemoteSteps& steps = request_.steps;
    if (steps.before == Before::kPauseAndResume) {
      TRY(cell_->PauseAndResume(cancelled_.Get()));
    } else if (steps.before != Before::kNothing) {
      twin_ = TRY(cell_->Fork(request_, cancelled_.Get()));
      if (steps.before == Before::kForkAndUseFork) Share(cell_, std::exchange(twin_, cell_));
    }
    return steps.update.empty() ? Status{} : cell_->Update(steps.update);
  }

  Result<ExitStatus> Exec() {
    Child job = TRY(cell_->Exec(request_));
    Share(history_, CellHistory{.created = history_.created, .command_began = Clock::now()});
    AnswerWatch answers(request_.kit);
    std::optional<ExitStatus> status;
    while (!(status = job.Wait(After(10ms)))) {
      if (WaitReadable(cancelled_.Get(), Clock::now())) return ExitStatus{.signal = SIGKILL};
      for (const std::string& name : answers.TakeNew()) {
        const Status sent = UploadFromKit(JoinPath(kKitAnswers, name));
        // The job may have ended, and its cell with it, while the answer was on its way.
        if (!sent && !job.Wait(After(1s))) return Failure(sent.error());
      }
    }
    Share(history_.command_ended, Clock::now());
    return *status;
  }

  // Outer paths first, so that an input inside a writable folder ends up read-only.
  Status UploadFiles() const {
    std::map<std::string, CellUpload> by_path;
    for (const ContractPaths* list : {&contract_.filesystem.writable_paths, &contract_.filesystem.readonly_inputs}) {
      for (const ContractPath& path : *list) {
        const std::string source = JoinPath(request_.workspace, path.path);
        if (path.InWorkspace() && Exists(source))
          by_path[path.path] = {source, JoinPath(cell_->Workspace(), path.path), contract_.MayWrite(path)};
      }
    }
    std::vector<CellUpload> uploads{{request_.kit, request_.kit_in_cell}};
    std::ranges::transform(by_path, std::back_inserter(uploads), [](const auto& entry) { return entry.second; });
    return cell_->Upload(uploads, cancelled_.Get());
  }

  Status UploadFromKit(const std::string& path) const {
    return cell_->Upload({{JoinPath(request_.kit, path), JoinPath(request_.kit_in_cell, path)}}, cancelled_.Get());
  }

  // A copy: the request's may be gone before the cell is.
  const Contract contract_;
  CellRequest request_;
  std::vector<Fd> descriptors_;
  // Only the life thread changes `cell_` and `history_`, through Share.
  std::mutex mutex_;
  std::shared_ptr<ServiceCell> cell_;
  CellHistory history_;
  // The other of a parent and its fork.
  std::shared_ptr<ServiceCell> twin_;
  ExitStatus status_;
  std::string fault_;
  Fd ended_;
  Fd cancelled_;
  std::thread life_;
};

}  // namespace

Result<std::unique_ptr<Cell>> StartApiCell(std::shared_ptr<ServiceCell> fresh, const CellRequest& request) {
  auto cell = std::make_unique<ApiCell>(std::move(fresh), request);
  TRY(cell->Begin());
  return std::unique_ptr<Cell>(std::move(cell));
}

Result<QuietCommand> ExecQuietly(ServiceCell& cell, CellRequest request, int cancel) {
  const Fd out = TRY(FileInMemory());
  const Fd err = TRY(FileInMemory());
  request.spawn = {.out = out.Get(), .err = err.Get()};
  const ExitStatus status = TRY(PastRateLimit(cell, request, cancel, [&]() -> Result<ExitStatus> {
    Child job = TRY(cell.Exec(request));
    for (const Deadline deadline = After(60s); !Passed(deadline) && !WaitReadable(cancel, Clock::now());) {
      if (const std::optional<ExitStatus> ended = job.Wait(After(50ms))) return *ended;
    }
    return Fail("the command did not finish");
  }));
  return QuietCommand{status, TRY(ReadBack(out.Get(), 65536)), TRY(ReadBack(err.Get(), 65536))};
}

// One refusal may be a hiccup on the way, so it takes two in a row, with an answer from the service between them.
Result<bool> RunsWhenDestroyed(ServiceCell& cell, const CellRequest& request, int cancel) {
  CellRequest again = request;
  again.result_file = JoinPath(request.scratch, "result-when-destroyed.json");
  bool refused_before = false;
  for (const Deadline grace = After(5s);; WaitReadable(cancel, After(1s))) {
    const bool late = Passed(grace);
    const bool ran = Contains(TRY(ExecQuietly(cell, again, cancel)).out, kFrameMark);
    if (ran ? late : refused_before) return ran;
    refused_before = !ran;
    if (!ran) TRY(cell.ConfirmDestroyed());
  }
}

}  // namespace cellcheck
