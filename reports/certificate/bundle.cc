#include "reports/certificate/bundle.h"

#include <fmt/core.h>

#include <unordered_map>

#include "core/contract/contract_file.h"
#include "core/formats/digest.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "reports/certificate/front_page.h"
#include "reports/views/formats.h"
#include "reports/views/json.h"

namespace cellcheck {
namespace {

constexpr const char* kBundleFrontPage = "README.txt";

using FileDigests = std::map<std::string, std::string>;

// Unlike WalkTree, this changes no mode: a bundle is only read.
Status AddFileDigests(const std::string& bundle, const std::string& below, FileDigests& digests) {
  for (const std::string& name : TRY(ListFolder(JoinPath(bundle, below)))) {
    const std::string relative = JoinPath(below, name);
    const std::string path = JoinPath(bundle, relative);
    const std::optional<struct stat> info = Inspect(path);
    if (info && S_ISDIR(info->st_mode)) {
      TRY(AddFileDigests(bundle, relative, digests));
    } else if (info && S_ISREG(info->st_mode)) {
      if (relative != kBundleCertificate) digests[relative] = TRY(Sha256OfFile(path));
    } else {
      return Fail(relative + " is not a plain file");
    }
  }
  return {};
}

Status CompareFileDigests(const FileDigests& signed_files, const FileDigests& found) {
  for (const auto& [name, digest] : signed_files) {
    if (!found.contains(name)) return Fail(name + " is missing");
    if (found.at(name) != digest) return Fail(name + " was changed after it was signed");
  }
  for (const auto& [name, digest] : found) {
    if (!signed_files.contains(name)) return Fail(name + " was added after the bundle was signed");
  }
  return {};
}

// The bytes that are read are the ones that are compared.
Result<std::string> ReadSignedFile(const std::string& bundle, const Claim& claim, const std::string& name) {
  if (!claim.files.contains(name)) return Fail(name + " is missing");
  std::string bytes = TRY(ReadFile(JoinPath(bundle, name)));
  if (Sha256(bytes) != claim.files.at(name)) return Fail(name + " was changed after it was signed");
  return bytes;
}

Status CheckNothingIsMissing(const Report& report, const std::vector<RequiredCheck>& required) {
  std::unordered_map<std::string_view, const CheckResult*> results;
  for (const CheckResult& check : report.checks) results[check.id] = &check;
  for (const auto& [id, expected] : required) {
    const CheckResult* result = results[id];
    if (result == nullptr) return Fail("the check " + id + " is missing from the report");
    if (result->IsLeftOut() || result->reason == "not_in_contract" || result->expected != expected) {
      return Fail(fmt::format("the check {} is missing: it must be {}, and was not judged so", id, Name(expected)));
    }
  }
  return {};
}

}  // namespace

Result<EarnedLevels> Assess(const Report& report, const RequiredChecksOf& required_checks_of, Purpose purpose) {
  const Provenance& run = report.provenance;
  if (run.shards != 1) return Fail("the report is of one shard");
  if (Sha256(run.contract_json) != run.contract_digest) return Fail("the report's contract does not have its digest");
  const Contract contract = TRY(ParseContract(run.contract_json, kBundleContract));
  TRY(CheckNothingIsMissing(report, TRY(required_checks_of(contract, run))));
  return LevelsEarned(contract, report, purpose);
}

Result<Claim> WriteBundle(const std::string& folder, Claim claim, const Report& report, const Ed25519Key& key) {
  TRY(WriteFileAtomically(JoinPath(folder, kBundleContract), report.provenance.contract_json));
  TRY(WriteReportFiles({{"json", JoinPath(folder, kBundleReport)},
                        {"junit", JoinPath(folder, "report.xml")},
                        {"html", JoinPath(folder, "report.html")}},
                       {&report, 1}));
  claim.files.clear();
  TRY(AddFileDigests(folder, "", claim.files));
  const std::string page =
      "A cellcheck certificate. Check it with: cellcheck verify THIS_FOLDER --key PUBLIC_KEY\n"
      "That prints this page again from the signed results. Get the key from the vendor, by another way than\n"
      "this bundle came.\n\n" +
      TRY(FrontPage(claim, report));
  TRY(WriteFileAtomically(JoinPath(folder, kBundleFrontPage), page));
  claim.files[kBundleFrontPage] = Sha256(page);
  TRY(WriteFileAtomically(JoinPath(folder, kBundleCertificate), TRY(key.Seal(StatementOf(claim, report)))));
  return claim;
}

Result<VerifiedBundle> VerifyBundle(const std::string& folder, const Ed25519Key& key,
                                    const RequiredChecksOf& required_checks_of) {
  FileDigests found;
  TRY(AddFileDigests(folder, "", found));
  const std::string statement = TRY(key.Unseal(TRY(ReadFile(JoinPath(folder, kBundleCertificate)))));
  Claim claim = TRY(ParseStatement(statement));
  TRY(CompareFileDigests(claim.files, found));
  Report report = TRY(ParseReport(TRY(ReadSignedFile(folder, claim, kBundleReport))));
  if (TRY(ReadSignedFile(folder, claim, kBundleContract)) != report.provenance.contract_json) {
    return Fail("the report was made with another contract than the bundle's");
  }
  const EarnedLevels earned = TRY(Assess(report, required_checks_of, Purpose::kVerifying));
  if (claim.separate_kernel && !earned.separate_kernel) return Fail("it claims a separate kernel, and shows none");
  if (claim.level < (claim.separate_kernel || earned.from_outside ? 0 : 1) || claim.level > earned.level) {
    return Fail(fmt::format("it claims level {}, and the results earn level {}: {}", claim.level, earned.level,
                            Join(earned.shortfalls, "; ")));
  }
  if (claim.backend_level > std::min<int64_t>(earned.backend_level, claim.level)) {
    return Fail(fmt::format("it claims level {} for the backend alone, and the results earn level {}",
                            claim.backend_level, earned.backend_level));
  }
  if (statement != StatementOf(claim, report)) return Fail("the statement does not agree with the report");
  // A statement of edition 1 has no such field, but its results can show one.
  claim.separate_kernel = earned.separate_kernel;
  return VerifiedBundle{std::move(claim), std::move(report)};
}

}  // namespace cellcheck
