// A check from a suite file: a decoy of one of the known kinds, and a built-in operation or the user's own program.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/formats/yaml_input.h"
#include "suites/engine/check.h"

namespace cellcheck {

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

}  // namespace cellcheck
