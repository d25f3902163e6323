#include <fmt/core.h>

#include <unordered_set>

#include "core/formats/decode.h"
#include "core/formats/json_input.h"
#include "core/os/files.h"
#include "reports/views/json.h"
#include "reports/views/json_fields.h"
#include "reports/views/json_text.h"

namespace cellcheck {
namespace {

void CheckSchemaVersion(const Json& version) {
  if (version == kReportSchemaVersion) return;
  throw BadReport(
      fmt::format("its schema_version is {}, and this cellcheck reads {}", JsonText(version), kReportSchemaVersion));
}

// Takes each check and each run out of the document as soon as it is whole, so that no large tree is built.
class RunCollector {
 public:
  bool Take(const Strings& path, const Json& value) {
    const auto at = [&](std::initializer_list<std::string_view> keys) {
      return std::equal(path.begin(), path.end(), keys.begin(), keys.end());
    };
    if (at({"schema_version"})) CheckSchemaVersion(value);
    if (!value.is_object()) return false;
    if (at({"checks", ""}) || at({"runs", "", "checks", ""})) {
      TakeCheck(value);
    } else if (at({"runs", ""}) || (path.empty() && !value.contains("runs"))) {
      TakeRun(value);
    } else {
      return false;
    }
    return true;
  }

  std::vector<Report> Finish() {
    if (runs_.empty() || !checks_.empty()) throw BadReport("it holds neither one run nor a list of runs");
    return std::move(runs_);
  }

 private:
  void TakeCheck(const Json& json) {
    CheckResult& check = checks_.emplace_back();
    try {
      json.get_to(check);
    } catch (const BadReport& error) {
      throw BadReport(fmt::format("check {} ({}): {}", checks_.size(), check.id, error.what()));
    }
    lists_items_ = lists_items_ || json.contains("items");
    if (!ids_.insert(check.id).second) throw BadReport("the check " + check.id + " is there twice");
  }

  void TakeRun(const Json& json) {
    CheckSchemaVersion(ReportField(json, "schema_version"));
    if (ReportField(json, "checks") != Json::array()) throw BadReport("`checks` is not a list of checks");
    Report& report = json.get_to(runs_.emplace_back());
    const Json& contract = ReportField(json["provenance"], "contract");
    if (!contract.is_null()) report.provenance.contract_json = contract.dump(2) + "\n";
    const Provenance& origin = report.provenance;
    if (origin.shard < 1 || origin.shard > origin.shards) throw BadReport("its shard is not one of its shards");
    report.lists_items = std::exchange(lists_items_, false) || checks_.empty();
    report.checks = std::exchange(checks_, {});
    ids_.clear();
  }

  bool lists_items_ = false;
  std::vector<CheckResult> checks_;
  std::unordered_set<std::string> ids_;
  std::vector<Report> runs_;
};

Result<Report> OnlyRun(std::vector<Report> runs) {
  if (runs.size() != 1) return Fail(fmt::format("the report of one run is needed, and this holds {}", runs.size()));
  return std::move(runs[0]);
}

}  // namespace

Result<std::vector<Report>> ParseRuns(std::string_view json) {
  RunCollector collector;
  try {
    const Result<Json> rest =
        ParseJson(json, [&](const Strings& path, const Json& value) { return collector.Take(path, value); });
    if (!rest) return Fail("not a JSON report (written by --json): " + rest.error().message);
    return collector.Finish();
  } catch (const BadReport& error) {
    return Fail(fmt::format("not a report that cellcheck can read: {}", error.what()));
  }
}

Result<std::vector<Report>> ReadRuns(const std::string& path) {
  std::string text = TRY(ReadFile(path));
  if (!text.starts_with("{\n")) text = TRY(DecodeText(text, path));
  return While(path, ParseRuns(text));
}

Result<Report> ParseReport(std::string_view json) { return OnlyRun(TRY(ParseRuns(json))); }

Result<Report> ReadReport(const std::string& path) { return While(path, OnlyRun(TRY(ReadRuns(path)))); }

}  // namespace cellcheck
