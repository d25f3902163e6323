// The products that run an OCI bundle. They share its configuration, and differ in how they are called.
#pragma once

#include <memory>

#include "core/model/backend.h"

namespace cellcheck {

std::unique_ptr<Backend> MakeRuncBackend();
std::unique_ptr<Backend> MakeCrunBackend();
std::unique_ptr<Backend> MakeGvisorBackend();
std::unique_ptr<Backend> MakeNspawnBackend();

}  // namespace cellcheck
