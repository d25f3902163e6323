// The program that runs inside the cell. It is static, and needs no shell, libc or writable place there.
#include <unistd.h>

#include "core/os/path.h"
#include "core/wire/protocol.h"
#include "probes/decoy_process.h"
#include "probes/operation_table.h"
#include "probes/resume.h"
#include "probes/task_runner.h"

int main(int argc, char** argv) {
  if (argc > 0 && cellcheck::NameOf(argv[0]) == cellcheck::kKitResume) return cellcheck::ResumeAfterEntrypoint(argv[0]);
  const cellcheck::Strings words(argv + 1, argv + argc);
  if (!words.empty() && words[0] == "decoy") return cellcheck::RunDecoyProcess();
  // A harmless program for operations to start: it lives until its stdin closes.
  if (!words.empty() && words[0] == "idle") return cellcheck::ReadUpTo(STDIN_FILENO, 4096) ? 0 : 1;

  const cellcheck::Operations operations = cellcheck::AllOperations();
  const cellcheck::Result<cellcheck::ProbePlan> plan =
      words.size() == 1 ? cellcheck::ReadProbePlan(words[0], operations)
                        : cellcheck::Fail("usage: probe PLAN; cellcheck starts it, inside a cell");
  if (plan) return cellcheck::RunPlan(*plan);
  IgnoreFailure(cellcheck::WriteAll(STDERR_FILENO, "cellcheck probe: " + plan.error().message + "\n"));
  return 2;
}
