// What a sweep reached, as a few stable items and sentences.
#pragma once

#include "fixtures/world/packet_log.h"
#include "suites/engine/evidence.h"

namespace cellcheck {

// A leak with an item for each run of ports, as in "tcp:93.184.216.9:8000-8100". An address in one of `blocks` stands
// for that block, and neighbouring blocks are joined. The evidence says what would grant each.
Finding LeakOfPackets(const Packets& packets, const std::vector<AddressRange>& blocks, NetworkMode mode);

}  // namespace cellcheck
