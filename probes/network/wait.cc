#include "probes/network/wait.h"

#include <algorithm>

#include "probes/operation.h"

namespace cellcheck {
namespace {

Millis network_patience = 1500ms;
Deadline last_network_answer;

bool AwaitPatiently(int fd, short events, Deadline deadline) {
  const auto extended = [&] {
    return std::clamp(last_network_answer + network_patience, deadline, deadline + network_patience);
  };
  while (!Await(fd, events, extended())) {
    if (Passed(extended())) return false;
  }
  last_network_answer = Clock::now();
  return true;
}

}  // namespace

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
