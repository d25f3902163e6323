// The probe's first process. It asks for the go-ahead, forks each task, and is the only writer of frames.
//
//   harness <--(stdout: frames)-- task runner <--(a pipe each: records)-- task processes
//           --(files in the kit: answers)-->
#pragma once

#include "probes/task.h"

namespace cellcheck {

// Returns the exit status that the plan asks for.
int RunPlan(const ProbePlan& plan);

}  // namespace cellcheck
