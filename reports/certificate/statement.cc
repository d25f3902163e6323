#include "reports/certificate/statement.h"

#include <fmt/core.h>

#include "core/formats/json_mapping.h"
#include "reports/certificate/levels.h"
#include "reports/views/inert.h"
#include "reports/views/json_text.h"
#include "reports/views/summary.h"

namespace cellcheck {

CELLCHECK_JSON_FIELDS(CertifiedProduct, NLOHMANN_JSON_FROM, name, version, vendor, description)

namespace {

constexpr const char* kStatementType = "https://in-toto.io/Statement/v1";
constexpr const char* kPredicateType = "urn:cellcheck:certificate:v1";

constexpr const char* kNotProved = R"(
What this does not prove
  - That the results are true. The signer ran the checks, and the signature shows only who vouches for them.
  - That the sandbox cannot be escaped. The checks try known ways out with harmless probes, and exploit no bug.
  - Anything about another version, configuration, contract, kernel or machine, or about any later day.
  - Anything about side channels, or about what a job can do with what the contract grants.
)";

CheckList EnforcedByAdapter(const Report& report) {
  CheckList checks;
  for (const CheckResult& check : report.checks) {
    if (check.enforced_by == Enforcer::kAdapter) checks.push_back(&check);
  }
  return checks;
}

Json PredicateOf(const Claim& claim, const Report& report) {
  const Provenance& run = report.provenance;
  Json predicate{{"product", claim.product}, {"level", claim.level}, {"backend_level", claim.backend_level}};
  predicate["enforced_by_adapter"] = MapEach(EnforcedByAdapter(report), &CheckResult::id);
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
    Claim claim{Json(predicate.at("product")), predicate.at("level"), predicate.at("backend_level"),
                predicate.at("reproduce")};
    for (const nlohmann::json& subject : json.at("subject")) {
      claim.files[subject.at("name")] = "sha256:" + subject.at("digest").at("sha256").get<std::string>();
    }
    return claim;
  } catch (const Json::exception& error) {
    return Fail(fmt::format("the statement is malformed: {}", error.what()));
  }
}

std::string DescribeClaim(const Claim& claim, const Report& report) {
  const Provenance& run = report.provenance;
  std::string text;
  const auto row = [&](const char* label, std::string_view value) {
    if (!value.empty()) text += fmt::format("{:16}{}\n", label, InertLine(value));
  };
  row("product", Trim(claim.product.name + " " + claim.product.version));
  row("vendor", claim.product.vendor);
  row("description", claim.product.description);
  row("level", fmt::format("{} ({})", claim.level, LevelName(claim.level)));
  row("backend alone", fmt::format("{} ({})", claim.backend_level, LevelName(claim.backend_level)));
  row("by the adapter", IdsOf(EnforcedByAdapter(report), 20));
  row("checks", Tally(report).Text());
  for (const CheckGroup& skip : SkipsByReason(report)) {
    if (skip.name != "not_in_contract") row("skipped", skip.name + ": " + IdsOf(skip.checks, 20));
  }
  for (const std::string& notice : RunVerdict(report).notices) row("coverage", notice);
  row("run", RunDescription(run));
  row("made", fmt::format("{} by cellcheck {} on {}", run.started_at, run.cellcheck_version, run.kernel));
  row("contract", run.contract_digest);
  row("probe", run.probe_digest);
  row("suite", run.suite_digest);
  row("backend", run.backend_digest);
  row("image", run.image_digest);
  row("reproduce", claim.reproduce);
  return text + kNotProved;
}

}  // namespace cellcheck
