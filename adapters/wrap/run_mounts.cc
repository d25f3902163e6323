// The values of `--volume`, `--mount` and `--tmpfs`, as Docker and Podman read them.
#include <algorithm>

#include "adapters/wrap/run_line.h"

namespace cellcheck {
namespace {

// The value of `--mount` is one line of CSV.
Strings SplitMountFields(const std::string& text) {
  Strings fields(1);
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (quoted && text.compare(i, 2, "\"\"") == 0) {
      fields.back() += text[i++];
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (text[i] == ',' && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += text[i];
    }
  }
  return fields;
}

std::string MountFieldKey(const std::string& field) { return Lower(Trim(field.substr(0, field.find('=')))); }
bool IsSourceField(const std::string& field) { return Has({"source", "src"}, MountFieldKey(field)); }

RunMount ParseMountFields(const std::string& text) {
  RunMount mount{.type = "volume"};
  for (const std::string& field : SplitMountFields(text)) {
    const std::string key = MountFieldKey(field);
    const RunOption setting{.value = Contains(field, "=") ? field.substr(field.find('=') + 1) : ""};
    if (key == "type") mount.type = Lower(setting.value);
    if (IsSourceField(field)) mount.source = setting.value;
    if (Has({"target", "dst", "dest", "destination"}, key)) mount.target = setting.value;
    if (key == "readonly" || key == "ro") mount.read_only = setting.IsOn();
    if (key == "rw" || key == "readwrite") mount.read_only = !setting.IsOn();
  }
  // Podman takes the target for a bind mount's missing source, and a pattern's own paths for its missing target.
  if (mount.type == "bind" && mount.source.empty()) mount.source = mount.target;
  if (mount.type == "glob" && mount.target.empty()) mount.target = mount.source;
  return mount;
}

// `SOURCE:TARGET:OPTIONS`, or for a tmpfs `TARGET:OPTIONS`.
RunMount ParseColonMount(const RunOption& option) {
  Strings parts = Split(option.value, ':');
  if (option.name == "tmpfs" || parts.size() < 2) parts.insert(parts.begin(), "");
  parts.resize(3);
  const bool path = parts[0].starts_with('/') || parts[0].starts_with('.');
  const Strings settings = Split(parts[2], ',');
  const bool discards_writes = Has(settings, "O") && !Contains(parts[2], "upperdir=");
  return {path ? "bind" : option.name, parts[0], parts[1], Has(settings, "ro") || discards_writes};
}

}  // namespace

std::optional<RunMount> MountOf(const RunOption& option) {
  if (option.name == "mount") return ParseMountFields(option.value);
  if (option.name == "volume" || option.name == "tmpfs") return ParseColonMount(option);
  return std::nullopt;
}

std::vector<RunMount> MountsOf(const RunLine& line) {
  std::vector<RunMount> mounts;
  for (const RunOption& option : line.options) {
    if (const std::optional<RunMount> mount = MountOf(option)) mounts.push_back(*mount);
  }
  return mounts;
}

RunOption WithSource(const RunOption& mount, const std::string& source) {
  if (mount.name == "volume") return MakeRunOption("volume", source + mount.value.substr(mount.value.find(':')));
  Strings fields = SplitMountFields(mount.value);
  if (std::none_of(fields.begin(), fields.end(), IsSourceField)) fields.emplace_back("source");
  std::replace_if(fields.begin(), fields.end(), IsSourceField, "source=" + source);
  return MakeMountOption(fields);
}

RunOption WithoutRelabelling(const RunOption& mount) {
  const auto relabels = [](const std::string& field) {
    return Has({"z", "u", "relabel", "chown"}, MountFieldKey(field));
  };
  if (mount.name == "mount") {
    Strings fields = SplitMountFields(mount.value);
    return std::erase_if(fields, relabels) == 0 ? mount : MakeMountOption(fields);
  }
  const Strings parts = Split(mount.value, ':');
  Strings settings = parts.size() == 3 ? Split(parts[2], ',') : Strings();
  if (std::erase_if(settings, relabels) == 0) return mount;
  return MakeRunOption(mount.name, parts[0] + ":" + parts[1] + (settings.empty() ? "" : ":" + Join(settings, ",")));
}

RunOption MakeMountOption(Strings fields) {
  for (std::string& field : fields) {
    if (field.find_first_of(",\"\n") != std::string::npos) field = "\"" + ReplaceAll(field, "\"", "\"\"") + "\"";
  }
  return MakeRunOption("mount", Join(fields, ","));
}

RunOption MakeBindOption(const std::string& source, const std::string& target, bool read_only) {
  Strings fields{"type=bind", "source=" + source, "target=" + target};
  if (read_only) fields.emplace_back("readonly");
  return MakeMountOption(fields);
}

}  // namespace cellcheck
