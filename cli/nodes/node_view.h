#pragma once

#include "core/os/result.h"

namespace cellcheck {

// For a privileged pod with the node's PID namespace, while it has one thread. From then on this process sees the
// node's files, and kubectl is still the image's, with the pod's own service account.
Status SeeNodeFiles();

}  // namespace cellcheck
