#include <fmt/core.h>

#include <array>
#include <cctype>
#include <set>

#include "core/formats/digest.h"
#include "core/model/coverage.h"
#include "core/os/path.h"
#include "reports/views/formats.h"
#include "reports/views/json_text.h"
#include "reports/views/summary.h"

namespace cellcheck {
namespace {

// In a SARIF message, brackets make links and braces make placeholders.
Json SarifMessage(std::string_view bytes) {
  const std::string text =
      ReplaceEach(Printable(bytes), {{"\\", "\\\\"}, {"[", "\\["}, {"]", "\\]"}, {"{", "{{"}, {"}", "}}"}});
  return {{"text", text}};
}

std::string UriOfFile(const std::string& path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const unsigned char byte : NormalizePath(path)) {
    const bool plain =
        std::isalnum(byte) != 0 || std::string_view("/-._~").find(static_cast<char>(byte)) != std::string_view::npos;
    uri += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

Json SarifResult(const Provenance& run, const std::string& rule, const std::string& subject,
                 const std::string& clause) {
  Json location;
  location["physicalLocation"]["artifactLocation"]["uri"] = UriOfFile(run.contract_file);
  location["physicalLocation"]["region"]["startLine"] = std::max(1, LineOfClause(run, clause));
  Json result{{"ruleId", rule}, {"level", "error"}, {"locations", Json::array({location})}};
  // Many problems share one line, so the line cannot tell them apart.
  result["partialFingerprints"]["cellcheck/v1"] = Sha256(run.backend + "\n" + rule + "\n" + subject);
  return result;
}

Json SarifProblem(const Provenance& run, const CheckResult& check) {
  // The items are in the fingerprint, so that an alert that was dismissed does not hide a new one.
  Json result = SarifResult(run, check.id, Join(check.items, "\n"), check.clause);
  if (check.verdict == Verdict::kInconclusive) result["level"] = "warning";
  Strings lines{fmt::format("{}: {} on {} {}.", Name(check.verdict), check.id, run.backend, MeaningOf(check.verdict)),
                check.evidence};
  if (!check.items.empty()) lines.push_back("Found: " + ItemsOf(check));
  if (!check.hint.empty()) lines.push_back("Fix: " + check.hint);
  result["message"] = SarifMessage(Join(lines, "\n"));
  if (check.accepted) {
    const Json suppression{
        {"kind", "external"}, {"status", "accepted"}, {"justification", AcceptanceText(*check.accepted)}};
    result["suppressions"] = Json::array({suppression});
  }
  result["properties"] = {{"verdict", Name(check.verdict)},
                          {"reason", check.reason},
                          {"clause", check.clause},
                          {"items", check.items},
                          {"reproduce", check.reproduce}};
  return result;
}

Json SarifRule(const CheckResult& check) {
  // The scores that code scanning shows as low, medium, high and critical.
  constexpr std::array kScores{"2.0", "5.5", "8.0", "9.5"};
  Json rule{{"id", check.id}, {"shortDescription", SarifMessage(check.threat.empty() ? check.id : check.threat)}};
  if (!check.hint.empty()) rule["help"] = SarifMessage(check.hint);
  if (check.expected == Access::kDenied) {
    rule["properties"] = {{"tags", Json::array({"security"})},
                          {"security-severity", kScores.at(static_cast<size_t>(check.severity))}};
  }
  return rule;
}

void AppendSarifItem(std::string& list, Json item) {
  list += list.ends_with('[') ? "\n" : ",\n";
  list += JsonText(std::move(item));
}

// With --strict an untested clause fails the job, so it needs an alert too.
std::vector<GateFailure> SarifGateFailures(const Report& run) {
  std::vector<GateFailure> failures = run.gate_failures;
  if (!run.strict) return failures;
  for (const ClauseCoverage& clause : CoverageOf(run)) {
    Strings advice;
    for (const CoverageGap& gap : clause.gaps) Append(advice, {gap.reason, gap.hint});
    if (!advice.empty()) failures.push_back({"not_fully_tested", clause.clause, clause.clause, Join(advice, " ")});
  }
  return failures;
}

// Rules and results are added as text, so that only one of them is a tree at any time.
void AppendSarifRun(std::string& text, const Report& run, const std::string& label) {
  const Provenance& origin = run.provenance;
  const RunVerdict verdict(run);
  const std::vector<GateFailure> failures = SarifGateFailures(run);
  Json invocation{{"executionSuccessful", !JudgedNothing(run)},
                  {"exitCode", verdict.status},
                  {"exitCodeDescription", std::string(verdict.Word()) + verdict.Caveat()}};
  for (const std::string& notice : verdict.notices) {
    invocation["toolExecutionNotifications"].push_back({{"level", "warning"}, {"message", SarifMessage(notice)}});
  }
  for (const std::string& note : run.notes) {
    invocation["toolExecutionNotifications"].push_back({{"level", "note"}, {"message", SarifMessage(note)}});
  }
  if (run.inventory) invocation["properties"]["inventory"] = InventoryText(*run.inventory);
  const std::string shard = origin.shards > 1 ? fmt::format("shard {}/", origin.shard) : "";
  text += fmt::format(
      R"({{"automationDetails":{{"id":{}}},"invocations":[{}],"tool":{{"driver":{{"name":"cellcheck","version":{},"rules":[)",
      JsonText("cellcheck/" + label + "/" + shard), JsonText(std::move(invocation)),
      JsonText(origin.cellcheck_version));
  for (const CheckResult& check : run.checks) {
    if (check.IsProblem()) AppendSarifItem(text, SarifRule(check));
  }
  std::set<std::string> gate_rules;
  for (const GateFailure& failure : failures) {
    if (gate_rules.insert(failure.reason).second) AppendSarifItem(text, {{"id", "gate." + failure.reason}});
  }
  text += "]}},\n\"results\":[";
  for (const CheckResult& check : run.checks) {
    if (check.IsProblem()) AppendSarifItem(text, SarifProblem(origin, check));
  }
  for (const GateFailure& failure : failures) {
    Json result = SarifResult(origin, "gate." + failure.reason, failure.subject, failure.clause);
    result["message"] = SarifMessage(failure.subject + ": " + failure.message);
    AppendSarifItem(text, std::move(result));
  }
  text += "]}";
}

}  // namespace

std::string RunsToSarif(Runs runs) {
  const Strings labels = RunLabels(runs);
  std::string text = R"({"$schema":"https://json.schemastore.org/sarif-2.1.0.json","version":"2.1.0","runs":[)";
  for (size_t i = 0; i < runs.size(); ++i) {
    text += i == 0 ? "\n" : ",\n";
    AppendSarifRun(text, runs[i], labels[i]);
  }
  text += "]}\n";
  return text;
}

}  // namespace cellcheck
