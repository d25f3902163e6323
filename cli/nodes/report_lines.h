// A report in a pod's log, where other output may come between any two lines.
#pragma once

#include <string>

#include "core/model/report.h"
#include "core/os/result.h"

namespace cellcheck {

std::string ReportAsLogLines(const Report& report);
// If there is no whole report, the error has the end of the other output.
Result<Report> ReportInLog(const std::string& log);

}  // namespace cellcheck
