// The operation that lists the descriptors which lead out of a cell.
#pragma once

#include "core/wire/operations/common.h"

namespace cellcheck {

struct DescriptorSearch {
  // Also those of the job's ancestors, as far as /proc lets the job use them.
  bool of_ancestors = false;
  CELLCHECK_FIELDS(of_ancestors)
};

namespace op {

inline constexpr Op<DescriptorSearch> kFindOutsideDescriptors{"find_outside_descriptors"};

}  // namespace op
}  // namespace cellcheck
