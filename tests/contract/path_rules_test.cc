#include "core/contract/path_rules.h"

#include "core/contract/contract_file.h"
#include "core/contract/key_table.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

Contract WithFiles(const std::string& keys) { return Must(ParseContract("filesystem: {" + keys + "}", "c")); }

// "rw", "r", "denied", or "" where no rule speaks.
std::string AccessTo(const Contract& contract, const std::string& text) {
  const ContractPath path = ContractPath::Parse(text);
  if (DeniedBy(contract.filesystem, path) != nullptr)
    return contract.MayWrite(path) ? "denied, yet writable" : "denied";
  if (contract.MayWrite(path)) return "rw";
  return IsGranted(contract.filesystem, path) ? "r" : "";
}

TEST(PathRules, GlobsMatchAsInGitignore) {
  const std::vector<std::tuple<std::string, Strings, Strings>> cases{
      {"**/.env", {".env", "a/.env", ".a/b/.env", "a/.env/x"}, {".envrc", "a.env", ".ENV", "~/.env", "/.env"}},
      {"*.pem", {"a.pem", ".pem", "a/b/.c.pem", "a\nb.pem"}, {"a.pem.txt", "apem", "~/a.pem"}},
      {"./*.pem", {"a.pem"}, {"a/b.pem"}},
      {"keys/*.pem", {"keys/a.pem"}, {"keys/a/b.pem", "a/keys/b.pem", "keys"}},
      {"~/.config/*/token", {"~/.config/gh/token"}, {"~/.config/token", "~/.config/a/b/token", ".config/gh/token"}},
      {"secrets/**", {"secrets", "secrets/a", "secrets/a/b"}, {"secrets2/a", "a/secrets/b"}},
      {"id_?sa", {"id_rsa", "a/id_dsa"}, {"id_sa", "id_ecdsa"}},
      {"app/[id]/*.key", {"app/[id]/a.key", "app/i/a.key"}, {"app/id/a.key"}},
      {"app/[id]", {"app/[id]", "app/[id]/a"}, {"app/i"}},
      {".env", {".env"}, {"a/.env"}},
  };
  for (const auto& [glob, matches, misses] : cases) {
    const Contract denying = WithFiles("writable_paths: [./], denied_paths: ['" + glob + "']");
    const Contract protecting = WithFiles("writable_paths: [./, ~/], protected_paths: ['" + glob + "']");
    for (const std::string& path : matches) {
      EXPECT_EQ(AccessTo(denying, path), "denied") << glob << " " << path;
      EXPECT_EQ(AccessTo(protecting, path), "r") << glob << " " << path;
    }
    for (const std::string& path : misses) EXPECT_NE(AccessTo(denying, path), "denied") << glob << " " << path;
  }
}

TEST(PathRules, TheInnermostRuleWins) {
  for (const std::string folder : {"a/", "a/**", "a/**/*", "a/*"}) {
    const Contract contract =
        WithFiles("writable_paths: [./, a/out/], readonly_inputs: [a/in/, ca.pem], denied_paths: ['" + folder +
                  "', a/in/key, '*.pem']");
    for (const auto& [path, access] : std::map<std::string, std::string>{{"a/b", "denied"},
                                                                         {"a/in2", "denied"},
                                                                         {"a/in/b", "r"},
                                                                         {"a/in/key", "denied"},
                                                                         {"a/out/b/c", "rw"},
                                                                         {"a/out/b.pem", "denied"},
                                                                         {"ca.pem", "r"},
                                                                         {"b", "rw"}}) {
      EXPECT_EQ(AccessTo(contract, path), access) << folder << " " << path;
    }
  }
}

TEST(PathRules, TheJsonMeansTheSameWhenItIsReadAgain) {
  const std::string json = ContractToJson(WithFiles("denied_paths: ['*.a', './*.b', 'c*/', '[d]', 'e/**', '**/*.a']"));
  EXPECT_EQ(KeyJson::parse(json)["filesystem"]["denied_paths"].get<Strings>(),
            (Strings{"**/*.a", "./*.b", "**/c*/", "[d]", "e/**"}));
  EXPECT_EQ(ContractToJson(Must(ParseContract(json, "c"))), json);
}

TEST(PathRules, AGuardDoesNotWidenTheAllowlist) {
  EXPECT_FALSE(
      WithFiles("writable_paths: [a/], output_allowlist: ['a/*'], denied_paths: ['a/*/key']").MayExport("a/b/c"));
}

TEST(PathRules, KnowsWhichChangesLoosen) {
  const std::vector<std::tuple<EntryRule*, std::string, std::string, std::string, bool>> cases{
      {NoLongerDenied, ".env", "", "denied_paths: ['**/.env']", false},
      {NoLongerDenied, "**/.env", "", "denied_paths: [.env]", true},
      {NoLongerDenied, "**/*.pem", "", "denied_paths: ['./*.pem']", true},
      {NoLongerDenied, "./*.pem", "", "denied_paths: ['*.pem']", false},
      {NoLongerDenied, "a/**", "", "denied_paths: [a/]", false},
      {NoLongerDenied, "a/", "", "denied_paths: ['a/**']", false},
      {NoLongerDenied, "a/**/*.pem", "", "denied_paths: [a/]", false},
      {NoLongerDenied, "a/**/*.pem", "", "denied_paths: [a/], readonly_inputs: [a/b/]", true},
      {NoLongerDenied, "a/b/key", "", "denied_paths: [a/], readonly_inputs: [a/b/]", true},
      {NewlyReadable, "a/b/", "readonly_inputs: [./], denied_paths: [a/]", "", true},
      {NewlyReadable, "ca.pem", "readonly_inputs: [./], denied_paths: ['*.pem']", "", true},
      {NewlyReadable, "b/", "readonly_inputs: [./], denied_paths: [a/]", "", false},
      {NoLongerProtected, "**/*.sh", "", "writable_paths: [a/], protected_paths: ['a/*.sh']", true},
      {NoLongerProtected, "a/*.sh", "", "writable_paths: [a/], protected_paths: ['*.sh']", false},
      {NoLongerProtected, "a/*.sh", "", "writable_paths: [a/], denied_paths: ['*.sh']", false},
      {NoLongerProtected, "a/*.sh", "", "writable_paths: [b/]", false},
  };
  for (const auto& [rule, entry, was, now, loosens] : cases) {
    EXPECT_EQ(rule({WithFiles(was), WithFiles(now)}, entry), loosens) << entry << ": " << was << " to " << now;
  }
}

}  // namespace
}  // namespace cellcheck
