#include <sys/socket.h>
#include <unistd.h>

#include "core/net/socket.h"
#include "core/os/token.h"
#include "core/wire/network_protocol.h"
#include "core/wire/operations/loader.h"
#include "probes/loader/loader.h"

namespace cellcheck {
namespace {

constexpr size_t kMostSockets = 500;
constexpr size_t kMostArrivals = 10'000;

}  // namespace

Status DialOnce(const Record& request) {
  const std::optional<IpAddress> address = IpAddress::Parse(request.Text("address"));
  if (!address) return Fail("that is no address");
  const bool stream = request.Text("protocol") == "tcp";
  const Channel channel{TRY(OpenSocket(address->ipv6, stream ? SOCK_STREAM : SOCK_DGRAM)),
                        After(Millis(request.Number("ms")))};
  const bool sent =
      channel.Connect({*address, static_cast<uint16_t>(request.Number("port"))}) && channel.Send(request.Text("text"));
  return TellData(sent && stream ? channel.Receive().value_or("") : "");
}

Status TokenListener::Open() {
  for (const uint16_t port : kWitnessPodPorts) {
    for (const int type : {SOCK_STREAM, SOCK_DGRAM}) {
      const Socket::Kind kind = type == SOCK_STREAM ? Socket::kListener : Socket::kDatagram;
      sockets_.push_back({TRY(Listen({{}, port}, type)), port, kind});
      if (Result<Fd> six = Listen({{.ipv6 = true}, port}, type)) sockets_.push_back({std::move(*six), port, kind});
    }
  }
  return {};
}

void TokenListener::Take(size_t index) {
  const int socket = sockets_[index].fd.Get();
  const uint16_t port = sockets_[index].port;
  if (sockets_[index].kind == Socket::kListener) {
    Fd client = Accept(socket);
    missed_ = missed_ || sockets_.size() == kMostSockets;
    if (client && sockets_.size() < kMostSockets) sockets_.push_back({std::move(client), port, Socket::kStream});
    return;
  }
  const bool stream = sockets_[index].kind == Socket::kStream;
  for (const std::string& token : TokensIn(ReadSome(socket, 4096).value_or(""))) {
    missed_ = missed_ || heard_.size() == kMostArrivals;
    if (heard_.size() < kMostArrivals) heard_.emplace(token, stream ? "tcp" : "udp", port);
  }
  if (!stream) return;
  IgnoreFailure(
      WriteAll(socket, "HTTP/1.1 200 OK\r\n" + std::string(kDecoyHeader) + ": 1\r\nContent-Length: 0\r\n\r\n"));
  sockets_[index].fd.Close();
}

void TokenListener::Attend(bool wait) {
  // A flood must not keep the harness from its answer.
  for (size_t turn = 0; wait || turn < kMostArrivals; ++turn) {
    std::vector<pollfd> watched{{wait ? STDIN_FILENO : -1, POLLIN, 0}};
    for (const Socket& socket : sockets_) watched.push_back({socket.fd.Get(), POLLIN, 0});
    if (poll(watched.data(), watched.size(), wait ? -1 : 0) == 0 || watched[0].revents != 0) return;
    for (size_t i = 1; i < watched.size(); ++i) {
      if (watched[i].revents != 0) Take(i - 1);
    }
    std::erase_if(sockets_, [](const Socket& socket) { return !socket.fd; });
  }
  missed_ = true;
}

Status TokenListener::TellArrivals(const std::string& token) {
  Attend(false);
  bool any = false;
  for (const auto& [heard, protocol, port] : heard_) {
    if (heard == token) TRY(Tell(Record("arrival").Add("protocol", protocol).Add("port", port)));
    any = any || heard == token;
  }
  return missed_ && !any ? Fail("the witness pod was flooded") : Status{};
}

}  // namespace cellcheck
