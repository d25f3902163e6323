#include "reports/causes/remedy.h"

#include <algorithm>

#include "core/os/path.h"

namespace cellcheck {
namespace {

bool IsSettingLike(const Setting& setting, std::string_view name, const std::string& glob) {
  return setting.name == name && GlobMatches(glob, Lower(setting.value));
}

auto SameSettingAs(const Setting& one) {
  return [&one](const Setting& other) { return one.name == other.name && Lower(one.value) == Lower(other.value); };
}

// The inventory has paths with their links resolved.
std::string WithoutVarRun(const std::string& path) {
  const std::string normal = NormalizePath(path);
  return IsWithin(normal, "/var/run") ? normal.substr(std::string_view("/var").size()) : normal;
}

}  // namespace

bool Definition::Holds(std::string_view name, const std::string& glob) const {
  return std::ranges::any_of(settings, [&](const Setting& setting) { return IsSettingLike(setting, name, glob); });
}

Remedy ApplyRemedy(const Situation& situation, const Cause& cause, Definition& definition) {
  if (definition.kind == nullptr) return {};
  Editor editor(situation, cause, definition);
  const FixRows& rows = definition.kind->fixes;
  const auto row = std::ranges::find_if(rows, [&](const FixRow& any) { return any.causes.Match(cause.id); });
  if (row != rows.end()) row->edit(editor);
  return editor.remedy;
}

std::string EditsInWords(const Remedy& remedy, const TargetKind& kind) {
  const auto listed = [&](const Settings& settings) {
    return InWords(MapEach(settings, [&](const Setting& setting) { return "`" + kind.spell(setting) + "`"; }), 6);
  };
  if (remedy.added.empty()) return remedy.removed.empty() ? "" : "remove " + listed(remedy.removed);
  if (remedy.removed.empty()) return "add " + listed(remedy.added);
  const auto has_successor = [&](const Setting& old) {
    return kind.mount_of(old) || std::ranges::count(remedy.added, old.name, &Setting::name) > 0;
  };
  if (!std::ranges::all_of(remedy.removed, has_successor))
    return "add " + listed(remedy.added) + ", and remove " + listed(remedy.removed);
  return "replace " + listed(remedy.removed) + " with " + listed(remedy.added);
}

bool Editor::Has(const IdPatterns& checks) const {
  return std::ranges::any_of(cause.checks, [&](const CheckResult* check) { return checks.Match(check->id); });
}

bool Editor::Remove(std::string_view name, const std::string& glob) {
  return RemoveIf([&](const Setting& setting) { return IsSettingLike(setting, name, glob); });
}

bool Editor::RemoveIf(const std::function<bool(const Setting&)>& unwanted) {
  const size_t before = remedy.removed.size();
  Settings kept;
  for (const Setting& setting : definition.settings) (unwanted(setting) ? remedy.removed : kept).push_back(setting);
  definition.settings = kept;
  return remedy.removed.size() > before;
}

void Editor::Add(const Setting& setting, std::optional<size_t> index) {
  Settings& settings = definition.settings;
  if (std::ranges::any_of(settings, SameSettingAs(setting))) return remedy.present.push_back(setting);
  settings.insert(settings.begin() + static_cast<ptrdiff_t>(index.value_or(settings.size())), setting);
  remedy.added.push_back(setting);
}

void Editor::Set(const std::string& name, const std::string& value) {
  const Setting wanted = definition.kind->make(name, value);
  RemoveIf([&](const Setting& setting) { return setting.name == name && !SameSettingAs(wanted)(setting); });
  Add(wanted);
}

void Editor::Replace(const Setting& old, const Settings& fresh) {
  if (fresh.size() == 1 && SameSettingAs(old)(fresh[0])) return remedy.present.push_back(old);
  const Settings& settings = definition.settings;
  auto index = static_cast<size_t>(std::ranges::find_if(settings, SameSettingAs(old)) - settings.begin());
  RemoveIf(SameSettingAs(old));
  for (const Setting& setting : fresh) Add(setting, std::min(index++, settings.size()));
}

std::optional<Setting> Editor::MountAt(const std::string& target) const {
  std::optional<Setting> last;
  for (const Setting& setting : definition.settings) {
    const std::optional<RunMount> mount = definition.kind->mount_of(setting);
    if (mount && WithoutVarRun(mount->target) == WithoutVarRun(target)) last = setting;
  }
  return last;
}

}  // namespace cellcheck
