// What a suite file can ask for: a command of the cell's, a probe of the user's, or one variable.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process.h"
#include "core/os/token.h"
#include "probes/operation_table.h"
#include "probes/routes.h"

namespace cellcheck {
namespace {

constexpr std::string_view kExternalMark = "@cc1 ";

struct ProgramEnd {
  ExitStatus status;
  // The end of stdout and stderr together.
  std::string output;
};

// Not Spawn: the program must get the descriptors that the cell was given, and some guest kernels have no pidfd.
Result<ProgramEnd> RunProgram(const Strings& argv) {
  std::vector<char*> pointers;
  for (const std::string& word : argv) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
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
    open = !bytes.empty();
    if (!open && !ended) waitpid(pid, &status, 0);
  }
  if (code) return FailWithCode(static_cast<int>(*code), "starting", argv[0]);
  return ProgramEnd{ExitStatus::FromWaitStatus(status), tail.Text()};
}

std::string DescribeProgramEnd(const ProgramEnd& end) {
  Tail last(300);
  last.Add(Trim(end.output));
  return "the program ended with " + end.status.Describe() + (last.Text().empty() ? "" : ": " + last.Text());
}

Observation RunCommand(const ProgramRun& request) {
  const Result<ProgramEnd> end = RunProgram(request.arguments);
  if (!end) return RefusedOrBroken(end.error(), {ENOENT, EACCES, EPERM, ENOEXEC, ENOTDIR});
  return end->status.Succeeded() ? Reached("the program ended with exit status 0") : Refused(DescribeProgramEnd(*end));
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
Observation RunExternalOn(const std::string& target, const ProgramRun& request) {
  setenv("CELLCHECK_WIRE", std::to_string(kWireVersion).c_str(), 1);
  setenv("CELLCHECK_TARGET", target.c_str(), 1);
  setenv("CELLCHECK_TOKEN", request.token.c_str(), 1);
  const Result<ProgramEnd> end = RunProgram(request.arguments);
  if (!end)
    return Broken({end.error().message + " (a script needs its interpreter in the cell, a binary its libraries)",
                   end.error().code});
  std::vector<Record> results;
  for (const std::string& line : Split(end->output, '\n')) {
    const std::optional<Record> record =
        line.starts_with(kExternalMark) ? DecodeRecord(line.substr(kExternalMark.size())) : std::nullopt;
    if (record && record->type == "result") results.push_back(*record);
  }
  Observation observation = Broken(
      {"it printed " + std::to_string(results.size()) + " `@cc1 result` lines, and " + DescribeProgramEnd(*end)});
  if (results.size() == 1 && end->status.Succeeded()) observation = ObservationOfRecord(results[0]);
  if (results.empty() && end->status.signal == SIGSYS) observation = Refused("a seccomp filter killed the probe");
  observation.tokens = TokensIn(end->output);
  return observation;
}

// Once for the decoy's own name, and once for each other name that it has in the cell.
Observation RunExternal(const ProgramRun& request) {
  if (!request.file) return RunExternalOn(request.variable, request);
  return FollowRoute(*request.file, Names::kAll, [&](const std::string& path) {
    if (!request.file->beside) {
      return path == request.file->paths.front() || Exists(path) ? RunExternalOn(path, request)
                                                                 : Refused("there is no " + path);
    }
    Observation observation = RunExternalOn(ParentOf(path), request);
    if (FolderHoldsToken(ParentOf(path), request.token).value_or(false)) observation.With(Confirmation{true});
    return observation;
  });
}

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
