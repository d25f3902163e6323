// Made-up reports, for tests of what reads them.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/model/report.h"

namespace cellcheck {

// Expected to be allowed in the group `allow`, and denied elsewhere.
CheckResult SampleCheck(const std::string& id, Verdict verdict);
Report SampleReport(const std::vector<std::pair<std::string, Verdict>>& checks, const std::string& contract = "{}");

// What `ci/validate-json` says of each file.
std::vector<bool> ValidAgainstSchema(const std::string& schema, const Strings& files);

}  // namespace cellcheck
