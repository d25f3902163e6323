#include <fmt/core.h>

#include <array>
#include <cctype>
#include <map>
#include <set>

#include "core/formats/digest.h"
#include "core/model/coverage.h"
#include "reports/views/formats.h"
#include "reports/views/json_text.h"
#include "reports/views/repository.h"
#include "reports/views/shown_causes.h"

namespace cellcheck {
namespace {

constexpr size_t kMostInSarifMessage = 30;

// In a SARIF message, brackets make links and braces make placeholders.
Json SarifMessage(std::string_view bytes) {
  const std::string text =
      ReplaceEach(Printable(bytes), {{"\\", "\\\\"}, {"[", "\\["}, {"]", "\\]"}, {"{", "{{"}, {"}", "}}"}});
  return {{"text", text}};
}

std::string UriOfFile(const std::string& path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const unsigned char byte : path) {
    const bool plain =
        std::isalnum(byte) != 0 || std::string_view("/-._~").find(static_cast<char>(byte)) != std::string_view::npos;
    uri += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return uri;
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

// Code scanning ignores `suppressions`, so what is accepted is a notification and not a result.
Json SarifInvocation(const Report& run, const std::string& label, const ShownCauses& causes) {
  const RunVerdict verdict(run);
  Json invocation{{"executionSuccessful", !JudgedNothing(run)},
                  {"exitCode", verdict.status},
                  {"exitCodeDescription", std::string(verdict.Word()) + verdict.Caveat()},
                  {"properties", {{"run", label}}}};
  const auto notify = [&](const char* level, const std::string& text) {
    invocation["toolExecutionNotifications"].push_back({{"level", level}, {"message", SarifMessage(text)}});
  };
  for (const std::string& notice : verdict.notices) notify("warning", notice);
  for (const ShownCause& cause : causes.All()) {
    for (const CheckGroup& group : cause.Acceptances()) {
      const std::string found = ItemsOf(group.checks);
      notify("note", fmt::format("{}: {}. Checks: {}{}", cause.title, group.name, IdsOf(group.checks, SIZE_MAX),
                                 found.empty() ? "" : ". Found: " + found));
    }
  }
  for (const std::string& note : run.notes) notify("note", note);
  if (run.inventory) invocation["properties"]["inventory"] = InventoryText(*run.inventory);
  return invocation;
}

std::string SarifCauseText(const ShownCause& cause, const std::string& label) {
  Strings lines{fmt::format("{} ({}). Backend: {}.", cause.title, cause.Extent(), label)};
  if (!cause.fix.empty()) lines.push_back("Fix: " + AsSentence(cause.fix));
  if (!Contains(cause.fix, cause.snippet)) lines.push_back(cause.snippet);
  lines.push_back(fmt::format("Seen by {}: {}", cause.Lead().id, cause.Lead().evidence));
  if (const std::string found = ItemsOf(cause.open, kMostInSarifMessage); !found.empty())
    lines.push_back("Found: " + found);
  if (cause.open.size() > 1) lines.push_back("Checks: " + IdsOf(cause.open, kMostInSarifMessage));
  return Join(lines, "\n");
}

// All runs of a matrix are one SARIF run with no `automationDetails`. Only then does the upload's category apply, and
// keep the files of different CI jobs apart.
class SarifLog {
 public:
  void Add(const Report& run, const std::string& label) {
    const ShownCauses causes(run);
    const Origin origin{run.provenance, label, AlertFileOf(run.provenance)};
    for (const ShownCause* cause : causes.Open()) AddCause(origin, *cause);
    for (const GateFailure& failure : SarifGateFailures(run)) {
      const std::string rule = "gate." + failure.reason;
      rules_.emplace(rule, Rule{"The gate failed: " + failure.reason, "", std::nullopt});
      AddResult(origin, rule, failure.subject, failure.clause)["message"] =
          SarifMessage(fmt::format("{}: {} Backend: {}.", failure.subject, failure.message, label));
    }
    invocations_.push_back(SarifInvocation(run, label, causes));
    version_ = run.provenance.cellcheck_version;
  }

  std::string Finish() {
    Json driver{{"name", "cellcheck"}, {"version", version_}, {"rules", Json::array()}};
    for (const auto& [id, rule] : rules_) driver["rules"].push_back(RuleJson(id, rule));
    Json run{{"tool", {{"driver", std::move(driver)}}},
             {"results", std::move(results_)},
             {"invocations", std::move(invocations_)}};
    Json log{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"}, {"version", "2.1.0"}};
    log["runs"].push_back(std::move(run));
    return JsonText(std::move(log)) + "\n";
  }

 private:
  struct Origin {
    const Provenance& run;
    std::string label;
    AlertFile file;
  };
  struct Rule {
    std::string title;
    std::string fix;
    // Of the worst leak.
    std::optional<Severity> severity;
  };

  static Json RuleJson(const std::string& id, const Rule& rule) {
    // The scores that code scanning shows as low, medium, high and critical.
    constexpr std::array kScores{"2.0", "5.5", "8.0", "9.5"};
    Json json{{"id", id}, {"shortDescription", SarifMessage(rule.title.empty() ? id : rule.title)}};
    if (!rule.fix.empty()) json["help"] = SarifMessage(AsSentence(rule.fix));
    if (rule.severity) {
      json["properties"] = {{"tags", Json::array({"security"})},
                            {"security-severity", kScores.at(static_cast<size_t>(*rule.severity))}};
    }
    return json;
  }

  Json& AddResult(const Origin& origin, const std::string& rule, const std::string& subject,
                  const std::string& clause) {
    Json result{{"ruleId", rule}, {"level", "error"}, {"provenance", {{"invocationIndex", invocations_.size()}}}};
    if (!origin.file.path.empty()) {
      Json& place = result["locations"][0]["physicalLocation"];
      place["artifactLocation"]["uri"] = UriOfFile(origin.file.path);
      place["region"]["startLine"] = std::max(1, origin.file.is_contract ? LineOfClause(origin.run, clause) : 0);
    }
    // GitHub reads only the second key. Left to itself it hashes the line, which many alerts share.
    const std::string fingerprint = Sha256(origin.label + "\n" + rule + "\n" + subject);
    result["partialFingerprints"] = {{"cellcheck/v2", fingerprint}, {"primaryLocationLineHash", fingerprint}};
    return results_.emplace_back(std::move(result));
  }

  void AddCause(const Origin& origin, const ShownCause& cause) {
    Rule& rule = rules_.emplace(cause.id, Rule{cause.title, cause.fix, std::nullopt}).first->second;
    if (cause.verdict == Verdict::kLeak) rule.severity = std::max(rule.severity, std::optional(cause.severity));
    // The items are in the fingerprint, so that an alert that was dismissed does not hide a new one.
    std::set<std::string> items;
    for (const CheckResult* check : cause.open) items.insert(check->items.begin(), check->items.end());
    Json& result = AddResult(origin, cause.id, Join({items.begin(), items.end()}, "\n"), cause.Lead().clause);
    if (cause.verdict == Verdict::kInconclusive) result["level"] = "warning";
    result["message"] = SarifMessage(SarifCauseText(cause, origin.label));
    result["properties"] = {{"verdict", Name(cause.verdict)},
                            {"severity", Name(cause.severity)},
                            {"clause", cause.Lead().clause},
                            {"checks", MapEach(cause.open, &CheckResult::id)},
                            {"items", items},
                            {"reproduce", cause.Lead().reproduce}};
  }

  std::map<std::string, Rule> rules_;
  Json results_ = Json::array();
  Json invocations_ = Json::array();
  std::string version_;
};

}  // namespace

std::string RunsToSarif(Runs runs) {
  // A Pod's alerts must stay the same when it lands on another node.
  const Strings labels = runs.size() == 1 ? Strings{runs[0].provenance.backend} : RunLabels(runs);
  SarifLog log;
  for (size_t i = 0; i < runs.size(); ++i) log.Add(runs[i], labels[i]);
  return log.Finish();
}

}  // namespace cellcheck
