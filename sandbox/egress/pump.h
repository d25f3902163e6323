// Carries bytes both ways between two sockets, in bounded memory.
#pragma once

#include <functional>
#include <string>

#include "core/http/http.h"
#include "core/os/clock.h"

namespace cellcheck {

inline constexpr Millis kLongestIdle = 600s;

struct Pumping {
  int client;
  int upstream;
  // What goes upstream first.
  std::string opening;
  // Asked before each transfer.
  std::function<bool()> may_go_on;
  // If set, only the rest of this request is passed on from the client.
  HttpReader* request = nullptr;
};

// Until both sides have finished, one fails, or nothing has moved for ten minutes.
void Pump(Pumping pumping);

}  // namespace cellcheck
