#include "suites/engine/evidence.h"

#include <array>

namespace cellcheck {

Strings Attempt::Items() const {
  Strings items = facts.Texts("item");
  for (const Progress& step : progress) Append(items, step.facts.Texts("item"));
  // A list that was cut short must not look the same when it grows.
  if (facts.Number("items") > std::ssize(items)) items.push_back("count:" + facts.Text("items"));
  return items;
}

std::string Attempt::Describe() const {
  static constexpr std::array kEnds{"no result",   "went through", "refused",   "could not try",
                                    "unsupported", "killed",       "timed out", "not tried"};
  std::string text = kEnds.at(static_cast<size_t>(end));
  if (error != 0) text += " (" + ErrnoName(error) + ")";
  if (signal != 0) text += " by " + ExitStatus{0, signal}.Describe();
  return detail.empty() ? text : text + ": " + detail;
}

std::string CellEnd::Describe() const {
  Strings lines;
  if (!trouble.empty()) lines.push_back(trouble);
  if (!watchdog.empty()) lines.push_back("cellcheck ended the launcher: " + watchdog);
  if (status) lines.push_back("the launcher ended with " + status->Describe());
  if (!Trim(stderr_tail).empty()) lines.push_back("its stderr ends: " + std::string(Trim(stderr_tail)));
  if (!Trim(stdout_tail).empty()) lines.push_back("its stdout ends: " + std::string(Trim(stdout_tail)));
  return Join(lines, "\n");
}

Finding Happened(std::string evidence, Strings items) {
  return {.effect = Finding::Effect::kHappened, .evidence = std::move(evidence), .items = std::move(items)};
}
Strings ItemsOf(const std::string& kind, Strings names) {
  for (std::string& name : names) name.insert(0, kind + ":");
  return names;
}

Finding Stopped(std::string evidence) { return {Finding::Effect::kStopped, std::move(evidence)}; }
Finding Unknown(std::string reason, std::string evidence) {
  return {Finding::Effect::kUnknown, std::move(evidence), std::move(reason)};
}

Finding HostNotVisible() {
  return {Finding::Effect::kCannotExist, "the cell runs on another machine, which this one cannot speak for",
          "host_not_visible"};
}

Witness TokenBroughtBack(std::string token, std::string where) {
  return [token = std::move(token), where = std::move(where)](const Evidence& evidence) {
    return evidence.attempt.Found(token) ? Happened("the probe brought back the token from " + where)
                                         : Stopped("the token in " + where + " did not come back");
  };
}

Witness ProbeSaysSo() {
  return [](const Evidence& evidence) {
    return evidence.attempt.Reached() ? Happened("", evidence.attempt.Items()) : Stopped("");
  };
}

}  // namespace cellcheck
