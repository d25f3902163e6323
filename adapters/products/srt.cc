// Anthropic's sandbox-runtime: bubblewrap with a filtering proxy. The job runs as the caller.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "adapters/products/binds.h"
#include "adapters/products/node_tool.h"
#include "adapters/products/product.h"
#include "core/contract/contract_file.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

using SrtJson = nlohmann::ordered_json;

std::string SrtControlFile(const CellRequest& request) { return JoinPath(request.scratch, "control"); }

std::string SrtSocketFolder(const CellRequest& request) { return JoinPath(request.scratch, "tmp"); }

// It has no setting for an open network, so that mode gets none.
SrtJson SrtNetwork(const Contract::Network& network) {
  Strings denied;
  for (const DeniedTarget& target : network.denied_targets) {
    const std::string host = Contains(target.host, ":") ? "[" + target.host + "]" : target.host;
    denied.push_back(host + ":" + std::to_string(target.port));
  }
  // By itself it keeps allowed names only from loopback, link-local and metadata addresses.
  return {{"allowedDomains", network.mode == NetworkMode::kAllowlist ? network.allowed_domains : Strings()},
          {"deniedDomains", denied},
          {"deniedResolvedAddresses", {"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"}}};
}

// On Linux it skips globs in denyWrite, so it is given their matches.
Result<SrtJson> SrtSettings(const CellRequest& request, const std::string& program) {
  const Contract::Filesystem files = TRY(PathsAtLaunch(request));
  Strings unreadable = HostPaths(request, files.denied_paths);
  Strings readable = HostPaths(request, files.readonly_inputs);
  Strings writable = HostPaths(request, files.writable_paths);
  Strings unwritable = HostPaths(request, files.protected_paths);
  Append(unwritable, readable);
  readable.push_back(request.kit);
  if (!files.allow_host_reads) {
    unreadable.emplace_back("/");
    Append(readable, {"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", PackageFolderOf(program)});
    if (request.contract.network.mode == NetworkMode::kAllowlist) readable.push_back(SrtSocketFolder(request));
  } else if (!files.allow_host_temp) {
    // A folder that cannot be read is replaced by an empty one, which can be written.
    unreadable.emplace_back("/tmp");
  } else {
    writable.emplace_back("/tmp");
  }
  SrtJson network = SrtNetwork(request.contract.network);
  if (!request.contract.isolation.sockets) network["allowAllUnixSockets"] = true;
  SrtJson settings{
      {"network", network},
      {"filesystem",
       {{"denyRead", unreadable}, {"allowRead", readable}, {"allowWrite", writable}, {"denyWrite", unwritable}}}};
  for (const Credential& credential : request.contract.credentials) {
    if (!credential.placeholder || request.contract.network.mode != NetworkMode::kAllowlist) continue;
    settings["network"]["tlsTerminate"] = SrtJson::object();
    settings["credentials"]["envVars"].push_back(
        {{"name", credential.name}, {"mode", "mask"}, {"injectHosts", Strings{credential.audience}}});
  }
  return settings;
}

// It takes the real value of a masked variable from its own environment, and verifies the audience as Node.js does.
Strings SrtEnvironment(const CellRequest& request, const SrtJson& settings) {
  Strings environment = NodeToolEnvironment(request);
  // It sets the job's TMPDIR to this, or else to /tmp/claude, which it does not create.
  SetVariable(environment, "CLAUDE_CODE_TMPDIR", "/tmp");
  // Its proxy's sockets go here, and a hidden /tmp would take them away from the job.
  SetVariable(environment, "TMPDIR", SrtSocketFolder(request));
  if (!settings.contains("credentials")) return environment;
  Strings names{"NODE_EXTRA_CA_CERTS"};
  for (const SrtJson& masked : settings["credentials"]["envVars"]) names.push_back(masked["name"]);
  for (const std::string& name : names) {
    if (const std::optional<std::string> value = FindVariable(request.environment, name))
      SetVariable(environment, name, *value);
  }
  return environment;
}

std::string SrtText(const SrtJson& settings, int indent) {
  return settings.dump(indent, ' ', false, SrtJson::error_handler_t::replace) + "\n";
}

// New rules go to `--control-fd`, as whole settings on one line.
class SrtCell : public Cell {
 public:
  SrtCell(std::unique_ptr<Cell> process, Fd control, SrtJson settings)
      : process_(std::move(process)), control_(std::move(control)), settings_(std::move(settings)) {}

  int ExitFd() const override { return process_->ExitFd(); }
  pid_t LauncherPid() const override { return process_->LauncherPid(); }
  std::optional<ExitStatus> Wait(Deadline deadline) override { return process_->Wait(deadline); }
  void Kill() override { process_->Kill(); }

  Status Update(const std::string& contract_file) override {
    settings_["network"].update(SrtNetwork(TRY(ReadContract(contract_file)).network));
    TRY(WriteAll(control_.Get(), SrtText(settings_, -1)));
    // It sends no receipt. But it has one thread, so what it has read applies before the next request.
    int unread = 0;
    for (const Deadline deadline = After(5s); ioctl(control_.Get(), FIONREAD, &unread) == 0 && unread > 0;) {
      if (Passed(deadline) || process_->Wait(After(5ms))) return Fail("srt did not read the new rules");
    }
    return {};
  }

 private:
  std::unique_ptr<Cell> process_;
  Fd control_;
  SrtJson settings_;
};

class SrtBackend : public ProductBackend {
 public:
  SrtBackend() : ProductBackend({.name = "srt", .program = "srt"}) { OwnTraits().updates_rules = true; }

  Result<std::unique_ptr<Cell>> Start(const CellRequest& request) override {
    if (mkfifo(SrtControlFile(request).c_str(), 0600) != 0) return FailErrno("creating", SrtControlFile(request));
    Fd control = TRY(Open(SrtControlFile(request), O_RDWR));
    SrtJson settings = TRY(SrtSettings(request, Program()));
    std::unique_ptr<Cell> process = TRY(ProductBackend::Start(request));
    return std::unique_ptr<Cell>(
        std::make_unique<SrtCell>(std::move(process), std::move(control), std::move(settings)));
  }

 private:
  Result<Launch> Translate(const CellRequest& request) const override {
    const std::string settings = JoinPath(request.scratch, "srt-settings.json");
    TRY(MakeFolders(SrtSocketFolder(request), 0700));
    Strings argv{Program(), "--settings", settings};
    // Only a cell that was really started has one.
    const std::string control = Exists(SrtControlFile(request)) ? SrtControlFile(request) : "";
    if (!control.empty()) Append(argv, {"--control-fd", "3"});
    argv.emplace_back("--");
    Append(argv, request.command);
    const SrtJson content = TRY(SrtSettings(request, Program()));
    return Launch{WithoutInheritedDescriptors(argv, control),
                  SrtEnvironment(request, content),
                  {{settings, SrtText(content, 2)}}};
  }
};

}  // namespace

std::unique_ptr<Backend> MakeSrtBackend() { return std::make_unique<SrtBackend>(); }

}  // namespace cellcheck
