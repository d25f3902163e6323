// What the mutants that show too much of the host have in common.
#pragma once

#include "suites/selftest/mutant.h"

namespace cellcheck {

// A coding agent's: it reads the host, shares its temp folders, and edits a checkout with denied and protected paths.
inline const Scenario& CheckoutScenario() {
  static const Scenario scenario{"checkout", R"(
identity: caller
filesystem:
  host_reads: allow
  host_temp: allow
  writable_paths: [./]
  denied_paths: [~/.ssh/, config/secrets.env, keys/]
  protected_paths: [.git/hooks/, .git/config]
)"};
  return scenario;
}

// The edits in turn. As the caller, since file modes would otherwise stand in for the missing control.
inline CellEdit AsCaller(const std::vector<CellEdit>& edits) { return InTurn({RunAsCaller, InTurn(edits)}); }

// Shows a host folder or file in place of whatever the cell had there. A leading `~` is the home folder.
inline CellEdit Share(const std::string& path, bool writable = false) {
  return [=](Policy& policy) {
    ShowHostPath(policy, path.starts_with('~') ? policy.places.home + path.substr(1) : path, writable);
  };
}

inline CellEdit Without(CellMount::Role role) {
  return [role](Policy& policy) { RemoveMounts(policy, role); };
}

inline CellEdit MakeWritable(CellMount::Role role) {
  return [role](Policy& policy) { EditMounts(policy, role, [](CellMount& mount) { mount.writable = true; }); };
}

}  // namespace cellcheck
