#include "adapters/products/seccomp_profile.h"
#include "cli/importers/sources.h"
#include "cli/inspection.h"
#include "cli/subcommand_table.h"
#include "core/contract/contract_file.h"
#include "core/formats/decode.h"
#include "core/model/report.h"
#include "core/os/environment.h"
#include "core/os/files.h"

namespace cellcheck {
namespace {

Result<ContractDraft> DraftFromJsonSettings(const YamlValue& json) {
  if (json.Find("ociVersion") || json.Find("rootfs")) return DraftFromOciConfig(json);
  // Programs that embed srt keep its settings under this key.
  const YamlValue settings = json.Find("sandbox").value_or(json);
  if (settings.Find("network") || settings.Find("filesystem")) return DraftFromSrtSettings(settings);
  return json.Wrong(
      "this is neither an OCI configuration (no `ociVersion`) nor srt's settings (no `network` or `filesystem`)");
}

Result<ContractDraft> DraftFromFile(const std::string& path) {
  const std::string text = TRY(DecodeText(TRY(ReadFile(path, kLargestYamlFile)), path));
  if (Trim(text).starts_with('{')) return DraftFromJsonSettings(TRY(ParseYaml(text, path)));
  if (path.ends_with(".toml") || Contains(text, "sandbox_mode")) return DraftFromCodexConfig(text, path);
  return DraftFromRunLine(TRY(While(path, FindRunLine(text))));
}

class InitSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    Usage usage{
        .name = "init",
        .summary = "Write a commented contract: a starter, or one derived from your sandbox's settings",
        .flags = {{"--from", "LINE|FILE",
                   "A `docker run` line or a script with one, an OCI config.json, or srt or Codex settings", &from_},
                  {"--observe", "",
                   "Start one cell and write down what it has. It takes the flags of `inspect`, and any launcher",
                   &observe_},
                  {"-o,--out", "FILE", "Where to write it (default contract.yaml; - for standard output)", &file_},
                  {"--seccomp", "FILE",
                   "Write this instead of a contract: the reference cell's system call filter, as a profile for Docker "
                   "and Podman",
                   &seccomp_file_},
                  {"--force", "", "Replace the file if it exists", &force_}},
        .trailing = &run_line_,
        .trailing_name = "RUN_LINE|LAUNCHER",
        .examples = {"cellcheck init",
                     "cellcheck init -- docker run --rm --memory 256m -v \"$PWD/out:/work/out\" my-image",
                     "cellcheck init --from run-job.sh", "cellcheck init --from ~/.srt-settings.json -o agent.yaml",
                     "cellcheck init --observe -- ./my-sandbox {cmd}"},
    };
    for (const Flag& flag : InspectionFlags(target_)) usage.flags.push_back(flag);
    return usage;
  }

  Result<int> Run() override {
    if (!seccomp_file_.empty()) return WriteSeccompProfile();
    if (observe_) return Observe();
    if (CommandToRun(target_) != CommandToRun({})) return Fail("the flags that name a sandbox need --observe");
    return Write(TRY(ContractText()), NextCommand());
  }

 private:
  Result<int> Observe() {
    if (!from_.empty()) return Fail("give --from or --observe, not both");
    if (file_ != "-" && Exists(file_) && !force_)
      return Fail(file_ + " exists; give another name, or --force to replace it");
    target_.backend.launcher = run_line_;
    const bool is_run_line =
        run_line_.size() > 1 && DraftFromRunLine(run_line_) && !Contains(Join(run_line_, " "), "{cmd}");
    target_.backend.wrap = target_.backend.wrap || is_run_line;
    const std::optional<Inventory> seen = TRY(InspectCell(target_));
    if (!seen) return kExitInconclusive;
    RunRequest next = target_;
    next.contract_file = file_;
    // The line is not repeated, as it may hold a secret.
    if (!run_line_.empty()) next.backend.launcher = {next.backend.wrap ? "YOUR_RUN_LINE" : "YOUR_LAUNCHER"};
    return Write(DraftFromInventory(*seen, GetVariable("HOME").value_or("/")).Text(), CommandToRun(next));
  }

  Result<int> Write(const std::string& text, const std::string& next) const {
    TRY(Create(file_, text, "Read it, then:\n  " + next));
    // Settings may contradict themselves where a contract may not. The file is there to be mended.
    TRY(While("the derived contract needs an edit", ParseContract(text, file_)));
    return kExitOk;
  }

  Status Create(const std::string& file, const std::string& text, const std::string& next) const {
    if (file == "-") return Print(text);
    if (Exists(file) && !force_) return Fail(file + " exists; give another name, or --force to replace it");
    TRY(WriteFileAtomically(file, text));
    return Print(Printable("Wrote " + file + ". " + next + "\n"));
  }

  Result<int> WriteSeccompProfile() const {
    if (!from_.empty() || !run_line_.empty())
      return Fail("--seccomp writes the same profile for every line; give it alone");
    TRY(Create(seccomp_file_, SeccompProfile(),
               "Add to your line: --security-opt seccomp=" + ShellQuote(seccomp_file_)));
    return kExitOk;
  }

  Result<std::string> ContractText() {
    if (!from_.empty() && !run_line_.empty()) return Fail("give --from or a line after `--`, not both");
    if (from_.empty() && run_line_.empty()) return std::string(StarterContractText());
    if (Contains(from_, " run ") && !Exists(from_)) run_line_ = TRY(While("--from", FindRunLine(from_)));
    return TRY(run_line_.empty() ? DraftFromFile(from_) : DraftFromRunLine(run_line_)).Text();
  }

  // The line is not repeated, as it may hold a secret.
  std::string NextCommand() const {
    return "cellcheck run -c " + ShellQuote(file_) +
           (run_line_.empty() ? " -- YOUR_LAUNCHER {cmd}" : " --wrap -- YOUR_RUN_LINE");
  }

  std::string from_;
  std::string file_ = "contract.yaml";
  std::string seccomp_file_;
  Strings run_line_;
  bool force_ = false;
  bool observe_ = false;
  RunRequest target_;
};

}  // namespace

std::unique_ptr<Subcommand> MakeInitSubcommand() { return std::make_unique<InitSubcommand>(); }

}  // namespace cellcheck
