// Reading suite files.
#include "core/contract/contract_file.h"
#include "suites/custom/suite.h"
#include "suites/engine/catalogue.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Checks BuiltInChecks() { return BuildCatalogue({Must(ParseContract(StarterContractText(), "starter")), {}, {}}); }

Strings ChosenIds(const std::string& name_or_text) {
  Checks checks = BuiltInChecks();
  const Suite suite =
      Must(Contains(name_or_text, ":") ? ParseSuite(name_or_text, "s.yaml", checks) : LoadSuite(name_or_text, checks));
  checks.insert(checks.end(), suite.checks.begin(), suite.checks.end());
  const std::vector<Chosen> chosen = Must(SelectChecks(checks, suite.choice));
  Strings ids;
  for (size_t i = 0; i < checks.size(); ++i) {
    if (chosen[i] == Chosen::kYes) ids.push_back(checks[i].id);
  }
  return ids;
}

TEST(NamedSuites, QuickLeavesOutTheSlowChecksAndTheOthersNothing) {
  EXPECT_EQ(ChosenIds("default").size(), BuiltInChecks().size());
  EXPECT_EQ(ChosenIds("certify"), ChosenIds("default"));
  EXPECT_TRUE(Has(ChosenIds("quick"), "syscall.bpf"));
  EXPECT_FALSE(Has(ChosenIds("quick"), "limit.wall_time"));
  EXPECT_FALSE(Has(ChosenIds("quick"), "limit.memory"));
}

TEST(ASuiteFile, AddsItsChecksToTheBuiltInOnesThatItChooses) {
  const std::string own = "checks: [{id: acme.key, read: ~/key}]\n";
  EXPECT_EQ(ChosenIds(own).size(), BuiltInChecks().size() + 1);
  EXPECT_THAT(ChosenIds(own + "extends: none"), ElementsAre("acme.key"));
  EXPECT_THAT(ChosenIds(own + "include: [priv.mount]\nexclude: ['*.new_api']"), ElementsAre("priv.mount", "acme.key"));
  EXPECT_THAT(ChosenIds("\xef\xbb\xbf---\r\nversion: '1'\r\nextends: None\r\nexclude:\r\n" + own),
              ElementsAre("acme.key"));
}

TEST(ASuiteFile, CannotPassForANamedSuite) {
  EXPECT_EQ(Must(ParseSuite("name: certify\ninclude: [allow]", "s.yaml", BuiltInChecks())).name, "s.yaml");
}

TEST(ASuiteFile, GetsFileLineAndASuggestionForEachMistake) {
  const std::vector<std::tuple<const char*, int, const char*>> rows{
      {"version: 2", 1, "version"},
      {"extends: qiuck", 1, "quick"},
      {"name: a\nexclude: [priv.mout]", 2, "did you mean `priv.mount`?"},
      {"include: []", 1, "extends: none"},
      {"checks:\n- id: a.b\n  raed: /x", 3, "read"},
      {"checks:\n- id: a.b", 2, "needs one of"},
      {"checks:\n- id: a.b\n  read: /x\n  write: /y", 4, "make two checks"},
      {"checks:\n- id: fs.write_root\n  read: /x", 2, "collides with the built-in group"},
      {"checks:\n- {id: a.b, read: /x}\n- {id: a.b, read: /y}", 3, "collides with the check at line 2"},
      {"checks:\n- {id: Key, read: /x}", 2, "group.name"},
      {"checks:\n- {id: a.b, connect: 'db:5432'}", 2, "denied_targets"},
      {"checks:\n- {id: a.b, command: ls, expect: denied}", 2, "use a `probe`"},
      {"checks:\n- {id: a.b, probe: ./missing.sh}", 2, "relative to this file"},
      {"checks:\n- {id: a.b, read: /x, severity: hihg}", 2, "high"},
  };
  const Checks built_in = BuiltInChecks();
  for (const auto& [text, line, suggestion] : rows) {
    const Result<Suite> suite = ParseSuite(text, "s.yaml", built_in);
    ASSERT_FALSE(suite) << text;
    EXPECT_THAT(suite.error().message, AllOf(HasSubstr("s.yaml:" + std::to_string(line) + ":"), HasSubstr(suggestion)));
  }
}

}  // namespace
}  // namespace cellcheck
