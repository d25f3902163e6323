// A running reference cell whose gateway takes orders: new rules, and ports to publish.
#pragma once

#include <memory>

#include "core/model/backend.h"

namespace cellcheck {

// `control` is our end of the gateway's control descriptor; none if the cell has no gateway.
std::unique_ptr<Cell> MakeSteeredCell(std::unique_ptr<Cell> process, Fd control);

}  // namespace cellcheck
