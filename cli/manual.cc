// The man page and the shell completions, made from the same Usage data as --help.
#include <fmt/core.h>

#include <map>

#include "adapters/registry.h"
#include "cli/subcommand_table.h"
#include "core/model/report.h"
#include "core/model/version.h"
#include "reports/views/formats.h"

namespace cellcheck {
namespace {

using Usages = std::vector<Usage>;

bool IsOption(const Flag& flag) { return flag.names.starts_with('-'); }

std::string Roff(const std::string& text) {
  return "\\&" + ReplaceEach(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"~", "\\(ti"}});
}

std::string ManSection(const Usage& usage) {
  std::string synopsis = "cellcheck " + usage.name + (usage.flags.empty() ? "" : " [OPTION]...");
  std::string options;
  for (const Flag& flag : usage.flags) {
    if (!IsOption(flag))
      synopsis += " " + flag.value_name + (std::holds_alternative<Strings*>(flag.target) ? "..." : "");
    options += fmt::format(".TP\n\\fB{}\\fR\\fI{}\\fR\n{}{}\n",
                           IsOption(flag) ? Roff(ReplaceAll(flag.names, ",", ", ") + " ") : "", Roff(flag.value_name),
                           Roff(flag.help), flag.required ? " (required)" : "");
  }
  if (usage.trailing != nullptr) synopsis += " [-- " + usage.trailing_name + "...]";
  std::string examples;
  for (const std::string& example : usage.examples) examples += ".IP $ 2\n" + Roff(example) + "\n";
  return fmt::format(".SS \"{}\"\n{}.\n{}{}", Roff(synopsis), Roff(usage.summary), options, examples);
}

std::string ManPage(const Usages& usages) {
  std::string page = fmt::format(R"(.TH CELLCHECK 1 "" "cellcheck {}"
.ad l
.nh
.SH NAME
cellcheck \- test whether a Linux sandbox enforces a contract
.SH SYNOPSIS
.B cellcheck
.I SUBCOMMAND
.RI [ OPTION ]...
.SH DESCRIPTION
cellcheck plants harmless decoys, runs probes inside a sandbox, watches from outside,
and reports what was allowed and what was denied.
.SH SUBCOMMANDS
)",
                                 kVersion);
  for (const Usage& usage : usages) page += ManSection(usage);
  return page + R"(.SH "EXIT STATUS"
.IP 0
Everything held.
.IP 1
A leak, an overblocked check or a gate failure; or a rejected certificate.
.IP 2
A bad command line or input file.
.IP 3
Something was inconclusive, or nothing was judged.
.SH ENVIRONMENT
.TP
.B NO_COLOR
Turns colour off.
.SH "SEE ALSO"
The manual in share/doc/cellcheck, and the JSON Schemas in share/cellcheck/schemas, below the installation prefix.
)";
}

// Empty where a file name is the best guess.
std::string ValuesOfFlag(const Flag& flag) {
  if (flag.names == "--backend") return Join(BackendNames(), " ");
  return flag.names == "--format" ? Join(ReportFormatNames(), " ") : "";
}

std::string BashCompletions(const Usages& usages) {
  std::string values;
  std::string options;
  for (const Usage& usage : usages) {
    Strings words{"--help"};
    for (const Flag& flag : usage.flags) {
      if (IsOption(flag)) Append(words, Split(flag.names, ','));
      if (!ValuesOfFlag(flag).empty())
        values += fmt::format("    {}:{}:*) words='{}' ;;\n", usage.name, flag.names, ValuesOfFlag(flag));
    }
    options += fmt::format("    {}:*:-*) words='{}' ;;\n", usage.name, Join(words, " "));
  }
  return fmt::format(R"(_cellcheck() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} words=
  case ${{COMP_WORDS[1]}}:${{COMP_WORDS[COMP_CWORD - 1]}}:$current in
{}{}  esac
  ((COMP_CWORD > 1)) || words='{} --help --version'
  [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " != *' -- '* ]] || words=
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _cellcheck cellcheck
)",
                     values, options, Join(MapEach(usages, &Usage::name), " "));
}

std::string ZshSpecification(const std::string& name, const Flag& flag) {
  const std::string action = ValuesOfFlag(flag).empty() ? "_files" : "(" + ValuesOfFlag(flag) + ")";
  return ShellQuote(fmt::format("{}{}[{}]{}", std::holds_alternative<Strings*>(flag.target) ? "*" : "", name,
                                ReplaceAll(flag.help, "]", "\\]"), flag.value_name.empty() ? "" : ":value:" + action));
}

std::string ZshCompletions(const Usages& usages) {
  std::string names;
  std::string cases;
  for (const Usage& usage : usages) {
    names += "  " + ShellQuote(usage.name + ":" + usage.summary) + "\n";
    cases += "  " + usage.name + ") _arguments -S";
    for (const Flag& flag : usage.flags) {
      if (!IsOption(flag)) continue;
      for (const std::string& name : Split(flag.names, ',')) cases += " \\\n    " + ZshSpecification(name, flag);
    }
    cases += " \\\n    '*:file:_files' ;;\n";
  }
  return fmt::format(R"(#compdef cellcheck
local -a subcommands=(
{})
if ((CURRENT == 2)); then
  _describe subcommand subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     names, cases);
}

std::string FishCompletions(const Usages& usages) {
  std::string script;
  for (const Usage& usage : usages) {
    script += fmt::format("complete -c cellcheck -n __fish_use_subcommand -f -a {} -d {}\n", usage.name,
                          ShellQuote(usage.summary));
    for (const Flag& flag : usage.flags) {
      if (!IsOption(flag)) continue;
      script += fmt::format("complete -c cellcheck -n '__fish_seen_subcommand_from {}'", usage.name);
      for (const std::string& name : Split(flag.names, ','))
        script += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      if (!flag.value_name.empty())
        script += ValuesOfFlag(flag).empty() ? " -r" : " -x -a " + ShellQuote(ValuesOfFlag(flag));
      script += " -d " + ShellQuote(flag.help) + "\n";
    }
  }
  return script;
}

class ManualSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    return {
        .name = "manual",
        .summary = "Print the man page, or the completions for a shell",
        .flags = {{"kind", "KIND", "man (the default), bash, zsh or fish", &kind_}},
        .examples = {"cellcheck manual | man -l -", "source <(cellcheck manual bash)"},
    };
  }

  Result<int> Run() override {
    const std::map<std::string, std::string (*)(const Usages&)> writers{
        {"man", ManPage}, {"bash", BashCompletions}, {"zsh", ZshCompletions}, {"fish", FishCompletions}};
    if (!writers.contains(kind_)) return Fail("`" + kind_ + "` is not one of man, bash, zsh and fish");
    TRY(Print(writers.at(kind_)(MapEach(AllSubcommands(), &Subcommand::Describe))));
    return kExitOk;
  }

 private:
  std::string kind_ = "man";
};

}  // namespace

std::unique_ptr<Subcommand> MakeManualSubcommand() { return std::make_unique<ManualSubcommand>(); }

}  // namespace cellcheck
