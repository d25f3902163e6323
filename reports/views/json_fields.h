// The fields of the JSON report, listed once for its writer and its reader. Stored reports may lack an `Added` one.
#pragma once

#include <type_traits>

#include "core/model/report.h"

namespace cellcheck {

template <typename T, typename Plain>
concept MaybeConst = std::is_same_v<std::remove_const_t<T>, Plain>;

void VisitFields(MaybeConst<Acceptance> auto& accepted, auto& field) {
  field("by", accepted.by);
  field("reason", accepted.reason);
  field("expires", accepted.expires);
}

void VisitFields(MaybeConst<GateFailure> auto& failure, auto& field) {
  field("reason", failure.reason);
  field("subject", failure.subject);
  field("clause", failure.clause);
  field("message", failure.message);
}

void VisitFields(MaybeConst<CheckResult> auto& check, auto& field) {
  field("id", check.id);
  field("expected", check.expected);
  field.OrUnknown("observed", check.observed);
  field("verdict", check.verdict);
  field("reason", check.reason);
  field("clause", check.clause);
  field("basis", check.basis);
  field("control", check.control);
  field("enforced_by", check.enforced_by);
  field("evidence", check.evidence);
  field.Added("items", check.items);
  field("hint", check.hint);
  field("duration_ms", check.duration_ms);
  field("severity", check.severity);
  field("threat", check.threat);
  field("references", check.references);
  field("reproduce", check.reproduce);
  field("accepted", check.accepted);
  field.Added("accepted_items", check.accepted_items);
}

void VisitFields(MaybeConst<Provenance> auto& provenance, auto& field) {
  field("cellcheck_version", provenance.cellcheck_version);
  field("started_at", provenance.started_at);
  field("kernel", provenance.kernel);
  field("mode", provenance.mode);
  field("backend", provenance.backend);
  field("backend_version", provenance.backend_version);
  field("launcher", provenance.launcher);
  field("flags", provenance.flags);
  field("suite", provenance.suite);
  field("shard", provenance.shard);
  field("shards", provenance.shards);
  field("repeats", provenance.repeats);
  field("contract_digest", provenance.contract_digest);
  field("image_digest", provenance.image_digest);
  field("probe_digest", provenance.probe_digest);
  field("suite_digest", provenance.suite_digest);
  field("backend_digest", provenance.backend_digest);
  field("contract_file", provenance.contract_file);
  field("clause_lines", provenance.clause_lines);
  field.Embedded("contract", provenance.contract_json);
}

// All but `checks`, which are written and read one at a time.
void VisitFields(MaybeConst<Report> auto& report, auto& field) {
  field("provenance", report.provenance);
  field("cells_launched", report.cells_launched);
  field("duration_ms", report.duration_ms);
  field("notes", report.notes);
  field("gate_failures", report.gate_failures);
  field.Added("strict", report.strict);
}

}  // namespace cellcheck
