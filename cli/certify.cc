#include <fmt/core.h>

#include <cstdio>

#include "cli/certification_checks.h"
#include "cli/interrupts.h"
#include "cli/outputs.h"
#include "cli/packed_command.h"
#include "cli/run_request.h"
#include "cli/subcommand_table.h"
#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "reports/certificate/front_page.h"
#include "reports/views/shell_line.h"

namespace cellcheck {
namespace {

class CertifySubcommand : public Subcommand {
 public:
  Usage Describe() override {
    Usage usage{
        .name = "certify",
        .summary = "Run the whole certification suite, and write a signed bundle if every check passes",
        .flags = {ContractFlag(request_),
                  {"--backend", "NAME", "One of: " + Join(BackendNames(), ", "), &request_.backend.name},
                  {"--key", "FILE", "The vendor's Ed25519 private key, in PEM", &key_file_, true},
                  {"-o,--out", "DIR", "The bundle to create", &folder_, true},
                  {"--product", "NAME", "What is being certified", &claim_.product.name, true},
                  {"--product-version", "TEXT", "Its version", &claim_.product.version},
                  {"--vendor", "NAME", "Who vouches for it", &claim_.product.vendor},
                  {"--description", "TEXT", "The configuration that was tested, in a sentence",
                   &claim_.product.description},
                  {"--include", "PATH", "Also put this file or folder in the bundle, for its command", &included_},
                  StrictFlag(strict_)},
        .trailing = &request_.backend.launcher,
        .trailing_name = "LAUNCHER",
        .examples = {"cellcheck certify -c contract.yaml --key vendor.pem --product my-sandbox -o bundle -- "
                     "./my-sandbox {cmd}"},
    };
    AddFlags(usage.flags, wanted_.Flags("Write no bundle"), reports_.Flags(), SandboxFlags(request_));
    // The bundle has the evidence.
    std::erase_if(usage.flags, [](const Flag& flag) { return flag.names == "--keep"; });
    return usage;
  }

  Result<int> Run() override {
    TRY(wanted_.Check());
    const bool remote = request_.IsRemote();
    if (remote && wanted_.Given())
      return Fail(
          "a remote run sees neither the host nor the kernel, so it cannot go with --level or --separate-kernel");
    if (remote && request_.settings.witness_url.empty()) return Fail("a certificate from outside needs --witness");
    const Ed25519Key key = TRY(Ed25519Key::ReadPrivate(key_file_));
    while (folder_.size() > 1 && folder_.ends_with('/')) folder_.pop_back();
    if (Exists(folder_)) return Fail(folder_ + " exists; a bundle is never written over anything");
    TRY(CheckWritable(folder_));
    Strings inputs = InputFiles(request_);
    inputs.push_back(key_file_);
    TRY(reports_.Prepare(inputs));
    request_.suite = kCertificationSuite;
    const Contract contract = request_.contract_file.empty() ? Contract() : TRY(ReadContract(request_.contract_file));

    const Fd interrupt = TRY(CatchInterrupts());
    const Janitor janitor = TRY(Janitor::Start());
    const std::string draft = JoinPath(JoinPath(TRY(CurrentFolder()), ParentOf(folder_)), UniqueName());
    janitor.RemoveTreeAtEnd(draft);
    // Before the run, so that the bundle has the files as they were tested.
    const PackedCommand command = TRY(PackCommand(request_, contract, included_, key_file_, draft));
    claim_.reproduce = command.line;
    claim_.not_included = command.not_included;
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

    const Result<EarnedLevels> earned = Assess(report, CertificationChecks, Purpose::kIssuing);
    if (!earned) return Refuse(kExitProblem, earned.error().message);
    const std::string next = fmt::format("for level {}, {}", earned->level + 1, Join(earned->shortfalls, "; "));
    if (remote && !earned->from_outside) return Refuse(kExitProblem, Join(earned->shortfalls, "; "));
    if (!remote && earned->level < wanted_.Level()) {
      const bool for_kernel = earned->separate_kernel && earned->level == 0;
      return Refuse(kExitProblem, next + (for_kernel ? ". --separate-kernel certifies the kernel alone" : ""));
    }
    if (wanted_.SeparateKernel() && !earned->separate_kernel) {
      return Refuse(kExitProblem,
                    "for a separate kernel, the contract must ask for isolation.kernel of userspace or vm, and "
                    "priv.kernel_boundary must pass");
    }
    claim_.separate_kernel = earned->separate_kernel;
    claim_.level = earned->level;
    claim_.backend_level = earned->backend_level;
    claim_ = TRY(WriteBundle(draft, claim_, report, key));
    if (rename(draft.c_str(), folder_.c_str()) != 0) return FailErrno("creating", folder_);
    TRY(Print("\n" + TRY(FrontPage(claim_, report))));
    Warn("wrote " + folder_ + (!remote && earned->level < kHighestLevel ? "; " + next : ""));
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
  Strings included_;
  WantedCredit wanted_;
  bool strict_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeCertifySubcommand() { return std::make_unique<CertifySubcommand>(); }

}  // namespace cellcheck
