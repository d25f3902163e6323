#include "adapters/pod/quantity.h"

#include <charconv>
#include <cmath>
#include <map>

namespace cellcheck {

std::optional<int64_t> AmountOfQuantity(const std::string& text, int64_t scale) {
  static const std::map<std::string, double> units{{"", 1},        {"m", 1e-3},   {"k", 1e3},     {"M", 1e6},
                                                   {"G", 1e9},     {"T", 1e12},   {"Ki", 0x1p10}, {"Mi", 0x1p20},
                                                   {"Gi", 0x1p30}, {"Ti", 0x1p40}};
  double number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !units.contains(rest)) return std::nullopt;
  const double amount = number * units.at(rest) * static_cast<double>(scale);
  return amount > 0 && amount < 1e18 ? std::optional<int64_t>(std::llround(amount)) : std::nullopt;
}

}  // namespace cellcheck
