#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "reports/views/html/parts.h"
#include "reports/views/html/sides.h"

namespace cellcheck {
namespace {

std::string HtmlSideCell(const Side& side) {
  const Side::Wall wall = side.State();
  std::string html = HtmlText(side.Summary());
  if (wall == Side::Wall::kBroken)
    html = HtmlPill(Name(side.ways_out[0].severity), Name(side.ways_out[0].severity)) + " " + html;
  if (wall == Side::Wall::kBrokenAndAccepted) html = HtmlPill("accepted", "accepted") + " " + html;
  if (!side.obstacles.empty()) html += " " + HtmlPill("overblocked", "overblocked");
  return HtmlTag("td", side.Look(), HtmlTag("span", "wall", html));
}

using ChecksById = std::unordered_map<std::string_view, const CheckResult*>;

// A run that lacks the cause may have passed its checks, failed them for another cause, or never judged them.
std::string HtmlCauseCell(const PageRun& run, const ChecksById& checks, const ShownCause& other) {
  const auto link = [&](const ShownCause& cause, const char* classes, const std::string& text) {
    return fmt::format(R"(<a class="{}" href="#{}">{}</a>)", classes, run.AnchorOf(cause), text);
  };
  const std::vector<ShownCause>& all = run.causes.All();
  if (const auto own = std::ranges::find(all, other.id, &Cause::id); own != all.end())
    return HtmlPill(*own) + " " + link(*own, "", Counted(own->checks.size(), "check"));
  if (other.verdict == Verdict::kInconclusive) return HtmlTag("span", "faint", "No");
  const CheckResult* worst = nullptr;
  size_t passed = 0;
  for (const CheckResult* theirs : other.checks) {
    const auto same = checks.find(theirs->id);
    if (same == checks.end()) continue;
    passed += same->second->verdict == Verdict::kPass ? 1 : 0;
    if (same->second->IsProblem() && (worst == nullptr || same->second->verdict < worst->verdict)) worst = same->second;
  }
  if (worst != nullptr)
    return link(*run.causes.Of(*worst), "faint", worst->IsJudged() ? "Fails for another cause" : "Inconclusive");
  if (passed == other.checks.size()) return HtmlTag("span", "good", "Passed");
  return HtmlTag("span", "faint", passed == 0 ? "Not tested" : fmt::format("Passed the {} that ran", passed));
}

std::string HtmlCauseRows(const std::vector<PageRun>& runs) {
  std::vector<const ShownCause*> causes;
  std::unordered_set<std::string_view> seen;
  std::vector<ChecksById> checks;
  for (const PageRun& run : runs) {
    checks.emplace_back();
    for (const CheckResult& check : run.report.checks) checks.back()[check.id] = &check;
    for (const ShownCause& cause : run.causes.All()) {
      if (seen.insert(cause.id).second) causes.push_back(&cause);
    }
  }
  std::ranges::stable_sort(causes, std::greater(), [](const ShownCause* cause) {
    return std::pair(cause->verdict != Verdict::kInconclusive, cause->severity);
  });
  std::string html;
  for (const ShownCause* cause : causes) {
    html += R"(<tr><th scope="row">)" + HtmlProse(cause->title) + "</th>";
    for (size_t i = 0; i < runs.size(); ++i) html += HtmlTag("td", "", HtmlCauseCell(runs[i], checks[i], *cause));
    html += "</tr>\n";
  }
  if (html.empty()) return "";
  return fmt::format(R"(<tbody><tr><th class="caption" scope="rowgroup" colspan="{}">Causes</th></tr>{}</tbody>)",
                     runs.size() + 1, html);
}

}  // namespace

std::string HtmlComparison(const std::vector<PageRun>& runs) {
  std::string html = R"(<table><thead><tr><th class="caption" scope="col">The boundary</th>)";
  std::vector<std::vector<Side>> sides;
  for (const PageRun& run : runs) {
    html += fmt::format(R"(<th scope="col"><a href="#{}">{}</a> {}</th>)", run.Anchor("boundary"), HtmlText(run.label),
                        HtmlPill(run.verdict));
    sides.push_back(SidesOf(run.report, run.causes));
  }
  html += "</tr></thead><tbody class=\"sides\">\n";
  for (size_t row = 0; !sides.empty() && row < sides[0].size(); ++row) {
    html += R"(<tr><th scope="row">)" + sides[0][row].name + "</th>";
    for (const std::vector<Side>& column : sides) html += HtmlSideCell(column[row]);
    html += "</tr>\n";
  }
  return R"(<section id="comparison" class="comparison wide" tabindex="0" aria-label="The runs side by side">)" + html +
         "</tbody>" + HtmlCauseRows(runs) + "</table></section>\n";
}

}  // namespace cellcheck
