#include "adapters/devcontainer/devcontainer.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "adapters/compose/project.h"
#include "adapters/devcontainer/configuration.h"
#include "adapters/devcontainer/launch.h"
#include "adapters/devcontainer/local_image.h"
#include "adapters/image/image.h"
#include "adapters/products/binds.h"
#include "adapters/wrap/line_edits.h"
#include "adapters/wrap/machine_reach.h"
#include "adapters/wrap/redirection.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

constexpr Millis kPatienceForLifecycle = 300s;

// Each dev container has its own volume with this in the name. So has each cell: an anonymous one.
constexpr const char* kDevcontainerId = "${devcontainerId}";

bool IsSharedVolume(const RunMount& mount) {
  return mount.type == "volume" && !mount.source.empty() && !Contains(mount.source, kDevcontainerId);
}

// Where only a folder above the project is mounted, the workspace goes on top, in the project's place.
std::optional<RunMount> MountOfProjectFromAbove(const std::vector<RunMount>& mounts, const std::string& project) {
  std::optional<RunMount> found;
  for (const RunMount& mount : mounts) {
    const std::string source = NormalizePath(JoinPath(project, mount.source));
    if (mount.type != "bind" || !IsWithin(project, source)) continue;
    if (source == project) return std::nullopt;
    if (!found) found = {"bind", project, JoinPath(mount.target, RelativeTo(project, source)), mount.read_only};
  }
  return found;
}

// The container of one cell, before its mounts are redirected.
struct DevcontainerSetup {
  Json configuration;
  // With Compose, the service has all of the mounts.
  RunLine line;
  Json service;

  std::vector<RunMount> Mounts() const { return service.is_null() ? MountsOf(line) : MountsOfService(service); }
  Strings Variables() const {
    Strings variables = line.Values("env");
    for (const char* key : {"containerEnv", "remoteEnv"}) Append(variables, EntriesOf(Member(configuration, key)));
    return variables;
  }
  std::string Network() const { return line.Value("network").value_or(TextOf(Member(service, "network_mode"))); }
};

class DevcontainerBackend : public Backend {
 public:
  explicit DevcontainerBackend(DevcontainerSource source)
      : source_(std::move(source)),
        traits_{.name = "devcontainer",
                .program = FindProgram("devcontainer").value_or(""),
                .runs_image = true,
                .has_users_image = true,
                .project_folder = source_.project,
                .start_timeout = kPatienceForLifecycle} {}

  BackendTraits Traits() const override { return traits_; }

  void Gather(const BackendContext& context) override {
    files_.emplace(context);
    gathered_ = GatherEngine(context);
  }

  Status Prepare(const BackendContext& context) override {
    if (!gathered_ || !files_) return gathered_;
    TRY(engine_.Start(context, *files_, image_.how_to_get));
    sealed_ = context.sealed;
    temp_folder_ = JoinPath(context.scratch, "devcontainer");
    TRY(MakeFolders(temp_folder_, 0700));
    const Json configuration = TRY(source_.Read(CurrentEnvironment()));
    prepared_ = TRY(PrepareDevcontainerImage(image_, configuration, engine_));
    if (!prepared_.mounts.empty()) {
      Json settings = configuration;
      settings["mounts"] = prepared_.mounts;
      prepared_.mounts = Member(TRY(source_.Resolve(settings, temp_folder_ + "/devcontainer.json")), "mounts");
    }
    TRY(MakeVolumes(TRY(RunLineOfDevcontainer(configuration, prepared_.mounts))));
    const DevcontainerSetup setup = TRY(SetUp(CurrentEnvironment()));
    TRY(GuardTheMachine(setup, context.contract, *files_));
    if (compose_) {
      Strings variables = prepared_.variables;
      Append(variables, setup.Variables());
      project_ = std::make_unique<ComposeProject>(*compose_, TRY(ReadComposeModel(configuration)), engine_);
      TRY(project_->Up(context, *files_, prepared_.id, variables));
    }
    return Describe(setup, context);
  }

  Result<std::unique_ptr<Cell>> Start(const CellRequest& request) override {
    // With this cell's variables, so that a decoy secret goes wherever `${localEnv:...}` would put a real one.
    DevcontainerSetup setup = TRY(SetUp(request.environment));
    const Redirection redirection = Redirect(setup, request);
    TRY(MakeStandIns(redirection));
    DevcontainerLaunch launch{source_.project, setup.configuration, redirection.workdir, temp_folder_,
                              setup.Variables()};
    Append(launch.variables, prepared_.variables);
    Json& configuration = launch.configuration;
    for (const char* key : {"appPort", "build", "context", "dockerFile", "features", "initializeCommand", "mounts"})
      configuration.erase(key);
    // It would build an image, and put it under a name that the user's own has.
    configuration["updateRemoteUserUID"] = false;
    if (project_) {
      TRY(UseService(setup.service, redirection, request, configuration));
    } else {
      configuration["image"] = prepared_.id;
      configuration["workspaceMount"] = "";
      configuration["runArgs"] = RunArguments(setup.line, redirection, request);
    }
    std::unique_ptr<Cell> cell = TRY(StartDevcontainerCell(launch, request, engine_));
    return project_ ? project_->Watch(std::move(cell)) : std::move(cell);
  }

  Result<std::string> DescribeLaunch(const CellRequest& request) override {
    return "# The configuration is " + ReplaceAll(source_.file, "\n", " ") +
           " as the CLI resolves it, with the workspace and the kit mounted.\n" +
           DevcontainerScript({.project = source_.project, .temp_folder = temp_folder_}, request, engine_);
  }

  void Finish() override { engine_.Finish(); }

 private:
  // `runServices` names those that start. Without it, all do.
  Result<Json> ReadComposeModel(const Json& configuration) const {
    Json model = TRY(compose_->ReadWhole(CurrentEnvironment()));
    const std::string& job = compose_->line.service;
    Strings started = TextsOf(Member(configuration, "runServices"));
    if (started.empty()) return model;
    started.push_back(job);
    for (const std::string& name : Strings(started)) Append(started, DependenciesOf(model, name));
    for (const std::string& name : KeysOf(Member(model, "services"))) {
      if (!Has(started, name)) model["services"].erase(name);
    }
    return model;
  }

  Status GatherEngine(const BackendContext& context) {
    const Json configuration = TRY(source_.Read(CurrentEnvironment()));
    workspace_folder_ = TextOf(Member(configuration, "workspaceFolder"));
    git_settings_ = JoinPath(context.scratch, "gitconfig");
    const std::string users = GetVariable("GIT_CONFIG_GLOBAL").value_or(CallersHome() + "/.gitconfig");
    TRY(CreateFile(git_settings_, ReadFile(users).value_or(""), 0600));
    if (UsesCompose(configuration)) compose_ = TRY(source_.Compose(configuration));
    const Json model = compose_ ? TRY(ReadComposeModel(configuration)) : Json();
    image_ = FindDevcontainerImage(source_, configuration, model);
    EngineNeeds needs = compose_ ? NeedsOfProject(model, compose_->line.service) : EngineNeeds{.images = {image_.name}};
    needs.images[0] = image_.name;
    const RunLine line = TRY(RunLineOfDevcontainer(configuration));
    Append(needs.runtimes, line.Values("runtime"));
    Append(needs.networks, line.Values("network"));
    needs.has_fixed_address = needs.has_fixed_address || line.Value("ip") || line.Value("ip6");
    for (const RunMount& mount : MountsOf(line)) {
      if (IsSharedVolume(mount)) needs.volumes.push_back(mount.source);
      if (mount.type == "volume" && Contains(mount.source, kDevcontainerId)) NoteUsersVolume(mount);
    }
    engine_.Gather({"docker"}, needs, context);
    return {};
  }

  void NoteUsersVolume(const RunMount& mount) {
    const std::string glob = ReplaceAll(mount.source, kDevcontainerId, "*");
    const Strings names = Split(AskEngine({"docker"}, {"volume", "ls", "--quiet"}, 20s).value_or(""), '\n');
    if (std::ranges::none_of(names, [&](const std::string& name) { return GlobMatches(glob, name); })) return;
    traits_.untested.push_back({clause::kCredentials,
                                "The job got an empty volume at " + mount.target + ", so yours was not searched.",
                                "Make sure that it holds no credential that the job must not have."});
  }

  // The cells share these in place of the user's.
  Status MakeVolumes(const RunLine& line) {
    for (const RunMount& mount : MountsOf(line)) {
      if (!IsSharedVolume(mount) || volumes_.contains(mount.source)) continue;
      const std::string name =
          engine_.HasCopyOfVolume(mount.source) ? mount.source : engine_.OwnName() + "-" + mount.source;
      TRY(AskEngine(engine_.Engine().Client(), {"volume", "create", "--label", engine_.SharedLabel(), name}));
      volumes_[mount.source] = name;
    }
    return {};
  }

  Result<DevcontainerSetup> SetUp(Strings environment) const {
    // The stage puts a decoy in place of ~/.gitconfig. Git would then fail, and the CLI would not mount the Git root.
    SetVariable(environment, "GIT_CONFIG_GLOBAL", git_settings_);
    DevcontainerSetup setup{.configuration = TRY(source_.Read(environment))};
    if (Member(setup.configuration, "workspaceFolder") != workspace_folder_)
      return Fail("in the stage, the dev container CLI does not open the project at " + workspace_folder_);
    setup.line = TRY(RunLineOfDevcontainer(setup.configuration, prepared_.mounts));
    for (RunOption& option : setup.line.options) {
      const std::optional<RunMount> mount = MountOf(option);
      if (!mount || mount->type != "volume" || mount->source.empty()) continue;
      if (!IsSharedVolume(*mount)) {
        option = MakeMountOption({"type=volume", "target=" + mount->target});
        continue;
      }
      if (!volumes_.contains(mount->source))
        return Fail("the name of the volume at " + mount->target + " keeps changing");
      if (Contains(option.value, "volume-opt"))
        return Fail("the volume at " + mount->target + " has driver options, so it cannot be replaced by an empty one");
      option = WithSource(option, volumes_.at(mount->source));
    }
    if (compose_) {
      setup.service = Member(TRY(compose_->ReadJob(environment)), "services", compose_->line.service);
      for (RunMount mount : MountsOf(setup.line)) {
        // As the CLI does, which writes these as SOURCE:TARGET.
        mount.read_only = false;
        SetMountOfService(mount, setup.service);
      }
    }
    if (const std::optional<RunMount> own = MountOfProjectFromAbove(setup.Mounts(), source_.project)) {
      setup.line.options.push_back(MakeBindOption(own->source, own->target, own->read_only));
      if (compose_) SetMountOfService(*own, setup.service);
    }
    return setup;
  }

  // Lifecycle commands work in the project, so the workspace stands for all of it, whatever the contract grants.
  Redirection Redirect(const DevcontainerSetup& setup, const CellRequest& request) const {
    Contract whole = request.contract;
    whole.filesystem.readonly_inputs.push_back(ContractPath::Parse("./"));
    const CellRequest widened{whole,
                              request.run_id,
                              request.workspace,
                              request.kit,
                              request.kit_in_cell,
                              request.contract_file,
                              request.result_file,
                              request.scratch,
                              request.command};
    return RedirectMounts(setup.Mounts(), TextOf(Member(setup.configuration, "workspaceFolder")), widened,
                          {.here = source_.project, .home = CallersHome()});
  }

  Status GuardTheMachine(const DevcontainerSetup& setup, const Contract& contract, RealFiles& files) const {
    const auto is_set = [&](const std::string& key) { return setup.configuration.contains(key); };
    const bool runs_commands = prepared_.runs_commands || std::ranges::any_of(LifecycleKeys(), is_set) || compose_ ||
                               Member(setup.configuration, "overrideCommand") == false;
    if (!runs_commands) return {};
    RunLine container = setup.line;
    container.options.insert(container.options.end(), prepared_.powers.begin(), prepared_.powers.end());
    AddPowersOfSettings(setup.configuration, container.options);
    for (const RunOption& option :
         RunLineWithHooks({{"services", {{"job", setup.service}}}}, {.service = "job"}).options)
      container.options.push_back(option);
    if (const std::string reach = HowItReachesTheMachine(container, source_.project, true); !reach.empty())
      return Fail("its commands could change this machine, as " + reach + "; test a copy of the file without that");
    if (const std::string reach = HowItReachesTheMachine(container, source_.project, sealed_); !reach.empty())
      return Fail("its commands could change this machine, as " + reach + "; leave out --attach");
    if (geteuid() != 0)
      return Fail("its commands could leave files in the workspace that only root can remove; use sudo");
    const Strings lenders = TextsOf(Member(setup.service, "volumes_from"));
    const auto is_users = [](const std::string& lender) { return lender.starts_with("container:"); };
    if (setup.line.Value("volumes-from") || std::ranges::any_of(lenders, is_users))
      return Fail("its commands could change the volumes that it takes from another container");
    const std::vector<RunMount> mounts = setup.Mounts();
    const Redirection redirection = Redirect(setup, RequestForAnyCell(contract));
    // Outermost first, each with whether the commands could change it.
    std::map<std::string, bool> real_paths;
    for (size_t i = 0; i < mounts.size(); ++i) {
      const std::string path = NormalizePath(JoinPath(source_.project, mounts[i].source));
      // A link in the project is a link in the workspace too, and the engine follows it.
      const bool is_replaced = !redirection.sources[i].why.empty() && RealPath(path).value_or(path) == path;
      if (mounts[i].type == "bind" && !is_replaced) real_paths[path] |= !mounts[i].read_only || !Exists(path);
    }
    for (const auto& [path, changeable] : real_paths) {
      if (changeable) TRY(While("its commands could change " + path, files.Cover(path)));
      TRY(files.Settle(path));
    }
    return {};
  }

  Status Describe(const DevcontainerSetup& setup, const BackendContext& context) {
    traits_.version = std::string(Trim(TRY(Output({.argv = {"devcontainer", "--version"}}))));
    traits_.contract_image_digests = TRY(DigestsOfImageFile(context));
    traits_.image_digest = TRY(engine_.DigestToReport(image_.name, context.contract, traits_.contract_image_digests));
    traits_.one_at_a_time = sealed_ && (setup.line.Value("ip") || setup.line.Value("ip6"));
    traits_.untested.insert(traits_.untested.end(), engine_.Untested().begin(), engine_.Untested().end());
    if (project_) {
      traits_.untested.insert(traits_.untested.end(), project_->Untested().begin(), project_->Untested().end());
      // Cells in one network namespace would run their firewall commands over each other's.
      traits_.one_at_a_time = project_->HasFixedAddress() || setup.Network().starts_with("service:");
    }
    if (setup.configuration.contains("initializeCommand")) {
      for (const char* key : {clause::kNetworkMode, clause::kCredentials}) {
        traits_.untested.push_back({key, "The initializeCommand was not run, since it runs on this machine.",
                                    "Run it yourself first if it makes files, or from --stage-setup if it sets a "
                                    "firewall."});
      }
    }
    context.note("--devcontainer: each cell is a new container, with a throwaway view of " + source_.project +
                 ", and the probe starts after its lifecycle commands");
    if (image_.built) context.note("--devcontainer: nothing was built; the cells run the last build, " + image_.name);
    return {};
  }

  Strings RunArguments(const RunLine& line, const Redirection& redirection, const CellRequest& request) const {
    Strings words;
    size_t next_mount = 0;
    for (RunOption option : line.options) {
      if (const std::optional<RunMount> mount = MountOf(option)) {
        const Redirection::Source& source = redirection.sources[next_mount++];
        if (mount->type == "bind")
          option = source.why.empty() ? WithoutRelabelling(option) : WithSource(option, source.path);
      }
      if (option.name == "publish") option = MakeRunOption("publish", WithAnyHostPort(option.value));
      const bool is_taken = Has({"ip", "ip6", "network-alias"}, option.name) && (!sealed_ || request.is_neighbour);
      if (option.name.starts_with("label") && !sealed_) continue;
      if (!is_taken && !Has({"cidfile", "name", "pull", "restart"}, option.name)) Append(words, option.words);
    }
    Append(words, MakeBindOption(request.kit, request.kit_in_cell, true).words);
    return words;
  }

  // The cells share the project's other services, so each has a service of its own in it.
  Status UseService(Json service, const Redirection& redirection, const CellRequest& request,
                    Json& configuration) const {
    ApplyRedirection(redirection, service);
    service["volumes"].push_back(ComposeBind(request.kit, request.kit_in_cell, true));
    service.erase("depends_on");
    AddNetworkAlias(service, compose_->line.service);
    const std::string name = compose_->line.service + "-" + request.run_id;
    Json model = project_->ModelForCell(std::move(service), name, request);
    for (const auto& [original, own] : volumes_) model["volumes"][own] = {{"name", own}, {"external", true}};
    const std::string file = JoinPath(request.scratch, "compose.json");
    configuration["dockerComposeFile"] = file;
    configuration["service"] = name;
    configuration["runServices"] = Strings{name};
    return WriteComposeModel(model, file);
  }

  DevcontainerSource source_;
  BackendTraits traits_;
  Status gathered_ = Fail("the configuration was not read");
  std::optional<RealFiles> files_;
  std::optional<ComposeSource> compose_;
  DevcontainerImage image_;
  ProjectEngine engine_;
  PreparedImage prepared_;
  std::unique_ptr<ComposeProject> project_;
  // Each of the user's volumes, with the one that stands for it.
  std::map<std::string, std::string> volumes_;
  // As they were on the machine.
  std::string workspace_folder_;
  std::string git_settings_;
  std::string temp_folder_;
  bool sealed_ = true;
};

}  // namespace

Result<std::unique_ptr<Backend>> MakeDevcontainerBackend(const BackendChoice& choice) {
  DevcontainerSource source = TRY(While("--devcontainer", DevcontainerSource::Find(choice.devcontainer)));
  return std::unique_ptr<Backend>(std::make_unique<DevcontainerBackend>(std::move(source)));
}

}  // namespace cellcheck
