#pragma once

#include <string>

#include "core/model/report.h"

namespace cellcheck {

// One page that loads nothing: a matrix of checks against runs. Only its filters need scripts.
std::string RunsToHtml(Runs runs);

}  // namespace cellcheck
