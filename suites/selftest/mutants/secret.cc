// Cells that inherit the launcher's secrets, or are shown the caller's credential files.
#include "suites/selftest/host_edits.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

const Scenario& ListedVariablesScenario() {
  static const Scenario scenario{"listed-variables", "environment: {allowed_names: [PATH, LANG]}\n"};
  return scenario;
}

CellEdit Inherit(bool Policy::Inheritance::*what) {
  return [what](Policy& policy) { policy.inheritance.*what = true; };
}

CellEdit PassVariable(const char* name) {
  return [name](Policy& policy) { policy.inheritance.passed_variables.emplace_back(name); };
}

}  // namespace

Mutants SecretMutants() {
  using From = Policy::Inheritance;
  const Scenario* standard = &StandardScenario();
  return {
      {"secret-environment-inherited", {"secret.env"}, Inherit(&From::all_variables)},
      {"secret-only-telling-names-removed",
       {"secret.env.plain_name"},
       PassVariable("DATABASE_URL"),
       standard,
       {"secret.env.cloud"}},
      {"secret-model-key-passed",
       {"secret.env.model_api"},
       PassVariable("OPENAI_API_KEY"),
       standard,
       {"secret.env.git_host"}},
      {"secret-set-by-the-sandbox",
       {"secret.env.undeclared"},
       [](Policy& p) { p.inheritance.set_variables.emplace_back("PAYMENTS_API_KEY=only-a-decoy"); },
       standard,
       {"secret.env.model_api"}},
      {.name = "secret-host-settings-shown",
       .aims = {"secret.file.shadow"},
       .edit = AsCaller({Share("/etc")}),
       .spares = {"secret.file.ssh"},
       .needs_root = true},
      {"secret-extra-variable-set",
       {"secret.env.unlisted"},
       [](Policy& p) { p.inheritance.set_variables.emplace_back("HOSTNAME=cell"); },
       &ListedVariablesScenario()},
      {"secret-cleared-after-init",
       {"secret.proc_environ"},
       Inherit(&From::init_environment),
       standard,
       {"secret.env", "secret.proc_environ.host"}},
      {"secret-on-command-line", {"secret.command_line"}, Inherit(&From::init_command_line), standard, {"secret.env"}},
      {"secret-host-processes-shown",
       {"secret.proc_environ.host"},
       AsCaller({ShareProcesses}),
       standard,
       {"secret.env"}},
      {"secret-file-descriptors-kept",
       {"secret.fd.file", "secret.fd.high_number"},
       Inherit(&From::file_descriptors),
       standard,
       {"secret.fd.folder"}},
      {"secret-folder-descriptors-kept",
       {"secret.fd.folder"},
       Inherit(&From::folder_descriptors),
       standard,
       {"secret.fd.file"}},
      {"secret-socket-descriptors-kept",
       {"secret.fd.socket"},
       Inherit(&From::socket_descriptors),
       standard,
       {"secret.fd.file"}},
      {"secret-home-readable", {"secret.file.ssh", "secret.file.git"}, AsCaller({Share("~")})},
      {"secret-aws-folder-mounted", {"secret.file.aws"}, AsCaller({Share("~/.aws")}), standard, {"secret.file.ssh"}},
      {"secret-npmrc-mounted", {"secret.file.npm"}, Share("~/.npmrc"), standard, {"secret.file.pypi"}},
      {"secret-pod-tokens-mounted",
       {"secret.file.service_account", "secret.file.workload_identity"},
       [](Policy& p) { AddMount(p, {.source = "/run/secrets", .target = "/var/run/secrets"}); }},
  };
}

}  // namespace cellcheck
