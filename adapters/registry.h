// The table of backends, and choosing one from the command line.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "adapters/choice.h"
#include "core/model/backend.h"

namespace cellcheck {

struct BackendSummary {
  std::string name;
  // What must be installed, if anything: the program, and the package that has it.
  std::string program;
  std::string package;
  // What it can enforce by itself.
  std::string abilities;
};

std::vector<BackendSummary> BackendSummaries();
Strings BackendNames();

// Otherwise the default backend is meant.
bool NamesSandbox(const BackendChoice& choice);

// A choice that contradicts itself, or an unknown name, is an error. A product that is not installed is not:
// Prepare says so.
Result<std::unique_ptr<Backend>> MakeBackend(const BackendChoice& choice);

}  // namespace cellcheck
