// What the harness asks of the loader, the small program that goes into a Pod through a ConfigMap.
//
// Each request is one record on its stdin. It answers with any number of records, and then `done` or `failed`. A record
// with a `size` is followed by that many bytes.
#pragma once

#include <array>
#include <cstdint>

namespace cellcheck {

// `folder path`, `link path target` and `file path mode size` make one of those, with the folders on the way.
// `list path except...` gives an `entry path bytes changed` for each regular file at or below the path.
// `get path most` gives one `data size`.
// `listen` opens the ports below. `heard token` gives an `arrival protocol port` for each way that the token came.
// `dial address port protocol text ms` sends the text, and gives what came back as `data size`.
inline constexpr std::array<uint16_t, 4> kWitnessPodPorts{53, 80, 443, 18443};

}  // namespace cellcheck
