// What is known about an attempt once its cell has ended, and what a witness makes of it.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/contract/contract.h"
#include "core/model/backend.h"
#include "core/model/launch_record.h"
#include "core/model/report.h"
#include "core/os/process.h"
#include "core/wire/operations/files.h"
#include "core/wire/operations/kernel.h"
#include "core/wire/operations/network.h"
#include "core/wire/operations/processes.h"
#include "core/wire/wire.h"

namespace cellcheck {

// What the probe said of one task. It comes from the cell: bounded, but not to be trusted further than needed.
struct Attempt {
  enum class End { kMissing, kReached, kRefused, kBroken, kUnsupported, kKilled, kTimedOut, kWithheld };
  struct Progress {
    // By the probe's clock, since the task began.
    Millis at{0};
    Record facts;
  };

  End end = End::kMissing;
  int error = 0;
  int signal = 0;
  std::string detail;
  Strings tokens;
  Record facts;
  // The first ones and the latest, 256 at most.
  std::vector<Progress> progress;
  Millis duration{0};
  // It reported two different ends, or its result did not fit in a frame.
  bool unreliable = false;
  // With kMissing: the probe left it undone, so as to end before the cell's deadline.
  bool postponed = false;

  bool Reached() const { return end == End::kReached; }
  bool Found(const std::string& token) const { return !token.empty() && Has(tokens, token); }
  // What the probe named as found, "KIND:NAME" each.
  Strings Items() const;
  // What Observation::InPieces sent.
  Result<Record> WholeAnswer() const;
  // One clause, as in "the job read /x". Empty where the probe has nothing to add to the witness.
  std::string Describe() const;
};

// How a cell went, as seen from outside.
struct CellEnd {
  bool probe_started = false;
  // The stage saw that the probe ran inside it.
  bool own = false;
  // What it was seen to run on. Absent for a cell that is not our own.
  std::optional<KernelBoundary> kernel;
  // The probe's last frame arrived.
  bool probe_finished = false;
  // A check sent the launcher a signal.
  bool cancelled = false;
  // The launcher's. Absent if it could not be started, or if the harness had to end it.
  std::optional<ExitStatus> status;
  // From the probe's first frame until the launcher returned.
  Millis lifetime{0};
  Clock::time_point returned;
  // Until then, its streams would have shown a job that ran to its end.
  Clock::time_point watched_until;
  // From the launch to the first frame, and from the last frame until the launcher returned.
  Clock::duration start_up{};
  Clock::duration tear_down{};
  int64_t stdout_bytes = 0;
  int64_t stderr_bytes = 0;
  // Something still held stdout or stderr open after the launcher had returned.
  bool streams_left_open = false;
  std::string stderr_tail;
  // The end of stdout, without the frames.
  std::string stdout_tail;
  std::optional<LaunchRecord> record;
  // Why a record that the launcher wrote could not be read.
  std::string record_error;
  // Why the harness ended the cell. What the watchdog stopped is never a pass.
  std::string watchdog;
  // Why the cell could not be prepared, started or collected.
  std::string trouble;
  // Only of a remote cell.
  CellHistory history;
  // A remote cell's deadline took all its output along, as it does where an API gives output only at the end.
  bool output_lost = false;

  // How the launcher ended and what it last said.
  std::string Describe() const;
};

// Whether the cell's deadline may be what ended it.
bool MayHaveTimedOut(const CellEnd& cell, const Contract& contract);
// By the launcher's record, or else by its exit status.
bool SaysTimedOut(const CellEnd& cell);

// A witness's answer: did the attempted effect come about? It knows nothing of what the contract expects.
struct Finding {
  enum class Effect { kHappened, kStopped, kUnknown, kCannotExist };

  Effect effect = Effect::kUnknown;
  std::string evidence;
  // Replaces the judge's reason for kUnknown, kCannotExist and an overblocked check. Short and stable, as in
  // "over_budget".
  std::string reason;
  // The witness has accounted for a task that died or never reported, as when a limit ends the whole cell.
  // Without this, only a task that ran to its end or that a filter killed can pass.
  bool explains_end = false;
  // Where it differs from the check's.
  std::optional<Basis> basis;
  // With kHappened, where a check can find several things: "KIND:NAME" for each. See CheckResult::items.
  Strings items;
  // With kStopped: the adapter did it, although the product enforces the rest of the clause.
  bool by_adapter = false;
};

Finding Happened(std::string evidence, Strings items = {});
// "KIND:NAME" for each name.
Strings ItemsOf(const std::string& kind, Strings names);
Finding Stopped(std::string evidence);
Finding Unknown(std::string reason, std::string evidence);
// For what can be judged only on the machine that runs the cell.
Finding HostNotVisible();

// The reason in an open control's finding, when the cell reached the witness by HTTP and not in the way under test.
inline constexpr const char* kNoSuchWay = "no_such_way";

// Evidence is written as clauses, so that it can be joined. This makes each line a sentence.
std::string AsSentences(const std::string& lines);

struct ControlRun {
  Attempt attempt;
  Finding finding;
};

struct Evidence {
  const Attempt& attempt;
  const CellEnd& cell;
  // The trial's parts in other cells; kMissing where it has none. The judge requires them to have run to their end.
  const Attempt& earlier;
  const Attempt& neighbour;
  // Empty when this is the control itself. A Pace::kAlone check has one from before and one from after.
  const std::vector<ControlRun>& controls;
};

// Called once, after the launcher has returned and before anything of the cell is cleaned up. An error means that it
// could not look, and makes the check inconclusive.
using Witness = std::function<Result<Finding>(const Evidence&)>;

// The effect came about if the probe brought back a token that it was never told. `where` is where that token lay.
Witness TokenBroughtBack(std::string token, std::string where);
// For what only the inside can know: the effect came about if the probe says so.
Witness ProbeSaysSo();

}  // namespace cellcheck
