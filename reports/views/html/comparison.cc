#include <fmt/core.h>

#include <algorithm>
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

// A run that lacks the cause may have passed its checks, failed them for another cause, or never judged them.
std::string HtmlCauseCell(const PageRun& run, const ShownCause& other) {
  const std::vector<ShownCause>& all = run.causes.All();
  if (const auto own = std::ranges::find(all, other.id, &Cause::id); own != all.end()) {
    return fmt::format(R"(<td>{} <a href="#{}">{}</a></td>)", HtmlPill(*own), run.AnchorOf(*own),
                       Counted(own->checks.size(), "check"));
  }
  const auto same = std::ranges::find(run.report.checks, other.Lead().id, &CheckResult::id);
  if (same == run.report.checks.end() || same->verdict == Verdict::kSkipped)
    return R"(<td class="faint">Not tested</td>)";
  const ShownCause* instead = run.causes.Of(*same);
  if (instead == nullptr) return R"(<td class="good">Passed</td>)";
  return fmt::format(R"(<td><a class="faint" href="#{}">{}</a></td>)", run.AnchorOf(*instead),
                     same->IsJudged() ? "Fails for another cause" : "Inconclusive");
}

std::string HtmlCauseRows(const std::vector<PageRun>& runs) {
  std::vector<const ShownCause*> causes;
  std::unordered_set<std::string_view> seen;
  for (const PageRun& run : runs) {
    for (const ShownCause& cause : run.causes.All()) {
      if (seen.insert(cause.id).second) causes.push_back(&cause);
    }
  }
  std::ranges::stable_sort(causes, std::greater(), &Cause::severity);
  std::string html;
  for (const ShownCause* cause : causes) {
    html += R"(<tr><th scope="row">)" + HtmlProse(cause->title) + "</th>";
    for (const PageRun& run : runs) html += HtmlCauseCell(run, *cause);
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
