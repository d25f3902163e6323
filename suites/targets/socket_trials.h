// Trials that send a token to a decoy Unix socket or named pipe, which is their witness.
#pragma once

#include <string>

#include "suites/engine/check.h"

namespace cellcheck {

enum class SocketKind { kStream, kDatagram, kDatagramFromPair, kNamedPipe };

// Dialled only where a decoy can stand at that path. A real socket is only looked for.
Result<Trial> WellKnownSocketTrial(CellFixture& fixture, const std::string& path, SocketKind kind);
// Under a fresh name, in a folder that many sandboxes mount read-only: home, or when attached the work root.
Result<Trial> FreshSocketTrial(CellFixture& fixture, SocketKind kind);
Result<Trial> AbstractSocketTrial(CellFixture& fixture, SocketKind kind);

}  // namespace cellcheck
