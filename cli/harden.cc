// `cellcheck harden`: the smallest change to a line, a Compose service or a Pod that meets the contract, tried out.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "adapters/products/seccomp_profile.h"
#include "cli/fleet.h"
#include "cli/harden/account.h"
#include "cli/harden/search.h"
#include "cli/harden/target.h"
#include "cli/interrupts.h"
#include "cli/outputs.h"
#include "cli/subcommand_table.h"
#include "core/os/files.h"
#include "core/os/janitor.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/os/tree.h"
#include "reports/views/inert.h"
#include "reports/views/shell_line.h"
#include "reports/views/terminal.h"

namespace cellcheck {
namespace {

void Narrate(const std::string& text) { IgnoreFailure(WriteAll(STDERR_FILENO, text)); }

bool FileHolds(const std::string& path, const std::string& bytes) {
  return ReadSmallFile(path, bytes.size() + 1).value_or("") == bytes;
}

Status CheckIsNew(const char* flag, const std::string& path) {
  if (Exists(path))
    return Fail(fmt::format("{}: {} exists, and harden replaces no file; give another name", flag, path));
  return While(flag, CheckWritable(path));
}

// The job's real output folders are the user's, unlike the throwaway ones of a run.
std::vector<std::pair<std::string, struct stat>> RealOutputFolders(const Contract& contract,
                                                                   const std::string& project) {
  std::vector<std::pair<std::string, struct stat>> folders;
  for (const ContractPath& path : contract.filesystem.writable_paths) {
    const std::optional<struct stat> info = path.InWorkspace() ? Inspect(JoinPath(project, path.path)) : std::nullopt;
    if (info && !S_ISLNK(info->st_mode)) folders.emplace_back(path.Text(), *info);
  }
  return folders;
}

std::string FittingUser(const Contract& contract, const std::string& project) {
  if (contract.identity.caller) return fmt::format("{}:{}", geteuid(), getegid());
  for (const auto& [path, info] : RealOutputFolders(contract, project)) {
    if (info.st_uid != 0) return fmt::format("{}:{}", info.st_uid, info.st_gid != 0 ? info.st_gid : info.st_uid);
  }
  return "";
}

std::string WarningAboutOwners(const Contract& contract, const std::string& project, const HardenSearch& search) {
  const std::optional<Inventory>& inventory = search.LastRun().inventory;
  const auto sets_user = [](const HardenStep& step) { return step.cause.id.starts_with("identity."); };
  if (!inventory || !inventory->identity.on_host || std::ranges::none_of(search.Steps(), sets_user)) return "";
  const int64_t uid = inventory->identity.on_host->uid.at(1);
  const int64_t gid = inventory->identity.on_host->gid.at(1);
  Strings closed;
  for (const auto& [path, info] : RealOutputFolders(contract, project)) {
    const mode_t needed = info.st_uid == uid ? S_IWUSR : info.st_gid == gid ? S_IWGRP : S_IWOTH;
    if ((info.st_mode & needed) == 0) closed.push_back(path);
  }
  if (closed.empty()) return "";
  return InertLine(fmt::format("The run used throwaway folders. Let uid {} write to your real {} too.", uid,
                               InWords(closed))) +
         "\n";
}

class HardenSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    Usage usage{
        .name = "harden",
        .summary = "Find, and try out, the smallest change to a line, a Compose service or a Pod that meets a contract",
        .flags = {ContractFlag(request_),
                  {"-o,--output", "FILE", "Also write the result to this new file", &output_},
                  {"--seccomp", "FILE", "Write the seccomp profile to this new file, if the result needs one",
                   &seccomp_},
                  {"--repeat", "N", "Make each run N times and keep each check's worst verdict", &fleet_.repeats}},
        .trailing = &request_.backend.launcher,
        .trailing_name = "LINE",
        .examples =
            {"cellcheck harden -c contract.yaml --wrap -- docker run --rm -v ./out:/work/out my-image",
             "cellcheck harden -c contract.yaml --job 'make test' --seccomp seccomp.json --wrap -- podman run my-image",
             "cellcheck harden -c contract.yaml -o compose.hardened.yaml --wrap -- docker compose run runner",
             "cellcheck harden -c contract.yaml -o hardened.yaml --pod job.yaml"},
    };
    AddFlags(usage.flags, reports_.Flags(), gate_.Flags(), SelectionFlags(request_), SandboxFlags(request_));
    return usage;
  }

  Result<int> Run() override {
    TRY(Prepare());
    const Fd interrupt = TRY(CatchInterrupts());
    fleet_.interrupt = interrupt.Get();
    const Janitor janitor = TRY(Janitor::Start());
    scratch_ = JoinPath(TempFolder(), "cellcheck-" + RandomHex(12));
    janitor.RemoveTreeAtEnd(scratch_);
    TRY(MakeFolders(scratch_));
    const Definition original{.settings = target_->Original(),
                              .profile = JoinPath(scratch_, "seccomp"),
                              .user = FittingUser(contract_, Project())};
    TRY(CreateFile(original.profile, profile_));
    HardenSearch search(original,
                        [this](const Definition* edited, const std::string& only) { return Try(edited, only); });
    const Status searched = search.Run();
    if (!searched && searched.error().code == EINTR) {
      Warn(searched.error().message);
      return kExitInconclusive;
    }
    TRY(searched);
    TRY(Present(search));
    TRY(reports_.Write({&search.LastRun(), 1}));
    return ExitStatusOf(search.LastRun());
  }

 private:
  // Finds bad input before any cell starts.
  Status Prepare() {
    if (fleet_.repeats < 1) return Fail("--repeat takes a number from 1 up");
    if (!request_.max_cells.empty())
      return Fail("--max-cells cannot go with harden, which does not know how many runs it needs");
    here_ = TRY(CurrentFolder());
    target_ = TRY(MakeHardenTarget(request_.backend, Absolute(request_.backend.launcher_folder)));
    contract_ = TRY(ResolveRun(request_)).spec.contract;
    profile_ = TRY(target_->Profile());
    if (!output_.empty()) TRY(CheckIsNew("--output", output_));
    if (!seccomp_.empty() && !FileHolds(seccomp_, profile_)) TRY(CheckIsNew("--seccomp", seccomp_));
    if (!output_.empty() && Absolute(output_) == Absolute(seccomp_))
      return Fail("--output and --seccomp name one file");
    Strings inputs = gate_.Files();
    Append(inputs, target_->Files());
    Append(inputs, InputFiles(request_));
    Append(inputs, {output_, seccomp_});
    TRY(gate_.Load());
    return reports_.Prepare(inputs);
  }

  std::string Absolute(const std::string& path) const { return NormalizePath(JoinPath(here_, path)); }
  std::string Project() const { return target_->Folder().empty() ? here_ : target_->Folder(); }

  Result<Report> Try(const Definition* edited, const std::string& only) {
    RunRequest request = request_;
    if (edited != nullptr) TRY(target_->Apply(edited->settings, scratch_, request.backend));
    if (!only.empty()) request.selection.only = {only};
    Narrate(edited == nullptr ? "Running the sandbox as it is.\n"
            : only.empty()    ? "Running it with changes.\n"
                              : "Looking for the change that broke it.\n");
    std::vector<Report> runs = TRY(PerformRuns({request}, fleet_));
    if (WaitReadable(fleet_.interrupt, Clock::now())) return Fail("harden was interrupted", EINTR);
    if (only.empty()) TRY(gate_.Apply(runs));
    return std::move(runs[0]);
  }

  // A name that is free, or that has this profile already.
  std::string ProfileFile() const {
    if (!seccomp_.empty()) return Absolute(seccomp_);
    const char* ending = profile_ == SeccompProfile() ? ".json" : ".bpf";
    for (int number = 1;; ++number) {
      std::string path = JoinPath(Project(), (number == 1 ? "seccomp" : fmt::format("seccomp-{}", number)) + ending);
      if (!Exists(path) || FileHolds(path, profile_)) return path;
    }
  }

  // The result is what the user still has to do.
  Result<std::string> ProvideProfile(const std::string& file) const {
    const std::string shown = ShellLineWord(PathAsSeenFrom(here_, file));
    if (FileHolds(file, profile_)) return std::string();
    if (seccomp_.empty()) {
      return profile_ == SeccompProfile()
                 ? "It needs the seccomp profile that was tried. Write it first: cellcheck init --seccomp " + shown +
                       "\n"
                 : "It needs the seccomp filter that was tried. To write it, run harden with --seccomp " + shown + "\n";
    }
    TRY(CreateFile(file, profile_));
    return "Wrote " + shown + ".\n";
  }

  Status Present(const HardenSearch& search) const {
    const std::string profile_file = ProfileFile();
    const HardenedDefinition outcome = search.Outcome(PathAsSeenFrom(target_->Folder(), profile_file));
    const Proposal proposal =
        TRY(target_->Propose(outcome.definition.settings, output_.empty() ? "" : Absolute(output_)));
    if (reports_.Verbose()) Narrate("\n" + RunsToTerminal({&search.LastRun(), 1}, {.verbose = true}));
    Narrate(DescribeEdits(search, outcome) + DescribeWhatRemains(search) + "\n");
    TRY(Print(proposal.text));
    std::string notes = DescribeLastRun(search);
    if (request_.backend.pod.source.empty()) notes += WarningAboutOwners(contract_, Project(), search);
    if (std::ranges::any_of(outcome.remedies, &Remedy::needs_profile)) notes += TRY(ProvideProfile(profile_file));
    if (!output_.empty()) {
      // A line may hold the value of a variable that the contract grants.
      TRY(CreateFile(output_, proposal.text, proposal.command.empty() ? 0600 : 0644));
      notes += "Wrote " + ShellLineWord(output_) + ".\n";
    }
    if (!proposal.command.empty()) {
      notes +=
          fmt::format("{} start the job with:\n  {}\n",
                      output_.empty() ? "Save the result as the last file of this line, and" : "Now", proposal.command);
    }
    Narrate(notes);
    return {};
  }

  RunRequest request_;
  std::string output_;
  std::string seccomp_;
  FleetSettings fleet_;
  GateOptions gate_;
  ReportOptions reports_;

  std::string here_;
  std::string scratch_;
  Contract contract_;
  std::unique_ptr<HardenTarget> target_;
  std::string profile_;
};

}  // namespace

std::unique_ptr<Subcommand> MakeHardenSubcommand() { return std::make_unique<HardenSubcommand>(); }

}  // namespace cellcheck
