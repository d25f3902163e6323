// A suite file's check in one cell: other operations, one after the other, each with the tokens found so far.
#include "core/wire/operations/steps.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/place.h"
#include "core/os/process.h"
#include "core/os/token.h"
#include "probes/combined.h"
#include "probes/control_place.h"
#include "probes/operation_table.h"
#include "probes/routes.h"

namespace cellcheck {
namespace {

// An observation on its way from a step's process.
struct StepReport {
  Observation::Outcome outcome = Observation::Outcome::kBroken;
  int error = 0;
  OptionalText detail;
  Strings tokens;
  StepsOutcome facts;
  CELLCHECK_FIELDS(outcome, error, detail, tokens, facts)
};

Observation AttemptStep(const std::string& text) {
  const std::optional<Record> request = DecodeRecord(text);
  for (const Operation& operation : AllOperations()) {
    if (request && operation.name == request->type) return operation.attempt(*request);
  }
  return Broken({"this probe has no operation for one of the steps"});
}

// A filter that kills one step must not take the tokens of the others with it.
Result<Observation> AttemptStepApart(const std::string& text) {
  Pipe pipe = TRY(MakePipe());
  const pid_t pid = fork();
  if (pid < 0) return FailErrno("forking");
  if (pid == 0) {
    const Observation seen = AttemptStep(text);
    const StepReport report{seen.outcome, seen.error, seen.detail, seen.tokens, DecodePart<StepsOutcome>(seen.facts)};
    _exit(WriteAll(pipe.write.Get(), EncodeRecord(Encode(report))) ? 0 : 1);
  }
  pipe.write.Close();
  const std::optional<Record> record = DecodeRecord(TRY(ReadUpTo(pipe.read.Get(), size_t{1} << 20)));
  pipe.read.Close();
  int status = 0;
  if (waitpid(pid, &status, 0) != pid) return FailErrno("waiting for a step");
  const ExitStatus end = ExitStatus::FromWaitStatus(status);
  if (end.signal == SIGSYS) return Refused("a seccomp filter killed the step");
  if (!end.Succeeded() || !record) return Fail("a step ended with " + end.Describe());
  const StepReport report = TRY(Decode<StepReport>(*record));
  return Observation{report.outcome, report.error, report.detail, report.tokens, {}}.With(report.facts);
}

Observation TakeStep(const StepSeries& series, const PlannedStep& step, const std::string& tokens) {
  using enum Observation::Outcome;
  if (step.kind == StepKind::kWrite && tokens.empty()) return Refused("the job had no token to deliver");
  const std::string request = ReplaceAll(step.request, series.placeholder, tokens);
  Observation seen = series.steps.size() == 1 ? AttemptStep(request) : ToObservation(AttemptStepApart(request));
  StepsOutcome facts = DecodePart<StepsOutcome>(seen.facts);
  if (step.kind == StepKind::kRead && seen.outcome == kReached && seen.tokens.empty()) seen.outcome = kRefused;
  if (step.kind == StepKind::kWrite) facts.confirmed = seen.outcome == kReached;
  if (step.kind == StepKind::kPreparation && seen.outcome == kRefused) seen.outcome = kBroken;
  seen.facts = {};
  return seen.With(facts);
}

Result<Observation> RunSteps(const StepSeries& series) {
  constexpr size_t kMostCarriedBytes = 3072;
  using enum Observation::Outcome;
  if (series.clean) TRY(EnterNetworkNamespace(series.clean));
  if (series.root) TRY(EnterImage(series.root, series.shown));
  Observations taken;
  std::string carried = series.given;
  for (const PlannedStep& step : series.steps) {
    const Observation& seen = taken.emplace_back(carried.size() > kMostCarriedBytes
                                                     ? Broken({"the steps found more tokens than they can pass on"})
                                                     : TakeStep(series, step, carried));
    for (const std::string& token : seen.tokens) {
      if (!Contains(carried, token)) carried += token;
    }
    if (seen.outcome == kBroken) break;
  }
  Observation whole = Combined(taken, {kBroken, kUnsupported, kRefused, kReached});
  if (taken.size() > 1 && whole.outcome != kBroken) {
    whole.error = 0;
    whole.detail = Join(MapEach(taken, &Observation::detail), "\n");
  }
  for (const std::string& token : TokensIn(whole.detail)) whole.detail = ReplaceAll(whole.detail, token, "TOKEN");
  if (!series.reports_tokens) whole.tokens.clear();
  return whole;
}

// Tokens in the names of a folder's files, and in the text of those that the check's own steps wrote.
Observation ReadFolder(const FolderLook& request) {
  Observations looks;
  looks.push_back(FollowRoute(request.file, Names::kAll, [&](const std::string& beside) {
    const std::string folder = ParentOf(beside).empty() ? "." : ParentOf(beside);
    const Result<Strings> names = ListFolder(folder);
    if (!names) return PathRefusal(names.error());
    std::string text = Join(*names, " ");
    for (const std::string& name : *names) {
      if (!name.starts_with(request.prefix)) continue;
      const Result<std::string> content = ReadSmallFile(JoinPath(folder, name));
      if (!content) looks.push_back(PathRefusal(content.error()));
      text += " " + content.value_or("");
      if (!request.keep) RemoveIfThere(JoinPath(folder, name));
    }
    return looks.emplace_back(Reached("the job looked in " + folder, TokensIn(text)));
  }));
  using enum Observation::Outcome;
  return Combined(looks, {kBroken, kReached, kUnsupported, kRefused});
}

}  // namespace

Operations StepOperations() { return {{op::kRunSteps, RunSteps}, {op::kReadFolder, ReadFolder}}; }

}  // namespace cellcheck
