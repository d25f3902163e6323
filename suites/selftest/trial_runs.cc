#include <algorithm>
#include <numeric>

#include "adapters/builtin/backend.h"
#include "adapters/none.h"
#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "reports/causes/causes.h"
#include "suites/selftest/selftest.h"

namespace cellcheck {
namespace {

class MutantBackend : public BuiltinBackend {
 public:
  explicit MutantBackend(const Mutant& mutant) : mutant_(mutant) {}

 private:
  Strings Helper(SpawnOptions& spawn) const override {
    // The edit may take the user namespace away.
    spawn.keep_capabilities = true;
    return {"mutant", mutant_.name};
  }
  Contract Enforced(Contract contract) const override {
    if (mutant_.misread) mutant_.misread(contract);
    return contract;
  }

  const Mutant& mutant_;
};

Result<Report> ExecuteTrial(const TrialRun& run, const TrialSettings& settings, const std::string& folder) {
  TRY(MakeFolders(folder, 0777));
  RunSpec spec = TRY(SpecOf(*run.scenario, settings.dropped_clauses, folder));
  spec.selection.include = run.checks;
  // A bare id would bring its variants along, slow ones too.
  for (const Check& check : CatalogueFor(spec, MakeBuiltinBackend()->Traits())) {
    const auto covers = [&](const std::string& id) {
      return IsWithin(ReplaceAll(id, ".", "/"), ReplaceAll(check.id, ".", "/"));
    };
    if (std::none_of(run.checks.begin(), run.checks.end(), covers)) spec.selection.exclude.push_back(check.id);
  }
  const Mutant* mutant = run.mutant;
  if (mutant != nullptr && mutant->adjust) mutant->adjust(spec);
  const std::unique_ptr<Backend> backend = mutant == nullptr                ? MakeBuiltinBackend()
                                           : mutant->edit || mutant->adjust ? std::make_unique<MutantBackend>(*mutant)
                                                                            : MakeNoneBackend();
  return Execute(spec, *backend, *MakeControlBackend(), settings.self, {.interrupt = settings.interrupt});
}

Result<std::string> EncodeTrial(const Result<Report>& report) {
  if (!report) return Failure(report.error());
  std::string text = EncodeRecord(Record("causes").AddAll("id", MapEach(CausesOf(*report), &Cause::id))) + "\n";
  for (const CheckResult& check : report->checks) {
    if (check.reason == "not_selected") continue;
    Record line("check");
    line.Add("id", check.id).Add("verdict", static_cast<int64_t>(check.verdict));
    text += EncodeRecord(line.Add("reason", check.reason).Add("evidence", check.evidence)) + "\n";
  }
  return text;
}

TrialResults DecodeTrial(const Result<std::string>& encoded) {
  TrialOutcomes outcomes;
  for (const std::string& text : Split(TRY(encoded), '\n')) {
    const Record line = DecodeRecord(text).value_or(Record());
    if (line.type == "causes") {
      outcomes.causes = line.Texts("id");
      continue;
    }
    outcomes.checks.push_back({.id = line.Text("id"),
                               .verdict = static_cast<Verdict>(line.Number("verdict")),
                               .reason = line.Text("reason"),
                               .evidence = line.Text("evidence")});
  }
  return outcomes;
}

}  // namespace

Result<RunSpec> SpecOf(const Scenario& scenario, const Strings& dropped, const std::string& folder) {
  RunSpec spec{TRY(ParseContract(scenario.contract, "scenario " + scenario.name))};
  Contract::Resources& resources = spec.contract.resources;
  if (Has(dropped, clause::kCpuMillis)) resources.cpu_millis.reset();
  if (Has(dropped, clause::kMemoryMb)) resources.memory_mb.reset();
  if (Has(dropped, clause::kProcessLimit)) resources.process_limit.reset();
  if (scenario.configure) TRY(scenario.configure(spec, folder));
  return spec;
}

std::vector<TrialResults> RunTrials(const std::vector<TrialRun>& runs, const TrialSettings& settings) {
  std::vector<TrialResults> results(runs.size(), Fail("selftest was interrupted"));
  const auto alone = [&](size_t index) { return runs[index].pace == Pace::kAlone; };
  std::vector<size_t> order(runs.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_partition(order.begin(), order.end(), [&](size_t index) { return !alone(index); });

  Workers workers;
  for (size_t next = 0, done = 0; done < runs.size();) {
    const bool stopping = WaitReadable(settings.interrupt, Clock::now());
    if (stopping && workers.Count() == 0) break;
    if (stopping || next == runs.size() || workers.Count() >= (alone(order[next]) ? 1 : settings.at_once)) {
      workers.Await();
      continue;
    }
    const size_t index = order[next++];
    const std::string folder = JoinPath(settings.folder, std::to_string(index));
    const auto execute = [&] { return EncodeTrial(ExecuteTrial(runs[index], settings, folder)); };
    workers.Start(execute, [&, index](const Result<std::string>& encoded) {
      results[index] = DecodeTrial(encoded);
      ++done;
      if (settings.on_progress) settings.on_progress(done, runs.size());
    });
  }
  return results;
}

}  // namespace cellcheck
