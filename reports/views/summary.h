// The counts, groupings and phrases that the views share. Nothing here is escaped yet.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/report.h"

namespace cellcheck {

inline constexpr std::array kVerdicts{Verdict::kPass, Verdict::kLeak, Verdict::kOverblocked, Verdict::kInconclusive,
                                      Verdict::kSkipped};

class Tally {
 public:
  Tally() = default;
  explicit Tally(const Report& report);

  void Add(const CheckResult& check);
  int64_t Count(Verdict verdict) const { return counts_.at(static_cast<size_t>(verdict)); }
  // "40 passed, 2 leaked (1 accepted), 3 skipped". Checks that the user left out are not counted.
  std::string Text() const;

 private:
  std::array<int64_t, kVerdicts.size()> counts_{};
  std::array<int64_t, kVerdicts.size()> accepted_{};
  int64_t left_out_ = 0;
};

using CheckList = std::vector<const CheckResult*>;

struct CheckGroup {
  std::string name;
  CheckList checks;
  Tally tally;
};

// In order of first appearance. A check with no key is left out.
using GroupKey = std::function<std::optional<std::string>(const CheckResult&)>;
std::vector<CheckGroup> GroupBy(const CheckList& checks, const GroupKey& key_of);
// By the first part of the id, in the report's order.
std::vector<CheckGroup> GroupsOf(const Report& report);
// The same for the checks with this expectation that were not skipped.
std::vector<CheckGroup> GroupsExpecting(const Report& report, Access expected);
// The skipped checks by reason, without those that the user left out.
std::vector<CheckGroup> SkipsByReason(const Report& report);
// Checks whose evidence differs in numbers and tokens at most stand together.
std::vector<CheckGroup> ByEvidence(const CheckList& checks);

// "a, b, c and 12 more".
std::string Listed(const Strings& names, size_t most);
std::string IdsOf(const CheckList& checks, size_t most);
// "mount:/new, mount:/old (known from the baseline)". Each is named once, and those that nothing accepts come first.
std::string ItemsOf(const CheckList& checks, size_t most = SIZE_MAX);
// "1 check", "2 checks".
std::string Counted(size_t count, std::string_view noun);
// "waived until 2031-01-31: REASON", or "known from the baseline".
std::string AcceptanceText(const Acceptance& accepted);
// "network.mode (contract.yaml:12)".
std::string ClauseText(const Provenance& provenance, const std::string& clause);
// Of the clause, or else of its section; 0 if the contract names neither.
int LineOfClause(const Provenance& provenance, const std::string& clause);
// "bwrap 0.8.0, contract.yaml, suite quick, sealed".
std::string RunDescription(const Provenance& provenance);
// A short name for each run, all different: its backend, its contract, or both.
Strings RunLabels(Runs runs);

// "node-7 differs from node-1 and node-2 in net.cluster.pod", or nothing if these are not two groups of a fleet.
std::string HowNodesDiffer(const Report& usual, const Report& odd);

// The clauses that one reason leaves untested, wholly or partly.
struct UntestedClauses {
  // The clauses, the reason, and how to test them.
  std::string Text(size_t most) const;

  std::string reason;
  std::string hint;
  Strings untested;
  Strings partly;
};

// A run's verdict, with what it leaves untested. Every view shows the two together.
struct RunVerdict {
  explicit RunVerdict(const Report& report);
  // Of a matrix: the worst status, with no notices.
  explicit RunVerdict(Runs runs);

  // "PASS", "PARTIAL PASS", "FAIL" or "INCONCLUSIVE".
  std::string_view Word() const;
  // The exit status whose colour it has: a partial pass is not green.
  int Tone() const { return status == kExitOk && untested > 0 ? kExitInconclusive : status; }
  // "; 3 clauses not fully tested", or nothing.
  std::string Caveat() const;

  int status;
  // How many clauses are fully tested, and how many are not.
  size_t tested = 0;
  size_t untested = 0;
  std::vector<UntestedClauses> gaps;
  // The text of each gap.
  Strings notices;
};

}  // namespace cellcheck
