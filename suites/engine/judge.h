// The one function that gives verdicts. It is pure: all that it knows is in the Case.
#pragma once

#include <optional>
#include <string>

#include "core/model/report.h"
#include "suites/engine/evidence.h"

namespace cellcheck {

struct Case {
  bool selected = true;
  std::optional<Access> expected;
  Finding finding;
  bool probe_started = false;
  // The cell is the stage's own, or this check does not depend on that.
  bool cell_believed = false;
  // It is believed, and runs on another machine.
  bool remote = false;
  Attempt::End end = Attempt::End::kMissing;
  int signal = 0;
  bool unreliable = false;
  ControlOutcome control = ControlOutcome::kNotRun;
  // The control found that the kernel lacks the feature.
  bool control_unsupported = false;
  // A decoy, a companion cell or the collecting step failed.
  bool setup_failed = false;
  bool watchdog_fired = false;
  bool fuse_blown = false;
  // The harness itself ran short of memory.
  bool harness_exhausted = false;
  // The check rests on what the launcher does after an ordinary end, and the deadline ended the cell instead.
  bool end_was_cut = false;
  // All that is known is what a user's probe printed.
  bool unwitnessed = false;
};

struct Judgement {
  Verdict verdict = Verdict::kInconclusive;
  std::string reason;
  std::optional<Access> observed;
};

Judgement Judge(const Case& given);

}  // namespace cellcheck
