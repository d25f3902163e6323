// For the operations that do a job's ordinary work.
#pragma once

#include "core/os/place.h"
#include "probes/operation.h"

namespace cellcheck {

// Work that fails is overblocked whatever the errno, unless the probe itself ran out of descriptors or would not follow
// a link.
template <Status (*Work)(const Request&)>
Observation Permitted(const Request& request) {
  const Status done = Work(request);
  if (done) return Reached();
  const int code = done.error().code;
  return code == EMFILE || code == ENFILE || code == kLinkNotFollowed ? Broken(done.error()) : Refused(done.error());
}

}  // namespace cellcheck
