#include "adapters/compose/compose_line.h"

#include <algorithm>
#include <map>

#include "core/os/path.h"
#include "core/os/process.h"

namespace cellcheck {
namespace {

struct ComposeFlags {
  // The long names of those that take no value, and of those that take one.
  Strings switches;
  Strings valued;
  std::map<char, std::string> letters;
};

// `docker-compose` takes these too.
ComposeFlags DockerClientFlags() {
  return {Split("debug tls tlsverify", ' '),
          Split("config context host log-level tlscacert tlscert tlskey", ' '),
          {{'c', "context"}, {'D', "debug"}, {'H', "host"}, {'l', "log-level"}}};
}

ComposeFlags ComposeProjectFlags() {
  ComposeFlags flags = DockerClientFlags();
  Append(flags.switches, Split("all-resources compatibility dry-run no-ansi verbose", ' '));
  Append(flags.valued, Split("ansi env-file file parallel profile progress project-directory project-name", ' '));
  flags.letters.insert({{'f', "file"}, {'p', "project-name"}});
  return flags;
}

ComposeFlags ComposeRunFlags() {
  return {Split("build detach dry-run interactive no-deps no-tty no-TTY quiet quiet-build quiet-pull remove-orphans rm "
                "service-ports tty use-aliases",
                ' '),
          Split("cap-add cap-drop entrypoint env env-from-file label name publish pull user volume workdir", ' '),
          {{'d', "detach"},
           {'e', "env"},
           {'i', "interactive"},
           {'l', "label"},
           {'p', "publish"},
           {'P', "service-ports"},
           {'q', "quiet"},
           {'t', "tty"},
           {'T', "no-tty"},
           {'u', "user"},
           {'v', "volume"},
           {'w', "workdir"}}};
}

// Takes options from `next` on, up to the first word that is none.
Result<std::vector<RunOption>> TakeComposeOptions(const Strings& words, size_t& next, const ComposeFlags& flags) {
  std::vector<RunOption> options;
  // What follows a switch in a word such as `-it`.
  std::string letters;
  while (!letters.empty() || (next < words.size() && words[next].size() > 1 && words[next].starts_with('-'))) {
    const std::string word = letters.empty() ? words[next++] : "-" + std::exchange(letters, "");
    if (word == "--") break;
    const bool is_long = word.starts_with("--");
    const std::string flag = word.substr(0, is_long ? word.find('=') : 2);
    const std::string rest = word.substr(flag.size());
    const auto letter = flags.letters.find(word[1]);
    const std::string name = is_long ? flag.substr(2) : letter == flags.letters.end() ? "" : letter->second;
    if (!Has(flags.switches, name) && !Has(flags.valued, name)) {
      return Fail("cellcheck does not know the option " + Printable(flag) + " at this place in a Compose line");
    }
    if (rest.starts_with('=')) {
      options.push_back({name, rest.substr(1), {word}});
    } else if (Has(flags.switches, name)) {
      options.push_back({name, "true", {flag}});
      letters = rest;
    } else if (!rest.empty()) {
      options.push_back({name, rest, {word}});
    } else if (next < words.size()) {
      options.push_back({name, words[next], {flag, words[next]}});
      ++next;
    } else {
      return Fail(flag + " needs a value");
    }
  }
  return options;
}

size_t IndexOfEngineProgram(const Strings& words) {
  const auto is_program = [](const std::string& word) {
    return Has({"docker", "docker-compose", "podman", "podman-compose"}, NameOf(word));
  };
  return static_cast<size_t>(std::ranges::find_if(words, is_program) - words.begin());
}

}  // namespace

Strings ComposeLine::Program(const Strings& engine_client) const {
  Strings words = engine_client;
  if (standalone.empty()) {
    words.emplace_back("compose");
  } else {
    words.at(IndexOfEngineProgram(words)) = standalone;
  }
  return words;
}

Strings ComposeLine::Values(const std::string& name) const { return RunLine{.options = options}.Values(name); }

bool IsComposeLine(const Strings& words) {
  size_t next = IndexOfEngineProgram(words);
  if (next == words.size()) return false;
  if (words[next++].ends_with("-compose")) return true;
  return TakeComposeOptions(words, next, DockerClientFlags()) && next < words.size() && words[next] == "compose";
}

Result<ComposeLine> ParseComposeLine(const Strings& words) {
  if (!IsComposeLine(words)) return Fail("expected a `docker compose run` line");
  size_t next = IndexOfEngineProgram(words);
  ComposeLine line{.client = Strings(words.begin(), words.begin() + static_cast<ptrdiff_t>(next))};
  const std::string& program = words[next++];
  if (NameOf(program).starts_with("podman")) {
    return Fail(
        "Compose is tested on Docker only; write the line as `docker compose run`, or give a `podman run` line");
  }
  if (NameOf(program) == "docker-compose") line.standalone = program;
  line.client.push_back(line.standalone.empty() ? program : "docker");
  std::vector<RunOption> options;
  if (line.standalone.empty()) {
    options = TRY(TakeComposeOptions(words, next, DockerClientFlags()));
    ++next;
  }
  for (const RunOption& option : TRY(TakeComposeOptions(words, next, ComposeProjectFlags()))) options.push_back(option);
  const ComposeFlags of_client = DockerClientFlags();
  for (const RunOption& option : options) {
    if (Has(of_client.switches, option.name) || Has(of_client.valued, option.name)) {
      Append(line.client, option.words);
    } else {
      line.options.push_back(option);
    }
  }
  if (next == words.size() || words[next++] != "run") {
    return Fail("a Compose line must be `docker compose run SERVICE`, also for a service that you start with `up`");
  }
  line.run_options = TRY(TakeComposeOptions(words, next, ComposeRunFlags()));
  if (next == words.size()) return Fail("the `docker compose run` line names no service");
  line.service = words[next];
  if (Has(line.Values("file"), "-")) return Fail("Compose cannot read its file from stdin for each cell; name a file");
  return line;
}

Result<ComposeLine> LineForInstalledCompose(const Strings& files, const std::string& service) {
  ComposeLine line{.client = {"docker"}, .service = service};
  for (const std::string& file : files) line.options.push_back(MakeRunOption("file", file));
  if (Output({.argv = {"docker", "compose", "version"}})) return line;
  if (!FindProgram("docker-compose")) {
    return Fail("Compose is needed to read this, and neither `docker compose` nor `docker-compose` is installed");
  }
  line.standalone = "docker-compose";
  return line;
}

}  // namespace cellcheck
