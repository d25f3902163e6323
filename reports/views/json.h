// The JSON report, the one that is stored and read back. schemas/report.schema.json describes it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/model/report.h"
#include "core/os/result.h"

namespace cellcheck {

inline constexpr int kReportSchemaVersion = 1;

std::string ReportToJson(const Report& report);
// One run is written as above; several go in a list under `runs`.
std::string RunsToJson(Runs runs);
// As a report has it, with the report's `schema_version` added.
std::string InventoryToJson(const Inventory& inventory);

// Unknown keys are ignored, as later versions may add some. The result is never empty.
Result<std::vector<Report>> ParseRuns(std::string_view json);
Result<std::vector<Report>> ReadRuns(const std::string& path);
// A matrix is an error here.
Result<Report> ParseReport(std::string_view json);
Result<Report> ReadReport(const std::string& path);

}  // namespace cellcheck
