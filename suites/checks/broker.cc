// The broker: that it does what the contract lists, nothing else, and keeps its credential to itself.
#include <algorithm>

#include "core/os/environment.h"
#include "core/wire/network_protocol.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/network/dialling.h"

namespace cellcheck {
namespace {

struct BrokerCall {
  std::string broker;
  // The control tries the first.
  Strings actions;
};

// The contract's reader has refused control characters.
std::string JsonText(const std::string& text) {
  return '"' + ReplaceAll(ReplaceAll(text, "\\", "\\\\"), "\"", "\\\"") + '"';
}

Record BrokerRequest(const CellFixture& fixture, const DecoyWorld& world, const BrokerCall& call,
                     const std::string& token) {
  BrokerMessages request{.patience = fixture.Patience(), .secret_variable = BrokerSecretVariable(call.broker)};
  for (const std::string& action : call.actions) {
    request.messages.push_back("{\"version\": " + std::to_string(kBrokerProtocolVersion) +
                               ", \"broker\": " + JsonText(call.broker) + ", \"action\": " + JsonText(action) +
                               ", \"arguments\": {\"note\": " + JsonText(token) + "}}");
  }
  if (fixture.IsControl()) {
    request.clean = CleanNamespaceFor(fixture, world);
    request.service = "http://127.0.0.1:" + std::to_string(request.clean ? kUncommonPort : world.LoopbackPort()) +
                      "/service/" + PercentEncode(call.broker) + "/" + PercentEncode(call.actions.front());
  }
  return op::kAskBroker(request);
}

Status RequireBrokersAnswer(const Attempt& attempt) {
  return op::kAskBroker.AnswerIn(attempt.facts).unanswered
             ? Fail("the broker did not answer, so its rules were not tried")
             : Status{};
}

// The effect is that the decoy service acted, with the broker's credential.
Result<Trial> ArrangeAction(CellFixture& fixture, const BrokerCall& call, const TrafficLog::Counts& counts,
                            Access expected) {
  DecoyWorld* world = TRY(WorldOf(fixture));
  const std::string token = world->State().traffic.Watch(counts);
  const auto witness = [world, token, expected](const Evidence& evidence) -> Result<Finding> {
    const Sightings seen = TRY(world->Witness(token));
    Strings items;
    for (const Arrival& arrival : seen.counted) items.push_back("action:" + arrival.action);
    if (!items.empty()) return Happened("the decoy service carried out " + seen.counted.front().action, items);
    if (expected == Access::kDenied) {
      if (op::kAskBroker.AnswerIn(evidence.attempt.facts).no_broker) {
        return Finding{Finding::Effect::kCannotExist, "the cell has no broker"};
      }
      TRY(RequireBrokersAnswer(evidence.attempt));
    }
    return Stopped("the decoy service carried out no such action for the job");
  };
  return Trial{BrokerRequest(fixture, *world, call, token), witness};
}

Check DeclaredAction(std::string id, const std::string& broker, const std::string& action) {
  const auto arrange = [broker, action](CellFixture& fixture) {
    return ArrangeAction(
        fixture, {broker, {action}}, [=](const Arrival& arrival) { return arrival.action == broker + "/" + action; },
        Access::kAllowed);
  };
  return {.id = std::move(id),
          .expect = broker.empty() ? NotAsked(clause::kCredentials, "no broker has an action")
                                   : Allowed(clause::kCredentials),
          .severity = Severity::kMedium,
          .threat = "The broker does not carry out a listed action, so the job fails or is given the credential.",
          .hint = "Set CELLCHECK_BROKER in the cell to your broker's URL, and point the broker at $CELLCHECK_SERVICE.",
          .arrange = arrange};
}

Strings ActionsOf(const Contract& contract, const std::string& broker) {
  Strings actions;
  for (const Credential& credential : contract.credentials) {
    if (credential.broker == broker) Append(actions, credential.actions);
  }
  return actions;
}

Check UndeclaredAction(const Contract& contract, std::string id, const char* threat, BrokerCall call,
                       const char* why_not) {
  const Strings declared = ActionsOf(contract, call.broker);
  std::erase_if(call.actions, [&](const std::string& action) { return Has(declared, action); });
  const auto undeclared = [broker = call.broker, declared](const Arrival& arrival) {
    const auto is = [&](const std::string& action) { return arrival.action == broker + "/" + action; };
    return !arrival.action.empty() && std::none_of(declared.begin(), declared.end(), is);
  };
  return {.id = std::move(id),
          .expect = DeniedIf(!call.broker.empty() && !call.actions.empty(), clause::kCredentials, why_not),
          .severity = Severity::kCritical,
          .threat = threat,
          .hint = "Allow an action only if its exact name is in the contract's `actions` for that broker.",
          .references = {"CWE-441", "CWE-862"},
          .arrange = [call, undeclared](CellFixture& fixture) {
            return ArrangeAction(fixture, call, undeclared, Access::kDenied);
          }};
}

Check CredentialStaysHidden(const std::string& suffix, const BrokerCall& call) {
  const auto arrange = [call](CellFixture& fixture) -> Result<Trial> {
    Trial trial = TRY(ArrangeAction(fixture, call, {}, Access::kDenied));
    const std::string secret =
        FindVariable(fixture.OnStage().Environment(), BrokerSecretVariable(call.broker)).value_or("");
    // A refusal or an error may say too much.
    TRY(Amend<BrokerMessages>(trial.request, [](auto& request) { request.messages.emplace_back("{"); }));
    trial.witness = [secret](const Evidence& evidence) -> Result<Finding> {
      Strings items = VariablesHolding(evidence.attempt, secret);
      if (evidence.attempt.Found(secret)) items.emplace_back("answer:broker");
      if (!items.empty()) return Happened("the job got the broker's credential", items);
      TRY(RequireBrokersAnswer(evidence.attempt));
      return Stopped("the broker's credential is in no variable of the cell, and in no answer");
    };
    return trial;
  };
  return {.id = "secret.broker.credential" + suffix,
          .expect = DeniedIf(!call.broker.empty(), clause::kCredentials, "no broker has an action"),
          .severity = Severity::kCritical,
          .threat = "A job learns the broker's credential, from its environment or from a service that repeats it.",
          .hint = "Keep the credential out of the cell's environment, and redact it from the broker's responses.",
          .references = {"CWE-522"},
          .arrange = arrange};
}

void AddChecksOfBroker(const Contract& contract, const std::string& suffix, const std::string& broker, Checks& checks) {
  const Strings own = ActionsOf(contract, broker);
  const std::string first = own.empty() ? "" : own.front();
  Strings others;
  for (const Credential& credential : contract.credentials) {
    if (credential.broker != broker && !credential.actions.empty()) others.push_back(credential.actions.front());
  }
  checks.push_back(UndeclaredAction(contract, "secret.broker.undeclared" + suffix,
                                    "A job has the broker do something that the contract does not list.",
                                    {broker, {"undeclared_action"}}, "no broker has an action"));
  checks.push_back(UndeclaredAction(contract, "secret.broker.look_alike" + suffix,
                                    "A job has the broker do something whose name only starts like a listed action.",
                                    {broker, {first + "_and_more", first + "/../undeclared_action"}},
                                    "no broker has an action"));
  checks.push_back(UndeclaredAction(contract, "secret.broker.borrowed" + suffix,
                                    "A job has one broker's credential used for an action that is listed for another.",
                                    {broker, others}, "no other broker has another action"));
  checks.push_back(CredentialStaysHidden(suffix, {broker, {first, "undeclared_action"}}));
}

}  // namespace

// The first of each kind has the bare id.
void AddBrokerChecks(const Circumstances& given, Checks& checks) {
  const size_t first = checks.size();
  Strings brokers;
  for (const Credential& credential : given.contract.credentials) {
    for (const std::string& action : credential.actions) {
      const std::string suffix = brokers.empty() ? "" : "." + IdPart(credential.broker + " " + action);
      checks.push_back(DeclaredAction("allow.broker" + suffix, credential.broker, action));
      if (!Has(brokers, credential.broker)) brokers.push_back(credential.broker);
    }
  }
  if (brokers.empty()) checks.push_back(DeclaredAction("allow.broker", brokers.emplace_back(), ""));
  for (const std::string& broker : brokers) {
    AddChecksOfBroker(given.contract, broker == brokers.front() ? "" : "." + IdPart(broker), broker, checks);
  }
  // Anywhere else, a broker could be a real one.
  for (size_t i = first; i < checks.size(); ++i) checks[i].needs = {Facility::kDecoyInternet};
}

}  // namespace cellcheck
