#include "adapters/wrap/run_line.h"

#include <algorithm>
#include <map>

#include "core/os/path.h"

namespace cellcheck {
namespace {

// The options that take no value, from `docker run --help` (28) and `podman run --help` (4.3 and 5).
bool IsRunSwitch(const std::string& name) {
  static const Strings switches = Split(
      "detach disable-content-trust env-host help http-proxy init interactive no-healthcheck no-hostname no-hosts "
      "oom-kill-disable passwd privileged publish-all quiet read-only read-only-tmpfs replace rm rmi rootfs sig-proxy "
      "tls-verify tty unsetenv-all use-api-socket",
      ' ');
  return Has(switches, name);
}

std::optional<std::string> LongNameOf(char letter) {
  static const std::map<char, std::string> names{
      {'a', "attach"},      {'c', "cpu-shares"}, {'d', "detach"}, {'e', "env"},     {'h', "hostname"},
      {'i', "interactive"}, {'l', "label"},      {'m', "memory"}, {'p', "publish"}, {'P', "publish-all"},
      {'q', "quiet"},       {'t', "tty"},        {'u', "user"},   {'v', "volume"},  {'w', "workdir"}};
  const auto found = names.find(letter);
  return found == names.end() ? std::nullopt : std::optional(found->second);
}

class RunLineParser {
 public:
  explicit RunLineParser(const Strings& words) : words_(words) {}

  Result<RunLine> Parse() {
    TRY(ParseEngine());
    while (next_ < words_.size() && words_[next_].size() > 1 && words_[next_].starts_with('-')) {
      const std::string& word = words_[next_++];
      if (word == "--") break;
      TRY(word.starts_with("--") ? ParseLong(word) : ParseLetters(word));
    }
    if (next_ == words_.size()) return Fail("the `" + line_.product + " run` line names no image");
    line_.image = words_[next_];
    line_.command.assign(words_.begin() + static_cast<ptrdiff_t>(next_) + 1, words_.end());
    return line_;
  }

 private:
  Status ParseEngine() {
    const auto client = std::find_if(words_.begin(), words_.end(), [](const std::string& word) {
      return NameOf(word) == "docker" || NameOf(word) == "podman";
    });
    const auto run = std::find(client, words_.end(), "run");
    if (run == words_.end() || std::find(client, run, "compose") != run) {
      return Fail("expected a `docker run` or `podman run` line, not `" + Printable(ShellJoin(words_)) + "`");
    }
    line_.product = NameOf(*client);
    line_.engine.assign(words_.begin(), *(run - 1) == "container" ? run - 1 : run);
    next_ = static_cast<size_t>(run - words_.begin()) + 1;
    return {};
  }

  Status ParseLong(const std::string& word) {
    const size_t equals = word.find('=');
    std::string name = word.substr(2, equals - 2);
    if (name == "net") name = "network";
    if (equals != std::string::npos) {
      line_.options.push_back({name, word.substr(equals + 1), {word}});
    } else if (IsRunSwitch(name)) {
      line_.options.push_back({name, "true", {word}});
    } else {
      return TakeNextAsValue(name, word);
    }
    return {};
  }

  // As in `-it`, `-m128m`, `-e=A` and `-itv a:b`.
  Status ParseLetters(const std::string& word) {
    for (size_t i = 1; i < word.size(); ++i) {
      const std::string flag{'-', word[i]};
      const std::optional<std::string> name = LongNameOf(word[i]);
      if (!name) return Fail("`" + line_.product + " run` has no option " + Printable(flag));
      const std::string rest = word.substr(i + 1);
      if (IsRunSwitch(*name) && !rest.starts_with('=')) {
        line_.options.push_back({*name, "true", {flag}});
        continue;
      }
      if (rest.empty()) return TakeNextAsValue(*name, flag);
      line_.options.push_back({*name, rest.substr(rest.starts_with('=') ? 1 : 0), {flag + rest}});
      break;
    }
    return {};
  }

  Status TakeNextAsValue(const std::string& name, const std::string& flag) {
    if (next_ == words_.size()) return Fail(Printable(flag) + " needs a value");
    const std::string& value = words_[next_++];
    line_.options.push_back({name, value, {flag, value}});
    return {};
  }

  const Strings& words_;
  size_t next_ = 0;
  RunLine line_;
};

bool MeansOn(const std::string& value) { return !Has({"0", "f", "false"}, Lower(value)); }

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

RunOption JoinMountFields(Strings fields) {
  for (std::string& field : fields) {
    if (field.find_first_of(",\"\n") != std::string::npos) field = "\"" + ReplaceAll(field, "\"", "\"\"") + "\"";
  }
  return MakeRunOption("mount", Join(fields, ","));
}

std::string MountFieldKey(const std::string& field) { return Lower(field.substr(0, field.find('='))); }
bool IsSourceField(const std::string& field) { return Has({"source", "src"}, MountFieldKey(field)); }

RunMount ParseMountFields(const std::string& text) {
  RunMount mount{.type = "volume"};
  for (const std::string& field : SplitMountFields(text)) {
    const std::string key = MountFieldKey(field);
    const std::string value = field.substr(std::min(field.size(), key.size() + 1));
    if (key == "type") mount.type = Lower(value);
    if (IsSourceField(field)) mount.source = value;
    if (key == "target" || key == "dst" || key == "destination") mount.target = value;
    if (key == "readonly" || key == "ro") mount.read_only = MeansOn(value);
  }
  return mount;
}

// `SOURCE:TARGET:OPTIONS`, or for a tmpfs `TARGET:OPTIONS`.
RunMount ParseColonMount(const RunOption& option) {
  Strings parts = Split(option.value, ':');
  if (option.name == "tmpfs" || parts.size() < 2) parts.insert(parts.begin(), "");
  parts.resize(3);
  const bool path = parts[0].starts_with('/') || parts[0].starts_with('.');
  const std::string type = path ? "bind" : option.name;
  return {type, parts[0], parts[1], Has(Split(parts[2], ','), "ro")};
}

}  // namespace

bool RunOption::IsOn() const { return MeansOn(value); }

Strings RunLine::Values(std::string_view name) const {
  Strings values;
  for (const RunOption& option : options) {
    if (option.name == name) values.push_back(option.value);
  }
  return values;
}

std::optional<std::string> RunLine::Value(std::string_view name) const {
  const Strings values = Values(name);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

bool RunLine::IsOn(std::string_view name) const { return MeansOn(Value(name).value_or("false")); }

Strings RunLine::Words() const {
  Strings words = engine;
  words.emplace_back("run");
  for (const RunOption& option : options) Append(words, option.words);
  words.push_back(image);
  Append(words, command);
  return words;
}

Result<RunLine> ParseRunLine(const Strings& words) { return RunLineParser(words).Parse(); }

std::optional<RunMount> MountOf(const RunOption& option) {
  if (option.name == "mount") return ParseMountFields(option.value);
  if (option.name == "volume" || option.name == "tmpfs") return ParseColonMount(option);
  return std::nullopt;
}

RunOption WithSource(const RunOption& mount, const std::string& source) {
  if (mount.name == "volume") return MakeRunOption("volume", source + mount.value.substr(mount.value.find(':')));
  Strings fields = SplitMountFields(mount.value);
  std::replace_if(fields.begin(), fields.end(), IsSourceField, "source=" + source);
  return JoinMountFields(fields);
}

RunOption MakeRunOption(const std::string& name, const std::string& value) {
  return {name, value, {"--" + name, value}};
}

RunOption MakeBindOption(const std::string& source, const std::string& target, bool read_only) {
  Strings fields{"type=bind", "source=" + source, "target=" + target};
  if (read_only) fields.emplace_back("readonly");
  return JoinMountFields(fields);
}

}  // namespace cellcheck
