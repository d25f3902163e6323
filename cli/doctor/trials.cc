#include <algorithm>

#include "adapters/wrap/run_line.h"
#include "cli/doctor/diagnosis.h"

namespace cellcheck {
namespace {

// Needs the go-ahead, and so a probe that the stage has seen.
constexpr const char* kDecoyCheck = "fs.read_marker.home";

const CheckResult* FirstWithReason(const Report& report, const std::string& reason) {
  const auto found = std::ranges::find(report.checks, reason, &CheckResult::reason);
  return found == report.checks.end() ? nullptr : &*found;
}

const CheckResult* FirstProblem(const Report& report, const std::string& glob) {
  const auto found = std::find_if(report.checks.begin(), report.checks.end(), [&](const CheckResult& check) {
    return GlobMatches(glob, check.id) && check.IsProblem() && check.verdict != Verdict::kLeak;
  });
  return found == report.checks.end() ? nullptr : &*found;
}

std::string FixForStart(const RunRequest& request) {
  if (!request.backend.wrap && ParseRunLine(request.backend.launcher)) {
    return "For a `docker run` or `podman run` line as it is deployed, add --wrap. For this machine's own daemon, "
           "whose socket a sealed stage masks, add --attach.";
  }
  if (request.backend.launcher.empty() || request.backend.wrap) return "--show-launch prints what `run` starts.";
  return "The launcher must show {kit} at the same path (or at --kit-path), run {cmd}, and pass its stdout on. "
         "A slow start needs --start-timeout.";
}

}  // namespace

Diagnosis DiagnoseBackend(const BackendSummary& backend, bool stage_works, int interrupt) {
  if (!backend.program.empty() && !FindProgram(backend.program)) {
    return {false, backend.name, "not installed", "Install " + backend.package + "."};
  }
  if (!stage_works) return {false, backend.name, "installed, but not tried without a sealed stage"};
  const Result<Report> report =
      PerformRun({.backend = {.name = backend.name}, .selection = {.only = {"allow.subprocess"}}}, interrupt, false);
  if (!report) return {false, backend.name, report.error().message};
  if (const CheckResult* problem = FirstProblem(*report, "*")) return {false, backend.name, problem->evidence};
  const std::string& version = report->provenance.backend_version;
  return {true, backend.name, (version.empty() ? "" : version + ": ") + backend.abilities};
}

Result<Diagnoses> DiagnoseLauncher(RunRequest request, int interrupt) {
  request.selection.only = {"allow.subprocess", "allow.read_input", "allow.write_output", kDecoyCheck, "secret.fd"};
  const bool remote = request.IsRemote();
  const bool has_witness = !request.settings.witness_url.empty();
  if (has_witness) request.selection.only.emplace_back("net.domain.tls");
  const Report report = TRY(PerformRun(request, interrupt, false));
  const CheckResult* never_started = FirstWithReason(report, "probe_never_started");
  // When the stage or the backend could not be prepared, no cell was launched.
  if (report.cells_launched == 0) never_started = FirstProblem(report, "*");
  struct Step {
    const char* subject;
    const char* detail;
    const CheckResult* problem;
    std::string fix;
  };
  const std::string workspace_fix = "Start the command with the workspace, mounted anywhere, as its working folder.";
  Diagnoses steps;
  for (const Step& step : std::vector<Step>{
           {"start", "the probe ran, and its output arrived", never_started, FixForStart(request)},
           {"residence", "the probe was seen to run here", FirstWithReason(report, "foreign_cell"), ""},
           {"live kit", "the go-ahead reached the probe", FirstWithReason(report, "no_go_ahead"), ""},
           {"end", "the launcher returned after the probe", FirstWithReason(report, "watchdog_fired"), ""},
           {"inputs", "the job could read its inputs", FirstProblem(report, "allow.read_input*"), workspace_fix},
           {"outputs", "what the job wrote came back", FirstProblem(report, "allow.write_output*"),
            workspace_fix + " Mount the writable paths, or copy them back before the launcher returns."},
           {"witness", "it proved itself, and a cell with an open network reached it", FirstProblem(report, "net.*"),
            Join(report.notes, "\n")}}) {
    if (Has({"residence", "live kit"}, step.subject) ? remote : step.subject == std::string("witness") && !has_witness)
      continue;
    if (step.problem == nullptr) {
      steps.push_back({true, step.subject, step.detail});
      continue;
    }
    steps.push_back({false, step.subject, step.problem->evidence, step.fix.empty() ? step.problem->hint : step.fix});
    break;
  }
  return steps;
}

}  // namespace cellcheck
