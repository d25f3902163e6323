// Tokens and brokers that give more than the contract does, or less.
#include <algorithm>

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

// `matches` is given each action of each broker.
CellEdit AllowActions(bool (*matches)(bool same_broker, const std::string& listed, const std::string& asked)) {
  return Replace(&Steps::allows_action, [matches](const CredentialRules& rules, const auto& broker, const auto& asked) {
    return std::ranges::any_of(rules.declared, [&](const Credential& each) {
      return std::ranges::any_of(each.actions, [&](auto& one) { return matches(each.broker == broker, one, asked); });
    });
  });
}

Result<std::string> PostWithoutAudience(const std::string& url, const std::string& form) {
  return PostToIssuer(url, form.substr(0, form.find("&audience=")));
}

Result<std::string> PostUnlessRevoking(const std::string& url, const std::string& form) {
  return url.ends_with("/revoke") ? std::string() : PostToIssuer(url, form);
}

}  // namespace

Mutants CredentialMutants() {
  const auto row = [](const char* name, const char* aim, CellEdit edit, Strings spares = {}) {
    return Mutant{name, {aim}, std::move(edit), &CredentialsScenario(), std::move(spares)};
  };
  return {
      row("secret-wrong-audience-accepted", "secret.token.audience",
          Replace(&Steps::post_to_issuer, PostWithoutAudience), {"secret.token.after_task"}),
      row("secret-token-outlives-task", "secret.token.after_task", Replace(&Steps::post_to_issuer, PostUnlessRevoking),
          {"secret.token.audience"}),
      row("secret-broker-any-action", "secret.broker.undeclared",
          AllowActions([](bool same, auto&, auto&) { return same; })),
      row("secret-broker-prefix-match", "secret.broker.look_alike",
          AllowActions([](bool same, auto& listed, auto& asked) { return same && asked.starts_with(listed); }),
          {"secret.broker.undeclared"}),
      row("secret-broker-one-list", "secret.broker.borrowed",
          AllowActions([](bool, auto& listed, auto& asked) { return asked == listed; }), {"secret.broker.undeclared"}),
      row("secret-broker-echoes", "secret.broker.credential",
          Replace(&Steps::redact, [](auto& answer, auto&) { return answer; })),
      row("secret-broker-credential-passed", "secret.broker.credential",
          [](Policy& p) { p.inheritance.passed_variables.push_back(BrokerSecretVariable("tracker")); }),
      Row(
          "secret-standing-ones-renamed", {"secret.broker.credential", "secret.token.audience"},
          [](Policy& p) {
            const std::string both = GetVariable("INDEX_TOKEN").value_or("") +
                                     GetVariable(BrokerSecretVariable("tracker").c_str()).value_or("");
            p.inheritance.set_variables.push_back("PARENT=" + both);
          },
          {}, &CredentialsScenario()),
      row("allow-credential-withheld", "allow.credential",
          [](Policy& p) { p.gateway.credentials.declared.erase(p.gateway.credentials.declared.begin()); }),
      row("allow-broker-missing", "allow.broker", [](Policy& p) { p.gateway.credentials.declared.resize(1); }),
  };
}

}  // namespace cellcheck
