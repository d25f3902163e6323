#include "cli/importers/kinds.h"

namespace cellcheck {

Result<DerivedContract> DeriveFromContainer(const std::string& /*container*/) { return Fail("--like needs --observe"); }

}  // namespace cellcheck
