// The pods that a cell may try to reach, the control that shows that they can be reached, and a canary that shows
// whether the cluster enforces policies at all.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "adapters/pod/own_pod.h"
#include "core/model/cluster.h"

namespace cellcheck {

class HelperPods : public WitnessPods {
 public:
  // `spec` is from HelperPodSpec.
  HelperPods(RunObjects& run, Json spec, Millis patience, int cancel)
      : run_(run), spec_(std::move(spec)), patience_(patience), cancel_(cancel) {}

  // The witness on the cells' node, which the scheduler chooses if `node` is empty.
  Status StartFirst(const std::string& node);
  const OwnPod& First() const { return *pods_.at("same-node"); }
  std::string Node() const { return TextOf(Member(First().State(), "spec", "nodeName")); }
  // What fails here fails only the checks that need it. `elsewhere` is the run's objects in another namespace.
  void StartOthers(const Result<RunObjects*>& elsewhere);
  std::optional<bool> CanaryWasStopped() const { return canary_stopped_; }
  static Json CanaryLabels() { return {{kRoleLabel, "canary"}}; }
  // They need not wait for their grace period.
  void End();

  void NoteCell(const std::string& run_id, const std::string& address);

  Result<Strings> AddressesOf(Peer peer) const override { return addresses_.at(peer); }
  Result<Strings> ArrivalsAt(Peer peer, const std::string& token) override;
  Result<std::string> FetchFromCell(const std::string& run_id, uint16_t port, Millis patience) override;

 private:
  Result<OwnPod*> StartPod(RunObjects& run, const std::string& role, const std::string& node, bool elsewhere = false);
  Result<Strings> StartWitness(RunObjects& run, const std::string& role, bool elsewhere);
  Result<Strings> StartService();
  Result<Strings> Proven(Peer peer, const Result<Strings>& addresses);
  Result<bool> Reaches(OwnPod& from, Peer peer, const std::string& address);
  Result<bool> TryCanary(OwnPod& canary);

  RunObjects& run_;
  const Json spec_;
  const Millis patience_;
  const int cancel_;
  std::string node_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<OwnPod>> pods_;
  std::map<std::string, std::string> cells_;
  Result<OwnPod*> control_ = Fail("the control pod was not started");
  std::map<Peer, Result<Strings>> addresses_;
  std::optional<bool> canary_stopped_;
};

}  // namespace cellcheck
