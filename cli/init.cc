#include "adapters/products/seccomp_profile.h"
#include "cli/importers/kinds.h"
#include "cli/importers/script.h"
#include "cli/importers/sources.h"
#include "cli/inspection.h"
#include "cli/subcommand_table.h"
#include "core/contract/contract_file.h"
#include "core/model/report.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/secret_shapes.h"

namespace cellcheck {
namespace {

constexpr const char* kInPlaceOfSecret = "SECRET-LEFT-OUT";

// A word of a launcher, such as KEY=VALUE or --env=KEY=VALUE, fit for a terminal or a CI log.
std::string WordWithoutSecret(const std::string& word) {
  for (size_t start = 0, equals = 0; (equals = word.find('=', start)) != std::string::npos; start = equals + 1) {
    const std::string name = word.substr(start, equals - start);
    const bool is_option = name.starts_with("--") && !LooksLikeSecretName(ReplaceAll(name, "-", "_"));
    if (is_option && Contains(word.substr(equals + 1), "=")) continue;
    if (LooksLikeSecretName(ReplaceAll(name, "-", "_")) || !SecretKindOfVariable(name, word.substr(equals + 1)).empty())
      return word.substr(0, equals + 1) + kInPlaceOfSecret;
  }
  return SecretShapeIn(word).empty() ? word : kInPlaceOfSecret;
}

class InitSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    Usage usage{
        .name = "init",
        .summary = "Write a commented contract: a starter, or one derived from your sandbox's settings",
        .flags = {{"--from", "LINE|FILE",
                   "A `docker run` line or a script with one, a Compose file, a devcontainer.json, an OCI config.json, "
                   "Claude Code, srt or Codex settings, or a Kubernetes workload as for --pod",
                   &from_},
                  {"--service", "NAME", "With a Compose file: the service that runs the job", &service_},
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
                     "cellcheck init --from run-job.sh", "cellcheck init --from compose.yaml --service worker",
                     "cellcheck init --from job.yaml", "cellcheck init --like my-container",
                     "cellcheck init --agent claude -o agent.yaml", "cellcheck init --observe -- ./my-sandbox {cmd}"},
    };
    AddFlags(usage.flags, InspectionFlags(target_));
    return usage;
  }

  Result<int> Run() override {
    if (!seccomp_file_.empty()) return WriteSeccompProfile();
    if (!service_.empty() && from_.empty()) return Fail("--service needs --from with a Compose file");
    if (observe_) return Observe();
    const std::optional<DerivedContract> derived = TRY(Derive());
    if (!derived) return Write(std::string(StarterContractText()), {});
    for (const std::string& warning : derived->draft.Warnings()) Warn("warning: " + warning);
    return Write(derived->draft.Text(), {.backend = derived->sandbox});
  }

 private:
  // Empty if no source was named.
  Result<std::optional<DerivedContract>> Derive() {
    const BackendChoice& named = target_.backend;
    if (CommandToRun(target_) != CommandToRun({.backend = {.wrap = named.wrap,
                                                           .like = named.like,
                                                           .agent = named.agent,
                                                           .agent_settings = named.agent_settings,
                                                           .pod = named.pod}}))
      return Fail("the flags that name a sandbox need --observe");
    Strings sources;
    for (const auto& [name, value] : {std::pair{"--from", from_},
                                      {"--like", named.like},
                                      {"--agent", named.agent},
                                      {"--pod", named.pod.source},
                                      {"a line after `--`", Join(run_line_, " ")}}) {
      if (!value.empty()) sources.emplace_back(name);
    }
    if (sources.size() > 1) return Fail("give " + sources[0] + " or " + sources[1] + ", not both");
    if (!named.agent.empty()) return TRY(DeriveFromAgent(named.agent, named.agent_settings));
    if (!named.agent_settings.empty()) return Fail("--settings needs --agent");
    if (sources.empty()) return std::nullopt;
    if (!named.like.empty()) return TRY(DeriveFromContainer(named.like));
    if (!named.pod.source.empty()) return TRY(DeriveFromPod(named.pod));
    if (Contains(from_, " run ") && !Exists(from_)) return TRY(While("--from", DeriveFromScript(from_, "")));
    return TRY(run_line_.empty() ? DeriveFromFile(from_, service_, named.pod) : DeriveFromRunLine(run_line_));
  }

  Result<int> Observe() {
    if (!from_.empty()) return Fail("give --from or --observe, not both");
    TRY(CheckMayWrite(file_));
    target_.backend.launcher = run_line_;
    const bool is_run_line =
        run_line_.size() > 1 && DeriveFromRunLine(run_line_) && !Contains(Join(run_line_, " "), "{cmd}");
    target_.backend.wrap = target_.backend.wrap || is_run_line;
    const std::optional<Inventory> seen = TRY(InspectCell(target_));
    if (!seen) return kExitInconclusive;
    return Write(DraftFromInventory(*seen, GetVariable("HOME").value_or("/")).Text(), target_);
  }

  Result<int> Write(const std::string& text, RunRequest next) const {
    const bool names_sandbox = CommandToRun(next) != CommandToRun({});
    next.contract_file = file_;
    next.backend.launcher = MapEach(next.backend.launcher, WordWithoutSecret);
    TRY(Create(
        file_, text,
        "Read it, then:\n  " + CommandToRun(next) +
            (names_sandbox ? "" : "\nThat tests the built-in sandbox. For your own, add: -- YOUR_LAUNCHER {cmd}")));
    // Settings may contradict themselves where a contract may not. The file is there to be mended.
    TRY(While("the derived contract needs an edit", ParseContract(text, file_)));
    return kExitOk;
  }

  Status CheckMayWrite(const std::string& file) const {
    if (file == "-" || force_ || !Exists(file)) return {};
    return Fail(file + " exists; give another name, or --force to replace it");
  }

  Status Create(const std::string& file, const std::string& text, const std::string& next) const {
    if (file == "-") return Print(text);
    TRY(CheckMayWrite(file));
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

  std::string from_;
  std::string service_;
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
