#include "reports/gate/acceptance.h"

namespace cellcheck {

bool IsItemWaived(const CheckResult& check, const std::string& item) {
  const auto accepted = check.accepted_items.find(item);
  return accepted != check.accepted_items.end() && accepted->second.by == Acceptance::By::kWaiver;
}

void AcceptIfAllItemsAre(CheckResult& check) {
  if (check.accepted) return;
  const Acceptance* first = nullptr;
  for (const std::string& item : check.items) {
    const auto accepted = check.accepted_items.find(item);
    if (accepted == check.accepted_items.end()) return;
    // The baseline's expiry is empty, so it comes before every day.
    if (first == nullptr || accepted->second.expires < first->expires) first = &accepted->second;
  }
  if (first != nullptr) check.accepted = *first;
}

void Withdraw(CheckResult& check, const std::function<bool(const Acceptance&)>& which) {
  const bool lost_item = std::erase_if(check.accepted_items, [&](const auto& item) { return which(item.second); }) > 0;
  if (check.accepted && (which(*check.accepted) || (lost_item && !check.IsWaived()))) check.accepted.reset();
  AcceptIfAllItemsAre(check);
}

}  // namespace cellcheck
