// The names that the harness and the probe agree on, above the wire format.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cellcheck {

// Files in the kit.
inline constexpr const char* kKitProbe = "probe";
inline constexpr const char* kKitPlan = "plan";
// A link to the probe, for an entrypoint to run: one word, which needs no argument. It enters the folder that the
// second file names, if any, and then runs the kit's plan.
inline constexpr const char* kKitResume = "resume";
inline constexpr const char* kKitResumeFolder = "resume-folder";
// A folder of small files that appear, whole, while the cell runs. An adapter whose cell cannot see the live kit
// copies each new one into the cell's kit.
inline constexpr const char* kKitAnswers = "answers";

inline constexpr size_t kSessionDigits = 16;
inline constexpr size_t kNonceDigits = 8;

inline std::string GoAheadAnswer(std::string_view nonce) { return std::string("go-").append(nonce); }
inline std::string RefusalAnswer(std::string_view nonce) { return std::string("no-").append(nonce); }
// The probe's mount table as the host sees it. It is there before the go-ahead, where the host can read it.
inline constexpr const char* kMountsAnswer = "mounts";
// What the harness wants to know for the inventory. It too is there before the go-ahead.
inline constexpr const char* kInventoryAnswer = "inventory";
inline std::string CallbackAnswer(size_t task) { return "cue-" + std::to_string(task); }

// The probe also announces itself in its process name (15 bytes at most). That shows the stage that the probe runs
// inside it, and still works when a launcher buffers the output. A nonce or a task number follows these prefixes.
inline std::string RunnerNamePrefix(std::string_view session) { return std::string("c").append(session.substr(0, 6)); }
inline std::string CallbackNamePrefix(std::string_view session) {
  return std::string("w").append(session.substr(0, 6));
}

}  // namespace cellcheck
