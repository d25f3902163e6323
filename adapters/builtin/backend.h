// The reference cell as a backend. Each cell runs in a helper process, since it needs one with a single thread.
#pragma once

#include <functional>
#include <memory>

#include "core/model/backend.h"
#include "sandbox/cell/policy.h"

namespace cellcheck {

std::unique_ptr<Backend> MakeBuiltinBackend();

// For selftest alone: `edit` changes the policy of each cell before it starts, and `misread` the contract that the
// policy is made from. Either may be empty.
std::unique_ptr<Backend> MakeEditedBuiltinBackend(std::function<void(Policy&)> edit,
                                                  std::function<void(Contract&)> misread);

// The helper `cell`.
Result<int> RunCellHelper(const Strings& arguments);

}  // namespace cellcheck
