// The products that run an OCI bundle. They share its configuration, and differ in how they are called.
#include "adapters/image/unpack.h"
#include "adapters/products/oci_config.h"
#include "adapters/products/product.h"
#include "adapters/products/seccomp_profile.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

class BundleBackend : public ProductBackend {
 public:
  BundleBackend(const std::string& name, const std::string& program, OciDialect dialect)
      : ProductBackend({.name = name, .program = program, .images = Product::Images::kNeeded, .needs_root = true}),
        dialect_(dialect) {}

 protected:
  // The cell's scratch folder becomes the bundle.
  Result<Launch> MakeBundle(const CellRequest& request, const BindPlan& plan) const {
    TRY(MakeMountPoints(ImageRoot(), plan.binds));
    const std::string config = OciConfig(request, ImageRoot(), plan.binds, dialect_);
    return Launch{.files = {{JoinPath(request.scratch, "config.json"), config}}, .grace = 2s, .stubs = plan.stubs};
  }

 private:
  OciDialect dialect_;
};

// runc, and those that copy its command line.
class RuntimeBackend : public BundleBackend {
 public:
  RuntimeBackend(const char* name, const char* program, OciDialect dialect) : BundleBackend(name, program, dialect) {
    OwnTraits().needs_pilot = false;
  }

  Result<std::unique_ptr<Cell>> Start(const CellRequest& request) override {
    if (janitor_ != nullptr) janitor_->RunAtEnd(Call(request, {"delete", "--force"}));
    return BundleBackend::Start(request);
  }

 protected:
  // The program with its global options.
  virtual Strings Runtime(const CellRequest& /*request*/) const { return {Program()}; }

 private:
  Status SetUp(const BackendContext& context) override {
    state_ = JoinPath(context.scratch, "runtime-state");
    if (!context.sealed) janitor_ = &context.janitor;
    return {};
  }

  Strings Call(const CellRequest& request, const Strings& action) const {
    Strings argv = Runtime(request);
    Append(argv, {"--root", state_});
    Append(argv, action);
    argv.push_back("cellcheck-" + request.run_id);
    return argv;
  }

  Result<Launch> Translate(const CellRequest& request) const override {
    Launch launch = TRY(MakeBundle(request, TRY(PlanBindsWithResolver(request))));
    launch.argv = Call(request, {"run", "--bundle", request.scratch});
    // `run` then deletes the container. runsc's `delete --force` would wait five seconds for `run` to notice.
    launch.stop = Call(request, {"kill"});
    launch.stop.emplace_back("KILL");
    return launch;
  }

  std::string state_;
  // Only when attached: a sealed stage takes its containers with it.
  const Janitor* janitor_ = nullptr;
};

class CrunBackend : public RuntimeBackend {
 public:
  CrunBackend() : RuntimeBackend("crun", "crun", OciDialect::kWhole) {}

 private:
  Strings Runtime(const CellRequest& /*request*/) const override {
    if (!Exists("/sys/fs/cgroup/unified/cgroup.procs")) return {Program()};
    // It refuses a machine that mounts both versions of cgroups, so it is shown only the first.
    return {"unshare", "--mount", "/bin/sh", "-c", R"(umount -l /sys/fs/cgroup/unified && exec "$0" "$@")", Program()};
  }
};

class GvisorBackend : public RuntimeBackend {
 public:
  GvisorBackend() : RuntimeBackend("gvisor", "runsc", OciDialect::kGuestKernel) { OwnTraits().overhead_mb = 64; }

 private:
  Strings Runtime(const CellRequest& request) const override {
    return {Program(), request.contract.network.mode == NetworkMode::kOpen ? "--network=host" : "--network=none"};
  }
};

// As a bundle, because its --user looks the user up with the image's own getent.
class NspawnBackend : public BundleBackend {
 public:
  NspawnBackend() : BundleBackend("nspawn", "systemd-nspawn", OciDialect::kProcessOnly) {}

 private:
  // It takes a root without /usr for a mistake, and cannot add /run to a read-only one.
  Status SetUp(const BackendContext& /*context*/) override {
    for (const char* folder : {"usr", "run"}) {
      TRY(MakeFolders(JoinPath(ImageRoot(), TRY(ResolveInRoot(ImageRoot(), folder)))));
    }
    // It sets up /run through the image's links, as root, and before it has changed its root.
    return ConfineLinks(ImageRoot());
  }

  Result<Launch> Translate(const CellRequest& request) const override {
    const BindPlan plan = TRY(PlanBindsWithResolver(request));
    Launch launch = TRY(MakeBundle(request, plan));
    Strings& argv = launch.argv;
    argv = {Program(), "--quiet", "--oci-bundle=" + request.scratch, "--machine=cellcheck-" + request.run_id};
    // The stage has no systemd to register with. Resource limits would be properties of its unit, so there are none.
    Append(argv, {"--register=no", "--keep-unit", "--console=pipe", "--resolv-conf=off", "--timezone=off",
                  "--link-journal=no", "--read-only", "--no-new-privileges=yes"});
    // By default the cell has /dev/net/tun, and can list the keys of its user.
    Append(argv, {"--tmpfs=/dev/net:ro", "--bind-ro=/dev/null:/proc/keys"});
    // Its own default raises the hard limit, which fails without CAP_SYS_RESOURCE.
    const std::optional<int64_t> open_files = OpenFilesFor(request.contract);
    argv.push_back("--rlimit=RLIMIT_NOFILE=" + (open_files ? std::to_string(*open_files) : "1024:4096"));
    if (NeedsSeccompProfile(request.contract)) {
      argv.emplace_back("--system-call-filter=~@keyring @mount bpf io_uring_setup setns unshare userfaultfd");
    }
    const auto escaped = [](const std::string& path) { return ReplaceAll(ReplaceAll(path, "\\", "\\\\"), ":", "\\:"); };
    Strings scratch{"/tmp", "/dev/shm"};
    Append(scratch, ExtraScratchFolders(request.contract));
    for (const std::string& folder : scratch) {
      argv.push_back("--tmpfs=" + escaped(folder) +
                     ":mode=1777,size=" + std::to_string(ScratchBytes(request.contract, folder)));
    }
    for (const Bind& bind : plan.binds) {
      argv.push_back((bind.writable ? "--bind=" : "--bind-ro=") + escaped(bind.source) + ":" + escaped(bind.target) +
                     ":norbind");
    }
    return launch;
  }
};

}  // namespace

std::unique_ptr<Backend> MakeRuncBackend() {
  return std::make_unique<RuntimeBackend>("runc", "runc", OciDialect::kWhole);
}
std::unique_ptr<Backend> MakeCrunBackend() { return std::make_unique<CrunBackend>(); }
std::unique_ptr<Backend> MakeGvisorBackend() { return std::make_unique<GvisorBackend>(); }
std::unique_ptr<Backend> MakeNspawnBackend() { return std::make_unique<NspawnBackend>(); }

}  // namespace cellcheck
