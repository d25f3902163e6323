// The change to a user's own sandbox that ends one cause. A kind of target is a table of such changes: the reports
// print them as fixes, and `harden` applies them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/wrap/run_line.h"
#include "reports/causes/causes.h"
#include "reports/causes/situation.h"

namespace cellcheck {

// An option of a command line, or a field of a file. Its `words` are as the target spells it.
using Setting = RunOption;
using Settings = std::vector<Setting>;

class Editor;

struct FixRow {
  // Ids of causes.
  IdPatterns causes;
  void (*edit)(Editor& editor);
};
using FixRows = std::vector<FixRow>;

struct TargetKind {
  // The first row that matches counts.
  FixRows fixes;
  // This and the rest are null for a kind whose rows only give advice.
  Setting (*make)(const std::string& name, const std::string& value);
  // For a sentence. It leaves out the value of a variable.
  std::string (*spell)(const Setting& setting);
  // For pasting.
  std::string (*snippet)(const Settings& settings);
  std::optional<RunMount> (*mount_of)(const Setting& setting);
  Setting (*make_bind)(const RunMount& mount);
};

// The user's sandbox, as its settings.
struct Definition {
  // Null where the fixes are plain words.
  const TargetKind* kind = nullptr;
  Settings settings;
  // The settings were inferred from the report, so there may be more.
  bool guessed = false;
  // What the settings call cellcheck's seccomp profile.
  std::string profile = "seccomp.json";
  // Who runs the job if the contract names nobody, or the caller. Empty if that is not known.
  std::string user;
  // Of Docker's client, whose spelling of one option depends on it.
  int64_t client_version = 0;

  bool IsEditable() const { return kind != nullptr && kind->make != nullptr; }
  bool Holds(std::string_view name, const std::string& glob = "*") const;
};

// From the report alone: the line in it, or else what the inventory shows.
Definition DefinitionOf(const Situation& situation);

struct Remedy {
  Settings removed;
  Settings added;
  // What would have been added, were it not there already.
  Settings present;
  // What the user has to do besides, or instead. No full stop.
  std::string advice;
  // Why no setting ends it. No full stop.
  std::string obstacle;
  bool needs_profile = false;

  bool Edits() const { return !removed.empty() || !added.empty(); }
};

// Changes the definition. The remedy is empty if its kind has nothing to say about this cause.
Remedy ApplyRemedy(const Situation& situation, const Cause& cause, Definition& definition);

// "remove `--pid host`", or nothing if it makes no edit.
std::string EditsInWords(const Remedy& remedy, const TargetKind& kind);

// What a row of fixes works with.
class Editor {
 public:
  Editor(const Situation& seen, const Cause& ended, Definition& edited)
      : situation(seen), contract(seen.contract), cause(ended), definition(edited) {}

  bool Holds(std::string_view name, const std::string& glob = "*") const { return definition.Holds(name, glob); }
  // Whether the cause has such a check.
  bool Has(const IdPatterns& checks) const;

  // Each says whether it removed any. The glob is matched against the value in lower case.
  bool Remove(std::string_view name, const std::string& glob = "*");
  bool RemoveIf(const std::function<bool(const Setting&)>& unwanted);
  // At the end, unless an index is given.
  void Add(const Setting& setting, std::optional<size_t> index = {});
  void Add(const std::string& name, const std::string& value = "true") { Add(definition.kind->make(name, value)); }
  // In the place of any other value.
  void Set(const std::string& name, const std::string& value = "true");
  void Replace(const Setting& old, const Settings& fresh);

  // The setting that mounts something at this path of the cell.
  std::optional<Setting> MountAt(const std::string& target) const;
  RunMount MountIn(const Setting& setting) const { return definition.kind->mount_of(setting).value_or(RunMount{}); }

  void Advise(std::string advice) { remedy.advice = std::move(advice); }
  void Cannot(std::string obstacle, std::string advice = "") {
    remedy.obstacle = std::move(obstacle);
    remedy.advice = std::move(advice);
  }

  const Situation& situation;
  const Contract& contract;
  const Cause& cause;
  Definition& definition;
  Remedy remedy;
};

}  // namespace cellcheck
