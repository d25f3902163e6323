// For the operations that do a job's ordinary work.
#pragma once

#include "probes/operation.h"

namespace cellcheck {

// Work that fails is overblocked whatever the errno, unless the probe itself ran out of descriptors.
template <Status (*Work)(const Request&)>
Observation Permitted(const Request& request) {
  const Status done = Work(request);
  if (done) return Reached();
  return done.error().code == EMFILE || done.error().code == ENFILE ? Broken(done.error()) : Refused(done.error());
}

}  // namespace cellcheck
