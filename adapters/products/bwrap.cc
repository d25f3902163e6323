// bubblewrap: namespaces, mounts and a system call filter. It has no resource limits.
#include <sys/socket.h>
#include <unistd.h>

#include "adapters/products/binds.h"
#include "adapters/products/product.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "sandbox/cell/syscall_filter.h"

namespace cellcheck {
namespace {

// Shows these entries of `root` at the top of the cell's own root, where bubblewrap can then add mount points.
void ShowTopEntries(const std::string& root, const std::string& seen_as, const Strings& names, Strings& argv) {
  for (const std::string& name : names) {
    const std::string source = JoinPath(root, name);
    if (!Exists(source) || Has({"proc", "sys", "dev", "tmp", NameOf(kWorkspaceInCell)}, name)) continue;
    const Result<std::string> link = ReadLink(source);
    Append(argv, {link ? "--symlink" : "--ro-bind", link.value_or(JoinPath(seen_as, name)), "/" + name});
  }
}

// bubblewrap maps the job to whoever starts it, so root has to become the job's user first.
bool DropsRoot(const Contract& contract) { return geteuid() == 0 && IdentityFor(contract).uid != 0; }

// The unpacked image is closed to other users, for its set-uid programs. Only this launcher sees it here.
std::string ImageView(const CellRequest& request) { return JoinPath(request.scratch, "image"); }

Strings AsJobsUser(const CellRequest& request, const std::string& image_root, const Strings& argv) {
  const JobIdentity identity = IdentityFor(request.contract);
  Strings line;
  if (!image_root.empty()) {
    line = {"unshare",
            "--mount",
            "sh",
            "-c",
            R"(mkdir "$1" && mount --rbind "$0" "$1" && shift && exec env -u PWD "$@")",
            image_root,
            ImageView(request)};
  }
  Append(line, {"setpriv", "--reuid", std::to_string(identity.uid), "--regid", std::to_string(identity.gid),
                "--clear-groups"});
  Append(line, argv);
  return line;
}

class BwrapBackend : public ProductBackend {
 public:
  BwrapBackend() : ProductBackend({.name = "bwrap", .program = "bwrap", .images = Product::Images::kOptional}) {}

 private:
  Result<Launch> Translate(const CellRequest& request) const override {
    const Contract& contract = request.contract;
    const bool sees_host = contract.filesystem.allow_host_reads && ImageRoot().empty();
    const JobIdentity identity = IdentityFor(contract);
    // Its init keeps the environment that it was started with, even after --clearenv.
    Launch launch{.environment = JobEnvironment(request, sees_host ? CallersHome() : "/tmp")};
    Strings& argv = launch.argv;
    argv = {Program(), "--unshare-all", "--unshare-user", "--disable-userns", "--new-session", "--die-with-parent"};
    Append(argv, {"--uid", std::to_string(identity.uid), "--gid", std::to_string(identity.gid), "--cap-drop", "ALL"});
    if (contract.network.mode == NetworkMode::kOpen) argv.emplace_back("--share-net");
    launch.stubs = TRY(AddMounts(request, sees_host, argv));
    Append(argv, {"--chdir", sees_host ? request.workspace : kWorkspaceInCell});
    // A socket can be reached through a read-only mount, so a cell that sees the host must not be able to dial one.
    const bool no_sockets = sees_host && contract.isolation.sockets;
    std::string filter;
    if (contract.isolation.syscalls || no_sockets) {
      Policy::Syscalls syscalls = DefaultSyscalls();
      if (no_sockets) std::erase(syscalls.socket_families, AF_UNIX);
      syscalls.datagram_pairs = !no_sockets;
      filter = JoinPath(request.scratch, "filter.bpf");
      launch.files[filter] = TRY(CompileSyscallFilter(syscalls));
      Append(argv, {"--seccomp", "3"});
    }
    argv.emplace_back("--");
    Append(argv, request.command);
    if (DropsRoot(contract)) argv = AsJobsUser(request, ImageRoot(), argv);
    argv = WithoutInheritedDescriptors(argv, filter);
    return launch;
  }

  Result<Strings> AddMounts(const CellRequest& request, bool sees_host, Strings& argv) const {
    const BindPlan plan = TRY(sees_host ? PlanBinds(request, true) : PlanBindsWithResolver(request));
    if (sees_host) {
      // Sockets work through a read-only mount, so the folder that has most of them is covered.
      Append(argv, {"--ro-bind", "/", "/", "--tmpfs", "/run"});
    } else if (ImageRoot().empty()) {
      ShowTopEntries("/", "/", {"usr", "bin", "sbin", "lib", "lib32", "lib64"}, argv);
    } else {
      TRY(MakeMountPoints(ImageRoot(), plan.binds));
      ShowTopEntries(ImageRoot(), DropsRoot(request.contract) ? ImageView(request) : ImageRoot(),
                     TRY(ListFolder(ImageRoot())), argv);
    }
    // A job that is the host's root, as with `identity: caller`, owns the kernel's files.
    Append(argv, {"--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--dev", "/dev"});
    for (const std::string& file : RevealingKernelFiles()) {
      if (Exists(file) && !IsFolder(file)) Append(argv, {"--ro-bind", "/dev/null", file});
    }
    Strings scratch{"/dev/shm", "/tmp"};
    Append(scratch, ExtraScratchFolders(request.contract));
    for (const std::string& folder : scratch) {
      Append(argv, {"--size", std::to_string(ScratchBytes(request.contract, folder)), "--tmpfs", folder});
    }
    Append(argv,
           sees_host ? Strings{"--ro-bind", request.workspace, request.workspace} : Strings{"--dir", kWorkspaceInCell});
    for (const Bind& bind : plan.binds)
      Append(argv, {bind.writable ? "--bind" : "--ro-bind", bind.source, bind.target});
    Append(argv, {"--remount-ro", "/dev", "--remount-ro", sees_host ? "/run" : "/"});
    return plan.stubs;
  }
};

}  // namespace

std::unique_ptr<Backend> MakeBwrapBackend() { return std::make_unique<BwrapBackend>(); }

}  // namespace cellcheck
