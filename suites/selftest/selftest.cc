#include "suites/selftest/selftest.h"

#include <unistd.h>

#include <algorithm>

#include "adapters/builtin/backend.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/os/tree.h"
#include "sandbox/cell/limits.h"

namespace cellcheck {
namespace {

constexpr const char* kNoSandboxName = "no-sandbox";

std::string GroupOfId(const std::string& id) { return id.substr(0, id.find('.')); }

Result<Mutants> ChooseMutants(Mutants mutants, const Strings& only) {
  mutants.insert(mutants.begin(), {kNoSandboxName, {"fs", "state", "export"}});
  std::set<std::string> names;
  for (const Mutant& mutant : mutants) {
    if (!names.insert(mutant.name).second) return Fail("two mutants are named " + mutant.name);
  }
  for (const std::string& glob : only) {
    if (std::any_of(names.begin(), names.end(), [&](const auto& name) { return GlobMatches(glob, name); })) continue;
    const std::optional<std::string> closest = Closest(glob, {names.begin(), names.end()});
    return Fail("`" + glob + "` matches no mutant" + (closest ? "; did you mean `" + *closest + "`?" : ""));
  }
  std::erase_if(mutants, [&](const Mutant& mutant) {
    const auto matches = [&](const std::string& glob) { return GlobMatches(glob, mutant.name); };
    return !only.empty() && std::none_of(only.begin(), only.end(), matches);
  });
  return mutants;
}

class TrialPlanner {
 public:
  explicit TrialPlanner(const TrialSettings& settings) : settings_(settings) {}

  // Empty if it can be tried here.
  Result<std::string> WhyLeftOut(const Mutant& mutant) {
    if (mutant.needs_root && geteuid() != 0) return "it needs root";
    for (const Check& check : *TRY(CatalogueOf(*mutant.scenario))) {
      if (CoveredByAny(mutant.aims, check.id) && Has(settings_.dropped_clauses, check.expect.clause)) {
        return "this machine cannot enforce " + check.expect.clause;
      }
    }
    return "";
  }

  Result<TrialRun> RunOf(const Mutant& mutant) {
    TrialRun run{mutant.scenario, &mutant};
    for (const Check& check : *TRY(CatalogueOf(*mutant.scenario))) {
      const bool nearby = check.pace == Pace::kBrief && Has(MapEach(mutant.aims, GroupOfId), GroupOfId(check.id));
      if (nearby || CoveredByAny(mutant.aims, check.id) || CoveredByAny(mutant.spares, check.id)) {
        Include(run, check);
        wanted_[mutant.scenario].insert(check.id);
      }
    }
    return run;
  }

  // Each scenario's sound cell runs what its mutants ran. With `everything`, the standard one runs every check.
  Result<std::vector<TrialRun>> SoundRuns(bool everything) {
    if (everything) {
      for (const Check& check : *TRY(CatalogueOf(StandardScenario()))) wanted_[&StandardScenario()].insert(check.id);
    }
    std::vector<TrialRun> runs;
    for (const auto& [scenario, ids] : wanted_) {
      TrialRun run{scenario};
      for (const Check& check : *TRY(CatalogueOf(*scenario))) {
        if (ids.contains(check.id)) Include(run, check);
      }
      runs.push_back(std::move(run));
    }
    return runs;
  }

 private:
  static void Include(TrialRun& run, const Check& check) {
    run.checks.push_back(check.id);
    if (check.expect.access) run.pace = std::max(run.pace, check.pace);
  }

  Result<const Checks*> CatalogueOf(const Scenario& scenario) {
    if (!catalogues_.contains(&scenario)) {
      const std::string folder = JoinPath(settings_.folder, "plan-" + std::to_string(catalogues_.size()));
      TRY(MakeFolders(folder, 0777));
      const RunSpec spec = TRY(SpecOf(scenario, settings_.dropped_clauses, folder));
      catalogues_[&scenario] = CatalogueFor(spec, MakeBuiltinBackend()->Traits());
    }
    return &catalogues_[&scenario];
  }

  const TrialSettings& settings_;
  std::map<const Scenario*, Checks> catalogues_;
  std::map<const Scenario*, std::set<std::string>> wanted_;
};

}  // namespace

Result<Scorecard> RunSelftest(Mutants mutants, const Strings& only, TrialSettings settings) {
  mutants = TRY(ChooseMutants(std::move(mutants), only));
  const Janitor janitor = TRY(Janitor::Start());
  settings.folder = JoinPath(TempFolder(), "cellcheck-" + RandomHex(12));
  janitor.RemoveTreeAtEnd(settings.folder);
  TRY(MakeFolders(settings.folder));
  for (const UnenforceableLimit& limit : UnenforceableLimits(janitor)) settings.dropped_clauses.push_back(limit.clause);

  Scorecard card;
  TrialPlanner planner(settings);
  std::vector<TrialRun> mutant_runs;
  for (const Mutant& mutant : mutants) {
    const std::string why = TRY(planner.WhyLeftOut(mutant));
    if (why.empty()) mutant_runs.push_back(TRY(planner.RunOf(mutant)));
    if (!why.empty()) card.LeaveOut(mutant, why);
  }
  std::vector<TrialRun> runs = TRY(planner.SoundRuns(only.empty()));
  runs.insert(runs.end(), mutant_runs.begin(), mutant_runs.end());

  const std::vector<TrialResults> results = RunTrials(runs, settings);
  if (WaitReadable(settings.interrupt, Clock::now())) return Fail("selftest was interrupted", EINTR);
  for (size_t i = 0; i < runs.size(); ++i) {
    const Mutant* mutant = runs[i].mutant;
    if (mutant == nullptr) card.AddSoundRun(*runs[i].scenario, results[i]);
    if (mutant != nullptr) card.AddMutantRun(*mutant, results[i], mutant->name != kNoSandboxName);
  }
  // With no contract, the catalogue has the checks that every contract gets.
  Checks catalogue = CatalogueFor({}, MakeBuiltinBackend()->Traits());
  std::erase_if(catalogue, [](const Check& check) { return check.only_remote; });
  if (only.empty()) card.RequireCoverage(MapEach(catalogue, &Check::id));
  return card;
}

}  // namespace cellcheck
