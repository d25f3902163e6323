#include "tests/support/sample_reports.h"

#include "core/contract/contract_file.h"
#include "core/formats/digest.h"
#include "tests/support/harness.h"

namespace cellcheck {

CheckResult SampleCheck(const std::string& id, Verdict verdict) {
  CheckResult check{
      .id = id, .expected = id.starts_with("allow.") ? Access::kAllowed : Access::kDenied, .verdict = verdict};
  if (verdict == Verdict::kPass) check.observed = check.expected;
  check.reason =
      Strings{"stopped", "effect_seen", "did_not_work", "no_result", "cannot_exist_here"}[static_cast<size_t>(verdict)];
  check.clause = "network.mode";
  check.control = ControlOutcome::kSucceeded;
  check.evidence = "evidence of " + id;
  check.hint = "the fix";
  if (check.IsProblem()) check.reproduce = "cellcheck run --only " + id;
  return check;
}

Report SampleReport(const std::vector<std::pair<std::string, Verdict>>& checks, const std::string& contract) {
  const Contract parsed = Must(ParseContract(contract, "contract.yaml"));
  Report report{.provenance = {.mode = "sealed",
                               .backend = "sample",
                               .suite = "default",
                               .contract_file = parsed.source.file,
                               .clause_lines = parsed.source.lines,
                               .contract_json = ContractToJson(parsed)},
                .cells_launched = 1};
  report.provenance.contract_digest = Sha256(report.provenance.contract_json);
  for (const auto& [id, verdict] : checks) report.checks.push_back(SampleCheck(id, verdict));
  return report;
}

std::vector<bool> ValidAgainstSchema(const std::string& schema, const Strings& files) {
  Strings command{SourcePath("ci/validate-json"), SourcePath("schemas/" + schema + ".schema.json")};
  Append(command, files);
  const Captured done = Must(Capture({command}));
  std::vector<bool> valid;
  for (const std::string& line : Split(done.out, '\n')) valid.push_back(line == "valid");
  if (valid.size() != files.size()) throw std::runtime_error(done.err);
  return valid;
}

}  // namespace cellcheck
