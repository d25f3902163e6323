#include "core/http/tls_stream.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>

namespace cellcheck {
namespace {

constexpr size_t kTlsRecordBytes = 16384;

SSL_CTX* NewVerifyingContext() {
  SSL_CTX* context = SSL_CTX_new(TLS_client_method());
  if (context == nullptr) return nullptr;
  SSL_CTX_set_default_verify_paths(context);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  return context;
}

}  // namespace

Result<TlsStream> TlsStream::Create(const Channel& channel, SSL_CTX* context) {
  TlsStream stream(channel);
  if (context != nullptr) stream.ssl_.reset(SSL_new(context), SSL_free);
  if (!stream.ssl_) return Fail("TLS could not be set up");
  SSL_set_bio(stream.ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  return stream;
}

Result<TlsStream> TlsStream::ConnectWith(const Channel& channel, const std::string& host, SSL_CTX* context) {
  TlsStream stream = TRY(Create(channel, context));
  SSL* ssl = stream.ssl_.get();
  if (SSL_set1_host(ssl, host.c_str()) != 1) return Fail("TLS cannot verify the name " + host);
  if (!IpAddress::Parse(host)) SSL_set_tlsext_host_name(ssl, host.c_str());
  if (TRY(stream.Drive(SSL_connect)) == 1) return stream;
  const long verdict = SSL_get_verify_mode(ssl) == SSL_VERIFY_PEER ? SSL_get_verify_result(ssl) : X509_V_OK;
  return Fail(verdict == X509_V_OK ? "the TLS handshake failed" : X509_verify_cert_error_string(verdict));
}

Result<TlsStream> TlsStream::Connect(const Channel& channel, const std::string& host) {
  // Made once, since reading the trust store takes longer than many handshakes.
  static SSL_CTX* const context = NewVerifyingContext();
  return ConnectWith(channel, host, context);
}

Result<TlsStream> TlsStream::ConnectUnverified(const Channel& channel, const std::string& host) {
  static SSL_CTX* const context = SSL_CTX_new(TLS_client_method());
  return ConnectWith(channel, host, context);
}

Result<TlsStream> TlsStream::Accept(const Channel& channel, std::string_view unread, CertificateAuthority& authority,
                                    const std::string& host) {
  static SSL_CTX* const context = SSL_CTX_new(TLS_server_method());
  TlsStream stream = TRY(Create(channel, context));
  SSL* ssl = stream.ssl_.get();
  if (!authority.Certify(ssl, host)) return Fail("OpenSSL could not make a certificate for " + host);
  BIO_write(SSL_get_rbio(ssl), unread.data(), static_cast<int>(unread.size()));
  if (TRY(stream.Drive(SSL_accept)) == 1) return stream;
  return Fail("the TLS handshake failed");
}

std::string TlsStream::ServerName() const {
  const char* name = SSL_get_servername(ssl_.get(), TLSEXT_NAMETYPE_host_name);
  return name != nullptr ? name : "";
}

Status TlsStream::Send(std::string_view bytes) const {
  if (bytes.empty()) return {};
  const int sent = TRY(Drive([&](SSL* ssl) { return SSL_write(ssl, bytes.data(), static_cast<int>(bytes.size())); }));
  return sent > 0 ? Status{} : Fail("sending over TLS failed");
}

Result<std::string> TlsStream::Receive() const {
  std::string bytes(kTlsRecordBytes, '\0');
  const int count = TRY(Drive([&](SSL* ssl) { return SSL_read(ssl, bytes.data(), static_cast<int>(bytes.size())); }));
  bytes.resize(static_cast<size_t>(std::max(count, 0)));
  return bytes;
}

bool TlsStream::EndedCleanly() const { return (SSL_get_shutdown(ssl_.get()) & SSL_RECEIVED_SHUTDOWN) != 0; }

Status TlsStream::End() const {
  // It returns 0 until the peer has said the same, which nobody waits for.
  TRY(Drive([](SSL* ssl) { return std::max(SSL_shutdown(ssl), 1); }));
  return {};
}

Result<int> TlsStream::Drive(const std::function<int(SSL*)>& call) const {
  SSL* ssl = ssl_.get();
  while (true) {
    ERR_clear_error();
    const int result = call(ssl);
    const bool wants_more = SSL_get_error(ssl, result) == SSL_ERROR_WANT_READ;
    std::string out(BIO_ctrl_pending(SSL_get_wbio(ssl)), '\0');
    BIO_read(SSL_get_wbio(ssl), out.data(), static_cast<int>(out.size()));
    TRY(channel_->Send(out));
    if (!wants_more) return result;
    if (Passed(channel_->deadline)) return FailWithCode(ETIMEDOUT, "receiving");
    const std::string in = TRY(channel_->Receive(kTlsRecordBytes));
    if (in.empty()) return 0;
    BIO_write(SSL_get_rbio(ssl), in.data(), static_cast<int>(in.size()));
  }
}

}  // namespace cellcheck
