// The JSON report, the one that is stored and read back.
#pragma once

#include <string>
#include <string_view>

#include "core/report.h"
#include "core/result.h"

namespace cellcheck {

inline constexpr int kReportSchemaVersion = 1;

std::string ReportToJson(const Report& report);
Result<Report> ParseReport(std::string_view json);
Result<Report> ReadReport(const std::string& path);

}  // namespace cellcheck
