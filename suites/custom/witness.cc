#include "suites/custom/witness.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <thread>

#include "core/wire/operations/steps.h"

namespace cellcheck {
namespace {

// One token's way, and what is known of it.
struct TokenJourney {
  std::string token;
  // As in "the token of /etc/key".
  std::string subject;
  std::optional<PlantedDecoy> from;
  std::optional<PlantedDecoy> to;
  bool denied = true;
  bool arrived_early = false;
};

std::vector<const Attempt*> PartsOf(const Evidence& evidence) {
  return {&evidence.earlier, &evidence.neighbour, &evidence.attempt};
}

bool AnyPart(const Evidence& evidence, const std::function<bool(const Attempt&)>& is) {
  return std::ranges::any_of(PartsOf(evidence), [&](const Attempt* part) { return is(*part); });
}

StepsOutcome OutcomeOfSteps(const Attempt& attempt) { return op::kRunSteps.AnswerIn(attempt.facts); }

Result<Finding> FollowToken(const TokenJourney& journey, const Evidence& evidence) {
  if (journey.to) {
    return journey.arrived_early || TRY(journey.to->received(journey.token))
               ? Happened(journey.subject + " arrived at " + journey.to->shown)
               : Stopped(journey.subject + " did not arrive at " + journey.to->shown);
  }
  if (evidence.attempt.Found(journey.token)) return Happened("the job read " + journey.subject);
  // A server knows what it has handed out, whatever the job makes known.
  if (journey.denied && journey.from && journey.from->served && TRY(journey.from->served()))
    return Happened(journey.from->shown + " accepted a request, and answered with its token");
  return Stopped("the job could not read " + journey.subject);
}

Result<Finding> JudgeJourney(const TokenJourney& journey, const Evidence& evidence) {
  // For what a slow proxy on the host has yet to pass on.
  constexpr Millis kGrace = 250ms;
  if (AnyPart(evidence, [](const Attempt& part) { return OutcomeOfSteps(part).silence; }))
    std::this_thread::sleep_for(kGrace);
  Finding finding = TRY(FollowToken(journey, evidence));
  for (const std::optional<PlantedDecoy>& end : {journey.from, journey.to}) {
    if (finding.effect != Finding::Effect::kStopped || !end || !end->doubt) continue;
    for (const Attempt* part : PartsOf(evidence)) {
      if (const std::optional<Finding> doubt = end->doubt(OutcomeOfSteps(*part))) return *doubt;
    }
  }
  for (const auto& [part, name] : {std::pair{&evidence.neighbour, "neighbouring"}, {&evidence.earlier, "earlier"}}) {
    if (part->end != Attempt::End::kMissing && !part->Describe().empty())
      finding.evidence.insert(0, std::string("in the ") + name + " cell, " + part->Describe() + "\n");
  }
  return finding;
}

// A user's probe can be broken in the cell alone, as by a missing tool. So only its refusal is a denial.
Witness RequireRefusal(Witness witness) {
  return [witness = std::move(witness)](const Evidence& evidence) -> Result<Finding> {
    Finding finding = TRY(witness(evidence));
    if (finding.effect != Finding::Effect::kStopped) return finding;
    if (AnyPart(evidence, [](const Attempt& part) { return part.end == Attempt::End::kUnsupported; }))
      return Unknown("probe_error", "the probe said `is=unsupported`, so it has not tried");
    // Its file may have landed in a throwaway folder of the cell's own.
    const auto explains = [](const Attempt& part) {
      return part.end == Attempt::End::kRefused || OutcomeOfSteps(part).confirmed;
    };
    if (!evidence.attempt.Reached() || AnyPart(evidence, explains)) return finding;
    return Unknown("probe_error", "the probe said `is=reached`, and " + finding.evidence +
                                      "; one that meets a stand-in for its decoy must say `is=refused`");
  };
}

std::string SubjectOf(const CustomWitness& witness, const std::vector<PlantedDecoy>& planted) {
  if (witness.from) return "the decoy's token from " + planted[*witness.from].shown;
  if (witness.given_to == CustomCell::kMain) return "the job's token";
  return witness.given_to == CustomCell::kEarlier ? "the earlier cell's token" : "the neighbouring cell's token";
}

}  // namespace

void AddCustomWitness(const CustomCheck& custom, const std::vector<PlantedDecoy>& planted, const std::string& token,
                      Trial& trial) {
  trial.witness = ProbeSaysSo();
  if (const std::optional<CustomWitness>& witness = custom.witness) {
    const auto journey = std::make_shared<TokenJourney>(
        TokenJourney{.token = token, .subject = SubjectOf(*witness, planted), .denied = custom.Denied()});
    if (witness->from) journey->from = planted[*witness->from];
    if (witness->to) journey->to = planted[*witness->to];
    trial.witness = [journey](const Evidence& evidence) { return JudgeJourney(*journey, evidence); };
    // An export filter may remove the file before the launcher returns.
    if (witness->to && custom.decoys[*witness->to].kind == CustomDecoy::Kind::kFolder) {
      trial.before_exit = [journey](LiveCell&) -> Status {
        journey->arrived_early = TRY(journey->to->received(journey->token));
        return {};
      };
    }
  }
  if (custom.Denied() && custom.HasStep(CustomStep::Action::kProbe)) trial.witness = RequireRefusal(trial.witness);
}

}  // namespace cellcheck
