// One line of `cellcheck doctor`.
#pragma once

#include <string>
#include <vector>

namespace cellcheck {

struct Diagnosis {
  bool works = false;
  std::string subject;
  std::string detail;
  // What to do about it. Something that works may have one too.
  std::string fix;
};
using Diagnoses = std::vector<Diagnosis>;

}  // namespace cellcheck
