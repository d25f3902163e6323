#include "suites/custom/suite.h"

#include <algorithm>
#include <set>

#include "core/formats/digest.h"
#include "core/os/files.h"
#include "suites/custom/reading.h"
#include "suites/named/named_suites.h"

namespace cellcheck {
namespace {

// A glob that no id matches, since an empty list of globs would mean every check.
constexpr const char* kNoBuiltInCheck = "-";

Strings SuiteNames() {
  return MapEach(NamedSuites(), [](const auto& named) { return named.first; });
}

Result<Strings> ReadCheckGlobs(const YamlMap& top, std::string_view key, const Checks& built_in) {
  Strings globs;
  for (const YamlValue& item : TRY(top.List(key))) {
    const std::string glob = TRY(item.Text());
    const auto matches = [&](const Check& check) { return IdMatches(glob, check.id); };
    if (std::none_of(built_in.begin(), built_in.end(), matches)) return item.Wrong(NoSuchCheck(built_in, glob));
    globs.push_back(glob);
  }
  return globs;
}

Result<Selection> ReadSuiteChoice(const YamlMap& top, const Checks& built_in) {
  Selection choice;
  if (const std::optional<YamlValue> extends = top.Find("extends")) {
    Strings bases = SuiteNames();
    bases.emplace_back("none");
    const std::string& base = bases[TRY(extends->Choice(bases))];
    if (base == "none" && TRY(top.List("checks")).empty())
      return extends->Wrong("with no `checks`, nothing is left to run");
    if (base == "none") choice.include = {kNoBuiltInCheck};
    if (base != "none") choice = TRY(LoadSuite(base, built_in)).choice;
  }
  if (const std::optional<YamlValue> include = top.Find("include")) {
    choice.include = TRY(ReadCheckGlobs(top, "include", built_in));
    if (choice.include.empty()) return include->Wrong("it is empty; for no built-in check, write `extends: none`");
  }
  Append(choice.exclude, TRY(ReadCheckGlobs(top, "exclude", built_in)));
  choice.brief_only = !TRY(top.Flag("slow_checks", !choice.brief_only));
  return choice;
}

// The built-in groups are closed, so that no later release can take an id that a suite file uses.
Status ClaimCheckId(const YamlValue& value, const std::set<std::string>& built_in_groups,
                    std::map<std::string, int>& lines) {
  const std::string id = TRY(value.Text());
  const Strings parts = Split(id, '.');
  if (parts.size() < 2 || Join(parts, ".") != id ||
      id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.") != std::string::npos) {
    return value.Wrong("`" + id + "` is not an id; write group.name in lower case, as in acme.billing_key");
  }
  if (built_in_groups.contains(parts[0])) {
    return value.Wrong("`" + id + "` collides with the built-in group `" + parts[0] +
                       "`; use a group of your own, as in acme." + parts.back());
  }
  const auto [earlier, fresh] = lines.try_emplace(id, value.Line());
  if (!fresh)
    return value.Wrong("`" + id + "` collides with the check at line " + std::to_string(earlier->second) +
                       "; rename one");
  return {};
}

}  // namespace

Result<Suite> ParseSuite(std::string_view text, const std::string& file_name, const Checks& built_in) {
  const YamlMap top = TRY(TRY(ParseYaml(text, file_name))
                              .Map({"version", "name", "extends", "include", "exclude", "slow_checks", "checks"}));
  TRY(top.CheckVersion(kSuiteVersion));
  // A file never takes a named suite's name, which certificates rely on.
  const std::string name = TRY(top.Text("name", file_name));
  Suite suite{.name = Has(SuiteNames(), name) ? file_name : name, .choice = TRY(ReadSuiteChoice(top, built_in))};
  std::set<std::string> groups;
  for (const Check& check : built_in) groups.insert(check.id.substr(0, check.id.find('.')));
  std::map<std::string, int> lines;
  std::string digested(text);
  for (const YamlValue& item : TRY(top.List("checks"))) {
    const CustomCheck custom = TRY(ReadCustomCheck(item));
    TRY(ClaimCheckId(*item.Find("id"), groups, lines));
    for (const CustomFile& file : custom.files) digested += (file.is_probe ? "" : file.name) + Sha256(*file.bytes);
    if (custom.RunsUnconfinedProgram() && suite.external_check.empty()) suite.external_check = custom.description.id;
    if (custom.control_in_image && suite.image_check.empty()) suite.image_check = custom.description.id;
    suite.checks.push_back(ToCheck(custom));
    const std::string group = Split(custom.description.id, '.')[0];
    if (!suite.choice.include.empty() && !Has(suite.choice.include, group)) suite.choice.include.push_back(group);
  }
  suite.digest = Sha256(digested);
  return suite;
}

Result<Suite> LoadSuite(const std::string& name_or_file, const Checks& built_in) {
  const std::map<std::string, std::string_view> named = NamedSuites();
  if (const auto found = named.find(name_or_file); found != named.end())
    return ParseSuite(found->second, found->first, built_in);
  if (!Exists(name_or_file)) {
    return Fail("`" + name_or_file + "` is neither a suite nor a file; " +
                DidYouMean(name_or_file, SuiteNames(), "the named suites are " + Join(SuiteNames(), ", ")));
  }
  return ParseSuite(TRY(ReadFile(name_or_file, size_t{64} << 20)), name_or_file, built_in);
}

}  // namespace cellcheck
