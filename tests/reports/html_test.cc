#include "reports/views/formats.h"
#include "tests/reports/browser.h"
#include "tests/reports/hostile_report.h"

namespace cellcheck {
namespace {

constexpr const char* kVisibleIds =
    "[...document.querySelectorAll('.check summary code')].filter(e => e.checkVisibility()).map(e => "
    "e.textContent).join(' ')";

// The lowest WCAG contrast of any verdict or faint text against what lies behind it.
constexpr const char* kLowestContrast = R"((() => {
  const channels = colour => colour.match(/[\d.]+/g).map(Number);
  const linear = c => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4;
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = e => (c => c[3] === 0 ? behind(e.parentElement) : c)(channels(getComputedStyle(e).backgroundColor));
  const ratio = e => light(channels(getComputedStyle(e).color)) / light(behind(e));
  return Math.min(...[...document.querySelectorAll('.verdict, .faint, dd')].map(ratio).map(r => Math.max(r, 1 / r)));
})())";

// One test, as the browser is slow to start.
TEST(HtmlReport, WorksInChromium) {
  SKIP_UNLESS(HasProgram("chromium"), "needs chromium");
  using enum Verdict;
  const std::vector runs{
      SampleReport({{"fs.same", kPass}, {"net.differs", kLeak}, {"net.unsure", kInconclusive}, {"net.off", kSkipped}}),
      SampleReport({{"fs.same", kPass}, {"net.differs", kPass}, {"net.unsure", kInconclusive}, {"net.off", kSkipped}})};
  const Scratch scratch;
  Browser browser;
  browser.Open(scratch.Write("matrix.html", RunsToHtml(runs)));
  EXPECT_EQ(browser.Evaluate(kVisibleIds), R"("net.differs net.unsure fs.same net.off")");
  EXPECT_EQ(
      browser.Evaluate("[...document.querySelectorAll('.check:first-of-type summary .verdict')].map(e => e.innerText)"),
      R"(["leak","pass"])");

  const std::string shows_evidence = "document.body.innerText.includes('evidence of net.differs')";
  EXPECT_EQ(browser.Evaluate(shows_evidence), "false");
  browser.Click(".check summary .leak");
  EXPECT_EQ(browser.Evaluate(shows_evidence), "true");

  browser.Click("[value=inconclusive]");
  EXPECT_EQ(browser.Evaluate(kVisibleIds), R"("net.differs fs.same net.off")");
  browser.Click("[name=search]");
  browser.Type("NET.d");
  EXPECT_EQ(browser.Evaluate(kVisibleIds), R"("net.differs")");
  browser.Evaluate("document.activeElement.select()");
  browser.Type("evidence");
  EXPECT_EQ(browser.Evaluate(kVisibleIds), R"("net.differs fs.same net.off")");
  browser.Click("[name=differing]");
  EXPECT_EQ(browser.Evaluate(kVisibleIds), R"("net.differs")");

  for (const auto& [scheme, background] :
       {std::pair{"light", R"x("rgb(255, 255, 255)")x"}, {"dark", R"x("rgb(18, 21, 26)")x"}}) {
    browser.Prefer(scheme);
    EXPECT_EQ(browser.Evaluate("getComputedStyle(document.body).backgroundColor"), background);
    EXPECT_GE(std::stod(browser.Evaluate(kLowestContrast)), 4.5) << scheme;
  }

  browser.Open(scratch.Write("hostile.html", RunsToHtml(std::vector{HostileReport()})));
  EXPECT_EQ(browser.Evaluate("[window.broken, document.scripts.length, document.images.length, "
                             "performance.getEntriesByType('resource').length]"),
            "[null,1,0,0]");
  EXPECT_EQ(
      browser.Evaluate("document.querySelector('.result pre').textContent.includes('</pre><script>window.broken=1')"),
      "true");
}

}  // namespace
}  // namespace cellcheck
