#include "core/formats/yaml_tree.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <optional>
#include <sstream>
#include <unordered_map>

#include "core/formats/decode.h"
#include "core/os/text.h"

namespace cellcheck {
namespace {

using YamlKind = YamlNode::Kind;

std::string TooDeep() { return fmt::format("nested more than {} deep", kDeepestYamlNesting); }

// Builds the tree from the parser's events. It throws, as that is the only way to stop the parser.
class YamlTreeBuilder : public YAML::EventHandler {
 public:
  explicit YamlTreeBuilder(std::string_view text) : text_(text) {}

  const std::optional<YamlNode::Child>& Root() const { return root_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // The parser answers a stray comma with empty documents without end.
    if (mark.pos == document_start_.pos) Refuse(mark, "text that belongs to nothing, such as a stray comma or bracket");
    document_start_ = mark;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Close(Begin(mark, "", anchor, YamlKind::kNull));
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    if (tag == "?" && Contains(value, " - ") && !StandsOnItsLine(mark, value)) {
      Refuse(mark, "this value runs on into a `- ` item below; indent the items of a list alike");
    }
    const bool in_list = !open_.empty() && open_.back().node->kind == YamlKind::kList;
    if (tag == "?" && in_list && !StandsOnItsLine(mark, value)) {
      Refuse(mark, "this item runs on into the next line, whose `- ` or comma is missing; to wrap one item, quote it");
    }
    Partial scalar = Begin(mark, tag, anchor, YamlKind::kText);
    scalar.node->quoted = tag != "?";
    scalar.node->text = value;
    total_.text += value.size();
    Close(scalar);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) Refuse(mark, "an alias inside its own anchor");
    total_.values += found->second.size.values;
    total_.text += found->second.size.text;
    Attach(mark, found->second.node, found->second.height);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back(Begin(mark, tag, anchor, YamlKind::kList));
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back(Begin(mark, tag, anchor, YamlKind::kMap));
  }
  void OnSequenceEnd() override { CloseInnermost(); }
  void OnMapEnd() override { CloseInnermost(); }

 private:
  using NodePointer = std::shared_ptr<const YamlNode>;
  struct Size {
    size_t values = 0;
    size_t text = 0;
  };
  struct Anchored {
    NodePointer node;
    Size size;
    size_t height = 0;
  };
  struct Partial {
    std::shared_ptr<YamlNode> node;
    YAML::Mark mark;
    YAML::anchor_t anchor = 0;
    Size before;
    size_t height = 0;
    // For a map: the key that waits for its value, the keys so far, and what `<<` brings in.
    std::optional<YamlNode::Child> entry;
    std::unordered_map<std::string, int> key_lines;
    std::vector<NodePointer> merged;
  };

  [[noreturn]] static void Refuse(const YAML::Mark& mark, const std::string& what) {
    throw YAML::ParserException(mark, what);
  }

  bool StandsOnItsLine(const YAML::Mark& mark, const std::string& value) const {
    const std::string_view rest = text_.substr(std::min<size_t>(mark.pos, text_.size()));
    const size_t start = rest.find(value);
    return start != std::string_view::npos && !Contains(rest.substr(0, start), "\n");
  }

  Partial Begin(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor, YamlKind kind) {
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) {
      Refuse(mark, fmt::format("`{}` is read as a YAML tag, and tags are not supported; put the value in quotes", tag));
    }
    if (open_.size() > kDeepestYamlNesting) Refuse(mark, TooDeep());
    Partial partial{.node = std::make_shared<YamlNode>(), .mark = mark, .anchor = anchor, .before = total_};
    partial.node->kind = kind;
    ++total_.values;
    return partial;
  }

  void CloseInnermost() {
    Partial partial = std::move(open_.back());
    open_.pop_back();
    for (const NodePointer& map : partial.merged) {
      for (const YamlNode::Child& entry : map->children) {
        if (partial.key_lines.emplace(entry.key, entry.line).second) partial.node->children.push_back(entry);
      }
    }
    Close(partial);
  }

  void Close(const Partial& partial) {
    const Size size{total_.values - partial.before.values, total_.text - partial.before.text};
    if (partial.anchor != 0) anchors_[partial.anchor] = {partial.node, size, partial.height};
    Attach(partial.mark, partial.node, partial.height);
  }

  void Attach(const YAML::Mark& mark, const NodePointer& node, size_t height) {
    if (total_.values > kMostYamlValues || total_.text > kMostYamlText) {
      Refuse(mark, fmt::format("more than {} values or {} MiB of text, with every alias written out", kMostYamlValues,
                               kMostYamlText >> 20));
    }
    if (open_.size() + height > kDeepestYamlNesting) Refuse(mark, TooDeep());
    const YamlNode::Child child{.line = mark.line + 1, .node = node};
    if (open_.empty()) return AttachRoot(child);
    Partial& parent = open_.back();
    parent.height = std::max(parent.height, height + 1);
    if (parent.node->kind == YamlKind::kList) return parent.node->children.push_back(child);
    if (!parent.entry) return AttachKey(parent, mark, *node);
    if (parent.entry->key == "<<") {
      AttachMerged(parent, mark, node);
    } else {
      parent.node->children.push_back({parent.entry->key, parent.entry->line, node});
    }
    parent.entry.reset();
  }

  // Empty documents, as after a closing `---`, say nothing.
  void AttachRoot(const YamlNode::Child& root) {
    if (root.node->kind == YamlKind::kNull) return;
    if (root_) Refuse(document_start_, "a second document starts here; keep one document in a file");
    root_ = root;
  }

  static void AttachKey(Partial& map, const YAML::Mark& mark, const YamlNode& key) {
    if (key.kind != YamlKind::kText) Refuse(mark, "a key must be a word; put a value with `[`, `{` or `:` in quotes");
    const auto [first, fresh] = map.key_lines.emplace(key.text, mark.line + 1);
    if (!fresh)
      Refuse(mark, fmt::format("the key `{}` is repeated (first on line {}); keep one", key.text, first->second));
    map.entry = {.key = key.text, .line = mark.line + 1};
  }

  static void AttachMerged(Partial& map, const YAML::Mark& mark, const NodePointer& value) {
    const bool several = value->kind == YamlKind::kList;
    for (const NodePointer& merged : several ? MapEach(value->children, &YamlNode::Child::node) : std::vector{value}) {
      if (merged->kind != YamlKind::kMap) Refuse(mark, "`<<` takes a map or a list of maps");
      map.merged.push_back(merged);
    }
  }

  std::string_view text_;
  YAML::Mark document_start_ = YAML::Mark::null_mark();
  Size total_;
  std::vector<Partial> open_;
  std::unordered_map<YAML::anchor_t, Anchored> anchors_;
  std::optional<YamlNode::Child> root_;
};

bool LooksLikeJson(std::string_view text) { return Trim(text).starts_with('{') || Trim(text).starts_with('['); }

// What yaml-cpp would misread without a word, or read through to the end before it complains.
Status ScreenYamlLines(std::string_view text, const std::string& file_name) {
  constexpr int kHopelessBrackets = 1000;
  const bool json = LooksLikeJson(text);
  int brackets = 0;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const std::string_view content = Trim(line);
    if (content.empty() || content.starts_with('#')) continue;
    if (!json && line[line.find_first_not_of(' ')] == '\t') {
      return FailAtLine(file_name, number, "a tab in the indentation; YAML is indented with spaces");
    }
    if (content.starts_with("\u00a0") || Contains(content, ":\u00a0") || content.starts_with("-\u00a0")) {
      return FailAtLine(file_name, number, "a no-break space (U+00A0), as web pages have; use plain spaces");
    }
    if (line.starts_with("```"))
      return FailAtLine(file_name, number, "a Markdown fence; remove the lines of backticks");
    if (content.starts_with("// ")) return FailAtLine(file_name, number, "a `//` comment; comments start with #");
    for (const char letter : content) {
      if (letter == '[' || letter == '{') ++brackets;
      if ((letter == ']' || letter == '}') && brackets > 0) --brackets;
      if (brackets > kHopelessBrackets) return FailAtLine(file_name, number, TooDeep());
    }
  }
  return {};
}

// JSON writes a character past U+FFFF as two escapes, where YAML has one.
std::string JoinSurrogateEscapes(std::string_view json) {
  const auto half = [&](size_t at, int64_t first) {
    const bool escape = at + 6 <= json.size() && json.substr(at, 2) == "\\u";
    const int64_t bits = (escape ? ParseInteger(json.substr(at + 2, 4), 16).value_or(0) : 0) - first;
    return bits >= 0 && bits < 0x400 ? bits : -1;
  };
  std::string joined;
  for (size_t at = 0; at < json.size();) {
    const bool pair = json[at] == '\\' && half(at, 0xd800) >= 0 && half(at + 6, 0xdc00) >= 0;
    const size_t length = pair ? 12 : json[at] == '\\' ? 2 : 1;
    if (pair) joined += fmt::format("\\U{:08x}", 0x10000 + (half(at, 0xd800) << 10) + half(at + 6, 0xdc00));
    if (!pair) joined += json.substr(at, length);
    at += length;
  }
  return joined;
}

std::string ExplainYamlError(const std::string& message) {
  namespace known = YAML::ErrorMsg;
  if (message.starts_with(known::UNKNOWN_ANCHOR) || message == known::ALIAS_NOT_FOUND ||
      message == known::CHAR_IN_ALIAS) {
    return "a value that starts with `*` is an alias, and no anchor has this name; put a wildcard in quotes";
  }
  if (message == known::EOF_IN_SCALAR || message == known::DOC_IN_SCALAR) return "a quote above is never closed";
  if (message == known::END_OF_SEQ_FLOW) return "a `[` is not closed, or its items need commas or quotes";
  if (message == known::END_OF_MAP_FLOW) return "a `{` is not closed, or its entries need commas or quotes";
  if (message == known::END_OF_MAP || message == known::END_OF_SEQ || message == known::MAP_VALUE ||
      message == known::BLOCK_ENTRY) {
    return message + "; check the indentation, and that the line above reads `key: value`";
  }
  return message;
}

}  // namespace

Failure FailAtLine(const std::string& file_name, int line, std::string_view what) {
  return Fail(fmt::format("{}:{}: {}", file_name, line, what));
}

Result<YamlNode::Child> ParseYamlTree(std::string_view bytes, const std::string& file_name) {
  if (bytes.size() > kLargestYamlFile) {
    return FailAtLine(file_name, 1, fmt::format("the file is larger than {} MiB", kLargestYamlFile >> 20));
  }
  std::string text = TRY(DecodeText(bytes, file_name));
  TRY(ScreenYamlLines(text, file_name));
  if (LooksLikeJson(text)) text = JoinSurrogateEscapes(text);
  if (!text.ends_with('\n')) text += '\n';
  const auto last_line = static_cast<int>(std::count(text.begin(), text.end(), '\n'));
  // yaml-cpp lets an unclosed quote swallow the rest of a file that ends in a newline.
  text += '#';

  YamlTreeBuilder builder(text);
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    const int line = error.mark.is_null() ? last_line : std::min(error.mark.line + 1, last_line);
    return FailAtLine(file_name, line, ExplainYamlError(error.msg));
  }
  if (!builder.Root()) return FailAtLine(file_name, 1, "the file is empty");
  return *builder.Root();
}

}  // namespace cellcheck
