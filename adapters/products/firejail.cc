// Firejail: the host's own files, with parts hidden or made read-only. The job runs as the caller.
#include <algorithm>

#include "adapters/products/binds.h"
#include "adapters/products/product.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

// A whitelisted path hides all else in its top folder: the home folder, or the first folder below the root.
void HideTheRestOfTheHost(const CellRequest& request, Strings& argv) {
  const Contract::Filesystem& files = request.contract.filesystem;
  Strings shown = HostPaths(request, files.readonly_inputs);
  Append(shown, HostPaths(request, files.writable_paths));
  shown.push_back(request.kit);
  const auto shows = [&](const std::string& folder) {
    return std::any_of(shown.begin(), shown.end(), [&](const std::string& path) { return IsWithin(path, folder); });
  };
  if (!shows(request.workspace)) shown.push_back(request.workspace);
  for (const std::string& path : shown) {
    if (!IsWithin(path, "/usr") && !IsWithin(path, "/etc")) argv.push_back("--whitelist=" + path);
  }
  // It keeps the host's /etc, where a job that root starts can read these.
  for (const char* path : {"/etc/shadow*", "/etc/gshadow*", "/etc/ssh"})
    argv.push_back(std::string("--blacklist=") + path);
  if (!shows(CallersHome())) argv.emplace_back("--private");
  const Strings system = Split("bin dev etc home lib lib32 lib64 libx32 proc root run sbin sys tmp usr", ' ');
  for (const std::string& name : ListFolder("/").value_or(Strings())) {
    if (!Has(system, name) && !shows("/" + name)) argv.push_back("--blacklist=/" + name);
  }
}

// It has no private /run, where the host's sockets are.
void HideRunFolder(Strings& argv) {
  for (const std::string& name : ListFolder("/run").value_or(Strings())) {
    if (name != "firejail" && !ReadLink("/run/" + name)) argv.push_back("--blacklist=/run/" + name);
  }
  // --private-tmp keeps this one.
  argv.emplace_back("--blacklist=/tmp/.X11-unix");
}

// Not `--read-only=/`: that mounts a copy over the root, which `..` then reaches, and where no later rule holds.
void MakeTheHostReadOnly(Strings& argv) {
  for (const std::string& name : ListFolder("/").value_or(Strings())) {
    const std::string path = "/" + name;
    if (Has({"dev", "proc", "run", "sys", "tmp"}, name) || ReadLink(path) || Has(argv, "--blacklist=" + path)) continue;
    argv.push_back("--read-only=" + path);
  }
}

// Nothing can be shown below a blacklisted folder. One that holds a grant stays, and its other entries are blacklisted.
void BlacklistAroundGrants(const std::string& path, const std::vector<Bind>& binds, Strings& argv) {
  const auto below = [&](const Bind& bind) { return bind.target != path && IsWithin(bind.target, path); };
  if (std::none_of(binds.begin(), binds.end(), below)) return argv.push_back("--blacklist=" + path);
  argv.push_back("--read-only=" + path);
  for (const std::string& name : ListFolder(path).value_or(Strings())) {
    const auto is_it = [entry = JoinPath(path, name)](const Bind& bind) { return bind.target == entry; };
    if (std::none_of(binds.begin(), binds.end(), is_it)) BlacklistAroundGrants(JoinPath(path, name), binds, argv);
  }
}

// It takes 128 arguments at most, which the matches of a glob soon pass. The rules then go into a profile.
Status AddPathRules(const Strings& rules, const CellRequest& request, Launch& launch) {
  constexpr size_t kRoomOnCommandLine = 120;
  if (launch.argv.size() + rules.size() + request.command.size() <= kRoomOnCommandLine) {
    Append(launch.argv, rules);
    return {};
  }
  const std::string profile = JoinPath(request.scratch, "paths.profile");
  for (std::string rule : rules) {
    if (rule.find_first_of("#\n") != std::string::npos) return Fail("a Firejail profile cannot say " + Printable(rule));
    rule[rule.find('=')] = ' ';
    launch.files[profile] += rule.substr(2) + "\n";
  }
  std::erase(launch.argv, "--noprofile");
  launch.argv.push_back("--profile=" + profile);
  return {};
}

class FirejailBackend : public ProductBackend {
 public:
  FirejailBackend() : ProductBackend({.name = "firejail", .program = "firejail"}) {}

 private:
  Result<Launch> Translate(const CellRequest& request) const override {
    const Contract& contract = request.contract;
    const Contract::Filesystem& files = contract.filesystem;
    const BindPlan plan = TRY(PlanBinds(request, true));
    Launch launch{.environment = JobEnvironment(request, CallersHome()), .stubs = plan.stubs};
    // In a PID namespace such as the stage's, it otherwise takes itself for sandboxed and applies nothing.
    launch.environment->emplace_back("container=lxc");
    Strings& argv = launch.argv;
    // It would leave the job the caller's terminal.
    argv = {"setsid",
            Program(),
            "--quiet",
            "--noprofile",
            "--deterministic-exit-code",
            "--deterministic-shutdown",
            "--caps.drop=all",
            "--nonewprivs",
            "--nogroups",
            "--ipc-namespace",
            "--hostname=cell",
            "--private-dev",
            "--restrict-namespaces",
            "--dbus-user=none",
            "--dbus-system=none"};
    argv.emplace_back("--rmenv=container");
    if (contract.network.mode != NetworkMode::kOpen) argv.emplace_back("--net=none");
    if (contract.isolation.syscalls) {
      Append(argv, {"--seccomp=@aio,@keyring,@mount,userfaultfd,io_uring_setup", "--seccomp.block-secondary",
                    "--protocol=unix,inet,inet6,netlink"});
    }
    if (const std::optional<int64_t> limit = contract.resources.process_limit) {
      argv.push_back("--rlimit-nproc=" + std::to_string(*limit));
    }
    if (const std::optional<int64_t> limit = contract.resources.disk_mb) {
      argv.push_back("--rlimit-fsize=" + std::to_string(*limit << 20));
    }
    if (!files.allow_host_reads) HideTheRestOfTheHost(request, argv);
    if (!IsWithin(request.workspace, "/tmp")) argv.emplace_back("--private-tmp");
    if (contract.isolation.sockets) HideRunFolder(argv);
    MakeTheHostReadOnly(argv);
    Strings rules;
    for (const Bind& bind : plan.binds) {
      if (bind.source != bind.target && bind.source != request.kit) {
        BlacklistAroundGrants(bind.target, plan.binds, rules);
        continue;
      }
      // Only this makes it a mount point, which cannot be renamed.
      rules.push_back("--read-only=" + bind.target);
      if (bind.writable) rules.push_back("--read-write=" + bind.target);
    }
    TRY(AddPathRules(rules, request, launch));
    Append(argv, {"--private-cwd=" + request.workspace, "--"});
    Append(argv, request.command);
    return launch;
  }
};

}  // namespace

std::unique_ptr<Backend> MakeFirejailBackend() { return std::make_unique<FirejailBackend>(); }

}  // namespace cellcheck
