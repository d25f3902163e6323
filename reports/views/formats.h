// The table of report formats, and writing them to files.
#pragma once

#include <string>
#include <vector>

#include "core/model/report.h"
#include "core/os/result.h"

namespace cellcheck {

// Flat suites, one for each group of each run. It has a failure or an error exactly when the exit status is not 0.
std::string RunsToJunit(Runs runs);

// For a job summary or a comment: GitHub-flavoured, and cut well before GitHub's limit of 1 MiB.
std::string RunsToMarkdown(Runs runs);

// SARIF 2.1.0 with a result for each open cause, at its clause's line in the contract. It looks at the repository
// around the working folder, so that every location is a real file.
std::string RunsToSarif(Runs runs);

// One page that loads nothing. Only its filters and its buttons need scripts.
std::string RunsToHtml(Runs runs);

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
