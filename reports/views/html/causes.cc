#include <fmt/core.h>

#include "reports/views/html/parts.h"

namespace cellcheck {
namespace {

constexpr size_t kMostItemsOfCause = 4;

std::string HtmlCheckLinks(const CheckList& checks) {
  std::string html;
  for (const CheckResult* check : checks)
    html += fmt::format(R"(<a href="#{}"><code>{}</code></a> )", AnchorOfCheck(*check), HtmlText(check->id));
  return HtmlTag("p", "chips", html);
}

// The rest is in the check's own row. A launcher's output is needed whole, as it says why nothing could be judged.
std::string HtmlFirstEvidence(const CheckResult& check) {
  if (!check.IsJudged()) return HtmlVerbatim(check.evidence);
  return HtmlProse(check.evidence.substr(0, check.evidence.find('\n')));
}

std::string HtmlCause(const PageRun& run, const ShownCause& cause) {
  const CheckResult& lead = cause.Lead();
  std::string accepted;
  for (const CheckGroup& group : cause.Acceptances())
    accepted += HtmlTag("p", "", HtmlText(Counted(group.checks.size(), "check") + ", " + group.name));
  const std::string facts =
      HtmlField("Risk", lead.IsJudged() ? HtmlProse(lead.threat) : "") + HtmlField("Seen", HtmlFirstEvidence(lead)) +
      HtmlField("Found", HtmlCodeList({ItemsOf(cause.Shown(), kMostItemsOfCause)})) + HtmlField("Accepted", accepted);
  const std::string remedy = HtmlTag("p", "", HtmlProse(AsSentence(cause.fix))) + HtmlCopyable(cause.snippet);
  const bool shows_all = cause.checks.size() > 1 && cause.checks.size() == cause.Shown().size();
  const std::string extent = shows_all ? cause.Extent() : Counted(cause.checks.size(), "check");
  return fmt::format(
      R"(<article id="{}" class="cause {}"><header><span class="number">{}</span><h3>{}</h3>{}</header>
<div class="body">{}{}</div>{}</article>
)",
      run.AnchorOf(cause), cause.open.empty() ? "accepted" : cause.Label(), run.causes.NumberOf(cause),
      HtmlProse(cause.title), HtmlPill(cause), remedy.empty() ? "" : HtmlTag("div", "remedy", "<h4>Fix</h4>" + remedy),
      HtmlTag("dl", "", facts), HtmlFolded(HtmlText(extent), HtmlCheckLinks(cause.checks)));
}

std::string HtmlGateFailure(const GateFailure& failure) {
  return HtmlTag(
      "article", "cause critical",
      HtmlTag("header", "", HtmlTag("h3", "", HtmlText(failure.subject)) + HtmlPill("leak", failure.reason)) +
          HtmlTag("p", "", HtmlProse(failure.message)));
}

std::string HtmlChangeList(const char* tone, const char* heading, const Strings& entries_html) {
  constexpr size_t kMostEntries = 8;
  std::string shown;
  std::string folded;
  for (size_t i = 0; i < entries_html.size(); ++i)
    (i < kMostEntries ? shown : folded) += HtmlTag("li", "", entries_html[i]);
  return fmt::format(
      R"(<div class="change {}"><h3>{}</h3><div>{}{}</div></div>)", shown.empty() ? "" : tone, heading,
      shown.empty() ? R"(<p class="faint">Nothing</p>)" : HtmlTag("ul", "", shown),
      HtmlFolded(fmt::format("{} more", entries_html.size() - std::min(kMostEntries, entries_html.size())),
                 HtmlTag("ul", "", folded)));
}

}  // namespace

std::string HtmlChanges(const PageRun& run) {
  const Report& report = run.report;
  if (!report.baseline) return "";
  Strings worse;
  Strings same;
  for (const ShownCause& cause : run.causes.All()) {
    if (cause.open.empty() && !cause.WasKnown()) continue;
    const std::string extent =
        Counted(cause.Shown().size(), "check") + (!cause.open.empty() && cause.WasKnown() ? "; it has grown" : "");
    (cause.open.empty() ? same : worse).push_back(run.LinkTo(cause) + " " + HtmlTag("small", "faint", extent));
  }
  for (const GateFailure& failure : report.gate_failures) {
    if (failure.reason.starts_with("waiver_")) continue;
    worse.push_back(HtmlCodeList({failure.subject}) + " " + HtmlTag("small", "faint", HtmlProse(failure.message)));
  }
  Strings better = report.baseline->mended;
  Append(better, report.baseline->mended_items);
  better = MapEach(better, [](const std::string& name) { return HtmlCodeList({name}); });
  const std::string& date = report.baseline->started_at;
  return HtmlSection(
      run.Anchor("changes"), "Since the baseline",
      BaselineText(report) + "." + (date.empty() ? "" : " The baseline is from " + TimeInWords(date) + "."),
      HtmlTag("div", "panel",
              HtmlChangeList("critical", "Worse", worse) + HtmlChangeList("pass", "Fixed", better) +
                  HtmlChangeList("accepted", "Still there", same)));
}

std::string HtmlCauses(const PageRun& run) {
  std::string html;
  for (const GateFailure& failure : run.report.gate_failures) html += HtmlGateFailure(failure);
  for (const ShownCause& cause : run.causes.All()) html += HtmlCause(run, cause);
  if (html.empty()) return "";
  if (const NextStep next = NextStepOf(run.report, run.causes); !next.command.empty()) {
    html += HtmlTag("div", "next",
                    HtmlTag("p", "", "<b>Next:</b> " + HtmlText(next.purpose) + ".") + HtmlCopyable(next.command));
  }
  return HtmlSection(run.Anchor("causes"), "What to fix",
                     "The problems, grouped by the one change that ends them. The worst comes first.", html);
}

}  // namespace cellcheck
