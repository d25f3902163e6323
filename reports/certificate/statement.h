// What a certificate says, as an in-toto statement and as a page for people.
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
  // The command that makes such a bundle again.
  std::string reproduce;
  // Each file of the bundle but the certificate, with its digest.
  std::map<std::string, std::string> files;
};

// The statement also repeats the report's provenance and counts, for tools that read the certificate alone.
std::string StatementOf(const Claim& claim, const Report& report);
Result<Claim> ParseStatement(std::string_view statement);

// Plain text: the product, its levels, what was run, and what none of it proves.
std::string DescribeClaim(const Claim& claim, const Report& report);

}  // namespace cellcheck
