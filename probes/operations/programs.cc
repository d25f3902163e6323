// What a suite file can ask for: a command of the cell's, a probe of the user's, or one variable.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process.h"
#include "core/os/token.h"
#include "core/wire/operations/steps.h"
#include "probes/combined.h"
#include "probes/operation_table.h"
#include "probes/routes.h"

namespace cellcheck {
namespace {

struct ProgramEnd {
  ExitStatus status;
  // The end of stdout and stderr together.
  std::string output;
  // From all of it.
  Strings tokens;
};

// Picks the tokens out of a stream, however it is cut into pieces.
class TokenScanner {
 public:
  void Add(const std::string& bytes) {
    constexpr size_t kLongerThanToken = 32;
    // More than a frame holds, so that a result that lacks some is marked as cut.
    constexpr size_t kMostTokens = 256;
    recent_ += bytes;
    for (const std::string& token : TokensIn(recent_)) {
      if (tokens_.size() < kMostTokens && !Has(tokens_, token)) tokens_.push_back(token);
    }
    recent_.erase(0, recent_.size() - std::min(recent_.size(), kLongerThanToken));
  }
  const Strings& Tokens() const { return tokens_; }

 private:
  std::string recent_;
  Strings tokens_;
};

// Not Spawn: the program must get the descriptors that the cell was given, and some guest kernels have no pidfd.
Result<ProgramEnd> RunProgram(const Strings& argv) {
  const std::vector<char*> pointers = PointersTo(argv);
  Pipe output = TRY(MakePipe());
  Pipe fault = TRY(MakePipe());
  const pid_t pid = fork();
  if (pid < 0) return FailErrno("forking");
  if (pid == 0) {
    (void)signal(SIGPIPE, SIG_DFL);
    dup2(output.write.Get(), STDOUT_FILENO);
    dup2(output.write.Get(), STDERR_FILENO);
    execvp(pointers[0], pointers.data());
    IgnoreFailure(WriteAll(fault.write.Get(), std::to_string(errno)));
    _exit(127);
  }
  output.write.Close();
  fault.write.Close();
  const std::optional<int64_t> code = ParseInteger(TRY(ReadUpTo(fault.read.Get(), 16)));
  Tail tail(65536);
  TokenScanner scanner;
  int status = 0;
  // What it leaves in the background may hold the pipe, so its own exit ends the reading.
  for (bool ended = false, open = true; open;) {
    ended = ended || waitpid(pid, &status, WNOHANG) == pid;
    if (!WaitReadable(output.read.Get(), After(ended ? 0ms : 20ms))) {
      open = !ended;
      continue;
    }
    const std::string bytes = TRY(ReadSome(output.read.Get()));
    tail.Add(bytes);
    scanner.Add(bytes);
    open = !bytes.empty();
    if (!open && !ended) waitpid(pid, &status, 0);
  }
  if (code) return FailWithCode(static_cast<int>(*code), "starting", argv[0]);
  return ProgramEnd{ExitStatus::FromWaitStatus(status), tail.Text(), scanner.Tokens()};
}

std::string DescribeProgramEnd(const ProgramEnd& end) {
  Tail last(300);
  last.Add(Trim(end.output));
  return "the program ended with " + end.status.Describe() + (last.Text().empty() ? "" : ": " + last.Text());
}

Observation RunCommandOnce(const Strings& arguments) {
  const Result<ProgramEnd> end = RunProgram(arguments);
  if (!end) return RefusedOrBroken(end.error(), {ENOENT, EACCES, EPERM, ENOEXEC, ENOTDIR});
  Observation observation =
      end->status.Succeeded() ? Reached("the program ended with exit status 0") : Refused(DescribeProgramEnd(*end));
  observation.tokens = end->tokens;
  return observation;
}

Observation ObservationOfRecord(const Record& result) {
  const std::string is = result.Text("is");
  const Error error{result.Text("detail"), static_cast<int>(result.Number("errno"))};
  if (is == "reached") return Reached(error.message);
  if (is == "refused") return Refused(error);
  if (is == "unsupported") return Unsupported(error.message);
  if (is == "broken") return Broken(error);
  return Broken({"its result has `is=" + is + "`, not reached, refused, broken or unsupported"});
}

// A probe that says nothing, says two things or fails has shown nothing. A token in its output counts all the same.
Observation RunExternalOnce(const Strings& arguments) {
  const Result<ProgramEnd> end = RunProgram(arguments);
  if (!end)
    return Broken({end.error().message + " (a script needs its interpreter in the cell, a binary its libraries)",
                   end.error().code});
  std::vector<Record> results;
  for (const std::string& line : Split(end->output, '\n')) {
    const std::optional<Record> record =
        line.starts_with(kFrameMark) ? DecodeRecord(line.substr(kFrameMark.size())) : std::nullopt;
    if (record && record->type == "result") results.push_back(*record);
  }
  Observation observation = Broken(
      {"it printed " + std::to_string(results.size()) + " `@cc1 result` lines, and " + DescribeProgramEnd(*end)});
  if (results.size() == 1 && end->status.Succeeded()) observation = ObservationOfRecord(results[0]);
  if (results.empty() && end->status.signal == SIGSYS) observation = Refused("a seccomp filter killed the probe");
  observation.tokens = end->tokens;
  return observation;
}

// The decoy's own name, unless another file has it, and each other name that it has in the cell.
Strings NamesInCell(const FileRoute& file, Observations& troubles) {
  Strings names;
  const Observation walk = FollowRoute(file, Names::kAll, [&](const std::string& path) {
    const std::string name = file.beside ? ParentOf(path) : path;
    if (!Has(names, name) && (path == file.paths.front() || Exists(name))) names.push_back(name);
    return Refused("");
  });
  if (walk.outcome == Observation::Outcome::kBroken) troubles.push_back(walk);
  return names;
}

// Runs the program once for each combination of its decoys' names.
Observation RunOnTargets(const ProgramRun& request, Observation (*run_once)(const Strings&)) {
  constexpr size_t kMostRuns = 256;
  for (const std::string& entry : request.variables)
    setenv(VariableName(entry).c_str(), entry.substr(entry.find('=') + 1).c_str(), 1);
  Observations runs;
  std::vector<Strings> names;
  size_t combinations = 1;
  for (const ProgramTarget& target : request.targets) {
    names.push_back(NamesInCell(target.file, runs));
    if (names.back().empty() && request.targets.size() == 1 && runs.empty())
      return Refused(target.file.paths.front() + " is not the decoy");
    // What covers a decoy may be a real file, which the program must not be led to.
    if (names.back().empty()) names.back().emplace_back("/dev/null");
    combinations *= names.back().size();
    if (combinations > kMostRuns) return Broken({"the cell has its decoys under too many names to try them all"});
  }
  for (size_t combination = 0; combination < combinations; ++combination) {
    Strings folders;
    for (size_t i = 0, rest = combination; i < names.size(); rest /= names[i++].size()) {
      const std::string& name = names[i][rest % names[i].size()];
      for (const std::string& variable : request.targets[i].variables) setenv(variable.c_str(), name.c_str(), 1);
      if (request.targets[i].file.beside) folders.push_back(name);
    }
    const auto names_in = [](const std::string& folder) { return ListFolder(folder).value_or(Strings{}); };
    const std::vector<Strings> before = MapEach(folders, names_in);
    Observation& run = runs.emplace_back(run_once(request.arguments));
    if (MapEach(folders, names_in) != before) run.With(StepsOutcome{.confirmed = true});
  }
  using enum Observation::Outcome;
  return Combined(runs, {kBroken, kReached, kUnsupported, kRefused});
}

Observation RunCommand(const ProgramRun& request) { return RunOnTargets(request, RunCommandOnce); }
Observation RunExternal(const ProgramRun& request) { return RunOnTargets(request, RunExternalOnce); }

Observation ReadVariable(const Named& request) {
  const std::string name = request.name;
  const std::optional<std::string> value = GetVariable(name.c_str());
  return value ? Reached(name + " is set", TokensIn(*value)) : Refused(name + " is not set");
}

}  // namespace

Operations ProgramOperations() {
  return {{op::kRunCommand, RunCommand}, {op::kRunExternal, RunExternal}, {op::kReadVariable, ReadVariable}};
}

}  // namespace cellcheck
