// Problems that a team has accepted for a while. schemas/waivers.schema.json describes the file.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/formats/yaml_input.h"
#include "core/model/report.h"
#include "core/os/result.h"

namespace cellcheck {

inline constexpr int kWaiverFileVersion = 1;

struct Waiver {
  // An id or a glob, as for --only.
  std::string check;
  std::string reason;
  // The last day on which it holds, as YYYY-MM-DD in UTC.
  std::string expires;
  // Absent or empty means any.
  std::optional<Verdict> verdict;
  std::string backend;
  // One of the check's items, exactly. Empty means the whole check, whatever it finds.
  std::string item;
  // "FILE:LINE".
  std::string place;
};

// An entry with a list of items gives a waiver for each.
Result<std::vector<Waiver>> WaiversFromYaml(const YamlValue& document);

// Marks the problems that a waiver covers. A waiver that has expired or covers nothing becomes a gate failure.
void ApplyWaivers(const std::vector<Waiver>& waivers, const std::string& today, std::vector<Report>& runs);

// For stored reports: what a waiver covered when they were written is a problem again once it has expired.
void DropExpiredWaivers(const std::string& today, std::vector<Report>& runs);

// YYYY-MM-DD.
std::string TodayInUtc();

// Accepting a problem item by item, and taking that back. Waivers and baselines share it.

bool IsItemWaived(const CheckResult& check, const std::string& item);

// Accepts the check if it has items and all are accepted: by the baseline if any of them is, or else by the waiver that
// expires first. So a check that is waived owes nothing to a baseline.
void AcceptIfAllItemsAre(CheckResult& check);

// Takes back these acceptances of the check and of its items, and the check's own if it rested on such an item.
void Withdraw(CheckResult& check, const std::function<bool(const Acceptance&)>& which);

}  // namespace cellcheck
