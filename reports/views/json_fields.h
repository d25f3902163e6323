// The fields of the JSON report, listed once for its writer and its reader.
#pragma once

#include <stdexcept>

#include "core/formats/json_mapping.h"
#include "core/model/report.h"
#include "reports/views/json_text.h"

namespace cellcheck {

// Thrown inside the parser, and caught around it.
struct BadReport : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline const Json& ReportField(const Json& object, const std::string& key) {
  if (!object.contains(key)) throw BadReport("`" + key + "` is missing");
  return object[key];
}

// nlohmann's errors do not name the key, and it would round a fraction.
template <typename T>
void ReadReportField(const Json& object, const std::string& key, T& value) {
  // Reports that earlier versions stored lack these.
  static const Strings kLater{"items",    "accepted_items", "strict", "inventory",
                              "untested", "baseline",       "folder", "pod"};
  if (!object.contains(key) && Has(kLater, key)) return;
  const Json& json = ReportField(object, key);
  if (key == "observed" && json == "unknown") return;
  try {
    if (std::is_same_v<T, int64_t> && !json.is_number_integer()) throw BadReport("expected a whole number");
    if (requires { value.emplace_back(); } && !json.is_array()) throw BadReport("expected a list");
    json.get_to(value);
  } catch (const Json::exception&) {
    throw BadReport(key + ": a value of the wrong type");
  } catch (const BadReport& error) {
    throw BadReport(key + ": " + error.what());
  }
}
#define CELLCHECK_REPORT_FIELD(name) ReadReportField(nlohmann_json_j, #name, nlohmann_json_t.name);

// NLOHMANN_JSON_SERIALIZE_ENUM would read an unknown word as the first value, which for a verdict is "pass".
#define CELLCHECK_REPORT_ENUM(Enum, last)                                                           \
  inline void to_json(Json& json, Enum value) { json = Name(value); }                               \
  inline void from_json(const Json& json, Enum& value) { /* NOLINT(bugprone-macro-parentheses) */   \
    for (value = {}; json != Name(value); value = static_cast<Enum>(static_cast<int>(value) + 1)) { \
      if (value == Enum::last) throw BadReport("unknown value " + JsonText(json).substr(0, 80));    \
    }                                                                                               \
  }
CELLCHECK_REPORT_ENUM(Verdict, kSkipped)
CELLCHECK_REPORT_ENUM(Access, kDenied)
CELLCHECK_REPORT_ENUM(Basis, kReported)
CELLCHECK_REPORT_ENUM(Severity, kCritical)
CELLCHECK_REPORT_ENUM(ControlOutcome, kNotRun)
CELLCHECK_REPORT_ENUM(Enforcer, kAdapter)
CELLCHECK_REPORT_ENUM(Acceptance::By, kBaseline)

CELLCHECK_JSON_FIELDS(Acceptance, CELLCHECK_REPORT_FIELD, by, reason, expires)

// Accepted items are a list, so that their untrusted names are values and not keys.
// NOLINTBEGIN(readability-identifier-naming)
inline void to_json(Json& list, const std::map<std::string, Acceptance>& items) {
  list = Json::array();
  for (const auto& [item, accepted] : items) to_json(list.emplace_back(Json{{"item", item}}), accepted);
}
inline void from_json(const Json& list, std::map<std::string, Acceptance>& items) {
  if (!list.is_array()) throw BadReport("expected a list");
  for (const Json& entry : list) entry.get_to(items[ReportField(entry, "item").get<std::string>()]);
}
// NOLINTEND(readability-identifier-naming)

// The inventory lists its fields once, for the wire and for JSON.
// NOLINTBEGIN(readability-identifier-naming)
inline void to_json(Json& json, const OptionalText& text) { json = text ? Json(std::string(text)) : Json(); }
inline void from_json(const Json& json, OptionalText& text) { text = json.is_null() ? "" : json.get<std::string>(); }
template <fields::Nested Struct>
void to_json(Json& json, Struct value) {
  fields::ForEach(value, [&](const std::string& key, const auto& member) { json[key] = member; });
}
template <fields::Nested Struct>
void from_json(const Json& json, Struct& value) {
  fields::ForEach(value, [&](const std::string& key, auto& member) { ReadReportField(json, key, member); });
}
// NOLINTEND(readability-identifier-naming)

CELLCHECK_JSON_FIELDS(GateFailure, CELLCHECK_REPORT_FIELD, reason, subject, clause, message)
CELLCHECK_JSON_FIELDS(UntestedPart, CELLCHECK_REPORT_FIELD, clause, reason, hint)
CELLCHECK_JSON_FIELDS(BaselineChanges, CELLCHECK_REPORT_FIELD, started_at, mended, mended_items)
CELLCHECK_JSON_FIELDS(CheckResult, CELLCHECK_REPORT_FIELD, id, expected, observed, verdict, reason, clause, basis,
                      control, enforced_by, evidence, items, hint, duration_ms, severity, threat, references, reproduce,
                      accepted, accepted_items)
CELLCHECK_JSON_FIELDS(PodFacts, CELLCHECK_REPORT_FIELD, context, in_namespace, workload, nodes, selected_for,
                      enforces_policies, fields)
// The writer and the reader handle `contract` themselves, and take the `checks` of a report one at a time.
CELLCHECK_JSON_FIELDS(Provenance, CELLCHECK_REPORT_FIELD, cellcheck_version, started_at, kernel, mode, backend,
                      backend_version, launcher, flags, suite, shard, shards, repeats, contract_digest, image_digest,
                      probe_digest, suite_digest, backend_digest, contract_file, folder, clause_lines, pod)
CELLCHECK_JSON_FIELDS(Report, CELLCHECK_REPORT_FIELD, provenance, cells_launched, duration_ms, notes, gate_failures,
                      untested, baseline, strict, inventory)

}  // namespace cellcheck
