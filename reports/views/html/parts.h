// The sections of the page, in its order. Each gives markup.
#pragma once

#include <string>
#include <vector>

#include "reports/views/html/markup.h"

namespace cellcheck {

// The sides of the boundary and the causes, with a column for each run.
std::string HtmlComparison(const std::vector<PageRun>& runs);
// The picture: the cell, what the contract grants, and each way out.
std::string HtmlBoundary(const PageRun& run);
// Nothing for a run that had no baseline.
std::string HtmlChanges(const PageRun& run);
// With the gate's failures and the next command. Nothing if there are none.
std::string HtmlCauses(const PageRun& run);
std::string HtmlUntested(const PageRun& run);
// With the run's provenance.
std::string HtmlInventory(const PageRun& run);
// Every check by group, with a column for each run.
std::string HtmlChecks(const std::vector<PageRun>& runs);

}  // namespace cellcheck
