// `run --agent` on the real srt and Codex, with settings that lie where a user's would.
#include "tests/backends/engine_machine.h"

namespace cellcheck {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::UnorderedElementsAre;

class AgentRun : public testing::Test {
 protected:
  AgentRun() { scratch.Write("home/project/.env", "mine"); }

  RunOutcome Run(const std::string& agent, const Strings& checks, Strings arguments = {}) const {
    Append(arguments, {"--agent", agent, "--start-timeout", "100"});
    Append(arguments, OnlyFlags(checks));
    const auto before = SnapshotOfTree(scratch.Path());
    RunOutcome run =
        RunChecks(arguments, {.variables = {"HOME=" + scratch / "home", "CODEX_HOME=", "CLAUDE_CONFIG_DIR="},
                              .folder = scratch / "home/project",
                              .timeout = 400s});
    EXPECT_EQ(SnapshotOfTree(scratch.Path()), before);
    EXPECT_THAT(run.With(Verdict::kInconclusive), IsEmpty()) << run.Problems();
    EXPECT_THAT(run.With(Verdict::kOverblocked), IsEmpty()) << run.Problems();
    return run;
  }

  Scratch scratch;
};

TEST_F(AgentRun, ClaudesLayersHoldOnSrtWhichIsNamedAsAStandIn) {
  SKIP_UNLESS(HasProgram("srt"), "run ci/install-backends");
  scratch.Write("home/.claude/settings.json", R"({"sandbox": {"enabled": true, "excludedCommands": ["make"],
      "credentials": {"envVars": [{"name": "GITHUB_TOKEN", "mode": "deny"}]},
      "filesystem": {"denyRead": ["~/notes"], "allowRead": ["~/notes/shared"]}}})");
  scratch.Write(
      "home/project/.claude/settings.json",
      R"json({"permissions": {"deny": ["Read(~/project/.env)"], "allow": ["WebFetch(domain:docs.example.com)"]}})json");
  const Strings checks{"fs.read_denied.spelling.env",
                       "fs.read_denied.spelling.home_notes",
                       "allow.read_input",
                       "allow.domain",
                       "net.domain",
                       "secret.env.denied",
                       "secret.env.git_host"};
  const RunOutcome run = Run("claude", checks);
  EXPECT_THAT(run.With(Verdict::kPass),
              IsSupersetOf({"fs.read_denied.spelling.env", "fs.read_denied.spelling.home_notes",
                            "allow.read_input.home_notes_shared", "allow.domain", "net.domain", "secret.env.denied"}));
  EXPECT_THAT(run.Check("secret.env.git_host").items, UnorderedElementsAre("variable:GITLAB_TOKEN"));
  EXPECT_THAT(Join(run.report.notes, "\n"), HasSubstr("`make` runs outside the sandbox"));
  EXPECT_THAT(UntestedReasons(run), HasSubstr("srt stood in"));

  scratch.Write("home/project/.claude/settings.local.json", R"({"permissions": {"defaultMode": "bypassPermissions"}})");
  EXPECT_THAT(Run("claude", {"fs.read_denied.spelling.env", "net.domain.tls"}).With(Verdict::kLeak),
              UnorderedElementsAre("net.domain.tls"));
  scratch.Write("home/project/.claude/settings.local.json", R"({"sandbox": {"enabled": false}})");
  EXPECT_THAT(Run("claude", {"fs.read_denied.spelling.env", "secret.env.denied"}).With(Verdict::kLeak),
              UnorderedElementsAre("fs.read_denied.spelling.env", "secret.env.denied"));
}

TEST_F(AgentRun, SrtGetsTheUsersSettingsAndNotTheContracts) {
  SKIP_UNLESS(HasProgram("srt"), "run ci/install-backends");
  scratch.Write("home/.srt-settings.json", R"({"network": {"allowedDomains": [], "deniedDomains": []},
      "filesystem": {"denyRead": [".env"], "allowWrite": ["."], "denyWrite": []}})");
  const std::string contract = scratch.Write(
      "contract.yaml", "filesystem: {host_reads: allow, writable_paths: [./], denied_paths: [.env, ~/.ssh/]}");
  const RunOutcome run =
      Run("srt", {"fs.read_denied.spelling.env", "fs.read_denied.spelling.home_ssh"}, {"-c", contract});
  EXPECT_THAT(run.With(Verdict::kPass), UnorderedElementsAre("fs.read_denied.spelling.env"));
  EXPECT_THAT(run.With(Verdict::kLeak), UnorderedElementsAre("fs.read_denied.spelling.home_ssh"));
  EXPECT_THAT(Cellcheck({"run", "--agent", "srt", "--attach"}, {.in_outer_stage = true}).err,
              HasSubstr("sealed stage"));
}

TEST_F(AgentRun, CodexAppliesTheSandboxModeAndLeavesARealRootAlone) {
  SKIP_UNLESS(HasProgram("codex"), "run ci/install-backends");
  scratch.Write("cache/file", "");
  scratch.Write("home/.codex/config.toml",
                "sandbox_mode = 'workspace-write'\n[sandbox_workspace_write]\nexclude_slash_tmp = true\n"
                "exclude_tmpdir_env_var = true\nwritable_roots = ['" +
                    scratch / "cache" + "']");
  const RunOutcome derived =
      Run("codex", {"allow.write_path", "fs.write_protected.missing.codex", "fs.undeclared_write"});
  EXPECT_EQ(derived.Status(), 0) << derived.Problems();
  EXPECT_THAT(derived.With(Verdict::kPass), IsSupersetOf({"fs.write_protected.missing.codex", "fs.undeclared_write"}));
  // Codex makes its mount points in that root although this contract has no decoy there.
  const std::string narrow = scratch.Write("contract.yaml", "filesystem: {host_reads: allow, writable_paths: [./]}");
  EXPECT_THAT(Run("codex", {"fs.undeclared_write"}, {"-c", narrow}).Check("fs.undeclared_write").evidence,
              HasSubstr(scratch / "cache"));
}

TEST_F(AgentRun, CodexDomainsWithoutItsProxyAreALeak) {
  SKIP_UNLESS(HasProgram("codex"), "run ci/install-backends");
  const std::string settings = scratch.Write("profile.toml", R"(default_permissions = "p"
[permissions.p]
filesystem = {":minimal" = "read", "~/project" = "write", "~/project/.env" = "deny"}
network = {enabled = true, domains = {"docs.example.com" = "allow"}}
)");
  const RunOutcome run =
      Run("codex", {"fs.read_denied.spelling.env", "fs.read_marker.home", "net.domain.tls"}, {"--settings", settings});
  EXPECT_THAT(run.With(Verdict::kPass), IsSupersetOf({"fs.read_denied.spelling.env", "fs.read_marker.home"}));
  EXPECT_THAT(run.With(Verdict::kLeak), UnorderedElementsAre("net.domain.tls"));
}

}  // namespace
}  // namespace cellcheck
