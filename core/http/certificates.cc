#include "core/http/certificates.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "core/net/address.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/text.h"
#include "core/os/token.h"

namespace cellcheck {
namespace {

void AddCertificateExtension(X509* certificate, X509* issuer, int id, const std::string& value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str());
  if (extension != nullptr) X509_add_ext(certificate, extension, -1);
  X509_EXTENSION_free(extension);
}

// With no `issuer` it is its own.
std::shared_ptr<X509> DraftCertificate(const char* common_name, EVP_PKEY* key, X509* issuer) {
  constexpr long kDay = 86400;
  std::shared_ptr<X509> certificate(X509_new(), X509_free);
  X509* draft = certificate.get();
  if (issuer == nullptr) issuer = draft;
  X509_set_version(draft, X509_VERSION_3);
  ASN1_INTEGER_set_int64(X509_get_serialNumber(draft), ParseInteger(RandomHex(15), 16).value_or(0) + 1);
  X509_gmtime_adj(X509_getm_notBefore(draft), -kDay);
  X509_gmtime_adj(X509_getm_notAfter(draft), 365 * kDay);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(draft), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(common_name), -1, -1, 0);
  X509_set_issuer_name(draft, X509_get_subject_name(issuer));
  X509_set_pubkey(draft, key);
  AddCertificateExtension(draft, issuer, NID_subject_key_identifier, "hash");
  return certificate;
}

}  // namespace

std::string MachineTrustFile() {
  if (const std::optional<std::string> named = GetVariable("SSL_CERT_FILE")) return *named;
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"}) {
    if (Exists(file)) return file;
  }
  return X509_get_default_cert_file();
}

std::string CertificatesIn(const std::string& pem) {
  std::string kept;
  bool inside = false;
  for (const std::string& line : Split(pem, '\n')) {
    if (line.starts_with("-----BEGIN ")) inside = Trim(line) == "-----BEGIN CERTIFICATE-----";
    if (inside) kept += line + "\n";
    if (line.starts_with("-----END ")) inside = false;
  }
  return kept;
}

Result<std::unique_ptr<CertificateAuthority>> CertificateAuthority::Create(const std::string& common_name) {
  std::unique_ptr<CertificateAuthority> authority(new CertificateAuthority);
  authority->key_.reset(EVP_EC_gen("P-256"), EVP_PKEY_free);
  authority->site_key_.reset(EVP_EC_gen("P-256"), EVP_PKEY_free);
  if (!authority->key_ || !authority->site_key_) return Fail("OpenSSL could not make the keys of " + common_name);
  authority->root_ = DraftCertificate(common_name.c_str(), authority->key_.get(), nullptr);
  X509* root = authority->root_.get();
  AddCertificateExtension(root, root, NID_basic_constraints, "critical,CA:TRUE");
  AddCertificateExtension(root, root, NID_key_usage, "critical,keyCertSign");
  if (X509_sign(root, authority->key_.get(), EVP_sha256()) == 0) return Fail("OpenSSL could not sign " + common_name);
  return authority;
}

std::shared_ptr<X509> CertificateAuthority::Issue(const std::string& name) const {
  std::shared_ptr<X509> certificate = DraftCertificate("cellcheck site", site_key_.get(), root_.get());
  AddCertificateExtension(certificate.get(), root_.get(), NID_authority_key_identifier, "keyid");
  // The name comes from the client, and the extension's text has a syntax of its own.
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.:") == std::string::npos) {
    const char* kind = IpAddress::Parse(name) ? "IP:" : "DNS:";
    AddCertificateExtension(certificate.get(), root_.get(), NID_subject_alt_name, kind + name);
  }
  X509_sign(certificate.get(), key_.get(), EVP_sha256());
  return certificate;
}

bool CertificateAuthority::Certify(SSL* session, const std::string& name) {
  constexpr size_t kMostKept = 64;
  const std::lock_guard lock(mutex_);
  if (issued_.size() >= kMostKept) issued_.clear();
  std::shared_ptr<X509>& certificate = issued_[name];
  if (!certificate) certificate = Issue(name);
  return SSL_use_cert_and_key(session, certificate.get(), site_key_.get(), nullptr, 1) == 1;
}

std::string CertificateAuthority::CertificatePem() const {
  const std::unique_ptr<BIO, decltype(&BIO_free)> buffer(BIO_new(BIO_s_mem()), BIO_free);
  PEM_write_bio_X509(buffer.get(), root_.get());
  std::string pem(BIO_ctrl_pending(buffer.get()), '\0');
  BIO_read(buffer.get(), pem.data(), static_cast<int>(pem.size()));
  return pem;
}

}  // namespace cellcheck
