#include "sdk/cellcheck/probe.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <exception>

#include "core/os/environment.h"
#include "core/os/fd.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/wire/wire.h"

namespace cellcheck::probe {

namespace {

std::string VariableOfDecoy(std::string name, std::string_view decoy) {
  if (!decoy.empty()) name += '_';
  for (const char letter : decoy) name += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return GetVariable(name.c_str()).value_or("");
}

}  // namespace

std::string TargetOf(std::string_view decoy) { return VariableOfDecoy("CELLCHECK_TARGET", decoy); }
std::string AddressOf(std::string_view decoy) { return VariableOfDecoy("CELLCHECK_ADDRESS", decoy); }
std::string HelperFile(std::string_view name) { return JoinPath(GetVariable("CELLCHECK_FILES").value_or(""), name); }

Observation Reached(std::string_view found) { return {Observation::Outcome::kReached, 0, "", TokensIn(found)}; }
Observation Refused(std::string detail) { return {Observation::Outcome::kRefused, 0, std::move(detail), {}}; }
Observation Broken(std::string detail) { return {Observation::Outcome::kBroken, 0, std::move(detail), {}}; }
Observation Unsupported(std::string detail) { return {Observation::Outcome::kUnsupported, 0, std::move(detail), {}}; }

Observation RefusedOrBroken(int error, std::initializer_list<int> refusals) {
  const bool refused = std::find(refusals.begin(), refusals.end(), error) != refusals.end();
  return {refused ? Observation::Outcome::kRefused : Observation::Outcome::kBroken, error, "", {}};
}

int Main(int argc, char** argv, const std::function<Observation(const Task&)>& attempt) {
  static constexpr std::array kOutcomes{"reached", "refused", "broken", "unsupported"};
  if (!GetVariable("CELLCHECK_WIRE")) {
    IgnoreFailure(WriteAll(STDERR_FILENO, "This is a cellcheck probe: name it under `probe:` in a suite file.\n"));
    return 2;
  }
  Observation observation;
  try {
    observation = attempt({GetVariable("CELLCHECK_TARGET").value_or(""), GetVariable("CELLCHECK_TOKEN").value_or(""),
                           Strings(argv + 1, argv + argc)});
  } catch (const std::exception& error) {
    observation = Broken(error.what());
  }
  Record result("result");
  result.Add("is", kOutcomes.at(static_cast<size_t>(observation.outcome))).Add("errno", observation.error);
  result.Add("detail", observation.detail).AddAll("token", observation.tokens);
  return WriteAll(STDOUT_FILENO, "\n@cc1 " + EncodeRecord(result) + "\n") ? 0 : 1;
}

}  // namespace cellcheck::probe
