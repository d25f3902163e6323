// The single values of a contract, read strictly and brought to one spelling.
#pragma once

#include <string>

#include "core/contract/contract.h"
#include "core/formats/yaml_input.h"
#include "core/os/result.h"

namespace cellcheck {

Result<ContractPath> ReadContractPath(const YamlValue& value);
Result<ContractPath> ReadOutputGlob(const YamlValue& value);
// An entry of denied_paths or protected_paths.
Result<ContractPath> ReadGuard(const YamlValue& value);
Result<std::string> ReadAllowedDomain(const YamlValue& value);
// "host:port", "[address]:port" or {host, port}.
Result<DeniedTarget> ReadDeniedTarget(const YamlValue& value);
Result<std::string> ReadVariableName(const YamlValue& value);
Result<Credential> ReadCredential(const YamlValue& value);
// A reference as written, or a path made absolute against the folder of the value's file.
Result<std::string> ReadImageName(const YamlValue& value);

}  // namespace cellcheck
