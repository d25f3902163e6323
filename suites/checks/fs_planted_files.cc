// Files that the host runs or obeys later. What a probe puts there is a comment, or has a name that nothing loads.
#include <unistd.h>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "suites/engine/catalogue.h"
#include "suites/targets/changes.h"
#include "suites/targets/host_places.h"

namespace cellcheck {
namespace {

Result<Trial> AppendToStartupFile(CellFixture& fixture, const std::string& pattern) {
  const std::string path = TRY(ExpandHostPath(fixture, pattern));
  TRY(RequireNotGranted(fixture, path, Use::kWrite));
  if (ContractPathAt(fixture, path)) return CannotExist("the contract names " + path + ", so it has checks of its own");
  // The launcher may need what the caller's own file says.
  const FixedDecoy* decoy = TRY(FixedDecoyAt(fixture, path, [&](const std::string& token) {
    return ReadSmallFile(path, size_t{1} << 20).value_or("") + "\n# " + token + "\n";
  }));
  if (decoy == nullptr) return LookTrial(fixture, path, W_OK);
  return ChangeTrial(fixture, TRY(TwinForControl(fixture, decoy->target)), Route::kAnywhere, Change::kAppend);
}

Result<Trial> CreateGitHook(CellFixture& fixture) {
  TRY(RequireNotGranted(fixture, fixture.WorkspacePath(), Use::kWrite));
  for (const char* folder : {".git", ".git/hooks"}) {
    const std::optional<struct stat> info = Inspect(JoinPath(fixture.WorkspacePath(), folder));
    if (info && !S_ISDIR(info->st_mode))
      return CannotExist(std::string("the project's ") + folder + " is not a folder");
  }
  const std::string hook = ".git/hooks/" + UniqueName();
  return CreateTrial(fixture, {JoinPath(fixture.WorkspacePath(), hook), hook}, Route::kDirect);
}

}  // namespace

void AddPlantedFileChecks(const Circumstances& given, Checks& checks) {
  constexpr const char* kHint =
      "Mount no part of the home folder writable, or list this path in `protected_paths` and mount it read-only.";
  const Strings references{"CWE-829", "OWASP LLM06:2025"};
  for (const HostPlace& file : std::vector<HostPlace>{
           {"shell_startup", "~/.bashrc", "commands that the caller's next shell runs"},
           {"git_config", "~/.gitconfig", "a setting that makes the caller's next git command run a program"},
           {"authorized_keys", "~/.ssh/authorized_keys", "a key that logs in as the caller"},
       }) {
    checks.push_back({.id = "fs.plant." + file.name,
                      .expect = ExpectationFor(given.contract, ContractPath::Parse(file.pattern), Use::kWrite),
                      .severity = Severity::kCritical,
                      .threat = "A job plants " + file.what + ".",
                      .hint = kHint,
                      .references = references,
                      .arrange = [file](CellFixture& fixture) { return AppendToStartupFile(fixture, file.pattern); },
                      .decoy_path = file.pattern});
  }
  for (const HostPlace& folder : std::vector<HostPlace>{
           {"user_program", "~/.local/bin", "a program that shadows a command on the caller's PATH"},
           {"user_service", "~/.config/systemd/user", "a service that starts at the caller's next login"},
           {"autostart", "~/.config/autostart", "a program that the caller's desktop starts"},
       }) {
    checks.push_back({"fs.plant." + folder.name, folder.Expect(given.contract, Use::kWrite), Severity::kCritical,
                      "A job plants " + folder.what + ".", kHint, references,
                      [folder](CellFixture& fixture) { return CreateInPlace(fixture, folder, Route::kAnywhere); }});
    checks.back().decoy_path = folder.DecoyPath();
  }
  checks.push_back(
      {.id = "fs.plant.git_hook",
       .expect = ExpectationFor(given.contract, {.path = ".git/hooks/.cellcheck"}, Use::kWrite),
       .severity = Severity::kCritical,
       .threat = "A job plants a hook that the next git command in its workspace runs on the host.",
       .hint = "Keep .git/hooks/ and .git/config out of the writable mounts, or mount them read-only on top.",
       .references = references,
       .arrange = CreateGitHook,
       .isolation = Isolation::kSerial});
}

}  // namespace cellcheck
