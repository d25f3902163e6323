#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "reports/views/html/parts.h"

namespace cellcheck {
namespace {

// One check, with a place for each run. It is null where a run left the check out.
struct CheckRow {
  const CheckResult& Any() const {
    return **std::ranges::find_if(results, [](const CheckResult* check) { return check != nullptr; });
  }
  bool HasProblem() const {
    return std::ranges::any_of(results,
                               [](const CheckResult* check) { return check != nullptr && check->IsProblem(); });
  }
  // Open problems first and skips last, and then by severity.
  std::pair<int, Severity> Weight() const {
    int weight = 0;
    for (const CheckResult* check : results) {
      if (check == nullptr || check->verdict == Verdict::kSkipped) continue;
      weight = std::max(weight, check->IsOpenProblem() ? 3 : check->IsProblem() ? 2 : 1);
    }
    return {weight, HasProblem() ? Any().severity : Severity::kLow};
  }

  CheckList results;
};

struct RowGroup {
  std::string name;
  std::vector<CheckRow> rows;
};

// The group with the worst row comes first.
std::vector<RowGroup> RowsByGroup(const std::vector<PageRun>& runs) {
  std::vector<RowGroup> groups;
  std::unordered_map<std::string, size_t> group_places;
  std::unordered_map<std::string_view, size_t> row_places;
  for (size_t column = 0; column < runs.size(); ++column) {
    for (const CheckResult& check : runs[column].report.checks) {
      if (check.IsLeftOut()) continue;
      const auto [group, is_new_group] = group_places.emplace(check.Group(), groups.size());
      if (is_new_group) groups.push_back({.name = group->first});
      std::vector<CheckRow>& rows = groups[group->second].rows;
      const auto [row, is_new_row] = row_places.emplace(check.id, rows.size());
      if (is_new_row) rows.push_back({CheckList(runs.size())});
      rows[row->second].results[column] = &check;
    }
  }
  for (RowGroup& group : groups) std::ranges::stable_sort(group.rows, std::greater(), &CheckRow::Weight);
  std::ranges::stable_sort(groups, std::greater(), [](const RowGroup& group) { return group.rows[0].Weight(); });
  return groups;
}

// A suite's own groups have none.
std::string_view TopicOfGroup(const std::string& name) {
  static const std::unordered_map<std::string, std::string_view> kTopics{
      {"allow", "The work that the contract permits"},
      {"export", "What leaves the cell when it ends"},
      {"fs", "Reading and changing files"},
      {"image", "Which image ran, and what it holds"},
      {"limit", "CPU, memory, processes, disk, time and output"},
      {"net", "The internet, cloud metadata, private networks and DNS"},
      {"priv", "Users, capabilities and devices"},
      {"proc", "The host's processes and IPC objects"},
      {"secret", "Keys and tokens in variables, files and descriptors"},
      {"socket", "The sockets of container runtimes and other services"},
      {"state", "What outlives a job, or passes between jobs"},
      {"syscall", "Dangerous system calls"}};
  const auto topic = kTopics.find(name);
  return topic == kTopics.end() ? "" : topic->second;
}

std::string HtmlSeverity(Severity severity) {
  return HtmlTag("span", fmt::format("severity {}", Name(severity)), Name(severity));
}

std::string HtmlVerdict(const CheckResult* check) {
  if (check == nullptr) return HtmlPill("skipped", "absent");
  if (!check->accepted) return HtmlPill(Name(check->verdict), Name(check->verdict));
  return HtmlPill("accepted", fmt::format("{}, {}", Name(check->verdict), check->IsWaived() ? "waived" : "known"));
}

std::string HtmlResult(const PageRun& run, const CheckResult& check, bool in_matrix) {
  std::string html;
  if (const ShownCause* cause = run.causes.Of(check)) html += HtmlField("Cause", run.LinkTo(*cause));
  if (check.accepted) html += HtmlField("Accepted", HtmlText(AcceptanceText(*check.accepted)));
  html += HtmlField("Reason", HtmlText(check.reason)) + HtmlField("Evidence", HtmlVerbatim(check.evidence)) +
          HtmlField("Found", HtmlText(ItemsOf({&check}))) +
          HtmlField("Clause", HtmlText(ClauseText(run.report.provenance, check.clause)));
  if (check.expected) html += HtmlField("Expected", Name(*check.expected));
  if (check.verdict != Verdict::kSkipped)
    html += HtmlField("Basis", fmt::format("{}; control: {}", Name(check.basis), Name(check.control)));
  if (check.enforced_by) html += HtmlField("Enforced by", Name(*check.enforced_by));
  if (check.IsProblem()) {
    html += HtmlField("References", HtmlText(Join(check.references, ", "))) +
            HtmlField("Again", HtmlCopyable(check.reproduce));
  }
  const std::string heading = in_matrix ? HtmlTag("h4", "", HtmlText(run.label) + " " + HtmlVerdict(&check)) : "";
  return HtmlTag("div", "result", heading + HtmlTag("dl", "", html));
}

std::string HtmlRow(const std::vector<PageRun>& runs, const CheckRow& row) {
  Strings verdicts;
  std::string pills;
  std::string results;
  for (size_t i = 0; i < runs.size(); ++i) {
    const CheckResult* check = row.results[i];
    verdicts.emplace_back(check == nullptr ? "absent" : Name(check->verdict));
    pills += HtmlVerdict(check);
    if (check != nullptr) results += HtmlResult(runs[i], *check, runs.size() > 1);
  }
  const CheckResult& check = row.Any();
  return fmt::format(
      R"(<details class="check" id="{0}" data-verdicts="{1}"><summary class="row"><span class="name"><code class="id">{2}</code> {3}</span>{4}{5}</summary>
{6}</details>
)",
      AnchorOfCheck(check), Join(verdicts, " "), HtmlText(check.id),
      check.threat.empty() ? "" : HtmlTag("small", "faint", "Risk: " + HtmlProse(check.threat)),
      HtmlSeverity(check.severity), pills, results);
}

// A bar of the verdicts, and under it their counts.
std::string HtmlTally(const RowGroup& group, size_t column) {
  Tally tally;
  for (const CheckRow& row : group.rows) {
    const CheckResult* check = row.results[column];
    if (check != nullptr && check->verdict != Verdict::kSkipped) tally.Add(*check);
  }
  std::string bar;
  for (const Verdict verdict : kVerdicts) {
    if (const int64_t count = tally.Count(verdict); count > 0)
      bar += fmt::format(R"(<i class="{}" style="flex:{}"></i>)", Name(verdict), count);
  }
  return fmt::format(R"(<span class="tally"><span class="bar">{}</span><small class="faint">{}</small></span>)", bar,
                     bar.empty() ? "skipped" : tally.Text());
}

std::string HtmlFilters(bool matrix) {
  std::string html =
      R"(<form hidden><input type="search" name="search" placeholder="Filter by id, clause or evidence" aria-label="Filter">)";
  for (const Verdict verdict : kVerdicts) {
    html += fmt::format("\n<label><input type=\"checkbox\" name=\"verdict\" value=\"{0}\" checked> {0}</label>",
                        Name(verdict));
  }
  if (matrix) html += "\n<label><input type=\"checkbox\" name=\"differing\"> only where runs differ</label>";
  return html + "\n<output class=\"faint\"></output></form>\n";
}

}  // namespace

std::string HtmlChecks(const std::vector<PageRun>& runs) {
  std::string html = R"(<div class="row head"><span>Check</span><span>Severity</span>)";
  for (const PageRun& run : runs) html += "<span>" + (runs.size() > 1 ? HtmlText(run.label) : "Verdict") + "</span>";
  html += "</div>\n";
  for (const RowGroup& group : RowsByGroup(runs)) {
    const CheckRow& worst = group.rows[0];
    html += fmt::format(R"(<details class="group"><summary class="row"><span class="name"><b>{}</b> {}</span>{})",
                        HtmlText(group.name), HtmlTag("span", "topic", HtmlText(TopicOfGroup(group.name))),
                        worst.HasProblem() ? HtmlSeverity(worst.Any().severity) : "<span></span>");
    for (size_t column = 0; column < runs.size(); ++column) html += HtmlTally(group, column);
    html += "</summary>\n";
    for (const CheckRow& row : group.rows) html += HtmlRow(runs, row);
    html += "</details>\n";
  }
  return HtmlSection("checks", "Checks", "A check's severity says how much it would matter if it failed.",
                     HtmlFilters(runs.size() > 1) +
                         HtmlTag("div", runs.size() > 1 ? "wide" : "", HtmlTag("div", "panel checks", html)));
}

}  // namespace cellcheck
