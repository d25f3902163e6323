// A certificate in words, for a buyer who has never read a contract.
#pragma once

#include <string>

#include "reports/certificate/statement.h"

namespace cellcheck {

// Plain text. All but the vendor's own words is worked out from the report.
Result<std::string> FrontPage(const Claim& claim, const Report& report);

}  // namespace cellcheck
