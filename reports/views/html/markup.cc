#include "reports/views/html/markup.h"

#include <fmt/core.h>

#include <cctype>

#include "reports/views/inert.h"

namespace cellcheck {

PageRun::PageRun(const Report& run, std::string name, std::string prefix)
    : report(run), label(std::move(name)), anchor_prefix(std::move(prefix)), causes(run), verdict(run) {}

std::string PageRun::AnchorOf(const ShownCause& cause) const {
  return Anchor(fmt::format("cause-{}", causes.NumberOf(cause)));
}

std::string PageRun::LinkTo(const ShownCause& cause) const {
  return fmt::format(R"(<a href="#{}">{}</a>)", AnchorOf(cause), HtmlProse(cause.title));
}

std::string HtmlText(std::string_view bytes) {
  return ReplaceEach(Inert(bytes), {{"&", "&#38;"}, {"<", "&#60;"}, {">", "&#62;"}, {"\"", "&#34;"}, {"'", "&#39;"}});
}

std::string HtmlProse(const std::string& text) {
  const Strings parts = CodeSpans(text);
  std::string html;
  for (size_t i = 0; i < parts.size(); ++i)
    html += i % 2 == 0 ? HtmlText(parts[i]) : HtmlTag("code", "", HtmlText(parts[i]));
  return html;
}

std::string HtmlTag(std::string_view name, std::string_view classes, std::string_view html) {
  if (html.empty()) return "";
  return fmt::format("<{0}{1}>{2}</{0}>", name, classes.empty() ? "" : fmt::format(" class=\"{}\"", classes), html);
}

std::string HtmlField(const char* label, std::string_view html) {
  return html.empty() ? "" : fmt::format("<dt>{}</dt><dd>{}</dd>\n", label, html);
}

std::string HtmlVerbatim(std::string_view text) { return HtmlTag("pre", "", HtmlText(text)); }

std::string HtmlFolded(std::string_view summary_html, std::string_view html) {
  return html.empty() ? ""
                      : fmt::format("<details class=\"fold\"><summary>{}</summary>{}</details>\n", summary_html, html);
}

std::string HtmlCodeList(const Strings& names) {
  return Join(MapEach(names, [](const std::string& name) { return HtmlTag("code", "", HtmlText(name)); }), " ");
}

std::string HtmlCopyable(std::string_view text) {
  if (text.empty()) return "";
  return HtmlTag("div", "copyable",
                 HtmlVerbatim(text) + R"(<button type="button" aria-live="polite" hidden>Copy</button>)");
}

std::string HtmlPill(std::string_view tone, std::string_view text) {
  return HtmlTag("span", fmt::format("pill {}", tone), HtmlText(text));
}

std::string HtmlPill(const RunVerdict& verdict) {
  return HtmlPill(fmt::format("status-{}", verdict.Tone()), verdict.Word());
}

std::string HtmlPill(const ShownCause& cause) {
  return cause.open.empty() ? HtmlPill("accepted", "accepted") : HtmlPill(cause.Label(), cause.Label());
}

std::string HtmlSection(const std::string& anchor, const char* heading, std::string_view lead, std::string_view html) {
  return fmt::format("<section id=\"{}\"><header><h2>{}</h2>{}</header>\n{}</section>\n", anchor, heading,
                     HtmlTag("p", "faint", HtmlText(lead)), html);
}

std::string TimeInWords(std::string time) {
  constexpr std::string_view kShape = "2031-01-31T12:00:00Z";
  if (time.size() != kShape.size() || !time.ends_with('Z')) return time;
  return time.replace(kShape.find('T'), 1, " ").replace(kShape.rfind(':'), std::string::npos, " UTC");
}

std::string AnchorOfCheck(const CheckResult& check) {
  std::string anchor = "check-";
  for (const char letter : check.id) {
    const bool plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '.' || letter == '_';
    anchor += plain ? std::string(1, letter) : "-" + Hex({&letter, 1});
  }
  return anchor;
}

}  // namespace cellcheck
