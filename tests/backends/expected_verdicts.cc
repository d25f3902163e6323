#include "tests/backends/expected_verdicts.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/files.h"

namespace cellcheck {
namespace {

Strings ExpectedLines(const std::string& name) {
  return Split(Must(ReadFile(SourcePath("tests/backends/expected/" + name + ".tsv"))), '\n');
}

struct ExpectedRow {
  std::string glob;
  // Several where the verdict depends on the machine, as "pass|inconclusive".
  Strings verdicts;
  bool matched = false;
};

// A line is `[SECTION]`, or: globs, verdict, kind, reason.
std::map<std::string, std::vector<ExpectedRow>> ReadExpected(const std::string& name) {
  std::map<std::string, std::vector<ExpectedRow>> sections;
  std::vector<ExpectedRow>* rows = nullptr;
  for (const std::string& line : ExpectedLines(name)) {
    if (line.starts_with('#')) continue;
    if (line.starts_with('[')) {
      rows = &sections[line.substr(1, line.size() - 2)];
      continue;
    }
    const Strings fields = Split(line, '\t');
    if (rows == nullptr || fields.size() != 4 || !Has({"nature", "bug", "by design"}, fields[2])) {
      throw std::runtime_error(name + ".tsv: expected globs, a verdict, nature|bug|by design, and a reason: " + line);
    }
    for (const std::string& glob : Split(fields[0], ' ')) rows->push_back({glob, Split(fields[1], '|')});
  }
  return sections;
}

// A busy machine slows the control too, and then the check rightly declines to judge.
bool LostToLoad(const CheckResult& check) {
  return check.id.starts_with("limit.cpu") && check.verdict == Verdict::kInconclusive && check.reason == "machine_busy";
}

}  // namespace

Strings DifferencesFromExpected(const std::string& name, const std::string& section, const RunOutcome& run) {
  std::vector<ExpectedRow> rows = ReadExpected(name).at(section);
  Strings differences;
  for (const CheckResult& check : run.report.checks) {
    if (check.verdict == Verdict::kSkipped) continue;
    const auto row = std::find_if(rows.begin(), rows.end(),
                                  [&](const ExpectedRow& listed) { return GlobMatches(listed.glob, check.id); });
    const Strings expected = row == rows.end() ? Strings{"pass"} : row->verdicts;
    if (row != rows.end()) row->matched = true;
    if (Has(expected, Name(check.verdict)) || LostToLoad(check)) continue;
    differences.push_back(fmt::format("{} is {} ({}), not {}: {}", check.id, Name(check.verdict), check.reason,
                                      Join(expected, " or "), check.evidence));
  }
  for (const ExpectedRow& row : rows) {
    if (!row.matched) differences.push_back(row.glob + " matches no judged check");
  }
  return differences;
}

Strings ExpectedSections(const std::string& name) {
  Strings sections;
  for (const auto& [section, rows] : ReadExpected(name)) sections.push_back(section);
  return sections;
}

Strings ExpectedArguments(const std::string& name) {
  for (const std::string& line : ExpectedLines(name)) {
    if (line.starts_with("# arguments:")) return Split(line.substr(line.find(':') + 1), ' ');
  }
  return {};
}

std::string BackendContract(const std::string& contract) {
  return SourcePath("tests/backends/contracts/" + contract + ".yaml");
}

}  // namespace cellcheck
