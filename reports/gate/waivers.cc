#include "reports/gate/waivers.h"

#include <fmt/core.h>

#include <array>
#include <chrono>
#include <set>

#include "reports/views/summary.h"

namespace cellcheck {
namespace {

std::string DateText(const std::chrono::year_month_day& date) {
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()));
}

Result<std::string> ReadDate(const YamlValue& value) {
  std::string text(Trim(TRY(value.Text())));
  if (const Strings parts = Split(text, '-'); parts.size() == 3) {
    const auto number = [&](size_t i) { return static_cast<int>(ParseInteger(parts[i]).value_or(0)); };
    const std::chrono::year_month_day date = std::chrono::year(number(0)) / number(1) / number(2);
    if (date.ok() && parts[0].size() == 4 && DateText(date) == text) return text;
  }
  return value.Wrong(fmt::format("`{}` is not a day written as YYYY-MM-DD, as in 2031-01-31", text));
}

// No value and an empty list are errors, since they would widen the waiver to the whole check.
Result<Strings> ReadWaivedItems(const YamlValue& value) {
  Strings items;
  for (const YamlValue& item : value.IsList() ? TRY(value.List()) : std::vector{value}) {
    const std::string text = TRY(item.Text());
    items.emplace_back(item.IsQuoted() ? text : Trim(text));
  }
  if (items.empty()) return value.Wrong("the list is empty; name an item, as in mount:/data");
  return items;
}

Status ReadWaiver(const YamlValue& value, std::vector<Waiver>& waivers) {
  const YamlMap entry = TRY(value.Map({"check", "item", "reason", "expires", "verdict", "backend"}));
  Waiver waiver{.place = fmt::format("{}:{}", value.File(), value.Line())};
  waiver.check = Trim(TRY(TRY(entry.Require("check")).Text()));
  waiver.reason = Trim(TRY(TRY(entry.Require("reason")).Text()));
  waiver.expires = TRY(ReadDate(TRY(entry.Require("expires"))));
  waiver.backend = TRY(entry.Text("backend"));
  if (const std::optional<YamlValue> verdict = entry.Find("verdict")) {
    constexpr std::array kProblems{Verdict::kLeak, Verdict::kOverblocked, Verdict::kInconclusive};
    waiver.verdict = kProblems.at(TRY(verdict->Choice({"leak", "overblocked", "inconclusive"})));
  }
  const std::optional<YamlValue> named = entry.Find("item");
  Strings items{""};
  if (named) items = TRY(ReadWaivedItems(*named));
  for (const std::string& item : items) waivers.emplace_back(waiver).item = item;
  return {};
}

// What the checks that a waiver names turned out to be.
struct WaiverUse {
  // The first run that it applies to.
  Report* run = nullptr;
  bool covers_problem = false;
  bool names_selected = false;
  bool names_left_out = false;
  bool names_other_shard = false;
  // The items of the problems among them.
  std::set<std::string> found;
};

// False if the problem lacks the waiver's item.
bool Waive(const Waiver& waiver, CheckResult& problem) {
  const Acceptance accepted{Acceptance::By::kWaiver, waiver.reason, waiver.expires};
  if (waiver.item.empty()) {
    if (!problem.accepted) problem.accepted = accepted;
    return true;
  }
  if (!Has(problem.items, waiver.item)) return false;
  problem.accepted_items.emplace(waiver.item, accepted);
  AcceptIfAllItemsAre(problem);
  return true;
}

WaiverUse UseWaiver(const Waiver& waiver, std::vector<Report>& runs) {
  WaiverUse use;
  for (Report& run : runs) {
    if (!waiver.backend.empty() && waiver.backend != run.provenance.backend) continue;
    if (use.run == nullptr) use.run = &run;
    for (CheckResult& check : run.checks) {
      if (!IdMatches(waiver.check, check.id)) continue;
      (check.IsLeftOut() ? use.names_left_out : use.names_selected) = true;
      use.names_other_shard = use.names_other_shard || check.IsInOtherShard();
      if (!check.IsProblem() || waiver.verdict.value_or(check.verdict) != check.verdict) continue;
      use.found.insert(check.items.begin(), check.items.end());
      if (Waive(waiver, check)) use.covers_problem = true;
    }
  }
  return use;
}

void ApplyWaiver(const Waiver& waiver, const std::string& today, std::vector<Report>& runs) {
  constexpr size_t kMostItems = 10;
  const std::string subject = fmt::format("the waiver of {}{} ({})", waiver.item.empty() ? "" : waiver.item + " in ",
                                          waiver.check, waiver.place);
  if (waiver.expires < today) {
    return runs.front().gate_failures.push_back(
        {"waiver_expired", subject, "",
         fmt::format("It expired on {}. Fix the problem, or renew the waiver. Its reason: {}", waiver.expires,
                     waiver.reason)});
  }
  const WaiverUse use = UseWaiver(waiver, runs);
  const std::string found = Listed({use.found.begin(), use.found.end()}, kMostItems);
  if (waiver.item.empty() && !found.empty()) {
    runs.front().notes.push_back(
        subject + " has no `item:`, so it also accepts what is found later; to narrow it, name " + found);
  }
  if (use.covers_problem) return;
  if (use.run == nullptr || use.names_other_shard || (use.names_left_out && !use.names_selected)) {
    // This run cannot show that the problem is gone.
    runs.front().notes.push_back(subject + (use.names_other_shard ? " is left for `cellcheck merge --waivers` to judge"
                                                                  : " is about checks or a backend that did not run"));
    return;
  }
  std::string message = "It matches no problem any more. Remove it, so that the problem cannot return unseen.";
  if (!found.empty()) message = "Its item was not found. Correct it, or remove it. What was found: " + found;
  if (!use.names_selected) message = "It names no check. Correct it, or remove it; `cellcheck list` has the ids.";
  use.run->gate_failures.push_back({"waiver_unused", subject, "", message});
}

}  // namespace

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

Result<std::vector<Waiver>> WaiversFromYaml(const YamlValue& document) {
  TRY(YamlMap(document).CheckVersion(kWaiverFileVersion));
  const YamlMap top = TRY(document.Map({"version", "waivers", "$schema"}));
  std::vector<Waiver> waivers;
  for (const YamlValue& value : TRY(TRY(top.Require("waivers")).List())) TRY(ReadWaiver(value, waivers));
  return waivers;
}

void ApplyWaivers(const std::vector<Waiver>& waivers, const std::string& today, std::vector<Report>& runs) {
  for (const Waiver& waiver : waivers) ApplyWaiver(waiver, today, runs);
}

void DropExpiredWaivers(const std::string& today, std::vector<Report>& runs) {
  for (Report& run : runs) {
    for (CheckResult& check : run.checks) {
      std::string expired;
      Withdraw(check, [&](const Acceptance& accepted) {
        if (accepted.by != Acceptance::By::kWaiver || accepted.expires >= today) return false;
        expired = fmt::format("the waiver of {} expired on {}", check.id, accepted.expires);
        return true;
      });
      if (!expired.empty()) run.notes.push_back(expired);
    }
  }
}

std::string TodayInUtc() { return DateText(std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now())); }

}  // namespace cellcheck
