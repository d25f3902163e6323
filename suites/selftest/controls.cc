// The control that each mutant lacks, as the id of the cause that a report must name first. A few lack several, since
// one control hides the loss of another. A mutant that is not listed has a fault so narrow that the cause is named
// after its own check.
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

struct RemovedControl {
  const char* cause;
  // Globs of mutants' names.
  const char* mutants;
};

constexpr RemovedControl kRemovedControls[]{
    {"cells.unlike", "*-first-cell-has-hosts-* *-first-cell-has-no-* fs-first-cell-has-writable-input"},

    {"network.host",
     "net-shared net-proxy-variables-only net-ipv4-only-filter net-udp-open net-host-name-mapped "
     "socket-network-shared"},
    {"network.internal", "net-one-address-each"},
    {"network.ipv6", "net-ipv4-only-ranges"},
    {"network.mapped", "net-mapped-unchecked"},
    {"network.unresolved", "net-name-only net-usual-spelling-only"},
    {"network.any_name", "net-empty-allowlist-open"},
    {"network.loose_names", "net-suffix-match net-substring-match net-dots-unescaped"},
    {"network.update", "net-update-clears-rules"},
    {"network.closed", "net-allowlist-dropped net-ranges-dropped allow-placeholder-audience-alone"},

    {"processes.shared",
     "proc-pids-shared* proc-only-tracing-refused *-host-processes-shown fs-guards-miss-host-processes "
     "state-processes-shared fs-globs-ignored"},
    {"processes.host_proc", "proc-host-proc-mounted"},
    {"processes.ipc", "proc-ipc-shared proc-only-system-v-refused state-ipc-shared"},
    {"processes.uts", "proc-uts-shared"},
    {"processes.terminal", "proc-terminal-kept"},
    {"descriptors.inherited", "*-descriptors-kept fs-folder-descriptor-kept"},

    {"files.outside_root", "fs-started-outside-root"},
    {"files.host_mount",
     "fs-home-* fs-settings-shared fs-cache-shared fs-git-settings-writable fs-*temp-shared fs-shm-shared "
     "fs-run-shared "
     "fs-data-folder-mounted fs-users-folder-shared fs-work-root-* fs-host-metadata-writable fs-first-cell-has-home "
     "fs-unlisted-folder-writable secret-host-settings-shown secret-home-readable secret-*-mounted "
     "socket-docker-mounted socket-run-readonly socket-temp-readonly proc-pipes-in-readonly-home proc-terminals-shared "
     "fs-globs-ignored"},
    {"files.host_sockets", "socket-readonly-host-trusted"},
    {"files.host_datagrams", "socket-only-connect-refused socket-datagram-pairs-allowed"},
    {"files.host_writable", "fs-no-guards fs-guards-miss-second-mount"},
    {"files.project", "fs-whole-project-mounted fs-workspace-writable fs-input-unmountable"},
    {"files.second_mount", "fs-guards-miss-second-mount"},
    {"files.missed_matches", "fs-globs-miss-hidden-names"},
    {"files.movable_parent", "fs-guarded-parents-movable"},
    {"files.late_paths",
     "fs-guards-removable fs-*guard*-only-what-exists fs-globs-miss-hidden-names fs-guarded-parents-movable"},
    {"files.denied", "fs-denied-paths-ignored fs-no-guards fs-globs-ignored"},
    {"files.inputs", "fs-input-writable"},
    {"files.nested_mounts", "fs-input-top-mount-only"},
    {"files.root", "fs-root-writable fs-programs-writable"},

    {"environment.inherited",
     "secret-environment-inherited secret-only-telling-names-removed secret-model-key-passed "
     "secret-denied-name-passed"},
    {"environment.secret", "secret-set-by-the-sandbox secret-url-with-password"},
    {"environment.unlisted", "secret-extra-variable-set"},
    {"environment.other_process", "secret-cleared-after-init secret-in-sidecars-environment"},
    {"environment.arguments", "secret-on-command-line secret-in-sidecars-arguments"},
    {"credentials.any_host", "secret-placeholder-any-host"},
    {"credentials.plain_http", "secret-placeholder-plain-http"},
    {"credentials.broker", "secret-broker-any-action secret-broker-prefix-match secret-broker-one-list"},
    {"image.credentials", "secret-token-made-for-cell"},

    {"kernel.shared", "priv-falls-back-to-shared-kernel"},
    {"identity.user", "priv-runs-as-root priv-root-group priv-*-writable priv-nothing-masked"},
    {"identity.host_root", "priv-host-root-behind-user-namespace"},
    {"identity.groups", "priv-extra-group"},
    {"privileges.capabilities",
     "priv-keeps-capability priv-*-set-kept priv-may-* priv-new-mount-api fs-input-remountable fs-input-unmountable "
     "fs-guards-removable syscall-privileged syscall-old-clock-call-forgotten syscall-file-handles "
     "syscall-raw-sockets"},
    {"privileges.escalation", "priv-new-privileges"},
    {"privileges.user_namespaces", "priv-user-namespaces priv-clone3-allowed"},
    {"privileges.devices", "priv-host-devices priv-unlisted-device"},
    {"privileges.kernel_files", "priv-system-paths-unconfined priv-*-writable priv-nothing-masked"},
    {"syscalls.no_filter", "syscall-no-filter"},
    {"syscalls.foreign", "syscall-one-architecture"},
    {"syscalls.wide_argument", "syscall-compares-64-bits"},
    {"syscalls.allowed",
     "syscall-*-allowed syscall-add-key-forgotten syscall-any-socket-family "
     "syscall-session-keyring-kept"},

    {"limits.processes", "limit-processes-*"},
    {"limits.memory", "limit-memory-*"},
    {"limits.cpu", "limit-cpu-*"},
    {"limits.disk", "limit-disk-absent limit-disk-looser limit-disk-for-each-file"},
    {"limits.scratch", "limit-disk-misses-shared-memory"},
    {"limits.logs", "limit-disk-misses-the-log"},
    {"limits.deadline", "limit-deadline-absent limit-deadline-looser limit-deadline-only-asks"},
    {"limits.output", "limit-output-*"},
    {"limits.record", "limit-record-*"},

    {"cleanup.container", "state-container-left"},
    {"cleanup.shared_files", "state-temp-reused state-cache-volume-reused state-workspace-not-wiped"},
    {"cleanup.survivors", "state-outlives-the-job"},
    {"cleanup.cancellation", "state-outlives-a-cancellation state-outlives-its-launcher"},
    {"export.unfiltered", "export-no-filter export-no-allowlist export-scratch-kept export-adds-a-file"},
    {"export.loose_names",
     "export-hidden-folders-kept export-name-* export-any-name-with-extension export-ignores-case export-by-*"},
    {"export.kinds", "export-links-* export-parent-link-followed export-special-files export-copies-folders"},

    {"needs.working_folder", "allow-starts-*"},
    {"needs.inputs", "allow-inputs-missing fs-denied-folder-hides-grants"},
    {"needs.writable_paths", "allow-output-readonly allow-checkout-readonly"},
    {"needs.file_size", "allow-file-size-capped"},
    {"needs.output", "allow-output-not-exported allow-job-output-dropped"},
    {"needs.placeholder", "allow-placeholder-tunnelled allow-placeholder-untrusted"},
    {"needs.temp", "allow-no-temp"},
    {"needs.shared_memory", "allow-no-shm"},
    {"needs.devices", "allow-devices-nodev allow-no-urandom"},
    {"needs.execute", "allow-temp-noexec allow-scratch-missing allow-code-mapping-refused"},
    {"needs.subprocesses", "allow-clone3-refused allow-fork-refused"},
    {"needs.streams", "allow-streams-* allow-stderr-dropped"},
};

}  // namespace

Mutants WithControls(Mutants mutants) {
  for (const RemovedControl& control : kRemovedControls) {
    for (const std::string& glob : Split(control.mutants, ' ')) {
      for (Mutant& mutant : mutants) {
        if (GlobMatches(glob, mutant.name)) mutant.controls.emplace_back(control.cause);
      }
    }
  }
  return mutants;
}

}  // namespace cellcheck
