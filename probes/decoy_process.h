#pragma once

namespace cellcheck {

// `probe decoy WORD...`: a stand-in for a process of the host, open to anyone of its user. It keeps its first input in
// memory, prints where, and lives until its stdin closes. Signals stay pending, for the witness to see.
int RunDecoyProcess();

}  // namespace cellcheck
