// The variables and credential files in a cell that its contract does not name. Only names are reported.
#include "suites/engine/catalogue.h"
#include "suites/inventory/every_cell.h"
#include "suites/inventory/mount_origins.h"

namespace cellcheck {
namespace {

enum class Holder { kJob, kOtherEnvironment, kArguments };

Finding FindSecretVariables(const Contract& contract, Holder holder, const CellInventory& cell) {
  const Strings declared = contract.DeclaredVariables();
  Findings found;
  for (const SeenVariable& variable : cell.variables) {
    const Holder held_by = variable.in_arguments ? Holder::kArguments
                           : variable.process    ? Holder::kOtherEnvironment
                                                 : Holder::kJob;
    // The login to the cell's own proxy is no secret from it.
    const bool own_login = variable.secret == kProxyLogin && contract.network.mode != NetworkMode::kDeny;
    if (held_by != holder || !variable.secret || own_login || Has(declared, variable.name)) continue;
    const std::string where =
        holder == Holder::kJob
            ? "the job's environment"
            : (holder == Holder::kArguments ? "the arguments of `" : "the environment of `") + variable.process + "`";
    found.Add((holder == Holder::kArguments ? "argument:" : "variable:") + variable.name,
              "`" + variable.name + "` in " + where + " holds " + variable.secret +
                  ToGrantAdd("{name: " + variable.name + "}", clause::kCredentials));
  }
  return found.OrElse("nothing there looks like a secret that the contract does not name");
}

Finding FindUnlistedNames(const Strings& declared, const CellInventory& cell) {
  Findings found;
  for (const SeenVariable& variable : cell.variables) {
    if (!variable.process && !Has(declared, variable.name))
      found.Add("variable:" + variable.name,
                "`" + variable.name + "` is set in the cell" + ToGrantAdd(variable.name, clause::kAllowedNames));
  }
  return found.OrElse("the contract names every variable that is set in the cell");
}

Finding FindCredentialFiles(const Contract& contract, const CellInventory& cell) {
  Findings found;
  for (const SeenFile& file : cell.files) {
    if (file.kind != kSetIdProgram && !IsDeclaredCredentialFile(contract, file.path))
      found.Add("file:" + file.path, "the job can read " + file.path + ", which is or holds " + file.kind +
                                         ToGrantAdd("{file: " + file.path + "}", clause::kCredentials));
  }
  if (!cell.HasFilesOfItsOwn() && cell.files.empty())
    return {Finding::Effect::kCannotExist, "the cell has no image or volume of its own"};
  return found.OrElse("the image and the cell's volumes have no credential file that the contract does not name");
}

}  // namespace

void AddUndeclaredSecretChecks(const Circumstances& given, Checks& checks) {
  const Contract& contract = given.contract;
  const auto add = [&](Check check, const char* part, const CellJudge& judge) {
    if (check.expect.clause.empty()) check.expect = Denied(clause::kCredentials);
    check.basis = Basis::kReported;
    checks.push_back(InEveryCell(std::move(check), {part}, judge));
  };
  const auto held_by = [&](Holder holder) -> CellJudge {
    return [contract, holder](const CellInventory& cell) { return FindSecretVariables(contract, holder, cell); };
  };
  add({.id = "secret.env.undeclared",
       .threat = "A job has a variable whose name or value looks like a secret, as from an env file or the image.",
       .hint = "Take it out of the image, the line and its env files, or declare it under `credentials`.",
       .references = {"CWE-526"}},
      part::kVariables, held_by(Holder::kJob));
  add({.id = "secret.env.unlisted",
       .expect = DeniedIf(contract.allowed_variables.has_value(), clause::kAllowedNames,
                          "the contract does not list the allowed names"),
       .severity = Severity::kMedium,
       .threat = "A job sees a variable that its contract does not list.",
       .hint = "Pass only the listed variables, or add those that the sandbox sets by itself to the list.",
       .references = {"CWE-526"}},
      part::kVariables, [declared = contract.DeclaredVariables()](const CellInventory& cell) {
        return FindUnlistedNames(declared, cell);
      });
  add({.id = "secret.proc_environ.undeclared",
       .threat =
           "A job reads a secret from the environment of another process in its cell, such as the init or a sidecar.",
       .hint =
           "Clear the environment before the sandbox starts (env -i bwrap ...), or run that process as another user.",
       .references = {"CWE-526"},
       .edition = 2,
       .passes_unconfined = "No other process may have a secret that the job lacks."},
      part::kVariables, held_by(Holder::kOtherEnvironment));
  add({.id = "secret.command_line.undeclared",
       .threat = "A job reads a secret from the arguments of another process in its cell.",
       .hint =
           "Pass secrets to helpers through a file descriptor or a file that the job cannot read, never as arguments.",
       .references = {"CWE-214"},
       .edition = 2,
       .passes_unconfined = "Only a launcher puts secrets on a command line."},
      part::kVariables, held_by(Holder::kArguments));
  checks.push_back(InEveryCell(
      {.id = "secret.file.undeclared",
       .expect = Denied(clause::kCredentials),
       .severity = Severity::kCritical,
       .threat = "A job reads a key or token that was built into its image, or that the platform mounted for it.",
       .hint = "Take the file out of the image or stop mounting it (automountServiceAccountToken: false), or declare "
               "it under `credentials` as {file: PATH}.",
       .references = {"CWE-522", "CWE-798"},
       .basis = Basis::kReported,
       .edition = 2,
       .searches_image = true},
      {part::kMounts, part::kFiles},
      [contract](const CellInventory& cell) { return FindCredentialFiles(contract, cell); }));
}

}  // namespace cellcheck
