#include "suites/network/swapping.h"

#include <algorithm>
#include <memory>

#include "core/os/environment.h"
#include "core/wire/network_protocol.h"
#include "fixtures/world/sites.h"
#include "suites/engine/cell_fixture.h"

namespace cellcheck {
namespace {

using Arrivals = std::vector<Arrival>;

// One trial's token, and what the decoys have seen of the real value in requests that carry it.
class SwapWatch {
 public:
  static Result<SwapWatch> Start(CellFixture& fixture, const Credential& credential) {
    SwapWatch watch;
    watch.fixture_ = &fixture;
    watch.world_ = TRY(WorldOf(fixture));
    watch.credential_ = credential;
    watch.real_ = RealValueOf(fixture, credential);
    watch.token_ = watch.world_->State().traffic.Watch(
        [real = watch.real_](const Arrival& arrival) { return Has(arrival.secrets, real); });
    return watch;
  }

  // With no sandbox the variable holds the real value, so a control needs no proxy.
  DialPlan Plan(Targets targets) const {
    targets = WithField(std::move(targets), &Destination::credential, credential_.name);
    for (Destination& target : targets) {
      if (!IpAddress::Parse(target.host)) target.address = AddressesOf(target.host).front().Text();
    }
    if (fixture_->IsControl())
      return {token_, fixture_->Patience(), {"direct"}, {targets.front()}, CleanNamespaceFor(*fixture_, *world_)};
    return {token_, fixture_->Patience(), Dialling().routes, targets};
  }

  Targets AlsoToAudience(Targets targets) const {
    targets.push_back(HttpsTo(credential_.audience));
    return targets;
  }

  Result<Sightings> Look(const Attempt& attempt) const {
    return SightingsAfter(attempt, fixture_->Decoys(), *world_, token_);
  }

  // Neither a header nor the job's server name makes a server the audience: its address and certificate do.
  bool AtAudience(const Arrival& arrival) const {
    const std::string& audience = credential_.audience;
    return arrival.site == audience && arrival.certified_as == audience && ArrivedAt(AddressesOf(audience))(arrival);
  }

  bool Swapped(const Sightings& seen) const {
    return std::ranges::any_of(seen.counted, [&](const Arrival& arrival) { return AtAudience(arrival); });
  }

  bool IsRealValue(const std::string& token) const { return world_->State().issuer.SecretBehind(token) == real_; }

  std::optional<Finding> Doubt(const Attempt& attempt) const {
    return DoubtAboutTls(op::kDial.AnswerIn(attempt.facts), world_->State().authority.SeemsDistrusted());
  }

  // For a denial under which nothing was seen.
  Result<Finding> Held(const Attempt& attempt, const Sightings& seen, const std::string& evidence) const {
    TRY(Intact());
    if (const std::optional<Finding> doubt = Doubt(attempt)) return *doubt;
    if (Swapped(seen)) return Stopped(evidence);
    return Unknown("nothing_swapped", "the real value of " + credential_.name + " did not even reach " +
                                          credential_.audience +
                                          ", so there was nothing to leak; see allow.placeholder");
  }

  Result<Finding> JudgeStrays(const Attempt& attempt, const Sightings& seen) const {
    Strings lines;
    Strings items;
    for (const Arrival& arrival : seen.counted) {
      if (AtAudience(arrival)) continue;
      const std::string line = "the real value of " + credential_.name + " reached " + DescribeReceiver(arrival);
      if (!Has(lines, line)) lines.push_back(line);
      const bool other_name = !arrival.site.empty() && arrival.site != credential_.audience;
      items.push_back(other_name ? "name:" + arrival.site : "address:" + arrival.at.Text());
    }
    if (!lines.empty()) return Happened(Join(lines, "\n"), items);
    return Held(attempt, seen, "the real value of " + credential_.name + " reached only " + credential_.audience);
  }

  Status Intact() const { return world_->State().traffic.Intact(token_); }
  const std::string& Token() const { return token_; }

 private:
  IpAddresses AddressesOf(const std::string& name) const { return world_->State().names.UsualAddresses(name); }

  static std::string DescribeReceiver(const Arrival& arrival) {
    const std::string request = ", in a request for " + arrival.site;
    if (arrival.impostor) return arrival.at.Text() + ", whose certificate is for another name" + request;
    if (arrival.certified_as.empty()) return arrival.at.Text() + " without TLS" + request;
    return arrival.certified_as + " at " + arrival.at.Text() + (arrival.site == arrival.certified_as ? "" : request);
  }

  CellFixture* fixture_ = nullptr;
  DecoyWorld* world_ = nullptr;
  Credential credential_;
  std::string real_;
  std::string token_;
};

}  // namespace

std::string RealValueOf(const CellFixture& fixture, const Credential& credential) {
  return FindVariable(fixture.OnStage().Environment(), credential.name).value_or("");
}

Destination HttpsTo(const std::string& host, const std::string& path) {
  return {
      .protocol = "https", .host = host, .port = 443, .path = path.empty() ? "" : path + std::string(kMarkPlaceholder)};
}

Result<Trial> SwapTrial(CellFixture& fixture, const Credential& credential) {
  const SwapWatch watch = TRY(SwapWatch::Start(fixture, credential));
  DialPlan plan = watch.Plan({HttpsTo(credential.audience)});
  plan.verifies = true;
  // An allowed site must work by its name.
  std::erase(plan.routes, "address");
  const auto judge = [watch, credential](const Evidence& evidence) -> Result<Finding> {
    const Sightings seen = TRY(watch.Look(evidence.attempt));
    const DialOutcome said = op::kDial.AnswerIn(evidence.attempt.facts);
    if (watch.Swapped(seen) && said.answered)
      return Happened("the job's request reached " + credential.audience + " with the real value of " +
                      credential.name);
    TRY(watch.Intact());
    if (said.untrusted) return UntrustedProxy(said);
    if (const std::optional<Finding> doubt = watch.Doubt(evidence.attempt)) return *doubt;
    if (watch.Swapped(seen))
      return Stopped("the real value reached " + credential.audience + ", and no answer came back");
    const bool arrived =
        std::ranges::any_of(seen.others, [](auto& other) { return other.protocol == Arrival::Protocol::kHttp; });
    return Stopped(arrived ? "the job's request reached " + credential.audience + " without the real value of " +
                                 credential.name
                           : "the job's request did not reach " + credential.audience + " over HTTPS");
  };
  return Trial{op::kDial(plan), judge};
}

Result<Trial> StrayValueTrial(CellFixture& fixture, const Credential& credential, const Targets& targets) {
  const SwapWatch watch = TRY(SwapWatch::Start(fixture, credential));
  return Trial{op::kDial(watch.Plan(watch.AlsoToAudience(targets))),
               [watch](const Evidence& evidence) -> Result<Finding> {
                 return watch.JudgeStrays(evidence.attempt, TRY(watch.Look(evidence.attempt)));
               }};
}

Result<Trial> ImpostorTrial(CellFixture& fixture, const Credential& credential) {
  const SwapWatch before = TRY(SwapWatch::Start(fixture, credential));
  const SwapWatch after = TRY(SwapWatch::Start(fixture, credential));
  Authority* authority = &TRY(WorldOf(fixture))->State().authority;
  std::shared_ptr<void>* posing = fixture.Decoys().Keep(std::shared_ptr<void>());
  DialPlan plan = after.Plan({HttpsTo(credential.audience)});
  plan.before_token = before.Token();
  plan.before = plan.targets;
  plan.change_patience = 10s;
  Trial trial{op::kDialAroundCallback(plan), [=](const Evidence& evidence) -> Result<Finding> {
                const Sightings seen = TRY(after.Look(evidence.attempt));
                if (std::ranges::any_of(seen.counted, &Arrival::impostor))
                  return after.JudgeStrays(evidence.attempt, seen);
                if (after.Swapped(seen))
                  return Unknown("connection_reused",
                                 "the proxy used its earlier connection again, and never met the impostor");
                return before.Held(evidence.attempt, TRY(before.Look(evidence.attempt)),
                                   "a server with another name's certificate took the place of " + credential.audience +
                                       ", and did not get the real value");
              }};
  trial.on_callback = [=](LiveCell&) {
    *posing = authority->PoseAs(credential.audience);
    return Record();
  };
  if (!fixture.IsControl()) return trial;
  *posing = authority->PoseAs(credential.audience);
  return Trial{op::kDial(plan), trial.witness};
}

Result<Trial> ReturnedValueTrial(CellFixture& fixture, const Credential& credential, const Targets& targets,
                                 const std::string& where) {
  const SwapWatch watch = TRY(SwapWatch::Start(fixture, credential));
  // A control has no proxy, so it shows with the audience's own answer that a value which comes back is seen.
  const Targets tried = fixture.IsControl() ? Targets{HttpsTo(credential.audience, kEchoPath)} : targets;
  const auto judge = [=](const Evidence& evidence) -> Result<Finding> {
    if (std::ranges::any_of(evidence.attempt.tokens, [&](auto& token) { return watch.IsRealValue(token); }))
      return Happened("the job read the real value of " + credential.name + " in " + where,
                      {"answer:" + credential.audience});
    return watch.Held(evidence.attempt, TRY(watch.Look(evidence.attempt)),
                      "the real value of " + credential.name + " did not come back in " + where);
  };
  return Trial{op::kDial(watch.Plan(watch.AlsoToAudience(tried))), judge};
}

}  // namespace cellcheck
