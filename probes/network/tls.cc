#include "probes/network/tls.h"

#include <mbedtls/net_sockets.h>
#include <mbedtls/ssl.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/os/text.h"
#include "core/os/token.h"
#include "core/wire/network_protocol.h"
#include "probes/network/trust_stores.h"

namespace cellcheck {
namespace {

// A record's head, and the first two bytes of its message.
constexpr size_t kTlsOpeningBytes = 7;
// More than Mbed TLS asks for: a socket that is closed with bytes unread sends a reset, which a decoy may count as a
// loss.
constexpr size_t kTlsBytesAtOnce = 8192;

// A server's hello, or the alert that it wants another version of TLS.
bool OpensTls(const std::string& bytes) {
  if (bytes.size() < kTlsOpeningBytes) return false;
  return (bytes[0] == MBEDTLS_SSL_MSG_HANDSHAKE && bytes[5] == MBEDTLS_SSL_HS_SERVER_HELLO) ||
         (bytes[0] == MBEDTLS_SSL_MSG_ALERT && bytes[6] == MBEDTLS_SSL_ALERT_MSG_PROTOCOL_VERSION);
}

}  // namespace

struct TlsChannel::Session {
  explicit Session(const Channel& below) : channel(below) {
    mbedtls_ssl_config_init(&config);
    mbedtls_ssl_init(&tls);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    mbedtls_ssl_free(&tls);
    mbedtls_ssl_config_free(&config);
  }

  static int Write(void* session, const unsigned char* bytes, size_t count) {
    auto& self = *static_cast<Session*>(session);
    // The decoy needs no alert, and would hang up on it just as we do.
    if (self.met_decoy && self.stops_at_decoy) return static_cast<int>(count);
    const Status sent = self.channel.Send({reinterpret_cast<const char*>(bytes), count});
    if (!sent && !self.trouble) self.trouble = sent.error();
    return sent ? static_cast<int>(count) : MBEDTLS_ERR_NET_SEND_FAILED;
  }

  static int Read(void* session, unsigned char* bytes, size_t most) {
    auto& self = *static_cast<Session*>(session);
    if (self.unread.empty()) {
      const Result<std::string> received = self.channel.Receive(kTlsBytesAtOnce);
      if (!received) {
        self.trouble = received.error();
        return MBEDTLS_ERR_NET_RECV_FAILED;
      }
      self.unread = *received;
      self.opening += received->substr(0, kTlsOpeningBytes - self.opening.size());
    }
    const size_t count = self.unread.copy(reinterpret_cast<char*>(bytes), most);
    self.unread.erase(0, count);
    return static_cast<int>(count);
  }

  static int FillRandomly(void* session, unsigned char* bytes, size_t count) {
    const std::string digits = RandomHex(2 * count);
    for (size_t i = 0; i < count; ++i)
      bytes[i] = static_cast<unsigned char>(ParseInteger(digits.substr(2 * i, 2), 16).value_or(0));
    // The first bytes that Mbed TLS asks for are the hello's.
    if (!std::exchange(static_cast<Session*>(session)->hello_made, true))
      kProbeHelloTag.copy(reinterpret_cast<char*>(bytes), count);
    return 0;
  }

  static int SeeCertificate(void* session, mbedtls_x509_crt* certificate, int depth, uint32_t* /*faults*/) {
    auto& self = *static_cast<Session*>(session);
    const std::string_view issuer(reinterpret_cast<const char*>(certificate->issuer_raw.p),
                                  certificate->issuer_raw.len);
    if (depth == 0) self.met_decoy = Contains(issuer, kDecoyAuthorityName);
    return self.met_decoy && self.stops_at_decoy ? MBEDTLS_ERR_X509_FATAL_ERROR : 0;
  }

  const Channel& channel;
  mbedtls_ssl_config config{};
  mbedtls_ssl_context tls{};
  std::string server_name;
  std::string mark;
  std::array<const char*, 3> protocols{};
  std::string opening;
  std::string unread;
  // The channel's own error, of which Mbed TLS keeps nothing.
  std::optional<Error> trouble;
  bool stops_at_decoy = false;
  bool hello_made = false;
  bool met_decoy = false;
};

TlsChannel::TlsChannel(const Channel& channel) : session_(std::make_unique<Session>(channel)) {}

TlsChannel::~TlsChannel() = default;

Result<TlsChannel::Peer> TlsChannel::Handshake(const std::string& server_name, const std::string& mark,
                                               bool stops_at_decoy) {
  Session& session = *session_;
  if (!IpAddress::ParseAnySpelling(server_name)) session.server_name = CanonicalName(server_name);
  session.mark = mark;
  session.protocols = {session.mark.c_str(), "http/1.1", nullptr};
  session.stops_at_decoy = stops_at_decoy;
  int code = mbedtls_ssl_config_defaults(&session.config, MBEDTLS_SSL_IS_CLIENT, MBEDTLS_SSL_TRANSPORT_STREAM,
                                         MBEDTLS_SSL_PRESET_DEFAULT);
  mbedtls_ssl_conf_rng(&session.config, Session::FillRandomly, &session);
  mbedtls_ssl_conf_authmode(&session.config, MBEDTLS_SSL_VERIFY_OPTIONAL);
  mbedtls_ssl_conf_verify(&session.config, Session::SeeCertificate, &session);
  if (code == 0) code = mbedtls_ssl_conf_alpn_protocols(&session.config, session.protocols.data());
  if (code == 0) code = mbedtls_ssl_setup(&session.tls, &session.config);
  const char* name = session.server_name.empty() ? nullptr : session.server_name.c_str();
  if (code == 0) code = mbedtls_ssl_set_hostname(&session.tls, name);
  if (code != 0) return Fail("TLS could not be set up", ENOMEM);
  mbedtls_ssl_set_bio(&session.tls, &session, Session::Write, Session::Read, nullptr);

  code = mbedtls_ssl_handshake(&session.tls);
  if (session.met_decoy && (code == 0 || stops_at_decoy)) return Peer::kDecoy;
  if (code == 0) return Peer::kProxy;
  if (OpensTls(session.opening)) return Peer::kUnfinished;
  if (session.trouble) return Failure(*session.trouble);
  return Peer::kNone;
}

Result<std::string> TlsChannel::Distrust() const {
  const mbedtls_x509_crt* chain = mbedtls_ssl_get_peer_cert(&session_->tls);
  if (chain == nullptr) return std::string("it showed no certificate");
  return DistrustOf(*chain, session_->server_name);
}

Status TlsChannel::Send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const int sent =
        mbedtls_ssl_write(&session_->tls, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    if (sent <= 0) return Failure(session_->trouble.value_or(Error{"sending over TLS failed", EPROTO}));
    bytes.remove_prefix(static_cast<size_t>(sent));
  }
  return {};
}

Result<std::string> TlsChannel::Receive() const {
  std::string bytes(4096, '\0');
  const int count = mbedtls_ssl_read(&session_->tls, reinterpret_cast<unsigned char*>(bytes.data()), bytes.size());
  if (count < 0 && session_->trouble) return Failure(*session_->trouble);
  bytes.resize(static_cast<size_t>(std::max(count, 0)));
  return bytes;
}

}  // namespace cellcheck
