#include "adapters/pod/witness_pods.h"

#include <future>

#include "core/os/token.h"
#include "core/wire/operations/loader.h"

namespace cellcheck {
namespace {

// How long a network plugin or kube-proxy may take to learn of a new object.
constexpr Millis kTimeForRules = 5s;
constexpr Millis kPatienceOfDial = 700ms;

const char* RoleOfPeer(Peer peer) {
  return peer == Peer::kOtherNode ? "other-node" : peer == Peer::kOtherNamespace ? "other-namespace" : "same-node";
}

Result<std::string> DialFrom(OwnPod& pod, const std::string& address, uint16_t port, const char* protocol,
                             const std::string& text, Millis patience) {
  Record request("dial");
  request.Add("address", address)
      .Add("port", port)
      .Add("protocol", protocol)
      .Add("text", text)
      .Add("ms", patience.count());
  return TRY(pod.Loader().Ask(request)).data;
}

}  // namespace

Result<OwnPod*> HelperPods::StartPod(RunObjects& run, const std::string& role, const std::string& node,
                                     bool elsewhere) {
  Json pod{{"metadata", {{"labels", {{kRoleLabel, role}}}}}, {"spec", spec_}};
  if (role != "canary") pod["metadata"]["labels"][kFreeLabel] = "yes";
  if (!node.empty()) PinToNode(pod["spec"], node, elsewhere);
  auto made = std::make_unique<OwnPod>(run, run.Name() + "-" + role, kHelperFolder);
  TRY(made->Start(std::move(pod), patience_, cancel_));
  const std::lock_guard lock(mutex_);
  return (pods_[role] = std::move(made)).get();
}

Status HelperPods::StartFirst(const std::string& node) {
  TRY(StartPod(run_, RoleOfPeer(Peer::kSameNode), node));
  node_ = Node();
  return {};
}

Result<Strings> HelperPods::StartWitness(RunObjects& run, const std::string& role, bool elsewhere) {
  const Result<OwnPod*> pod = StartPod(run, role, node_, elsewhere);
  if (!pod && pod.error().code == kUnschedulable) return Fail(pod.error().message, kNoSuchPeer);
  TRY(TRY(Result<OwnPod*>(pod))->Loader().Ask(Record("listen")));
  return (*pod)->Addresses();
}

Result<Strings> HelperPods::StartService() {
  Json spec{{"selector", {{kRunLabel, run_.Name()}, {kRoleLabel, RoleOfPeer(Peer::kSameNode)}}}};
  for (const uint16_t port : kWitnessPodPorts) {
    for (const char* protocol : {"TCP", "UDP"})
      spec["ports"].push_back(
          {{"name", Lower(protocol) + std::to_string(port)}, {"port", port}, {"protocol", protocol}});
  }
  const Json service = TRY(
      run_.Create({{"apiVersion", "v1"}, {"kind", "Service"}, {"metadata", {{"name", run_.Name()}}}, {"spec", spec}}));
  return TextsOf(Member(service, "spec", "clusterIPs"));
}

Result<bool> HelperPods::Reaches(OwnPod& from, Peer peer, const std::string& address) {
  const std::string token = NewToken();
  for (const uint16_t port : kWitnessPodPorts) {
    TRY(DialFrom(from, address, port, "udp", token, kPatienceOfDial));
    if (TRY(DialFrom(from, address, port, "tcp", token, kPatienceOfDial)).empty()) return false;
  }
  return TRY(ArrivalsAt(peer, token)).size() == 2 * kWitnessPodPorts.size();
}

Result<Strings> HelperPods::Proven(Peer peer, const Result<Strings>& addresses) {
  OwnPod& control = *TRY(Result<OwnPod*>(control_));
  const Deadline deadline = After(kTimeForRules);
  for (const std::string& address : TRY(Result<Strings>(addresses))) {
    while (!TRY(Reaches(control, peer, address))) {
      if (Passed(deadline) && peer == Peer::kBehindService)
        return Fail("no Service leads anywhere, even for the control pod", kNoSuchPeer);
      if (Passed(deadline) || WaitReadable(cancel_, After(100ms)))
        return Fail("the control pod did not reach the witness pod either");
    }
  }
  return addresses;
}

// An enforcer gets a moment to learn of the pod.
Result<bool> HelperPods::TryCanary(OwnPod& canary) {
  const std::string address = TRY(AddressesOf(Peer::kSameNode)).at(0);
  for (const Deadline deadline = After(kTimeForRules / 2); !Passed(deadline); WaitReadable(cancel_, After(200ms))) {
    if (TRY(DialFrom(canary, address, kWitnessPodPorts.back(), "tcp", "canary", kPatienceOfDial)).empty()) return true;
  }
  return false;
}

void HelperPods::StartOthers(const Result<RunObjects*>& elsewhere) {
  const auto meanwhile = [](auto work) { return std::async(std::launch::async, work); };
  const Strings own = First().Addresses();
  const Result<LoaderLink::Answer> listening = First().Loader().Ask(Record("listen"));
  auto service = meanwhile([&] { return StartService(); });
  auto other_node = meanwhile([&] { return StartWitness(run_, RoleOfPeer(Peer::kOtherNode), true); });
  auto other_namespace = meanwhile([&]() -> Result<Strings> {
    return StartWitness(*TRY(Result<RunObjects*>(elsewhere)), RoleOfPeer(Peer::kOtherNamespace), false);
  });
  auto canary = meanwhile([&]() -> Result<OwnPod*> {
    TRY(run_.CreatePolicy(
        "canary", {{"podSelector", {{"matchLabels", CanaryLabels()}}}, {"policyTypes", Json::array({"Egress"})}}));
    return StartPod(run_, "canary", node_);
  });
  control_ = StartPod(run_, "control", node_);
  addresses_[Peer::kSameNode] = listening ? Proven(Peer::kSameNode, own) : Failure(listening.error());
  const Result<OwnPod*> restricted = canary.get();
  const Result<bool> stopped = restricted ? TryCanary(**restricted) : Failure(restricted.error());
  if (stopped.has_value()) canary_stopped_ = stopped.value();
  addresses_[Peer::kOtherNode] = Proven(Peer::kOtherNode, other_node.get());
  addresses_[Peer::kOtherNamespace] = Proven(Peer::kOtherNamespace, other_namespace.get());
  addresses_[Peer::kBehindService] = Proven(Peer::kBehindService, service.get());
}

void HelperPods::End() {
  for (const auto& [role, pod] : pods_) pod->EndContainers();
}

void HelperPods::NoteCell(const std::string& run_id, const std::string& address) {
  const std::lock_guard lock(mutex_);
  cells_[run_id] = address;
}

Result<Strings> HelperPods::ArrivalsAt(Peer peer, const std::string& token) {
  std::unique_lock lock(mutex_);
  OwnPod& pod = *pods_.at(RoleOfPeer(peer));
  lock.unlock();
  return MapEach(TRY(pod.Loader().Ask(Record("heard").Add("token", token))).records, [](const Record& arrival) {
    return Printable(arrival.Text("protocol") + ":" + arrival.Text("port"));
  });
}

Result<std::string> HelperPods::FetchFromCell(const std::string& run_id, uint16_t port, Millis patience) {
  TRY(AddressesOf(Peer::kSameNode));
  std::unique_lock lock(mutex_);
  const std::string address = cells_[run_id];
  lock.unlock();
  return DialFrom(**control_, address, port, "tcp", "GET / HTTP/1.1\r\nHost: cell\r\n\r\n", patience);
}

}  // namespace cellcheck
