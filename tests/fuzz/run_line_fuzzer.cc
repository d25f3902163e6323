// A `docker run` line, a word on each line of the input.
#include "adapters/wrap/run_line.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cellcheck;
  Strings words{"docker", "run"};
  Append(words, Split({reinterpret_cast<const char*>(data), size}, '\n'));
  if (const Result<RunLine> line = ParseRunLine(words)) {
    for (const auto& option : line->options) (void)MountOf(option);
  }
  return 0;
}
