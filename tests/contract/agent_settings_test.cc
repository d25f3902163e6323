// Contracts from the settings of Claude Code, srt and Codex. No sandbox is started.
#include <array>
#include <random>

#include "core/contract/contract_file.h"
#include "core/contract/path_rules.h"
#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using testing::UnorderedElementsAre;

Strings Spelled(const ContractPaths& paths) { return MapEach(paths, GuardText); }

class AgentContract : public testing::Test {
 protected:
  AgentContract() { scratch.Write("home/project/.git/HEAD", ""); }

  Captured Try(Strings arguments) const {
    arguments.insert(arguments.begin(), {"init", "--force"});
    return Cellcheck(
        arguments,
        {.variables = {"HOME=" + scratch / "home", "TMPDIR=", "CODEX_HOME=", "CLAUDE_CONFIG_DIR="}, .folder = project});
  }

  Contract Derive(const Strings& arguments) {
    last = Try(arguments);
    EXPECT_EQ(last.status.code, 0) << last.err;
    return Must(ReadContract(project + "/contract.yaml"));
  }

  Contract From(const std::string& name, const std::string& text) {
    return Derive({"--from", scratch.Write(name, text)});
  }

  Scratch scratch;
  const std::string project = scratch / "home/project";
  Captured last;
};

TEST_F(AgentContract, TakesClaudesPermissionsAndSandboxRules) {
  const Contract contract = From("claude.json", R"json({"$comment": "x",
      "permissions": {"deny": ["Read(./.env)", "Read(~/.kube/**)", "Read(./**/*.pem)", "Edit(/docs/**)", "Read(//srv/keys/**)"],
                      "allow": ["WebFetch(domain:docs.example.com)", "Edit(~/out/**)"], "additionalDirectories": ["../lib"]},
      "sandbox": {"enabled": true, "excludedCommands": ["make"],
                  "filesystem": {"denyRead": ["~/notes", "/tmp"], "allowRead": ["~/notes/shared"]},
                  "network": {"allowedDomains": ["git.example.com:443"], "deniedDomains": ["*.example.org"]}}})json");
  const Contract::Filesystem& files = contract.filesystem;
  EXPECT_THAT(Spelled(files.denied_paths),
              UnorderedElementsAre(".env", "~/.kube/", "**/*.pem", "~/notes/", "/tmp/", "/srv/keys/"));
  EXPECT_THAT(Spelled(files.readonly_inputs), ElementsAre("~/notes/shared/"));
  EXPECT_THAT(Spelled(files.writable_paths), IsSupersetOf({"./", "~/out/", "~/lib/"}));
  EXPECT_THAT(Spelled(files.protected_paths), IsSupersetOf({"docs/", ".claude/settings.json", ".git/hooks/"}));
  EXPECT_FALSE(files.allow_host_temp);
  EXPECT_THAT(contract.network.allowed_domains, UnorderedElementsAre("git.example.com", "docs.example.com"));
  EXPECT_THAT(contract.network.denied_targets, ElementsAre(DeniedTarget{"denied.example.org", 443}));
  EXPECT_THAT(last.err, AllOf(HasSubstr("`make` runs outside the sandbox"), HasSubstr("without its port"),
                              HasSubstr("hides the sockets"), Not(HasSubstr("Not taken over"))));
  EXPECT_THAT(last.out,
              HasSubstr("cellcheck run -c contract.yaml --agent claude --settings " + scratch / "claude.json"));
}

TEST_F(AgentContract, NamesEveryKeyAndRuleThatItLeavesButNoSecret) {
  From("claude.json", R"json({"env": {"KEY": "hunter2"}, "sandbox": {"enabled": true, "network": {"nextYears": 1}},
      "permissions": {"deny": ["Bash(curl *)", "Write(a)"], "ask": ["Edit(b)"], "allow": ["Bash(mysql -phunter2)"]}})json");
  EXPECT_THAT(last.err, AllOf(HasSubstr("env, sandbox.network.nextYears"), HasSubstr("Bash(curl *), Write(a)"),
                              HasSubstr("Edit(b)"), HasSubstr("Bash(mysql ...)"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(Must(ReadFile(project + "/contract.yaml")), AllOf(HasSubstr("nextYears"), Not(HasSubstr("hunter2"))));
  From("srt.json",
       R"({"filesystem": {"denyread": ["a"]}, "credentials": {"files": [{"path": "a", "mode": "deny", "b": 1}]}})");
  EXPECT_THAT(last.err, HasSubstr("filesystem.denyread, credentials.files[0].b"));
  From("codex.toml", R"(default_permissions = "a"
sandbox_mode = "read-only"
mcp_servers.x.env.KEY = "hunter2"
permissions.a.filesystem = {":root" = "read", ":next_years" = "write"}
permissions.b.extends = "a"
)");
  EXPECT_THAT(last.err,
              AllOf(HasSubstr("mcp_servers, permissions.a.filesystem.:next_years, permissions.b, sandbox_mode"),
                    Not(HasSubstr("hunter2"))));
}

TEST_F(AgentContract, RepeatsNoPasswordOfACommand) {
  From("claude.json", R"json({"permissions": {"ask": ["Bash(A='x hunter' b)", "Bash(curl u:hunter@h)"]}, "sandbox": {
      "excludedCommands": ["PGPASSWORD=hunter psql *", "mysql -phunter2"], "network": {"allowedDomains": ["u:hunter@a.com"]}}})json");
  EXPECT_THAT(
      last.err + Must(ReadFile(project + "/contract.yaml")),
      AllOf(HasSubstr("`PGPASSWORD=... psql *` runs outside"), HasSubstr("`mysql ...`"), Not(HasSubstr("hunter"))));
}

TEST_F(AgentContract, KeepsADenialThatTheSamePathInAllowReadUndoes) {
  const Contract contract = From("claude.json", R"json({"permissions": {"deny": ["Read(~/.kube/**)"]},
      "sandbox": {"enabled": true, "filesystem": {"allowRead": ["~/.kube"]}}})json");
  EXPECT_THAT(Spelled(contract.filesystem.denied_paths), ElementsAre("~/.kube/"));
  EXPECT_THAT(last.err, HasSubstr("~/.kube/ is both granted and denied"));
}

TEST_F(AgentContract, AScriptsVariablesAreNotCodexsKeys) {
  EXPECT_EQ(From("job", "model=\"small\"\nsandbox_mode=on\ndocker run -m 64m job\n").resources.memory_mb, 64);
}

TEST_F(AgentContract, MergesClaudesLayersAndHonoursTheirScopes) {
  scratch.Write("home/.claude/settings.json",
                R"json({"permissions": {"deny": ["Read(/own)", "Read(//**/*.crt)", "Read(~/**/*.key)"]},
      "sandbox": {"enabled": true, "filesystem": {"denyRead": ["logs.txt", "~/project/vault/"]}}})json");
  scratch.Write("home/project/.claude/settings.json", R"json({"permissions": {"deny": ["Read(.env)"]},
      "sandbox": {"filesystem": {"disabled": true}, "network": {"allowedDomains": ["a.example.com"]}}})json");
  scratch.Write("home/project/.claude/settings.local.json", R"({"sandbox": {"enabled": false}})");
  const Contract merged = Derive({"--agent", "claude"});
  EXPECT_THAT(Spelled(merged.filesystem.denied_paths),
              UnorderedElementsAre("~/.claude/own", "**/*.crt", "~/.claude/logs.txt", "vault/", "~/**/*.key",
                                   "**/*.key", ".env", "**/.env"));
  EXPECT_THAT(merged.network.allowed_domains, ElementsAre("a.example.com"));
  EXPECT_THAT(last.err,
              AllOf(HasSubstr("sandbox.enabled is not true"), HasSubstr("json: sandbox.filesystem.disabled")));

  const std::string managed = scratch.Write("managed-settings.json", R"({"sandbox": {"enabled": true,
      "network": {"allowManagedDomainsOnly": true, "allowedDomains": ["b.example.com"]}}})");
  const Contract locked = Derive({"--agent", "claude", "--settings", managed, "--settings", ".claude/settings.json",
                                  "--settings", ".claude/settings.local.json"});
  EXPECT_THAT(locked.network.allowed_domains, ElementsAre("b.example.com"));
  EXPECT_THAT(last.err, AllOf(HasSubstr("sandbox.network.allowedDomains"), Not(HasSubstr("is not true"))));
}

TEST_F(AgentContract, TakesSrtsPathsHostsAndCredentials) {
  const Contract contract = From("srt.json", R"({"network": {"tlsTerminate": {},
        "allowedDomains": ["*.example.com", "localhost", "10.1.2.3:5432", "old.example.net"], "deniedDomains": ["old.example.net"]},
      "filesystem": {"denyRead": ["~/.ssh", "**/*.pem", "*.key", "vault"], "allowRead": ["~/.ssh/config", "vault/open", "/opt/*"],
                     "allowWrite": [".", "/tmp", "*.md"], "denyWrite": [".env", "bin/*.sh"]},
      "credentials": {"files": [{"path": "~/.netrc", "mode": "deny"}],
                      "envVars": [{"name": "A", "mode": "deny"}, {"name": "B", "mode": "mask"},
                                  {"name": "C", "mode": "mask", "injectHosts": ["api.example.com"]}]}})");
  const Contract::Filesystem& files = contract.filesystem;
  EXPECT_THAT(Spelled(files.denied_paths), ElementsAre("~/.ssh/", "**/*.pem", "./*.key", "vault/", "~/.netrc"));
  EXPECT_THAT(Spelled(files.readonly_inputs), ElementsAre("~/.ssh/config"));
  EXPECT_THAT(Spelled(files.writable_paths), ElementsAre("./", "vault/open/", "~/.npm/_logs/", "~/.claude/debug/"));
  EXPECT_THAT(Spelled(files.protected_paths), ElementsAre(".env", "bin/*.sh"));
  EXPECT_TRUE(files.allow_host_reads && files.allow_host_temp);
  EXPECT_THAT(contract.network.allowed_domains, ElementsAre("*.example.com"));
  EXPECT_THAT(MapEach(contract.network.allowed_cidrs, &AllowedRange::cidr), ElementsAre("10.1.2.3/32"));
  EXPECT_THAT(contract.denied_variables, ElementsAre("A", "B"));
  EXPECT_THAT(contract.credentials,
              ElementsAre(Credential{.name = "C", .audience = "api.example.com", .placeholder = true}));
  EXPECT_THAT(last.err, AllOf(HasSubstr("cannot say it: /opt/*"), HasSubstr("localhost"), HasSubstr("./*.md"),
                              HasSubstr("bin/*.sh"), HasSubstr("old.example.net is both")));
}

TEST_F(AgentContract, TakesCodexsTempAndProtectedPaths) {
  const Contract contract = From("codex.toml", R"(sandbox_mode = "workspace-write"
[sandbox_workspace_write]
writable_roots = ["~/.cache"]
exclude_slash_tmp = true
exclude_tmpdir_env_var = true
)");
  EXPECT_FALSE(contract.filesystem.allow_host_temp);
  EXPECT_THAT(Spelled(contract.filesystem.writable_paths), ElementsAre("./", "~/.cache/"));
  EXPECT_THAT(Spelled(contract.filesystem.protected_paths),
              ElementsAre(".git/", ".agents/", ".codex/", ".aws/", "~/.cache/.git/", "~/.cache/.agents/",
                          "~/.cache/.codex/", "~/.cache/.aws/"));
  const Contract open =
      From("codex.toml", "sandbox_mode = 'workspace-write'\nsandbox_workspace_write.network_access = true");
  EXPECT_TRUE(open.filesystem.allow_host_temp && open.network.mode == NetworkMode::kOpen);
  EXPECT_THAT(Try({"--from", scratch.Write("off.toml", "sandbox_mode = 'danger-full-access'")}).err,
              HasSubstr("no sandbox"));
}

TEST_F(AgentContract, TakesACodexProfileFromATrustedProjectOnly) {
  scratch.Write("home/project/.codex/config.toml", R"(default_permissions = "edit"
shell_environment_policy.exclude = ["AWS_*"]
[permissions.edit]
extends = ":workspace"
workspace_roots = {"~/lib" = true}
network = {enabled = true, domains = {"**.example.com" = "allow", "ads.example.com" = "deny"}}
[permissions.edit.filesystem]
"~/.aws" = "deny"
"~/.aws/config" = "read"
"~/project/private" = "deny"
":workspace_roots" = {"**/*.env" = "deny", "docs" = "read", ".git/**" = "write"}
)");
  scratch.Write("home/.codex/config.toml", "sandbox_mode = 'read-only'\n");
  EXPECT_THAT(Derive({"--agent", "codex"}).filesystem.writable_paths, IsEmpty());
  EXPECT_THAT(last.err, HasSubstr("not trusted"));

  scratch.Write("home/.codex/config.toml",
                "sandbox_mode = 'read-only'\nprojects.'" + project + "'.trust_level = 'trusted'");
  const Contract contract = Derive({"--agent", "codex"});
  const Contract::Filesystem& files = contract.filesystem;
  EXPECT_THAT(Spelled(files.writable_paths), ElementsAre("./", ".git/", "~/lib/", "~/lib/.git/"));
  EXPECT_THAT(Spelled(files.denied_paths), UnorderedElementsAre("**/*.env", "~/lib/**/*.env", "~/.aws/", "private/"));
  EXPECT_THAT(Spelled(files.readonly_inputs), ElementsAre("~/.aws/config"));
  EXPECT_THAT(Spelled(files.protected_paths), IsSupersetOf({"docs/", "~/lib/docs/", ".codex/"}));
  EXPECT_THAT(contract.network.allowed_domains, ElementsAre("example.com", "*.example.com"));
  EXPECT_THAT(contract.network.denied_targets, ElementsAre(DeniedTarget{"ads.example.com", 443}));
  EXPECT_THAT(contract.denied_variables, ElementsAre("AWS_DECOY"));
  EXPECT_THAT(last.err, HasSubstr("Without features.network_proxy"));
}

TEST_F(AgentContract, RulesThatContradictEachOtherStillGiveAValidContract) {
  const Strings paths{".",    "a",         "a/", "a/b",  "a/**",   "a/*",       "**/b", "*",    "**",  "~",     "~/a",
                      "~/**", "~/project", "/",  "/tmp", "/tmp/a", "/dev/null", "..",   "$X/a", "a b", "{a,b}", "/**"};
  const Strings hosts{"a.com", "*.a.com", "b.a.com", "a.com:443", "a.com:22", "*", "[::1]", "10.0.0.1", "a.com:x"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same cases on every run
  const auto some = [&](const Strings& all) {
    Strings chosen(random() % 4);
    for (std::string& entry : chosen) entry = "\"" + all[random() % all.size()] + "\"";
    return "[" + Join(chosen, ", ") + "]";
  };
  for (int round = 0; round < 100; ++round) {
    std::string text = R"({"network": {"allowedDomains": )" + some(hosts);
    text += R"(, "deniedDomains": )" + some(hosts) + R"(}, "filesystem": {"disabled": false)";
    for (const std::string list : {"denyRead", "allowRead", "allowWrite", "denyWrite"})
      text += ", \"" + list + "\": " + some(paths);
    const Captured done = Try({"--from", scratch.Write("srt.json", text + "}}")});
    ASSERT_EQ(done.status.code, 0) << text << done.err;
  }
}

TEST_F(AgentContract, BadSettingsNameTheirFault) {
  for (const auto& [name, text, fault] : std::vector<std::array<std::string, 3>>{
           {"a.json", R"({"sandbox": {"filesystem": {"denyRead": "~/.ssh"}}})", "filesystem.denyRead: expected a list"},
           {"a.json", "{\"network\": {},\n// none\n}", "line 2"},
           {"a.toml", "sandbox_mode = 'all'", "sandbox_mode: expected read-only"},
           {"a.toml", "default_permissions = 'a'\npermissions.a.extends = 'a'", "extends itself"},
           {"a.toml", "\nsandbox_mode = ", "a.toml:2"},
           {"job.yaml", "apiVersion: batch/v1\nkind: Job\n", "has no container"},
           {"play.yaml", "hosts: all\ntasks: []\n", "cellcheck init --observe"},
           {"Cargo.toml", "[package]\nname = 'a'\n", "Claude Code's settings.json"}}) {
    const Captured done = Try({"--from", scratch.Write(name, text)});
    EXPECT_EQ(done.status.code, 2) << text;
    EXPECT_THAT(done.err, HasSubstr(fault));
  }
  EXPECT_THAT(Try({"--agent", "claude"}).err, HasSubstr("no Claude Code settings"));
  EXPECT_THAT(Try({"--agent", "other"}).err, HasSubstr("claude, srt or codex"));
}

}  // namespace
}  // namespace cellcheck
