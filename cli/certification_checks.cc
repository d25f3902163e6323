#include "cli/certification_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/registry.h"
#include "core/model/version.h"
#include "suites/custom/suite.h"
#include "suites/engine/execute.h"

namespace cellcheck {
namespace {

// The digest of suites/named/certify.yaml in each edition, oldest first. A row is never changed or removed.
Strings EditionDigests() {
  return {"sha256:50a66d287223f4df6e4bca9daef55c28c351ded56120bc7de68174cd2f379b34",
          "sha256:b1b2215f9f24aec5a260aecea36cfbe9d005fcd35dbe25ae6ff67f8bf36e042a"};
}

// From the name alone: no word of a stranger's report is run or looked up.
BackendTraits TraitsOfBackendNamed(const std::string& name) {
  const bool adapter = Has(BackendNames(), name);
  const Result<std::unique_ptr<Backend>> backend =
      MakeBackend(adapter ? BackendChoice{.name = name} : BackendChoice{.launcher = {"true"}});
  return backend ? (*backend)->Traits() : BackendTraits{.name = name};
}

}  // namespace

Result<std::vector<RequiredCheck>> CertificationChecks(const Contract& contract, const Provenance& run) {
  const RunSpec spec{.contract = contract, .settings = {.attach = run.mode == "attached"}};
  const Checks catalogue = CatalogueFor(spec, TraitsOfBackendNamed(run.backend));
  const Suite suite = TRY(LoadSuite(kCertificationSuite, catalogue));
  const Strings editions = EditionDigests();
  const int64_t edition = std::find(editions.begin(), editions.end(), run.suite_digest) - editions.begin() + 1;
  if (run.suite != suite.name || edition > std::ssize(editions)) {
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

Status CheckWantedLevel(int64_t level) {
  return level >= 1 && level <= kHighestLevel ? Status{}
                                              : Fail(fmt::format("--level takes a number from 1 to {}", kHighestLevel));
}

}  // namespace cellcheck
