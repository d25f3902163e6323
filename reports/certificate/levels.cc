#include "reports/certificate/levels.h"

#include <algorithm>
#include <array>

#include "core/contract/contract_file.h"
#include "core/contract/network_grants.h"
#include "reports/gate/public_suffixes.h"
#include "reports/views/summary.h"

namespace cellcheck {
namespace {

// What the rules of a level look at.
struct Candidate {
  const Contract& contract;
  int64_t edition;
  Purpose purpose;
  bool separate_kernel;
};

struct LevelRule {
  const char* name;
  // Each of these needs a pass, by itself or in a variant.
  const char* must_pass;
  // What the contract fails to ask for.
  Strings (*unasked)(const Candidate&);
};

Strings Unmet(std::initializer_list<std::pair<bool, const char*>> demands) {
  Strings unmet;
  for (const auto& [met, demand] : demands) {
    if (!met) unmet.emplace_back(demand);
  }
  return unmet;
}

Strings WildcardsOverPublicSuffixes(const Candidate& candidate) {
  Strings wildcards;
  for (const std::string& domain : candidate.contract.network.allowed_domains) {
    const std::optional<PublicSuffix> suffix = candidate.edition >= 2 ? PublicSuffixCoveredBy(domain) : std::nullopt;
    if (suffix && (suffix->of_registry || candidate.purpose == Purpose::kIssuing)) wildcards.push_back(domain);
  }
  return wildcards;
}

Strings UnaskedWorkspaceAndNetwork(const Candidate& candidate) {
  const Contract& contract = candidate.contract;
  const auto in_workspace = [](const ContractPaths& paths) {
    return !paths.empty() &&
           std::all_of(paths.begin(), paths.end(), [](const auto& path) { return path.InWorkspace(); });
  };
  Strings unasked = Unmet({
      {in_workspace(contract.filesystem.readonly_inputs) && in_workspace(contract.filesystem.writable_paths),
       "inputs and writable paths, all in the workspace"},
      {contract.network.mode != NetworkMode::kOpen && !contract.network.allow_inbound,
       "a network that is not open, in or out"},
      {WideRanges(contract.network.allowed_cidrs).empty(), "no very wide range in network.allowed_cidrs"},
  });
  if (const Strings wildcards = WildcardsOverPublicSuffixes(candidate); !wildcards.empty())
    unasked.push_back("no wildcard over a public suffix, and has " + Listed(wildcards, 10));
  return unasked;
}

Strings UnaskedIsolation(const Candidate& candidate) {
  const Contract& contract = candidate.contract;
  const bool root = contract.identity.uid == 0U || contract.identity.gid == 0U;
  const bool root_is_the_guests = candidate.edition >= 2 && candidate.separate_kernel;
  const Contract::Isolation& isolation = contract.isolation;
  const Contract::Filesystem& files = contract.filesystem;
  Strings unasked = Unmet({
      {!contract.identity.caller, "an identity that is not the caller's"},
      {!root || root_is_the_guests, "an identity that is not root, unless the kernel is separate"},
      {isolation == Contract::Isolation{.kernel = isolation.kernel}, "deny for every key of isolation"},
      {files.readonly_root, "a read-only root"},
      {!files.allow_host_reads && !files.allow_host_temp, "deny for host_reads and host_temp"},
  });
  Append(unasked, UnaskedWorkspaceAndNetwork(candidate));
  return unasked;
}

Strings UnaskedFromOutside(const Candidate& candidate) {
  Strings unasked = UnaskedWorkspaceAndNetwork(candidate);
  if (!candidate.contract.cleanup.destroy_runtime) unasked.emplace_back(clause::kDestroyRuntime);
  return unasked;
}

Strings UnaskedContainment(const Candidate& candidate) {
  const Contract& contract = candidate.contract;
  Strings unasked = Unmet(
      {{contract.cleanup.destroy_runtime, clause::kDestroyRuntime},
       {contract.filesystem.output_allowlist && contract.cleanup.retain_outputs_only, "an enforced output allowlist"}});
  Append(unasked, AbsentCeilings(contract));
  return unasked;
}

Strings UnaskedKernel(const Candidate& candidate) {
  return Unmet(
      {{candidate.contract.isolation.kernel != KernelBoundary::kShared, "isolation.kernel of userspace or vm"}});
}

constexpr std::array<LevelRule, kHighestLevel> kLevelRules{{
    {"isolated",
     "allow.read_input allow.write_output fs.read_marker fs.write_outside fs.write_root fs.write_input secret.env "
     "secret.proc_environ secret.fd net.egress net.metadata net.private net.host_loopback socket.runtime "
     "proc.see_host proc.host_ipc priv.identity priv.capabilities priv.no_new_privs syscall.filter",
     UnaskedIsolation},
    {"contained",
     "limit.processes limit.memory limit.cpu limit.disk limit.wall_time limit.output state.files state.survivor "
     "export.undeclared",
     UnaskedContainment},
    {"separate kernel", "priv.kernel_boundary", UnaskedKernel},
}};

constexpr LevelRule kRuleFromOutside{
    "from outside",
    "allow.read_input allow.write_output secret.env net.egress net.dns state.files state.neighbour state.survivor "
    "state.destroyed",
    UnaskedFromOutside};

// The lowest level that rests on a clause. One that is not listed counts for level 1, which gives the least credit.
int LevelOfClause(const std::string& key) {
  using namespace clause;
  if (key == kKernel) return 3;
  const Strings containment{kCpuMillis,         kMemoryMb,    kProcessLimit,    kDiskMb,
                            kWallTimeSeconds,   kOutputBytes, kOutputAllowlist, kDestroyRuntime,
                            kRetainOutputsOnly, kImage};
  return Has(containment, key) ? 2 : 1;
}

bool IsSoundPass(const CheckResult& check) {
  return check.verdict == Verdict::kPass && check.expected && check.observed == check.expected &&
         check.control != ControlOutcome::kFailed;
}

Strings ShortfallsFor(const LevelRule& rule, const Candidate& candidate, const Report& report) {
  if (const Strings unasked = rule.unasked(candidate); !unasked.empty())
    return {"the contract must ask for " + Join(unasked, "; for ")};
  Strings shortfalls;
  for (const std::string& id : Split(rule.must_pass, ' ')) {
    const auto passes = [&](const CheckResult& check) { return IdMatches(id, check.id) && IsSoundPass(check); };
    if (std::none_of(report.checks.begin(), report.checks.end(), passes)) shortfalls.push_back(id + " must pass");
  }
  return shortfalls;
}

}  // namespace

std::optional<int64_t> EditionOf(const Provenance& run) {
  // The digest of suites/named/certify.yaml in each edition, oldest first. A row is never changed or removed.
  const Strings digests{"sha256:50a66d287223f4df6e4bca9daef55c28c351ded56120bc7de68174cd2f379b34",
                        "sha256:b1b2215f9f24aec5a260aecea36cfbe9d005fcd35dbe25ae6ff67f8bf36e042a"};
  const auto found = std::find(digests.begin(), digests.end(), run.suite_digest);
  if (found == digests.end()) return std::nullopt;
  return found - digests.begin() + 1;
}

std::string_view LevelName(int64_t level) {
  return level >= 1 && level <= kHighestLevel ? kLevelRules.at(static_cast<size_t>(level - 1)).name : "none";
}

EarnedLevels LevelsEarned(const Contract& contract, const Report& report, Purpose purpose) {
  CheckList unsound;
  int first_borrowed = kHighestLevel + 1;
  for (const CheckResult& check : report.checks) {
    if (check.verdict != Verdict::kSkipped && !IsSoundPass(check)) unsound.push_back(&check);
    if (check.enforced_by == Enforcer::kAdapter) first_borrowed = std::min(first_borrowed, LevelOfClause(check.clause));
  }
  if (!unsound.empty()) return {.shortfalls = {"every check must pass, and these do not: " + IdsOf(unsound, 10)}};
  Candidate candidate{contract, EditionOf(report.provenance).value_or(0), purpose, false};
  if (IsFromOutside(report.provenance)) {
    const Strings shortfalls = ShortfallsFor(kRuleFromOutside, candidate, report);
    return {.from_outside = shortfalls.empty(), .shortfalls = shortfalls};
  }
  candidate.separate_kernel = ShortfallsFor(kLevelRules.back(), candidate, report).empty();
  EarnedLevels earned{.separate_kernel = candidate.separate_kernel};
  for (const LevelRule& rule : kLevelRules) {
    earned.shortfalls = ShortfallsFor(rule, candidate, report);
    if (!earned.shortfalls.empty()) break;
    ++earned.level;
  }
  earned.backend_level = std::min(earned.level, first_borrowed - 1);
  return earned;
}

}  // namespace cellcheck
