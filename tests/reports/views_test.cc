#include <algorithm>

#include "reports/causes/causes.h"
#include "reports/views/formats.h"
#include "reports/views/shell_line.h"
#include "reports/views/terminal.h"
#include "tests/reports/hostile_report.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using enum Verdict;
using testing::HasSubstr;
using testing::Not;

std::string View(const std::string& format, const Report& report) { return Must(RenderReport(format, {&report, 1})); }

std::string Filtered(const Strings& command, const std::string& input) {
  return std::string(Trim(Must(Output({command}, {.input = input}))));
}

// Each format wraps, escapes and marks up text in its own way.
std::string LettersOf(const std::string& text) {
  std::string letters = Lower(ReplaceEach(text, {{"<code>", ""}, {"</code>", ""}}));
  std::erase_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; });
  return letters;
}

size_t Occurrences(const std::string& text, const std::string& part) {
  return (text.size() - ReplaceAll(text, part, "").size()) / part.size();
}

Report MixedReport() {
  Report report = SampleReport({{"allow.a", kOverblocked},
                                {"fs.a", kPass},
                                {"fs.b", kLeak},
                                {"fs.c", kLeak},
                                {"net.a", kInconclusive},
                                {"net.b", kSkipped}},
                               "version: 1\nnetwork:\n  mode: deny");
  report.checks[3].accepted = Acceptance{Acceptance::By::kWaiver, "ticket 12", "2031-01-31"};
  return report;
}

TEST(Views, KeepHostileTextAsText) {
  const std::vector<Report> matrix{HostileReport(), HostileReport()};
  for (const std::string& format : ReportFormatNames()) {
    for (const std::string& text : {View(format, matrix[0]), Must(RenderReport(format, matrix))}) {
      EXPECT_EQ(Printable(text), text) << format;
      for (const char* command : {"##[", "##vso[", "##teamcity["})
        EXPECT_FALSE(Contains(text, command)) << format << command;
      for (const std::string& line : Split(ReplaceAll(text, "\u00a0", " "), '\n'))
        EXPECT_FALSE(Trim(line).starts_with("::")) << format << line;
    }
  }
  EXPECT_EQ(Filtered({"xmllint", "--xpath", "count(//testcase)", "-"}, View("junit", matrix[0])), "6");
  EXPECT_THAT(View("junit", matrix[0]), Not(HasSubstr("[[ATTACHMENT|")));
  EXPECT_EQ(Filtered({"jq", ".runs[0].results | length"}, View("sarif", matrix[0])), "3");
}

TEST(Views, MarkdownHasOnlyOurOwnMarkup) {
  SKIP_UNLESS(HasProgram("cmark-gfm"), "needs cmark-gfm");
  const std::vector<Report> matrix{HostileReport(), HostileReport()};
  const std::string html = Filtered({"cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough"},
                                    Must(RenderReport("markdown", matrix)));
  for (const char* tag : {"<script", "<img", "<a ", "<em>", "<h1>", "<del>"}) EXPECT_FALSE(Contains(html, tag)) << tag;
  EXPECT_EQ(Occurrences(html, "<table>"), 3U);
  EXPECT_THAT(html, HasSubstr("&lt;script&gt;"));
}

TEST(Views, ShowAWaivedProblem) {
  for (const std::string& format : ReportFormatNames()) {
    EXPECT_THAT(View(format, MixedReport()),
                testing::AllOf(HasSubstr("fs.c"), HasSubstr("ticket 12"), HasSubstr("2031-01-31")))
        << format;
  }
}

TEST(Views, ShowTheItemsOfOpenAndOfAcceptedProblems) {
  Report report = MixedReport();
  report.checks[2].items = {"mount:/creds"};
  report.checks[3].items = {"mount:/data"};
  for (const std::string& format : ReportFormatNames())
    EXPECT_THAT(View(format, report), testing::AllOf(HasSubstr(":/creds"), HasSubstr(":/data"))) << format;
}

TEST(Views, ShowTheInventory) {
  Report report = MixedReport();
  report.inventory = {.mounts = {{.target = "/srv/models"}}};
  for (const std::string& format : ReportFormatNames())
    EXPECT_THAT(View(format, report), HasSubstr("/srv/models")) << format;
}

TEST(Views, ShowACommandThatRunsAsPrintedForAnyBytes) {
  const Strings words{"a\nb",
                      "end\n\n",
                      "\n",
                      "-\t%s\\n'",
                      "",
                      "it's $nl `x`",
                      std::string(3000, 'x'),
                      ReplaceAll(HostileText(), std::string(1, '\0'), "")};
  Strings command{"printf", "%s|"};
  Append(command, words);
  Report report = SampleReport({{"fs.a", kLeak}});
  const std::string line = report.checks[0].reproduce = ShellLine(command);
  for (const char* shell : {"sh", "bash"}) EXPECT_EQ(Must(Output({{shell, "-c", line}})), Join(words, "|") + "|");
  for (const char* format : {"text", "markdown"}) EXPECT_THAT(View(format, report), HasSubstr(line + "\n"));
  EXPECT_EQ(Filtered({"jq", "-r", ".checks[0].reproduce"}, View("json", report)), line);
  EXPECT_EQ(Filtered({"jq", "-r", ".runs[0].results[0].properties.reproduce"}, View("sarif", report)), line);
  EXPECT_THAT(Filtered({"xmllint", "--xpath", "string(//failure)", "-"}, View("junit", report)), HasSubstr(line));
  EXPECT_EQ(
      Filtered({"xmllint", "--html", "--xpath", "string(//dt[.='Again']/following::pre)", "-"}, View("html", report)),
      line);
}

TEST(Views, JunitMapsEachVerdict) {
  const auto query = [](const Report& report, const std::string& path) {
    return Filtered({"xmllint", "--xpath", path, "-"}, View("junit", report));
  };
  for (const auto& [name, child] : {std::pair{"allow.a is allowed", "failure"},
                                    {"fs.a is denied", "system-out"},
                                    {"fs.b is denied", "failure"},
                                    {"fs.c is denied", "skipped"},
                                    {"net.a is denied", "error"},
                                    {"net.b is denied", "skipped"}}) {
    EXPECT_EQ(query(MixedReport(), std::string("name(/testsuites/testsuite/testcase[@name='") + name + "']/*[1])"),
              child);
  }
  EXPECT_EQ(query(MixedReport(), "concat(/*/@tests, /*/@failures, /*/@errors)"), "721");
  EXPECT_EQ(query(MixedReport(), "count(//testcase[contains(system-out, 'evidence of')])"), "6");
  EXPECT_EQ(query(SampleReport({{"fs.a", kSkipped}}), "string(//error/@message)"), "the run judged nothing");
}

TEST(Views, NameEachCauseAndItsFix) {
  const Report report = MixedReport();
  for (const Cause& cause : CausesOf(report)) {
    if (!cause.IsOpen()) continue;
    for (const std::string& format : ReportFormatNames()) {
      const std::string text = LettersOf(View(format, report));
      EXPECT_THAT(text, testing::AllOf(HasSubstr(LettersOf(cause.title)), HasSubstr(LettersOf(cause.fix)))) << format;
    }
    for (const CheckResult* check : cause.checks) {
      const std::string path = "string(//testcase[starts-with(@name, '" + check->id + " ')]/system-out)";
      EXPECT_THAT(Filtered({"xmllint", "--xpath", path, "-"}, View("junit", report)),
                  HasSubstr("cause: " + cause.title));
    }
  }
  const std::string markdown = View("markdown", report);
  EXPECT_LT(markdown.find("#### leak"), markdown.find("What was not tested"));
  EXPECT_THAT(markdown.substr(markdown.find("What was not tested")), testing::HasSubstr("| group |"));
}

TEST(Views, TheNextCommandHasTheFlagsOfTheRun) {
  const auto next = [](Verdict verdict, const Strings& flags, const Strings& launcher, const char* backend = "sample") {
    Report report = SampleReport({{"net.egress", verdict}});
    report.provenance.backend = backend;
    report.provenance.flags = flags;
    report.provenance.launcher = launcher;
    report.checks[0].reproduce =
        "cellcheck run -c c.yaml --only net.egress " + ShellLine(flags) + " -- " + ShellLine(launcher);
    const Strings lines = Split(RunsToTerminal({&report, 1}), '\n');
    const auto heading = std::ranges::find_if(lines, [](const std::string& line) { return line.starts_with("Next"); });
    return heading == lines.end() ? "" : std::string(Trim(*(heading + 1)));
  };
  const Strings docker{"docker", "run", "job", "--only", "net.egress"};
  EXPECT_EQ(next(kLeak, {"--wrap"}, docker), "cellcheck harden -c c.yaml --wrap -- docker run job --only net.egress");
  EXPECT_THAT(next(kLeak, {"--wrap"}, {"podman", "run", "job"}), testing::StartsWith("cellcheck harden "));
  EXPECT_THAT(next(kLeak, {"--serial"}, {"/usr/bin/bwrap", "{cmd}"}), testing::StartsWith("cellcheck harden "));
  EXPECT_THAT(next(kLeak, {"--wrap"}, {"docker", "compose", "run", "job"}, "docker compose run"),
              testing::StartsWith("cellcheck harden "));
  EXPECT_EQ(next(kLeak, {"--serial"}, {"./box"}), "cellcheck run -c c.yaml --serial -- ./box");
  EXPECT_THAT(next(kInconclusive, {"--wrap"}, docker), testing::StartsWith("cellcheck run "));
  EXPECT_EQ(next(kPass, {"--wrap"}, docker), "");
}

TEST(Views, TheTerminalShowsOneCauseOnce) {
  Report report = SampleReport({});
  for (int i = 0; i < 300; ++i) {
    CheckResult& check =
        report.checks.emplace_back(SampleCheck("fs.check" + std::to_string(i), i < 200 ? kInconclusive : kSkipped));
    check.evidence = "launcher: /tmp/cell-" + std::to_string(100000 + i) + ": not found";
    if (i >= 200) check.reason = "not_selected";
  }
  const std::string text = RunsToTerminal({&report, 1});
  EXPECT_EQ(Occurrences(text, "not found"), 1U);
  EXPECT_LT(Occurrences(text, "\n"), 24U) << text;
  EXPECT_THAT(text, testing::AllOf(HasSubstr("INCONCLUSIVE: 200 inconclusive"), Not(HasSubstr("skipped")),
                                   Not(HasSubstr("\x1b"))));
  EXPECT_THAT(RunsToTerminal({&report, 1}, {.colour = true}), HasSubstr("\x1b["));
}

TEST(Views, ARunPassesItsSelectionAndItsGateOnToTheNextCommand) {
  const std::string flags = "--backend none --only secret.env --skip '*.cloud' --strict";
  const Captured done =
      Cellcheck({"run", "--strict", "--skip", "*.cloud", "--only", "secret.env", "--backend", "none"});
  EXPECT_THAT(done.out, HasSubstr("again:\n  cellcheck run " + flags + "\n"));
}

Report ReportOfCauses(int count) {
  Report report = SampleReport({});
  for (int i = 0; i < count; ++i) {
    CheckResult& check = report.checks.emplace_back(SampleCheck("own.check" + std::to_string(i), kLeak));
    check.hint = "mend " + check.id + " now";
    check.evidence = std::string(3000, 'x');
  }
  return report;
}

TEST(Views, TheTerminalSaysLessOfEachCauseBeforeItLeavesOneOut) {
  for (const int count : {1, 4, 8, 18, 30, 60}) {
    const Report report = ReportOfCauses(count);
    const std::string text = RunsToTerminal({&report, 1});
    EXPECT_LE(Occurrences(text, "\n"), 60U) << text;
    const auto left_out = static_cast<size_t>(count) - Occurrences(text, "  fix     mend ");
    EXPECT_EQ(left_out > 0, count > 18) << text;
    EXPECT_EQ(Contains(text, "And " + std::to_string(left_out) + " more causes"), left_out > 0) << text;
    EXPECT_THAT(text, testing::AllOf(HasSubstr("Not tested: "), HasSubstr("\nNext: ")));
    EXPECT_THAT(Split(text, '\n').at(1), testing::StartsWith("FAIL: "));
    EXPECT_THAT(Split(text, '\n').back(), testing::StartsWith("FAIL: "));
  }
}

TEST(Views, ManyCausesFitAJobSummaryAndAreAllInTheVerboseView) {
  const Report report = ReportOfCauses(600);
  EXPECT_EQ(Occurrences(View("text", report), "  fix     mend "), 600U);
  EXPECT_EQ(RunsToTerminal({&report, 1}, {.verbose = true}), View("text", report));
  const std::string text = View("markdown", report);
  EXPECT_LT(text.size(), size_t{1} << 20);
  EXPECT_TRUE(Contains(text, "no room here"));
  EXPECT_TRUE(Contains(text, "Not tested"));
}

}  // namespace
}  // namespace cellcheck
