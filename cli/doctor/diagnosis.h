// What `cellcheck doctor` finds out about this machine, its backends and a launcher.
#pragma once

#include <string>
#include <vector>

#include "adapters/registry.h"
#include "cli/run_request.h"

namespace cellcheck {

// One line of `cellcheck doctor`.
struct Diagnosis {
  bool works = false;
  std::string subject;
  std::string detail;
  // What to do about it. Something that works may have one too.
  std::string fix;
};
using Diagnoses = std::vector<Diagnosis>;

// The settings that explain why a sealed stage cannot be built, or why a daemon's cells are out of sight.
struct MachineFacts {
  std::string kernel_release;
  std::string processor;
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
Diagnosis DiagnoseKernel(const MachineFacts& facts);
// The kernel, cgroups, AppArmor and SELinux, the machine's Docker daemon and KVM.
Diagnoses DiagnoseMachine(const MachineFacts& facts);

// Starts one real cell, to see how far it gets. Without a sealed stage it only looks for the program.
Diagnosis DiagnoseBackend(const BackendSummary& backend, bool stage_works, int interrupt);

// Each step that a launcher must get right, up to the first that it does not. Bad input is an error.
Result<Diagnoses> DiagnoseLauncher(RunRequest request, int interrupt);

}  // namespace cellcheck
