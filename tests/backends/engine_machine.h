// An outer stage that stands in for a user's machine, with a Docker daemon that stands in for theirs.
#pragma once

#include <string>

#include "tests/support/harness.h"

namespace cellcheck {

// Where ci/install-backends puts the current Podman, runc, crun, Docker client and Apptainer.
inline constexpr const char* kCurrentTools = "/usr/local/share/cellcheck/current/bin";

// Runs a program in such a stage. The daemon listens on $SANDBOX_SOCKET.
Captured BesideDaemon(const std::string& program, Millis timeout = Invocation().timeout);

class EngineMachine : public testing::Test {
 protected:
  void SetUp() override;

  // Runs a bash script in the project. It has these functions:
  //   check NAME ARG...      `cellcheck run` with contract.yaml, for Outcome(NAME)
  //   image TAG CHANGE...    makes a BusyBox image that also holds the project's image/ folder
  //   own_podman             gives the machine a Podman store that ends with it
  void OnMachine(const std::string& script) const;
  RunOutcome Outcome(const std::string& name) const;
  std::string Text(const std::string& file) const;

  Scratch project_;
};

// The reasons of BackendTraits::untested, one a line.
std::string UntestedReasons(const RunOutcome& run);

}  // namespace cellcheck
