// Files that users stored with a released version. They are never changed: the code must go on opening them.
#include "cli/certification_checks.h"
#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "reports/views/json.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

class StoredFiles : public testing::TestWithParam<std::string> {
 protected:
  static std::string Folder() { return SourcePath("tests/gate/stored/" + GetParam()); }
};
INSTANTIATE_TEST_SUITE_P(Release, StoredFiles, testing::Values("0.1"));

TEST_P(StoredFiles, StillMakeAGate) {
  const Captured done =
      Cellcheck(Split("run -c contract.yaml --suite suite.yaml --backend none --only priv.no_new_privs "
                      "--only stored.key --waivers waivers.yaml --baseline report.json",
                      ' '),
                {.folder = Folder()});
  EXPECT_EQ(done.status.code, 0) << done.out << done.err;
  EXPECT_THAT(done.out,
              testing::AllOf(testing::HasSubstr("being replaced"), testing::HasSubstr("known from the baseline")));
}

// The first line is the suite's digest, and the others are the checks that a bundle for the contract holds.
TEST_P(StoredFiles, ACertificateIsAskedForNoCheckThatItLacks) {
  const Strings held = Split(Must(ReadFile(Folder() + "/certified-checks.txt")), '\n');
  const Provenance run{
      .mode = "sealed", .backend = "launcher", .suite = kCertificationSuite, .suite_digest = held.at(0)};
  const std::vector<RequiredCheck> required =
      Must(CertificationChecks(Must(ReadContract(Folder() + "/contract.yaml")), run));
  EXPECT_EQ(required.size(), held.size() - 1);
  for (const RequiredCheck& check : required) EXPECT_TRUE(Has(held, check.id)) << check.id << " needs a later edition";
}

TEST_P(StoredFiles, ABundleVerifiesAndSaysItsEdition) {
  const Scratch scratch;
  Must(Output({{"tar", "-xzf", Folder() + "/bundle.tar.gz", "-C", scratch.Path()}}));
  const Captured done = Cellcheck(Split("verify bundle --key vendor.pub --level 1", ' '), {.folder = scratch.Path()});
  EXPECT_EQ(done.status.code, 0) << done.err;
  for (const char* part : {"1 (isolated)", "edition 1", "*.com covers a whole top-level domain", "Reaches *.com",
                           "\"firecracker\", but the job ran on the host's own kernel"})
    EXPECT_THAT(done.out, testing::HasSubstr(part));
}

}  // namespace
}  // namespace cellcheck
