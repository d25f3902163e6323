// The folder that a vendor publishes: reports, contract and evidence, and a signed statement of their digests.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/contract/contract.h"
#include "core/model/report.h"
#include "reports/certificate/envelope.h"
#include "reports/certificate/levels.h"
#include "reports/certificate/statement.h"

namespace cellcheck {

inline constexpr const char* kBundleCertificate = "certificate.dsse.json";
inline constexpr const char* kBundleContract = "contract.json";
inline constexpr const char* kBundleReport = "report.json";
inline constexpr const char* kBundleEvidence = "evidence";
inline constexpr const char* kBundleFiles = "files";

struct RequiredCheck {
  std::string id;
  Access expected;
};
// What the certification suite judges for this contract and run. It fails if the run was of another suite.
using RequiredChecksOf = std::function<Result<std::vector<RequiredCheck>>(const Contract&, const Provenance&)>;

// What the results earn. It fails unless they are one whole run of the suite, with nothing left out or waived.
Result<EarnedLevels> Assess(const Report& report, const RequiredChecksOf& required_checks_of, Purpose purpose);

// Adds the reports to `folder`, and signs all that it then holds. The claim comes back with those files.
Result<Claim> WriteBundle(const std::string& folder, Claim claim, const Report& report, const Ed25519Key& key);

struct VerifiedBundle {
  Claim claim;
  Report report;
};
// Trusts nothing in the bundle but what the key signed, and works the levels out again from the results.
Result<VerifiedBundle> VerifyBundle(const std::string& folder, const Ed25519Key& key,
                                    const RequiredChecksOf& required_checks_of);

}  // namespace cellcheck
