// Which checks of the catalogue a run takes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "suites/engine/check.h"

namespace cellcheck {

struct Selection {
  // The suite's choice. No globs to include means every check.
  Strings include;
  Strings exclude;
  bool brief_only = false;
  // The user's, within the suite's.
  Strings only;
  Strings skip;
  // Shards count from 1.
  int64_t shard = 1;
  int64_t shards = 1;
};

enum class Chosen { kYes, kNo, kOtherShard };

// One entry for each check. A glob of the user's that matches no check is an error.
Result<std::vector<Chosen>> SelectChecks(const Checks& catalogue, const Selection& selection);

// "there is no check X; did you mean Y?"
std::string NoSuchCheck(const Checks& catalogue, const std::string& glob);

}  // namespace cellcheck
