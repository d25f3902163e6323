// The entries of network.allowed_cidrs.
#pragma once

#include "core/contract/contract.h"
#include "core/contract/key_order.h"
#include "core/formats/yaml_input.h"

namespace cellcheck {

// "RANGE", or {cidr, ports}. A bare address is a range of one.
Result<AllowedRange> ReadAllowedRange(const YamlValue& value);

// For `diff`: "RANGE", or "RANGE port N" for each port.
Strings RangeGrants(const Contract& contract);
EntryRule NewlyInRange;

}  // namespace cellcheck
