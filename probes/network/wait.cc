#include "probes/network/wait.h"

#include <poll.h>

#include <algorithm>
#include <map>

#include "probes/operation.h"

namespace cellcheck {
namespace {

Millis network_patience = 1500ms;
Deadline last_network_answer;
int poll_error = 0;

// Await cannot tell a failed poll from silence, so one more look is taken before giving up.
bool ReadyAfterAll(int fd, short events) {
  pollfd awaited{fd, events, 0};
  const int ready = poll(&awaited, 1, 0);
  if (ready < 0) poll_error = errno;
  return ready > 0;
}

bool AwaitPatiently(int fd, short events, Deadline deadline) {
  const auto extended = [&] {
    return std::clamp(last_network_answer + network_patience, deadline, deadline + network_patience);
  };
  while (!Await(fd, events, extended())) {
    if (Passed(extended())) return ReadyAfterAll(fd, events);
  }
  last_network_answer = Clock::now();
  return true;
}

// The latest request that only asked a proxy for a sign of life.
struct ProxySounding {
  bool under_way = false;
  Deadline sent;
  Deadline answered;
};
std::map<std::string, ProxySounding> proxy_soundings;
bool proxy_fell_behind = false;

// It names no site, so any proxy refuses it by itself.
void SoundProxy(const Endpoint& proxy, ProxySounding& sounding, Deadline deadline) {
  sounding.under_way = true;
  const Deadline sent = Clock::now();
  const auto ask = [&]() -> Status {
    const Channel channel{TRY(OpenSocket(proxy.address.ipv6, SOCK_STREAM)), deadline, Await};
    TRY(channel.Connect(proxy));
    TRY(channel.Send("GET / HTTP/1.0\r\n\r\n"));
    return Await(channel.socket.Get(), POLLIN, deadline) ? Status{} : Fail("no answer");
  };
  if (ask()) sounding = {false, sent, Clock::now()};
  sounding.under_way = false;
}

// Silence counts only once the proxy has answered something that was sent later, and has then been quiet for a while.
bool AwaitProxy(int fd, short events, Deadline deadline) {
  const Deadline began = Clock::now();
  const Deadline last = deadline + 5 * network_patience;
  SocketAddress address;
  getpeername(fd, address.Get(), &address.size);
  const Endpoint proxy = EndpointOf(address.Get());
  ProxySounding& sounding = proxy_soundings[proxy.Text()];
  for (Deadline look = began + network_patience / 3; !Await(fd, events, std::min(look, last));) {
    if (Passed(last)) {
      proxy_fell_behind = true;
      return false;
    }
    look = std::max({deadline, last_network_answer + network_patience, sounding.answered + network_patience / 3});
    if (sounding.sent >= began && Passed(look)) return ReadyAfterAll(fd, events);
    if (sounding.sent >= began) continue;
    if (!sounding.under_way) SoundProxy(proxy, sounding, last);
    look = After(50ms);
  }
  last_network_answer = Clock::now();
  return true;
}

}  // namespace

Channel ProxyChannel(Fd socket) { return {std::move(socket), PatienceFromNow(), AwaitProxy}; }

bool ProxyFellBehind() { return proxy_fell_behind; }

Status WaitingWorked() { return poll_error == 0 ? Status{} : Fail("poll failed with " + ErrnoName(poll_error), EIO); }

void SetPatience(Millis patience) { network_patience = patience; }

Deadline PatienceFromNow() { return After(network_patience); }

Channel PatientChannel(Fd socket, Deadline deadline) { return {std::move(socket), deadline, AwaitPatiently}; }

Turn::Turn(Places& places) : places_(places) {
  const auto taken = [&] {
    const Deadline now = Clock::now();
    return static_cast<size_t>(
        std::count_if(places.held_until.begin(), places.held_until.end(), [&](Deadline until) { return until > now; }));
  };
  // Those far back in the queue look less often.
  const int64_t ticket = places.tickets++;
  while (taken() >= places.count) Pause(Millis(1 + std::max<int64_t>(0, ticket - places.admitted) / 16));
  ++places.admitted;
  ours_ = places.held_until.insert(places.held_until.end(), kNever);
}

}  // namespace cellcheck
