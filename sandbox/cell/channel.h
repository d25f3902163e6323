// Records, each with an optional descriptor, between the supervisor and the cell's own two processes.
#pragma once

#include <optional>
#include <utility>

#include "core/os/fd.h"
#include "core/os/record.h"

namespace cellcheck {

struct ChannelMessage {
  Record record;
  Fd descriptor;
};

Result<std::pair<Fd, Fd>> MakeChannel();
Status SendOnChannel(int channel, const Record& record, int descriptor = -1);
// Waits. Empty once the other side is gone.
std::optional<ChannelMessage> ReceiveOnChannel(int channel);

}  // namespace cellcheck
