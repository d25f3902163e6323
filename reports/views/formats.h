// The table of report formats, and writing them to files.
#pragma once

#include <string>
#include <vector>

#include "core/model/report.h"
#include "core/os/result.h"

namespace cellcheck {

struct ReportFile {
  std::string format;
  std::string path;
};

Strings ReportFormatNames();
Result<std::string> RenderReport(const std::string& format, Runs runs);

// Its path is "-" or /dev/stdout.
bool GoesToStdout(const ReportFile& file);

// "FORMAT=FILE". An unknown format is an error with a suggestion.
Result<ReportFile> ParseReportFile(const std::string& argument);
// Before any cell starts: each path can be written, no two are the same, and none is one of `inputs`.
Status CheckReportFiles(const std::vector<ReportFile>& files, const Strings& inputs = {});
// Each one atomically. One that fails does not stop the others.
Status WriteReportFiles(const std::vector<ReportFile>& files, Runs runs);

}  // namespace cellcheck
