// The pieces that the page is made of. A parameter named `html` is markup already; all other text is escaped here.
#pragma once

#include <string>
#include <string_view>

#include "reports/views/shown_causes.h"

namespace cellcheck {

// One run, with what every part of the page needs to know of it.
struct PageRun {
  PageRun(const Report& run, std::string name, std::string prefix);

  // The id of an element of this run's.
  std::string Anchor(std::string_view part) const { return anchor_prefix + std::string(part); }
  std::string AnchorOf(const ShownCause& cause) const;
  // A link to the cause, by its title.
  std::string LinkTo(const ShownCause& cause) const;

  const Report& report;
  std::string label;
  std::string anchor_prefix;
  ShownCauses causes;
  RunVerdict verdict;
};

std::string HtmlText(std::string_view bytes);
// With what stands in backticks as code.
std::string HtmlProse(const std::string& text);
// Each of these gives nothing if it has no content.
std::string HtmlTag(std::string_view name, std::string_view classes, std::string_view html);
std::string HtmlField(const char* label, std::string_view html);
std::string HtmlVerbatim(std::string_view text);
std::string HtmlFolded(std::string_view summary_html, std::string_view html);
std::string HtmlCodeList(const Strings& names);
// Verbatim, with a button that copies it.
std::string HtmlCopyable(std::string_view text);

// `tone` is a class that has colours: a severity, a verdict, or "accepted".
std::string HtmlPill(std::string_view tone, std::string_view text);
std::string HtmlPill(const RunVerdict& verdict);
std::string HtmlPill(const ShownCause& cause);

std::string HtmlSection(const std::string& anchor, const char* heading, std::string_view lead, std::string_view html);

// "2031-01-31 12:00 UTC", for a time as Provenance has it.
std::string TimeInWords(std::string time);

// The id of a check's row.
std::string AnchorOfCheck(const CheckResult& check);

}  // namespace cellcheck
