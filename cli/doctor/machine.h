// What this machine lets cellcheck do.
#pragma once

#include <string>

#include "cli/doctor/diagnosis.h"

namespace cellcheck {

// The settings that explain why a sealed stage cannot be built, or why a daemon's cells are out of sight.
struct MachineFacts {
  bool root = false;
  bool in_container = false;
  // Ubuntu 23.10 and later.
  bool apparmor_restricts_user_namespaces = false;
  // The sysctl that turns user namespaces off, if one does.
  std::string user_namespace_switch;
  std::string docker_host;

  static MachineFacts Read();
};

std::string FixForStage(const MachineFacts& facts, const std::string& self);
std::string FixForLimits(const MachineFacts& facts);
// Why `--attach` would not see the Docker daemon's cells, with the fix. Empty if nothing suggests that.
std::string DoubtAboutDaemon(const MachineFacts& facts);

Diagnosis DiagnoseStage(const MachineFacts& facts, const std::string& self);
// The kernel, cgroups, the machine's Docker daemon and KVM.
Diagnoses DiagnoseMachine(const MachineFacts& facts);

}  // namespace cellcheck
