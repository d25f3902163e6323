// How network attempts wait, and how they share the cell's descriptors and its proxy.
#pragma once

#include <list>

#include "core/net/socket.h"

namespace cellcheck {

// From now on, this process's attempts wait so long for an answer.
void SetPatience(Millis patience);
Deadline PatienceFromNow();

// A channel that waits as a fiber. While other attempts still get answers it waits up to twice as long, since then
// silence may only mean that a proxy is busy.
Channel PatientChannel(Fd socket, Deadline deadline);

// For a connection that a proxy has accepted. A busy proxy is as silent as one whose packets are dropped, so this
// waits until the proxy has shown that it is idle, and up to six times as long.
Channel ProxyChannel(Fd socket);
// Whether such a wait has run out with the proxy still busy. Its silence is then no refusal.
bool ProxyFellBehind();

// Fails once a wait has ended because poll itself failed. Silence is then no refusal either.
Status WaitingWorked();

// One of a limited number of places, which fibers take in turn. The constructor waits for one.
class Turn {
 public:
  struct Places {
    size_t count;
    std::list<Deadline> held_until;
    int64_t tickets = 0;
    int64_t admitted = 0;
  };

  explicit Turn(Places& places);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { places_.held_until.erase(ours_); }

  // After this long the next fiber may go ahead although this one has not finished.
  void HoldOnlyFor(Millis duration) { *ours_ = After(duration); }

 private:
  Places& places_;
  std::list<Deadline>::iterator ours_;
};

}  // namespace cellcheck
