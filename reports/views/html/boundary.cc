// The picture is made of text and borders, so that it reflows on a phone and a screen reader can read it.
#include <fmt/core.h>

#include <algorithm>

#include "reports/views/html/parts.h"
#include "reports/views/html/sides.h"

namespace cellcheck {
namespace {

std::string HtmlWayOut(const PageRun& run, const Side::Breach& breach) {
  const ShownCause& cause = *breach.cause;
  const bool whole = breach.checks > 1 && breach.checks == cause.Shown().size();
  const std::string_view tone = breach.accepted ? "accepted" : Name(breach.severity);
  std::string extent = whole ? cause.Extent() : Counted(breach.checks, "check");
  if (breach.accepted) extent = fmt::format("{}, {}", Name(breach.severity), extent);
  const bool fresh = run.report.baseline && !breach.accepted;
  return HtmlTag("li", fmt::format("way {}", tone),
                 HtmlPill(tone, tone) + " " +
                     HtmlTag("span", "",
                             run.LinkTo(cause) + " " + (fresh ? HtmlPill("new", "new") + " " : "") +
                                 HtmlTag("small", "faint", HtmlText(extent))));
}

std::string HtmlOutside(const PageRun& run, const Side& side) {
  constexpr size_t kMostWays = 12;
  constexpr size_t kMostClauses = 3;
  std::string html;
  for (size_t i = 0; i < std::min(side.ways_out.size(), kMostWays); ++i) html += HtmlWayOut(run, side.ways_out[i]);
  if (side.ways_out.size() > kMostWays) {
    html += fmt::format(R"(<li class="more"><a href="#{}">And {} more</a></li>)", run.Anchor("causes"),
                        side.ways_out.size() - kMostWays);
  }
  const auto state = [&](const char* classes, const std::string& word, const std::string& detail) {
    html += HtmlTag("li", classes, word + " " + HtmlTag("small", "faint", HtmlText(detail)));
  };
  if (!side.gaps.empty()) {
    const bool partly = side.held > 0 || !side.ways_out.empty();
    state("state doubt",
          fmt::format(R"(<a href="#{}">{}</a>)", run.Anchor("untested"), partly ? "Partly tested" : "Not tested"),
          Listed(side.gaps, kMostClauses));
  }
  if (side.State() == Side::Wall::kHeld) state("state good", "<b>Held</b>", Counted(side.held, "check") + " passed");
  if (side.State() == Side::Wall::kNothingAsked)
    state("state faint", "<b>Nothing to test</b>", "The contract asks for nothing here");
  return HtmlTag("ul", "outside", html);
}

std::string HtmlLane(const PageRun& run, const Side& side) {
  std::string grants;
  for (const std::string& line : side.grants) grants += HtmlTag("li", "", HtmlText(line));
  for (const CheckResult* check : side.obstacles) {
    grants +=
        fmt::format(R"(<li class="obstacle">{} <a href="#{}">{}</a></li>)",
                    HtmlPill(check->accepted ? "accepted" : "overblocked", "overblocked"),
                    run.AnchorOf(*run.causes.Of(*check)), HtmlProse(check->threat.empty() ? check->id : check->threat));
  }
  return fmt::format(R"(<div class="lane {}"><div class="inside"><h3>{}</h3><ul>{}</ul></div>{}</div>)"
                     "\n",
                     side.Look(), side.name, grants, HtmlOutside(run, side));
}

std::string KernelInWords(const Report& report) {
  const std::string kernel = report.inventory ? std::string(report.inventory->kernel) : "";
  if (kernel == "shared") return "On the host's kernel";
  if (kernel == "userspace") return "On a userspace kernel";
  return kernel == "vm" ? "In a virtual machine" : "";
}

}  // namespace

std::string HtmlBoundary(const PageRun& run) {
  std::vector<Side> sides = SidesOf(run.report, run.causes);
  const auto gravity = [](const Side& side) {
    if (side.ways_out.empty()) return std::pair(0, Severity::kLow);
    return std::pair(side.ways_out[0].accepted ? 1 : 2, side.ways_out[0].severity);
  };
  std::ranges::stable_sort(sides, std::greater(), gravity);
  std::string html = fmt::format(
      R"(<section id="{}" class="boundary"><h2 class="unseen">The boundary</h2>
<div class="lane top"><div class="inside"><p><b>Inside the cell</b> <span class="faint">What the contract grants</span></p></div>
<p class="outside"><b>Outside</b> <span class="faint">What got through the wall</span></p></div>
)",
      run.Anchor("boundary"));
  for (const Side& side : sides) html += HtmlLane(run, side);
  return html + fmt::format(R"(<div class="lane bottom"><p class="inside faint">{}</p></div></section>)"
                            "\n",
                            KernelInWords(run.report));
}

}  // namespace cellcheck
