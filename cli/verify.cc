#include <fmt/core.h>

#include "cli/certification_checks.h"
#include "cli/subcommand_table.h"
#include "core/os/files.h"

namespace cellcheck {
namespace {

class VerifySubcommand : public Subcommand {
 public:
  Usage Describe() override {
    return {
        .name = "verify",
        .summary = "Check a certificate's bundle offline: its signature, its files, its checks and its level",
        .flags = {{"bundle", "DIR", "What `cellcheck certify` wrote", &folder_, true},
                  {"--key", "FILE", "The vendor's Ed25519 public key, in PEM", &key_file_, true},
                  {"--level", "N", "Reject a certificate below this level (default 1)", &least_level_}},
        .examples = {"cellcheck verify bundle --key vendor.pub --level 2"},
    };
  }

  Result<int> Run() override {
    TRY(CheckWantedLevel(least_level_));
    const Ed25519Key key = TRY(Ed25519Key::ReadPublic(key_file_));
    if (!IsFolder(folder_)) return Fail(folder_ + " is not a folder; give the bundle that `cellcheck certify` wrote");
    const Result<VerifiedBundle> bundle = VerifyBundle(folder_, key, CertificationChecks);
    if (!bundle) return Reject(bundle.error().message);
    if (bundle->claim.level < least_level_)
      return Reject(fmt::format("it is of level {}, not {}", bundle->claim.level, least_level_));
    TRY(Print(fmt::format("Verified, with the key {}\n\n{}", key.Id(), DescribeClaim(bundle->claim, bundle->report))));
    return kExitOk;
  }

 private:
  static int Reject(const std::string& why) {
    Warn("rejected: " + why);
    return kExitProblem;
  }

  std::string folder_;
  std::string key_file_;
  int64_t least_level_ = 1;
};

}  // namespace

std::unique_ptr<Subcommand> MakeVerifySubcommand() { return std::make_unique<VerifySubcommand>(); }

}  // namespace cellcheck
