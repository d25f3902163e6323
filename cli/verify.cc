#include <fmt/core.h>

#include "cli/certification_checks.h"
#include "cli/subcommand_table.h"
#include "core/os/files.h"
#include "reports/certificate/front_page.h"

namespace cellcheck {
namespace {

class VerifySubcommand : public Subcommand {
 public:
  Usage Describe() override {
    Usage usage{
        .name = "verify",
        .summary = "Check a certificate's bundle offline: its signature, its files, its checks and its level",
        .flags = {{"bundle", "DIR", "What `cellcheck certify` wrote", &folder_, true},
                  {"--key", "FILE", "The vendor's Ed25519 public key, in PEM", &key_file_, true},
                  {"--from-outside", "", "Also accept the certificate of a remote run, which saw nothing of the host",
                   &from_outside_}},
        .examples = {"cellcheck verify bundle --key vendor.pub --level 2"},
    };
    AddFlags(usage.flags, wanted_.Flags("Reject a certificate"));
    return usage;
  }

  Result<int> Run() override {
    TRY(wanted_.Check());
    const Ed25519Key key = TRY(Ed25519Key::ReadPublic(key_file_));
    if (!IsFolder(folder_)) return Fail(folder_ + " is not a folder; give the bundle that `cellcheck certify` wrote");
    const Result<VerifiedBundle> bundle = VerifyBundle(folder_, key, CertificationChecks);
    if (!bundle) return Reject(bundle.error().message);
    const Claim& claim = bundle->claim;
    const bool outside = IsFromOutside(bundle->report.provenance);
    if (outside && (!from_outside_ || wanted_.Given()))
      return Reject("it was made from outside, so it has no level and says nothing of the host: see --from-outside");
    if (!outside && claim.level < wanted_.Level()) {
      return Reject(fmt::format("it is of level {}, not {}{}", claim.level, wanted_.Level(),
                                claim.level == 0 ? "; it is for a separate kernel alone: see --separate-kernel" : ""));
    }
    if (wanted_.SeparateKernel() && !claim.separate_kernel) return Reject("it shows no separate kernel");
    TRY(Print(fmt::format("Verified, with the key {}\n\n{}", key.Id(), TRY(FrontPage(claim, bundle->report)))));
    return kExitOk;
  }

 private:
  static int Reject(const std::string& why) {
    Warn("rejected: " + why);
    return kExitProblem;
  }

  std::string folder_;
  std::string key_file_;
  WantedCredit wanted_;
  bool from_outside_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeVerifySubcommand() { return std::make_unique<VerifySubcommand>(); }

}  // namespace cellcheck
