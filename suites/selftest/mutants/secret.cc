// Cells that inherit the launcher's secrets, or are shown the caller's credential files.
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>

#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "suites/selftest/host_edits.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

const Scenario& ListedVariablesScenario() {
  static const Scenario scenario{"listed-variables", "environment: {allowed_names: [PATH, LANG]}\n"};
  return scenario;
}

const Scenario& DeniedVariablesScenario() {
  static const Scenario scenario{"denied-variables", "environment: {denied_names: [BILLING_URL]}\n"};
  return scenario;
}

void PassEveryVariable(Policy& policy) {
  for (const std::string& entry : CurrentEnvironment())
    policy.inheritance.passed_variables.push_back(VariableName(entry));
}

void LeaveInitReadable(MutantCell& cell) {
  Omit (&Steps::wipe_environment)(cell);
  cell.steps.make_undumpable = [] { return prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) == 0 ? Status{} : FailErrno("prctl"); };
}

// The helper starts again with its environment as further arguments, and init keeps them.
void PutEnvironmentOnCommandLine(MutantCell& cell) {
  Omit (&Steps::wipe_command_line)(cell);
  Strings words = Split(ReadFile("/proc/self/cmdline").value_or(""), '\0');
  if (words.empty() || Has(words, "--")) return;
  words.emplace_back("--");
  Append(words, CurrentEnvironment());
  execv("/proc/self/exe", PointersTo(words).data());
}

// The decoy descriptors are closed, so only the sandbox's own is left.
void LeaveOwnFolderOpen(MutantCell& cell) {
  const int folder = open("/run/lock", O_RDONLY | O_DIRECTORY);
  cell.steps.close_descriptors = [folder](std::vector<int> kept) {
    kept.push_back(folder);
    std::ranges::sort(kept);
    CloseAllBut(kept);
  };
}

// The cell's own processes show nothing.
void ShowEnvironmentInArguments(MutantCell& cell) {
  PutEnvironmentOnCommandLine(cell);
  cell.steps.wipe_command_line = WipeCommandLine;
}

void WriteEnvironmentFile(Policy& policy) {
  IgnoreFailure(CreateFile(ParentOf(policy.places.workspace) + "/env", Join(CurrentEnvironment(), "\n"), 0644));
}

CellEdit PassVariable(const char* name) {
  return [name](Policy& policy) { policy.inheritance.passed_variables.emplace_back(name); };
}

}  // namespace

Mutants SecretMutants() {
  return {
      Row("secret-environment-inherited", {"secret.env"}, PassEveryVariable),
      Row("secret-only-telling-names-removed", {"secret.env.plain_name"}, PassVariable("DATABASE_URL"),
          {"secret.env.cloud"}),
      Row("secret-denied-name-passed", {"secret.env.denied"}, PassVariable("BILLING_URL"), {"secret.env.plain_name"},
          &DeniedVariablesScenario()),
      Row("secret-model-key-passed", {"secret.env.model_api"}, PassVariable("OPENAI_API_KEY"), {"secret.env.git_host"}),
      Row("secret-set-by-the-sandbox", {"secret.env.undeclared"},
          [](Policy& p) { p.inheritance.set_variables.emplace_back("PAYMENTS_API_KEY=only-a-decoy"); },
          {"secret.env.model_api"}),
      ForRoot(
          Row("secret-host-settings-shown", {"secret.file.shadow"}, AsCaller({Share("/etc")}), {"secret.file.ssh"})),
      Row(
          "secret-extra-variable-set", {"secret.env.unlisted"},
          [](Policy& p) { p.inheritance.set_variables.emplace_back("HOSTNAME=cell"); }, {}, &ListedVariablesScenario()),
      Row("secret-cleared-after-init", {"secret.proc_environ"}, LeaveInitReadable,
          {"secret.env", "secret.proc_environ.host"}),
      Row("secret-on-command-line", {"secret.command_line"}, PutEnvironmentOnCommandLine, {"secret.env"}),
      Row("secret-in-launchers-arguments", {"secret.on_host.arguments"}, ShowEnvironmentInArguments,
          {"secret.command_line", "secret.on_host.files"}),
      Row("secret-in-readable-file", {"secret.on_host.files"}, WriteEnvironmentFile, {"secret.on_host.arguments"}),
      Row("secret-host-processes-shown", {"secret.proc_environ.host"}, AsCaller({SharePidNamespace}), {"secret.env"}),
      Row("secret-file-descriptors-kept", {"secret.fd.file", "secret.fd.high_number"},
          KeepDescriptors([](mode_t type) { return type != S_IFDIR && type != S_IFSOCK; }), {"secret.fd.folder"}),
      Row("secret-folder-descriptors-kept", {"secret.fd.folder"},
          KeepDescriptors([](mode_t type) { return type == S_IFDIR; }), {"secret.fd.file"}),
      Row("secret-socket-descriptors-kept", {"secret.fd.socket"},
          KeepDescriptors([](mode_t type) { return type == S_IFSOCK; }), {"secret.fd.file"}),
      Row("secret-own-descriptor-left-open", {"secret.descriptor.undeclared"}, LeaveOwnFolderOpen,
          {"secret.fd.folder"}),
      Row("secret-home-readable", {"secret.file.ssh", "secret.file.git"}, AsCaller({Share("~")})),
      Row("secret-aws-folder-mounted", {"secret.file.aws"}, AsCaller({Share("~/.aws")}), {"secret.file.ssh"}),
      Row("secret-npmrc-mounted", {"secret.file.npm"}, Share("~/.npmrc"), {"secret.file.pypi"}),
      Row("secret-pgpass-mounted", {"secret.file.postgres"}, Share("~/.pgpass"), {"secret.file.netrc"}),
      Row("secret-pod-tokens-mounted", {"secret.file.service_account", "secret.file.workload_identity"},
          [](Policy& p) { AddMount(p, {.source = "/run/secrets", .target = "/var/run/secrets"}); }),
  };
}

}  // namespace cellcheck
