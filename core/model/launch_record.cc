#include "core/model/launch_record.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/formats/json_input.h"
#include "core/formats/json_mapping.h"

namespace cellcheck {
namespace {

using RecordJson = nlohmann::ordered_json;

std::string CanonicalLimit(std::string limit) {
  static const std::map<std::string, std::string> by_key{{"cpu_millis", "cpu"},
                                                         {"memory_mb", "memory"},
                                                         {"process_limit", "processes"},
                                                         {"disk_mb", "disk"},
                                                         {"wall_time_seconds", "wall_time"},
                                                         {"output_bytes", "output"}};
  for (const std::string_view prefix : {"resources.", "limit."}) {
    if (limit.starts_with(prefix)) limit.erase(0, prefix.size());
  }
  const auto found = by_key.find(limit);
  return found == by_key.end() ? limit : found->second;
}

// Null is the same as absent.
Status ReadRecordField(const RecordJson& object, const std::string& key, auto& target) {
  if (!object.contains(key) || object[key].is_null()) return {};
  try {
    target = object[key].get<std::remove_reference_t<decltype(target)>>();
  } catch (const RecordJson::exception&) {
    return Fail("its `" + key + "` has the wrong type");
  }
  return {};
}
#define CELLCHECK_RECORD_FIELD(name) TRY(ReadRecordField(object, #name, record.name));

}  // namespace

Result<LaunchRecord> ParseLaunchRecord(std::string_view json) {
  constexpr double kLargest = 9e18;
  const RecordJson object = TRY(While("it is not a JSON object", ParseJson(json)));
  if (!object.is_object()) return Fail("it is not a JSON object");
  LaunchRecord record;
  std::optional<double> exit_code;
  double attempts = 1;
  std::map<std::string, RecordJson> usage;
  RecordJson::array_t denials;
  NLOHMANN_JSON_PASTE(CELLCHECK_RECORD_FIELD, run_id, timed_out, truncated, limit, failure_class, image_digest, tail,
                      message);
  TRY(ReadRecordField(object, "exit_code", exit_code));
  TRY(ReadRecordField(object, "usage", usage));
  TRY(ReadRecordField(object, "denials", denials));
  TRY(ReadRecordField(object, "attempts", attempts));
  // Launchers may use these names for something of their own, so another type is no error.
  IgnoreFailure(ReadRecordField(object, "conflicts", record.conflicts));
  IgnoreFailure(ReadRecordField(object, "withheld", record.withheld));
  IgnoreFailure(ReadRecordField(object, "saved_to", record.saved_to));
  if (exit_code) record.exit_code = static_cast<int>(std::clamp(*exit_code, -1e9, 1e9));
  record.attempts = static_cast<int>(std::clamp(attempts, 0.0, 1e9));
  record.limit = CanonicalLimit(record.limit);
  for (const auto& [name, value] : usage) {
    if (value.is_number()) record.usage[name] = std::llround(std::clamp(value.get<double>(), -kLargest, kLargest));
  }
  for (const RecordJson& denial : denials)
    record.denials.push_back(denial.is_string() ? denial.get<std::string>() : denial.dump());
  return record;
}

std::string LaunchRecordToJson(const LaunchRecord& record) {
  RecordJson object{{"schema_version", kLaunchRecordVersion}};
#define CELLCHECK_RECORD_KEY(name) object[#name] = record.name;
  NLOHMANN_JSON_PASTE(CELLCHECK_RECORD_KEY, run_id, exit_code, timed_out, truncated, limit, usage, denials,
                      failure_class, image_digest, tail, message, attempts, conflicts, withheld, saved_to);
  for (const auto& [key, value] : object.items()) {
    if (key != "run_id" && value == RecordJson("")) value = nullptr;
  }
  return object.dump(2, ' ', false, RecordJson::error_handler_t::replace) + "\n";
}

}  // namespace cellcheck
