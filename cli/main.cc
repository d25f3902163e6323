#include <fcntl.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>

#include "adapters/helpers.h"
#include "cli/subcommand.h"
#include "core/model/report.h"
#include "core/model/version.h"
#include "core/net/socket.h"
#include "core/os/files.h"
#include "fixtures/stage/network.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

constexpr const char* kOverview = R"(Examples:
  cellcheck run                                    test the built-in reference cell
  cellcheck run -c contract.yaml --junit out.xml -- ./my-sandbox {cmd}
  cellcheck run -c contract.yaml --backend gvisor
  cellcheck explain net.metadata

Exit status: 0 all held, 1 a leak or an overblocked check, 2 bad input, 3 inconclusive.
`cellcheck SUBCOMMAND --help` has each one's options and examples.)";

// A closed stdio slot would be taken by the next file that we open. Read-only, so that writes to it still fail.
void OccupyStdio() {
  for (int fd = 0; fd < 3; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

// A mutant is an unsafe sandbox on purpose. Only a sealed stage has both this address and this resolver.
Result<int> RunMutantInStage(const Strings& arguments) {
  const bool has_address = std::ranges::count(TRY(LinkAddresses()), IpAddress::Parse(kStageAddress4)) > 0;
  if (!has_address || !Contains(ReadSmallFile("/etc/resolv.conf").value_or(""), kResolverAddress))
    return Fail("a mutant runs only inside a sealed stage; use `cellcheck selftest`");
  return RunMutantHelper(arguments);
}

void DeclareFlag(CLI::App& app, const Flag& flag) {
  CLI::Option* option = nullptr;
  if (bool* const* on = std::get_if<bool*>(&flag.target)) {
    option = app.add_flag(flag.names, **on, flag.help);
  } else if (int64_t* const* number = std::get_if<int64_t*>(&flag.target)) {
    option = app.add_option(flag.names, **number, flag.help);
  } else if (std::string* const* text = std::get_if<std::string*>(&flag.target)) {
    // An unset shell variable must not quietly turn a flag off.
    option = app.add_option(flag.names, **text, flag.help)->check([](const std::string& value) {
      return std::string(value.empty() ? "the value is empty" : "");
    });
  } else if (auto* const* optional = std::get_if<std::optional<std::string>*>(&flag.target)) {
    const auto take = [text = *optional](const CLI::results_t& values) { return *text = Join(values, ""), true; };
    option = app.add_option(flag.names, take, flag.help)->expected(0, 1);
  } else {
    Strings* list = std::get<Strings*>(flag.target);
    option = app.add_option(flag.names, flag.help)->take_all()->each([list](const std::string& value) {
      list->push_back(value);
    });
    if (!flag.names.starts_with('-')) option->expected(1, -1)->allow_extra_args();
  }
  option->type_name(flag.value_name)->required(flag.required);
}

void DeclareSubcommand(CLI::App& app, const Usage& usage) {
  CLI::App* parser = app.add_subcommand(usage.name, usage.summary);
  for (const Flag& flag : usage.flags) DeclareFlag(*parser, flag);
  Strings footer;
  if (usage.trailing != nullptr) footer.push_back("After the options: -- " + usage.trailing_name + "\n");
  if (!usage.examples.empty()) footer.push_back("Examples:\n  " + Join(usage.examples, "\n  "));
  parser->footer(Join(footer, "\n"));
}

// What the user probably meant by a word that we do not know.
std::string SuggestWord(const std::vector<Usage>& usages, const Strings& words) {
  const auto usage = std::ranges::find(usages, words[0], &Usage::name);
  if (usage == usages.end()) return DidYouMean(words[0], MapEach(usages, &Usage::name));
  Strings known;
  for (const Flag& flag : usage->flags) Append(known, Split(flag.names, ','));
  for (const std::string& word : words) {
    const std::string name = word.substr(0, word.find('='));
    if (!name.starts_with("--") || Has(known, name)) continue;
    if (const std::optional<std::string> closest = Closest(name, known)) return "did you mean " + *closest + "?";
  }
  return usage->trailing != nullptr ? usage->trailing_name + " goes after `--`" : "";
}

Result<int> Dispatch(Strings words) {
  const auto dashes = std::find(words.begin(), words.end(), "--");
  const bool has_dashes = dashes != words.end();
  const Strings trailing(has_dashes ? dashes + 1 : dashes, words.end());
  words.erase(dashes, words.end());

  CLI::App app("Does this Linux sandbox enforce this contract?", "cellcheck");
  app.set_version_flag("--version", std::string("cellcheck ") + kVersion);
  app.require_subcommand(0, 1);
  const std::vector<std::unique_ptr<Subcommand>> subcommands = AllSubcommands();
  const std::vector<Usage> usages = MapEach(subcommands, &Subcommand::Describe);
  // Declaring them all would be a tenth of the time that `exec` takes to start a cell.
  const auto named = [&](const Usage& usage) { return !words.empty() && usage.name == words[0]; };
  const bool one_is_named = std::any_of(usages.begin(), usages.end(), named);
  for (const Usage& usage : usages) {
    if (!one_is_named || named(usage)) DeclareSubcommand(app, usage);
  }
  app.footer(kOverview);
  try {
    app.parse(Strings(words.rbegin(), words.rend()));
  } catch (const CLI::CallForVersion& version) {
    TRY(Print(std::string(version.what()) + "\n"));
    return kExitOk;
  } catch (const CLI::CallForHelp&) {
    TRY(Print(app.help()));
    return kExitOk;
  } catch (const CLI::ExtrasError& error) {
    const std::string advice = SuggestWord(usages, words);
    return Fail(error.what() + (advice.empty() ? "" : "; " + advice));
  } catch (const CLI::Error& error) {
    return Fail(std::string(error.what()) + "; see --help");
  }
  for (size_t i = 0; i < usages.size(); ++i) {
    if (!named(usages[i])) continue;
    if (has_dashes && usages[i].trailing == nullptr) return Fail(usages[i].name + " takes no command after `--`");
    if (has_dashes && trailing.empty()) return Fail("nothing follows `--`; give " + usages[i].trailing_name);
    if (has_dashes) *usages[i].trailing = trailing;
    return subcommands[i]->Run();
  }
  return Fail("a subcommand is needed, such as `cellcheck run`; see --help");
}

}  // namespace
}  // namespace cellcheck

int main(int argc, char** argv) try {
  const cellcheck::Strings words(argv + 1, argv + argc);
  cellcheck::OccupyStdio();
  (void)signal(SIGPIPE, SIG_IGN);
  // An inherited "ignore" would make the kernel reap our children before we have read their status.
  (void)signal(SIGCHLD, SIG_DFL);
  if (words.size() > 1 && words[0] == "internal")
    return cellcheck::RunHelper(words[1], {words.begin() + 2, words.end()}, cellcheck::RunMutantInStage);
  const cellcheck::Result<int> status = cellcheck::Dispatch(words);
  if (!status) cellcheck::Warn(status.error().message);
  return status.value_or(cellcheck::kExitBadInput);
} catch (const std::exception& error) {
  // Such as a thread or memory that the machine cannot give.
  (void)fprintf(stderr, "cellcheck: %s\n", error.what());
  return cellcheck::kExitInconclusive;
}
