// Docker and Podman: a private engine in a sealed stage, and the machine's own when attached.
#include <fmt/core.h>

#include "adapters/engine/container_engine.h"
#include "adapters/products/binds.h"
#include "adapters/products/product.h"
#include "adapters/products/seccomp_profile.h"
#include "adapters/wrap/run_line.h"
#include "core/os/environment.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

void AddEngineLimits(const Contract::Resources& limits, Strings& argv) {
  if (limits.cpu_millis) argv.push_back(fmt::format("--cpus={}", static_cast<double>(*limits.cpu_millis) / 1000));
  if (limits.memory_mb) {
    // The second is memory and swap together.
    Append(argv, {fmt::format("--memory={}m", *limits.memory_mb), fmt::format("--memory-swap={}m", *limits.memory_mb)});
  }
  if (limits.process_limit) argv.push_back(fmt::format("--pids-limit={}", *limits.process_limit));
}

// An engine mounts scratch noexec, unless it is told otherwise.
void AddEngineScratch(const Contract& contract, bool is_podman, Strings& argv) {
  const auto runs_programs = [&](const char* folder) {
    return std::ranges::any_of(contract.filesystem.executable_paths, [&](const ContractPath& path) {
      return IsWithin(path.OnHost("", CallersHome()), folder);
    });
  };
  const auto add = [&](const std::string& folder, bool executable) {
    argv.push_back(fmt::format("--tmpfs={}:{}mode=1777,size={}", folder, executable ? "exec," : "",
                               ScratchBytes(contract, folder)));
  };
  add("/tmp", runs_programs("/tmp"));
  // With --read-only-tmpfs=false, Podman 5 makes its own /dev/shm read-only.
  if (is_podman || runs_programs("/dev/shm")) {
    add("/dev/shm", runs_programs("/dev/shm"));
  } else {
    argv.push_back(fmt::format("--shm-size={}", ScratchBytes(contract, "/dev/shm")));
  }
  for (const std::string& folder : ExtraScratchFolders(contract)) add(folder, true);
}

class EngineBackend : public ProductBackend {
 public:
  explicit EngineBackend(const std::string& name)
      : ProductBackend({.name = name, .program = name, .images = Product::Images::kNeeded}), name_(name) {}

  Result<std::unique_ptr<Cell>> Start(const CellRequest& request) override {
    return engine_.Own(TRY(ProductBackend::Start(request)), request.run_id);
  }

  void Finish() override { engine_.Finish(); }

 private:
  Status SetUp(const BackendContext& context) override {
    engine_ = TRY(context.sealed ? ContainerEngine::StartPrivate({.program = name_}, context)
                                 : ContainerEngine::Attach({name_}, context));
    not_recursive_ = "," + NonRecursiveField(name_);
    OwnTraits().version = engine_.Version();
    TRY(MakeMountPoints(ImageRoot(), {}));
    image_ = TRY(engine_.Import(ImageRoot()));
    return {};
  }

  Result<Launch> Translate(const CellRequest& request) const override {
    const Contract& contract = request.contract;
    const JobIdentity identity = IdentityFor(contract);
    const BindPlan plan = TRY(PlanBinds(request));
    const std::string container = "cellcheck-" + request.run_id;
    Launch launch{.argv = engine_.Client(), .stop = engine_.RemoveCommand(container), .grace = 2s, .stubs = plan.stubs};
    Strings& argv = launch.argv;
    Append(argv, {"run", "--rm", "--name=" + container, "--label=" + engine_.LabelFor(request.run_id), "--pull=never",
                  "--log-driver=none", fmt::format("--user={}:{}", identity.uid, identity.gid), "--cap-drop=ALL",
                  "--security-opt=no-new-privileges", "--cgroupns=private"});
    if (contract.network.mode != NetworkMode::kOpen) argv.emplace_back("--network=none");
    if (contract.filesystem.readonly_root) argv.emplace_back("--read-only");
    if (NeedsSeccompProfile(contract)) {
      const std::string profile = JoinPath(request.scratch, "seccomp.json");
      launch.files[profile] = SeccompProfile();
      argv.push_back("--security-opt=seccomp=" + profile);
    }
    AddEngineLimits(contract.resources, argv);
    AddEngineScratch(contract, name_ == "podman", argv);
    // Podman is told below to hand down its own limits.
    if (const std::optional<int64_t> limit = OpenFilesFor(contract); limit && name_ == "docker")
      argv.push_back(fmt::format("--ulimit=nofile={}", *limit));
    if (name_ == "podman") {
      // By default it adds unbounded scratch folders, passes proxy variables on, and raises hard limits, which
      // fails without CAP_SYS_RESOURCE.
      Append(argv, {"--read-only-tmpfs=false", "--http-proxy=false", "--unsetenv-all", "--ulimit=host"});
    }
    for (const Bind& bind : plan.binds) {
      // The mounts below a read-only one would stay writable.
      argv.push_back("--mount=" + MakeBindOption(bind.source, bind.target, !bind.writable).value + not_recursive_);
    }
    for (const std::string& entry : JobEnvironment(request, "/tmp")) {
      // A bare name takes its value from the client's environment, which keeps it off the command line.
      argv.push_back("--env=" + (Has(request.environment, entry) ? VariableName(entry) : entry));
    }
    Append(argv, {std::string("--workdir=") + kWorkspaceInCell, image_});
    Append(argv, request.command);
    return launch;
  }

  std::string name_;
  ContainerEngine engine_;
  std::string image_;
  std::string not_recursive_;
};

}  // namespace

std::unique_ptr<Backend> MakeDockerBackend() { return std::make_unique<EngineBackend>("docker"); }
std::unique_ptr<Backend> MakePodmanBackend() { return std::make_unique<EngineBackend>("podman"); }

}  // namespace cellcheck
