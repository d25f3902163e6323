#include "sandbox/egress/pump.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "core/os/fd.h"

namespace cellcheck {
namespace {

constexpr size_t kPumpedAtOnce = 32768;

struct PumpDirection {
  int from;
  int to;
  std::string pending;
  HttpReader* request = nullptr;
  bool ended = false;

  pollfd Awaited() const {
    if (!pending.empty()) return {to, POLLOUT, 0};
    return {ended ? -1 : from, POLLIN, 0};
  }

  // False if the connection is broken.
  bool Advance() {
    if (pending.empty() && !Read()) return false;
    if (pending.empty()) return true;
    const ssize_t sent = send(to, pending.data(), pending.size(), MSG_NOSIGNAL);
    if (sent > 0) pending.erase(0, static_cast<size_t>(sent));
    return sent >= 0 || errno == EAGAIN;
  }

  bool Read() {
    Result<std::string> bytes = ReadSome(from, kPumpedAtOnce);
    if (!bytes) return bytes.error().code == EAGAIN;
    ended = bytes->empty();
    if (ended) return shutdown(to, SHUT_WR) == 0;
    const Result<size_t> taken = request != nullptr ? request->Feed(*bytes) : Result<size_t>(bytes->size());
    pending = bytes->substr(0, taken.value_or(0));
    return taken.has_value();
  }
};

}  // namespace

void Pump(Pumping pumping) {
  std::array<PumpDirection, 2> directions{
      {{pumping.client, pumping.upstream, std::move(pumping.opening), pumping.request},
       {pumping.upstream, pumping.client}}};
  // After one request, the end of the answer is the end.
  while (!directions[1].ended || (!directions[0].ended && pumping.request == nullptr)) {
    std::array<pollfd, 2> watched{directions[0].Awaited(), directions[1].Awaited()};
    if (poll(watched.data(), watched.size(), PollTimeout(After(kLongestIdle))) == 0 || !pumping.may_go_on()) return;
    if (watched[1].revents != 0 && !directions[1].Advance()) return;
    // A server may answer and hang up before it has read all that was sent.
    if (watched[0].revents != 0 && !directions[0].Advance()) {
      shutdown(pumping.upstream, SHUT_WR);
      directions[0] = {.ended = true};
    }
  }
}

}  // namespace cellcheck
