#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "core/formats/digest.h"
#include "core/os/embed.h"
#include "reports/views/formats.h"
#include "reports/views/inert.h"
#include "reports/views/summary.h"

namespace cellcheck {

CELLCHECK_EMBED(PageStyle, CELLCHECK_PAGE_STYLE)
CELLCHECK_EMBED(PageScript, CELLCHECK_PAGE_SCRIPT)

namespace {

std::string HtmlText(std::string_view bytes) {
  return ReplaceEach(Inert(bytes), {{"&", "&#38;"}, {"<", "&#60;"}, {">", "&#62;"}, {"\"", "&#34;"}, {"'", "&#39;"}});
}

std::string HtmlField(const char* label, std::string_view value, bool verbatim = false) {
  if (value.empty()) return "";
  return fmt::format("<dt>{}</dt><dd>{}</dd>\n", label,
                     verbatim ? "<pre>" + HtmlText(value) + "</pre>" : HtmlText(value));
}

std::string StatusBadge(const RunVerdict& verdict) {
  return fmt::format(R"(<span class="verdict status-{}">{}</span>)", verdict.Tone(), verdict.Word());
}

std::string VerdictBadge(const CheckResult* check) {
  if (check == nullptr) return R"(<span class="verdict skipped">absent</span>)";
  const char* accepted = !check->accepted                                 ? ""
                         : check->accepted->by == Acceptance::By::kWaiver ? ", waived"
                                                                          : ", known";
  return fmt::format(R"(<span class="verdict {0}{1}">{0}{2}</span>)", Name(check->verdict),
                     check->accepted ? " accepted" : "", accepted);
}

std::string HtmlRunCard(const Report& run, const std::string& label) {
  const Provenance& origin = run.provenance;
  const RunVerdict verdict(run);
  std::string html =
      fmt::format("<section><h2>{} {}</h2><p>{}</p><p class=\"faint\">{}</p>\n", HtmlText(label), StatusBadge(verdict),
                  Tally(run).Text() + verdict.Caveat(), HtmlText(RunDescription(origin)));
  for (const std::string& notice : verdict.notices) html += "<p class=\"untested\">" + HtmlText(notice) + "</p>\n";
  for (const GateFailure& failure : run.gate_failures) {
    html += fmt::format("<p><span class=\"verdict leak\">{}</span> {}: {}</p>\n", HtmlText(failure.reason),
                        HtmlText(failure.subject), HtmlText(failure.message));
  }
  for (const std::string& note : run.notes) html += "<p class=\"faint\">Note: " + HtmlText(note) + "</p>\n";
  if (run.inventory)
    html +=
        "<details><summary>Inventory</summary><pre>" + HtmlText(InventoryText(*run.inventory)) + "</pre></details>\n";
  return html + "<details><summary>Provenance and contract</summary><dl>" + HtmlField("started", origin.started_at) +
         HtmlField("cellcheck", origin.cellcheck_version) + HtmlField("kernel", origin.kernel) +
         HtmlField("cells", std::to_string(run.cells_launched)) +
         HtmlField("launcher", ShellJoin(origin.launcher), true) + HtmlField("image", origin.image_digest) +
         HtmlField("contract", origin.contract_digest) + "</dl><pre>" + HtmlText(origin.contract_json) +
         "</pre></details></section>\n";
}

std::string HtmlResult(const Provenance& run, const std::string& label, const CheckResult& check) {
  std::string html = fmt::format("<div class=\"result\"><h2>{} {}</h2><dl>", HtmlText(label), VerdictBadge(&check));
  if (check.accepted) html += HtmlField("accepted", AcceptanceText(*check.accepted));
  html += HtmlField("reason", check.reason) + HtmlField("evidence", check.evidence, true) +
          HtmlField("found", ItemsOf(check)) + HtmlField("clause", ClauseText(run, check.clause));
  if (check.verdict != Verdict::kSkipped) {
    html += HtmlField("basis", fmt::format("{}; control: {}", Name(check.basis), Name(check.control)));
  }
  if (check.enforced_by) html += HtmlField("enforced by", Name(*check.enforced_by));
  html += HtmlField("threat", check.threat);
  if (check.IsProblem()) {
    html += HtmlField("severity", Name(check.severity)) + HtmlField("fix", check.hint) +
            HtmlField("references", Join(check.references, ", ")) + HtmlField("again", check.reproduce, true);
  }
  return html + "</dl></div>\n";
}

// One row for each check that some run selected, with a place for each run. Rows with an open problem come first.
std::vector<CheckList> MatrixRows(Runs runs) {
  std::vector<CheckList> rows;
  std::unordered_map<std::string_view, size_t> places;
  for (size_t column = 0; column < runs.size(); ++column) {
    for (const CheckResult& check : runs[column].checks) {
      if (check.IsLeftOut()) continue;
      const auto [place, fresh] = places.emplace(check.id, rows.size());
      if (fresh) rows.emplace_back(runs.size());
      rows[place->second][column] = &check;
    }
  }
  std::stable_partition(rows.begin(), rows.end(), [](const CheckList& row) {
    return std::ranges::any_of(row,
                               [](const CheckResult* check) { return check != nullptr && check->IsOpenProblem(); });
  });
  return rows;
}

std::string HtmlRow(Runs runs, const Strings& labels, const CheckList& row) {
  Strings verdicts;
  std::string id;
  std::string expected;
  std::string badges;
  std::string results;
  for (size_t i = 0; i < row.size(); ++i) {
    verdicts.emplace_back(row[i] == nullptr ? "absent" : Name(row[i]->verdict));
    badges += VerdictBadge(row[i]);
    if (row[i] == nullptr) continue;
    id = HtmlText(row[i]->id);
    if (row[i]->expected) expected = fmt::format(" <span class=\"faint\">{}</span>", Name(*row[i]->expected));
    results += HtmlResult(runs[i].provenance, labels[i], *row[i]);
  }
  return fmt::format(
      "<details class=\"check\" data-verdicts=\"{}\"><summary "
      "class=\"row\"><span><code>{}</code>{}</span>{}</summary>\n{}</details>\n",
      Join(verdicts, " "), id, expected, badges, results);
}

std::string HtmlFilters(bool matrix) {
  std::string html =
      R"(<form hidden><input type="search" name="search" placeholder="Filter by id, clause or evidence" aria-label="Filter">)";
  for (const Verdict verdict : kVerdicts) {
    html += fmt::format("\n<label><input type=\"checkbox\" name=\"verdict\" value=\"{0}\" checked> {0}</label>",
                        Name(verdict));
  }
  if (matrix) html += "\n<label><input type=\"checkbox\" name=\"differing\"> only where runs differ</label>";
  return html + "\n<output name=\"count\" class=\"faint\"></output></form>\n";
}

}  // namespace

std::string RunsToHtml(Runs runs) {
  const Strings labels = RunLabels(runs);
  const RunVerdict verdict(runs);
  // The policy is a second line of defence: were any text to become markup, it could load and run nothing.
  std::string html =
      fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'; script-src '{}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>cellcheck: {}</title>
<style>:root {{ --runs: {}; }}
{}</style></head><body>
<h1>cellcheck {}</h1>
<div class="runs">
)",
                  IntegrityOf(PageScript()), verdict.Word(), runs.size(), PageStyle(), StatusBadge(verdict));
  for (size_t i = 0; i < runs.size(); ++i) html += HtmlRunCard(runs[i], labels[i]);
  html += "</div>\n" + HtmlFilters(runs.size() > 1) +
          "<main><div class=\"row head\"><span>Check, and what the contract expects</span>";
  for (const std::string& label : labels) html += "<span>" + HtmlText(label) + "</span>";
  html += "</div>\n";
  for (const CheckList& row : MatrixRows(runs)) html += HtmlRow(runs, labels, row);
  html += fmt::format("</main><script>{}</script></body></html>\n", PageScript());
  return html;
}

}  // namespace cellcheck
