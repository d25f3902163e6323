#pragma once

#include <vector>

#include "gate/certificate/bundle.h"

namespace cellcheck {

inline constexpr const char* kCertificationSuite = "certify";

// The Syllabus of this program's own certification suite.
Result<std::vector<RequiredCheck>> CertificationChecks(const Contract& contract, const Provenance& run);

// For --level.
Status CheckWantedLevel(int64_t level);

}  // namespace cellcheck
