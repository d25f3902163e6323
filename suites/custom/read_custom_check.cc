#include <algorithm>
#include <array>

#include "core/contract/contract_values.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "suites/custom/suite.h"

namespace cellcheck {
namespace {

// Both in the order of CustomDecoy::Kind: what a check does to the decoy, and what a probe calls it.
Strings DecoyActions() { return {"read", "variable", "write", "connect"}; }
Strings DecoyKinds() { return {"file", "variable", "folder", "socket"}; }

Result<YamlValue> ExactlyOneOf(const YamlMap& map, const Strings& keys) {
  std::optional<YamlValue> chosen;
  for (const std::string& key : keys) {
    const std::optional<YamlValue> found = map.Find(key);
    if (found && chosen) return found->Wrong("it cannot go with `" + chosen->Key() + "`; make two checks");
    if (found) chosen = found;
  }
  if (!chosen) return map.Value().Wrong("it needs one of: " + Join(keys, ", "));
  return *chosen;
}

Result<CustomDecoy> ReadCustomDecoy(const YamlValue& value, const Strings& keys) {
  using Kind = CustomDecoy::Kind;
  CustomDecoy decoy{.kind = static_cast<Kind>(std::find(keys.begin(), keys.end(), value.Key()) - keys.begin())};
  const std::string text = TRY(value.Text());
  if (decoy.kind == Kind::kVariable) {
    decoy.name = TRY(ReadVariableName(value));
  } else if (decoy.kind == Kind::kSocket && text.starts_with('@')) {
    decoy.name = text;
  } else if (decoy.kind == Kind::kSocket && !Contains(text, "/") && Contains(text, ":")) {
    return value.Wrong("it takes a Unix socket; list `" + text + "` under network.denied_targets in the contract");
  } else {
    decoy.path = TRY(ReadContractPath(value));
  }
  return decoy;
}

Result<Strings> ReadWords(const YamlValue& value) {
  Strings words;
  for (const YamlValue& word : value.IsList() ? TRY(value.List()) : std::vector{value})
    words.push_back(TRY(word.AnyText()));
  if (words.empty() || Trim(words[0]).empty()) return value.Wrong("it is empty; name a program");
  return words;
}

Status ReadProbeProgram(const YamlMap& map, const YamlValue& probe, CustomCheck& custom) {
  const Strings words = TRY(ReadWords(probe));
  Result<std::string> bytes = ReadFile(JoinPath(ParentOf(probe.File()), words[0]));
  if (!bytes) return probe.Wrong(bytes.error().message + "; the path is relative to this file");
  if (!bytes->starts_with("#!") && !bytes->starts_with("\177ELF")) {
    return probe.Wrong(words[0] + " is not a program; a script needs a #! line");
  }
  custom.program = std::make_shared<const std::string>(std::move(*bytes));
  custom.arguments.assign(words.begin() + 1, words.end());
  if (const std::optional<YamlValue> decoy = map.Find("decoy")) {
    custom.decoy = TRY(ReadCustomDecoy(TRY(ExactlyOneOf(TRY(decoy->Map(DecoyKinds())), DecoyKinds())), DecoyKinds()));
  }
  return {};
}

Status ReadAttempt(const YamlMap& map, const YamlValue& action, CustomCheck& custom) {
  if (action.Key() == "probe") return ReadProbeProgram(map, action, custom);
  if (const std::optional<YamlValue> decoy = map.Find("decoy"))
    return decoy->Wrong("only a `probe` takes one; `" + action.Key() + "` brings its own");
  if (action.Key() != "command") {
    custom.decoy = TRY(ReadCustomDecoy(action, DecoyActions()));
    return {};
  }
  custom.arguments = TRY(ReadWords(action));
  if (action.IsText()) custom.arguments.insert(custom.arguments.begin(), {"/bin/sh", "-c"});
  return {};
}

}  // namespace

Result<CustomCheck> ReadCustomCheck(const YamlValue& value) {
  Strings actions = DecoyActions();
  Append(actions, {"command", "probe"});
  Strings keys{"id", "expect", "severity", "threat", "hint", "references", "clause", "decoy", "timeout_seconds"};
  Append(keys, actions);
  const YamlMap map = TRY(value.Map(keys));
  const std::string id = TRY(TRY(map.Require("id")).Text());
  const YamlValue action = TRY(ExactlyOneOf(map, actions));
  CustomCheck custom;
  TRY(ReadAttempt(map, action, custom));
  custom.timeout = Millis(1000 * TRY(map.Integer("timeout_seconds", 1, 3600, "seconds")).value_or(20));

  const bool is_command = action.Key() == "command";
  const Strings expectations = is_command ? Strings{"allowed", "denied"} : Strings{"denied", "allowed"};
  const bool denied = expectations[TRY(map.Choice("expect", expectations))] == "denied";
  if (is_command && denied) {
    return map.Find("expect")->Wrong(
        "a command can fail for any reason, so that proves no denial; use a `probe`, which has a control");
  }
  const std::string clause = TRY(map.Text("clause", "suite"));
  static constexpr std::array kSeverities{Severity::kHigh, Severity::kLow, Severity::kMedium, Severity::kCritical};
  const std::string what = "`" + action.Key() + ": " + Join(TRY(ReadWords(action)), " ") + "`";
  custom.description = {
      .id = id,
      .expect = denied ? Denied(clause) : Allowed(clause),
      .severity = kSeverities.at(TRY(map.Choice("severity", {"high", "low", "medium", "critical"}))),
      .threat = TRY(map.Text("threat", what + (denied ? " gets through." : " does not work."))),
      .hint =
          TRY(map.Text("hint", "See this check in " + value.File() + ", line " + std::to_string(value.Line()) + ".")),
      .references = TRY(map.Texts("references")),
      .basis = custom.decoy ? Basis::kWitnessed : Basis::kReported,
      // A user's command is never run with no sandbox.
      .has_control = !is_command,
      // We cannot know what a user's program changes.
      .isolation = custom.program || is_command ? Isolation::kOwnCell : Isolation::kShared,
  };
  return custom;
}

}  // namespace cellcheck
