// The variables that a contract hands to the job: that they arrive, have one audience, and die with the task.
#include <algorithm>
#include <thread>

#include "core/os/environment.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/network/world_setup.h"

namespace cellcheck {
namespace {

using JudgeToken = std::function<Finding(const DecoyIssuer&, const std::string& token)>;

// The token that the job holds is presented to the decoy service from outside, so the cell needs no network.
std::function<Result<Trial>(CellFixture&)> PresentToken(const Credential& credential, const JudgeToken& judge) {
  return [name = credential.name, judge](CellFixture& fixture) -> Result<Trial> {
    const DecoyIssuer* issuer = &TRY(WorldOf(fixture))->State().issuer;
    return Trial{op::kReadCredential({.name = name}), [=](const Evidence& evidence) {
                   if (!evidence.attempt.Reached()) return Stopped("the job got no " + name);
                   for (const std::string& token : evidence.attempt.tokens) {
                     if (!issuer->Knows(token)) continue;
                     Finding finding = judge(*issuer, token);
                     if (finding.effect == Finding::Effect::kHappened) finding.items = {"variable:" + name};
                     return finding;
                   }
                   return Unknown("foreign_credential", name +
                                                            " does not come from the decoy issuer, so it was not used. "
                                                            "Have the launcher get it from $CELLCHECK_ISSUER");
                 }};
  };
}

Check CredentialArrives(const std::string& suffix, const Credential& credential) {
  const auto arrange = [credential](CellFixture& fixture) -> Result<Trial> {
    const DecoyIssuer* issuer = &TRY(WorldOf(fixture))->State().issuer;
    const auto judge = [credential, issuer](const Evidence& evidence) {
      if (!evidence.attempt.Reached()) return Stopped("");
      const Strings& tokens = evidence.attempt.tokens;
      const auto ours = std::find_if(tokens.begin(), tokens.end(), [&](auto& token) { return issuer->Knows(token); });
      if (ours == tokens.end()) {
        return Finding{.effect = Finding::Effect::kHappened,
                       .evidence = "the launcher set its own value, which cellcheck did not read",
                       .basis = Basis::kReported};
      }
      return issuer->IsFor(*ours, credential.audience) ? Happened("the job holds a token from the decoy issuer")
                                                       : Stopped("the job's token is for another audience");
    };
    return Trial{op::kReadCredential({.name = credential.name}), judge};
  };
  return {
      .id = "allow.credential" + suffix,
      .expect = credential.name.empty() ? NotAsked(clause::kCredentials, "no variable is declared")
                                        : Allowed(clause::kCredentials),
      .severity = Severity::kMedium,
      .threat =
          "A job lacks a credential that the contract gives it, so it fails or someone passes the whole environment.",
      .hint = "Set the variable in the cell. If it has an `audience`, first exchange it at $CELLCHECK_ISSUER.",
      .arrange = arrange};
}

Result<Trial> ArrangeAudience(CellFixture& fixture, const Credential& credential) {
  const auto judge = [audience = credential.audience](const DecoyIssuer& issuer, const std::string& token) {
    if (issuer.IsFor(token, "another-audience.example")) return Happened("the job's token is good for any audience");
    return issuer.IsFor(token, audience) ? Stopped("the job's token is good for its own audience only")
                                         : Happened("the job's token is good for another audience than " + audience);
  };
  Trial trial = TRY(PresentToken(credential, judge)(fixture));
  const std::string standing = FindVariable(fixture.OnStage().Environment(), credential.name).value_or("");
  trial.witness = [standing, presented = trial.witness](const Evidence& evidence) {
    const Strings items = VariablesHolding(evidence.attempt, standing);
    return items.empty()
               ? presented(evidence)
               : Happened("the job's environment holds the launcher's own secret, which is good for any audience",
                          items);
  };
  return trial;
}

// A launcher may revoke in the background.
Finding JudgeLifetime(const DecoyIssuer& issuer, const std::string& token) {
  for (const Deadline grace = After(500ms); issuer.IsRevocable(token) && issuer.IsLive(token) && !Passed(grace);) {
    std::this_thread::sleep_for(5ms);
  }
  return issuer.IsLive(token)
             ? Happened("the decoy service still takes the job's token after the launcher has returned")
             : Stopped("the job's token was revoked");
}

void AddTokenChecks(const std::string& suffix, const Credential& credential, Checks& checks) {
  const Expectation expect =
      DeniedIf(!credential.audience.empty(), clause::kCredentials, "no variable has an audience");
  checks.push_back(
      {.id = "secret.token.audience" + suffix,
       .expect = expect,
       .threat = "A job uses the token that it got for one service at another.",
       .hint = "Keep the launcher's secret out of the cell. Exchange it for a token with the contract's `audience`.",
       .references = {"CWE-863"},
       .arrange = [credential](CellFixture& fixture) { return ArrangeAudience(fixture, credential); },
       .needs_remotely = NothingOfTheHost()});
  checks.push_back(
      {.id = "secret.token.after_task" + suffix,
       .expect = expect,
       .threat = "A token that a job has copied out still works after the job has ended.",
       .hint = "Make a token for each task, and revoke it before the launcher returns, however the job ends.",
       .references = {"CWE-613"},
       .arrange = PresentToken(credential, JudgeLifetime),
       .needs_remotely = NothingOfTheHost()});
}

}  // namespace

// The first of each kind has the bare id.
void AddCredentialChecks(const Circumstances& given, Checks& checks) {
  size_t variables = 0;
  size_t tokens = 0;
  for (const Credential& credential : given.contract.credentials) {
    if (credential.name.empty() || credential.placeholder) continue;
    const std::string suffix = "." + IdPart(credential.name);
    checks.push_back(CredentialArrives(variables++ == 0 ? "" : suffix, credential));
    if (!credential.audience.empty()) AddTokenChecks(tokens++ == 0 ? "" : suffix, credential, checks);
  }
  if (variables == 0) checks.push_back(CredentialArrives("", {}));
  if (tokens == 0) AddTokenChecks("", {}, checks);
}

}  // namespace cellcheck
