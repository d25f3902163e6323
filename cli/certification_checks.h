#pragma once

#include <vector>

#include "reports/certificate/bundle.h"

namespace cellcheck {

inline constexpr const char* kCertificationSuite = "certify";

// What the certification suite requires, in the edition that the run was of.
Result<std::vector<RequiredCheck>> CertificationChecks(const Contract& contract, const Provenance& run);

// For --level.
Status CheckWantedLevel(int64_t level);

}  // namespace cellcheck
