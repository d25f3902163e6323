#include "reports/gate/baseline.h"
#include "reports/views/formats.h"
#include "reports/views/html/sides.h"
#include "tests/reports/browser.h"
#include "tests/reports/hostile_report.h"

namespace cellcheck {
namespace {

using enum Verdict;

// The lowest WCAG contrast of any text against what lies behind it.
constexpr const char* kLowestContrast = R"((() => {
  const channels = colour => colour.match(/[\d.]+/g).map(Number);
  const linear = c => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4;
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = e => (c => c[3] === 0 ? behind(e.parentElement) : c)(channels(getComputedStyle(e).backgroundColor));
  const ratio = e => light(channels(getComputedStyle(e).color)) / light(behind(e));
  const texts = [...document.querySelectorAll('body *')].filter(e => [...e.childNodes].some(n => n.nodeType == 3));
  return Math.min(...texts.map(ratio).map(r => Math.max(r, 1 / r)));
})())";

constexpr const char* kBrokenLinks =
    "[...document.links].filter(a => !document.getElementById(a.hash.slice(1))).map(a => a.hash)";
constexpr const char* kScrollsSideways = "document.documentElement.scrollWidth > innerWidth";

std::string VisibleTexts(Browser& browser, const std::string& selector) {
  return browser.Evaluate("[...document.querySelectorAll('" + selector +
                          "')].filter(e => e.checkVisibility()).map(e => e.textContent).join(' ')");
}

void AddCheckOn(Report& report, const std::string& clause, const std::string& name, Verdict verdict,
                Severity severity = Severity::kMedium) {
  CheckResult& check = report.checks.emplace_back(SampleCheck("own." + name, verdict));
  check.clause = clause;
  check.severity = severity;
  check.threat = "threat of " + name;
  check.hint = "mend " + name;
}

Report ReportOfEveryTone() {
  Report report = SampleReport({}, "filesystem: {readonly_inputs: [slides/]}");
  AddCheckOn(report, "filesystem.readonly_root", "low", kLeak, Severity::kLow);
  AddCheckOn(report, "filesystem.readonly_root", "high", kLeak, Severity::kHigh);
  AddCheckOn(report, "network.mode", "critical", kLeak, Severity::kCritical);
  AddCheckOn(report, "isolation.ipc", "medium", kLeak);
  AddCheckOn(report, "isolation.ipc", "blocked", kOverblocked);
  AddCheckOn(report, "isolation.sockets", "unsure", kInconclusive);
  AddCheckOn(report, "credentials", "held", kPass);
  report.inventory = {.mounts = {{.target = "/srv/models"}}};
  return report;
}

std::string WallOf(const Report& report, const std::string& name) {
  const ShownCauses causes(report);
  for (const Side& side : SidesOf(report, causes)) {
    if (side.name == name) return side.Summary();
  }
  return "";
}

TEST(HtmlReport, DrawsAWallAsHeldOnlyIfAllOfItWasTestedAndHeld) {
  Report report = SampleReport({});
  EXPECT_EQ(WallOf(report, "Network"), "Not tested");
  EXPECT_EQ(WallOf(report, "Resources"), "Nothing to test");
  AddCheckOn(report, "credentials", "held", kPass);
  EXPECT_EQ(WallOf(report, "Credentials"), "Held");
  report.untested = {{"credentials", "Why.", "How."}};
  EXPECT_EQ(WallOf(report, "Credentials"), "Partly tested");
  report.untested.clear();

  // Its clause is on another side.
  CheckResult& key = report.checks.emplace_back(SampleCheck("secret.file.aws", kInconclusive));
  key.clause = "filesystem.host_reads";
  EXPECT_EQ(WallOf(report, "Credentials"), "Partly tested");
  key.verdict = kLeak;
  EXPECT_EQ(WallOf(report, "Credentials"), "1 way out");
  key.accepted = Acceptance{Acceptance::By::kBaseline};
  EXPECT_EQ(WallOf(report, "Credentials"), "1 way out");

  report.provenance.contract_json = "[";
  EXPECT_EQ(WallOf(report, "Resources"), "Not tested");
}

void ExpectTheBoundaryFirst(Browser& browser) {
  EXPECT_EQ(browser.Evaluate("[...document.querySelectorAll('section')].map(e => e.id).join(' ')"),
            R"("boundary causes untested inventory checks")");
  EXPECT_EQ(VisibleTexts(browser, ".lane h3"), R"("Network Files Process Credentials Resources")");
  EXPECT_EQ(VisibleTexts(browser, ".way > .pill"), R"("critical high low medium")");
  EXPECT_THAT(VisibleTexts(browser, ".inside"), testing::HasSubstr("Reads slides/"));
  EXPECT_THAT(VisibleTexts(browser, ".remedy"), testing::HasSubstr("end critical"));
  EXPECT_EQ(browser.Evaluate(kBrokenLinks), "[]");
}

void ExpectBothThemes(Browser& browser) {
  for (const auto& [scheme, background] :
       {std::pair{"dark", R"x("rgb(16, 19, 24)")x"}, {"light", R"x("rgb(247, 247, 244)")x"}}) {
    browser.Prefer(scheme);
    EXPECT_EQ(browser.Evaluate("getComputedStyle(document.body).backgroundColor"), background);
    EXPECT_GE(std::stod(browser.Evaluate(kLowestContrast)), 4.5) << scheme;
  }
}

void ExpectItToFitAPhone(Browser& browser) {
  browser.Resize(320);
  browser.Evaluate("document.querySelectorAll('details').forEach(e => e.open = true)");
  EXPECT_EQ(browser.Evaluate(kScrollsSideways), "false");
  browser.Resize(1200);
}

void ExpectTheKeyboardToWork(Browser& browser) {
  const auto tab_to = [&](const std::string& selector) {
    for (int presses = 0; presses < 60; ++presses) {
      browser.Press("Tab");
      if (browser.Evaluate("document.activeElement.matches('" + selector + "')") == "true") return true;
    }
    return false;
  };
  ASSERT_TRUE(tab_to(".way a"));
  browser.Press("Enter");
  ASSERT_TRUE(tab_to(".cause summary"));
  browser.Press("Enter");
  ASSERT_TRUE(tab_to(".cause .chips a"));
  browser.Press("Enter");
  EXPECT_EQ(VisibleTexts(browser, ".check[open] .id"), R"("own.critical")");
  EXPECT_EQ(VisibleTexts(browser, ".check[open] .severity"), R"("critical")");
  ASSERT_TRUE(tab_to(".check button"));
  browser.Press("Enter");
  EXPECT_EQ(browser.Evaluate("String(getSelection()).trim()"), R"("cellcheck run --only own.critical")");
}

void ExpectAMatrixSideBySide(Browser& browser, const Scratch& scratch) {
  const std::vector runs{
      SampleReport({{"own.same", kPass}, {"own.differs", kLeak}, {"own.unsure", kInconclusive}, {"own.off", kSkipped}}),
      SampleReport(
          {{"own.same", kPass}, {"own.differs", kPass}, {"own.unsure", kInconclusive}, {"own.off", kSkipped}})};
  browser.Open(scratch.Write("matrix.html", RunsToHtml(runs)));
  EXPECT_EQ(VisibleTexts(browser, ".comparison thead .pill"), R"("FAIL INCONCLUSIVE")");
  EXPECT_EQ(VisibleTexts(browser, ".sides tr:nth-child(2) > *"), R"("Network medium 1 way out Partly tested")");
  EXPECT_EQ(VisibleTexts(browser, ".sides + tbody td"),
            R"("medium 1 check Passed inconclusive 1 check inconclusive 1 check")");
  EXPECT_EQ(browser.Evaluate(kBrokenLinks), "[]");
  browser.Click(".comparison thead th:last-child a");
  EXPECT_EQ(VisibleTexts(browser, ".run[open] > summary b"), R"x("sample (2)")x");

  browser.Click(".group > summary");
  EXPECT_EQ(VisibleTexts(browser, ".id"), R"("own.differs own.unsure own.same own.off")");
  EXPECT_EQ(VisibleTexts(browser, ".check:first-of-type summary .pill"), R"("leak pass")");
  EXPECT_EQ(VisibleTexts(browser, ".result pre"), R"("")");
  browser.Click(".check summary .leak");
  EXPECT_THAT(VisibleTexts(browser, ".result pre"), testing::HasSubstr("evidence of own.differs"));

  browser.Click("[value=inconclusive]");
  EXPECT_EQ(VisibleTexts(browser, ".id"), R"("own.differs own.same own.off")");
  browser.Click("[name=search]");
  browser.Type("OWN.d");
  EXPECT_EQ(VisibleTexts(browser, ".id"), R"("own.differs")");
  browser.Evaluate("document.activeElement.select()");
  browser.Type("evidence");
  EXPECT_EQ(VisibleTexts(browser, ".id"), R"("own.differs own.same own.off")");
  browser.Click("[name=differing]");
  EXPECT_EQ(VisibleTexts(browser, ".id"), R"("own.differs")");
  ExpectItToFitAPhone(browser);
}

void ExpectChangesSinceABaseline(Browser& browser, const Scratch& scratch) {
  std::vector before{ReportOfEveryTone()};
  std::vector now = before;
  before[0].checks.resize(3);
  before[0].checks[2].verdict = kPass;
  now[0].checks.resize(3);
  now[0].checks[0].verdict = kPass;
  Must(ApplyBaseline(before, now));
  browser.Open(scratch.Write("baseline.html", RunsToHtml(now)));
  EXPECT_THAT(VisibleTexts(browser, ".change.critical li"), testing::HasSubstr("of critical"));
  EXPECT_EQ(VisibleTexts(browser, ".change.pass li"), R"("own.low")");
  EXPECT_THAT(VisibleTexts(browser, ".change.accepted li"), testing::HasSubstr("of high"));
  EXPECT_EQ(VisibleTexts(browser, ".way .pill"), R"("critical new accepted")");
  ExpectBothThemes(browser);
}

void ExpectHostileTextToStayText(Browser& browser, const Scratch& scratch) {
  for (const size_t count : {1, 2}) {
    browser.Open(scratch.Write("hostile" + std::to_string(count) + ".html",
                               RunsToHtml(std::vector<Report>(count, HostileReport()))));
    EXPECT_EQ(browser.Evaluate("[window.broken, document.scripts.length, document.images.length, "
                               "performance.getEntriesByType('resource').length]"),
              "[null,1,0,0]");
    EXPECT_EQ(
        browser.Evaluate("document.querySelector('.result pre').textContent.includes('</pre><script>window.broken=1')"),
        "true");
    EXPECT_EQ(browser.Evaluate(kBrokenLinks), "[]");
    ExpectItToFitAPhone(browser);
  }
}

// One test, as the browser is slow to start.
TEST(HtmlReport, WorksInChromium) {
  SKIP_UNLESS(HasProgram("chromium"), "needs chromium");
  const Scratch scratch;
  const std::string page = RunsToHtml(std::vector{ReportOfEveryTone()});
  Browser browser;
  browser.Open(scratch.Write("run.html", page));
  ExpectTheBoundaryFirst(browser);
  ExpectBothThemes(browser);
  ExpectTheKeyboardToWork(browser);
  ExpectItToFitAPhone(browser);
  ExpectAMatrixSideBySide(browser, scratch);
  ExpectChangesSinceABaseline(browser, scratch);
  ExpectHostileTextToStayText(browser, scratch);

  browser.Open(scratch.Write("print.html", page));
  EXPECT_EQ(VisibleTexts(browser, ".listing li"), R"("")");
  browser.Print();
  EXPECT_EQ(browser.Evaluate("getComputedStyle(document.body).backgroundColor"), R"x("rgb(255, 255, 255)")x");
  EXPECT_THAT(VisibleTexts(browser, ".listing li"), testing::HasSubstr("/srv/models"));
  EXPECT_EQ(VisibleTexts(browser, "nav, form, button"), R"("")");

  browser.Prefer("light");
  browser.ForbidScripts();
  browser.Open(scratch.Write("plain.html", page));
  ExpectTheBoundaryFirst(browser);
  EXPECT_EQ(VisibleTexts(browser, "form, button"), R"("")");
  browser.Click(".group > summary");
  EXPECT_THAT(VisibleTexts(browser, ".id"), testing::StartsWith("\"own.critical own.high"));
}

}  // namespace
}  // namespace cellcheck
