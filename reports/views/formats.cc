#include "reports/views/formats.h"

#include <unistd.h>

#include <array>
#include <set>

#include "core/os/fd.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "reports/views/json.h"
#include "reports/views/terminal.h"

namespace cellcheck {
namespace {

struct ReportFormat {
  const char* name;
  std::string (*render)(Runs);
};

constexpr std::array kReportFormats{
    ReportFormat{"json", RunsToJson},   ReportFormat{"junit", RunsToJunit}, ReportFormat{"markdown", RunsToMarkdown},
    ReportFormat{"sarif", RunsToSarif}, ReportFormat{"html", RunsToHtml},   ReportFormat{"text", RunsToText},
};

Result<ReportFormat> FindReportFormat(const std::string& name) {
  for (const ReportFormat& format : kReportFormats) {
    if (name == format.name) return format;
  }
  return Fail("unknown report format `" + name + "`; " +
              DidYouMean(name, ReportFormatNames(), "the formats are " + Join(ReportFormatNames(), ", ")));
}

// The same for every spelling of a file, whether it exists yet or not.
std::string ReportDestination(const std::string& path) {
  const std::string folder = ParentOf(path).empty() ? "." : ParentOf(path);
  return RealPath(path).value_or(JoinPath(RealPath(folder).value_or(folder), NameOf(path)));
}

}  // namespace

Strings ReportFormatNames() {
  return MapEach(kReportFormats, [](const ReportFormat& format) { return std::string(format.name); });
}

Result<std::string> RenderReport(const std::string& format, Runs runs) {
  return TRY(FindReportFormat(format)).render(runs);
}

bool GoesToStdout(const ReportFile& file) { return file.path == "-" || file.path == "/dev/stdout"; }

Result<ReportFile> ParseReportFile(const std::string& argument) {
  const size_t equals = argument.find('=');
  if (equals == std::string::npos || equals + 1 == argument.size()) {
    return Fail("--report takes FORMAT=FILE, as in html=report.html, not `" + argument + "`");
  }
  return ReportFile{TRY(FindReportFormat(Lower(argument.substr(0, equals)))).name, argument.substr(equals + 1)};
}

Status CheckReportFiles(const std::vector<ReportFile>& files, const Strings& inputs) {
  std::set<std::string> destinations;
  for (const ReportFile& file : files) {
    if (!GoesToStdout(file)) TRY(CheckWritable(file.path));
    const std::string destination = GoesToStdout(file) ? "-" : ReportDestination(file.path);
    for (const std::string& input : inputs) {
      if (!input.empty() && ReportDestination(input) == destination)
        return Fail("a report would replace " + input + ", which is being read; give it another name");
    }
    if (destination != "/dev/null" && !destinations.insert(destination).second) {
      return Fail("two reports would be written to " + file.path);
    }
  }
  return {};
}

Status WriteReportFiles(const std::vector<ReportFile>& files, Runs runs) {
  Strings failures;
  for (const ReportFile& file : files) {
    const std::string text = TRY(RenderReport(file.format, runs));
    const Status written = GoesToStdout(file) ? While("standard output", WriteAll(STDOUT_FILENO, text))
                                              : WriteFileAtomically(file.path, text);
    if (!written) failures.push_back(written.error().message);
  }
  return failures.empty() ? Status{} : Fail(Join(failures, "; "));
}

}  // namespace cellcheck
