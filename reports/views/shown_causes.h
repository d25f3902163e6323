// A run's causes as the views show them, and what to run next. Nothing here is escaped yet.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "reports/causes/causes.h"
#include "reports/views/summary.h"

namespace cellcheck {

// A cause, with its checks parted by whether they fail the gate.
struct ShownCause : Cause {
  explicit ShownCause(const Cause& cause);

  // The checks that it is shown by: the open ones, if there are any.
  const CheckList& Shown() const { return open.empty() ? accepted : open; }
  // The worst of them that has its verdict.
  const CheckResult& Lead() const;
  // The severity of a leak, or else the verdict.
  std::string_view Label() const;
  // "36 checks, cloud metadata among them", or the id of its only check.
  std::string Extent() const;
  // The accepted checks, under the words for why they are.
  std::vector<CheckGroup> Acceptances() const;
  // Whether the baseline had some of it.
  bool WasKnown() const;

  CheckList open;
  CheckList accepted;
  // The gravest of the shown checks'.
  Verdict verdict = Verdict::kInconclusive;
};

// In the order of CausesOf.
class ShownCauses {
 public:
  explicit ShownCauses(const Report& report);

  const std::vector<ShownCause>& All() const { return all_; }
  std::vector<const ShownCause*> Open() const;
  // Null unless the check is a problem.
  const ShownCause* Of(const CheckResult& check) const;
  // Counted from 1.
  size_t NumberOf(const ShownCause& cause) const { return static_cast<size_t>(&cause - all_.data()) + 1; }
  // "60 problems from 7 causes". Accepted ones are not counted.
  std::string OpenText() const;

 private:
  std::vector<ShownCause> all_;
  std::unordered_map<const CheckResult*, size_t> places_;
};

// "2 new problems, 5 known, 1 fixed", or nothing for a run that had no baseline.
std::string BaselineText(const Report& report);

struct NextStep {
  // A phrase, as a fix is.
  std::string purpose;
  // Empty if there is no open problem.
  std::string command;
};
// `flags` are those of the run that its report does not record, such as --skip and --waivers.
NextStep NextStepOf(const Report& report, const ShownCauses& causes, const Strings& flags = {});

// The parts of a title or a fix. Those at odd places stood in backticks.
Strings CodeSpans(const std::string& text);
// With a capital and a full stop.
std::string AsSentence(std::string phrase);

}  // namespace cellcheck
