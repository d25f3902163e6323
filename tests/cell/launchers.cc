#include "tests/cell/launchers.h"

namespace cellcheck {

std::string WriteConversionContract(const Scratch& scratch, const std::string& resources) {
  return scratch.Write("contract.yaml", R"(
identity: {uid: 10001, gid: 10001}
isolation: {syscalls: any}
filesystem:
  readonly_inputs: [input/]
  writable_paths: [output/, tmp/]
  output_allowlist: [output/result.txt]
resources: {)" + resources + "}\n");
}

RunOutcome RunLauncherScript(const std::string& script, const Strings& words, const std::string& contract,
                             const Strings& only, const Strings& flags) {
  Strings arguments{"-c", contract};
  Append(arguments, OnlyFlags(only));
  Append(arguments, flags);
  Append(arguments, {"--", SourcePath("tests/cell/launchers/" + script)});
  Append(arguments, words);
  Append(arguments, {"--", "{cmd}"});
  return RunChecks(arguments);
}

}  // namespace cellcheck
