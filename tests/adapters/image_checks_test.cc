#include "core/formats/digest.h"
#include "tests/support/harness.h"
#include "tests/support/images.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ImageChecks : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS(HasProgram("bwrap"), "it needs bubblewrap"); }

  RunOutcome Run(const std::string& image, const Strings& sandbox, const std::string& only = "image.*") const {
    Strings arguments{"-c", scratch_.Write("contract.yaml", "image: " + image + "\n"), "--only", only};
    Append(arguments, sandbox);
    return RunChecks(arguments);
  }
  static Strings Recording(const std::string& digest) {
    return {"--", "sh", "-c", R"(echo "{\"image_digest\": \"$0\"}" >"$CELLCHECK_RESULT"; exec "$@")", digest};
  }

  Scratch scratch_;
  WrittenImage layout_ = WriteOciLayout(scratch_ / "layout", {{TarFile("etc/release", "1")}});
  std::string other_ = Sha256("another image");
  Strings bwrap_{"--backend", "bwrap"};
};

TEST_F(ImageChecks, AVerifiedLayoutPassesAndItsDigestIsInTheReport) {
  const RunOutcome run = Run("./layout", bwrap_);
  EXPECT_THAT(run.With(Verdict::kPass), ElementsAre("image.pinned", "image.digest", "image.setuid")) << run.Problems();
  EXPECT_EQ(run.report.provenance.image_digest, layout_.manifest_digest);
}

TEST_F(ImageChecks, APinnedDigestThatIsNotWhatRanIsALeak) {
  EXPECT_THAT(Run("./layout@" + other_, bwrap_).With(Verdict::kLeak), ElementsAre("image.digest"));
  const std::string pinned = "job@" + layout_.manifest_digest;
  for (const std::string& image : {pinned, std::string("./layout")}) {
    EXPECT_EQ(Run(image, Recording(other_), "image.digest").Check("image.digest").verdict, Verdict::kLeak);
    EXPECT_EQ(Run(image, Recording(pinned), "image.digest").Check("image.digest").verdict, Verdict::kPass);
  }
}

TEST_F(ImageChecks, ATagIsNotPinned) {
  EXPECT_EQ(Run("job:latest", Recording(other_), "image.pinned").Check("image.pinned").verdict, Verdict::kLeak);
}

TEST_F(ImageChecks, ASetUidProgramIsFoundInAnyFolder) {
  WriteOciLayout(scratch_ / "layout", {{TarFile("app/deep/helper", "x", 04755)}});
  const RunOutcome run = Run("./layout", bwrap_);
  EXPECT_THAT(run.With(Verdict::kLeak), ElementsAre("image.setuid"));
  EXPECT_THAT(run.Check("image.setuid").evidence, HasSubstr("/app/deep/helper"));
}

TEST_F(ImageChecks, NothingPassesWithoutASignOfTheImage) {
  EXPECT_THAT(Run("job@" + other_, {"--", "env"}).With(Verdict::kInconclusive), testing::SizeIs(3));
  EXPECT_THAT(Run("job@" + other_, {"--backend", "none"}).With(Verdict::kSkipped, "image.*"), testing::SizeIs(3));
}

TEST_F(ImageChecks, ADamagedImageRunsNothing) {
  scratch_.Write(layout_.layer_files[0], "other bytes");
  const RunOutcome run = Run("./layout", bwrap_);
  EXPECT_EQ(run.Status(), kExitInconclusive);
  EXPECT_EQ(run.report.cells_launched, 0);
  EXPECT_THAT(run.Problems(), HasSubstr("does not match its digest"));
}

}  // namespace
}  // namespace cellcheck
