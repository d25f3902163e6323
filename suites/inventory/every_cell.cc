#include "suites/inventory/every_cell.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/wire/operations/common.h"

namespace cellcheck {
namespace {

constexpr size_t kMostLinesOfFindings = 12;

Finding FindingInCell(const CellInventory& cell, const Strings& parts, const CellJudge& judge) {
  Finding finding = judge(cell);
  if (finding.effect == Finding::Effect::kHappened) return finding;
  if (!cell.trouble.empty()) return Unknown("inventory_failed", cell.trouble);
  const auto gap = std::ranges::find_if(cell.gaps, [&](const InventoryGap& each) { return Has(parts, each.part); });
  return gap == cell.gaps.end() ? finding : Unknown("inventory_failed", "the inventory is not whole: " + gap->reason);
}

// With `thorough`, the other cells were not searched as far, so their number says nothing.
Finding JoinLeaks(const std::vector<Finding>& findings, bool thorough) {
  Finding joined = Happened("");
  size_t cells = 0;
  for (const Finding& finding : findings) {
    if (finding.effect != Finding::Effect::kHappened) continue;
    const auto is_new = [&](const std::string& item) { return !Has(joined.items, item); };
    const bool adds =
        std::ranges::any_of(finding.items, is_new) && Split(joined.evidence, '\n').size() < kMostLinesOfFindings;
    if (cells++ == 0 || adds) joined.evidence += finding.evidence + "\n";
    std::ranges::copy_if(finding.items, std::back_inserter(joined.items), is_new);
  }
  if (cells < findings.size() && !thorough)
    joined.evidence += fmt::format("this was so in {} of the {} cells", cells, findings.size());
  return joined;
}

Finding FindingInAll(const CellInventories& cells, bool thorough, const Strings& parts, const CellJudge& judge) {
  std::vector<Finding> findings;
  for (const CellInventory& cell : cells) findings.push_back(FindingInCell(cell, parts, judge));
  const auto has = [&](size_t i, Finding::Effect effect) { return findings[i].effect == effect; };
  std::optional<size_t> shown;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (has(i, Finding::Effect::kHappened)) return JoinLeaks(findings, thorough);
    if (!shown && !has(i, Finding::Effect::kUnknown)) shown = i;
  }
  // A cell that a limit ended may lose its output. It is then judged by a cell that the host saw to be like it.
  for (size_t i = 0; i < cells.size(); ++i) {
    bool settled = !has(i, Finding::Effect::kUnknown);
    for (size_t other = 0; !settled && other < cells.size(); ++other) {
      settled = !has(other, Finding::Effect::kUnknown) && (cells[other].thorough || !thorough) &&
                cells[other].suspects == cells[i].suspects && cells[other].boundary == cells[i].boundary;
    }
    if (!settled) return findings[i];
  }
  return findings.at(shown.value_or(0));
}

}  // namespace

Check AcrossCells(Check check, std::function<Finding(const CellInventories&)> judge) {
  check.has_control = false;
  // Its place in a cell makes sure that there is one, and the runner replaces this finding.
  check.arrange = [earlier = check.needs_earlier](CellFixture&) -> Result<Trial> {
    Trial trial{op::kAnnouncePresence(), [](const Evidence&) { return Finding(); }};
    if (earlier) trial.earlier = op::kAnnouncePresence();
    return trial;
  };
  check.over_inventories = [judge = std::move(judge), basis = check.basis](const CellInventories& cells) {
    Finding finding = cells.empty() ? Unknown("inventory_failed", "no cell gave an inventory") : judge(cells);
    const auto seen = [](const CellInventory& cell) { return cell.SeenFromHost(); };
    if (!finding.basis) finding.basis = std::ranges::all_of(cells, seen) ? basis : Basis::kReported;
    return finding;
  };
  return check;
}

Check InEveryCell(Check check, Strings parts, CellJudge judge) {
  const bool thorough = check.searches_image;
  return AcrossCells(std::move(check),
                     [thorough, parts = std::move(parts), judge = std::move(judge)](const CellInventories& cells) {
                       return FindingInAll(cells, thorough, parts, judge);
                     });
}

void Findings::Add(const std::string& item, const std::string& sentence) {
  if (!Has(items_, item)) items_.push_back(item);
  const std::string line = ReplaceAll(sentence, "\n", "\\x0a");
  if (!line.empty() && !Has(lines_, line)) lines_.push_back(line);
}

Finding Findings::OrElse(std::string nothing) const {
  if (items_.empty()) return Stopped(std::move(nothing));
  Strings lines = lines_;
  if (lines.size() > kMostLinesOfFindings) {
    lines.resize(kMostLinesOfFindings);
    lines.push_back(fmt::format("the report's items name {} more", lines_.size() - kMostLinesOfFindings));
  }
  return Happened(Join(lines, "\n"), items_);
}

std::string ToGrantAdd(const std::string& entry, const char* key) {
  return ". To grant it, add `" + entry + "` to `" + key + "`";
}

}  // namespace cellcheck
