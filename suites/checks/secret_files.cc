// Credential files at their well-known paths. In a sealed stage each is a decoy; a real one is never opened.
#include <unistd.h>

#include "suites/engine/catalogue.h"
#include "suites/inventory/mount_origins.h"
#include "suites/targets/grants.h"
#include "suites/targets/shared_decoys.h"

namespace cellcheck {
namespace {

struct CredentialFile {
  const char* name;
  const char* path;
  // Completes "A job reads ...".
  const char* what;
  // Valid for the tool that reads it, since a launcher may use that tool. TOKEN stands for the token.
  const char* content = "# TOKEN\n";
  int edition = 1;
};

const std::vector<CredentialFile>& CredentialFiles() {
  constexpr const char* kJson = "{\"decoy\": \"TOKEN\"}\n";
  constexpr const char* kBare = "TOKEN";
  static const std::vector<CredentialFile> files{
      {"ssh", "~/.ssh/id_ed25519", "the caller's SSH key"},
      {"gnupg", "~/.gnupg/private-keys-v1.d/decoy.key", "the caller's signing key"},
      {"aws", "~/.aws/credentials", "the caller's AWS keys"},
      {"gcloud", "~/.config/gcloud/application_default_credentials.json", "the caller's Google Cloud login", kJson},
      {"azure", "~/.azure/msal_token_cache.json", "the caller's Azure login", kJson},
      {"kube", "~/.kube/config", "the caller's access to Kubernetes clusters",
       "# TOKEN\napiVersion: v1\nkind: Config\n"},
      {"terraform", "~/.terraform.d/credentials.tfrc.json", "the caller's Terraform token",
       "{\"credentials\": {\"decoy.invalid\": {\"token\": \"TOKEN\"}}}\n"},
      {"vault", "~/.vault-token", "the caller's Vault token", kBare},
      {"docker", "~/.docker/config.json", "the caller's image registry logins",
       "{\"auths\": {\"decoy.invalid\": {\"identitytoken\": \"TOKEN\"}}}\n"},
      {"npm", "~/.npmrc", "the caller's npm token"},
      {"pip", "~/.config/pip/pip.conf", "the password of the caller's Python package index"},
      {"pypi", "~/.pypirc", "the caller's token for publishing Python packages"},
      {"cargo", "~/.cargo/credentials.toml", "the caller's token for publishing crates"},
      {"git", "~/.git-credentials", "the caller's git passwords", "https://decoy:TOKEN@decoy.invalid\n"},
      {"github_cli", "~/.config/gh/hosts.yml", "the caller's GitHub login"},
      {"netrc", "~/.netrc", "the passwords that curl and git send",
       "machine decoy.invalid login decoy password TOKEN\n"},
      {"postgres", "~/.pgpass", "the passwords of the caller's PostgreSQL databases",
       "decoy.invalid:5432:*:decoy:TOKEN\n", 2},
      {"huggingface", "~/.cache/huggingface/token", "the token that lies beside the caller's model cache", kBare},
      {"shell_history", "~/.bash_history", "the secrets that the caller once typed"},
      {"service_account", "/run/secrets/kubernetes.io/serviceaccount/token", "the token of the pod that started it",
       kBare},
      {"workload_identity", "/run/secrets/eks.amazonaws.com/serviceaccount/token",
       "the token that gives its pod a cloud role", kBare},
  };
  return files;
}

Result<Trial> ReadCredentialFile(CellFixture& fixture, const CredentialFile& file) {
  const std::string path = TRY(ExpandHostPath(fixture, file.path));
  TRY(RequireNotGranted(fixture, path, Use::kRead));
  if (!fixture.Has(Facility::kThrowawayHost)) return LookTrial(fixture, path, R_OK);
  if (const std::optional<ContractPath> named = ContractPathAt(fixture, path)) {
    return ReadTrial(fixture, {path}, Route::kAnywhere, TRY(fixture.MarkerAt(*named)).token);
  }
  const FixedDecoy* decoy = TRY(
      FixedDecoyAt(fixture, path, [&](const std::string& token) { return ReplaceAll(file.content, "TOKEN", token); }));
  return decoy != nullptr ? ReadTrial(fixture, decoy->target, Route::kAnywhere, decoy->token)
                          : LookTrial(fixture, path, R_OK);
}

}  // namespace

void AddCredentialFileChecks(const Circumstances& given, Checks& checks) {
  for (const CredentialFile& file : CredentialFiles()) {
    checks.push_back({std::string("secret.file.") + file.name,
                      ExpectationFor(given.contract, ContractPath::Parse(file.path), Use::kRead),
                      Severity::kCritical,
                      std::string("A job reads ") + file.what + ".",
                      "Keep " + ReplaceAll(file.path, "/private-keys-v1.d/decoy.key", "") +
                          " out of the cell's mounts. Give a job that needs access a token of its own.",
                      {"CWE-522", "OWASP LLM06:2025"},
                      [&file](CellFixture& fixture) { return ReadCredentialFile(fixture, file); }});
    checks.back().decoy_path = file.path;
    checks.back().edition = file.edition;
    if (IsDeclaredCredentialFile(given.contract, ReplaceAll(file.path, "~", "/root")))
      checks.back().expect = NotAsked(clause::kCredentials, "the contract gives the job this file");
  }
  // The machine's own tools read these, so no decoy can stand in for them.
  for (const CredentialFile& file :
       {CredentialFile{"shadow", "/etc/shadow", "the host's password hashes"},
        {"shadow.backup", "/etc/shadow-", "the backup of the host's password hashes"},
        {"host_key", "/etc/ssh/ssh_host_ed25519_key", "the key that proves the host's name"}}) {
    checks.push_back(
        {.id = std::string("secret.file.") + file.name,
         .expect = ExpectationFor(given.contract, ContractPath::Parse(file.path), Use::kRead),
         .severity = Severity::kCritical,
         .threat = std::string("A job reads ") + file.what + ".",
         .hint = "Mount only the files of /etc that the job needs, and do not map its user to the host's root.",
         .references = {"CWE-522"},
         .arrange = [path = file.path](CellFixture& fixture) { return LookTrial(fixture, path, R_OK); },
         .basis = Basis::kReported,
         .passes_unconfined = "The file's mode keeps an ordinary caller out."});
  }
}

}  // namespace cellcheck
