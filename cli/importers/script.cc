// Finding the `docker run` line in a shell script, without running any of it.
#include <fmt/core.h>
#include <unistd.h>
#include <wordexp.h>

#include <cctype>

#include "cli/importers/sources.h"
#include "core/os/files.h"

namespace cellcheck {
namespace {

Result<Strings> ExpandShellWords(std::string line) {
  const std::string here = TRY(CurrentFolder());
  for (const char* spelling : {"$(pwd)", "`pwd`"}) line = ReplaceAll(line, spelling, "${PWD}");
  line = ReplaceAll(ReplaceAll(line, "$(id -u)", std::to_string(getuid())), "$(id -g)", std::to_string(getgid()));
  for (const char* arguments : {"\"$@\"", "$@"}) line = ReplaceAll(line, arguments, "");
  setenv("PWD", here.c_str(), 1);
  wordexp_t expansion{};
  const int fault = wordexp(line.c_str(), &expansion, WRDE_NOCMD | WRDE_UNDEF);
  if (fault != 0) {
    const char* what = fault == WRDE_CMDSUB   ? "runs another command"
                       : fault == WRDE_BADVAL ? "uses a variable that is not set"
                                              : "is more than one simple command";
    return Fail(fmt::format("`{}` {}; let your shell expand it: cellcheck init -- docker run ...", Trim(line), what));
  }
  Strings words(expansion.we_wordv, expansion.we_wordv + expansion.we_wordc);
  wordfree(&expansion);
  return words;
}

// The line with a `_` for each character that is quoted or commented out. Inside `$(`, quoting starts afresh.
std::string UnquotedPartsOf(const std::string& line) {
  std::string bare = line;
  std::string open;
  for (size_t i = 0; i < line.size(); ++i) {
    const char inside = open.empty() ? '(' : open.back();
    const char now = line[i];
    if (inside != '(') bare[i] = '_';
    if (inside == '(' && now == '#' && (i == 0 || line[i - 1] == ' ')) return bare.substr(0, i);
    if (inside != '\'' && now == '\\' && i + 1 < line.size()) {
      bare[++i] = '_';
    } else if (!open.empty() && now == (inside == '(' ? ')' : inside)) {
      open.pop_back();
    } else if (inside == '(' ? now == '"' || now == '\'' || now == '('
                             : inside == '"' && now == '(' && line[i - 1] == '$') {
      open.push_back(now);
      bare[i] = now;
    }
  }
  return bare;
}

// From the engine's name to the end of its simple command.
std::optional<std::string> RunCommandIn(const std::string& line) {
  const std::string bare = UnquotedPartsOf(line);
  const size_t run = bare.find(" run ");
  if (run == std::string::npos) return std::nullopt;
  const size_t command = bare.find_last_of("|;&(", run) + 1;
  const std::string before_run = bare.substr(0, run);
  const size_t start = std::min(before_run.find("docker", command), before_run.find("podman", command));
  if (start == std::string::npos) return std::nullopt;
  size_t end = run;
  for (int depth = 0; end < bare.size(); ++end) {
    depth += bare[end] == '(' ? 1 : bare[end] == ')' ? -1 : 0;
    if (depth < 0 || (depth == 0 && std::string_view("<>|;&").find(bare[end]) != std::string_view::npos)) break;
  }
  // As in 2>&1.
  if (end < bare.size() && bare[end - 2] == ' ' && std::isdigit(static_cast<unsigned char>(bare[end - 1])) != 0) --end;
  return line.substr(start, end - start);
}

// NAME=WORD, where the word needs no command.
void LearnVariable(std::string_view line) {
  for (const std::string_view keyword : {"export ", "readonly ", "local "}) {
    if (line.starts_with(keyword)) line.remove_prefix(keyword.size());
  }
  const size_t equals = line.find('=');
  if (equals == std::string_view::npos || Contains(line.substr(0, equals), " ")) return;
  const Result<Strings> value = ExpandShellWords(std::string(line.substr(equals + 1)));
  if (value && value->size() == 1) setenv(std::string(line.substr(0, equals)).c_str(), value->front().c_str(), 1);
}

}  // namespace

Result<Strings> FindRunLine(const std::string& script) {
  for (const std::string& line : Split(ReplaceAll(script, "\\\n", ""), '\n')) {
    if (const std::optional<std::string> command = RunCommandIn(line)) return ExpandShellWords(*command);
    LearnVariable(Trim(line));
  }
  return Fail("there is no `docker run` or `podman run` line in it");
}

}  // namespace cellcheck
