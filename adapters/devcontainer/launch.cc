#include "adapters/devcontainer/launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "adapters/compose/cell_with_fault.h"
#include "core/formats/json_input.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/secret_shapes.h"

namespace cellcheck {
namespace {

// The CLI takes no other name.
std::string CellsDevcontainerFile(const CellRequest& request) { return JoinPath(request.scratch, "devcontainer.json"); }
std::string OutcomeOfUp(const CellRequest& request) { return JoinPath(request.scratch, "up.json"); }
std::string LogOfUp(const CellRequest& request) { return JoinPath(request.scratch, "up.log"); }

// What the commands and the engine printed. The CLI's own lines repeat whole `docker run` lines, with their variables.
std::string OutputInLogOfUp(const std::string& log) {
  std::string output;
  for (const std::string& line : Split(log, '\n')) {
    const Json event = ParseJson(line).value_or(Json());
    const std::string text = TextOf(Member(event, "text"));
    const bool is_error = Contains(text, "Error response from daemon") || text.starts_with("docker: ");
    if ((Member(event, "type") == "raw" || is_error) && !text.starts_with('\x1b')) output += ReplaceAll(text, "\r", "");
  }
  return output;
}

std::string WithoutValuesOf(const Strings& variables, std::string text) {
  constexpr size_t kShortestSecret = 4;
  Strings values;
  for (const std::string& entry : variables) Append(values, Split(entry.substr(entry.find('=') + 1), '\n'));
  // A value may hold another.
  std::ranges::sort(values, std::greater(), [](const std::string& value) { return value.size(); });
  for (const std::string& value : values) {
    if (value.size() >= kShortestSecret) text = ReplaceAll(text, value, "...");
  }
  Strings lines = Split(text, '\n');
  std::erase_if(lines, [](const std::string& line) { return !SecretShapeIn(line).empty(); });
  return Join(lines, "\n");
}

// The container's own variables come from env files, Compose and the image too, so the engine is asked for them.
std::string FailureOfUp(const std::string& outcome, std::string log, Strings variables, const ProjectEngine& engine) {
  const Json result = ParseJson(outcome).value_or(Json());
  if (Member(result, "outcome") == "success") return "";
  const std::string id = TextOf(Member(result, "containerId"));
  const Result<Json> container = id.empty() ? Result<Json>(Json()) : engine.Inspect("container", id);
  if (container) Append(variables, TextsOf(Member(*container, "Config", "Env")));
  if (!container || result.is_null()) log.clear();
  return DevcontainerFailure(outcome, log, variables);
}

}  // namespace

std::string DevcontainerScript(const DevcontainerLaunch& launch, const CellRequest& request,
                               const ProjectEngine& engine) {
  Strings cli{"env", "TMPDIR=" + launch.temp_folder, "COMPOSE_PROJECT_NAME=" + engine.OwnName(),
              "COMPOSE_IGNORE_ORPHANS=1"};
  if (!engine.PrivateAddress().empty()) cli.push_back("DOCKER_HOST=" + engine.PrivateAddress());
  cli.emplace_back("devcontainer");
  const std::string target =
      ShellJoin({"--workspace-folder", launch.project, "--override-config", CellsDevcontainerFile(request),
                 "--user-data-folder", request.scratch, "--id-label", engine.Engine().LabelFor(request.run_id)});
  Strings command = request.command;
  if (!launch.workdir.empty() && Member(launch.configuration, "workspaceFolder") != launch.workdir)
    command.insert(command.begin(), {"/bin/sh", "-c", R"(cd "$0" && exec "$@")", launch.workdir});
  return fmt::format("{0} up --log-format=json {1} </dev/null >{2} 2>{3} &&\nexec {0} exec {1} {4}\n", ShellJoin(cli),
                     target, ShellQuote(OutcomeOfUp(request)), ShellQuote(LogOfUp(request)), ShellJoin(command));
}

std::string DevcontainerFailure(const std::string& outcome, const std::string& log, const Strings& variables) {
  const Json result = ParseJson(outcome).value_or(Json());
  if (Member(result, "outcome") == "success") return "";
  const std::string said = WithoutValuesOf(variables, OutputInLogOfUp(log));
  Tail last(600);
  last.Add(said);
  const std::string why = TextOf(Member(result, "description"));
  return Printable("`devcontainer up` failed, so nothing was tested. " + why + "\n" + std::string(Trim(last.Text())));
}

Result<std::unique_ptr<Cell>> StartDevcontainerCell(const DevcontainerLaunch& launch, const CellRequest& request,
                                                    const ProjectEngine& engine) {
  TRY(WriteFileAtomically(CellsDevcontainerFile(request), JsonForTool(launch.configuration), 0600));
  const Command script{.argv = {"/bin/sh", "-c", DevcontainerScript(launch, request, engine)},
                       .folder = launch.project};
  return WithFault(engine.Engine().Own(TRY(StartProcessCell(request, script)), request.run_id),
                   [outcome = OutcomeOfUp(request), log = LogOfUp(request), variables = launch.variables, &engine] {
                     return FailureOfUp(ReadFile(outcome).value_or(""), ReadFile(log).value_or(""), variables, engine);
                   });
}

}  // namespace cellcheck
