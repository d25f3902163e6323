#include "suites/engine/report_builder.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <iterator>

#include "core/contract/contract_file.h"
#include "core/formats/digest.h"
#include "core/model/version.h"
#include "fixtures/probe_program.h"
#include "suites/engine/verdicts.h"

namespace cellcheck {
namespace {

std::string TimeNow() {
  const time_t now = time(nullptr);
  tm parts{};
  std::array<char, 32> text{};
  return {text.data(), strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &parts))};
}

std::string KernelDescription() {
  utsname system{};
  uname(&system);
  return fmt::format("{} {} {}", &system.sysname[0], &system.release[0], &system.machine[0]);
}

template <typename T>
void MakePrintable(T& value) {
  if constexpr (std::is_base_of_v<std::string, T>) {
    value = Printable(value);
  } else if constexpr (fields::Nested<T>) {
    fields::ForEach(value, [](const std::string& /*key*/, auto& member) { MakePrintable(member); });
  } else if constexpr (fields::Repeated<T>) {
    for (auto& each : value) MakePrintable(each);
  }
}

// Both ends of the pipe are this program, so enumerators travel as numbers.
template <typename Enum>
std::optional<Enum> EnumField(const Record& event, const char* key) {
  return event.Has(key) ? std::optional(static_cast<Enum>(event.Number(key))) : std::nullopt;
}

PodFacts PodFactsIn(const Record& event) {
  PodFacts pod{event.Text("context"), event.Text("namespace"), event.Text("workload"), event.Texts("node")};
  if (event.Has("selected_for")) pod.selected_for = Split(event.Text("selected_for"), ' ');
  if (event.Has("enforces")) pod.enforces_policies = event.Number("enforces") != 0;
  pod.fields = event.Texts("field");
  return pod;
}

}  // namespace

Record ResultEvent(int64_t index, const CheckResult& result) {
  Record event("result");
  event.Add("index", index).Add("verdict", static_cast<int64_t>(result.verdict)).Add("reason", result.reason);
  event.Add("basis", static_cast<int64_t>(result.basis)).Add("control", static_cast<int64_t>(result.control));
  if (result.observed) event.Add("observed", static_cast<int64_t>(*result.observed));
  if (result.enforced_by) event.Add("enforced_by", static_cast<int64_t>(*result.enforced_by));
  event.AddAll("item", result.items);
  return event.Add("evidence", result.evidence).Add("hint", result.hint).Add("ms", result.duration_ms);
}

Record TraitsEvent(const BackendTraits& traits) {
  Record event("traits");
  for (const UntestedPart& part : traits.untested) event.AddAll("untested", {part.clause, part.reason, part.hint});
  if (const std::optional<PodFacts>& pod = traits.pod) {
    event.Add("context", pod->context).Add("namespace", pod->in_namespace).Add("workload", pod->workload);
    event.AddAll("node", pod->nodes).AddAll("field", pod->fields);
    if (pod->selected_for) event.Add("selected_for", Join(*pod->selected_for, " "));
    if (pod->enforces_policies) event.Add("enforces", *pod->enforces_policies ? 1 : 0);
  }
  return event.Add("version", traits.version).Add("program", traits.program).Add("image", traits.image_digest);
}

ReportBuilder::ReportBuilder(const RunSpec& spec, const BackendTraits& backend, const Checks& catalogue,
                             const std::vector<Chosen>& chosen, const RunWatcher& watcher)
    : watcher_(watcher) {
  report_.provenance = {.cellcheck_version = kVersion,
                        .started_at = TimeNow(),
                        .kernel = KernelDescription(),
                        .mode = spec.settings.remote   ? "remote"
                                : spec.settings.attach ? "attached"
                                                       : "sealed",
                        .backend = backend.name,
                        .backend_version = backend.version,
                        .contract_file = spec.contract.source.file,
                        .clause_lines = spec.contract.source.lines,
                        .contract_json = ContractToJson(spec.contract)};
  report_.provenance.shard = spec.selection.shard;
  report_.provenance.shards = spec.selection.shards;
  report_.checks.reserve(catalogue.size());
  for (size_t i = 0; i < catalogue.size(); ++i) {
    const bool runs = chosen[i] == Chosen::kYes && catalogue[i].expect.access;
    report_.checks.push_back(runs ? DescribeCheck(catalogue[i])
                                  : SkippedResult(catalogue[i], chosen[i] == Chosen::kYes));
    if (runs) to_run_.push_back(&catalogue[i]);
    if (catalogue[i].sweeps && catalogue[i].expect.access) sweeps_.push_back(i);
    if (chosen[i] == Chosen::kOtherShard) report_.checks.back().reason = "other_shard";
  }
}

void ReportBuilder::AddDigests() {
  if (!report_.provenance.probe_digest.empty()) return;
  report_.provenance.contract_digest = Sha256(report_.provenance.contract_json);
  report_.provenance.probe_digest = Sha256(ProbeProgram());
}

void ReportBuilder::Take(const Record& event) {
  if (event.type == "result") TakeResult(event);
  if (event.type == "cells") report_.cells_launched += event.Number("count");
  if (event.type == "waiting") waiting_for_ = event.Text("text");
  if (event.type == "note" && !Has(report_.notes, Printable(event.Text("text"))))
    report_.notes.push_back(Printable(event.Text("text")));
  if (event.type == "kept" && watcher_.on_kept_file) watcher_.on_kept_file(event.Text("name"), event.Text("text"));
  if (event.type == "fault" && fault_.empty()) fault_ = Printable(event.Text("text"));
  if (event.type == "inventory") MakePrintable(report_.inventory.emplace(DecodePart<Inventory>(event)));
  if (event.type == "interrupted") interrupted_ = true;
  if (event.type == "traits") {
    report_.provenance.backend_version = event.Text("version");
    report_.provenance.image_digest = event.Text("image");
    if (event.Has("workload")) report_.provenance.pod = PodFactsIn(event);
    const Strings parts = event.Texts("untested");
    report_.untested.clear();
    for (size_t i = 0; i + 2 < parts.size(); i += 3)
      report_.untested.push_back({parts[i], Printable(parts[i + 1]), Printable(parts[i + 2])});
    if (!event.Text("program").empty())
      report_.provenance.backend_digest = Sha256OfFile(event.Text("program")).value_or("");
  }
  if (watcher_.on_progress) watcher_.on_progress(done_, to_run_.size(), waiting_for_);
}

void ReportBuilder::TakeResult(const Record& event) {
  CheckResult& result = report_.checks.at(static_cast<size_t>(event.Number("index")));
  if (result.reason.empty()) ++done_;
  result.verdict = EnumField<Verdict>(event, "verdict").value_or(Verdict::kInconclusive);
  result.reason = event.Text("reason");
  result.basis = EnumField<Basis>(event, "basis").value_or(result.basis);
  result.control = EnumField<ControlOutcome>(event, "control").value_or(ControlOutcome::kNotRun);
  result.observed = EnumField<Access>(event, "observed");
  result.enforced_by = EnumField<Enforcer>(event, "enforced_by");
  result.evidence = event.Text("evidence");
  result.items = event.Texts("item");
  result.hint = event.Text("hint");
  result.duration_ms = event.Number("ms");
}

void ReportBuilder::AddSweepTo(Inventory& inventory) const {
  Strings& reached = inventory.network.reached;
  Strings missing;
  for (const size_t index : sweeps_) {
    const CheckResult& result = report_.checks[index];
    std::ranges::copy_if(result.items, std::back_inserter(reached), [&](auto& item) { return !Has(reached, item); });
    if (!result.IsJudged() && result.reason != "cannot_exist_here") missing.push_back(result.id);
  }
  if (!missing.empty()) inventory.gaps.push_back({kSweepPart, "this run did not judge " + Join(missing, ", ")});
}

Report ReportBuilder::Finish() {
  AddDigests();
  const std::string cause = interrupted_ ? "the run was interrupted" : fault_;
  if (!cause.empty()) report_.notes.push_back(cause);
  // That is no fault in a shard.
  if (to_run_.empty() && report_.provenance.shards == 1)
    report_.notes.emplace_back("nothing was judged: the contract asks for none of the chosen checks");
  for (CheckResult& result : report_.checks) {
    if (!result.reason.empty()) continue;
    result.reason = interrupted_ ? "interrupted" : "run_failed";
    result.evidence = cause;
    result.hint =
        interrupted_ ? "Run it again." : "`cellcheck doctor` shows what this machine and each backend can do.";
  }
  if (report_.inventory) AddSweepTo(*report_.inventory);
  report_.duration_ms = Since(started_).count();
  return std::move(report_);
}

}  // namespace cellcheck
