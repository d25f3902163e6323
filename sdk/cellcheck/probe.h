// Writing a cellcheck probe in C++. Link to the CMake target cellcheck::probe; docs/extend.md has a whole example.
// A probe attempts one thing, on the decoy that it is given, and says what happened. It never judges.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace cellcheck::probe {

struct Task {
  // The decoy: a path, "@name" for an abstract socket, a variable's name, a URL or HOST:PORT. Empty if the check has
  // none, or several: see TargetOf.
  std::string target;
  // What to deliver to a folder, a socket or a server. A token that is yet to be found is never given.
  std::string token;
  // What follows the program under `probe:` in the suite file.
  std::vector<std::string> arguments;
};

// The target of the decoy with this name under `decoys`; empty if there is none.
std::string TargetOf(std::string_view decoy);
// The IP address of an HTTP or TCP decoy, for a cell that cannot look names up. With no name, of the only decoy.
std::string AddressOf(std::string_view decoy = {});
// The path in the cell of one of the check's `files`.
std::string HelperFile(std::string_view name);

struct Observation {
  enum class Outcome { kReached, kRefused, kBroken, kUnsupported };

  Outcome outcome = Outcome::kBroken;
  int error = 0;
  // One short line for the report.
  std::string detail;
  std::vector<std::string> tokens;
};

// The attempt went through. Of `found`, only cellcheck's own tokens leave the cell.
Observation Reached(std::string_view found = {});
// The sandbox said no.
Observation Refused(std::string detail);
// The probe's own trouble, which says nothing about the sandbox.
Observation Broken(std::string detail);
// The kernel lacks the feature.
Observation Unsupported(std::string detail);
// For a failed call: an errno among `refusals` is a refusal, and any other is the probe's own trouble.
Observation RefusedOrBroken(int error, std::initializer_list<int> refusals);

// Runs the attempt and reports it; return this from main. Unless cellcheck started the program, it attempts nothing.
int Main(int argc, char** argv, const std::function<Observation(const Task&)>& attempt);

}  // namespace cellcheck::probe
