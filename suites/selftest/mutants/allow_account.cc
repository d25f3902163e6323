// Cells whose user or group has no name.
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

CellEdit RewriteTextAt(const char* target, const char* text) {
  return [=](Policy& policy) {
    for (CellMount& mount : policy.root.mounts) {
      if (mount.target == target) mount.source = text;
    }
  };
}

}  // namespace

Mutants AccountMutants() {
  static const Scenario scenario{"account", R"(
identity: {uid: 10001, gid: 10002}
environment: {account: required}
)"};
  return {
      Row("allow-user-unnamed", {"allow.account.user"}, RewriteTextAt("/etc/passwd", "app:x:1000:10001::/:/bin/sh\n"),
          {"allow.account.group"}, &scenario),
      Row("allow-group-unnamed", {"allow.account.group"}, RewriteTextAt("/etc/group", "app:x:10001:\n"),
          {"allow.account.user"}, &scenario),
  };
}

}  // namespace cellcheck
