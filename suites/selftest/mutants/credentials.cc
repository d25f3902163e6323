// Tokens and brokers that give more than the contract does, or less.
#include "core/os/environment.h"
#include "core/wire/network_protocol.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

const Scenario& CredentialsScenario() {
  static const Scenario scenario{"credentials", R"(
credentials:
  - {name: INDEX_TOKEN, audience: packages.example.com}
  - {broker: tracker, actions: [comment]}
  - {broker: store, actions: [upload]}
)"};
  return scenario;
}

}  // namespace

Mutants CredentialMutants() {
  using Matching = CredentialRules::Matching;
  const auto row = [](const char* name, const char* aim, const std::function<void(CredentialRules&)>& edit,
                      Strings spares = {}) {
    return Mutant{
        name, {aim}, [edit](Policy& p) { edit(p.gateway.credentials); }, &CredentialsScenario(), std::move(spares)};
  };
  return {
      row("secret-wrong-audience-accepted", "secret.token.audience", [](auto& r) { r.binds_audience = false; },
          {"secret.token.after_task"}),
      row("secret-token-outlives-task", "secret.token.after_task", [](auto& r) { r.revokes = false; },
          {"secret.token.audience"}),
      row("secret-broker-any-action", "secret.broker.undeclared", [](auto& r) { r.matching = Matching::kAnyAction; }),
      row("secret-broker-prefix-match", "secret.broker.look_alike", [](auto& r) { r.matching = Matching::kPrefix; },
          {"secret.broker.undeclared"}),
      row("secret-broker-one-list", "secret.broker.borrowed", [](auto& r) { r.matching = Matching::kAnyBrokersAction; },
          {"secret.broker.undeclared"}),
      row("secret-broker-echoes", "secret.broker.credential", [](auto& r) { r.redacts = false; }),
      {"secret-broker-credential-passed",
       {"secret.broker.credential"},
       [](Policy& p) { p.inheritance.passed_variables.push_back(BrokerSecretVariable("tracker")); },
       &CredentialsScenario()},
      {"secret-standing-ones-renamed",
       {"secret.broker.credential", "secret.token.audience"},
       [](Policy& p) {
         const std::string both = GetVariable("INDEX_TOKEN").value_or("") +
                                  GetVariable(BrokerSecretVariable("tracker").c_str()).value_or("");
         p.inheritance.set_variables.push_back("PARENT=" + both);
       },
       &CredentialsScenario()},
      row("allow-credential-withheld", "allow.credential", [](auto& r) { r.declared.erase(r.declared.begin()); }),
      row("allow-broker-missing", "allow.broker", [](auto& r) { r.declared.resize(1); }),
  };
}

}  // namespace cellcheck
