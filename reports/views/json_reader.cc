#include <fmt/core.h>

#include <stdexcept>
#include <unordered_set>

#include "core/formats/decode.h"
#include "core/formats/json_input.h"
#include "core/os/files.h"
#include "reports/views/json.h"
#include "reports/views/json_fields.h"
#include "reports/views/json_text.h"

namespace cellcheck {
namespace {

// Thrown inside the parser, and caught around it.
struct BadReport : std::runtime_error {
  using std::runtime_error::runtime_error;
};

constexpr Verdict LastOf(Verdict /*type*/) { return Verdict::kSkipped; }
constexpr Access LastOf(Access /*type*/) { return Access::kDenied; }
constexpr Basis LastOf(Basis /*type*/) { return Basis::kReported; }
constexpr Severity LastOf(Severity /*type*/) { return Severity::kCritical; }
constexpr ControlOutcome LastOf(ControlOutcome /*type*/) { return ControlOutcome::kNotRun; }
constexpr Enforcer LastOf(Enforcer /*type*/) { return Enforcer::kAdapter; }
constexpr Acceptance::By LastOf(Acceptance::By /*type*/) { return Acceptance::By::kBaseline; }

class FieldReader {
 public:
  explicit FieldReader(const Json& object) : object_(object) {}

  template <typename T>
  static void Read(const Json& json, T& value) {
    if constexpr (std::is_enum_v<T>) {
      for (int i = 0; i <= static_cast<int>(LastOf(value)); ++i) {
        value = static_cast<T>(i);
        if (json.is_string() && json.get_ref<const std::string&>() == Name(value)) return;
      }
      throw BadReport("unknown value " + JsonText(json).substr(0, 80));
    } else if constexpr (std::is_same_v<T, int64_t>) {
      if (!json.is_number_integer()) throw BadReport("expected a whole number");
      json.get_to(value);
    } else if constexpr (std::is_constructible_v<Json, T>) {
      json.get_to(value);
    } else {
      FieldReader reader(json);
      VisitFields(value, reader);
    }
  }
  template <typename T>
  static void Read(const Json& json, std::optional<T>& value) {
    if (!json.is_null()) Read(json, value.emplace());
  }
  template <typename T>
  static void Read(const Json& json, std::vector<T>& values) {
    if (!json.is_array()) throw BadReport("expected a list");
    for (const Json& item : json) Read(item, values.emplace_back());
  }
  static void Read(const Json& json, std::map<std::string, Acceptance>& items) {
    if (!json.is_array()) throw BadReport("expected a list");
    for (const Json& entry : json) Read(entry, items[FieldReader(entry).At("item").get<std::string>()]);
  }

  template <typename T>
  void operator()(const char* key, T& value) {
    const Json& json = At(key);
    try {
      Read(json, value);
    } catch (const Json::exception&) {
      throw BadReport(fmt::format("{}: a value of the wrong type", key));
    } catch (const BadReport& error) {
      throw BadReport(fmt::format("{}: {}", key, error.what()));
    }
  }
  template <typename T>
  void Added(const char* key, T& value) {
    if (object_.contains(key)) (*this)(key, value);
  }
  void OrUnknown(const char* key, std::optional<Access>& access) {
    if (At(key) != "unknown") (*this)(key, access);
  }
  void Embedded(const char* key, std::string& text) const {
    if (!At(key).is_null()) text = At(key).dump(2) + "\n";
  }

  const Json& At(const char* key) const {
    if (!object_.contains(key)) throw BadReport(fmt::format("`{}` is missing", key));
    return object_[key];
  }

 private:
  const Json& object_;
};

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
      FieldReader::Read(json, check);
    } catch (const BadReport& error) {
      throw BadReport(fmt::format("check {} ({}): {}", checks_.size(), check.id, error.what()));
    }
    lists_items_ = lists_items_ || json.contains("items");
    if (!ids_.insert(check.id).second) throw BadReport("the check " + check.id + " is there twice");
  }

  void TakeRun(const Json& json) {
    const FieldReader fields(json);
    CheckSchemaVersion(fields.At("schema_version"));
    if (fields.At("checks") != Json::array()) throw BadReport("`checks` is not a list of checks");
    Report& report = runs_.emplace_back();
    FieldReader::Read(json, report);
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
