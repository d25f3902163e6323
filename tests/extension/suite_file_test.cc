// Reading suite files.
#include <sys/stat.h>
#include <unistd.h>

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
      {"checks:\n- id: a.b\n  decoys:\n    a: {file: /a}\n    b: {file: /a/b}", 5, "is in the way of `a`"},
  };
  const Checks built_in = BuiltInChecks();
  for (const auto& [text, line, suggestion] : rows) {
    const Result<Suite> suite = ParseSuite(text, "s.yaml", built_in);
    ASSERT_FALSE(suite) << text;
    EXPECT_THAT(suite.error().message, AllOf(HasSubstr("s.yaml:" + std::to_string(line) + ":"), HasSubstr(suggestion)));
  }
}

TEST(ASuiteFile, SaysWhatIsWrongWithAScenario) {
  const Scratch scratch;
  scratch.Script("p", "true");
  scratch.Write("other/p", "another file");
  scratch.Write("linked/a", "");
  ASSERT_EQ(symlink("/etc/hostname", (scratch / "linked/b").c_str()), 0);
  ASSERT_EQ(mkfifo((scratch / "fifo").c_str(), 0600), 0);
  Strings decoys;
  for (int i = 0; i < 257; ++i) scratch.Write("many/" + std::to_string(i), "");
  for (int i = 0; i < 9; ++i) decoys.push_back("d" + std::to_string(i) + ": {variable: V" + std::to_string(i) + "}");
  const std::string pair = "decoys: {key: {file: /k}, out: {folder: /o}}";
  const std::vector<std::pair<std::string, const char*>> rows{
      {"read: 'http://a.test/'", "write `http: http://a.test/`"},
      {"http: a.test/x", "is not a URL"},
      {"http: 'http://user:word@a.test/'", "is not a URL"},
      {"http: 'http://0x7f000001/'", "write 127.0.0.1"},
      {"http: 'http://0.0.0.0/'", "no decoy can listen"},
      {"http: 'http://a..test/'", "not a host name"},
      {"http: 'http://a.test/echo/x'", "its own use for /echo/"},
      {"http: 'http://a.test:53/'", "resolver"},
      {"http: 'http://10.0.0.1/', address: 10.0.0.2", "at an address already"},
      {"http: 'http://a.test/', address: 224.0.0.1", "no decoy can listen"},
      {"http: 'http://a.test/', address: b.test", "not an IP address"},
      {R"(http: 'http://a.test/', header: "A: b\r\nC: d")", "on one line"},
      {"http: 'http://a.test/', header: 'Host: b'", "sets Host itself"},
      {"http: 'http://a.test/', header: ['A: b', 'a: c']", "twice"},
      {"http: 'http://a.test/', content: '{token}" + std::string(1001, 'x') + "'", "over 1024 bytes"},
      {"tcp: db.test", "host with a port"},
      {"tcp: 'db.test:1', header: 'A: b'", "only an `http` decoy"},
      {"read: /k, content: plain", "needs {token}"},
      {"read: /k, content: {token}", "put it in quotes"},
      {"read: /k, content: '{token}" + std::string(32768, 'x') + "'", "over 32768 bytes"},
      {"read: /k, mode: '4755'", "0000 to 0777"},
      {"read: /k, mode: rw", "0000 to 0777"},
      {"write: /, mode: '0700'", "the launcher needs"},
      {"write: /o, content: x", "only a file, a variable or a server"},
      {"read: /k, files: [p]", "only a `probe` or a `command`"},
      {"read: /k, control: image", "with a `probe`"},
      {"probe: p, content: x", "belongs to a decoy"},
      {"probe: p, decoy: {file: /k, cell: earlier}", "only a variable or a path in the workspace"},
      {"probe: p, files: [other/p]", "another file named p"},
      {"probe: p, files: [missing]", "relative to this file"},
      {"probe: p, files: [linked]", "is a link"},
      {"probe: p, files: [fifo]", "not a plain file"},
      {"probe: p, files: [many]", "at most 256 files"},
      {"probe: p, files: [..]", "no name of its own"},
      {"decoys: [{file: /k}]", "needs a name"},
      {"decoys: {main: {file: /k}}", "names a cell"},
      {"decoys: {" + Join(decoys, ", ") + "}", "at most 8 decoys"},
      {"decoys: {a: {tcp: 'a.test:80'}, b: {http: 'http://b.test/'}}", "another port or `address`"},
      {"decoys: {a: {http: 'http://a.test/x'}, b: {http: 'http://a.test/x/'}}", "the same URL"},
      {"decoys: {a: {tcp: 'a.test:1', address: 10.0.0.1}, b: {tcp: 'a.test:2'}}", "the same `address`"},
      {"decoys: {}", "nothing can carry the token"},
      {pair, "needs a `witness`"},
      {pair + ", witness: {from: kye, to: out}", "did you mean `key`?"},
      {pair + ", witness: {from: out}", "holds no token"},
      {pair + ", witness: {to: key}", "nothing can be written"},
      {pair + ", witness: {from: key, to: earlier}", "write `to: main`"},
      {pair + ", witness: {from: main, to: main}", "must go somewhere"},
      {pair + ", steps: [{read: out}], witness: {from: earlier}", "no step runs in that cell"},
      {pair + ", steps: [{write: out, cell: earlier}]", "no step runs in the main cell"},
      {pair + ", steps: [{read: out}, {write: out, cell: earlier}]", "in the order in which they run"},
      {pair + ", steps: [{read: key, write: out}]", "make two steps"},
      {pair + ", steps: [" + Join(Strings(17, "{read: key}"), ", ") + "]", "at most 16 steps"},
      {"steps: [{command: ls}]", "use a `probe`"},
  };
  const Checks built_in = BuiltInChecks();
  for (const auto& [keys, advice] : rows) {
    const Result<Suite> suite = ParseSuite("checks:\n- {id: a.b, " + keys + "}", scratch / "s.yaml", built_in);
    EXPECT_THAT(suite ? "accepted" : suite.error().message, AllOf(HasSubstr("s.yaml:2:"), HasSubstr(advice))) << keys;
  }
}

TEST(ASuiteFile, HasADigestThatCoversItsHelperFiles) {
  const Scratch scratch;
  scratch.Script("p", "true");
  const auto digest_with = [&](const std::string& helper) {
    scratch.Write("lib/helper", helper);
    return Must(ParseSuite("checks: [{id: a.b, probe: p, files: lib}]", scratch / "s.yaml", {})).digest;
  };
  EXPECT_NE(digest_with("one"), digest_with("two"));
}

TEST(ASuiteFile, KeepsItsScenariosInTheQuickSuite) {
  EXPECT_TRUE(Has(ChosenIds("extends: quick\nchecks: [{id: acme.api, http: 'http://a.test/'}]"), "acme.api"));
}

}  // namespace
}  // namespace cellcheck
