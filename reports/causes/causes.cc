#include "reports/causes/causes.h"

#include <algorithm>
#include <cctype>
#include <tuple>
#include <unordered_map>

#include "reports/causes/remedy.h"
#include "reports/causes/rules.h"
#include "reports/causes/situation.h"

namespace cellcheck {
namespace {

std::string WithoutFullStop(std::string text) {
  if (text.ends_with('.') && !text.ends_with("..")) text.pop_back();
  return text;
}

bool IsLowerCase(char letter) { return std::islower(static_cast<unsigned char>(letter)) != 0; }

// A first word such as "Landlock" or "IMDS" may be a name, but hints start with a verb or an article.
std::string AsFix(const std::string& hint) {
  const bool ordinary = hint.size() > 1 && (IsLowerCase(hint[1]) || hint[1] == ' ');
  return WithoutFullStop(ordinary ? Lower(hint.substr(0, 1)) + hint.substr(1) : hint);
}

std::string AsHint(std::string fix) {
  if (!fix.empty() && IsLowerCase(fix[0])) fix[0] = static_cast<char>(fix[0] - 'a' + 'A');
  return fix + ".";
}

auto Gravity(const CheckResult& check) { return std::tuple(check.IsOpenProblem(), HasFailed(check), check.severity); }

class CauseFinder {
 public:
  explicit CauseFinder(const Report& report) : situation_(report), definition_(DefinitionOf(situation_)) {
    for (const CheckResult& check : report.checks) {
      if (check.IsProblem()) left_.push_back(&check);
    }
  }

  std::vector<Cause> Find() {
    for (const CauseRule& rule : CauseRules()) Apply(rule);
    // A plain check is placed before its variants look for it.
    std::stable_sort(left_.begin(), left_.end(), [](const CheckResult* one, const CheckResult* other) {
      return std::ranges::count(one->id, '.') < std::ranges::count(other->id, '.');
    });
    for (const CheckResult* check : left_) HasFailed(*check) ? PlaceFailure(*check) : PlaceDoubt(*check);
    for (Cause& cause : causes_) TranslateFix(cause);
    for (Cause& cause : causes_) SortChecks(cause);
    SortCauses();
    MergeThoseWithOneFix();
    return std::move(causes_);
  }

 private:
  // The first words for an id stay.
  size_t Open(Cause cause) {
    const auto [entry, fresh] = by_id_.emplace(cause.id, causes_.size());
    if (fresh) causes_.push_back(std::move(cause));
    return entry->second;
  }

  void Place(const CheckResult& check, size_t cause) {
    causes_[cause].checks.push_back(&check);
    if (HasFailed(check)) by_failed_check_.emplace(check.id, cause);
  }

  void Apply(const CauseRule& rule) {
    const auto shows = [&](const CheckResult* check) { return HasFailed(*check) && rule.shown_by.Match(check->id); };
    const auto first = std::ranges::find_if(left_, shows);
    if (first == left_.end() || (rule.holds != nullptr && !rule.holds(situation_, definition_))) return;
    const std::string fix = *rule.fix != '\0' ? rule.fix : AsFix((*first)->hint);
    Problems taken;
    std::erase_if(left_, [&](const CheckResult* check) {
      const bool follows = (rule.shown_by.Match(check->id) || rule.brings.Match(check->id)) &&
                           (HasFailed(*check) || DoubtRuleFor(check->reason).derived);
      if (follows) taken.push_back(check);
      return follows;
    });
    const auto filled = [&](const std::string& text) {
      return rule.subject == nullptr ? text : ReplaceAll(text, "{}", rule.subject(situation_, taken));
    };
    const size_t cause = Open({.id = rule.id, .title = filled(rule.title), .fix = filled(fix)});
    for (const CheckResult* check : taken) Place(*check, cause);
  }

  void PlaceFailure(const CheckResult& check) {
    for (size_t dot = check.id.find('.'); dot != std::string::npos; dot = check.id.find('.', dot + 1)) {
      const auto plain = by_failed_check_.find(check.id.substr(0, dot));
      if (plain != by_failed_check_.end()) return Place(check, plain->second);
    }
    const bool leak = check.verdict == Verdict::kLeak;
    const std::string deed = "`" + check.id + (leak ? "` got through" : "` was stopped");
    const std::string fix = (leak ? "deny what `" : "allow what `") + check.id + "` tries";
    Place(check, Open({.id = check.id,
                       .title = check.threat.empty() ? deed : WithoutFullStop(check.threat),
                       .fix = check.hint.empty() ? fix : AsFix(check.hint)}));
  }

  void PlaceDoubt(const CheckResult& check) {
    const DoubtRule rule = DoubtRuleFor(check.reason);
    Place(check, Open({.id = "inconclusive." + check.reason,
                       .title = rule.title,
                       .fix = rule.fix.empty() ? AsFix(check.hint) : rule.fix}));
  }

  // Each fix starts from the sandbox as it is, so that it can be followed by itself.
  void TranslateFix(Cause& cause) const {
    Definition edited = definition_;
    const Remedy remedy = ApplyRemedy(situation_, cause, edited);
    if (remedy.Edits()) {
      cause.fix = EditsInWords(remedy, *edited.kind) + (remedy.advice.empty() ? "" : "; " + remedy.advice);
      cause.snippet = edited.kind->snippet(remedy.added);
    } else if (!remedy.advice.empty()) {
      cause.fix = remedy.advice;
    } else if (!remedy.present.empty()) {
      cause.fix = "find what undoes `" + edited.kind->spell(remedy.present[0]) +
                  "`, which is there already: another option, the entrypoint, or a feature that this machine lacks";
    }
  }

  static void SortChecks(Cause& cause) {
    // They point into one vector, which has each plain check before its variants.
    std::sort(cause.checks.begin(), cause.checks.end(), [](const CheckResult* one, const CheckResult* other) {
      return std::tuple(Gravity(*one), other) > std::tuple(Gravity(*other), one);
    });
    for (const CheckResult* check : cause.checks) cause.severity = std::max(cause.severity, check->severity);
    if (cause.checks.size() > 1) cause.worst = WorstOf(cause.checks);
  }

  void SortCauses() {
    std::stable_sort(causes_.begin(), causes_.end(), [](const Cause& one, const Cause& other) {
      return Gravity(*one.checks[0]) > Gravity(*other.checks[0]);
    });
  }

  // The worse of them keeps its name. Doubts stay apart, as their reasons differ.
  void MergeThoseWithOneFix() {
    std::vector<Cause> merged;
    std::unordered_map<std::string, size_t> by_fix;
    for (Cause& cause : causes_) {
      const size_t index =
          HasFailed(*cause.checks[0]) ? by_fix.emplace(cause.fix, merged.size()).first->second : merged.size();
      if (index == merged.size()) {
        merged.push_back(std::move(cause));
      } else {
        merged[index].checks.insert(merged[index].checks.end(), cause.checks.begin(), cause.checks.end());
      }
    }
    causes_ = std::move(merged);
    for (Cause& cause : causes_) SortChecks(cause);
  }

  const Situation situation_;
  const Definition definition_;
  Problems left_;
  std::vector<Cause> causes_;
  // Indexes of causes.
  std::unordered_map<std::string, size_t> by_id_;
  std::unordered_map<std::string, size_t> by_failed_check_;
};

}  // namespace

bool Cause::IsOpen() const { return std::ranges::any_of(checks, &CheckResult::IsOpenProblem); }

std::vector<Cause> CausesOf(const Report& report) {
  if (std::ranges::none_of(report.checks, &CheckResult::IsProblem)) return {};
  return CauseFinder(report).Find();
}

void AdoptFixesAsHints(Report& report) {
  for (const Cause& cause : CausesOf(report)) {
    for (const CheckResult* check : cause.checks) {
      std::string& hint = report.checks[static_cast<size_t>(check - report.checks.data())].hint;
      if (AsFix(hint) != cause.fix) hint = AsHint(cause.fix);
    }
  }
}

}  // namespace cellcheck
