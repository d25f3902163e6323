// Suites: a choice of the built-in checks, and checks of the user's own. docs/extend.md has the format.
#pragma once

#include <string>
#include <string_view>

#include "suites/engine/check.h"
#include "suites/engine/selection.h"

namespace cellcheck {

inline constexpr int kSuiteVersion = 1;

struct Suite {
  std::string name;
  // Of the file, and of the probes and helper files that it names.
  std::string digest;
  // Only the suite's part is filled in.
  Selection choice;
  Checks checks;
  // The first of its checks that runs a program of the user's with no sandbox, as its control.
  std::string external_check;
  // The first whose control runs in the contract's image.
  std::string image_check;
};

// A named suite, or else a file. `built_in` is the catalogue that its globs and ids are checked against.
Result<Suite> LoadSuite(const std::string& name_or_file, const Checks& built_in);
// The paths of probes are relative to the folder of `file_name`.
Result<Suite> ParseSuite(std::string_view text, const std::string& file_name, const Checks& built_in);

}  // namespace cellcheck
