// Searching one mount, nearest entries first, with the job's own access. It opens folders and no file.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>
#include <unordered_set>

#include "core/os/clock.h"
#include "core/os/result.h"

namespace cellcheck {

struct SearchBounds {
  // Neither visited nor entered: the other mounts, and what the contract grants.
  std::unordered_set<std::string> skipped;
  size_t most_entries = SIZE_MAX;
  Deadline deadline = kNever;
};

enum class SearchStep { kGoOn, kSkipContents, kStop };

// Visits `top` and what lies below it, but for links. What is closed to the job is left out. It is an error if the
// search could not be finished, after all else has been visited.
Status SearchTree(const std::string& top, const SearchBounds& bounds,
                  const std::function<SearchStep(const std::string& path, const struct stat& info)>& visit);

// Any other error, such as a flag that a userspace kernel lacks, says nothing of what the job has.
bool IsClosedOrAbsent(const Error& error);

}  // namespace cellcheck
