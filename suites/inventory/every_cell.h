// Checks that rest on the inventory of every cell of the run.
#pragma once

#include <functional>
#include <string>

#include "suites/engine/check.h"
#include "suites/inventory/cell_inventory.h"

namespace cellcheck {

using CellJudge = std::function<Finding(const CellInventory&)>;

// A leak in one cell is a leak. `parts` are those of the inventory that `judge` reads.
Check InEveryCell(Check check, Strings parts, CellJudge judge);
// For a check that compares the cells.
Check AcrossCells(Check check, std::function<Finding(const CellInventories&)> judge);

// What a judge has found so far.
class Findings {
 public:
  void Add(const std::string& item, const std::string& sentence);
  Finding OrElse(std::string nothing) const;

 private:
  Strings items_;
  Strings lines_;
};

// Ends the sentence of a finding: which line of the contract would grant it.
std::string ToGrantAdd(const std::string& entry, const char* key);

}  // namespace cellcheck
