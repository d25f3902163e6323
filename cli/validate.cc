#include <fmt/core.h>

#include <algorithm>

#include "cli/run_request.h"
#include "cli/subcommand_table.h"
#include "core/contract/contract_file.h"
#include "reports/gate/loose_clauses.h"
#include "reports/gate/waivers.h"
#include "reports/views/inert.h"
#include "reports/views/summary.h"

namespace cellcheck {
namespace {

class ValidateSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    return {
        .name = "validate",
        .summary = "Check contracts, waivers or a suite file without running, and warn of loose clauses",
        .flags = {{"files", "CONTRACT", "The contracts", &contracts_},
                  {"-c,--contract", "FILE", "The same, as for `run`", &contracts_},
                  {"--waivers", "FILE", "A waiver file", &waivers_},
                  {"--suite", "FILE", "A suite file", &suite_},
                  {"--strict", "", "Exit 1 on a warning", &strict_},
                  {"--resolved", "", "Print each contract as JSON, with its defaults filled in", &resolved_}},
        .examples = {"cellcheck validate contract.yaml",
                     "cellcheck validate contract.yaml --waivers waivers.yaml --strict"},
    };
  }

  Result<int> Run() override {
    if (contracts_.empty() && waivers_.empty() && suite_.empty())
      return Fail("give a file, as in `cellcheck validate contract.yaml`");
    for (const std::string& file : contracts_) Conclude(file, CheckContract(file));
    if (!waivers_.empty()) Conclude(waivers_, CheckWaivers());
    if (!suite_.empty()) Conclude(suite_, CheckSuite());
    TRY(Print(output_));
    if (invalid_) return kExitBadInput;
    return strict_ && warned_ ? kExitProblem : kExitOk;
  }

 private:
  Result<Strings> CheckContract(const std::string& file) {
    const Contract contract = TRY(ReadContract(file));
    if (resolved_) output_ += ContractToJson(contract);
    Strings warnings;
    for (const LooseClause& loose : FindLooseClauses(contract)) {
      const int line = std::max(1, LineOfClause({.clause_lines = contract.source.lines}, loose.clause));
      warnings.push_back(fmt::format("{}:{}: warning: {}: {}", file, line, loose.clause, loose.why));
    }
    return warnings;
  }

  Result<Strings> CheckWaivers() const {
    Strings warnings;
    for (const Waiver& waiver : TRY(WaiversFromYaml(TRY(ReadYaml(waivers_))))) {
      if (waiver.expires < TodayInUtc())
        warnings.push_back(fmt::format("{}: warning: it expired on {}", waiver.place, waiver.expires));
      if (!waiver.verdict && Contains(waiver.check, "*"))
        warnings.push_back(waiver.place + ": warning: a glob with no `verdict` accepts every problem of many checks");
    }
    return warnings;
  }

  // Its globs are checked against the first contract's checks. Nothing is run, so external probes need no consent.
  Result<Strings> CheckSuite() const {
    TRY(ResolveRun({.contract_file = contracts_.empty() ? "" : contracts_[0],
                    .backend = {.name = "none"},
                    .suite = suite_,
                    .allow_external_probes = true}));
    return Strings();
  }

  void Conclude(const std::string& file, const Result<Strings>& warnings) {
    invalid_ = invalid_ || !warnings;
    if (!warnings) return Warn(warnings.error().message);
    warned_ = warned_ || !warnings->empty();
    for (const std::string& warning : *warnings) Warn(warning);
    if (!resolved_)
      output_ += InertLine(file) + " is valid" +
                 (warnings->empty() ? "" : ", with " + Counted(warnings->size(), "warning")) + "\n";
  }

  Strings contracts_;
  std::string waivers_;
  std::string suite_;
  bool strict_ = false;
  bool resolved_ = false;
  std::string output_;
  bool invalid_ = false;
  bool warned_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeValidateSubcommand() { return std::make_unique<ValidateSubcommand>(); }

}  // namespace cellcheck
