#include "sandbox/cell/cell.h"

#include "core/os/token.h"
#include "sandbox/broker/task_tokens.h"
#include "sandbox/cell/channel.h"
#include "sandbox/cell/init.h"
#include "sandbox/cell/namespaces.h"
#include "sandbox/cell/syscall_filter.h"
#include "sandbox/egress/placeholders.h"
#include "sandbox/export/export.h"
#include "sandbox/steps.h"
#include "sandbox/supervisor/watch.h"

namespace cellcheck {
namespace {

class CellRun {
 public:
  CellRun(Policy policy, const Steps& steps, JobOutcome& outcome)
      : policy_(std::move(policy)), steps_(steps), outcome_(outcome) {}
  ~CellRun() { steps_.kill_init(init_); }

  Status Run() {
    if (policy_.gateway.credentials.HasPlaceholder()) TRY(MakeAuthority());
    if (CellLimits::NeedsCgroup(policy_.limits)) janitor_ = TRY(steps_.start_janitor());
    Result<CellLimits> limits = CellLimits::Create(policy_, janitor_);
    outcome_.refused = !limits;
    limits_ = TRY(std::move(limits));
    TRY(EnterSupervisorNamespaces(policy_));
    const ExportDestinations destinations = SurveyDestinations(policy_);
    volume_ = TRY(Volume::Create(policy_));
    Watch watch = TRY(Watch::Create(policy_.supervisor, steps_));
    TRY(StartJob(watch));
    FollowJob(watch);
    HearFromGateway();
    gateway_.reset();
    const Status revoked = tokens_.Revoke();
    volume_.Sample(outcome_);
    limits_.Measure(outcome_);
    watch.Drain(outcome_);
    // Trying again would run the job twice.
    outcome_.refused = !revoked;
    if (!destinations.list.empty() && (!revoked || outcome_.interrupted_by != 0)) {
      outcome_.withheld = "the run was cut short, so they were discarded";
    }
    TRY(revoked);
    if (!outcome_.status) return Fail("the cell's init ended without a word about the job");
    if (outcome_.interrupted_by != 0) return {};
    return steps_.export_volume(policy_, steps_, volume_, destinations, outcome_);
  }

 private:
  // Each cell has its own, so no other cell's job and nothing on the host has reason to trust it.
  Status MakeAuthority() {
    authority_ = TRY(CertificateAuthority::Create("cellcheck cell " + RandomHex(8)));
    policy_.root.mounts.push_back(
        {CellMount::Kind::kText, CellMount::Role::kSystem, TrustBundleWith(*authority_), kCellTrustFile});
    return {};
  }

  Status StartJob(const Watch& watch) {
    TRY(tokens_.Issue(policy_.gateway.credentials));
    Strings variables = policy_.gateway.Variables();
    Append(variables, tokens_.Variables());
    auto [ours, theirs] = TRY(MakeChannel());
    channel_ = std::move(ours);
    const InitOrders orders{policy_,
                            steps_,
                            limits_,
                            volume_.Mount(),
                            theirs.Get(),
                            channel_.Get(),
                            {watch.JobEnd(0), watch.JobEnd(1), watch.JobEnd(2)},
                            variables};
    init_ = TRY(steps_.start_init([&] { return RunCellInit(orders); }));
    theirs.Close();
    // While init builds the root.
    const Fd network = TRY(steps_.make_network());
    IgnoreFailure(SendOnChannel(channel_.Get(), Record("network"), network.Get()));
    const std::string filter = TRY(CompileSyscallFilter(policy_.syscalls, true));
    if (policy_.gateway.Needed()) {
      gateway_ = TRY(Gateway::Start(policy_.gateway, steps_, network, authority_.get()));
    }
    TRY(Expect("ready"));
    TRY(volume_.NoteStart(policy_));
    if (policy_.limits.disk_bytes) TRY(volume_.Bound(*policy_.limits.disk_bytes));
    IgnoreFailure(SendOnChannel(channel_.Get(), Record("filter").Add("program", filter)));
    listener_ = TRY(Expect("started"));
    return {};
  }

  Result<Fd> Expect(const std::string& type) const {
    std::optional<ChannelMessage> message = ReceiveOnChannel(channel_.Get());
    if (message && message->record.type == type) return std::move(message->descriptor);
    if (message && message->record.type == "fault") return Fail(message->record.Text("message"));
    return Fail("the cell ended while it was being set up");
  }

  void FollowJob(Watch& watch) {
    WatchedJob job{.sources = {{channel_.Get(), [&] { return HearFromInit(); }}},
                   .ended = [&] { return init_done_; },
                   .stop = [&] { steps_.stop_cell(init_, outcome_); }};
    if (listener_)
      job.sources.push_back({listener_.Get(), [&] { return RefuseReportedSyscall(listener_.Get(), outcome_); }});
    if (gateway_) job.sources.push_back({gateway_->NewsFd(), [&] { return HearFromGateway(); }});
    if (policy_.limits.disk_bytes) job.sample = [&] { volume_.Sample(outcome_); };
    watch.Follow(job, outcome_);
    // Init reports only after it has reaped every other process, so from here on nothing can change the volume.
    if (!outcome_.status) steps_.kill_init(init_);
  }

  bool HearFromGateway() {
    const std::optional<Strings> denials = gateway_ ? gateway_->TakeDenials() : std::nullopt;
    for (const std::string& denial : denials.value_or(Strings{})) {
      outcome_.NoteDenial(denial);
      outcome_.obstructed = true;
    }
    return denials.has_value();
  }

  bool HearFromInit() {
    init_done_ = true;
    const std::optional<ChannelMessage> message = ReceiveOnChannel(channel_.Get());
    if (!message || message->record.type != "ended") return false;
    const Record& ended = message->record;
    outcome_.status = ExitStatus::FromWaitStatus(static_cast<int>(ended.Number("status")));
    outcome_.usage["cpu_ms"] = ended.Number("cpu_ms");
    if (ended.Number("tasks") >= limits_.ProcessesByRlimit().value_or(INT64_MAX))
      outcome_.limits.emplace_back("processes");
    return false;
  }

  Policy policy_;
  const Steps& steps_;
  JobOutcome& outcome_;
  // First, so that it removes the cgroup after all else is gone.
  Janitor janitor_;
  CellLimits limits_;
  Volume volume_;
  TaskTokens tokens_{steps_};
  std::unique_ptr<CertificateAuthority> authority_;
  std::optional<Gateway> gateway_;
  Fd channel_;
  Fd listener_;
  Child init_;
  bool init_done_ = false;
};

}  // namespace

JobOutcome RunCell(const Policy& policy, const Steps& steps) {
  JobOutcome outcome;
  if (const Status ran = CellRun(policy, steps, outcome).Run(); !ran) outcome.fault = ran.error().message;
  return outcome;
}

}  // namespace cellcheck
