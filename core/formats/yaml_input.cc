#include "core/formats/yaml_input.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/os/files.h"

namespace cellcheck {
namespace {

std::string Excerpt(std::string_view text) {
  constexpr size_t kLongest = 80;
  return "`" + Printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "...`" : "`");
}

std::string SuggestKey(const std::string& key, const Strings& keys, const Strings& elsewhere) {
  for (const std::string& name : elsewhere) {
    const size_t dot = name.rfind('.');
    if (name == key && dot == std::string::npos) return "it belongs at the top level; check the indentation";
    if (dot != std::string::npos && (name == key || name.substr(dot + 1) == key)) {
      return fmt::format("write `{}` indented under `{}:`", name.substr(dot + 1), name.substr(0, dot));
    }
  }
  if (Contains(key, ":")) return "put a space after the colon";
  std::optional<std::string> closest = Closest(key, keys);
  for (const std::string& known : keys) {
    if (!closest && key.size() > 2 && (Contains(known, key) || Contains(key, known))) closest = known;
  }
  return closest ? "did you mean `" + *closest + "`?" : "the keys here are " + Join(keys, ", ");
}

// "1_000", "+5" and "128.0" have one reading. "1,000", "1.000" and "010" have two.
std::optional<int64_t> UnambiguousInteger(std::string text) {
  if (text.ends_with(".0")) text.resize(text.size() - 2);
  if (text.starts_with('+')) text.erase(0, 1);
  if (text.size() > 1 && text[0] == '0') return std::nullopt;
  std::erase(text, '_');
  return ParseInteger(text);
}

std::string NumberAdvice(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  if (digits == 0) return "";
  if (digits > 1 && text[0] == '0') return "a leading zero may mean octal, so leave it out";
  if (digits == text.size()) return "it is too large";
  if (text.find_first_not_of("0123456789.,' ") == std::string_view::npos) return "write no fraction or separator";
  return "write digits alone, as a unit or suffix is ambiguous";
}

}  // namespace

YamlValue::YamlValue(const YamlNode::Child& root, const std::string& file_name)
    : node_(root.node), file_(std::make_shared<const std::string>(file_name)), line_(root.line) {}

YamlValue YamlValue::At(const YamlNode::Child& child) const {
  YamlValue value = *this;
  value.node_ = child.node;
  value.line_ = child.line;
  value.key_ = child.key;
  if (IsMap()) value.name_ += (name_.empty() ? "" : ".") + child.key;
  return value;
}

YamlValue YamlValue::AsRoot() const {
  YamlValue root = *this;
  root.name_.clear();
  return root;
}

Failure YamlValue::Wrong(std::string_view what) const {
  return FailAtLine(*file_, line_, name_.empty() ? std::string(what) : fmt::format("{}: {}", name_, what));
}

Failure YamlValue::Expected(std::string_view what, std::string_view advice) const {
  if (IsNull()) return Wrong(fmt::format("expected {}, found no value; give one, or remove it", what));
  const std::string found = IsText() ? Excerpt(node_->text) : IsList() ? "a list" : "a map";
  return Wrong(fmt::format("expected {}, found {}{}{}", what, found, advice.empty() ? "" : "; ", advice));
}

Result<std::string> YamlValue::AnyText() const {
  if (!IsText()) return Expected("text", "put a value with `: `, `[` or `{` in quotes");
  return node_->text;
}

Result<std::string> YamlValue::Text() const {
  std::string text = TRY(AnyText());
  if (Trim(text).empty()) return Wrong("the text is empty; give a value, or remove it");
  for (const char* quote : {"\u201c", "\u2018", "\u201e"}) {
    if (text.starts_with(quote)) return Wrong(Excerpt(text) + " is in typographic quotes; use plain ones");
  }
  return text;
}

Result<bool> YamlValue::Flag() const {
  const std::string word = Lower(Trim(node_->text));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return Expected("true or false");
}

Result<int64_t> YamlValue::Integer(int64_t least, int64_t most, std::string_view unit) const {
  const std::string what = unit.empty() ? "a whole number" : fmt::format("a whole number of {}", unit);
  const std::optional<int64_t> number = UnambiguousInteger(std::string(Trim(node_->text)));
  if (!number) return Expected(what, NumberAdvice(Trim(node_->text)));
  if (*number < least || *number > most) return Expected(fmt::format("{} from {} to {}", what, least, most));
  return *number;
}

Result<size_t> YamlValue::Choice(const Strings& words) const {
  const std::string word = Lower(Trim(node_->text));
  const auto found = std::find(words.begin(), words.end(), word);
  if (IsText() && found != words.end()) return static_cast<size_t>(found - words.begin());
  return Expected((words.size() > 1 ? "one of " : "") + Join(words, ", "), IsText() ? DidYouMean(word, words) : "");
}

Result<std::vector<YamlValue>> YamlValue::List() const {
  if (!IsList() && !IsNull()) return Expected("a list", "write [a, b], or one `- item` a line");
  return MapEach(node_->children, [&](const YamlNode::Child& child) { return At(child); });
}

Result<Strings> YamlValue::Texts() const {
  Strings texts;
  for (const YamlValue& item : TRY(List())) texts.push_back(TRY(item.Text()));
  return texts;
}

Result<std::vector<YamlValue>> YamlValue::Entries() const {
  if (!IsMap() && !IsNull()) return Expected("a map", "write `key: value`, with a space after the colon");
  return MapEach(node_->children, [&](const YamlNode::Child& child) { return At(child); });
}

Result<YamlMap> YamlValue::Map(const Strings& keys, const Strings& elsewhere) const {
  if (!IsMap() && !IsNull()) return Expected("a map", "write `key: value` with the keys " + Join(keys, ", "));
  for (const YamlNode::Child& child : node_->children) {
    if (Has(keys, child.key)) continue;
    return FailAtLine(*file_, child.line,
                      fmt::format("unknown key {}{}; {}", Excerpt(child.key), name_.empty() ? "" : " in " + name_,
                                  SuggestKey(child.key, keys, elsewhere)));
  }
  return YamlMap(*this);
}

std::optional<YamlValue> YamlValue::Find(std::string_view key) const {
  if (!IsMap()) return std::nullopt;
  for (const YamlNode::Child& child : node_->children) {
    if (child.key == key) return At(child);
  }
  return std::nullopt;
}

Result<YamlValue> YamlMap::Require(std::string_view key) const {
  if (std::optional<YamlValue> value = Find(key)) return std::move(*value);
  return value_.Wrong(fmt::format("the key `{}` is missing", key));
}

Result<std::string> YamlMap::Text(std::string_view key, const std::string& otherwise) const {
  const std::optional<YamlValue> value = Find(key);
  return value ? value->Text() : otherwise;
}

Result<bool> YamlMap::Flag(std::string_view key, bool otherwise) const {
  const std::optional<YamlValue> value = Find(key);
  return value ? value->Flag() : otherwise;
}

Result<std::optional<int64_t>> YamlMap::Integer(std::string_view key, int64_t least, int64_t most,
                                                std::string_view unit) const {
  std::optional<int64_t> number;
  if (const std::optional<YamlValue> value = Find(key)) number = TRY(value->Integer(least, most, unit));
  return number;
}

Result<size_t> YamlMap::Choice(std::string_view key, const Strings& words) const {
  const std::optional<YamlValue> value = Find(key);
  return value ? value->Choice(words) : 0;
}

Result<std::vector<YamlValue>> YamlMap::List(std::string_view key) const {
  const std::optional<YamlValue> value = Find(key);
  return value ? value->List() : std::vector<YamlValue>();
}

Result<Strings> YamlMap::Texts(std::string_view key) const {
  const std::optional<YamlValue> value = Find(key);
  return value ? value->Texts() : Strings();
}

Status YamlMap::CheckVersion(int supported) const {
  const std::optional<YamlValue> value = Find("version");
  if (!value) return {};
  const int64_t version = TRY(value->Integer(1, INT32_MAX));
  if (version == supported) return {};
  return value->Wrong(fmt::format("this cellcheck reads version {}, not {}; upgrade it", supported, version));
}

Result<YamlValue> ParseYaml(std::string_view bytes, const std::string& file_name) {
  return YamlValue(TRY(ParseYamlTree(bytes, file_name)), file_name);
}

Result<YamlValue> ReadYaml(const std::string& path) { return ParseYaml(TRY(ReadFile(path, kLargestYamlFile)), path); }

}  // namespace cellcheck
