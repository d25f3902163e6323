#include "core/wire/wire.h"

#include "core/os/token.h"
#include "tests/support/harness.h"
#include "tests/support/property.h"

namespace cellcheck {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

Record SampleResult() { return Record("result").Add("t", 3).Add("detail", "a b\n#@%\x01\xff"); }

TEST(Wire, RecordsKeepAnyBytes) {
  CheckProperty([](const Strings& values) {
    const Record record = Record("result").AddAll("value", values);
    RC_ASSERT(DecodeRecord(EncodeRecord(record)) == record);
  });
}

TEST(Wire, FramesSurviveBannersCrlfAndAnySplit) {
  CheckProperty([](const std::string& banner, bool crlf) {
    std::string stream = banner + EncodeFrame("session", SampleResult()) + banner;
    if (crlf) stream = ReplaceAll(stream, "\n", "\r\n");
    const size_t split = *rc::gen::inRange<size_t>(0, stream.size());
    FrameReader reader("session");
    std::vector<Record> found = reader.Feed(stream.substr(0, split));
    for (Record& record : reader.Feed(stream.substr(split))) found.push_back(std::move(record));
    RC_ASSERT(found == std::vector{SampleResult()});
  });
}

TEST(Wire, AFrameIsFoundBehindALogPrefix) {
  const std::string frame = EncodeFrame("session", SampleResult()).substr(1);
  EXPECT_THAT(FrameReader("session").Feed("12:00:01 [job] " + frame), ElementsAre(SampleResult()));
  EXPECT_THAT(FrameReader("session").Feed(std::string(1 << 20, 'x') + frame), ElementsAre(SampleResult()));
}

TEST(Wire, CutEditedAndReplayedFramesAreDropped) {
  const std::string frame = EncodeFrame("session", SampleResult());
  for (size_t length = 0; length < frame.size() - 1; ++length) {
    EXPECT_THAT(FrameReader("session").Feed(frame.substr(0, length) + "\n"), IsEmpty()) << length;
  }
  EXPECT_THAT(FrameReader("session").Feed(ReplaceAll(frame, "t=3", "t=4")), IsEmpty());
  EXPECT_THAT(FrameReader("another").Feed(frame), IsEmpty());
}

TEST(Wire, TheFormatOfVersionOneIsFixed) {
  EXPECT_EQ(EncodeRecord(SampleResult()), "result t=3 detail=a%20b%0a%23%40%25%01%ff");
  for (const char* bad : {"", "Result", "result t", "result =1", "result t=%", "result t=%zz", "result t=%-1"}) {
    EXPECT_FALSE(DecodeRecord(bad)) << bad;
  }
}

TEST(Tokens, OnlyWholeTokensComeOutOfText) {
  const std::string token = NewToken();
  EXPECT_NE(token, NewToken());
  EXPECT_THAT(TokensIn("PASSWORD=hunter2 cctk cctk12" + token + "&" + token + token.substr(0, 23)), ElementsAre(token));
}

}  // namespace
}  // namespace cellcheck
