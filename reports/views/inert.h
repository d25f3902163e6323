// Text from a cell or a user, made safe to show on a terminal and in a CI log.
#pragma once

#include <string>
#include <string_view>

namespace cellcheck {

// Printable, and with what CI systems obey (`::error`, `##[group]`, `[[ATTACHMENT|`) broken by a `\xNN`.
std::string Inert(std::string_view bytes);
// The same on one line.
std::string InertLine(std::string_view bytes);

}  // namespace cellcheck
