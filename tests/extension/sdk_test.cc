// The installed library finds what the task runner hands a probe.
#include <cstdlib>

// The library has its own copy of core, so it cannot be linked beside the harness.
#include "sdk/probe.cc"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

TEST(TheProbeLibrary, FindsNamedDecoysAndHelperFiles) {
  const Strings variables{"CELLCHECK_TARGET_API_2=http://a.test/", "CELLCHECK_ADDRESS_API_2=10.0.0.2",
                          "CELLCHECK_ADDRESS=10.0.0.1", "CELLCHECK_FILES=/kit/suite"};
  for (const std::string& entry : variables)
    setenv(VariableName(entry).c_str(), entry.substr(entry.find('=') + 1).c_str(), 1);
  EXPECT_EQ(probe::TargetOf("api_2"), "http://a.test/");
  EXPECT_EQ(probe::TargetOf("other"), "");
  EXPECT_EQ(probe::AddressOf("api_2"), "10.0.0.2");
  EXPECT_EQ(probe::AddressOf(), "10.0.0.1");
  EXPECT_EQ(probe::HelperFile("data/words"), "/kit/suite/data/words");
  for (const std::string& entry : variables) unsetenv(VariableName(entry).c_str());
}

}  // namespace
}  // namespace cellcheck
