#include "adapters/wrap/entrypoint_trial.h"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/engine/engine_objects.h"
#include "adapters/engine/sample_copy.h"
#include "adapters/image/stores.h"
#include "core/contract/image_reference.h"
#include "core/formats/json_input.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/wire/protocol.h"
#include "core/wire/wire.h"

namespace cellcheck {
namespace {

// A list of what is harmless, so that an option which is not known here stays out.
bool IsHarmlessInTrial(const RunOption& option, bool sealed) {
  static const Strings harmless = Split(
      "add-host cap-drop domainname env env-file env-host env-merge gidmap group-add group-entry hostname hostuser "
      "init passwd passwd-entry platform read-only read-only-tmpfs runtime secret shm-size subgidname subuidname "
      "tmpfs tty tz uidmap ulimit umask unsetenv unsetenv-all user workdir",
      ' ');
  // Those that act only on the container's own files, processes and network.
  static const Strings capabilities = Split(
      "audit_write chown dac_override fowner fsetid ipc_lock kill net_admin net_bind_service net_raw setfcap setgid "
      "setpcap setuid sys_chroot sys_ptrace",
      ' ');
  const std::string value = Lower(option.value);
  if (option.name == "cap-add") return Has(capabilities, ReplaceAll(value, "cap_", ""));
  if (option.name == "security-opt") return value.starts_with("no-new-privileges");
  if (option.name == "userns") return !value.starts_with("container:") && !value.starts_with("ns:");
  // In a sealed stage a network leads only to decoys, and an entrypoint may need to resolve names for its firewall.
  if (option.name == "network")
    return sealed && value != "host" && !value.starts_with("container:") && !value.starts_with("ns:");
  return Has(harmless, option.name) || (sealed && option.name.starts_with("dns"));
}

// With `z`, which gives a folder of ours the SELinux label that containers may use.
RunOption LabelledBind(const std::string& source, const std::string& target, bool read_only) {
  if (Contains(source + target, ":")) return MakeBindOption(source, target, read_only);
  return MakeRunOption("volume", source + ":" + target + (read_only ? ":ro,z" : ":z"));
}

class TrialRun {
 public:
  TrialRun(const RunLine& line, const WrapSetting& setting, const ContainerEngine& engine,
           const BackendContext& context)
      : original_(line),
        setting_(setting),
        engine_(engine),
        context_(context),
        run_id_(RandomHex(kSessionDigits)),
        folder_(JoinPath(context.scratch, "entrypoint-" + run_id_)),
        request_{.contract = context.contract,
                 .run_id = run_id_,
                 .workspace = JoinPath(folder_, "workspace"),
                 .kit = JoinPath(folder_, "kit"),
                 .kit_in_cell = "/cellcheck-kit",
                 .scratch = JoinPath(folder_, "scratch")} {}

  Result<EntrypointTrial> Run(const Entrypoint& entrypoint) {
    TRY(MakeFolders(folder_, 0711));
    const Redirection mounts =
        RedirectMounts(MountsOf(original_), original_.Value("workdir").value_or(""), request_, setting_);
    TRY(MakeKit());
    TRY(MakeStandIns(mounts));
    TRY(AddEntrypointToKit(entrypoint, request_, mounts.workdir));
    const RunLine line = TRY(TrialLine(mounts, CommandOfCell(entrypoint, request_, mounts.workdir).words));

    const Clock::time_point started = Clock::now();
    const Result<std::string> failure = RunContainer(line);
    EntrypointTrial trial{.duration = Since(started)};
    if (!engine_.RemoveContainersOf(run_id_))
      return Fail("the container that tried the entrypoint could not be removed");
    trial.failure = TRY(failure);
    for (const Watched& watched : watched_) {
      // What the entrypoint does to a part that was not copied cannot be known.
      if (!watched.is_whole || StateOfTree(watched.copy) != watched.state)
        trial.changed.push_back({watched.source, watched.can_stand_in ? watched.copy : ""});
    }
    return trial;
  }

 private:
  struct Watched {
    std::string source;
    std::string copy;
    std::string state;
    bool is_whole;
    bool can_stand_in;
  };

  // Returns EntrypointTrial::failure.
  Result<std::string> RunContainer(const RunLine& line) const {
    Strings environment = CurrentEnvironment();
    SetVariables(environment, setting_.variables);
    for (const Credential& credential : context_.contract.credentials) {
      if (!credential.name.empty()) SetVariable(environment, credential.name, NewToken());
    }
    const Captured created = TRY(Capture({line.Words("create"), environment, setting_.here}));
    // Its message may quote the line's variables, and a cell will fail in the same way if the line is at fault.
    if (!created.status.Succeeded()) return "could not be started";
    const std::string id(Trim(created.out));
    if (original_.product == "podman") {
      const std::string added = WhatPodmansSettingsAdd(id).value_or("settings that could not be read");
      if (!added.empty()) return "would have had " + added + " from Podman's configuration";
    }
    Strings start = engine_.Client();
    Append(start, {"start", "--attach", id});
    const Millis patience = context_.start_timeout.value_or(BackendTraits().start_timeout);
    return FailureOf(TRY(Capture({start, environment, setting_.here}, {.timeout = patience})), patience);
  }

  // A containers.conf or a module may give every container a mount, which only the runtime's configuration shows.
  Result<std::string> WhatPodmansSettingsAdd(const std::string& id) const {
    TRY(AskEngine(engine_.Client(), {"container", "init", id}, 60s));
    const nlohmann::ordered_json facts = TRY(InspectInEngine(engine_.Client(), "container", id));
    if (JsonAt(facts, "/HostConfig/Privileged") == true || JsonText(facts, "/HostConfig/PidMode") == "host")
      return "the machine's devices or processes";
    Strings anonymous;
    for (const auto& mount : JsonAt(facts, "/Mounts")) {
      if (IsDigest("sha256:" + JsonText(mount, "/Name"))) anonymous.push_back(JsonText(mount, "/Source"));
    }
    const nlohmann::ordered_json config = TRY(ParseJson(TRY(ReadFile(JsonText(facts, "/OCIConfigPath")))));
    for (const auto& mount : JsonAt(config, "/mounts")) {
      const std::string source = JsonText(mount, "/source");
      const nlohmann::ordered_json options = JsonAt(mount, "/options");
      const std::optional<struct stat> info = Inspect(source);
      // Such as the init program, or a rootless container's /sys.
      const bool is_inert = std::count(options.begin(), options.end(), "ro") > 0 &&
                            (IsWithin(source, "/sys") || (info && S_ISREG(info->st_mode)));
      const bool is_own = IsWithin(source, context_.scratch) || Contains(source, id) || Has(anonymous, source);
      if (JsonText(mount, "/type") == "bind" && !is_own && !is_inert) return "the mount " + source;
    }
    return "";
  }

  // Its plan has no task, and waits for no answer.
  Status MakeKit() const {
    TRY(MakeFolders(request_.kit));
    TRY(CreateFile(JoinPath(request_.kit, kKitProbe), TRY(ReadFile(context_.probe)), 0555));
    const Record plan = Record("plan").Add("version", kWireVersion).Add("session", run_id_);
    return CreateFile(JoinPath(request_.kit, kKitPlan), EncodeRecord(plan) + "\n");
  }

  Result<RunLine> TrialLine(const Redirection& mounts, const Strings& command) {
    RunLine line{.engine = engine_.Client(), .image = original_.image, .command = {command.begin() + 1, command.end()}};
    size_t mounts_seen = 0;
    for (const RunOption& option : original_.options) {
      if (const std::optional<RunMount> mount = MountOf(option)) {
        const std::optional<RunOption> harmless = TRY(HarmlessMount(option, *mount, mounts.sources[mounts_seen++]));
        if (harmless) line.options.push_back(*harmless);
      } else if (IsHarmlessInTrial(option, context_.sealed) && !(option.name == "network" && line.Value("network"))) {
        line.options.push_back(option);
      }
    }
    const bool has_default_network = context_.sealed && !original_.Value("network");
    if (!has_default_network && !line.Value("network")) line.options.push_back(MakeRunOption("network", "none"));
    if (original_.IsOn("rootfs")) {
      line.options.push_back(MakeRunSwitch("rootfs"));
      line.image = line.image.substr(0, line.image.find(':')) + ":O";
    }
    line.options.insert(
        line.options.end(),
        {LabelledBind(request_.kit, request_.kit_in_cell, true), MakeRunOption("entrypoint", command[0]),
         MakeRunOption("label", engine_.LabelFor(run_id_)), MakeRunOption("pull", "never"),
         MakeRunOption("memory", "1g"), MakeRunOption("pids-limit", "512"), MakeRunOption("log-driver", "none"),
         MakeRunSwitch("no-healthcheck")});
    return line;
  }

  Result<std::optional<RunOption>> HarmlessMount(const RunOption& option, const RunMount& mount,
                                                 const Redirection::Source& source) {
    if (!source.why.empty()) return LabelledBind(source.path, mount.target, mount.read_only);
    if (mount.type == "tmpfs" || mount.type == "image") return option;
    if (mount.type == "bind") return MountCopy(mount, source.path, source.path, true);
    if (mount.type != "volume") return std::nullopt;
    const Result<VolumeFolder> volume =
        mount.source.empty() ? Result<VolumeFolder>(Fail("anonymous")) : FolderOfVolume(engine_.Client(), mount.source);
    const bool is_real = volume && (volume->is_bind || !setting_.is_private);
    // The engine fills a new volume from the image.
    if (!volume || (!is_real && ListFolder(volume->path).value_or(Strings()).empty()))
      return MakeMountOption({"type=volume", "target=" + mount.target});
    return MountCopy(mount, mount.source, volume->path, is_real);
  }

  Result<RunOption> MountCopy(const RunMount& mount, const std::string& source, const std::string& path, bool is_real) {
    const std::string copy = TRY(PathForHostStandIn(context_));
    // No credential of the machine's is opened.
    const bool is_machines = mount.type == "bind" && BelongsToTheMachine(path, setting_);
    const std::optional<struct stat> info = Inspect(RealPath(path).value_or(path));
    const bool is_public_file = info && S_ISREG(info->st_mode) && (info->st_mode & S_IROTH) != 0 &&
                                (IsWithin(path, "/etc") || IsWithin(path, "/usr"));
    const SampleCopy sample = TRY(
        CopySample(path, copy, is_machines && !is_public_file ? SampleContents::kLeftEmpty : SampleContents::kCopied));
    if (!Exists(copy)) TRY(MakeFolders(copy, 0777));
    // A sealed stage has a /run of its own, with decoys for the sockets.
    const bool is_stages = context_.sealed && mount.type == "bind" && !IsWithin(setting_.here, path) &&
                           !IsWithin(path, setting_.here) && (IsWithin(path, "/run") || IsWithin(path, "/var/run"));
    // Checks look for a path that the contract names at that very path.
    const bool is_named =
        std::ranges::any_of(context_.contract.filesystem.writable_paths, [&](const ContractPath& named) {
          return !named.InWorkspace() && IsWithin(path, named.OnHost("", setting_.home));
        });
    if (is_real && !mount.read_only && !is_stages)
      watched_.push_back(
          {source, copy, StateOfTree(copy), sample.is_whole, sample.is_whole && !is_machines && !is_named});
    return LabelledBind(copy, mount.target, mount.read_only);
  }

  std::string FailureOf(const Captured& ran, Millis patience) const {
    const std::vector<Record> frames = FrameReader(run_id_).Feed(ran.out + "\n");
    const bool ran_probe = std::ranges::any_of(frames, [](const Record& frame) { return frame.type == "end"; });
    const double seconds = static_cast<double>(patience.count()) / 1000;
    if (ran.timed_out) {
      return fmt::format("{} after {:g} s",
                         ran_probe ? "ran its arguments, but was still running" : "had not run its arguments", seconds);
    }
    return ran_probe ? "" : "ended with " + ran.status.Describe() + " and did not run its arguments";
  }

  const RunLine& original_;
  const WrapSetting& setting_;
  const ContainerEngine& engine_;
  const BackendContext& context_;
  std::string run_id_;
  std::string folder_;
  CellRequest request_;
  std::vector<Watched> watched_;
};

}  // namespace

Result<EntrypointTrial> TryEntrypoint(const Entrypoint& entrypoint, const RunLine& line, const WrapSetting& setting,
                                      const ContainerEngine& engine, const BackendContext& context) {
  return While("trying the entrypoint", TrialRun(line, setting, engine, context).Run(entrypoint));
}

}  // namespace cellcheck
