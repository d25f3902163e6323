#include "adapters/engine/container_engine.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "adapters/image/archive_writer.h"
#include "adapters/image/stores.h"
#include "adapters/products/product.h"
#include "adapters/wrap/run_line.h"
#include "core/formats/digest.h"
#include "core/formats/json_input.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"

namespace cellcheck {
namespace {

// The `opt` plugin would create /opt/containerd on the machine.
constexpr const char* kContainerdSettings = R"(version = 2
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
)";

Result<Child> StartDaemon(const Strings& argv, const std::string& log_file, Millis patience,
                          const std::function<bool()>& ready) {
  const Fd log = TRY(Open(log_file, O_WRONLY | O_CREAT | O_TRUNC, 0600));
  Child daemon = TRY(Spawn({.argv = argv, .folder = "/"}, {.out = log.Get(), .err = log.Get()}));
  for (const Deadline deadline = After(patience); !ready();) {
    if (!daemon.Wait(After(20ms)) && !Passed(deadline)) continue;
    Tail said(600);
    said.Add(ReadFile(log_file).value_or(""));
    return Fail(fmt::format("a private {} did not start: {}", argv[0], Printable(Trim(said.Text()))));
  }
  return daemon;
}

// --start-timeout lengthens it, for a slow machine.
Millis EnginePatience(const BackendContext& context) {
  return std::max<Millis>(60s, context.start_timeout.value_or(0ms));
}

bool IsPodman(const Strings& client) { return ParseEngineClient(client).value_or(EngineClient()).product == "podman"; }

std::string CleanMark(const std::string& scratch) { return JoinPath(scratch, "engine-is-clean"); }

Result<std::string> AskBriefly(const Strings& client, const Strings& words) { return AskEngine(client, words, 20s); }

Strings ForcedRemoval(Strings client) {
  // Podman would first wait ten seconds for SIGTERM to work.
  const bool waits = IsPodman(client);
  Append(client, {"rm", "--force", "--volumes"});
  if (waits) client.emplace_back("--time=0");
  return client;
}

// True once the engine lists none. A removal fails while the engine's own `--rm` is at work, so it looks again.
bool RemoveContainers(const Strings& client, const std::string& label) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    const Result<std::string> listed = AskBriefly(client, {"ps", "--all", "--quiet", "--filter", "label=" + label});
    if (!listed) return false;
    if (listed->empty()) return true;
    if (!AskBriefly(ForcedRemoval(client), Split(*listed, '\n'))) usleep(100'000);
  }
  return false;
}

bool RemoveLeftovers(const EngineLeftovers& leftovers) {
  const bool gone = RemoveContainers(leftovers.client, leftovers.name);
  for (const char* kind : {"network", "volume", "image"}) {
    const Result<std::string> listed =
        AskBriefly(leftovers.client, {kind, "ls", "--quiet", "--filter", "label=" + leftovers.name});
    for (const std::string& id : Split(listed.value_or(""), '\n'))
      IgnoreFailure(AskBriefly(leftovers.client, {kind, "rm", id}));
  }
  // Most runs have neither.
  IgnoreFailure(AskBriefly(leftovers.client, {"rmi", "--", leftovers.name}));
  for (const std::string& name : leftovers.volumes) IgnoreFailure(AskBriefly(leftovers.client, {"volume", "rm", name}));
  return gone;
}

class ContainerCell : public Cell {
 public:
  ContainerCell(std::unique_ptr<Cell> process, Strings client, std::string label)
      : process_(std::move(process)), client_(std::move(client)), label_(std::move(label)) {}

  int ExitFd() const override { return process_->ExitFd(); }
  pid_t LauncherPid() const override { return process_->LauncherPid(); }
  std::optional<ExitStatus> Wait(Deadline deadline) override { return process_->Wait(deadline); }
  void Kill() override {
    process_->Kill();
    RemoveContainers(client_, label_);
  }

 private:
  std::unique_ptr<Cell> process_;
  Strings client_;
  std::string label_;
};

// Root's Podman keeps caches there, whatever its --root.
Status CoverPodmanFolders(const Janitor& janitor) {
  for (const char* folder : {"/var/cache/containers", "/var/lib/containers", "/var/lib/cni"}) {
    if (!Exists(folder)) janitor.RunAtEnd({"rmdir", folder});
    TRY(MakeFolders(folder));
    if (mount("tmpfs", folder, "tmpfs", MS_NOSUID | MS_NODEV, "mode=700") != 0) return FailErrno("covering", folder);
  }
  return {};
}

Strings PrivateClient(const EngineSettings& settings, const Strings& own_options) {
  Strings client = settings.prefix;
  client.push_back(settings.program);
  Append(client, own_options);
  Append(client, settings.options);
  return client;
}

Strings PrivatePodmanClient(const EngineSettings& settings, const std::string& folder, const std::string& run_folder) {
  Strings client = PrivateClient(
      settings, {"--root=" + JoinPath(folder, "data"), "--runroot=" + JoinPath(run_folder, "storage"),
                 "--tmpdir=" + JoinPath(run_folder, "tmp"), "--network-config-dir=" + JoinPath(folder, "networks"),
                 "--volumepath=" + JoinPath(folder, "volumes"),
                 // The stage has no systemd and no journal.
                 "--cgroup-manager=cgroupfs", "--events-backend=none"});
  // Its default runtime, crun, refuses a machine that mounts both versions of cgroups.
  const bool chosen = std::ranges::any_of(
      settings.options, [](const std::string& word) { return word == "--runtime" || word.starts_with("--runtime="); });
  if (!chosen && Exists("/sys/fs/cgroup/unified/cgroup.procs") && FindProgram("runc") &&
      AskBriefly(client, {"info", "--format", "{{.Host.OCIRuntime.Name}}"}).value_or("crun") == "crun")
    client.emplace_back("--runtime=runc");
  return client;
}

// The older format of `docker save`, which both engines load.
Status PackImage(const std::string& layer, const std::string& config, const std::string& name,
                 const std::string& file) {
  nlohmann::ordered_json settings = TRY(ParseJson(config));
  settings.erase("history");
  settings["rootfs"] = {{"type", "layers"}, {"diff_ids", Strings{TRY(Sha256OfFile(layer))}}};
  const nlohmann::ordered_json image{
      {"Config", "config.json"}, {"RepoTags", Strings{name + ":latest"}}, {"Layers", Strings{"layer.tar"}}};
  ArchiveWriter writer = TRY(ArchiveWriter::Create(file, ArchiveWriter::Format::kTar));
  TRY(writer.Add({.path = "manifest.json", .mode = S_IFREG | 0644}, "[" + image.dump() + "]"));
  TRY(writer.Add({.path = "config.json", .mode = S_IFREG | 0644}, settings.dump()));
  TRY(writer.AddTree(layer, "layer.tar"));
  return writer.Close();
}

}  // namespace

Result<PrivateDockerd> PrivateDockerd::Start(const EngineSettings& settings, const std::string& folder,
                                             const std::string& run_folder, Millis patience) {
  TRY(FindProgram("dockerd"));
  TRY(MakeFolders(folder, 0711));
  const auto file = [&](const char* name) { return JoinPath(folder, name); };
  const auto run = [&](const char* name) { return JoinPath(run_folder, name); };
  TRY(CreateFile(file("containerd.toml"), kContainerdSettings));
  TRY(CreateFile(file("daemon.json"), settings.daemon_json));
  // Before version 23 it writes a key there, whatever its data root.
  if (IsFolder("/etc/docker") && mount("tmpfs", "/etc/docker", "tmpfs", MS_NOSUID | MS_NODEV, "mode=700") != 0) {
    return FailErrno("covering /etc/docker in the stage");
  }

  PrivateDockerd daemon;
  daemon.address_ = "unix://" + run("dockerd.sock");
  daemon.containerd_ =
      TRY(StartDaemon({"containerd", "--config", file("containerd.toml"), "--root", file("containerd"), "--state",
                       run("containerd"), "--address", run("containerd.sock")},
                      file("containerd.log"), patience, [&] { return Exists(run("containerd.sock")); }));
  const auto answers = [&] {
    return Exists(run("dockerd.sock")) && Output({.argv = {settings.program, "--host", daemon.address_, "version"}});
  };
  daemon.dockerd_ = TRY(StartDaemon(
      {"dockerd", "--config-file", file("daemon.json"), "--host", daemon.address_, "--containerd",
       run("containerd.sock"), "--data-root", file("data"), "--exec-root", run("exec"), "--pidfile", run("dockerd.pid"),
       "--exec-opt", "native.cgroupdriver=cgroupfs", "--group", "0", "--log-level", "warn"},
      file("dockerd.log"), patience, answers));
  return daemon;
}

void PrivateDockerd::Stop() {
  for (Child* daemon : {&dockerd_, &containerd_}) {
    daemon->Signal(SIGTERM);
    daemon->Wait(After(3s));
    *daemon = Child();
  }
}

Result<ContainerEngine> ContainerEngine::Attach(const Strings& client, const BackendContext& context,
                                                const Strings& volumes) {
  ContainerEngine engine;
  EngineLeftovers& leftovers = engine.leftovers_;
  leftovers.client = client;
  TRY(engine.Greet(context));
  // From a listing that worked, so that a failure can never mark one of the user's volumes as ours.
  const Strings existing = volumes.empty() ? Strings() : Split(TRY(AskBriefly(client, {"volume", "ls", "-q"})), '\n');
  std::ranges::copy_if(volumes, std::back_inserter(leftovers.volumes),
                       [&](const std::string& name) { return !Has(existing, name); });
  // An engine that a sealed stage can reach ends with that stage.
  if (context.sealed) return engine;
  Strings order{context.self,   "internal",
                "clean-engine", CleanMark(context.scratch),
                leftovers.name, Join(leftovers.volumes, ",")};
  Append(order, client);
  context.janitor.RunAtEnd(order);
  return engine;
}

Result<ContainerEngine> ContainerEngine::StartPrivate(const EngineSettings& settings, const BackendContext& context) {
  TRY(FindProgram(settings.program));
  const std::string product = NameOf(settings.program);
  if (geteuid() != 0) return Fail("a private " + product + " needs root; use sudo, or --attach for this machine's own");
  ContainerEngine engine;
  const std::string folder = JoinPath(context.scratch, product);
  // A socket's path must be short, and Podman allows its run folder 50 bytes.
  engine.run_folder_ = TRY(TempTree::Create("/run", 0711));
  if (product == "podman") {
    TRY(CoverPodmanFolders(context.janitor));
    engine.leftovers_.client = PrivatePodmanClient(settings, folder, engine.run_folder_.Path());
  } else {
    engine.dockerd_ = TRY(PrivateDockerd::Start(settings, folder, engine.run_folder_.Path(), EnginePatience(context)));
    engine.leftovers_.client = PrivateClient(settings, {"--host", engine.dockerd_->Address()});
  }
  TRY(engine.Greet(context));
  return engine;
}

Status ContainerEngine::Greet(const BackendContext& context) {
  scratch_ = context.scratch;
  leftovers_.name = "cellcheck-" + RandomHex(12);
  // Docker's client reads the options, and its releases spell some differently.
  const char* format =
      IsPodman(Client())
          ? "{{.Client.Version}}"
          : "{{.Server.Version}}{{if ne .Server.Version .Client.Version}} (client {{.Client.Version}}){{end}}";
  version_ = TRY(While("reaching the container engine",
                       AskEngine(Client(), {"version", "--format", format}, EnginePatience(context))));
  return {};
}

Strings ContainerEngine::RemoveCommand(const std::string& container) const {
  Strings command = ForcedRemoval(Client());
  command.push_back(container);
  return command;
}

bool ContainerEngine::RemoveContainersOf(const std::string& run_id) const {
  return RemoveContainers(Client(), LabelFor(run_id));
}

Result<std::string> ContainerEngine::Import(const std::string& root, const std::string& config) const {
  const TempTree packed = TRY(TempTree::Create(scratch_));
  const std::string file = JoinPath(packed.Path(), "root.tar");
  TRY(PackFolder(root, file));
  if (config.empty()) {
    TRY(AskEngine(Client(), {"import", file, leftovers_.name}));
  } else {
    const std::string image = JoinPath(packed.Path(), "image.tar");
    TRY(PackImage(file, config, leftovers_.name, image));
    TRY(LoadEngineImage(Client(), image));
  }
  return leftovers_.name;
}

std::unique_ptr<Cell> ContainerEngine::Own(std::unique_ptr<Cell> client, const std::string& run_id) const {
  return std::make_unique<ContainerCell>(std::move(client), Client(), LabelFor(run_id));
}

void ContainerEngine::Finish() {
  if (Client().empty()) return;
  if (RemoveLeftovers(leftovers_)) IgnoreFailure(CreateFile(CleanMark(scratch_), ""));
  if (dockerd_) dockerd_->Stop();
}

std::string NonRecursiveField(const std::string& product) {
  // Docker 25 renamed it, and 29 refuses the old name.
  const std::string client = product == "docker" ? ProgramVersion(product).value_or("") : "";
  const bool renamed = ParseInteger(client.substr(0, client.find('.'))).value_or(0) >= 25;
  return renamed ? "bind-recursive=disabled" : "bind-nonrecursive";
}

Result<int> RunEngineCleanupHelper(const Strings& arguments) {
  if (arguments.size() < 4) return Fail("usage: clean-engine MARK NAME VOLUMES CLIENT...");
  if (Exists(arguments[0])) return 0;
  const EngineLeftovers leftovers{{arguments.begin() + 3, arguments.end()}, arguments[1], Split(arguments[2], ',')};
  RemoveLeftovers(leftovers);
  // The daemon may still have been creating a container for a client that is now dead.
  sleep(1);
  return RemoveLeftovers(leftovers) ? 0 : 1;
}

}  // namespace cellcheck
