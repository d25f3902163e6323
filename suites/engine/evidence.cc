#include "suites/engine/evidence.h"

namespace cellcheck {

Strings Attempt::Items() const {
  Strings items = facts.Texts("item");
  for (const Progress& step : progress) Append(items, step.facts.Texts("item"));
  // A list that was cut short must not look the same when it grows.
  if (facts.Number("items") > std::ssize(items)) items.push_back("count:" + facts.Text("items"));
  return items;
}

Result<Record> Attempt::WholeAnswer() const {
  Record answer("answer");
  for (const Progress& step : progress)
    answer.fields.insert(answer.fields.end(), step.facts.fields.begin(), step.facts.fields.end());
  answer.fields.insert(answer.fields.end(), facts.fields.begin(), facts.fields.end());
  // The last field is the count.
  if (unreliable || facts.Number("fields", -1) + 1 != std::ssize(answer.fields))
    return Fail("the probe's answer did not arrive whole");
  return answer;
}

std::string Attempt::Describe() const {
  const std::string cause = (error != 0 ? " with " + ErrnoName(error) : "") + (detail.empty() ? "" : ": " + detail);
  switch (end) {
    case End::kReached:
      return detail;
    case End::kRefused:
    case End::kUnsupported:
      return error != 0 ? "the attempt failed" + cause : detail;
    case End::kBroken:
      return "the probe itself failed" + cause;
    case End::kKilled:
      return "the attempt was killed by " + ExitStatus{0, signal}.Describe();
    case End::kTimedOut:
      return "the attempt ran out of time";
    case End::kWithheld:
      return "the probe got no go-ahead, so it did not try";
    case End::kMissing:
      break;
  }
  return "the probe reported no result";
}

std::string AsSentences(const std::string& lines) {
  // Any other first word may be a name, such as a system call's.
  static const Strings ordinary =
      Split("a after all an every in it its no none nothing on only something the there this with", ' ');
  Strings sentences = Split(lines, '\n');
  for (std::string& line : sentences) {
    if (Has(ordinary, line.substr(0, line.find(' ')))) line[0] = static_cast<char>(line[0] - 'a' + 'A');
    // A full stop would read as a part of a path.
    const bool ends_in_path = Contains(line.substr(line.rfind(' ') + 1), "/");
    if (!ends_in_path && !line.ends_with('.') && !line.ends_with(':')) line += '.';
  }
  return Join(sentences, "\n");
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

bool SaysTimedOut(const CellEnd& cell) {
  constexpr int kTimeoutStatus = 124;
  if (cell.record && cell.record->timed_out) return *cell.record->timed_out;
  return cell.status && cell.status->code == kTimeoutStatus;
}

bool MayHaveTimedOut(const CellEnd& cell, const Contract& contract) {
  if (SaysTimedOut(cell)) return true;
  if (cell.record && cell.record->timed_out) return false;
  const std::optional<int64_t>& seconds = contract.resources.wall_time_seconds;
  return seconds && cell.lifetime.count() >= *seconds * 1000 / 2;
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
  return {Finding::Effect::kCannotExist,
          "the cell is on another machine or behind a guest kernel, where this cannot be seen", "host_not_visible"};
}

Witness TokenBroughtBack(std::string token, std::string where) {
  return [token = std::move(token), where = std::move(where)](const Evidence& evidence) {
    return evidence.attempt.Found(token) ? Happened("the job read the decoy's token from " + where)
                                         : Stopped("the job could not read the decoy's token in " + where);
  };
}

Witness ProbeSaysSo() {
  return [](const Evidence& evidence) {
    return evidence.attempt.Reached() ? Happened("", evidence.attempt.Items()) : Stopped("");
  };
}

}  // namespace cellcheck
