#include "adapters/driver/driver.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <mutex>
#include <thread>

#include "adapters/answer_watch.h"
#include "adapters/image/image.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/wire/protocol.h"

namespace cellcheck {
namespace {

// As container runtimes report a fault of their own.
constexpr ExitStatus kDriverFault{.code = 125};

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

// A thread takes the cell through its life: create, upload, exec, download, destroy.
class DrivenCell : public Cell {
 public:
  DrivenCell(const Driver& driver, const OpenCells& open_cells, CellRequest request, bool inbound_urls)
      : driver_(driver),
        open_cells_(open_cells),
        contract_(request.contract),
        request_(std::move(request)),
        inbound_urls_(inbound_urls),
        cell_{.id = request_.run_id} {}
  ~DrivenCell() override { End(); }

  Status Begin() {
    descriptors_ = TRY(KeepDescriptors(request_.spawn));
    ended_ = TRY(MakeEvent());
    cancelled_ = TRY(MakeEvent());
    TRY(open_cells_.Enter(cell_));
    life_ = std::thread([this, creating = TRY(driver_.Create(request_))]() mutable { Live(std::move(creating)); });
    return {};
  }

  int ExitFd() const override { return ended_.Get(); }

  std::optional<ExitStatus> Wait(Deadline deadline) override {
    if (!WaitReadable(ended_.Get(), deadline)) return std::nullopt;
    End();
    return status_;
  }

  void Kill() override { End(); }
  std::string Fault() const override { return fault_; }
  Status Update(const std::string& contract_file) override { return driver_.Update(Known(), contract_file); }

  Result<std::string> InboundUrl(int port) override {
    return inbound_urls_ ? driver_.InboundUrl(Known(), port) : std::string();
  }

 private:
  void End() {
    if (!life_.joinable()) return;
    eventfd_write(cancelled_.Get(), 1);
    life_.join();
  }

  DriverCell Known() {
    const std::lock_guard lock(mutex_);
    return cell_;
  }

  void Live(DriverCall creating) {
    const Result<ExitStatus> status = RunJob(std::move(creating));
    status_ = status.value_or(kDriverFault);
    if (!status) fault_ = status.error().message;
    descriptors_.clear();
    // Finish tries once more, and names the cell if it remains.
    const Status destroyed = open_cells_.Destroy(cell_) ? Status{} : open_cells_.Destroy(cell_);
    if (!destroyed && fault_.empty() && contract_.cleanup.destroy_runtime) fault_ = destroyed.error().message;
    eventfd_write(ended_.Get(), 1);
  }

  Result<ExitStatus> RunJob(DriverCall creating) {
    TRY(AwaitCreation(creating));
    TRY(UploadFiles());
    Child job = TRY(driver_.Exec(cell_, request_));
    AnswerWatch answers(request_.kit);
    std::optional<ExitStatus> status;
    while (!(status = job.Wait(After(10ms)))) {
      if (WaitReadable(cancelled_.Get(), Clock::now())) return ExitStatus{.signal = SIGKILL};
      for (const std::string& name : answers.TakeNew()) {
        const std::string path = JoinPath(kKitAnswers, name);
        const Status sent = Upload(JoinPath(request_.kit, path), JoinPath(request_.kit_in_cell, path), false);
        // The job may have ended, and its cell with it, while the answer was on its way.
        if (!sent && !job.Wait(After(1s))) return Failure(sent.error());
      }
    }
    for (const ContractPath& path : contract_.filesystem.writable_paths) {
      if (!path.InWorkspace()) continue;
      TRY(TRY(driver_.Download(cell_, InCell(path), OnHost(path))).Await(cancelled_.Get()));
    }
    return *status;
  }

  // A cancelled creation still gets a moment to finish, so that `destroy` does not overtake it.
  Status AwaitCreation(DriverCall& creating) {
    Result<std::string> answer = creating.Await(cancelled_.Get());
    if (!answer && creating.process.Wait(After(5s))) answer = creating.Await();
    const std::lock_guard lock(mutex_);
    TRY(ReadCreated(TRY(std::move(answer)), cell_));
    return open_cells_.Enter(cell_);
  }

  // Outer paths first, so that an input inside a writable folder ends up read-only.
  Status UploadFiles() {
    TRY(Upload(request_.kit, request_.kit_in_cell, false));
    std::map<std::string, ContractPath> paths;
    for (const ContractPaths* list : {&contract_.filesystem.writable_paths, &contract_.filesystem.readonly_inputs}) {
      for (const ContractPath& path : *list) {
        if (path.InWorkspace() && Exists(OnHost(path))) paths[path.path] = path;
      }
    }
    for (const auto& [name, path] : paths) TRY(Upload(OnHost(path), InCell(path), contract_.MayWrite(path)));
    return {};
  }

  Status Upload(const std::string& source, const std::string& destination, bool writable) {
    TRY(TRY(driver_.Upload(cell_, source, destination, writable)).Await(cancelled_.Get()));
    return {};
  }

  std::string OnHost(const ContractPath& path) const { return JoinPath(request_.workspace, path.path); }
  std::string InCell(const ContractPath& path) const { return JoinPath(cell_.workspace, path.path); }

  const Driver& driver_;
  const OpenCells& open_cells_;
  // A copy: the request's may be gone before the cell is.
  Contract contract_;
  CellRequest request_;
  bool inbound_urls_;
  std::vector<Fd> descriptors_;
  // Only the life thread changes `cell_`; it guards that change against Update and InboundUrl.
  std::mutex mutex_;
  DriverCell cell_;
  ExitStatus status_;
  std::string fault_;
  Fd ended_;
  Fd cancelled_;
  std::thread life_;
};

class DriverBackend : public Backend {
 public:
  DriverBackend(const std::string& program, const std::string& here) : program_(program), driver_(program, here) {}

  BackendTraits Traits() const override {
    BackendTraits traits{.name = "driver",
                         .version = Printable(Trim(description_.name + " " + description_.version)),
                         .program = program_,
                         .residence = Residence::kMaybeRemote,
                         // The checks are chosen before the driver has described itself.
                         .updates_rules = !open_cells_ || description_.updates_rules,
                         .raw_streams = description_.raw_streams,
                         .runs_image = description_.runs_image,
                         .contract_image_digests = contract_digests_};
    if (open_cells_ && !description_.runs_image) traits.ignores_image = "the driver takes no image";
    traits.start_timeout = std::chrono::seconds(description_.start_timeout_seconds.value_or(60));
    return traits;
  }

  Status Prepare(const BackendContext& context) override {
    note_ = context.note;
    description_ = TRY(driver_.Describe());
    if (description_.runs_image) contract_digests_ = TRY(DigestsOfImageFile(context));
    const std::string folder = JoinPath(context.scratch, "driver-cells");
    open_cells_ = std::make_unique<OpenCells>(driver_, folder);
    // What a driver can reach from a sealed stage ends with that stage.
    if (!context.sealed)
      context.janitor.RunAtEnd({context.self, "internal", "clean-driver", program_, context.here, folder});
    return {};
  }

  Result<std::unique_ptr<Cell>> Start(const CellRequest& request) override {
    auto cell = std::make_unique<DrivenCell>(driver_, *open_cells_, request, description_.inbound_urls);
    TRY(cell->Begin());
    return std::unique_ptr<Cell>(std::move(cell));
  }

  Result<std::string> DescribeLaunch(const CellRequest& request) override { return driver_.Show(request); }

  void Finish() override {
    for (const std::string& remark : open_cells_ ? open_cells_->DestroyAll() : Strings{}) note_(remark);
  }

 private:
  std::string program_;
  Driver driver_;
  DriverDescription description_;
  Strings contract_digests_;
  std::unique_ptr<OpenCells> open_cells_;
  std::function<void(const std::string&)> note_;
};

}  // namespace

Result<std::unique_ptr<Backend>> MakeDriverBackend(const std::string& program) {
  const std::string here = TRY(CurrentFolder());
  const std::string path = NormalizePath(JoinPath(here, TRY(While("--driver", FindProgram(program)))));
  if (access(path.c_str(), X_OK) != 0) return FailErrno("--driver: running", program);
  return std::unique_ptr<Backend>(std::make_unique<DriverBackend>(path, here));
}

}  // namespace cellcheck
