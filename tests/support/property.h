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

// Inside a property: any value of an enumeration, from its first to `last`.
template <typename Enum>
Enum AnyUpTo(Enum last) {
  return static_cast<Enum>(*rc::gen::resize(100, rc::gen::inRange(0, static_cast<int>(last) + 1)));
}

}  // namespace cellcheck
