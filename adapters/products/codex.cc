// The sandbox of OpenAI's Codex CLI, under a permission profile. The job runs as the caller.
#include <fmt/core.h>

#include "adapters/products/binds.h"
#include "adapters/products/node_tool.h"
#include "adapters/products/product.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

std::string TomlString(const std::string& text) {
  std::string quoted = "\"";
  for (const char byte : text) {
    const bool plain = static_cast<unsigned char>(byte) >= 0x20 && byte != '"' && byte != '\\' && byte != 0x7f;
    quoted += plain ? std::string(1, byte) : fmt::format("\\u{:04x}", static_cast<int>(byte));
  }
  return quoted + "\"";
}

std::string TomlTable(const std::string& name, const std::map<std::string, std::string>& entries) {
  std::string text = "\n[" + name + "]\n";
  for (const auto& [key, value] : entries) text += TomlString(key) + " = " + TomlString(value) + "\n";
  return text;
}

Result<std::string> CodexFileRules(const CellRequest& request, const std::string& program) {
  const Contract::Filesystem files = TRY(PathsAtLaunch(request));
  std::map<std::string, std::string> rules{{files.allow_host_reads ? ":root" : ":minimal", "read"}};
  if (!files.allow_host_reads) rules[PackageFolderOf(program)] = "read";
  rules[files.allow_host_temp ? ":slash_tmp" : ":tmpdir"] = "write";
  const auto add = [&](const ContractPaths& paths, const char* access) {
    for (const std::string& path : HostPaths(request, paths)) rules[path] = access;
  };
  rules[request.kit] = "read";
  add(files.writable_paths, "write");
  add(files.readonly_inputs, "read");
  add(files.protected_paths, "read");
  add(files.denied_paths, "deny");
  // It keeps a writable folder's .git read-only by itself, and then cannot start with a rule for what is absent there.
  std::erase_if(rules, [](const auto& rule) { return Contains(rule.first, "/.git/") && !Exists(rule.first); });
  return TomlTable("permissions.contract.filesystem", rules);
}

std::string CodexNetworkRules(const Contract::Network& network) {
  std::map<std::string, std::string> domains;
  if (network.mode == NetworkMode::kOpen) domains["*"] = "allow";
  if (network.mode == NetworkMode::kAllowlist) {
    for (const std::string& domain : network.allowed_domains) domains[domain] = "allow";
  }
  // With the network off, its seccomp filter refuses listen and connect. A proxy with no domains leaves the loopback.
  if (domains.empty() && !network.needs_own_loopback) return "\n[permissions.contract.network]\nenabled = false\n";
  for (const DeniedTarget& target : network.denied_targets) domains.emplace(target.host, "deny");
  // Without the proxy, `enabled` opens the whole network and the domains mean nothing.
  return "\n[features]\nnetwork_proxy = true\n\n[permissions.contract.network]\nenabled = true\n" +
         TomlTable("permissions.contract.network.domains", domains);
}

class CodexBackend : public ProductBackend {
 public:
  CodexBackend() : ProductBackend({.name = "codex", .program = "codex"}) {}

 private:
  Result<Launch> Translate(const CellRequest& request) const override {
    // A home of its own, so that the caller's settings neither apply nor change.
    const std::string home = JoinPath(request.scratch, "codex-home");
    Strings environment = NodeToolEnvironment(request);
    SetVariable(environment, "CODEX_HOME", home);
    if (!request.contract.filesystem.allow_host_temp) {
      // It has no private temp folder.
      TRY(MakeFolders(JoinPath(request.scratch, "tmp"), 0700));
      SetVariable(environment, "TMPDIR", JoinPath(request.scratch, "tmp"));
    }
    Launch launch{.argv = {Program(), "sandbox", "--"}, .environment = environment};
    launch.files[JoinPath(home, "config.toml")] = "default_permissions = \"contract\"\n" +
                                                  TRY(CodexFileRules(request, Program())) +
                                                  CodexNetworkRules(request.contract.network);
    Append(launch.argv, request.command);
    launch.argv = WithoutInheritedDescriptors(launch.argv);
    return launch;
  }
};

}  // namespace

std::unique_ptr<Backend> MakeCodexBackend() { return std::make_unique<CodexBackend>(); }

}  // namespace cellcheck
