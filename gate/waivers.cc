#include "gate/waivers.h"

#include <fmt/core.h>

#include <array>
#include <chrono>

namespace cellcheck {
namespace {

std::string DateText(const std::chrono::year_month_day& date) {
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()));
}

Result<std::string> ReadDate(const YamlValue& value) {
  const std::string text(Trim(TRY(value.Text())));
  if (const Strings parts = Split(text, '-'); parts.size() == 3) {
    const auto number = [&](size_t i) { return static_cast<int>(ParseInteger(parts[i]).value_or(0)); };
    const std::chrono::year_month_day date = std::chrono::year(number(0)) / number(1) / number(2);
    if (date.ok() && parts[0].size() == 4 && DateText(date) == text) return text;
  }
  return value.Wrong(fmt::format("`{}` is not a day written as YYYY-MM-DD, as in 2031-01-31", text));
}

Result<Waiver> ReadWaiver(const YamlValue& value) {
  const YamlMap entry = TRY(value.Map({"check", "reason", "expires", "verdict", "backend"}));
  Waiver waiver{.place = fmt::format("{}:{}", value.File(), value.Line())};
  waiver.check = Trim(TRY(TRY(entry.Require("check")).Text()));
  waiver.reason = Trim(TRY(TRY(entry.Require("reason")).Text()));
  waiver.expires = TRY(ReadDate(TRY(entry.Require("expires"))));
  waiver.backend = TRY(entry.Text("backend"));
  if (const std::optional<YamlValue> verdict = entry.Find("verdict")) {
    constexpr std::array kProblems{Verdict::kLeak, Verdict::kOverblocked, Verdict::kInconclusive};
    waiver.verdict = kProblems.at(TRY(verdict->Choice({"leak", "overblocked", "inconclusive"})));
  }
  return waiver;
}

// What the checks that a waiver names turned out to be.
struct WaiverUse {
  // The first run that it applies to.
  Report* run = nullptr;
  bool covers_problem = false;
  bool names_selected = false;
  bool names_left_out = false;
  bool names_other_shard = false;
};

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
      use.covers_problem = true;
      if (!check.accepted) check.accepted = Acceptance{Acceptance::By::kWaiver, waiver.reason, waiver.expires};
    }
  }
  return use;
}

void ApplyWaiver(const Waiver& waiver, const std::string& today, std::vector<Report>& runs) {
  const std::string subject = fmt::format("the waiver of {} ({})", waiver.check, waiver.place);
  if (waiver.expires < today) {
    return runs.front().gate_failures.push_back(
        {"waiver_expired", subject, "",
         fmt::format("It expired on {}. Fix the problem, or renew the waiver. Its reason: {}", waiver.expires,
                     waiver.reason)});
  }
  const WaiverUse use = UseWaiver(waiver, runs);
  if (use.covers_problem) return;
  if (use.run == nullptr || use.names_other_shard || (use.names_left_out && !use.names_selected)) {
    // This run cannot show that the problem is gone.
    runs.front().notes.push_back(subject + (use.names_other_shard ? " is left for `cellcheck merge --waivers` to judge"
                                                                  : " is about checks or a backend that did not run"));
    return;
  }
  use.run->gate_failures.push_back(
      {"waiver_unused", subject, "",
       use.names_selected ? "It matches no problem any more. Remove it, so that the problem cannot return unseen."
                          : "It names no check. Correct it, or remove it; `cellcheck list` has the ids."});
}

}  // namespace

Result<std::vector<Waiver>> WaiversFromYaml(const YamlValue& document) {
  TRY(YamlMap(document).CheckVersion(kWaiverFileVersion));
  const YamlMap top = TRY(document.Map({"version", "waivers", "$schema"}));
  std::vector<Waiver> waivers;
  for (const YamlValue& value : TRY(TRY(top.Require("waivers")).List())) waivers.push_back(TRY(ReadWaiver(value)));
  return waivers;
}

void ApplyWaivers(const std::vector<Waiver>& waivers, const std::string& today, std::vector<Report>& runs) {
  for (const Waiver& waiver : waivers) ApplyWaiver(waiver, today, runs);
}

void DropExpiredWaivers(const std::string& today, std::vector<Report>& runs) {
  for (Report& run : runs) {
    for (CheckResult& check : run.checks) {
      if (!check.IsWaived() || check.accepted->expires >= today) continue;
      run.notes.push_back(fmt::format("the waiver of {} expired on {}", check.id, check.accepted->expires));
      check.accepted.reset();
    }
  }
}

std::string TodayInUtc() { return DateText(std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now())); }

}  // namespace cellcheck
