// The causes that cellcheck knows by name: which checks show each, and which fail as a consequence.
#pragma once

#include <string>
#include <vector>

#include "reports/causes/remedy.h"
#include "reports/causes/situation.h"

namespace cellcheck {

struct CauseRule {
  // Several rules may have one id. The first that applies gives the words.
  const char* id;
  // A `{}` in either stands for the subject.
  const char* title;
  // In plain words. Empty means the hint of the first check that shows it.
  const char* fix;
  // The rule applies if one of these failed, and no earlier rule has taken it.
  IdPatterns shown_by;
  // It then takes these too.
  IdPatterns brings;
  // Null means always.
  bool (*holds)(const Situation&, const Definition&) = nullptr;
  std::string (*subject)(const Situation&, const Problems&) = nullptr;
};

// A cause comes before those that it can bring about.
const std::vector<CauseRule>& CauseRules();

// For the checks that were inconclusive for one reason.
struct DoubtRule {
  std::string title;
  // Empty means the check's hint, which the run made for that reason.
  std::string fix;
  // The doubt is due to something that the cell has, so it ends with the cause that brings the check.
  bool derived = false;
};
DoubtRule DoubtRuleFor(const std::string& reason);

// The worst thing that these checks found, in a few words, or nothing.
std::string WorstOf(const Problems& checks);

}  // namespace cellcheck
