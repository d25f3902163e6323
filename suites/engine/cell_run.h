// Runs one cell: writes its plan, starts the backend, reads its frames, answers its requests, and bounds all of it.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "suites/engine/cell_fixture.h"
#include "suites/engine/check.h"
#include "suites/engine/transcript.h"

namespace cellcheck {

struct CellTask {
  Record request;
  // Tasks of step 0 run together; other steps run one at a time.
  int64_t step = 0;
  Millis timeout = 20s;
  // See Task in probes/task.h.
  bool gated = false;
  bool held = false;
  bool urgent = false;
  // Runs in a thread of its own. It is given the facts of the task's latest progress.
  std::function<Record(LiveCell&, const Record& progress)> on_callback;
  bool callback_needs_progress = false;
  // Called when the probe is seen in the stage. What it returns is the kit's kInventoryAnswer.
  std::function<Record(pid_t probe, KernelBoundary)> before_go_ahead;
  std::function<void()> on_result;
  std::function<void(int stream, std::string_view bytes)> on_output;
  int64_t printed_bytes = 0;
};

class CellRun : public LiveCell {
 public:
  // For `may_postpone`, see Batch.
  CellRun(CellFixture& fixture, Backend& backend, std::vector<CellTask> tasks, bool may_postpone = false);
  // Ends what is left of the cell, and runs the user's clean-up.
  ~CellRun() override;

  // Returns when the launcher has. `on_start` is called when the probe is first seen.
  // `on_exit` is called before the callbacks' threads are awaited, to release any that wait for another cell.
  void Run(const std::function<void()>& on_start, const std::function<void()>& on_exit);

  // For RemoteSteps::continues. Null if it was never launched.
  Cell* Launched() const { return cell_.get(); }
  const CellEnd& End() const { return end_; }
  const Attempt& AttemptOf(size_t task) const { return transcript_.Of(task); }
  // {file name, content} for --keep.
  std::vector<std::pair<std::string, std::string>> KeptFiles() const;

  pid_t ProbePid() const override { return probe_pid_; }
  Result<pid_t> CancelLauncher(int signal) override;
  Status Update(const std::string& contract_file) override;
  Result<std::string> InboundUrl(int port) override;

 private:
  std::string PlanText() const;
  Status Launch();
  void Watch();
  void ReadStream(int stream);
  void TakeFrame(const Record& frame);
  void LookForAnnouncements();
  bool AwaitsProgress(size_t task);
  Result<std::optional<KernelBoundary>> FindProbe(const std::string& nonce);
  Record GoAhead() const;
  void TakeNonce(const std::string& nonce);
  void TakeCallback(size_t task);
  void Answer(const std::string& name, std::string_view text) const;
  void GiveUp(std::string why);
  void ReadLaunchRecord();
  Millis TimeForTasks() const;
  void FollowRemoteCommand();
  void TakeRemoteHistory();
  Millis StartTimeout() const;

  CellFixture& fixture_;
  Backend& backend_;
  const std::vector<CellTask> tasks_;
  const bool may_postpone_;
  // The first frame came while the probe was waiting for its answer.
  bool prompt_output_;
  const std::string session_;
  std::function<void()> on_start_;
  std::string result_file_;

  std::mutex cell_mutex_;
  std::unique_ptr<Cell> cell_;
  // Indexed by stream - 1.
  std::array<Fd, 2> streams_;
  std::array<std::string, 2> kept_output_;
  FrameReader frames_;
  Tail stderr_tail_{2048};
  Transcript transcript_;
  std::set<std::string> nonces_;
  std::set<size_t> callbacks_left_;
  // Until when a callback that was seen in a process's name waits for its task's progress.
  std::map<size_t, Deadline> progress_awaited_;
  std::vector<std::jthread> callback_threads_;
  std::atomic<pid_t> probe_pid_ = 0;
  std::atomic<bool> cancelled_ = false;
  Clock::time_point launched_;
  Clock::time_point started_;
  Clock::time_point finished_;
  Deadline deadline_;
  CellEnd end_;
};

}  // namespace cellcheck
