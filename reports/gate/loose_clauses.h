// What in a valid contract leaves more unjudged, or allows more, than its author may think.
#pragma once

#include <string>
#include <vector>

#include "core/contract/contract.h"

namespace cellcheck {

struct LooseClause {
  std::string clause;
  std::string why;
};

std::vector<LooseClause> FindLooseClauses(const Contract& contract);

}  // namespace cellcheck
