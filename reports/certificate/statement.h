// What a certificate says, as an in-toto statement.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/model/report.h"
#include "core/os/result.h"

namespace cellcheck {

// In the vendor's own words.
struct CertifiedProduct {
  std::string name;
  std::string version;
  std::string vendor;
  std::string description;
};

struct Claim {
  CertifiedProduct product;
  int64_t level = 0;
  int64_t backend_level = 0;
  bool separate_kernel = false;
  // The command that makes the run again, for someone who stands in the bundle.
  std::string reproduce;
  // What that command needs besides the bundle, each with the reason.
  Strings not_included;
  // Each file of the bundle but the certificate, with its digest.
  std::map<std::string, std::string> files;
};

// The statement also repeats the report's provenance and counts, for tools that read the certificate alone.
std::string StatementOf(const Claim& claim, const Report& report);
Result<Claim> ParseStatement(std::string_view statement);

Strings EnforcedByAdapter(const Report& report);

}  // namespace cellcheck
