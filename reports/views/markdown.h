#pragma once

#include <string>

#include "core/model/report.h"

namespace cellcheck {

// For a job summary or a comment: GitHub-flavoured, and cut well before GitHub's limit of 1 MiB.
std::string RunsToMarkdown(Runs runs);

}  // namespace cellcheck
