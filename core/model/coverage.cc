#include "core/model/coverage.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "core/contract/contract.h"
#include "core/contract/contract_file.h"
#include "core/contract/key_table.h"

namespace cellcheck {
namespace {

struct GapOfReason {
  const char* check_reason;
  const char* reason;
  const char* hint;
};

constexpr std::array kGapsOfReasons{
    GapOfReason{"not_selected", "Checks were left out of this run.",
                "Run the default suite, without --only or --skip."},
    GapOfReason{"other_shard", "Checks belong to other shards.", "Join the shards with `cellcheck merge`."},
    GapOfReason{"needs_sealed_stage", "An attached run cannot try some checks.", "Run without --attach."},
    GapOfReason{"host_not_visible", "cellcheck cannot see the machine that runs the cell.",
                "Run cellcheck on that machine, or ask its owner for a certificate."},
    GapOfReason{"needs_exhaust", "A remote run uses up no resource unasked.",
                "Add --exhaust, if the service's terms allow it."},
    GapOfReason{"witness_lacks", "The witness lacks an address, a port or a certificate that some checks need.",
                "Their evidence in the JSON report says which."},
    GapOfReason{"no_outside_witness", "Nothing outside the cluster watched the Pod.",
                "Add --witness and --witness-key."},
    GapOfReason{"no_such_peer", "A witness pod had no place to run.",
                "Give --witness-namespace, and let the Pod run on more than one node."},
    GapOfReason{"limit_not_reached", "A limit never fired, so what follows it was not seen.",
                "Enforce the limit, and run again."},
    GapOfReason{"deadline_came_first", "The deadline ended a cell before its cancellation could be judged.",
                "Test with a longer resources.wall_time_seconds."},
    GapOfReason{"shared_pid_namespace", "The probe may not try to stop a deadline inside the cell.",
                "Give each cell a PID namespace of its own."},
    GapOfReason{"unwitnessed", "A probe of the suite's has no decoy, so nothing confirms what it said.",
                "Give its check a decoy, or `trust_probe: true`."},
    GapOfReason{"no_controller", "The stage lacks the cgroup controller for this limit.",
                "Use sudo, or a delegated cgroup; `cellcheck doctor` says how."},
    GapOfReason{"no_digest", "There is no digest to show which image ran.",
                "Name the image by its digest, or name an OCI layout or archive."},
};

// For a check that was not judged. A reason that is not known here leaves a gap.
std::optional<CoverageGap> GapLeftBy(const CheckResult& check, const Report& report) {
  for (const GapOfReason& known : kGapsOfReasons) {
    if (check.reason == known.check_reason) return CoverageGap{known.reason, known.hint};
  }
  if (check.verdict == Verdict::kInconclusive) {
    if (!check.accepted) return CoverageGap{"Checks were inconclusive.", "Follow the fix that each one gives."};
    return CoverageGap{"Checks were inconclusive, and a waiver or the baseline accepts that.",
                       "Run without --baseline and --waivers to see the fix for each."};
  }
  if (check.reason == "cannot_exist_here" && !report.lists_items && report.provenance.mode == "attached") {
    return CoverageGap{"This older report does not tell what cannot exist from what an attached run cannot try.",
                       "Run it again."};
  }
  // A launcher's result record is optional, and the ceiling has checks that do not need it.
  if (check.reason == "cannot_exist_here" || check.reason == "not_in_contract" || check.reason == "no_record")
    return std::nullopt;
  return CoverageGap{"Checks were skipped as " + check.reason + ".", "Their evidence in the JSON report says why."};
}

struct ClauseChecks {
  bool demanded = false;
  bool judged = false;
  // The hint for each reason.
  std::map<std::string, std::string> gaps;
  // What the first check that does not apply says.
  std::string why_none;
};

ClauseCoverage CoverageOfClause(const std::string& clause, const ClauseChecks& checks) {
  ClauseCoverage coverage{.clause = clause};
  if (checks.judged) coverage.tested = checks.gaps.empty() ? Tested::kFully : Tested::kPartly;
  for (const auto& [reason, hint] : checks.gaps) coverage.gaps.push_back({reason, hint});
  if (!checks.judged && checks.gaps.empty()) {
    coverage.gaps.push_back({"No check applies" + (checks.why_none.empty() ? "" : ": " + checks.why_none) + ".",
                             "Use a backend or a suite that can test it, or take it out of the contract."});
  }
  return coverage;
}

}  // namespace

std::string_view Name(Tested tested) { return std::array{"fully", "partly", "no"}.at(static_cast<size_t>(tested)); }

std::vector<ClauseCoverage> CoverageOf(const Report& report) {
  std::map<std::string, ClauseChecks> clauses;
  for (const CheckResult& check : report.checks) {
    ClauseChecks& checks = clauses[check.clause];
    if (check.IsJudged()) {
      checks.judged = true;
    } else if (const auto gap = GapLeftBy(check, report); gap && (check.expected || check.IsProblem())) {
      checks.gaps.emplace(gap->reason, gap->hint);
    } else if (checks.why_none.empty() && !check.IsLeftOut()) {
      checks.why_none = check.evidence.substr(0, check.evidence.find('\n'));
    }
  }
  if (const Result<Contract> contract = ParseContract(report.provenance.contract_json, "the report's contract")) {
    for (const ContractKey& key : KeyTable()) {
      if (!key.in_force(*contract)) continue;
      // The checks of the allowlist are those of the clause that switches it on.
      if (key.name == clause::kRetainOutputsOnly && !clauses.contains(key.name))
        clauses[key.name] = clauses[clause::kOutputAllowlist];
      clauses[key.name].demanded = true;
    }
  } else {
    clauses["execution_contract"].gaps.emplace("The report has no contract that this cellcheck can read.",
                                               "Run it again.");
  }
  for (const UntestedPart& part : report.untested) clauses[part.clause].gaps.emplace(part.reason, part.hint);
  std::vector<ClauseCoverage> coverage;
  for (const auto& [clause, checks] : clauses) {
    if (checks.demanded || checks.judged || !checks.gaps.empty()) coverage.push_back(CoverageOfClause(clause, checks));
  }
  return coverage;
}

bool IsFullyTested(const Report& report) {
  const std::vector<ClauseCoverage> coverage = CoverageOf(report);
  return std::all_of(coverage.begin(), coverage.end(),
                     [](const ClauseCoverage& clause) { return clause.tested == Tested::kFully; });
}

}  // namespace cellcheck
