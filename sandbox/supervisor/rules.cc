#include "sandbox/supervisor/rules.h"

namespace cellcheck {

SupervisorRules SupervisorRulesFor(const Contract& contract) {
  constexpr int64_t kMostAllowlistedFiles = 10'000;
  const Contract::Resources& resources = contract.resources;
  SupervisorRules rules;
  if (resources.wall_time_seconds) rules.deadline.wall_ms = *resources.wall_time_seconds * 1000;
  rules.output.most_bytes = resources.output_bytes;
  rules.exports.paths = contract.filesystem;
  if (!contract.cleanup.retain_outputs_only) rules.exports.paths.output_allowlist.reset();
  if (rules.exports.paths.output_allowlist) rules.exports.most_files = kMostAllowlistedFiles;
  rules.exports.most_bytes = resources.output_bytes;
  return rules;
}

void DescribeFields(Fields& fields, SupervisorRules& rules) {
  fields.Section("deadline")
      .Field("wall_ms", rules.deadline.wall_ms)
      .Field("start_allowance_ms", rules.deadline.start_allowance_ms);
  fields.Section("output").Field("most_bytes", rules.output.most_bytes);
  ExportRules& exports = rules.exports;
  bool has_allowlist = exports.paths.output_allowlist.has_value();
  ContractPaths allowlist = exports.paths.output_allowlist.value_or(ContractPaths{});
  fields.Section("export")
      .Field("writable", exports.paths.writable_paths)
      .Field("input", exports.paths.readonly_inputs)
      .Field("protected", exports.paths.protected_paths)
      .Field("denied", exports.paths.denied_paths)
      .Field("has_allowlist", has_allowlist)
      .Field("allow", allowlist)
      .Field("most_bytes", exports.most_bytes)
      .Field("most_files", exports.most_files);
  if (has_allowlist) exports.paths.output_allowlist = allowlist;
  fields.Section("record")
      .Field("file", rules.record.file)
      .Field("run_id", rules.record.run_id)
      .Field("image_digest", rules.record.image_digest);
}

}  // namespace cellcheck
