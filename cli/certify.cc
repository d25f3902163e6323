#include <fmt/core.h>

#include <cstdio>

#include "cli/certification_checks.h"
#include "cli/interrupts.h"
#include "cli/outputs.h"
#include "cli/run_request.h"
#include "cli/subcommand_table.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "reports/views/shell_line.h"

namespace cellcheck {
namespace {

class CertifySubcommand : public Subcommand {
 public:
  Usage Describe() override {
    Usage usage{
        .name = "certify",
        .summary = "Run the whole certification suite, and write a signed bundle if every check passes",
        .flags = {{"-c,--contract", "FILE", "The contract (default: a starter contract)", &request_.contract_file},
                  {"--backend", "NAME", "One of: " + Join(BackendNames(), ", "), &request_.backend.name},
                  {"--key", "FILE", "The vendor's Ed25519 private key, in PEM", &key_file_, true},
                  {"-o,--out", "DIR", "The bundle to create", &folder_, true},
                  {"--product", "NAME", "What is being certified", &claim_.product.name, true},
                  {"--product-version", "TEXT", "Its version", &claim_.product.version},
                  {"--vendor", "NAME", "Who vouches for it", &claim_.product.vendor},
                  {"--description", "TEXT", "The configuration that was tested, in a sentence",
                   &claim_.product.description},
                  {"--level", "N", "Write no bundle below this level (default 1)", &least_level_},
                  StrictFlag(strict_)},
        .trailing = &request_.backend.launcher,
        .trailing_name = "LAUNCHER",
        .examples = {"cellcheck certify -c contract.yaml --key vendor.pem --product my-sandbox -o bundle -- "
                     "./my-sandbox {cmd}"},
    };
    for (const auto& more : {reports_.Flags(), SandboxFlags(request_)}) AddFlags(usage, more);
    // The bundle has the evidence.
    std::erase_if(usage.flags, [](const Flag& flag) { return flag.names == "--keep"; });
    return usage;
  }

  Result<int> Run() override {
    TRY(CheckWantedLevel(least_level_));
    const Ed25519Key key = TRY(Ed25519Key::ReadPrivate(key_file_));
    while (folder_.size() > 1 && folder_.ends_with('/')) folder_.pop_back();
    if (Exists(folder_)) return Fail(folder_ + " exists; a bundle is never written over anything");
    TRY(CheckWritable(folder_));
    TRY(reports_.Prepare({key_file_, request_.contract_file}));
    request_.suite = kCertificationSuite;
    // For someone who stands in the bundle.
    RunRequest again = request_;
    again.contract_file = kBundleContract;
    claim_.reproduce = CommandToRun(again);

    const Fd interrupt = TRY(CatchInterrupts());
    const Janitor janitor = TRY(Janitor::Start());
    const std::string draft = JoinPath(JoinPath(TRY(CurrentFolder()), ParentOf(folder_)), UniqueName());
    janitor.RemoveTreeAtEnd(draft);
    request_.keep_folder = JoinPath(draft, kBundleEvidence);
    Report report = TRY(PerformRun(request_, interrupt.Get()));
    report.strict = strict_;
    // The draft will be gone when a check is run again.
    for (CheckResult& check : report.checks) {
      check.reproduce = ReplaceAll(check.reproduce, " --keep " + ShellLineWord(request_.keep_folder), "");
    }
    const int status = TRY(reports_.Publish({&report, 1}));
    if (status != kExitOk)
      return Refuse(status,
                    strict_ ? "every check must pass, and every clause must be fully tested" : "every check must pass");

    const Result<EarnedLevels> earned = Assess(report, CertificationChecks);
    if (!earned) return Refuse(kExitProblem, earned.error().message);
    const std::string next = fmt::format("for level {}, {}", earned->level + 1, Join(earned->shortfalls, "; "));
    if (earned->level < least_level_) return Refuse(kExitProblem, next);
    claim_.level = earned->level;
    claim_.backend_level = earned->backend_level;
    TRY(WriteBundle(draft, claim_, report, key));
    if (rename(draft.c_str(), folder_.c_str()) != 0) return FailErrno("creating", folder_);
    TRY(Print("\n" + DescribeClaim(claim_, report)));
    Warn("wrote " + folder_ + (earned->level < kHighestLevel ? "; " + next : ""));
    return kExitOk;
  }

 private:
  static int Refuse(int status, const std::string& why) {
    Warn("no certificate: " + why);
    return status;
  }

  RunRequest request_;
  ReportOptions reports_;
  Claim claim_;
  std::string key_file_;
  std::string folder_;
  int64_t least_level_ = 1;
  bool strict_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeCertifySubcommand() { return std::make_unique<CertifySubcommand>(); }

}  // namespace cellcheck
