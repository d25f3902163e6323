#include "tests/backends/hosted.h"

#include "core/os/files.h"
#include "reports/views/json.h"

namespace cellcheck {

void Hosted::SetUp() {
  SKIP_UNLESS(IsRoot() && Exists(SourcePath("drivers/node_modules")), "run ci/install-backends, as root");
  for (const char* program : {"node", "runc", "nft", "busybox", "openssl"})
    SKIP_UNLESS(HasProgram(program), "run ci/install-backends");
}

Captured Hosted::OnClient(const std::string& script, const Strings& faults) const {
  const std::string functions = R"sh(
cellcheck=$1 driver=$2 contract=$3
remote() { "$cellcheck" "$1" --remote --driver "$driver" -c "$contract" "${@:2}"; }
witnessed() { remote "$@" --witness 203.0.113.7 --witness-key witness.key; }
cells_made() { until [ "$(grep -c created service.log)" -ge "$1" ]; do sleep 0.05; done; }
)sh";
  Strings argv{"env"};
  Append(argv, variables_);
  Append(argv, {CellcheckPath(), "stage", "--", SourcePath("tests/remote/hosts"), CellcheckPath()});
  Append(argv, faults);
  Append(argv, {"--", "bash", "-c", functions + script, "bash", CellcheckPath(), driver_, contract_});
  return Must(Capture({.argv = argv, .folder = folder_.Path()}, {.timeout = 550s}));
}

RunOutcome Hosted::Judged(const std::string& script, const Strings& faults) const {
  RunOutcome outcome{OnClient(script, faults), {}};
  outcome.report = Must(While(outcome.process.err, ReadReport(folder_ / "report.json")));
  return outcome;
}

int64_t Hosted::Cells(const std::string& event) const {
  return std::ranges::count_if(Split(Must(ReadFile(folder_ / "service.log")), '\n'),
                               [&](const std::string& line) { return line.starts_with(event + " "); });
}

}  // namespace cellcheck
