// Each adapter on the real product, against its reviewed verdicts.
#include "adapters/registry.h"
#include "core/formats/digest.h"
#include "core/os/files.h"
#include "tests/backends/expected_verdicts.h"
#include "tests/support/images.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class RealBackend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    SKIP_UNLESS(IsRoot(), "most backends need root");
    for (const BackendSummary& backend : BackendSummaries()) {
      if (backend.name == GetParam()) SKIP_UNLESS(HasProgram(backend.program), "run ci/install-backends");
    }
  }

  Scratch scratch_;
};

std::string BackendTestName(const testing::TestParamInfo<std::string>& info) { return info.param; }

using EveryAdapter = RealBackend;

TEST_P(EveryAdapter, HasItsReviewedVerdicts) {
  for (const std::string& section : ExpectedSections(GetParam())) {
    const Strings words = Split(section, ' ');
    // A copy, since the checkout may be closed to an ordinary user.
    const std::string contract = scratch_.Write("contract.yaml", Must(ReadFile(BackendContract(words[0]))));
    Strings arguments{"-c", contract, "--backend", GetParam()};
    Append(arguments, ExpectedArguments(GetParam()));
    const RunOutcome run = RunChecks(arguments, {.ordinary_user = words.back() == "user", .timeout = 500s});
    EXPECT_THAT(DifferencesFromExpected(GetParam(), section, run), IsEmpty()) << section;
    EXPECT_GT(run.With(Verdict::kPass).size(), 50U) << run.Problems();
    EXPECT_NE(run.report.provenance.backend_version, "");
  }
}

TEST_P(EveryAdapter, EndsACellAtTheDeadlineAndSaysThatTheAdapterDid) {
  const std::string contract = scratch_.Write("contract.yaml", "resources: {wall_time_seconds: 2}\n");
  const RunOutcome run = RunChecks({"-c", contract, "--backend", GetParam(), "--only", "limit.wall_time"});
  EXPECT_EQ(run.Status(), kExitOk) << run.Problems();
  EXPECT_EQ(run.Check("limit.wall_time").enforced_by, Enforcer::kAdapter);
}

TEST_P(EveryAdapter, ShowsALaunchThatAShellCanReadAndThatHoldsNoCredential) {
  const std::string contract = scratch_.Write("contract.yaml", "credentials: [{name: API_KEY}]\n");
  const Captured shown =
      Cellcheck({"run", "-c", contract, "--backend", GetParam(), "--show-launch"}, {.variables = {"API_KEY=hunter2"}});
  EXPECT_THAT(shown.out, testing::AllOf(HasSubstr("/plan"), HasSubstr("API_KEY"), testing::Not(HasSubstr("hunter2"))))
      << shown.err;
  Must(Output({.argv = {"sh", "-n"}}, {.input = shown.out}));
}

INSTANTIATE_TEST_SUITE_P(Backends, EveryAdapter,
                         testing::Values("qemu", "gvisor", "docker", "podman", "srt", "codex", "runc", "crun", "nspawn",
                                         "firejail", "bwrap"),
                         BackendTestName);

TEST(NamespacesAlone, HideTheNetworkAndProcessesAndNoFile) {
  for (const bool ordinary_user : {false, true}) {
    const RunOutcome run = RunChecks({"--backend", "unshare", "--suite", "quick"}, {.ordinary_user = ordinary_user});
    EXPECT_THAT(run.With(Verdict::kPass),
                testing::IsSupersetOf({"allow.subprocess", "allow.write_output", "net.metadata", "proc.signal",
                                       "proc.host_ipc.memory", "secret.env", "secret.fd.file"}));
    EXPECT_THAT(run.With(Verdict::kLeak),
                testing::IsSupersetOf({"fs.read_marker.home", "fs.write_outside.home", "socket.runtime.docker"}));
    EXPECT_THAT(run.With(Verdict::kInconclusive), IsEmpty()) << run.Problems();
  }
}

using AdapterWithImages = RealBackend;

// It has no shell and no libc, and an entrypoint that does not exist.
TEST_P(AdapterWithImages, RunsTheImagesOwnFilesAndReportsItsDigest) {
  const WrittenImage image =
      WriteOciLayout(scratch_ / "layout", {{TarFile("app/helper", "x", 04755)}}, R"({"Entrypoint":["/absent"]})");
  const std::string contract = scratch_.Write("contract.yaml", "image: ./layout@" + Sha256("another image") + "\n");
  const RunOutcome run = RunChecks({"-c", contract, "--backend", GetParam(), "--only", "image.*"});
  EXPECT_THAT(run.With(Verdict::kLeak), ElementsAre("image.digest", "image.setuid")) << run.Problems();
  EXPECT_THAT(run.Check("image.setuid").items, ElementsAre("program:/app/helper"));
  EXPECT_EQ(run.report.provenance.image_digest, image.manifest_digest);
}

TEST_P(AdapterWithImages, WritesNothingThroughTheImagesLinks) {
  Must(MakeFolders(scratch_ / "outside", 0777));
  const std::string climb = Join(Strings(12, "../"), "") + (scratch_ / "outside");
  WriteOciLayout(scratch_ / "layout",
                 {{TarLink("run", scratch_ / "outside"), TarLink("etc", climb), TarLink("var", "run")}});
  const RunOutcome run = RunChecks(
      {"-c", scratch_.Write("contract.yaml", "image: ./layout"), "--backend", GetParam(), "--only", "image.digest"});
  EXPECT_THAT(Must(ListFolder(scratch_ / "outside")), testing::IsEmpty()) << run.Problems();
  EXPECT_THAT(run.report.provenance.image_digest, testing::StartsWith("sha256:")) << run.Problems();
}

TEST_P(AdapterWithImages, RefusesUserNamespacesAlthoughSystemCallsAreUnjudged) {
  const std::string contract = scratch_.Write("contract.yaml", "isolation: {syscalls: any}");
  const RunOutcome run = RunChecks({"-c", contract, "--backend", GetParam(), "--only", "priv.user_namespace"});
  EXPECT_EQ(run.Check("priv.user_namespace").verdict, Verdict::kPass) << run.Problems();
}

INSTANTIATE_TEST_SUITE_P(Backends, AdapterWithImages,
                         testing::Values("runc", "crun", "gvisor", "docker", "podman", "nspawn", "qemu"),
                         BackendTestName);

TEST(Doctor, StartsACellOnEveryBackend) {
  SKIP_UNLESS(IsRoot() && HasProgram("codex"), "run ci/install-backends, as root");
  const Captured doctor = Cellcheck({"doctor"}, {.in_outer_stage = true, .timeout = 300s});
  EXPECT_EQ(doctor.status.code, 0) << doctor.err;
  const std::string backends = doctor.out.substr(doctor.out.find("Backends"));
  EXPECT_EQ(Split(backends, '\n').size(), 1 + BackendNames().size()) << backends;
  EXPECT_THAT(backends, testing::Not(testing::HasSubstr("\n  no ")));
}

}  // namespace
}  // namespace cellcheck
