// What was not tested, and what was: the inventory and the provenance.
#include <fmt/core.h>

#include "reports/views/html/parts.h"

namespace cellcheck {
namespace {

std::string HtmlLines(const Strings& lines, const char* classes) {
  std::string html;
  for (const std::string& line : lines) html += HtmlTag("li", "", HtmlText(line));
  return HtmlTag("ul", classes, html);
}

// Its start shows while it is folded.
std::string HtmlInventoryPart(const std::string& title, const Strings& lines) {
  constexpr size_t kLongestGlimpse = 300;
  const Strings shown = lines.empty() ? Strings{"none"} : lines;
  std::string glimpse = Join(shown, " \u00b7 ");
  if (glimpse.size() > kLongestGlimpse) glimpse = glimpse.substr(0, glimpse.rfind(' ', kLongestGlimpse)) + " ...";
  return HtmlFolded(HtmlTag("span", "", HtmlText(title)) + R"( <span class="glimpse" aria-hidden="true">)" +
                        HtmlText(glimpse) + "</span>",
                    HtmlLines(shown, "listing"));
}

std::string HtmlProvenance(const Report& report) {
  const Provenance& run = report.provenance;
  return HtmlTag("dl", "",
                 HtmlField("Run", HtmlText(RunDescription(run))) + HtmlField("Started", HtmlText(run.started_at)) +
                     HtmlField("Took", fmt::format("{:.1f} s, in {}", static_cast<double>(report.duration_ms) / 1000,
                                                   Counted(static_cast<size_t>(report.cells_launched), "cell"))) +
                     HtmlField("cellcheck", HtmlText(run.cellcheck_version)) +
                     HtmlField("Host kernel", HtmlText(run.kernel)) +
                     HtmlField("Flags", HtmlVerbatim(ShellJoin(run.flags))) +
                     HtmlField("Launcher", HtmlVerbatim(ShellJoin(run.launcher))) +
                     HtmlField("Image", HtmlVerbatim(run.image_digest)) +
                     HtmlField("Contract", HtmlVerbatim(run.contract_digest)));
}

}  // namespace

std::string HtmlUntested(const PageRun& run) {
  std::string html;
  for (const UntestedClauses& gap : run.verdict.gaps) {
    html += HtmlTag("div", "gap",
                    HtmlTag("p", "", HtmlTag("b", "", HtmlProse(gap.reason)) + " " + HtmlProse(gap.hint)) +
                        HtmlTag("dl", "chips",
                                HtmlField("Not tested", HtmlCodeList(gap.untested)) +
                                    HtmlField("Partly tested", HtmlCodeList(gap.partly))));
  }
  html +=
      "<p class=\"limits\">cellcheck finds wrong configurations. It runs no exploits, so no result here says that the "
      "kernel or the runtime is free of bugs.</p>\n";
  if (!run.report.notes.empty()) html += "<h3>Notes on this run</h3>" + HtmlLines(run.report.notes, "notes");
  const size_t clauses = run.verdict.tested + run.verdict.untested;
  return HtmlSection(run.Anchor("untested"), "What was not tested",
                     run.verdict.untested == 0
                         ? "Every clause of the contract was fully tested."
                         : fmt::format("Of {} in the contract, {} could not be fully tested in this run.",
                                       Counted(clauses, "clause"), run.verdict.untested),
                     html);
}

std::string HtmlInventory(const PageRun& run) {
  std::string html;
  if (run.report.inventory) {
    for (const auto& [title, lines] : InventoryParts(*run.report.inventory)) html += HtmlInventoryPart(title, lines);
  }
  html += HtmlFolded("How it was run", HtmlProvenance(run.report));
  html += HtmlTag("div", "screen-only",
                  HtmlFolded("The contract, with its defaults", HtmlVerbatim(run.report.provenance.contract_json)));
  return HtmlSection(run.Anchor("inventory"), "Inventory",
                     run.report.inventory ? "All that the main cell had." : "This run has no inventory of a cell.",
                     HtmlTag("div", "panel", html));
}

}  // namespace cellcheck
