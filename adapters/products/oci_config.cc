#include "adapters/products/oci_config.h"

#include <nlohmann/json.hpp>

#include "adapters/products/product.h"
#include "adapters/products/seccomp_profile.h"
#include "core/os/files.h"

namespace cellcheck {
namespace {

using OciJson = nlohmann::ordered_json;

constexpr int64_t kOciCpuPeriod = 100'000;

OciJson OciProcess(const CellRequest& request, OciDialect dialect) {
  const JobIdentity identity = IdentityFor(request.contract);
  OciJson process{{"terminal", false},       {"user", {{"uid", identity.uid}, {"gid", identity.gid}}},
                  {"args", request.command}, {"env", JobEnvironment(request, "/tmp")},
                  {"cwd", kWorkspaceInCell}, {"noNewPrivileges", true}};
  for (const char* set : {"bounding", "effective", "inheritable", "permitted", "ambient"}) {
    process["capabilities"][set] = OciJson::array();
  }
  if (const std::optional<int64_t> limit = request.contract.resources.process_limit;
      limit && dialect == OciDialect::kGuestKernel) {
    process["rlimits"].push_back({{"type", "RLIMIT_NPROC"}, {"soft", *limit}, {"hard", *limit}});
  }
  if (const std::optional<int64_t> limit = OpenFilesFor(request.contract))
    process["rlimits"].push_back({{"type", "RLIMIT_NOFILE"}, {"soft", *limit}, {"hard", *limit}});
  return process;
}

OciJson OciMounts(const Contract& contract, const std::vector<Bind>& binds) {
  OciJson mounts = OciJson::array();
  const auto add = [&](const std::string& target, const char* type, const std::string& source, const Strings& options) {
    mounts.push_back({{"destination", target}, {"type", type}, {"source", source}, {"options", options}});
  };
  add("/proc", "proc", "proc", {"nosuid", "nodev", "noexec"});
  add("/dev", "tmpfs", "tmpfs", {"nosuid", "mode=755", "size=64k"});
  add("/dev/pts", "devpts", "devpts", {"nosuid", "noexec", "newinstance", "ptmxmode=0666"});
  Strings scratch{"/dev/shm", "/tmp"};
  Append(scratch, ExtraScratchFolders(contract));
  for (const std::string& folder : scratch) {
    add(folder, "tmpfs", "tmpfs",
        {"nosuid", "nodev", "mode=1777", "size=" + std::to_string(ScratchBytes(contract, folder))});
  }
  for (const Bind& bind : binds) {
    // Not recursive: the mounts below a read-only one would stay writable.
    add(bind.target, "bind", bind.source, {"bind", "nosuid", "nodev", bind.writable ? "rw" : "ro"});
  }
  return mounts;
}

// On cgroup v1 without swap accounting, a runtime fails on a limit for memory and swap together.
bool CanLimitSwap() {
  return !IsFolder("/sys/fs/cgroup/memory") || Exists("/sys/fs/cgroup/memory/memory.memsw.limit_in_bytes");
}

OciJson OciResources(const Contract::Resources& limits, OciDialect dialect) {
  // Runtimes add the harmless devices to this.
  OciJson resources{{"devices", {{{"allow", false}, {"access", "rwm"}}}}};
  if (limits.memory_mb) resources["memory"]["limit"] = *limits.memory_mb << 20;
  if (limits.memory_mb && CanLimitSwap()) resources["memory"]["swap"] = *limits.memory_mb << 20;
  if (limits.cpu_millis) {
    resources["cpu"] = {{"quota", *limits.cpu_millis * kOciCpuPeriod / 1000}, {"period", kOciCpuPeriod}};
  }
  if (limits.process_limit && dialect != OciDialect::kGuestKernel) resources["pids"]["limit"] = *limits.process_limit;
  return resources;
}

OciJson OciLinux(const CellRequest& request, OciDialect dialect) {
  OciJson section;
  for (const std::string type : {"mount", "pid", "ipc", "uts", "cgroup", "network"}) {
    if (type == "network" && request.contract.network.mode == NetworkMode::kOpen) continue;
    section["namespaces"].push_back({{"type", type}});
  }
  if (dialect == OciDialect::kProcessOnly) return section;
  section["cgroupsPath"] = "cellcheck-" + request.run_id;
  section["resources"] = OciResources(request.contract.resources, dialect);
  if (dialect == OciDialect::kGuestKernel) return section;
  section["maskedPaths"] = RevealingKernelFiles();
  section["readonlyPaths"] = {"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"};
  if (NeedsSeccompProfile(request.contract)) section["seccomp"] = OciJson::parse(SeccompProfile());
  return section;
}

}  // namespace

std::string OciConfig(const CellRequest& request, const std::string& root, const std::vector<Bind>& binds,
                      OciDialect dialect) {
  // All cells share the root, so it is read-only even where the contract does not ask for that.
  const OciJson config{
      {"ociVersion", "1.0.0"},
      {"hostname", "cell"},
      {"root", {{"path", root}, {"readonly", true}}},
      {"process", OciProcess(request, dialect)},
      {"mounts", dialect == OciDialect::kProcessOnly ? OciJson::array() : OciMounts(request.contract, binds)},
      {"linux", OciLinux(request, dialect)}};
  return config.dump(2, ' ', false, OciJson::error_handler_t::replace) + "\n";
}

}  // namespace cellcheck
