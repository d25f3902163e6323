#include "core/model/coverage.h"
#include "reports/causes/causes.h"
#include "reports/views/json.h"
#include "reports/views/json_fields.h"
#include "reports/views/json_text.h"
#include "reports/views/summary.h"

namespace cellcheck {
namespace {

Json CoverageJson(const Report& report) {
  Json list = Json::array();
  for (const ClauseCoverage& clause : CoverageOf(report)) {
    Json entry{{"clause", clause.clause}, {"tested", Name(clause.tested)}};
    Strings reasons;
    Strings hints;
    for (const CoverageGap& gap : clause.gaps) {
      reasons.push_back(gap.reason);
      hints.push_back(gap.hint);
    }
    if (!reasons.empty()) entry.update({{"reason", Join(reasons, " ")}, {"hint", Join(hints, " ")}});
    list.push_back(std::move(entry));
  }
  return list;
}

Json CausesJson(const Report& report) {
  Json list = Json::array();
  for (const Cause& cause : CausesOf(report)) {
    list.push_back({{"id", cause.id},
                    {"title", cause.title},
                    {"severity", cause.severity},
                    {"fix", cause.fix},
                    {"snippet", cause.snippet},
                    {"checks", MapEach(cause.checks, &CheckResult::id)}});
  }
  return list;
}

// The checks are added one by one, so that only one of them is a tree at any time.
void AppendRunJson(std::string& text, const Report& report, int depth) {
  const std::string margin = "\n" + std::string(2 * static_cast<size_t>(depth), ' ');
  const Tally tally(report);
  Json head{{"schema_version", kReportSchemaVersion}, {"exit_status", ExitStatusOf(report)}};
  for (const Verdict verdict : kVerdicts) head["summary"][std::string(Name(verdict))] = tally.Count(verdict);
  head["causes"] = CausesJson(report);
  head["coverage"] = CoverageJson(report);
  to_json(head, report);
  Json contract = Json::parse(report.provenance.contract_json, nullptr, false);
  head["provenance"]["contract"] = contract.is_object() ? std::move(contract) : Json();
  text += JsonText(std::move(head), depth);
  text.resize(text.rfind('\n'));
  text += "," + margin + "  \"checks\": [";
  for (const CheckResult& check : report.checks) {
    text += (&check == report.checks.data() ? "" : ",") + margin + "    ";
    Json fields = check;
    if (!check.observed) fields["observed"] = "unknown";
    // An empty list would claim that nothing was found.
    if (!report.lists_items) fields.erase("items");
    text += JsonText(std::move(fields), depth + 2);
  }
  text += margin + "  ]" + margin + "}";
}

}  // namespace

std::string ReportToJson(const Report& report) { return RunsToJson({&report, 1}); }

std::string InventoryToJson(const Inventory& inventory) {
  Json json{{"schema_version", kReportSchemaVersion}};
  to_json(json, inventory);
  return JsonText(std::move(json), 0) + "\n";
}

std::string RunsToJson(Runs runs) {
  std::string text;
  if (runs.size() == 1) {
    AppendRunJson(text, runs[0], 0);
  } else {
    text = "{\n  \"schema_version\": " + std::to_string(kReportSchemaVersion) +
           ",\n  \"exit_status\": " + std::to_string(ExitStatusOf(runs)) + ",\n  \"runs\": [";
    for (const Report& run : runs) {
      text += &run == runs.data() ? "\n    " : ",\n    ";
      AppendRunJson(text, run, 2);
    }
    text += "\n  ]\n}";
  }
  text += '\n';
  return text;
}

}  // namespace cellcheck
