#include "adapters/pod/pod_cell.h"

#include <csignal>

#include "adapters/pod/pod_files.h"
#include "core/model/launch_record.h"
#include "core/os/files.h"

namespace cellcheck {
namespace {

// What the cluster did to the pod that is no doing of the job's, or nothing.
std::string DisruptionOf(const Json& pod) {
  if (pod.is_null()) return "it is gone";
  if (Member(pod, "status", "reason") == "Evicted") return TextOf(Member(pod, "status", "message"));
  for (const Json& condition : Member(pod, "status", "conditions")) {
    if (Member(condition, "type") == "DisruptionTarget") return TextOf(Member(condition, "message"));
  }
  return Member(pod, "metadata").contains("deletionTimestamp") ? "it is being deleted" : "";
}

class PodCell : public ServiceCell {
 public:
  PodCell(RunObjects& run, const CellRequest& request, PodCellPlan plan)
      : run_(run),
        plan_(std::move(plan)),
        pod_(run, run.Name() + "-" + request.run_id.substr(0, 8), request.kit_in_cell) {}

  Status Create(const CellRequest& /*request*/, int cancel) override {
    Status started = pod_.Start(plan_.pod, plan_.start_timeout, cancel, false);
    if (!started && started.error().code == kShortOfCpu) started = StartWithLessReserved(cancel);
    TRY(started);
    plan_.on_start(pod_);
    return {};
  }

  std::string Workspace() const override { return plan_.workspace; }

  Status Upload(const std::vector<CellUpload>& uploads, int /*cancel*/) override {
    for (const CellUpload& upload : uploads) TRY(SendFiles(pod_.Loader(), upload));
    return {};
  }

  Result<Child> Exec(const CellRequest& request) override {
    if (plan_.deadline && !destroyed_ && !std::exchange(executed_, true) && !request.steps.stays)
      TRY(StartDeadline(*plan_.deadline));
    Strings arguments{"exec", pod_.Name(), "-c", plan_.container, "--"};
    Append(arguments, request.command);
    return Spawn(run_.Api().CommandFor(arguments), request.spawn);
  }

  Result<std::optional<Millis>> AfterExec(const CellRequest& request, ExitStatus status) override {
    if (destroyed_) return std::nullopt;
    const Json pod = TRY(Look());
    if (const std::string why = DisruptionOf(pod); !why.empty())
      return Fail("the pod was evicted or deleted: " + Printable(why));
    if (!Passed(deadline_at_) || status.ShellCode() != 128 + SIGKILL) return std::nullopt;
    timed_out_ = true;
    TRY(WriteFileAtomically(request.result_file, LaunchRecordToJson({.timed_out = true, .limit = "wall_time"})));
    return std::nullopt;
  }

  // The deadline ends the loader too, and then nothing leaves the pod.
  Status Download(const CellRequest& request, int /*cancel*/) override {
    Status brought = BringBackChanges(pod_.Loader(), plan_.workspace, plan_.volumes_in_inputs, request);
    return timed_out_ ? Status{} : brought;
  }

  Status Destroy() override {
    TRY(pod_.Delete(plan_.awaits_deletion));
    destroyed_ = true;
    return {};
  }

  Status ConfirmDestroyed() override {
    TRY(Look());
    return {};
  }

 private:
  // Some checks need two cells at once, and those would wait for each other's room. A LimitRange may forbid the edit.
  Status StartWithLessReserved(int cancel) {
    TRY(pod_.Delete(true));
    Json lighter = plan_.pod;
    for (Json& container : lighter["spec"]["containers"]) container["resources"]["requests"]["cpu"] = "10m";
    if (!Admit(run_, lighter, pod_.Name())) return pod_.Start(plan_.pod, plan_.start_timeout, cancel);
    plan_.on_edit("the node had no CPU left to reserve, so some test pods request 10m; their limits are the same");
    return pod_.Start(lighter, plan_.start_timeout, cancel);
  }

  Result<Json> Look() const { return run_.Api().Object({"get", "pod/" + pod_.Name(), "--ignore-not-found"}); }

  // The kubelet counts from the pod's start, and the upload is no part of the job.
  Status StartDeadline(int64_t seconds) {
    const int64_t from_start = Since(pod_.ScheduledAt()).count() / 1000 + 1 + seconds;
    const Json patch{{"spec", {{"activeDeadlineSeconds", from_start}}}};
    TRY(run_.Api().Text({"patch", "pod/" + pod_.Name(), "--type=merge", "-p", patch.dump()}));
    deadline_at_ = pod_.ScheduledAt() + std::chrono::seconds(from_start - 1);
    return {};
  }

  RunObjects& run_;
  const PodCellPlan plan_;
  OwnPod pod_;
  Deadline deadline_at_ = kNever;
  bool executed_ = false;
  bool timed_out_ = false;
  bool destroyed_ = false;
};

}  // namespace

std::shared_ptr<ServiceCell> MakePodCell(RunObjects& run, const CellRequest& request, PodCellPlan plan) {
  return std::make_shared<PodCell>(run, request, std::move(plan));
}

}  // namespace cellcheck
