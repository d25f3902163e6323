#include "core/model/launch_record.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/formats/json_input.h"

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
template <typename T, typename Target>
Status ReadRecordField(const RecordJson& object, const char* key, Target& target) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return {};
  try {
    target = found->get<T>();
  } catch (const RecordJson::exception&) {
    return Fail(std::string("its `") + key + "` has the wrong type");
  }
  return {};
}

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
  TRY(ReadRecordField<std::string>(object, "run_id", record.run_id));
  TRY(ReadRecordField<double>(object, "exit_code", exit_code));
  TRY(ReadRecordField<bool>(object, "timed_out", record.timed_out));
  TRY(ReadRecordField<bool>(object, "truncated", record.truncated));
  TRY(ReadRecordField<std::string>(object, "limit", record.limit));
  TRY(ReadRecordField<decltype(usage)>(object, "usage", usage));
  TRY(ReadRecordField<RecordJson::array_t>(object, "denials", denials));
  TRY(ReadRecordField<std::string>(object, "failure_class", record.failure_class));
  TRY(ReadRecordField<std::string>(object, "image_digest", record.image_digest));
  TRY(ReadRecordField<std::string>(object, "tail", record.tail));
  TRY(ReadRecordField<std::string>(object, "message", record.message));
  TRY(ReadRecordField<double>(object, "attempts", attempts));
  // Launchers may use these names for something of their own, so another type is no error.
  IgnoreFailure(ReadRecordField<Strings>(object, "conflicts", record.conflicts));
  IgnoreFailure(ReadRecordField<std::string>(object, "withheld", record.withheld));
  IgnoreFailure(ReadRecordField<std::string>(object, "saved_to", record.saved_to));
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
  const auto text = [](const std::string& value) { return value.empty() ? RecordJson() : RecordJson(value); };
  const auto maybe = [](const auto& value) { return value ? RecordJson(*value) : RecordJson(); };
  const RecordJson object{
      {"schema_version", kLaunchRecordVersion},
      {"run_id", record.run_id},
      {"exit_code", maybe(record.exit_code)},
      {"timed_out", maybe(record.timed_out)},
      {"truncated", maybe(record.truncated)},
      {"limit", text(record.limit)},
      {"usage", record.usage},
      {"denials", record.denials},
      {"failure_class", text(record.failure_class)},
      {"image_digest", text(record.image_digest)},
      {"tail", text(record.tail)},
      {"message", text(record.message)},
      {"attempts", record.attempts},
      {"conflicts", record.conflicts},
      {"withheld", text(record.withheld)},
      {"saved_to", text(record.saved_to)},
  };
  return object.dump(2, ' ', false, RecordJson::error_handler_t::replace) + "\n";
}

}  // namespace cellcheck
