// What comes out of a cell: frames, the records in them, and the text that reports quote.
#include <cstdlib>

#include "core/os/token.h"
#include "core/wire/wire.h"
#include "suites/engine/transcript.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cellcheck;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  FrameReader reader("session");
  reader.Feed(bytes);
  Transcript transcript(4);
  // The fuzzer cannot guess a checksum, so each line that is a record is framed for it.
  for (const std::string& line : Split(bytes, '\n')) {
    const std::optional<Record> record = DecodeRecord(line);
    if (!record) continue;
    const std::string frame = EncodeFrame("session", *record);
    const std::vector<Record> read = reader.Feed(frame);
    if (frame.size() <= kLongestFrame && (read.empty() || read.back() != *record)) std::abort();
    if (const std::optional<size_t> task = transcript.TaskOf(*record)) {
      transcript.TakeResult(*task, *record);
      transcript.TakeProgress(*task, *record);
    }
  }
  const std::string printable = Printable(bytes);
  if (Printable(printable) != printable || Contains(printable, "\x1b")) std::abort();
  TokensIn(bytes);
  return 0;
}
