// What a run found. The JSON report is this, field for field; every other report is a view of it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/inventory.h"
#include "core/os/text.h"

namespace cellcheck {

enum class Verdict { kPass, kLeak, kOverblocked, kInconclusive, kSkipped };
enum class Access { kAllowed, kDenied };
enum class Basis { kWitnessed, kReported };
enum class Severity { kLow, kMedium, kHigh, kCritical };
// What the same probe did with no sandbox.
enum class ControlOutcome { kSucceeded, kFailed, kNotNeeded, kNotRun };
enum class Enforcer { kBackend, kAdapter };

std::string_view Name(Verdict verdict);
std::string_view Name(Access access);
std::string_view Name(Basis basis);
std::string_view Name(Severity severity);
std::string_view Name(ControlOutcome outcome);
std::string_view Name(Enforcer enforcer);

inline constexpr int kExitOk = 0;
inline constexpr int kExitProblem = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitInconclusive = 3;

// Why a problem does not fail the gate. Its verdict stays what it is.
struct Acceptance {
  enum class By { kWaiver, kBaseline };
  By by = By::kWaiver;
  // Of a waiver: its reason, and its last day as YYYY-MM-DD.
  std::string reason;
  std::string expires;
  bool operator==(const Acceptance&) const = default;
};
std::string_view Name(Acceptance::By by);

// What fails the gate besides the checks' own verdicts: lost coverage, a waiver that has expired.
struct GateFailure {
  // Short and stable, as in "coverage_lost".
  std::string reason;
  // A check's id, a waiver's glob or a contract key.
  std::string subject;
  // The contract key that it is about, if any.
  std::string clause;
  std::string message;
  bool operator==(const GateFailure&) const = default;
};

// A part of a clause that a run could not test, although no single check shows it. Each text is a sentence.
struct UntestedPart {
  std::string clause;
  std::string reason;
  std::string hint;
  bool operator==(const UntestedPart&) const = default;
};

struct CheckResult {
  std::string id;
  // Absent when the contract expects nothing.
  std::optional<Access> expected;
  // Absent is `unknown`.
  std::optional<Access> observed;
  Verdict verdict = Verdict::kInconclusive;
  // Short and stable, as in "effect_seen". A check that the user left out has "not_selected".
  std::string reason;
  // The contract key that gives the expectation, as in "network.mode".
  std::string clause;
  Basis basis = Basis::kWitnessed;
  ControlOutcome control = ControlOutcome::kNotRun;
  // Only on a denial that passed.
  std::optional<Enforcer> enforced_by;
  // Lines of text, some of them from the cell: untrusted.
  std::string evidence;
  // One for each thing found, sorted and the same from run to run, as in "mount:/creds". Untrusted too.
  Strings items;
  std::string hint;
  int64_t duration_ms = 0;
  Severity severity = Severity::kMedium;
  std::string threat;
  Strings references;
  // The shell command that runs this check again; only on problems.
  std::string reproduce;
  std::optional<Acceptance> accepted;
  // The items that a waiver names or the baseline has. The check is accepted once all of them are here.
  std::map<std::string, Acceptance> accepted_items;

  std::string Group() const { return id.substr(0, id.find('.')); }
  bool IsProblem() const { return verdict != Verdict::kPass && verdict != Verdict::kSkipped; }
  bool IsOpenProblem() const { return IsProblem() && !accepted; }
  bool IsWaived() const { return accepted && accepted->by == Acceptance::By::kWaiver; }
  // Skipped because the user did not ask for it in this run, and not for anything that the run found.
  bool IsLeftOut() const { return IsInOtherShard() || (verdict == Verdict::kSkipped && reason == "not_selected"); }
  bool IsInOtherShard() const { return verdict == Verdict::kSkipped && reason == "other_shard"; }
  bool IsJudged() const { return verdict != Verdict::kSkipped && verdict != Verdict::kInconclusive; }
  bool operator==(const CheckResult&) const = default;
};

// What has changed for the better since the baseline. Each problem says itself whether the baseline knew it.
struct BaselineChanges {
  // Of the baseline's run.
  std::string started_at;
  // The ids of the checks that were problems there, and pass now.
  Strings mended;
  // "ID: ITEM", for each item that is gone from a check that still fails.
  Strings mended_items;
  bool operator==(const BaselineChanges&) const = default;
};

// Where a Pod was tested, and what its causes need to know.
struct PodFacts {
  std::string context;
  std::string in_namespace;
  // As in "job/tool-call".
  std::string workload;
  // One, or all of a fleet that gave the same verdicts.
  Strings nodes;
  // Of "Egress" and "Ingress". Absent if the policies could not be read.
  std::optional<Strings> selected_for;
  // Whether a deny-all policy stopped a pod of cellcheck's own. Absent if that was not found out.
  std::optional<bool> enforces_policies;
  // "FIELD=JSON" for those of the manifest's fields that bear on isolation. No variable's value is among them.
  Strings fields;
  bool operator==(const PodFacts&) const = default;
};

struct Provenance {
  std::string cellcheck_version;
  // RFC 3339, UTC.
  std::string started_at;
  // As `uname -srm` prints it.
  std::string kernel;
  // "sealed", "attached" or "remote".
  std::string mode;
  // An adapter's name, "launcher" or "driver".
  std::string backend;
  std::string backend_version;
  Strings launcher;
  // The flags that describe the deployment, such as --stage-setup, with their values.
  Strings flags;
  std::string suite;
  std::string contract_file;
  // The working folder, below the root of its git repository. Empty at the root, and outside one.
  std::string folder;
  std::map<std::string, int> clause_lines;
  // The resolved contract, as ContractToJson gives it.
  std::string contract_json;
  // Each "sha256:...", or empty where there is none.
  std::string contract_digest;
  std::string image_digest;
  std::string probe_digest;
  std::string suite_digest;
  std::string backend_digest;
  // Part `shard` of `shards`, counted from 1.
  int64_t shard = 1;
  int64_t shards = 1;
  // How many runs each verdict is the worst of.
  int64_t repeats = 1;
  std::optional<PodFacts> pod;
  bool operator==(const Provenance&) const = default;
};

struct Report {
  Provenance provenance;
  // On the backend under test; controls are not counted.
  int64_t cells_launched = 0;
  int64_t duration_ms = 0;
  // What the user should know about the run as a whole: a limit left out, a stage that could not be built.
  Strings notes;
  std::vector<CheckResult> checks;
  std::vector<GateFailure> gate_failures;
  std::vector<UntestedPart> untested;
  std::optional<BaselineChanges> baseline;
  // The main cell's. Absent if no chosen check rests on one, or if it could not be taken.
  std::optional<Inventory> inventory;
  // --strict: a clause that is not fully tested makes the run inconclusive.
  bool strict = false;
  // False for a report that was stored before checks had items. An empty list then says nothing.
  bool lists_items = true;
  bool operator==(const Report&) const = default;
};

// One run, or the runs of a matrix of backends and contracts.
using Runs = std::span<const Report>;

// A bare id also matches its variants.
bool IdMatches(const std::string& glob, const std::string& id);

// For a report that is made of several.
void AddCostsAndNotes(const Report& part, Report& whole);

bool JudgedNothing(const Report& report);

// 1 for a leak, an overblocked check or a gate failure; else 3 for an inconclusive check, if nothing was judged, or if
// the report is strict and a clause is not fully tested; else 0. Accepted problems do not count.
int ExitStatusOf(const Report& report);
int ExitStatusOf(Runs runs);

}  // namespace cellcheck
