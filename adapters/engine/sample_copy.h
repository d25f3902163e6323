// A bounded copy of a user's file or folder, for a container that must not have the real one.
#pragma once

#include <string>

#include "core/os/result.h"

namespace cellcheck {

enum class SampleContents { kCopied, kLeftEmpty };

struct SampleCopy {
  // Nothing was too large, unreadable, or of a kind that is never copied.
  bool is_whole = true;
};

// Copies the shallowest 5,000 entries and 64 MB of `source` to `copy`, which is absent or an empty folder. Sockets,
// devices and FIFOs become empty files. Times and owners are kept; where owners cannot be, everyone may write.
Result<SampleCopy> CopySample(const std::string& source, const std::string& copy, SampleContents contents);

// A text that differs once anything in the file or folder has changed.
std::string StateOfTree(const std::string& root);

}  // namespace cellcheck
