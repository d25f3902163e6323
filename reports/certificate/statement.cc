#include "reports/certificate/statement.h"

#include <fmt/core.h>

#include "core/formats/json_mapping.h"
#include "reports/certificate/levels.h"
#include "reports/views/json_text.h"
#include "reports/views/summary.h"

namespace cellcheck {

CELLCHECK_JSON_FIELDS(CertifiedProduct, NLOHMANN_JSON_FROM, name, version, vendor, description)

namespace {

constexpr const char* kStatementType = "https://in-toto.io/Statement/v1";
constexpr const char* kPredicateType = "urn:cellcheck:certificate:v1";

Json PredicateOf(const Claim& claim, const Report& report) {
  const Provenance& run = report.provenance;
  Json predicate{{"product", claim.product}, {"level", claim.level}, {"backend_level", claim.backend_level}};
  predicate["enforced_by_adapter"] = EnforcedByAdapter(report);
  predicate["passed"] = Tally(report).Count(Verdict::kPass);
  predicate["run"] = {{"cellcheck_version", run.cellcheck_version},
                      {"started_at", run.started_at},
                      {"kernel", run.kernel},
                      {"mode", run.mode},
                      {"backend", run.backend},
                      {"backend_version", run.backend_version},
                      {"suite", run.suite}};
  predicate["digests"] = {{"contract", run.contract_digest},
                          {"probe", run.probe_digest},
                          {"suite", run.suite_digest},
                          {"backend", run.backend_digest},
                          {"image", run.image_digest}};
  predicate["reproduce"] = claim.reproduce;
  // `verify` compares a statement with this byte for byte, so an edition's fields never change.
  if (const int64_t edition = EditionOf(run).value_or(0); edition >= 2) {
    predicate["edition"] = edition;
    predicate["separate_kernel"] = claim.separate_kernel;
    predicate["not_included"] = claim.not_included;
  }
  if (IsFromOutside(run)) predicate["from_outside"] = true;
  return predicate;
}

}  // namespace

std::string StatementOf(const Claim& claim, const Report& report) {
  Json subjects = Json::array();
  for (const auto& [name, digest] : claim.files) {
    subjects.push_back({{"name", name}, {"digest", {{"sha256", digest.substr(digest.find(':') + 1)}}}});
  }
  return JsonText({{"_type", kStatementType},
                   {"subject", subjects},
                   {"predicateType", kPredicateType},
                   {"predicate", PredicateOf(claim, report)}});
}

Result<Claim> ParseStatement(std::string_view statement) {
  try {
    const nlohmann::json json = nlohmann::json::parse(statement);
    if (json.at("_type") != kStatementType || json.at("predicateType") != kPredicateType) {
      return Fail(fmt::format("the statement is not of the type {}", kPredicateType));
    }
    const nlohmann::json& predicate = json.at("predicate");
    Claim claim{.product = Json(predicate.at("product")),
                .level = predicate.at("level"),
                .backend_level = predicate.at("backend_level"),
                .separate_kernel = predicate.value("separate_kernel", false),
                .reproduce = predicate.at("reproduce"),
                .not_included = predicate.value("not_included", Strings())};
    for (const nlohmann::json& subject : json.at("subject")) {
      claim.files[subject.at("name")] = "sha256:" + subject.at("digest").at("sha256").get<std::string>();
    }
    return claim;
  } catch (const Json::exception& error) {
    return Fail(fmt::format("the statement is malformed: {}", error.what()));
  }
}

Strings EnforcedByAdapter(const Report& report) {
  Strings ids;
  for (const CheckResult& check : report.checks) {
    if (check.enforced_by == Enforcer::kAdapter) ids.push_back(check.id);
  }
  return ids;
}

}  // namespace cellcheck
