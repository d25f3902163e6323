// ccache:disable, since it does not notice when an embedded file changes.
#include <fmt/core.h>

#include <algorithm>

#include "core/formats/digest.h"
#include "core/os/embed.h"
#include "reports/views/formats.h"
#include "reports/views/html/parts.h"

namespace cellcheck {

CELLCHECK_EMBED(PageStyle, CELLCHECK_PAGE_STYLE)
CELLCHECK_EMBED(PageScript, CELLCHECK_PAGE_SCRIPT)

namespace {

// What the verdict means, for someone who has never run cellcheck.
std::string HeadlineOf(const PageRun& run) {
  const std::vector<ShownCause>& causes = run.causes.All();
  const auto open = [&](Verdict verdict) {
    return std::ranges::count_if(
        causes, [&](const ShownCause& cause) { return !cause.open.empty() && cause.verdict == verdict; });
  };
  if (const auto ways = open(Verdict::kLeak); ways > 0) {
    const char* noun = run.report.baseline                        ? "new way"
                       : run.causes.Open().size() < causes.size() ? "unaccepted way"
                                                                  : "way";
    return "The sandbox breaks its contract in " + Counted(static_cast<size_t>(ways), noun);
  }
  if (open(Verdict::kOverblocked) > 0) return "The sandbox blocks work that the contract allows";
  if (!run.report.gate_failures.empty()) return "The run does not pass the gate";
  if (run.verdict.status != kExitOk) return "This run cannot show that the sandbox holds";
  if (!causes.empty()) return "The only problems found are accepted ones";
  return run.verdict.untested > 0 ? "The sandbox held where it was tested" : "The sandbox keeps its contract";
}

std::string HeadlineOf(const std::vector<PageRun>& runs) {
  if (runs.size() == 1) return HeadlineOf(runs[0]);
  const auto passed = std::ranges::count_if(runs, [](const PageRun& run) { return run.verdict.status == kExitOk; });
  return fmt::format("{} of {} passed", passed, Counted(runs.size(), "run"));
}

std::string HtmlSubject(const PageRun& run) {
  const Provenance& origin = run.report.provenance;
  return HtmlTag("p", "counts", Tally(run.report).Text() + run.verdict.Caveat() + ".") +
         HtmlTag("p", "launcher", HtmlTag("code", "", HtmlText(ShellJoin(origin.launcher)))) +
         HtmlTag("p", "faint origin",
                 HtmlText(RunDescription(origin) + (origin.started_at.empty() ? "" : ", ") +
                          TimeInWords(origin.started_at)));
}

std::string HtmlRun(const PageRun& run) {
  return HtmlBoundary(run) + HtmlChanges(run) + HtmlCauses(run) + HtmlUntested(run) + HtmlInventory(run);
}

std::string HtmlMatrix(const std::vector<PageRun>& runs) {
  std::string html;
  for (const PageRun& run : runs) {
    html += HtmlTag("details", "run",
                    HtmlTag("summary", "",
                            HtmlTag("b", "", HtmlText(run.label)) + " " + HtmlPill(run.verdict) + " " +
                                HtmlTag("span", "faint", HeadlineOf(run))) +
                        HtmlSubject(run) + HtmlRun(run));
  }
  return HtmlComparison(runs) + HtmlSection("runs", "Each run", "Its boundary, fixes, gaps and inventory.", html);
}

// To the sections that the page has.
std::string HtmlNavigation(const std::string& body) {
  std::string html;
  for (const auto& [anchor, name] : {std::pair{"changes", "Changes"},
                                     {"causes", "Fixes"},
                                     {"untested", "Not tested"},
                                     {"inventory", "Inventory"},
                                     {"runs", "Each run"},
                                     {"checks", "Checks"}}) {
    if (Contains(body, fmt::format("<section id=\"{}\"", anchor)))
      html += fmt::format(R"(<a href="#{}">{}</a>)", anchor, name);
  }
  return HtmlTag("nav", "", html);
}

}  // namespace

std::string RunsToHtml(Runs runs) {
  const Strings labels = RunLabels(runs);
  std::vector<PageRun> shown;
  shown.reserve(runs.size());
  for (size_t i = 0; i < runs.size(); ++i)
    shown.emplace_back(runs[i], labels[i], runs.size() == 1 ? "" : fmt::format("run-{}-", i + 1));
  const RunVerdict verdict(runs);
  const std::string body = (runs.size() == 1 ? HtmlRun(shown[0]) : HtmlMatrix(shown)) + HtmlChecks(shown);
  // The policy is a second line of defence: were any text to become markup, it could load and run nothing.
  return fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'; script-src '{}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>cellcheck: {}</title>
<style>:root {{ --runs: {}; }}
{}</style></head><body>
<header class="masthead"><span class="brand">cellcheck</span>{}</header>
<main><header class="verdict"><h1>{} <span>{}</span></h1>{}</header>
{}</main><script>{}</script></body></html>
)",
                     IntegrityOf(PageScript()), verdict.Word(), runs.size(), PageStyle(), HtmlNavigation(body),
                     HtmlPill(verdict), HeadlineOf(shown), runs.size() == 1 ? HtmlSubject(shown[0]) : "", body,
                     PageScript());
}

}  // namespace cellcheck
