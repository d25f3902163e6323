#include "cli/importers/shell_reader.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

constexpr int kDeepestExpansion = 32;
constexpr size_t kLongestShellValue = 65536;
constexpr std::string_view kShellNameLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

std::string UnknownText(const std::string& what) { return kUnknownStart + what + kUnknownEnd; }

struct ShellVariable {
  // A variable that is no array has one.
  Strings items;
  Strings conditional;
};
using ShellVariables = std::map<std::string, ShellVariable>;

// The words that one word of the script expands to.
class ShellFields {
 public:
  void AddText(std::string_view text) {
    if (!std::exchange(open_, true)) fields_.emplace_back();
    fields_.back() += text;
  }
  void AddItems(const Strings& items, bool quoted) {
    for (const std::string& item : items) {
      if (&item != &items.front()) open_ = false;
      if (quoted) AddText(item);
      for (const char sign : quoted ? "" : item) {
        const bool is_blank = sign == ' ' || sign == '\t' || sign == '\n';
        if (is_blank) open_ = false;
        if (!is_blank) AddText({&sign, 1});
      }
    }
  }
  const Strings& Fields() const { return fields_; }

 private:
  Strings fields_;
  bool open_ = false;
};

class ShellReader {
 public:
  // `later` are the values at the script's end, for a function that is written above its variables.
  ShellReader(std::string_view text, std::string path, std::string folder, ShellVariables later)
      : text_(text), path_(std::move(path)), folder_(std::move(folder)), later_(std::move(later)) {}

  // Up to `end`, or with '\0' to the text's end. Returns what the last command prints.
  Result<std::string> ReadList(char end) {
    std::string printed;
    Strings words;
    int open_parentheses = 0;
    const auto finish = [&] {
      if (!words.empty()) printed = Perform(std::exchange(words, {}));
      used_conditional_.clear();
    };
    while (SkipBlanks()) {
      const char next = text_[at_];
      if (next == end && open_parentheses == 0) break;
      if (TRY(ReadRedirection())) continue;
      if (Contains(";&|()\n", {&next, 1})) {
        finish();
        open_parentheses = std::max(0, open_parentheses + (next == '(') - (next == ')'));
        after_test_ = Take("&&") || Take("||");
        if (!after_test_) ++at_;
        if (next == '\n') SkipHereDocuments();
      } else if (!MayAssign(words) || !TRY(ReadAssignment(end))) {
        const Strings fields = TRY(ReadWord(end, true));
        if (!words.empty() || fields.size() != 1 || !TakeKeyword(fields[0])) Append(words, fields);
      }
    }
    finish();
    if (end != '\0' && !Take({&end, 1})) return Fail(std::string("a closing ") + end + " is missing");
    return printed;
  }

  const std::vector<ShellCommand>& Commands() const { return commands_; }
  const ShellVariables& Variables() const { return variables_; }

 private:
  bool Take(std::string_view sign) {
    const bool found = text_.substr(at_).starts_with(sign);
    if (found) at_ += sign.size();
    return found;
  }

  std::string TakeWhile(std::string_view letters) {
    const size_t start = std::exchange(at_, std::min(text_.find_first_not_of(letters, at_), text_.size()));
    return std::string(text_.substr(start, at_ - start));
  }

  void SkipLine() { at_ = std::min(text_.find('\n', at_), text_.size()); }

  // And comments. False at the text's end.
  bool SkipBlanks() {
    while (!TakeWhile(" \t").empty() || Take("\\\n")) {
    }
    if (Take("#")) SkipLine();
    return at_ < text_.size();
  }

  void SkipHereDocuments() {
    for (const std::string& last : std::exchange(here_documents_, {})) {
      for (bool done = false; !done && at_ < text_.size(); Take("\n")) {
        const size_t start = at_;
        SkipLine();
        done = Trim(text_.substr(start, at_ - start)) == last;
      }
    }
  }

  Result<bool> ReadRedirection() {
    const size_t start = at_;
    TakeWhile("0123456789");
    const std::string sign = Take("&>") ? ">" + TakeWhile(">") : TakeWhile("<>");
    if (sign.empty()) at_ = start;
    if (sign.empty()) return false;
    TakeWhile("&|-");
    SkipBlanks();
    const Strings target = TRY(ReadWord('\0', false));
    if (sign == "<<") here_documents_.push_back(Join(target, ""));
    return true;
  }

  bool TakeKeyword(const std::string& word) {
    if (Has({"if", "while", "until", "for", "case"}, word)) ++open_conditions_;
    if (Has({"fi", "done", "esac"}, word)) open_conditions_ = std::max(0, open_conditions_ - 1);
    return Has({"if", "while", "until", "then", "else", "elif", "do", "fi", "done", "esac", "!", "{", "}", "exec"},
               word);
  }

  static bool MayAssign(const Strings& words) {
    return words.empty() || Has({"declare", "export", "local", "readonly", "typeset"}, words[0]);
  }

  Result<bool> ReadAssignment(char end) {
    const size_t start = at_;
    const std::string name = TakeWhile(kShellNameLetters);
    const bool appends = Take("+=");
    if (name.empty() || (!appends && !Take("="))) {
      at_ = start;
      return false;
    }
    later_.erase(name);
    ShellVariable value = appends ? variables_[name] : ShellVariable();
    if (Take("(")) {
      while (SkipBlanks() && !Take(")")) {
        const size_t before = at_;
        Append(value.items, TRY(ReadWord('\0', true)));
        if (at_ == before) ++at_;
      }
    } else {
      value.items.resize(std::max<size_t>(1, value.items.size()));
      value.items[0] += Join(TRY(ReadWord(end, false)), " ");
    }
    Append(value.conditional, std::exchange(used_conditional_, {}));
    if (open_conditions_ > 0 || after_test_) value.conditional.push_back(name);
    Assign(name, value);
    return true;
  }

  void Assign(const std::string& name, ShellVariable value) {
    if (Join(value.items, " ").size() > kLongestShellValue) value.items = {UnknownText("$" + name)};
    std::sort(value.conditional.begin(), value.conditional.end());
    value.conditional.erase(std::unique(value.conditional.begin(), value.conditional.end()), value.conditional.end());
    variables_[name] = std::move(value);
  }

  Result<Strings> ReadWord(char end, bool splits) {
    ShellFields fields;
    if (text_.substr(at_).starts_with("~/") && Take("~")) fields.AddText(GetVariable("HOME").value_or("~"));
    TRY(ReadParts(fields, std::string(" \t\n;&|()<>") + end, false, !splits));
    return fields.Fields();
  }

  Status ReadParts(ShellFields& fields, const std::string& ends, bool in_quotes, bool keeps_blanks) {
    while (at_ < text_.size() && !Contains(ends, text_.substr(at_, 1))) {
      if (Take("\\\n")) continue;
      const char next = text_[at_++];
      if (next == '\\' && at_ < text_.size() && (!in_quotes || Contains("$`\"\\", text_.substr(at_, 1)))) {
        fields.AddText(text_.substr(at_++, 1));
      } else if (next == '\'' && !in_quotes) {
        const size_t close = text_.find('\'', at_);
        if (close == std::string_view::npos) return Fail("a closing ' is missing");
        fields.AddText(text_.substr(at_, close - at_));
        at_ = close + 1;
      } else if (next == '"') {
        if (text_.substr(at_).starts_with('"')) fields.AddText("");
        TRY(ReadParts(fields, "\"", true, true));
        if (!Take("\"")) return Fail("a closing \" is missing");
      } else if (next == '$' || next == '`') {
        if (++depth_ > kDeepestExpansion) return Fail("its expansions are nested too deeply");
        TRY(ReadExpansion(fields, next, in_quotes, keeps_blanks));
        --depth_;
      } else {
        fields.AddText({&next, 1});
      }
    }
    return {};
  }

  Status ReadExpansion(ShellFields& fields, char sign, bool in_quotes, bool keeps_blanks) {
    if (sign == '`' || Take("(")) {
      const std::string folder = folder_;
      const Strings conditional = used_conditional_;
      const bool after_test = after_test_;
      fields.AddItems({TRY(ReadList(sign == '`' ? '`' : ')'))}, keeps_blanks);
      folder_ = folder;
      used_conditional_ = conditional;
      after_test_ = after_test;
      return {};
    }
    const bool braced = Take("{");
    std::string name = TakeWhile(kShellNameLetters);
    if (name.empty() && at_ < text_.size() && Contains("@*#?$!-", text_.substr(at_, 1))) name = text_[at_++];
    if (name.empty() && !braced) {
      if (in_quotes || !text_.substr(at_).starts_with('\'')) fields.AddText("$");
      return {};
    }
    std::optional<Strings> value = Lookup(name);
    const bool all = braced && Take("[@]");
    if (value && braced && Take("[*]")) value = Strings{Join(*value, " ")};
    if (value && !all) value->resize(1);
    if (braced) Take("[0]");
    if (braced && !Take("}")) return ReadModified(fields, name, value, in_quotes, keeps_blanks);
    fields.AddItems(value.value_or(Strings{UnknownText("$" + name)}), keeps_blanks);
    return {};
  }

  // The rest of `${NAME:-WORD}` and its like.
  Status ReadModified(ShellFields& fields, const std::string& name, const std::optional<Strings>& value, bool in_quotes,
                      bool keeps_blanks) {
    const bool is_set = (Take(":") ? !Join(value.value_or(Strings()), "").empty() : value.has_value());
    const std::string sign =
        at_ < text_.size() && Contains("-=+?%", text_.substr(at_, 1)) ? std::string(1, text_[at_++]) : "";
    ShellFields word;
    // Outside quotes, the word is split at its own blanks too.
    do {
      ShellFields part;
      TRY(ReadParts(part, keeps_blanks ? "}" : "} ", in_quotes, keeps_blanks));
      word.AddItems(part.Fields(), true);
      if (!keeps_blanks) word.AddItems({" "}, false);
    } while (Take(" "));
    if (!Take("}")) return Fail("a closing } is missing");
    if (sign == "+" && !variables_.contains(name) && !later_.contains(name)) used_conditional_.push_back(name);
    if (sign == "=" && !is_set) Assign(name, {{Join(word.Fields(), " ")}, {}});
    if (sign == "+" ? is_set : !is_set && (sign == "-" || sign == "=")) {
      fields.AddItems(word.Fields(), true);
    } else if (sign == "%" && is_set && word.Fields() == Strings{"/*"}) {
      fields.AddItems({ParentOf(Join(value.value_or(Strings()), ""))}, keeps_blanks);
    } else if (sign != "+") {
      const bool is_plain = is_set && value && Has({"-", "=", "?"}, sign);
      fields.AddItems(is_plain ? *value : Strings{UnknownText("$" + name)}, keeps_blanks);
    }
    return {};
  }

  std::optional<Strings> Lookup(const std::string& name) {
    if (name == "PWD") return Strings{folder_};
    for (const ShellVariables* known : {&variables_, &later_}) {
      const auto found = known->find(name);
      if (found == known->end()) continue;
      Append(used_conditional_, found->second.conditional);
      return found->second.items;
    }
    if ((name == "0" || name == "BASH_SOURCE") && !path_.empty()) return Strings{path_};
    if (name == "UID" || name == "EUID") return Strings{std::to_string(getuid())};
    const std::optional<std::string> callers = LooksLikeSecretName(name) ? std::nullopt : GetVariable(name.c_str());
    return callers ? std::optional(Strings{*callers}) : std::nullopt;
  }

  // Returns what it prints, for the few programs that scripts find their folder and user with.
  std::string Perform(const Strings& words) {
    commands_.push_back({words, folder_, used_conditional_});
    const std::string& program = words[0];
    const std::string& last = words.back();
    std::string place = last.starts_with(kUnknownStart) ? last : NormalizePath(JoinPath(folder_, last));
    if (program == "cd" || program == "pushd") folder_ = place;
    if (program == "for" && words.size() > 1) Assign(words[1], {{UnknownText("$" + words[1])}, {}});
    for (size_t i = 1; program == "read" && i < words.size(); ++i)
      Assign(words[i], {{UnknownText("$" + words[i])}, {}});
    // The others are how a Makefile says it.
    if (Has({"pwd", "PWD", "CURDIR"}, program) || words == Strings{"shell", "pwd"}) return folder_;
    if (words == Strings{"id", "-u"} || words == Strings{"id", "-g"})
      return std::to_string(last == "-u" ? getuid() : getgid());
    if (program == "dirname" && !last.starts_with(kUnknownStart)) return ParentOf(place);
    if (program == "realpath" || program == "readlink") return place;
    if (words.size() > 1 && (program == "which" || (program == "command" && words[1] == "-v"))) return last;
    return UnknownText("$(" + (program.find_first_of(" \t\n\x01") == std::string::npos ? program : "") + ")");
  }

  std::string_view text_;
  size_t at_ = 0;
  std::string path_;
  std::string folder_;
  ShellVariables later_;
  ShellVariables variables_;
  std::vector<ShellCommand> commands_;
  // Of the command that is being read.
  Strings used_conditional_;
  // The last line of each that begins after this line.
  Strings here_documents_;
  int open_conditions_ = 0;
  bool after_test_ = false;
  int depth_ = 0;
};

}  // namespace

Result<std::vector<ShellCommand>> ReadShellCommands(std::string_view script, const std::string& path) {
  const std::string here = TRY(CurrentFolder());
  const std::string whole_path = path.empty() ? "" : JoinPath(here, path);
  ShellReader first(script, whole_path, here, {});
  TRY(first.ReadList('\0'));
  ShellReader second(script, whole_path, here, first.Variables());
  TRY(second.ReadList('\0'));
  return second.Commands();
}

}  // namespace cellcheck
