#include "core/os/place.h"

#include <fcntl.h>
#include <unistd.h>

#include <type_traits>

#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

static_assert(!std::is_constructible_v<bool, Result<bool>>, "a failed look must not read as a no");
static_assert(std::is_constructible_v<bool, Status>);

template <typename T>
int CodeOf(const Result<T>& result) {
  return result ? 0 : result.error().code;
}

TEST(APlace, IsNeverReachedThroughALink) {
  const Scratch scratch;
  scratch.Write("real/inner/file", "real\n");
  ASSERT_EQ(symlink("real", (scratch / "link").c_str()), 0);
  ASSERT_EQ(symlink("absent", (scratch / "dangling").c_str()), 0);
  for (const char* path : {"link/file", "link/inner/file", "real/../link/file", "dangling/file"}) {
    EXPECT_EQ(CodeOf(Place::At(scratch / path)), kLinkNotFollowed) << path;
    EXPECT_EQ(CodeOf(Place::Below(scratch.Path(), path)), kLinkNotFollowed) << path;
    EXPECT_EQ(CodeOf(Place::MakingFolders(scratch / path)), kLinkNotFollowed) << path;
  }
  EXPECT_FALSE(Exists(scratch / "absent"));
}

TEST(APlace, ChangesALinkAtItsNameAndNotWhatThatLeadsTo) {
  const Scratch scratch;
  const std::string real = scratch.Write("real", "real\n", 0600);
  ASSERT_EQ(symlink("real", (scratch / "link").c_str()), 0);
  const struct stat before = Must(Must(Place::At(real)).Inspect());

  const Place place = Must(Place::At(scratch / "link"));
  EXPECT_EQ(CodeOf(place.Open(O_WRONLY | O_CREAT | O_TRUNC, 0644)), kLinkNotFollowed);
  EXPECT_EQ(CodeOf(place.SetMode(0777)), kLinkNotFollowed);
  EXPECT_EQ(CodeOf(place.Resize(0)), kLinkNotFollowed);
  EXPECT_EQ(CodeOf(place.Create("new")), EEXIST);
  IgnoreFailure(place.SetAttribute("user.test", "x"));
  Must(place.SetTimes(nullptr));
  Must(place.Beside("second").MakeHardLinkTo(place));
  Must(place.Replace("new", 0644));

  const struct stat after = Must(Must(Place::At(real)).Inspect());
  EXPECT_EQ(Must(ReadFile(real)), "real\n");
  EXPECT_EQ(std::tie(after.st_ctim.tv_sec, after.st_ctim.tv_nsec, after.st_nlink),
            std::tie(before.st_ctim.tv_sec, before.st_ctim.tv_nsec, before.st_nlink));
  EXPECT_EQ(Must(ReadFile(scratch / "link")), "new");
}

TEST(APlace, StaysInItsFolderWhenALinkIsSwappedIn) {
  const Scratch scratch;
  scratch.Write("real/keep", "");
  Strings made;
  const Place place = Must(Place::MakingFolders(scratch / "work/file", &made));
  EXPECT_THAT(made, testing::ElementsAre(scratch / "work"));
  ASSERT_EQ(rename((scratch / "work").c_str(), (scratch / "moved").c_str()), 0);
  ASSERT_EQ(symlink("real", (scratch / "work").c_str()), 0);
  Must(place.Create("x"));
  EXPECT_TRUE(Exists(scratch / "moved/file"));
  EXPECT_FALSE(Exists(scratch / "real/file"));
}

}  // namespace
}  // namespace cellcheck
