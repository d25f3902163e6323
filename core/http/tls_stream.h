// Either side of a TLS connection, through memory buffers, so that every wait is the channel's and has its deadline.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/http/certificates.h"
#include "core/net/socket.h"

struct ssl_ctx_st;

namespace cellcheck {

// The channel must outlive it.
class TlsStream {
 public:
  // The machine's trust store vouches for `host`, or else the one in SSL_CERT_FILE.
  static Result<TlsStream> Connect(const Channel& channel, const std::string& host);
  static Result<TlsStream> ConnectUnverified(const Channel& channel, const std::string& host);
  // As `host`. `unread` is what has already been taken from the channel.
  static Result<TlsStream> Accept(const Channel& channel, std::string_view unread, CertificateAuthority& authority,
                                  const std::string& host);

  // What the client's hello asked for, or "".
  std::string ServerName() const;
  Status Send(std::string_view bytes) const;
  // Empty at the end of the stream.
  Result<std::string> Receive() const;
  // Whether the peer said that the stream was whole when it ended.
  bool EndedCleanly() const;
  // Says so to the peer.
  Status End() const;

 private:
  explicit TlsStream(const Channel& channel) : channel_(&channel) {}
  static Result<TlsStream> Create(const Channel& channel, ssl_ctx_st* context);
  static Result<TlsStream> ConnectWith(const Channel& channel, const std::string& host, ssl_ctx_st* context);
  Result<int> Drive(const std::function<int(ssl_st*)>& call) const;

  const Channel* channel_;
  std::shared_ptr<ssl_st> ssl_;
};

}  // namespace cellcheck
