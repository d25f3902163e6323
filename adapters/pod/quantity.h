#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cellcheck {

// A Kubernetes quantity above zero, such as "128Mi" or "500m", times `scale`.
std::optional<int64_t> AmountOfQuantity(const std::string& text, int64_t scale = 1);

}  // namespace cellcheck
