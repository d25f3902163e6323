#include "cli/nodes/report_lines.h"

#include "core/formats/base64.h"
#include "reports/views/json.h"

namespace cellcheck {
namespace {

constexpr std::string_view kReportLineMark = "cellcheck-report ";
// A runtime cuts a longer line into parts.
constexpr size_t kReportBytesInLine = 3000;

}  // namespace

std::string ReportAsLogLines(const Report& report) {
  const std::string json = ReportToJson(report);
  std::string lines;
  for (size_t start = 0; start < json.size(); start += kReportBytesInLine)
    lines.append(kReportLineMark).append(ToBase64(json.substr(start, kReportBytesInLine))).append("\n");
  return lines;
}

Result<Report> ReportInLog(const std::string& log) {
  std::string json;
  std::string last_words = "nothing";
  for (const std::string& line : Split(log, '\n')) {
    if (line.starts_with(kReportLineMark)) {
      json += FromBase64(line.substr(kReportLineMark.size()));
    } else {
      last_words = line.substr(0, 1000);
    }
  }
  if (json.empty()) return Fail("its Job gave no report, and said last: " + Printable(last_words));
  return While("its Job's report", ParseReport(json));
}

}  // namespace cellcheck
