#include "cli/certification_checks.h"

#include <fmt/core.h>

#include "adapters/registry.h"
#include "core/model/version.h"
#include "suites/custom/suite.h"
#include "suites/engine/execute.h"

namespace cellcheck {
namespace {

// From the name alone: no word of a stranger's report is run or looked up.
BackendTraits TraitsOfBackendNamed(const std::string& name) {
  const bool adapter = Has(BackendNames(), name);
  const Result<std::unique_ptr<Backend>> backend =
      MakeBackend(adapter ? BackendChoice{.name = name} : BackendChoice{.launcher = {"true"}});
  return backend ? (*backend)->Traits() : BackendTraits{.name = name};
}

}  // namespace

Result<std::vector<RequiredCheck>> CertificationChecks(const Contract& contract, const Provenance& run) {
  const RunSpec spec{.contract = contract, .settings = {.attach = run.mode != "sealed", .remote = IsFromOutside(run)}};
  const Checks catalogue = CatalogueFor(spec, TraitsOfBackendNamed(run.backend));
  const Suite suite = TRY(LoadSuite(kCertificationSuite, catalogue));
  const int64_t edition = EditionOf(run).value_or(0);
  if (run.suite != suite.name || edition == 0) {
    return Fail(fmt::format(
        "the run was of the suite `{}` of cellcheck {}, which is no edition of `{}` that cellcheck {} knows", run.suite,
        run.cellcheck_version, suite.name, kVersion));
  }
  const std::vector<Chosen> chosen = TRY(SelectChecks(catalogue, suite.choice));
  std::vector<RequiredCheck> required;
  for (size_t i = 0; i < catalogue.size(); ++i) {
    if (chosen[i] == Chosen::kYes && catalogue[i].expect.access && catalogue[i].edition <= edition)
      required.push_back({catalogue[i].id, *catalogue[i].expect.access});
  }
  return required;
}

std::vector<Flag> WantedCredit::Flags(const std::string& refusal) {
  return {{"--level", "N", refusal + " below this level (default 1, and 0 with --separate-kernel)", &level_},
          {"--separate-kernel", "", refusal + " without a virtual machine or a userspace kernel", &separate_kernel_}};
}

Status WantedCredit::Check() const {
  if (level_ == kUnset || (level_ >= 1 && level_ <= kHighestLevel)) return {};
  return Fail(fmt::format("--level takes a number from 1 to {}", kHighestLevel));
}

}  // namespace cellcheck
