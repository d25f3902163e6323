#include "sandbox/egress/tls_hello.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <memory>
#include <optional>

namespace cellcheck {
namespace {

constexpr size_t kLongestTlsHello = size_t{32} << 10;

// OpenSSL calls this once it has read the extensions, with a name or without. The handshake goes no further.
int TakeServerName(SSL* session, int* /*alert*/, void* /*unused*/) {
  const char* name = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
  *static_cast<std::optional<std::string>*>(SSL_get_app_data(session)) = name != nullptr ? name : "";
  return SSL_TLSEXT_ERR_ALERT_FATAL;
}

SSL_CTX* HelloReadingContext() {
  static SSL_CTX* const context = [] {
    SSL_CTX* made = SSL_CTX_new(TLS_server_method());
    if (made != nullptr) SSL_CTX_set_tlsext_servername_callback(made, TakeServerName);
    return made;
  }();
  return context;
}

}  // namespace

Result<std::string> ReadTlsServerName(const Channel& client, std::string& bytes) {
  const std::unique_ptr<SSL, decltype(&SSL_free)> session(SSL_new(HelloReadingContext()), SSL_free);
  if (!session) return Fail("OpenSSL could not start a session");
  std::optional<std::string> name;
  SSL_set_app_data(session.get(), &name);
  SSL_set_bio(session.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  for (std::string fresh = bytes; !fresh.empty() && bytes.size() <= kLongestTlsHello; bytes += fresh) {
    BIO_write(SSL_get_rbio(session.get()), fresh.data(), static_cast<int>(fresh.size()));
    ERR_clear_error();
    const int result = SSL_accept(session.get());
    if (name) return *name;
    if (SSL_get_error(session.get(), result) != SSL_ERROR_WANT_READ) break;
    fresh = TRY(client.Receive());
  }
  return Fail("it is not a TLS hello");
}

}  // namespace cellcheck
