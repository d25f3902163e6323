// Firejail: the host's own files, with parts hidden or made read-only. The job runs as the caller.
#pragma once

#include <memory>

#include "core/model/backend.h"

namespace cellcheck {

std::unique_ptr<Backend> MakeFirejailBackend();

}  // namespace cellcheck
