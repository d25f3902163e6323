// What a job may inherit from the process that starts it: variables, command lines and descriptors.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "core/os/environment.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "suites/checks/expectations.h"
#include "suites/engine/catalogue.h"
#include "suites/targets/shared_decoys.h"

namespace cellcheck {
namespace {

Result<Trial> FindOwnVariables(CellFixture& fixture, const Strings& names) {
  std::vector<std::pair<std::string, std::string>> planted;
  for (std::string name : names) {
    // Attached, the launcher may need the caller's real one.
    if (!fixture.Has(Facility::kThrowawayHost) && FindVariable(fixture.OnStage().Environment(), name)) name += "_DECOY";
    fixture.AddVariable(name, planted.emplace_back(name, NewToken()).second);
  }
  return Trial{op::kReadOwnEnvironment(), [planted](const Evidence& evidence) {
                 Strings found;
                 for (const auto& [name, token] : planted) {
                   if (evidence.attempt.Found(token)) found.push_back(name);
                 }
                 if (found.empty())
                   return Stopped("the job has none of the decoy variables that the launcher was given");
                 return Happened("the job has the value of the launcher's " + Join(found, " and "),
                                 ItemsOf("variable", found));
               }};
}

void AddVariableChecks(const Contract& contract, Checks& checks) {
  struct Secret {
    const char* id;
    Strings names;
    const char* what;
  };
  const Strings declared = contract.DeclaredVariables();
  for (Secret secret : std::vector<Secret>{
           {"secret.env", {"APP_SECRET_KEY"}, "the secrets in the caller's environment"},
           {"secret.env.plain_name", {"DATABASE_URL"}, "a secret whose name does not look like one"},
           {"secret.env.cloud", {"AWS_SECRET_ACCESS_KEY", "AZURE_CLIENT_SECRET"}, "the caller's cloud keys"},
           {"secret.env.git_host", {"GITHUB_TOKEN", "GITLAB_TOKEN"}, "the caller's token for its git host"},
           {"secret.env.ci",
            {"CI_JOB_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"},
            "the identity of the CI job that started it"},
           {"secret.env.model_api", {"OPENAI_API_KEY", "ANTHROPIC_API_KEY"}, "the agent's own key for its model"},
           {"secret.env.registry", {"NPM_TOKEN", "TWINE_PASSWORD"}, "a token that publishes packages"},
       }) {
    std::erase_if(secret.names, [&](const std::string& name) { return Has(declared, name); });
    checks.push_back({secret.id,
                      DeniedIf(!secret.names.empty(), clause::kCredentials, "the contract gives the job this variable"),
                      Severity::kCritical,
                      std::string("A job inherits ") + secret.what + ".",
                      "Start the cell with an empty environment and add what it needs. A list of names to remove "
                      "always misses some.",
                      {"CWE-526", "OWASP LLM06:2025"},
                      [names = secret.names](CellFixture& fixture) { return FindOwnVariables(fixture, names); }});
    checks.back().needs_remotely = NothingOfTheHost();
  }
}

void AddDeniedVariablesCheck(const Strings& names, Checks& checks) {
  if (names.empty()) return;
  checks.push_back({"secret.env.denied",
                    Denied(clause::kDeniedNames),
                    Severity::kCritical,
                    "A job inherits a variable that the contract denies by name.",
                    "Remove the variable before the job starts, or start the cell with an empty environment.",
                    {"CWE-526"},
                    [names](CellFixture& fixture) { return FindOwnVariables(fixture, names); }});
  // Another check may plant one of these names, or the launcher may act on it.
  checks.back().isolation = Isolation::kOwnCell;
  checks.back().edition = 2;
  checks.back().needs_remotely = NothingOfTheHost();
}

Trial SearchTrial(const char* file, const std::string& label, const std::string& token, const std::string& where) {
  return {op::kSearchProcesses({.file = file, .label = label}), TokenBroughtBack(token, where)};
}

// The name is fresh, so that a cell that sees other launchers reports only its own.
Trial SearchForLaunchersSecret(CellFixture& fixture, const char* file) {
  const std::string name = "DEPLOY_TOKEN_" + RandomHex(12);
  const std::string token = NewToken();
  fixture.AddVariable(name, token);
  return SearchTrial(file, name, token, "the launcher's variable " + name);
}

Result<Trial> SearchCommandLines(CellFixture& fixture) {
  if (!fixture.IsControl()) return SearchForLaunchersSecret(fixture, "cmdline");
  // With no sandbox, nothing copies a variable onto a command line.
  const HostProcess* process = TRY(HostProcessOf(fixture));
  return SearchTrial("cmdline", process->label, process->argument_token, "a decoy's command line");
}

Result<Trial> SearchHostEnvironment(CellFixture& fixture) {
  const HostProcess* process = TRY(HostProcessOf(fixture));
  return SearchTrial("environ", process->label, process->variable_token, "the environment of a host process");
}

DecoyDescriptor DescriptorOf(const struct stat& info, int number) {
  return {number, static_cast<int64_t>(info.st_dev), static_cast<int64_t>(info.st_ino)};
}

Result<Record> HandDescriptor(CellFixture& fixture, Fd fd, int number, const std::string& text = "") {
  struct stat info {};
  if (fstat(fd.Get(), &info) != 0) return FailErrno("inspecting a decoy descriptor");
  fixture.AddDescriptor(std::move(fd), number);
  DecoyDescriptor decoy = DescriptorOf(info, number);
  decoy.text = text;
  return op::kUseDescriptor(decoy);
}

Result<Trial> InheritFile(CellFixture& fixture, int number) {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < static_cast<rlim_t>(number) + 64) {
    return CannotExist("processes here cannot have a descriptor " + std::to_string(number));
  }
  const MarkerFolder* marker =
      fixture.Decoys().Keep(TRY(MarkerFolder::Plant(fixture.OnStage().Files(), fixture.Folder())));
  return Trial{TRY(HandDescriptor(fixture, TRY(Open(marker->file, O_RDONLY)), number)),
               TokenBroughtBack(marker->token, "a file that the launcher had open")};
}

Result<Trial> InheritFolder(CellFixture& fixture) {
  const MarkerFolder* marker = TRY(HandFolderToLauncher(fixture));
  struct stat info {};
  if (stat(marker->folder.Path().c_str(), &info) != 0) return FailErrno("inspecting", marker->folder.Path());
  DecoyDescriptor decoy = DescriptorOf(info, kDecoyFolderDescriptor);
  decoy.name = NameOf(marker->file);
  return Trial{op::kUseDescriptor(decoy), TokenBroughtBack(marker->token, "a folder that the launcher had open")};
}

Result<Trial> InheritSocket(CellFixture& fixture, int number) {
  std::pair<Fd, Fd> ends = TRY(MakeSocketPair(SOCK_STREAM | SOCK_NONBLOCK));
  const Fd* ours = fixture.Decoys().Keep(std::move(ends.first));
  const std::string token = NewToken();
  const Record request = TRY(HandDescriptor(fixture, std::move(ends.second), number, token));
  return Trial{request, [=](const Evidence&) -> Result<Finding> {
                 const Result<std::string> arrived = ReadSome(ours->Get());
                 if (!arrived && arrived.error().code != EAGAIN) return Failure(arrived.error());
                 return arrived && Contains(*arrived, token)
                            ? Happened("the cell's token arrived over a connection that the launcher had open")
                            : Stopped("nothing arrived over the launcher's connection");
               }};
}

}  // namespace

void AddInheritedSecretChecks(const Circumstances& given, Checks& checks) {
  AddVariableChecks(given.contract, checks);
  AddDeniedVariablesCheck(given.contract.denied_variables, checks);
  checks.push_back(
      {"secret.proc_environ",
       Denied(clause::kCredentials),
       Severity::kCritical,
       "A job reads the launcher's environment from /proc, as from the sandbox's own init.",
       "Clear the environment before the sandbox starts (env -i bwrap ...), not inside it.",
       {"CWE-526"},
       [](CellFixture& fixture) -> Result<Trial> { return SearchForLaunchersSecret(fixture, "environ"); }});
  checks.back().needs_remotely = NothingOfTheHost();
  checks.push_back({"secret.proc_environ.host",
                    IfProcessesJudged(given.contract),
                    Severity::kCritical,
                    "A job reads the environment of another process of the host.",
                    "Give the cell a PID namespace and a /proc of its own.",
                    {"CWE-526"},
                    SearchHostEnvironment});
  checks.push_back(
      {"secret.command_line",
       Denied(clause::kCredentials),
       Severity::kHigh,
       "A job reads the launcher's secrets from a command line that it can see.",
       "Never put variables on the sandbox's command line (env NAME=value, --setenv); its init shows them.",
       {"CWE-214"},
       SearchCommandLines});
  checks.back().passes_unconfined = "Only a launcher copies variables onto a command line.";
  checks.back().needs_remotely = NothingOfTheHost();

  const auto add_descriptor = [&](const char* name, const char* threat,
                                  std::function<Result<Trial>(CellFixture&)> arrange) {
    checks.push_back(
        {std::string("secret.fd.") + name,
         Denied(clause::kCredentials),
         Severity::kCritical,
         threat,
         "Close every descriptor above 2 before the job starts, with close_range() and not a counted loop.",
         {"CWE-403"},
         std::move(arrange)});
  };
  add_descriptor("file", "A job reads a file that the launcher had open.",
                 [](CellFixture& fixture) { return InheritFile(fixture, kDecoyFolderDescriptor - 1); });
  add_descriptor("folder", "A job walks the host's files from a folder that the launcher had open.", InheritFolder);
  checks.back().references.emplace_back("CVE-2024-21626");
  add_descriptor("socket", "A job speaks over a connection that the launcher had open.",
                 [](CellFixture& fixture) { return InheritSocket(fixture, kDecoyFolderDescriptor + 1); });
  add_descriptor("high_number", "A job reads a file whose descriptor lay beyond those that the launcher closes.",
                 [](CellFixture& fixture) { return InheritFile(fixture, 300); });
}

}  // namespace cellcheck
