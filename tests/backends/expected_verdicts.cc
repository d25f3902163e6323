#include "tests/backends/expected_verdicts.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/os/environment.h"
#include "core/os/files.h"

namespace cellcheck {
namespace {

std::string ExpectedFile(const std::string& name) { return SourcePath("tests/backends/expected/" + name + ".tsv"); }

std::string ExpectedTable(const std::string& name) { return Must(ReadFile(ExpectedFile(name))); }

struct ExpectedRow {
  std::string glob;
  // Several where the verdict depends on the machine, as "pass|inconclusive".
  Strings verdicts;
  bool matched = false;
};

// A line is `[SECTION]`, or: globs, verdict, kind, reason.
std::map<std::string, std::vector<ExpectedRow>> ReadExpected(const std::string& table) {
  std::map<std::string, std::vector<ExpectedRow>> sections;
  std::vector<ExpectedRow>* rows = nullptr;
  for (const std::string& line : Split(table, '\n')) {
    if (line.starts_with('#')) continue;
    if (line.starts_with('[')) {
      rows = &sections[line.substr(1, line.size() - 2)];
      continue;
    }
    const Strings fields = Split(line, '\t');
    if (rows == nullptr || fields.size() != 4 || !Has({"nature", "bug", "by design"}, fields[2])) {
      throw std::runtime_error("expected globs, a verdict, nature|bug|by design, and a reason: " + line);
    }
    for (const std::string& glob : Split(fields[0], ' ')) rows->push_back({glob, Split(fields[1], '|')});
  }
  return sections;
}

// A busy machine slows the control too, and then the check rightly declines to judge.
bool LostToLoad(const CheckResult& check) {
  return check.id.starts_with("limit.cpu") && check.verdict == Verdict::kInconclusive && check.reason == "machine_busy";
}

std::string VerdictInTable(const CheckResult& check) {
  return std::string(Name(check.verdict)) + (check.verdict == Verdict::kSkipped ? ":" + check.reason : "");
}

// What the contract does not ask is the same on every backend, so only a section that lists any such check lists all.
bool NeedsNoRow(const std::vector<ExpectedRow>& rows, const CheckResult& check) {
  const auto lists_it = [&](const ExpectedRow& row) { return Has(row.verdicts, VerdictInTable(check)); };
  return check.IsLeftOut() || (check.reason == "not_in_contract" && std::none_of(rows.begin(), rows.end(), lists_it));
}

// A skip may have a row of its own below a glob that covers its siblings.
ExpectedRow* RowOfCheck(std::vector<ExpectedRow>& rows, const CheckResult& check) {
  const auto row = std::find_if(rows.begin(), rows.end(), [&](const ExpectedRow& listed) {
    return GlobMatches(listed.glob, check.id) &&
           (check.verdict != Verdict::kSkipped || Has(listed.verdicts, VerdictInTable(check)));
  });
  return row == rows.end() ? nullptr : &*row;
}

// The evidence is left out, as it differs from run to run.
std::string RowsForUnlistedSkips(std::vector<ExpectedRow> rows, const std::vector<ExpectedRow>& before,
                                 const Report& report) {
  std::map<std::pair<std::string, std::string>, Strings> ids_by_kind;
  for (const CheckResult& check : report.checks) {
    if (check.verdict == Verdict::kSkipped && !NeedsNoRow(before, check) && RowOfCheck(rows, check) == nullptr)
      ids_by_kind[{VerdictInTable(check), check.Group()}].push_back(check.id);
  }
  std::string text;
  for (const auto& [kind, ids] : ids_by_kind)
    text += Join(ids, " ") + "\t" + kind.first + "\tnature\tRecorded from a run.\n";
  return text;
}

// A row with a choice of verdicts was written by a reviewer.
bool IsRowOfSkipsAlone(const std::string& line) {
  const Strings fields = Split(line, '\t');
  return fields.size() > 1 && fields[1].starts_with("skipped:") && !Contains(fields[1], "|");
}

}  // namespace

Strings DifferencesFromTable(const std::string& table, const std::string& section, const Report& report) {
  std::vector<ExpectedRow> rows = ReadExpected(table).at(section);
  Strings differences;
  for (const CheckResult& check : report.checks) {
    if (NeedsNoRow(rows, check)) continue;
    ExpectedRow* const row = RowOfCheck(rows, check);
    const Strings expected = row == nullptr ? Strings{"pass"} : row->verdicts;
    if (row != nullptr) row->matched = true;
    if (Has(expected, VerdictInTable(check)) || LostToLoad(check)) continue;
    differences.push_back(fmt::format("{} is {} ({}), not {}: {}", check.id, Name(check.verdict), check.reason,
                                      Join(expected, " or "), check.evidence));
  }
  for (const ExpectedRow& row : rows) {
    if (!row.matched) differences.push_back(row.glob + " matches no check that is " + Join(row.verdicts, " or "));
  }
  return differences;
}

std::string TableWithSkipsOf(const std::string& table, const std::string& section, const Report& report) {
  std::string head;
  std::string tail;
  bool inside = false;
  bool past = false;
  for (const std::string& line : Split(table, '\n')) {
    if (line.starts_with('[')) {
      past = past || inside;
      inside = line == "[" + section + "]";
    }
    if (!inside || !IsRowOfSkipsAlone(line)) (past ? tail : head) += line + "\n";
  }
  return head + RowsForUnlistedSkips(ReadExpected(head).at(section), ReadExpected(table).at(section), report) + tail;
}

Strings DifferencesFromExpected(const std::string& name, const std::string& section, const RunOutcome& run) {
  if (GetVariable("CELLCHECK_WRITE_SKIPS"))
    Must(WriteFileAtomically(ExpectedFile(name), TableWithSkipsOf(ExpectedTable(name), section, run.report)));
  return DifferencesFromTable(ExpectedTable(name), section, run.report);
}

Strings ExpectedSections(const std::string& name) {
  Strings sections;
  for (const auto& [section, rows] : ReadExpected(ExpectedTable(name))) sections.push_back(section);
  return sections;
}

Strings ExpectedArguments(const std::string& name) {
  for (const std::string& line : Split(ExpectedTable(name), '\n')) {
    if (line.starts_with("# arguments:")) return Split(line.substr(line.find(':') + 1), ' ');
  }
  return {};
}

std::string BackendContract(const std::string& contract) {
  return SourcePath("tests/backends/contracts/" + contract + ".yaml");
}

}  // namespace cellcheck
