#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

namespace cellcheck {

// Checks a RapidCheck property with a fixed seed, so that a failure repeats. RC_PARAMS in the environment overrides it.
template <typename Property>
void CheckProperty(Property property) {
  setenv("RC_PARAMS", "seed=20261225 max_success=1000", 0);
  EXPECT_TRUE(rc::check(property));
}

}  // namespace cellcheck
