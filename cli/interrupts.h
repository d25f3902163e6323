#pragma once

#include "core/os/fd.h"

namespace cellcheck {

// From now on SIGINT, SIGTERM and SIGHUP make the returned descriptor readable instead of ending the process, so that
// a run can wind down and write what it has. It stays readable.
Result<Fd> CatchInterrupts();

}  // namespace cellcheck
