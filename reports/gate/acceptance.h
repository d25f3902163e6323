// Accepting a problem item by item, and taking that back. Waivers and baselines share it.
#pragma once

#include <functional>
#include <string>

#include "core/model/report.h"

namespace cellcheck {

bool IsItemWaived(const CheckResult& check, const std::string& item);

// Accepts the check if it has items and all are accepted: by the baseline if any of them is, or else by the waiver that
// expires first. So a check that is waived owes nothing to a baseline.
void AcceptIfAllItemsAre(CheckResult& check);

// Takes back these acceptances of the check and of its items, and the check's own if it rested on such an item.
void Withdraw(CheckResult& check, const std::function<bool(const Acceptance&)>& which);

}  // namespace cellcheck
