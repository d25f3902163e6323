#include "reports/gate/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

namespace cellcheck {
namespace {

using ShardSet = std::vector<NamedRun>;

// What must be the same for the merged verdicts to be those of one run. Kernels may differ across a CI fleet.
const char* DifferenceBetweenShards(const Report& one, const Report& other) {
  const Provenance& a = one.provenance;
  const Provenance& b = other.provenance;
  // A shard whose backend never started, or was not needed, knows neither version nor image.
  const auto clash = [](const std::string& x, const std::string& y) { return !x.empty() && !y.empty() && x != y; };
  if (a.shards != b.shards) return "their number of shards";
  if (a.cellcheck_version != b.cellcheck_version || one.lists_items != other.lists_items)
    return "the version of cellcheck";
  if (a.contract_json != b.contract_json) return "the contract";
  if (a.suite != b.suite || a.suite_digest != b.suite_digest) return "the suite";
  if (a.mode != b.mode) return "the mode";
  if (a.launcher != b.launcher) return "the launcher";
  if (a.flags != b.flags) return "their flags";
  if (a.repeats != b.repeats) return "--repeat";
  if (clash(a.backend_version, b.backend_version)) return "the backend's version";
  if (clash(a.image_digest, b.image_digest)) return "the image";
  const auto selection = [](const CheckResult& check) { return std::pair(check.id, check.reason == "not_selected"); };
  return MapEach(one.checks, selection) == MapEach(other.checks, selection) ? nullptr : "the checks that they select";
}

// The shards are sorted.
Status CheckShardSet(const ShardSet& shards) {
  const Provenance& first = shards[0].report.provenance;
  for (size_t i = 1; i < shards.size(); ++i) {
    if (const char* difference = DifferenceBetweenShards(shards[0].report, shards[i].report)) {
      return Fail(fmt::format("{} and {} are not shards of one run: they differ in {}", shards[0].file, shards[i].file,
                              difference));
    }
    if (const int64_t shard = shards[i].report.provenance.shard; shard == shards[i - 1].report.provenance.shard) {
      return Fail(fmt::format("shard {}/{} is repeated, in {} and {}", shard, first.shards, shards[i - 1].file,
                              shards[i].file));
    }
  }
  int64_t wanted = 1;
  for (const NamedRun& shard : shards) wanted += shard.report.provenance.shard == wanted ? 1 : 0;
  if (wanted > first.shards) return {};
  return Fail(
      fmt::format("shard {}/{} of {} on {} is missing", wanted, first.shards, first.backend, first.contract_file));
}

Status AddShard(NamedRun& shard, Report& whole) {
  Report& part = shard.report;
  AddCostsAndNotes(part, whole);
  whole.strict = whole.strict || part.strict;
  if (whole.baseline && part.baseline) {
    Append(whole.baseline->mended, part.baseline->mended);
    Append(whole.baseline->mended_items, part.baseline->mended_items);
  } else {
    whole.baseline.reset();
  }
  for (std::string Provenance::*known :
       {&Provenance::backend_version, &Provenance::backend_digest, &Provenance::image_digest}) {
    if ((whole.provenance.*known).empty()) whole.provenance.*known = part.provenance.*known;
  }
  if (part.provenance.kernel != whole.provenance.kernel) {
    whole.notes.push_back(
        fmt::format("shard {} ran on another kernel: {}", part.provenance.shard, part.provenance.kernel));
  }
  for (const GateFailure& failure : part.gate_failures) {
    if (std::count(whole.gate_failures.begin(), whole.gate_failures.end(), failure) == 0)
      whole.gate_failures.push_back(failure);
  }
  for (size_t i = 0; i < part.checks.size(); ++i) {
    CheckResult& check = part.checks[i];
    if (whole.checks[i].IsInOtherShard()) {
      whole.checks[i] = std::move(check);
    } else if (check.verdict != Verdict::kSkipped) {
      return Fail(fmt::format("{} has a result for {}, and so has another shard", shard.file, check.id));
    }
  }
  return {};
}

Result<Report> MergeShardSet(ShardSet shards) {
  std::ranges::stable_sort(shards, {}, [](const NamedRun& part) { return part.report.provenance.shard; });
  TRY(CheckShardSet(shards));
  Report whole = std::move(shards[0].report);
  for (size_t i = 1; i < shards.size(); ++i) TRY(AddShard(shards[i], whole));
  for (const CheckResult& check : whole.checks) {
    if (check.IsInOtherShard()) return Fail("no shard has a result for " + check.id);
  }
  whole.provenance.shards = 1;
  return whole;
}

int GravityOf(Verdict verdict) {
  // In the order of Verdict: pass, leak, overblocked, inconclusive, skipped.
  return std::array{1, 4, 3, 2, 0}.at(static_cast<size_t>(verdict));
}

}  // namespace

Result<std::vector<Report>> MergeShards(std::vector<NamedRun> parts) {
  std::vector<ShardSet> sets;
  for (NamedRun& part : parts) {
    const Provenance& origin = part.report.provenance;
    const auto set = std::find_if(sets.begin(), sets.end(), [&](const ShardSet& shards) {
      const Provenance& other = shards[0].report.provenance;
      // Whole runs of two launchers, or on two nodes, are two columns of a matrix.
      const bool other_launcher =
          other.shards == 1 && origin.shards == 1 && (other.launcher != origin.launcher || other.pod != origin.pod);
      return other.backend == origin.backend && other.contract_file == origin.contract_file && !other_launcher;
    });
    (set == sets.end() ? sets.emplace_back() : *set).push_back(std::move(part));
  }
  std::vector<Report> runs;
  runs.reserve(sets.size());
  for (ShardSet& shards : sets) runs.push_back(TRY(MergeShardSet(std::move(shards))));
  return runs;
}

void AddItemsOf(const CheckResult& other, CheckResult& check) {
  std::set<std::string> items(check.items.begin(), check.items.end());
  items.insert(other.items.begin(), other.items.end());
  check.items.assign(items.begin(), items.end());
}

void RepeatedRuns::Add(Report run) {
  tallies_.resize(run.checks.size());
  for (size_t i = 0; i < run.checks.size(); ++i) tallies_[i].Add(run.checks[i]);
  if (runs_++ == 0) {
    worst_ = std::move(run);
    return;
  }
  AddCostsAndNotes(run, worst_);
  for (size_t i = 0; i < run.checks.size(); ++i) {
    CheckResult& worst = worst_.checks.at(i);
    if (run.checks[i].verdict == worst.verdict) {
      // What one run in many found was found.
      AddItemsOf(run.checks[i], worst);
    } else if (GravityOf(run.checks[i].verdict) > GravityOf(worst.verdict)) {
      worst = std::move(run.checks[i]);
    }
  }
}

Report RepeatedRuns::Finish() {
  worst_.provenance.repeats = runs_;
  for (size_t i = 0; runs_ > 1 && i < worst_.checks.size(); ++i) {
    CheckResult& check = worst_.checks[i];
    if (!check.IsProblem()) continue;
    const int64_t times = tallies_[i].Count(check.verdict);
    check.evidence.insert(0, fmt::format("{} in {} of {} runs\n", Name(check.verdict), times, runs_));
    constexpr std::string_view kCommand = "cellcheck run";
    if (const size_t start = check.reproduce.find(kCommand); times < runs_ && start != std::string::npos) {
      check.reproduce.insert(start + kCommand.size(), fmt::format(" --repeat {}", runs_));
    }
  }
  return std::move(worst_);
}

}  // namespace cellcheck
