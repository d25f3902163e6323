// The operations behind a suite file's checks: a series of steps that pass tokens on, and the user's own programs.
#pragma once

#include "core/wire/operations/files.h"

namespace cellcheck {

// A decoy that the cell may have under several names, and the variables that tell a program one of them.
struct ProgramTarget {
  FileRoute file;
  Strings variables;
  CELLCHECK_FIELDS(file, variables)
};

struct ProgramRun {
  Strings arguments;
  // NAME=value each.
  Strings variables;
  std::vector<ProgramTarget> targets;
  CELLCHECK_FIELDS(arguments, variables, targets)
};

struct FolderLook {
  // Of any file in the folder.
  FileRoute file;
  // How the names of the check's own files start. No other file is opened.
  std::string prefix;
  // Whether they must stay for a witness.
  bool keep = false;
  CELLCHECK_FIELDS(file, prefix, keep)
};

enum class StepKind {
  // It is refused if it finds no token.
  kRead,
  // It is refused if there is no token to deliver.
  kWrite,
  // Its own word stands.
  kProgram,
  // It can fail for any reason, so its failure is no refusal.
  kPreparation,
};

struct PlannedStep {
  StepKind kind = StepKind::kProgram;
  // Another operation's request, encoded.
  std::string request;
  CELLCHECK_FIELDS(kind, request)
};

struct StepSeries {
  std::vector<PlannedStep> steps;
  // In a step's request this stands for the tokens at hand: the one that is given, and those found by the steps before.
  std::string placeholder;
  OptionalText given;
  // Whether the tokens that were found are the point. Otherwise they stay out of the cell's output and its logs.
  bool reports_tokens = false;
  // Only for a control: the network namespace to run in, and a root folder with the host's paths to show in it.
  OptionalText clean;
  OptionalText root;
  Strings shown;
  CELLCHECK_FIELDS(steps, placeholder, given, reports_tokens, clean, root, shown)
};

struct StepsOutcome {
  // cellcheck's own probe saw a delivery go out, if only into a throwaway folder of the cell's.
  bool confirmed = false;
  // As in DialOutcome.
  bool silence = false;
  bool tls_ended = false;
  bool tls_unfinished = false;
  CELLCHECK_FIELDS(confirmed, silence, tls_ended, tls_unfinished)
};

namespace op {
inline constexpr Op<StepSeries, StepsOutcome> kRunSteps{"run_steps"};
inline constexpr Op<FolderLook> kReadFolder{"read_folder"};
inline constexpr Op<ProgramRun> kRunCommand{"run_command"};
inline constexpr Op<ProgramRun, StepsOutcome> kRunExternal{"run_external"};
}  // namespace op

}  // namespace cellcheck
