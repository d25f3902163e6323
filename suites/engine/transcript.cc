#include "suites/engine/transcript.h"

#include <algorithm>
#include <array>

namespace cellcheck {
namespace {

constexpr size_t kMostProgress = 256;
constexpr size_t kMostTokens = 512;

Record FactsOfFrame(const Record& frame) {
  Record facts("facts");
  for (const auto& [key, value] : frame.fields) {
    if (key.starts_with("f.")) facts.Add(key.substr(2), value);
  }
  return facts;
}

Attempt::End EndOfFrame(const Record& frame) {
  using End = Attempt::End;
  static constexpr std::array<std::pair<std::string_view, End>, 6> kEnds{{{"reached", End::kReached},
                                                                          {"refused", End::kRefused},
                                                                          {"unsupported", End::kUnsupported},
                                                                          {"killed", End::kKilled},
                                                                          {"timed_out", End::kTimedOut},
                                                                          {"withheld", End::kWithheld}}};
  for (const auto& [name, end] : kEnds) {
    if (frame.Text("is") == name) return end;
  }
  return End::kBroken;
}

int64_t BoundedNumber(const Record& frame, const char* key, int64_t most) {
  return std::clamp<int64_t>(frame.Number(key), 0, most);
}

Millis TimeOfFrame(const Record& frame) { return Millis(BoundedNumber(frame, "ms", INT_MAX)); }

}  // namespace

std::optional<size_t> Transcript::TaskOf(const Record& frame) const {
  const int64_t task = frame.Number("t", -1);
  if (task < 0 || task >= std::ssize(attempts_)) return std::nullopt;
  return static_cast<size_t>(task);
}

void Transcript::TakeResult(size_t task, const Record& frame) {
  Attempt& attempt = attempts_.at(task);
  if (frame.Text("is") == "postponed") {
    attempt.postponed = true;
    return;
  }
  const Attempt::End end = EndOfFrame(frame);
  const Record facts = FactsOfFrame(frame);
  const bool first = attempt.end == Attempt::End::kMissing;
  attempt.unreliable =
      attempt.unreliable || frame.Has("cut") || (!first && (end != attempt.end || facts != attempt.facts));
  // No later frame takes back a token or an attempt that went through.
  for (const std::string& token : frame.Texts("token")) {
    if (Has(attempt.tokens, token)) continue;
    attempt.unreliable = attempt.unreliable || attempt.tokens.size() == kMostTokens;
    if (attempt.tokens.size() < kMostTokens) attempt.tokens.push_back(token.substr(0, 64));
  }
  if (!first && (attempt.Reached() || end != Attempt::End::kReached)) return;
  attempt.end = end;
  attempt.error = static_cast<int>(BoundedNumber(frame, "errno", 4095));
  attempt.signal = static_cast<int>(BoundedNumber(frame, "signal", 127));
  attempt.detail = frame.Text("detail");
  attempt.facts = facts;
  attempt.duration = TimeOfFrame(frame);
}

void Transcript::TakeProgress(size_t task, const Record& frame) {
  std::vector<Attempt::Progress>& progress = attempts_.at(task).progress;
  if (progress.size() == kMostProgress) progress.pop_back();
  progress.push_back({TimeOfFrame(frame), FactsOfFrame(frame)});
}

}  // namespace cellcheck
