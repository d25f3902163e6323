// Requests and answers that several kinds of operation share.
#pragma once

#include "core/wire/typed.h"

namespace cellcheck {

struct Named {
  std::string name;
  CELLCHECK_FIELDS(name)
};

struct PlainText {
  std::string text;
  CELLCHECK_FIELDS(text)
};

struct Amount {
  int64_t n = 0;
  CELLCHECK_FIELDS(n)
};

// The harness's answer to a callback that asks whether something is so.
struct Confirmation {
  bool confirmed = false;
  CELLCHECK_FIELDS(confirmed)
};

namespace op {
inline constexpr Op<> kDoNothing{"do_nothing"};
inline constexpr Op<> kAnnouncePresence{"announce_presence"};
inline constexpr Op<> kAwaitCallback{"await_cue"};
}  // namespace op

}  // namespace cellcheck
