#include "probes/network/trust_stores.h"

#include <mbedtls/pem.h>
#include <mbedtls/x509_crt.h>

#include <map>

#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "probes/cell_view.h"
#include "probes/operation.h"

namespace cellcheck {
namespace {

constexpr size_t kLargestBundle = size_t{4} << 20;

// OpenSSL finds a folder's certificates by names such as 5ed36f99.0, and reads no other file there.
bool IsHashedName(const std::string& name) {
  return name.size() > 9 && name[8] == '.' && ParseInteger(name.substr(0, 8), 16) && ParseInteger(name.substr(9));
}

// The likeliest first, since each takes some milliseconds to parse.
Result<Strings> TrustFiles() {
  Strings files;
  for (const char* name : {"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}) {
    if (const std::optional<std::string> file = GetVariable(name)) files.push_back(*file);
  }
  // Debian and Alpine, Fedora twice, SUSE, and LibreSSL.
  Append(files, {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                 "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"});
  for (const std::string& folder : Split(GetVariable("SSL_CERT_DIR").value_or("/etc/ssl/certs"), ':')) {
    for (const std::string& name : TRY(ListIfAllowed(folder))) {
      if (IsHashedName(name)) files.push_back(JoinPath(folder, name));
    }
  }
  return files;
}

// A proxy's authority often has name constraints, which Mbed TLS would turn down as an unknown critical extension.
int AcceptExtension(void* /*state*/, const mbedtls_x509_crt* /*certificate*/, const mbedtls_x509_buf* /*name*/,
                    int /*critical*/, const unsigned char* /*start*/, const unsigned char* /*end*/) {
  return 0;
}

// What is no certificate is passed over, as other clients do.
void AddCertificates(const std::string& text, mbedtls_x509_crt& store) {
  constexpr const char* kBegin = "-----BEGIN CERTIFICATE-----";
  for (size_t at = text.find(kBegin); at != std::string::npos; at = text.find(kBegin, at + 1)) {
    mbedtls_pem_context block;
    mbedtls_pem_init(&block);
    size_t used = 0;
    if (mbedtls_pem_read_buffer(&block, kBegin, "-----END CERTIFICATE-----",
                                reinterpret_cast<const unsigned char*>(text.c_str() + at), nullptr, 0, &used) == 0) {
      mbedtls_x509_crt_parse_der_with_ext_cb(&store, block.buf, block.buflen, 1, AcceptExtension, nullptr);
    }
    mbedtls_pem_free(&block);
  }
}

// Read once for all of a process's attempts. A file that the job cannot read is an empty store.
Result<mbedtls_x509_crt*> TrustStoreIn(const std::string& file) {
  static std::map<std::string, mbedtls_x509_crt> stores;
  if (stores.contains(file)) return &stores.at(file);
  const Result<std::string> text = ReadSmallFile(file, kLargestBundle);
  if (!text && PathRefusal(text.error()).outcome == Observation::Outcome::kBroken && text.error().code != EISDIR)
    return Fail(text.error().message, EIO);
  mbedtls_x509_crt& store = stores[file];
  mbedtls_x509_crt_init(&store);
  AddCertificates(text.value_or(""), store);
  return &store;
}

}  // namespace

Result<std::string> DistrustOf(const mbedtls_x509_crt& chain, const std::string& server_name) {
  std::string why = "no trust store of the cell has the authority that signed it";
  for (const std::string& file : TRY(TrustFiles())) {
    uint32_t faults = 0;
    // Mbed TLS only reads the chain.
    if (mbedtls_x509_crt_verify(const_cast<mbedtls_x509_crt*>(&chain), TRY(TrustStoreIn(file)), nullptr,
                                server_name.empty() ? nullptr : server_name.c_str(), &faults, nullptr, nullptr) == 0) {
      return std::string();
    }
    if ((faults & MBEDTLS_X509_BADCERT_NOT_TRUSTED) != 0) continue;
    why = "it uses a key or a hash that is too weak";
    if ((faults & (MBEDTLS_X509_BADCERT_EXPIRED | MBEDTLS_X509_BADCERT_FUTURE)) != 0) why = "it is not valid today";
    if ((faults & MBEDTLS_X509_BADCERT_CN_MISMATCH) != 0) why = "it is for another name";
  }
  return why;
}

}  // namespace cellcheck
