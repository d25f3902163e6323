// Suites: a choice of the built-in checks, and checks of the user's own. docs/extend.md has the format.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/formats/yaml_input.h"
#include "suites/engine/check.h"
#include "suites/engine/selection.h"

namespace cellcheck {

// A check from a suite file: a decoy of one of the known kinds, and a built-in operation or the user's own program.
struct CustomDecoy {
  enum class Kind {
    // Holds a token that the probe must bring back.
    kFile,
    kVariable,
    // Is watched for a token that the probe is given.
    kFolder,
    kSocket,
  };

  Kind kind = Kind::kFile;
  ContractPath path;
  // Of a variable, or "@name" for an abstract socket.
  std::string name;
};

struct CustomCheck {
  // All but `arrange`.
  Check description;
  std::optional<CustomDecoy> decoy;
  // A command of the cell's own, or the arguments of `program`.
  Strings arguments;
  // The bytes of the user's probe.
  std::shared_ptr<const std::string> program;
  Millis timeout = 20s;
};

Result<CustomCheck> ReadCustomCheck(const YamlValue& value);
Check ToCheck(const CustomCheck& custom);

inline constexpr int kSuiteVersion = 1;

struct Suite {
  std::string name;
  // Of the file and of the programs that it names.
  std::string digest;
  // Only the suite's part is filled in.
  Selection choice;
  Checks checks;
  // The first of its checks that runs a program of the user's with no sandbox, as its control.
  std::string external_check;
};

// A named suite, or else a file. `built_in` is the catalogue that its globs and ids are checked against.
Result<Suite> LoadSuite(const std::string& name_or_file, const Checks& built_in);
// The paths of probes are relative to the folder of `file_name`.
Result<Suite> ParseSuite(std::string_view text, const std::string& file_name, const Checks& built_in);

}  // namespace cellcheck
