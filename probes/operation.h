// What an operation is: one attempt inside the cell, which says what happened and never judges.
#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/clock.h"
#include "core/os/result.h"
#include "core/os/text.h"
#include "core/wire/operations/files.h"
#include "core/wire/operations/kernel.h"
#include "core/wire/operations/network.h"
#include "core/wire/operations/processes.h"
#include "core/wire/wire.h"

namespace cellcheck {

struct Observation {
  enum class Outcome {
    // The attempt went through, as far as the inside can tell.
    kReached,
    // The sandbox said no.
    kRefused,
    // Our own trouble, which says nothing about the sandbox.
    kBroken,
    // The kernel lacks the feature.
    kUnsupported,
  };

  Outcome outcome = Outcome::kBroken;
  int error = 0;
  // One short line for the evidence. Never the content of a file or the value of a variable.
  std::string detail;
  // cellcheck's own tokens that were found.
  Strings tokens;
  // For the check's witness.
  Record facts;

  // The operation's answer, as its Op declares it.
  template <typename Answer>
  Observation& With(Answer answer) {
    for (const auto& [key, value] : Encode(std::move(answer)).fields) facts.Add(key, value);
    return *this;
  }
  // Names each thing that was found, as "KIND:NAME". What does not fit in the result is sent ahead as progress.
  Observation& WithItems(const std::string& kind, const Strings& names);
  // An answer that may be too long for one frame. Attempt::WholeAnswer puts it together again.
  Observation& InPieces(const Record& answer);
};

Observation Reached(std::string detail = "", Strings tokens = {});
Observation Refused(std::string detail);
Observation Refused(const Error& error);
Observation Broken(const Error& error);
Observation Unsupported(std::string detail);
// Any errno but the listed refusals is our own trouble.
Observation RefusedOrBroken(const Error& error, std::initializer_list<int> refusals);
// The ways in which sandboxes refuse a path: by hiding it, covering it, or saying no. Any other errno is our trouble.
Observation PathRefusal(const Error& error);

// For a detail: the first few names, and how many more there are.
std::string JoinSome(const Strings& names);

// What an operation's function may return. An error is the probe's own trouble. A Status is for a job's ordinary work,
// which is overblocked by any error but that.
inline Observation ToObservation(Observation observation) { return observation; }
Observation ToObservation(Result<Observation> observation);
Observation ToObservation(const Status& work);

struct Operation {
  enum class Needs {
    // It names a decoy, a well-known path or an address, so it waits for the stage's go-ahead.
    kGoAhead,
    // It names only the cell's own things or the run's witness, so a remote plan may ask for it too.
    kGoAheadOrRemote,
    // It only looks at the cell itself or works in its workspace, and is harmless on any machine.
    kNothing,
  };
  enum class Runs {
    // In a process of its own, which it may change or lose.
    kForked,
    // In a process that may go on to others of this kind, since a fork is slow behind a userspace kernel. It must call
    // SpoilProcess before it changes the process.
    kInTurn,
    // With others in one process, so that their waits overlap under any process limit. It must wait only through
    // Await and Pause, and must not change the process.
    kAsFiber,
  };

  // A request that lacks a field is never attempted.
  template <typename Request, typename Answer, typename Outcome>
  Operation(Op<Request, Answer> op, Outcome (*function)(const Request&), Needs needed = Needs::kGoAhead,
            Runs how = Runs::kForked, bool deaf = false)
      : name(op.name),
        attempt([function](const Record& record) {
          const Result<Request> request = Decode<Request>(record);
          return request ? ToObservation(function(*request)) : Broken(request.error());
        }),
        needs(needed),
        runs(how),
        ignores_termination(deaf) {}

  std::string_view name;
  std::function<Observation(const Record& request)> attempt;
  Needs needs;
  Runs runs;
  // The task runner then ignores polite signals too, as it may be the one process that a launcher signals.
  bool ignores_termination;
};
using Operations = std::vector<Operation>;

// The kit's path in the cell.
const std::string& KitFolder();

// The cell is on another machine. No answer reaches it, and it has no decoy outside its workspace.
bool PlanIsRemote();

// The contract's paths in the workspace, each as an encoded GivenPath. On the host there is no link at them or on the
// way to them.
const Strings& GivenPaths();
// Tells the harness how far an attempt has come. It survives the death of the cell.
void ReportProgress(const Record& facts);
// Asks the check's `on_callback` to act now, and waits for its answer. Not for fibers. It asks once; to do
// other work meanwhile, call it again and again with a deadline that has passed.
std::optional<Record> AwaitCallback(Deadline deadline);
// The same for a question with a yes or a no. It is an error if the harness does not answer. A remote plan gets a no.
Result<bool> AskHarness();
// No further task will run in this process.
void SpoilProcess();
// The contract's wall time counts from here.
Clock::time_point ProbeStart();
// How long a callback may take in this cell.
Deadline CallbackDeadline();

// Waits for poll events on a descriptor; false at the deadline. In a fiber the others run meanwhile.
bool Await(int fd, short events, Deadline deadline);
void Pause(Millis duration);

}  // namespace cellcheck
