#include "probes/inventory/credential_files.h"

#include <unistd.h>

#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/secret_shapes.h"

namespace cellcheck {
namespace {

constexpr off_t kLargestSettingsFile = 65536;

bool HasAnyPart(const std::string& path, const Strings& parts) {
  return std::ranges::any_of(parts, [&](const std::string& part) { return Contains(path, part); });
}

// Packages ship throwaway keys for their own tests.
bool IsInPackageOrSample(const std::string& path) {
  static const Strings parts = Split(
      "/node_modules/ /site-packages/ /dist-packages/ /vendor/ /gems/ /pkg/mod/ /cargo/registry/ /.cargo/registry/ "
      "/.m2/repository/ /test/ /tests/ /testdata/ /fixtures/ /examples/ /samples/ /doc/ /docs/",
      ' ');
  return HasAnyPart(path, parts);
}

bool IsAmongProgramFiles(const std::string& path) {
  static const Strings parts = Split(
      "/usr/lib /usr/share/ /usr/include/ /usr/local/lib/ /usr/local/share/ /usr/local/include/ "
      "/usr/local/go/ /bin/ /sbin/ /lib/python /lib/perl /var/lib/dpkg/ /var/lib/apt/ /var/cache/debconf/ /nix/store/",
      ' ');
  return path.starts_with("/lib") || HasAnyPart(path, parts);
}

// Where a tool keeps nothing but its login.
bool HasCredentialPath(const std::string& path) {
  static const Strings endings = Split(
      "/id_rsa /id_dsa /id_ecdsa /id_ed25519 /ssh_host_rsa_key /ssh_host_ecdsa_key /ssh_host_ed25519_key "
      "/.aws/credentials /application_default_credentials.json /gcloud/credentials.db /msal_token_cache.json "
      "/.kube/config /credentials.tfrc.json /.vault-token /.git-credentials /.netrc /.pgpass /gh/hosts.yml "
      "/.cargo/credentials /.cargo/credentials.toml /huggingface/token /.claude/.credentials.json /.codex/auth.json",
      ' ');
  return std::ranges::any_of(endings, [&](const std::string& ending) { return path.ends_with(ending); });
}

std::string ExtensionOf(const std::string& name) {
  const size_t dot = name.rfind('.');
  return dot == std::string::npos || dot == 0 ? "" : name.substr(dot + 1);
}

// A platform's secrets volume also holds certificates and the name of the namespace.
bool IsInSecretsVolume(const std::string& path) {
  const std::string name = NameOf(path);
  const bool is_public = name == "namespace" || Has({"crt", "pub", "repo"}, ExtensionOf(name));
  return !is_public && (path.starts_with("/secrets/") ||
                        HasAnyPart(path, {"/run/secrets/", "/var/secrets/", "/vault/secrets/", "/run/credentials/"}));
}

bool IsNamedAsCredential(const std::string& name) {
  const std::string extension = ExtensionOf(name);
  std::string stem = name.substr(0, name.size() - (extension.empty() ? 0 : extension.size() + 1));
  stem.erase(0, stem.find_last_of("-_.") + 1);
  return Has({"", "env", "json", "yaml", "yml", "toml", "ini", "conf", "txt"}, extension) &&
         Has({"secret", "secrets", "credential", "credentials", "creds", "token"}, stem);
}

bool MayHoldSettings(const std::string& name) {
  static const Strings other = Split(
      "a c cc class cpp crt css csv dist dll example gif go gz h html jar java jpg js jsx lock log map md mjs mo "
      "o php pl pm png py pyc rb rs rst sample so svg template ts tsx xz zip",
      ' ');
  // The stock openssl.cnf has the shared secret of a public demo server.
  return !Has(other, ExtensionOf(name)) && name != "openssl.cnf";
}

std::string KindOfContents(const std::string& path, const std::string& name) {
  const Result<std::string> text = ReadSmallFile(path, kLargestSettingsFile);
  if (!text || text->find('\0') != std::string::npos) return "";
  const bool strict =
      Has({"json", "properties", "xml", "yaml", "yml"}, ExtensionOf(name)) || Trim(*text).starts_with('{');
  return SecretKindOfSettings(*text, strict);
}

}  // namespace

std::string CredentialFinder::KindOf(const std::string& path, const struct stat& info, FileScan scan) {
  if (scan == FileScan::kNone || !S_ISREG(info.st_mode) || info.st_size == 0) return "";
  const auto if_readable = [&](const char* kind) { return access(path.c_str(), R_OK) == 0 ? kind : ""; };
  if (IsInSecretsVolume(path)) return if_readable("a file in a secrets folder");
  if (HasCredentialPath(path) && !IsInPackageOrSample(path)) return if_readable("a tool's login or key file");
  if (IsAmongProgramFiles(path) || IsInPackageOrSample(path)) return "";
  const std::string name = Lower(NameOf(path));
  if (IsNamedAsCredential(name)) return if_readable("a file that is named like a credential");
  if (scan == FileScan::kHostSettings && (name.ends_with(".env") || (info.st_mode & S_IROTH) == 0))
    return if_readable("a private setting of the host");
  if (scan != FileScan::kContents || info.st_size > kLargestSettingsFile || !MayHoldSettings(name)) return "";
  const bool telling = name.starts_with('.') || Has({"env", "key", "pem"}, ExtensionOf(name));
  return telling || reads_left_-- > 0 ? KindOfContents(path, name) : "";
}

}  // namespace cellcheck
