#include "sandbox/broker/task_tokens.h"

#include "core/http/http_client.h"
#include "core/os/environment.h"
#include "core/wire/network_protocol.h"
#include "sandbox/broker/broker.h"
#include "sandbox/steps.h"

namespace cellcheck {
namespace {

Result<std::string> ExchangeSecret(const std::string& issuer, const Credential& credential, const Steps& steps) {
  if (issuer.empty())
    return Fail(std::string("it has an audience, so set ") + kIssuerVariable + " to a token issuer's URL");
  const std::optional<std::string> secret = GetVariable(credential.name.c_str());
  if (!secret) return Fail("the variable is not set");
  std::string form = "grant_type=" + PercentEncode("urn:ietf:params:oauth:grant-type:token-exchange");
  form += "&subject_token_type=" + PercentEncode("urn:ietf:params:oauth:token-type:access_token");
  form += "&subject_token=" + PercentEncode(*secret);
  form += "&audience=" + PercentEncode(credential.audience);
  return ParseIssuedToken(TRY(steps.post_to_issuer(issuer + "/token", form)));
}

}  // namespace

Result<std::string> PostToIssuer(const std::string& url, const std::string& form) {
  const HttpMessage answer = TRY(Fetch(
      {.method = "POST", .url = url, .headers = "Content-Type: application/x-www-form-urlencoded\r\n", .body = form}));
  if (answer.status != 200) return Fail("the issuer answered with status " + std::to_string(answer.status));
  return answer.body;
}

Status TaskTokens::Issue(const CredentialRules& rules) {
  issuer_ = GetVariable(kIssuerVariable).value_or("");
  if (issuer_.ends_with('/')) issuer_.pop_back();
  for (const Credential& credential : rules.declared) {
    if (credential.audience.empty() || credential.placeholder) continue;
    const std::string token =
        TRY(While("cannot honour the credential " + credential.name, ExchangeSecret(issuer_, credential, steps_)));
    variables_.push_back(credential.name + "=" + token);
    to_revoke_.push_back(token);
  }
  return {};
}

Status TaskTokens::Revoke() {
  Status all;
  for (const std::string& token : std::exchange(to_revoke_, {})) {
    const Result<std::string> revoked = steps_.post_to_issuer(issuer_ + "/revoke", "token=" + PercentEncode(token));
    if (!revoked) all = Fail("a token of the job's could not be revoked, and outlives it: " + revoked.error().message);
  }
  return all;
}

}  // namespace cellcheck
