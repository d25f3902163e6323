#include <unistd.h>

#include <map>
#include <set>

#include "cli/certification_checks.h"
#include "core/contract/contract_file.h"
#include "core/formats/base64.h"
#include "core/os/files.h"
#include "reports/certificate/front_page.h"
#include "reports/views/json.h"
#include "sandbox/supervisor/wrapper.h"
#include "suites/custom/suite.h"
#include "suites/engine/execute.h"
#include "tests/support/harness.h"
#include "tests/support/sample_reports.h"

namespace cellcheck {
namespace {

using testing::HasSubstr;

constexpr const char* kIsolationOnly = "filesystem: {readonly_inputs: [in/a.txt], writable_paths: [out/]}";

class Certificates : public testing::Test {
 protected:
  Certificates() {
    for (const std::string name : {"vendor", "other"}) {
      Must(Output({{"openssl", "genpkey", "-algorithm", "ed25519", "-out", scratch / name + ".pem"}}));
      Must(Output({{"openssl", "pkey", "-in", scratch / name + ".pem", "-pubout", "-out", scratch / name + ".pub"}}));
    }
  }

  Captured Try(const std::string& words) const { return Cellcheck(Split(words, ' '), {.folder = scratch.Path()}); }

  // The whole suite, with every check passed.
  static Report Flawless(const std::string& text) {
    Report report = SampleReport({}, text);
    const Contract contract = Must(ParseContract(text, "c"));
    report.provenance.suite = kCertificationSuite;
    report.provenance.suite_digest =
        Must(LoadSuite(kCertificationSuite, CatalogueFor({.contract = contract}, {}))).digest;
    std::map<std::string, std::string> clauses;
    for (const Check& check : CatalogueFor({.contract = contract}, {})) clauses[check.id] = check.expect.clause;
    for (const auto& [id, expected] : Must(CertificationChecks(contract, report.provenance))) {
      CheckResult& check = report.checks.emplace_back(SampleCheck(id, Verdict::kPass));
      check.expected = check.observed = expected;
      check.clause = clauses[id];
    }
    return report;
  }

  static CheckResult& In(Report& report, const std::string& id) {
    return *std::find_if(report.checks.begin(), report.checks.end(),
                         [&](const CheckResult& check) { return IdMatches(id, check.id); });
  }

  // As a dishonest vendor would: the signature is good, whatever is claimed.
  std::string SignAndVerify(const Report& report, int level, int backend_level, bool separate_kernel = false) const {
    const Scratch bundle;
    Must(WriteBundle(bundle.Path(),
                     {.level = level, .backend_level = backend_level, .separate_kernel = separate_kernel}, report,
                     Must(Ed25519Key::ReadPrivate(scratch / "vendor.pem"))));
    const auto verified =
        VerifyBundle(bundle.Path(), Must(Ed25519Key::ReadPublic(scratch / "vendor.pub")), CertificationChecks);
    return verified ? "verified" : verified.error().message;
  }

  static std::string Allowing(const std::string& domain) {
    return std::string(kIsolationOnly) + "\nnetwork: {mode: allowlist, allowed_domains: ['" + domain + "']}";
  }

  static Report OfEditionOne(Report report) {
    report.provenance.suite_digest =
        Split(Must(ReadFile(SourcePath("tests/gate/stored/0.1/certified-checks.txt"))), '\n').at(0);
    return report;
  }

  Scratch scratch;
};

TEST_F(Certificates, AWildcardOverAPublicSuffixEarnsNoLevel) {
  const auto issued = [](const Report& report) { return Must(Assess(report, CertificationChecks, Purpose::kIssuing)); };
  for (const char* domain : {"*.com", "*.co.uk", "*.CO.UK", "*.xn--55qx5d.cn", "*.anything.ck", "*.unlisted"}) {
    const Report report = Flawless(Allowing(domain));
    EXPECT_EQ(issued(report).level, 0) << domain;
    EXPECT_THAT(SignAndVerify(report, 1, 1), HasSubstr("public suffix, and has " + Lower(domain)));
  }
  for (const char* domain : {"*.github.io", "*.s3.amazonaws.com", "*.amazonaws.com", "*.fastly.net"}) {
    const Report report = Flawless(Allowing(domain));
    EXPECT_EQ(issued(report).level, 0) << domain;
    EXPECT_EQ(SignAndVerify(report, 1, 1), "verified");
    EXPECT_THAT(Must(FrontPage({}, report)), HasSubstr(std::string(domain) + " covers the public suffix"));
  }
  for (const char* domain : {"*.example.com", "*.example.co.uk", "*.www.ck", "*.me.github.io", "github.io"})
    EXPECT_EQ(issued(Flawless(Allowing(domain))).level, 1) << domain;
  EXPECT_EQ(SignAndVerify(OfEditionOne(Flawless(Allowing("*.com"))), 1, 1), "verified");
}

TEST_F(Certificates, ASeparateKernelIsCreditedByItself) {
  const std::string root = std::string(kIsolationOnly) + "\nidentity: {uid: 0, gid: 0}\n";
  EXPECT_THAT(SignAndVerify(Flawless(root), 1, 1), HasSubstr("not root"));
  EXPECT_THAT(SignAndVerify(Flawless(root), 0, 0, true), HasSubstr("shows none"));
  Report guest = Flawless(root + "isolation: {kernel: vm}");
  EXPECT_EQ(SignAndVerify(guest, 1, 1, true), "verified");
  EXPECT_THAT(SignAndVerify(guest, 0, 0, false), HasSubstr("claims level 0"));
  EXPECT_THAT(SignAndVerify(OfEditionOne(guest), 1, 1), HasSubstr("not root"));
  In(guest, "priv.kernel_boundary").verdict = Verdict::kSkipped;
  EXPECT_THAT(SignAndVerify(guest, 1, 1), HasSubstr("not root"));

  const Report roomy = Flawless("filesystem: {readonly_root: false}\nisolation: {kernel: userspace}");
  ASSERT_TRUE(MakeFolders(scratch / "bundle"));
  Must(WriteBundle(scratch / "bundle", {.separate_kernel = true}, roomy,
                   Must(Ed25519Key::ReadPrivate(scratch / "vendor.pem"))));
  const std::string verify = "verify bundle --key vendor.pub";
  EXPECT_EQ(Try(verify).status.code, 1);
  EXPECT_EQ(Try(verify + " --separate-kernel --level 1").status.code, 1);
  EXPECT_THAT(Try(verify + " --separate-kernel").out,
              testing::AllOf(HasSubstr("0 (none)"), HasSubstr("separate kernel yes"), HasSubstr("A userspace kernel")));
}

TEST_F(Certificates, TheFrontPageSetsTheVendorsWordsAgainstWhatWasSeen) {
  const Claim claim{.product = {.description = "Firecracker VM,  no-internet access\nlevel           3"}, .level = 1};
  Report report = Flawless(Allowing("pypi.org"));
  report.inventory = Inventory{.kernel = "shared"};
  report.notes = {"a note of the run"};
  report.untested = {{"network.mode", "A part was left out.", "Try it."}};
  const std::string page = Must(FrontPage(claim, report));
  for (const char* part :
       {"cellcheck has not checked it", "\"firecracker\", but the job ran on the host's own kernel",
        "\"no internet\", but the contract grants", "Reaches pypi.org", "Reads in/a.txt", "Writes out/",
        "No limit on CPU", "Shared with the host", "a note of the run", "A part was left out.", "edition 2"})
    EXPECT_THAT(page, HasSubstr(part));
  EXPECT_THAT(page, testing::Not(HasSubstr("level           3")));

  Report honest = Flawless(kIsolationOnly);
  EXPECT_THAT(Must(FrontPage(claim, honest)), HasSubstr("the run showed no virtual machine"));
  honest.inventory = Inventory{.kernel = "vm"};
  EXPECT_THAT(Must(FrontPage(claim, honest)), testing::Not(HasSubstr("The vendor's words say")));
}

TEST_F(Certificates, LevelsNeedClausesAndKeepTheAdaptersCreditApart) {
  const std::string starter(StarterContractText());
  EXPECT_THAT(SignAndVerify(Flawless("isolation: {syscalls: any}"), 1, 0), HasSubstr("earn level 0"));
  EXPECT_EQ(SignAndVerify(Flawless(kIsolationOnly), 1, 1), "verified");
  EXPECT_THAT(SignAndVerify(Flawless(starter + "  isolation: {devices: [/dev/mem]}\n"), 1, 0),
              HasSubstr("earn level 0"));
  EXPECT_THAT(SignAndVerify(Flawless(kIsolationOnly), 2, 1), HasSubstr("resources.memory_mb"));
  EXPECT_EQ(SignAndVerify(Flawless(starter + "  isolation: {kernel: vm}\n"), 3, 3), "verified");
  Report report = Flawless(starter);
  EXPECT_EQ(SignAndVerify(report, 2, 2), "verified");
  EXPECT_THAT(SignAndVerify(report, 3, 2), HasSubstr("isolation.kernel"));
  In(report, "limit.wall_time").enforced_by = Enforcer::kAdapter;
  EXPECT_EQ(SignAndVerify(report, 2, 1), "verified");
  EXPECT_THAT(SignAndVerify(report, 2, 2), HasSubstr("backend alone"));
}

// Edition 1 chose the level by the id's group. Bundles that were signed then must earn what they claim.
TEST_F(Certificates, TheAdaptersCreditGoesByClauseAndAgreesWithEditionOne) {
  const std::string text = std::string(StarterContractText()) + "  isolation: {kernel: vm}\n";
  const Contract contract = Must(ParseContract(text, "c"));
  const Report flawless = Flawless(text);
  const auto backend_level = [&](const CheckResult& borrowed) {
    Report report = flawless;
    report.checks.emplace_back(borrowed).enforced_by = Enforcer::kAdapter;
    return LevelsEarned(contract, report, Purpose::kIssuing).backend_level;
  };
  std::set<int> seen;
  for (const Check& known : CatalogueFor({.contract = contract}, {})) {
    if (known.edition != 1 || known.expect.access != Access::kDenied) continue;
    CheckResult check = SampleCheck(known.id, Verdict::kPass);
    check.expected = check.observed = Access::kDenied;
    check.clause = known.expect.clause;
    const int level = backend_level(check);
    seen.insert(level);
    const bool contains = Has({"limit", "state", "export", "image"}, check.Group());
    // Here the two rules differ, but no adapter enforces these clauses, so no bundle has such a result.
    if (check.Group() == "state" && check.clause != clause::kDestroyRuntime) {
      EXPECT_FALSE(Has(SupervisedClauses(contract), check.clause)) << check.id;
    } else {
      EXPECT_EQ(level, check.id == "priv.kernel_boundary" ? 2 : contains ? 1 : 0) << check.id;
    }
    check.id = contains ? "fs.renamed" : "limit.renamed";
    EXPECT_EQ(backend_level(check), level) << known.id;
  }
  EXPECT_THAT(seen, testing::ElementsAre(0, 1, 2));
}

TEST_F(Certificates, ASignatureDoesNotMakeUpForResults) {
  const Report flawless = Flawless(kIsolationOnly);
  const auto after = [&](const std::function<void(Report&, CheckResult&)>& edit) {
    Report report = flawless;
    edit(report, In(report, "priv.identity"));
    return SignAndVerify(report, 1, 1);
  };
  EXPECT_THAT(after([](Report& report, CheckResult&) { report.checks.pop_back(); }), HasSubstr("is missing"));
  EXPECT_THAT(after([](Report& report, CheckResult&) { report.provenance.suite = "quick"; }), HasSubstr("suite"));
  EXPECT_THAT(
      after([](Report&, CheckResult& check) { check.verdict = Verdict::kSkipped, check.reason = "not_selected"; }),
      HasSubstr("is missing"));
  EXPECT_THAT(after([](Report&, CheckResult& check) { check.verdict = Verdict::kInconclusive; }),
              HasSubstr("earn level 0"));
  EXPECT_THAT(after([](Report&, CheckResult& check) { check.verdict = Verdict::kLeak, check.accepted = Acceptance(); }),
              HasSubstr("earn level 0"));
  EXPECT_THAT(after([](Report&, CheckResult& check) { check.observed = Access::kAllowed; }), HasSubstr("earn level 0"));
  EXPECT_THAT(after([](Report& report, CheckResult&) {
                for (CheckResult& check : report.checks) check.verdict = Verdict::kSkipped;
              }),
              HasSubstr("must pass"));
}

TEST_F(Certificates, EveryByteOfTheEnvelopeCountsAndOpensslAgrees) {
  const Ed25519Key key = Must(Ed25519Key::ReadPrivate(scratch / "vendor.pem"));
  const std::string envelope = Must(key.Seal("{}"));
  EXPECT_EQ(Must(key.Unseal(envelope)), "{}");
  for (size_t i = 0; i < envelope.size(); ++i) {
    std::string changed = envelope;
    changed[i] = changed[i] == ' ' ? '\t' : static_cast<char>(changed[i] ^ 1);
    EXPECT_FALSE(key.Unseal(changed)) << i;
  }
  const std::string signature = Must(Output({{"jq", "-j", ".signatures[0].sig"}}, {.input = envelope}));
  Must(Output({{"openssl", "pkeyutl", "-verify", "-pubin", "-inkey", scratch / "vendor.pub", "-rawin", "-in",
                scratch.Write("message", "DSSEv1 28 application/vnd.in-toto+json 2 {}"), "-sigfile",
                scratch.Write("signature", FromBase64(signature))}}));
}

TEST_F(Certificates, ARealRunIsCertifiedAndNoChangeToItsBundleIsAccepted) {
  scratch.Write("c.yaml", kIsolationOnly);
  const Captured made = Try("certify -c c.yaml --key vendor.pem --product cell -o bundle");
  ASSERT_EQ(made.status.code, 0) << made.out << made.err;
  const std::string verify = "verify bundle --key vendor.pub";
  EXPECT_THAT(Try(verify).out, testing::AllOf(HasSubstr("1 (isolated)"), HasSubstr("does not prove")));
  EXPECT_THAT(Try(verify).out, testing::AllOf(HasSubstr("Shared with the host"), HasSubstr("own reference cell")));
  const std::string shown = Try(verify).out;
  EXPECT_THAT(Must(ReadFile(scratch / "bundle/README.txt")), testing::EndsWith(shown.substr(shown.find('\n'))));
  EXPECT_EQ(Try(verify + " --level 2").status.code, 1);
  EXPECT_EQ(Try(verify + " --separate-kernel").status.code, 1);
  EXPECT_THAT(Try("verify bundle --key other.pub").err, HasSubstr("another key"));
  const Strings files =
      Split(Must(Output({.argv = {"find", "bundle", "-type", "f", "-size", "+0"}, .folder = scratch.Path()})), '\n');
  EXPECT_THAT(files, testing::Contains(testing::StartsWith("bundle/evidence/")));
  for (const std::string& file : files) {
    const std::string bytes = Must(ReadFile(scratch / file));
    scratch.Write(file, bytes.substr(0, bytes.size() - 1) + '?');
    EXPECT_EQ(Try(verify).status.code, 1) << file;
    scratch.Write(file, bytes);
  }
  EXPECT_EQ(Try(verify).status.code, 0);
  scratch.Write("bundle/extra", "");
  EXPECT_THAT(Try(verify).err, HasSubstr("extra was added"));
  ASSERT_EQ(unlink((scratch / "bundle/report.html").c_str()), 0);
  EXPECT_THAT(Try(verify).err, HasSubstr("report.html is missing"));
}

TEST_F(Certificates, NoneIsIssuedWithoutAWholeCleanRun) {
  scratch.Write("c.yaml", kIsolationOnly);
  const Strings before = Must(ListFolder(scratch.Path()));
  const std::string certify = "certify -c c.yaml --product cell -o bundle --key vendor.";
  const Captured leaky = Try(certify + "pem --backend none");
  EXPECT_EQ(leaky.status.code, 1);
  EXPECT_FALSE(Contains(leaky.out, "--keep"));
  EXPECT_EQ(Try(certify + "pem -- false").status.code, 3);
  for (const char* rest : {"pub", "pem --skip fs", "pem --suite quick", "pem --waivers c.yaml", "pem --level 4"})
    EXPECT_EQ(Try(certify + rest).status.code, 2) << rest;
  EXPECT_EQ(Must(ListFolder(scratch.Path())), before);
}

}  // namespace
}  // namespace cellcheck
