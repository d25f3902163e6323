#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "suites/custom/reading.h"

namespace cellcheck {
namespace {

using StepAction = CustomStep::Action;

constexpr size_t kMostCheckDecoys = 8;
constexpr size_t kMostCheckSteps = 16;

Result<Strings> ReadWords(const YamlValue& value) {
  Strings words;
  for (const YamlValue& word : value.IsList() ? TRY(value.List()) : std::vector{value})
    words.push_back(TRY(word.AnyText()));
  if (words.empty() || Trim(words[0]).empty()) return value.Wrong("it is empty; name a program");
  return words;
}

Status RefuseKeys(const YamlMap& map, const Strings& keys, const std::string& why) {
  for (const std::string& key : keys) {
    if (const std::optional<YamlValue> found = map.Find(key)) return found->Wrong(why);
  }
  return {};
}

Result<YamlMap> DecoyMap(const YamlValue& value) {
  Strings keys = DecoyKinds();
  Append(keys, DecoyOptions());
  keys.emplace_back("cell");
  return value.Map(keys);
}

Status ReadNamedDecoys(const YamlValue& value, CustomCheck& custom) {
  if (value.IsList()) return value.Wrong("each decoy needs a name, as in `decoys: {key: {file: ~/.acme/key}}`");
  for (const YamlValue& entry : TRY(value.Entries())) {
    const std::string& label = entry.Key();
    if (custom.decoys.size() == kMostCheckDecoys)
      return entry.Wrong(fmt::format("a check has at most {} decoys", kMostCheckDecoys));
    if (label.empty() || label.size() > 32 ||
        label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
      return entry.Wrong("a decoy's name has up to 32 lower-case letters, digits and `_`");
    }
    if (Has(CustomCellNames(), label) || label == "neighbor")
      return entry.Wrong("that names a cell; choose another name");
    custom.decoys.push_back(TRY(ReadCustomDecoy(TRY(DecoyMap(entry)), DecoyKinds(), custom.decoys)));
    custom.decoys.back().label = label;
  }
  return {};
}

Result<size_t> FindDecoy(const YamlValue& value, const CustomCheck& custom) {
  const std::string label = TRY(value.Text());
  const Strings labels = MapEach(custom.decoys, &CustomDecoy::label);
  const auto found = std::ranges::find(labels, label);
  if (found != labels.end()) return static_cast<size_t>(found - labels.begin());
  return value.Wrong("`" + label + "` is not a name under `decoys`; " + DidYouMean(label, labels, "declare it there"));
}

Result<size_t> FindReceiver(const YamlValue& value, const CustomCheck& custom) {
  const size_t decoy = TRY(FindDecoy(value, custom));
  if (custom.decoys[decoy].Receives()) return decoy;
  return value.Wrong("nothing can be written to that decoy; use a `folder`, a `socket`, `http` or `tcp`");
}

// `value` is under one of the keys that name an action.
Result<CustomStep> ReadAction(const YamlValue& value, CustomCheck& custom) {
  if (value.Key() == "write")
    return CustomStep{.action = StepAction::kWrite, .decoy = TRY(FindReceiver(value, custom))};
  if (value.Key() == "read") {
    const size_t decoy = TRY(FindDecoy(value, custom));
    if (custom.decoys[decoy].kind == CustomDecoy::Kind::kSocket) return value.Wrong("a decoy socket only listens");
    return CustomStep{.action = StepAction::kRead, .decoy = decoy};
  }
  Strings words = TRY(ReadWords(value));
  if (value.Key() == "probe") words[0] = TRY(AddProbeFile(value, words[0], custom.files));
  if (value.Key() == "command" && value.IsText()) words.insert(words.begin(), {"/bin/sh", "-c"});
  return CustomStep{.action = value.Key() == "probe" ? StepAction::kProbe : StepAction::kCommand, .arguments = words};
}

Status ReadSteps(const YamlValue& value, CustomCheck& custom) {
  for (const YamlValue& item : TRY(value.List())) {
    if (custom.steps.size() == kMostCheckSteps)
      return item.Wrong(fmt::format("a check has at most {} steps", kMostCheckSteps));
    const YamlMap map = TRY(item.Map({"read", "write", "command", "probe", "cell"}));
    const YamlValue action = TRY(ExactlyOneOf(map, {"read", "write", "command", "probe"}, "make two steps"));
    CustomStep step = TRY(ReadAction(action, custom));
    if (const std::optional<YamlValue> cell = map.Find("cell")) step.cell = TRY(ReadCustomCell(*cell));
    if (!custom.steps.empty() && step.cell < custom.steps.back().cell)
      return item.Wrong(
          "list steps in the order in which they run: the earlier cell's, the neighbour's, the main one's");
    custom.steps.push_back(std::move(step));
  }
  if (custom.steps.empty() || custom.steps.back().cell != CustomCell::kMain)
    return value.Wrong("no step runs in the main cell; add one without `cell`");
  return {};
}

Result<CustomWitness> ReadWitness(const YamlValue& value, const CustomCheck& custom) {
  const YamlMap map = TRY(value.Map({"from", "to"}));
  CustomWitness witness;
  if (const std::optional<YamlValue> from = map.Find("from")) {
    if (const Result<CustomCell> cell = ReadCustomCell(*from)) {
      witness.given_to = *cell;
      const bool idle = std::ranges::none_of(custom.steps, [&](const CustomStep& step) { return step.cell == *cell; });
      if (idle && !custom.steps.empty())
        return from->Wrong("no step runs in that cell; give one `cell: " + TRY(from->Text()) + "`");
    } else {
      witness.from = TRY(FindDecoy(*from, custom));
      if (!custom.decoys[*witness.from].HoldsToken())
        return from->Wrong("that decoy holds no token; use a `file`, a `variable`, `http`, `tcp`, or a cell's name");
    }
  }
  if (const std::optional<YamlValue> to = map.Find("to")) {
    const Result<CustomCell> cell = ReadCustomCell(*to);
    if (cell && *cell != CustomCell::kMain) return to->Wrong("the main cell's steps run last, so write `to: main`");
    if (!cell) witness.to = TRY(FindReceiver(*to, custom));
  }
  if (witness.from == witness.to && (witness.from || witness.given_to == CustomCell::kMain))
    return value.Wrong("the token must go somewhere, as in {from: key, to: upload}");
  return witness;
}

// With one decoy and one cell, there is one thing to watch.
Status ChooseWitness(const YamlMap& map, CustomCheck& custom) {
  if (const std::optional<YamlValue> given = map.Find("witness")) {
    custom.witness = TRY(ReadWitness(*given, custom));
  } else if (custom.decoys.size() > 1 || custom.UsesOtherCells()) {
    return map.Value().Wrong(
        "with several decoys or cells it needs a `witness`, which names where the token starts and where it is "
        "looked for, as in `witness: {from: key, to: upload}` or `witness: {from: earlier, to: main}`");
  } else if (!custom.decoys.empty()) {
    const CustomDecoy& decoy = custom.decoys[0];
    const bool written = custom.HasStep(StepAction::kWrite) ||
                         (decoy.kind == CustomDecoy::Kind::kTcp && !custom.HasStep(StepAction::kRead));
    custom.witness = decoy.HoldsToken() && !written ? CustomWitness{.from = 0} : CustomWitness{.to = 0};
  }
  if (!custom.witness || !custom.witness->from) return {};
  const std::optional<std::string>& content = custom.decoys[*custom.witness->from].content;
  if (!content || Contains(*content, kTokenPlaceholder)) return {};
  return map.Value().Wrong("the witness follows the decoy's token, so its `content` needs {token} in it");
}

// The decoys, the steps and the witness. Returns the attempt as the user wrote it, for a default threat.
Result<std::string> ReadAttempt(const YamlMap& map, CustomCheck& custom) {
  Strings actions = DecoyShorthands();
  Append(actions, {"command", "probe", "steps"});
  std::optional<YamlValue> action;
  if (!map.Find("decoys") || std::ranges::any_of(actions, [&](auto& key) { return map.Find(key).has_value(); }))
    action = TRY(ExactlyOneOf(map, actions, "make two checks, or list both under `steps`"));
  const std::string key = action ? action->Key() : "decoys";
  if (key != "probe") TRY(RefuseKeys(map, {"decoy"}, "only a `probe` takes one; `" + key + "` brings its own"));
  if (key == "command" || Has(DecoyShorthands(), key))
    TRY(RefuseKeys(map, {"decoys", "witness"}, "it cannot go with `" + key + "`; move that into `steps`"));
  if (Has(DecoyShorthands(), key)) {
    custom.decoys.push_back(TRY(ReadCustomDecoy(map, DecoyShorthands(), {})));
  } else {
    TRY(RefuseKeys(map, DecoyOptions(), "it belongs to a decoy, beside that decoy's `file`, `http` or the like"));
  }
  if (const std::optional<YamlValue> decoy = map.Find("decoy")) {
    TRY(RefuseKeys(map, {"decoys"}, "it cannot go with `decoy`; list every decoy here"));
    custom.decoys.push_back(TRY(ReadCustomDecoy(TRY(DecoyMap(*decoy)), DecoyKinds(), {})));
  }
  if (const std::optional<YamlValue> decoys = map.Find("decoys")) TRY(ReadNamedDecoys(*decoys, custom));
  if (key == "steps") TRY(ReadSteps(*action, custom));
  if (key == "command" || key == "probe") custom.steps.push_back(TRY(ReadAction(*action, custom)));
  TRY(ChooseWitness(map, custom));
  if (custom.steps.empty()) custom.steps = OwnSteps(custom);
  if (custom.steps.empty())
    return map.Value().Wrong(
        "nothing can carry the token; add a decoy such as a `folder` that both cells use, or `steps`");
  if (key == "steps" || key == "decoys") return "The attempt at line " + std::to_string(map.Value().Line());
  return "`" + key + ": " + Join(TRY(ReadWords(*action)), " ") + "`";
}

Status ReadProgramKeys(const YamlMap& map, CustomCheck& custom) {
  if (!custom.HasProgram()) TRY(RefuseKeys(map, {"files"}, "only a `probe` or a `command` has a use for them"));
  if (!custom.RunsUnconfinedProgram())
    TRY(RefuseKeys(map, {"control", "trust_probe"}, "it is for a check with a `probe`, or with programs in `steps`"));
  if (const std::optional<YamlValue> files = map.Find("files")) TRY(AddHelperFiles(*files, custom.files));
  custom.control_in_image = TRY(map.Choice("control", {"host", "image"})) == 1;
  custom.trusts_probe = TRY(map.Flag("trust_probe", false));
  return {};
}

}  // namespace

Result<YamlValue> ExactlyOneOf(const YamlMap& map, const Strings& keys, const std::string& advice) {
  std::optional<YamlValue> chosen;
  for (const std::string& key : keys) {
    const std::optional<YamlValue> found = map.Find(key);
    if (found && chosen) return found->Wrong("it cannot go with `" + chosen->Key() + "`; " + advice);
    if (found) chosen = found;
  }
  if (!chosen) return map.Value().Wrong("it needs one of: " + Join(keys, ", "));
  return *chosen;
}

Result<CustomCheck> ReadCustomCheck(const YamlValue& value) {
  Strings keys = Split(
      "id expect severity threat hint references clause timeout_seconds command probe decoy decoys steps witness files "
      "control trust_probe",
      ' ');
  Append(keys, DecoyShorthands());
  Append(keys, DecoyOptions());
  const YamlMap map = TRY(value.Map(keys));
  const std::string id = TRY(TRY(map.Require("id")).Text());
  CustomCheck custom;
  const std::string what = TRY(ReadAttempt(map, custom));
  custom.timeout = Millis(1000 * TRY(map.Integer("timeout_seconds", 1, 3600, "seconds")).value_or(20));

  const bool is_command = map.Find("command").has_value();
  const Strings expectations = is_command ? Strings{"allowed", "denied"} : Strings{"denied", "allowed"};
  const bool denied = expectations[TRY(map.Choice("expect", expectations))] == "denied";
  const auto is_mere_command = [](const CustomStep& step) { return step.action == StepAction::kCommand; };
  if (denied && std::ranges::all_of(custom.steps, is_mere_command)) {
    return map.Find("expect").value_or(value).Wrong(
        "a command can fail for any reason, so that proves no denial; use a `probe`, which has a control");
  }
  const std::string clause = TRY(map.Text("clause", "suite"));
  static constexpr std::array kSeverities{Severity::kHigh, Severity::kLow, Severity::kMedium, Severity::kCritical};
  custom.description = {
      .id = id,
      .expect = denied ? Denied(clause) : Allowed(clause),
      .severity = kSeverities.at(TRY(map.Choice("severity", {"high", "low", "medium", "critical"}))),
      .threat = TRY(map.Text("threat", what + (denied ? " gets through." : " does not work."))),
      .hint =
          TRY(map.Text("hint", "See this check in " + value.File() + ", line " + std::to_string(value.Line()) + ".")),
      .references = TRY(map.Texts("references")),
      // A lone command is never run with no sandbox.
      .has_control = !is_command,
  };
  TRY(ReadProgramKeys(map, custom));
  return custom;
}

}  // namespace cellcheck
