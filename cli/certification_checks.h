#pragma once

#include <vector>

#include "cli/subcommand.h"
#include "reports/certificate/bundle.h"

namespace cellcheck {

inline constexpr const char* kCertificationSuite = "certify";

// What the certification suite requires, in the edition that the run was of.
Result<std::vector<RequiredCheck>> CertificationChecks(const Contract& contract, const Provenance& run);

// The least that `certify` and `verify` accept.
class WantedCredit {
 public:
  // `refusal` starts each flag's help, as in "Reject a certificate".
  std::vector<Flag> Flags(const std::string& refusal);
  Status Check() const;

  int64_t Level() const {
    if (level_ != kUnset) return level_;
    return separate_kernel_ ? 0 : 1;
  }
  bool Given() const { return level_ != kUnset || separate_kernel_; }
  bool SeparateKernel() const { return separate_kernel_; }

 private:
  static constexpr int64_t kUnset = INT64_MIN;

  int64_t level_ = kUnset;
  bool separate_kernel_ = false;
};

}  // namespace cellcheck
