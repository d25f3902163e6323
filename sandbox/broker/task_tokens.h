// Tokens that have one audience and die with the task. docs/credential-checks.md has the issuer's protocol.
#pragma once

#include <string>

#include "sandbox/broker/rules.h"

namespace cellcheck {

// The issuer's own words are left out of errors, since they may repeat a secret.
Result<std::string> PostToIssuer(const std::string& url, const std::string& form);

class TaskTokens {
 public:
  explicit TaskTokens(const Steps& steps) : steps_(steps) {}
  TaskTokens(const TaskTokens&) = delete;
  TaskTokens& operator=(const TaskTokens&) = delete;
  ~TaskTokens() { IgnoreFailure(Revoke()); }

  // For each credential with an audience and no placeholder, exchanges the secret in our own variable at
  // $CELLCHECK_ISSUER.
  Status Issue(const CredentialRules& rules);
  // NAME=value, for the job.
  const Strings& Variables() const { return variables_; }
  Status Revoke();

 private:
  const Steps& steps_;
  std::string issuer_;
  Strings variables_;
  Strings to_revoke_;
};

}  // namespace cellcheck
