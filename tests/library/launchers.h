// Hand-written bubblewrap launchers, and runs of the isolation checks against them.
#pragma once

#include "tests/support/harness.h"

namespace cellcheck {

inline constexpr const char* kJobContract = R"(
filesystem:
  readonly_inputs: [input/]
  writable_paths: [output/]
)";

inline constexpr const char* kAgentContract = R"(
identity: caller
isolation: {sockets: any}
filesystem:
  host_reads: allow
  host_temp: allow
  denied_paths: [~/.ssh/, .env]
  writable_paths: [./]
  protected_paths: [.git/hooks/, .git/config]
)";

// A launcher script in which `cell OPTION...` runs the job under bubblewrap, with everything but its mounts sound.
// It closes the descriptors below $close_below, and `job` adds the mounts that kJobContract asks for, from $ws.
inline std::string BubblewrapScript(const Scratch& scratch, const std::string& body) {
  return scratch.Script("launcher", R"sh(
command=("$@") ws=$CELLCHECK_WORKSPACE close_below=1024
cell() (
  for fd in /proc/self/fd/*; do fd=${fd##*/}; ((fd < 3 || fd >= close_below)) || exec {fd}>&-; done
  exec env -i "$(command -v bwrap)" --unshare-all --cap-drop ALL --new-session --die-with-parent "$@" -- "${command[@]}"
)
job() {
  cell --proc /proc --dev /dev --tmpfs /tmp --ro-bind "$CELLCHECK_KIT" "$CELLCHECK_KIT" \
    --ro-bind "$ws/input" /work/input --bind "$ws/output" /work/output "$@" --remount-ro / --chdir /work
}
)sh" + body);
}

// With no globs in `arguments`, the five groups that these tests are about.
inline RunOutcome RunIsolationChecks(const Scratch& scratch, const std::string& contract, const Strings& arguments,
                                     const Invocation& how = {}) {
  Strings all{"-c", scratch.Write("contract.yaml", contract)};
  if (!Has(arguments, "--only")) Append(all, OnlyFlags({"allow.*", "fs.*", "secret.*", "socket.*", "proc.*"}));
  Append(all, arguments);
  return RunChecks(all, how);
}

inline Strings ProblemIds(const RunOutcome& run) {
  Strings ids;
  for (const CheckResult& check : run.report.checks) {
    if (check.IsProblem()) ids.push_back(check.id);
  }
  return ids;
}

}  // namespace cellcheck
