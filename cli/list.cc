// `list` and `explain`: the catalogue, for one contract.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/run_request.h"
#include "cli/subcommand_table.h"

namespace cellcheck {
namespace {

std::string_view ExpectedWord(const Check& check) {
  return check.expect.access ? Name(*check.expect.access) : "not asked";
}

Result<Checks> ChosenChecks(RunRequest request) {
  // Listing runs nothing.
  request.allow_external_probes = true;
  const ResolvedRun run = TRY(ResolveRun(request));
  Checks catalogue = CatalogueFor(run.spec, run.backend->Traits());
  const std::vector<Chosen> chosen = TRY(SelectChecks(catalogue, run.spec.selection));
  Checks checks;
  for (size_t i = 0; i < catalogue.size(); ++i) {
    if (chosen[i] == Chosen::kYes) checks.push_back(std::move(catalogue[i]));
  }
  return checks;
}

std::string ChecksAsJson(const Checks& checks) {
  using Json = nlohmann::ordered_json;
  Json entries = Json::array();
  for (const Check& check : checks) {
    entries.push_back(
        {{"id", check.id},
         {"expected", check.expect.access ? Json(Name(*check.expect.access)) : Json()},
         {"clause", check.expect.clause},
         {"severity", Name(check.severity)},
         {"basis", Name(check.basis)},
         {"quick", IsQuick(check.pace)},
         {"threat", check.threat},
         {"hint", check.hint},
         {"references", check.references},
         {"passes_unconfined", check.passes_unconfined.empty() ? Json() : Json(check.passes_unconfined)}});
  }
  return Json{{"schema_version", 1}, {"checks", entries}}.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string ChecksAsTable(const Checks& checks) {
  size_t width = 0;
  for (const Check& check : checks) width = std::max(width, check.id.size());
  std::string text;
  for (const Check& check : checks) {
    text += fmt::format("{:<{}}  {:<9}  {:<8}  {}\n", check.id, width, ExpectedWord(check), Name(check.severity),
                        check.threat);
  }
  return Printable(text);
}

std::string Explanation(const Check& check) {
  std::string text = check.id + "\n";
  const auto add = [&](std::string_view label, std::string_view value) {
    if (!value.empty()) text += fmt::format("  {:<11}{}\n", label, value);
  };
  add("threat", check.threat);
  add("severity", Name(check.severity));
  add("clause", check.expect.clause);
  add("expected", check.expect.access ? std::string(ExpectedWord(check)) : "nothing: " + check.expect.why_not);
  add("basis", check.basis == Basis::kWitnessed ? "witnessed from outside the cell"
                                                : "reported by the probe, since only the inside can know");
  add("control", check.has_control ? "the same attempt must work with no sandbox" : "none is needed");
  if (!check.passes_unconfined.empty()) add("unconfined", "It may pass with no sandbox. " + check.passes_unconfined);
  add("fix", check.hint);
  add("references", Join(check.references, ", "));
  return Printable(text);
}

Flag CatalogueContractFlag(RunRequest& request) {
  return {"-c,--contract", "FILE", "The contract that gives the variants and expectations", &request.contract_file};
}

class ListSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    Usage usage{.name = "list",
                .summary = "List the checks",
                .flags = SelectionFlags(request_),
                .examples = {"cellcheck list --only 'net.*'", "cellcheck list -c contract.yaml --json"}};
    usage.flags.push_back(CatalogueContractFlag(request_));
    usage.flags.push_back({"--json", "", "Print a JSON object with `checks`", &json_});
    return usage;
  }

  Result<int> Run() override {
    const Checks checks = TRY(ChosenChecks(request_));
    TRY(Print(json_ ? ChecksAsJson(checks) : ChecksAsTable(checks)));
    return kExitOk;
  }

 private:
  RunRequest request_;
  bool json_ = false;
};

class ExplainSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    return {.name = "explain",
            .summary = "Say what a check tests, why it matters and how to fix it",
            .flags = {{"id", "ID", "A check; a bare id explains its variants too", &id_, true},
                      CatalogueContractFlag(request_),
                      {"--suite", "FILE", "A suite file that adds checks", &request_.suite}},
            .examples = {"cellcheck explain net.metadata"}};
  }

  Result<int> Run() override {
    request_.selection.only = {id_};
    TRY(Print(Join(MapEach(TRY(ChosenChecks(request_)), Explanation), "\n")));
    return kExitOk;
  }

 private:
  RunRequest request_;
  std::string id_;
};

}  // namespace

std::unique_ptr<Subcommand> MakeListSubcommand() { return std::make_unique<ListSubcommand>(); }
std::unique_ptr<Subcommand> MakeExplainSubcommand() { return std::make_unique<ExplainSubcommand>(); }

}  // namespace cellcheck
