#include "adapters/wrap/run_line.h"

#include <map>

#include "core/os/path.h"

namespace cellcheck {
namespace {

// The options that take no value, from the manuals of Docker 29 and of Podman 4.3 and 5.8. Podman takes its global
// options after the verb too.
bool IsRunSwitch(const std::string& name) {
  static const Strings switches = Split(
      "detach disable-content-trust env-host help http-proxy init interactive no-healthcheck no-hostname no-hosts "
      "oom-kill-disable passwd privileged publish-all quiet read-only read-only-tmpfs replace rm rmi rootfs sig-proxy "
      "tls-verify tty unsetenv-all use-api-socket "
      "debug noout remote syslog tls tlsverify trace transient-store version",
      ' ');
  return Has(switches, name);
}

using OptionLetters = std::map<char, std::string>;

const OptionLetters& RunLetters() {
  static const OptionLetters names{{'a', "attach"},   {'c', "cpu-shares"},  {'d', "detach"}, {'e', "env"},
                                   {'h', "hostname"}, {'i', "interactive"}, {'l', "label"},  {'m', "memory"},
                                   {'p', "publish"},  {'P', "publish-all"}, {'q', "quiet"},  {'t', "tty"},
                                   {'u', "user"},     {'v', "volume"},      {'w', "workdir"}};
  return names;
}

OptionLetters GlobalLetters(const std::string& product) {
  return {{'c', product == "docker" ? "context" : "connection"},
          {'D', "debug"},
          {'H', "host"},
          {'l', "log-level"},
          {'r', "remote"},
          {'v', "version"}};
}

class OptionParser {
 public:
  // `command` is for messages, as in "docker run".
  OptionParser(Strings words, OptionLetters letters, std::string command)
      : words_(std::move(words)), letters_(std::move(letters)), command_(std::move(command)) {}

  // Up to the first word that is no option.
  Result<std::vector<RunOption>> Parse() {
    while (next_ < words_.size() && words_[next_].size() > 1 && words_[next_].starts_with('-')) {
      const std::string& word = words_[next_++];
      if (word == "--") break;
      TRY(word.starts_with("--") ? ParseLong(word) : ParseLetters(word));
    }
    return options_;
  }

  Strings Rest() const { return {words_.begin() + static_cast<ptrdiff_t>(next_), words_.end()}; }

 private:
  Status ParseLong(const std::string& word) {
    const size_t equals = word.find('=');
    std::string name = word.substr(2, equals - 2);
    if (name == "net" || name == "net-alias") name.replace(0, 3, "network");
    if (equals != std::string::npos) {
      options_.push_back({name, word.substr(equals + 1), {word}});
    } else if (IsRunSwitch(name)) {
      options_.push_back({name, "true", {word}});
    } else {
      return TakeNextAsValue(name, word);
    }
    return {};
  }

  // As in `-it`, `-m128m`, `-e=A` and `-itv a:b`.
  Status ParseLetters(const std::string& word) {
    for (size_t i = 1; i < word.size(); ++i) {
      const std::string flag{'-', word[i]};
      if (!letters_.contains(word[i])) return Fail("`" + command_ + "` has no option " + Printable(flag));
      const std::string& name = letters_.at(word[i]);
      const std::string rest = word.substr(i + 1);
      if (IsRunSwitch(name) && !rest.starts_with('=')) {
        options_.push_back({name, "true", {flag}});
        continue;
      }
      if (rest.empty()) return TakeNextAsValue(name, flag);
      options_.push_back({name, rest.substr(rest.starts_with('=') ? 1 : 0), {flag + rest}});
      break;
    }
    return {};
  }

  Status TakeNextAsValue(const std::string& name, const std::string& flag) {
    if (next_ == words_.size()) return Fail(Printable(flag) + " needs a value");
    const std::string& value = words_[next_++];
    options_.push_back({name, value, {flag, value}});
    return {};
  }

  Strings words_;
  OptionLetters letters_;
  std::string command_;
  size_t next_ = 0;
  std::vector<RunOption> options_;
};

bool NamesAnEngine(const std::string& word) { return NameOf(word) == "docker" || NameOf(word) == "podman"; }

}  // namespace

bool RunOption::IsOn() const { return !Has({"0", "f", "false"}, Lower(value)); }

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

bool RunLine::IsOn(std::string_view name) const { return RunOption{.value = Value(name).value_or("false")}.IsOn(); }

Strings RunLine::Words(const char* verb) const {
  Strings words = engine;
  words.emplace_back(verb);
  for (const RunOption& option : options) Append(words, option.words);
  words.push_back(image);
  Append(words, command);
  return words;
}

Strings EngineClient::Words() const {
  Strings words = prefix;
  words.push_back(program);
  for (const RunOption& option : options) Append(words, option.words);
  return words;
}

std::optional<EngineClient> ParseEngineClient(const Strings& words) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    // As in `sudo -u podman podman` and `env DOCKER_CONFIG=/etc/docker docker`.
    const bool names_account = word != words.begin() && Has({"-u", "--user", "-g", "--group"}, *(word - 1));
    if (!NamesAnEngine(*word) || names_account || Contains(*word, "=")) continue;
    EngineClient client{.prefix = {words.begin(), word}, .program = *word, .product = NameOf(*word)};
    OptionParser parser({word + 1, words.end()}, GlobalLetters(client.product), client.product);
    Result<std::vector<RunOption>> options = parser.Parse();
    if (!options) continue;
    client.options = std::move(*options);
    client.rest = parser.Rest();
    if (!client.rest.empty() && NamesAnEngine(client.rest[0])) continue;
    if (!client.rest.empty() && client.rest[0] == "container") client.rest.erase(client.rest.begin());
    return client;
  }
  return std::nullopt;
}

Result<RunLine> ParseRunLine(const Strings& words, const char* verb) {
  const std::optional<EngineClient> client = ParseEngineClient(words);
  if (!client || client->rest.empty() || client->rest[0] != verb)
    return Fail("expected a `docker run` or `podman run` line, not `" + Printable(ShellJoin(words)) + "`");
  const std::string command = client->product + " " + verb;
  OptionParser parser({client->rest.begin() + 1, client->rest.end()}, RunLetters(), command);
  RunLine line{.engine = client->Words(), .product = client->product};
  line.options = TRY(parser.Parse());
  const Strings rest = parser.Rest();
  if (rest.empty()) return Fail("the `" + command + "` line names no image");
  line.image = rest[0];
  line.command.assign(rest.begin() + 1, rest.end());
  return line;
}

RunOption MakeRunOption(const std::string& name, const std::string& value) {
  return {name, value, {"--" + name, value}};
}

RunOption MakeRunSwitch(const std::string& name) { return {name, "true", {"--" + name}}; }

}  // namespace cellcheck
