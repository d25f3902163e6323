#include "adapters/like/container.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "adapters/image/stores.h"
#include "core/contract/image_reference.h"
#include "core/os/environment.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

using ContainerFacts = nlohmann::ordered_json;

// A setting whose value, or each of whose items, is an option's value as it is.
struct PlainSetting {
  const char* pointer;
  const char* option;
};

constexpr std::array kPlainSettings{
    PlainSetting{"/Config/User", "user"},
    PlainSetting{"/Config/WorkingDir", "workdir"},
    PlainSetting{"/Config/Domainname", "domainname"},
    PlainSetting{"/Config/Tty", "tty"},
    PlainSetting{"/Config/Timeout", "timeout"},
    PlainSetting{"/Config/Umask", "umask"},
    PlainSetting{"/Config/Timezone", "tz"},
    PlainSetting{"/HostConfig/Privileged", "privileged"},
    PlainSetting{"/HostConfig/ReadonlyRootfs", "read-only"},
    PlainSetting{"/HostConfig/Init", "init"},
    PlainSetting{"/HostConfig/CapAdd", "cap-add"},
    PlainSetting{"/HostConfig/CapDrop", "cap-drop"},
    PlainSetting{"/HostConfig/GroupAdd", "group-add"},
    PlainSetting{"/HostConfig/PidMode", "pid"},
    PlainSetting{"/HostConfig/IpcMode", "ipc"},
    PlainSetting{"/HostConfig/UTSMode", "uts"},
    PlainSetting{"/HostConfig/UsernsMode", "userns"},
    PlainSetting{"/HostConfig/CgroupnsMode", "cgroupns"},
    PlainSetting{"/HostConfig/CgroupMode", "cgroupns"},
    PlainSetting{"/HostConfig/CgroupParent", "cgroup-parent"},
    PlainSetting{"/HostConfig/DeviceCgroupRules", "device-cgroup-rule"},
    PlainSetting{"/HostConfig/Dns", "dns"},
    PlainSetting{"/HostConfig/DnsOptions", "dns-option"},
    PlainSetting{"/HostConfig/DnsSearch", "dns-search"},
    PlainSetting{"/HostConfig/ExtraHosts", "add-host"},
    PlainSetting{"/HostConfig/HostsFile", "hosts-file"},
    PlainSetting{"/HostConfig/PublishAllPorts", "publish-all"},
    PlainSetting{"/HostConfig/VolumeDriver", "volume-driver"},
    PlainSetting{"/HostConfig/ShmSize", "shm-size"},
    PlainSetting{"/HostConfig/Memory", "memory"},
    PlainSetting{"/HostConfig/MemorySwap", "memory-swap"},
    PlainSetting{"/HostConfig/MemoryReservation", "memory-reservation"},
    PlainSetting{"/HostConfig/OomKillDisable", "oom-kill-disable"},
    PlainSetting{"/HostConfig/OomScoreAdj", "oom-score-adj"},
    PlainSetting{"/HostConfig/PidsLimit", "pids-limit"},
    PlainSetting{"/HostConfig/CpuShares", "cpu-shares"},
    PlainSetting{"/HostConfig/CpuPeriod", "cpu-period"},
    PlainSetting{"/HostConfig/CpuQuota", "cpu-quota"},
    PlainSetting{"/HostConfig/CpuRealtimePeriod", "cpu-rt-period"},
    PlainSetting{"/HostConfig/CpuRealtimeRuntime", "cpu-rt-runtime"},
    PlainSetting{"/HostConfig/CpusetCpus", "cpuset-cpus"},
    PlainSetting{"/HostConfig/CpusetMems", "cpuset-mems"},
    PlainSetting{"/HostConfig/BlkioWeight", "blkio-weight"},
};

// Objects whose entries are KEY=VALUE options.
constexpr std::array kPairSettings{
    PlainSetting{"/HostConfig/Sysctls", "sysctl"},
    PlainSetting{"/HostConfig/StorageOpt", "storage-opt"},
    PlainSetting{"/HostConfig/CgroupConf", "cgroup-conf"},
};

// Lists of {Path, Rate}.
constexpr std::array kRateSettings{
    PlainSetting{"/HostConfig/BlkioDeviceReadBps", "device-read-bps"},
    PlainSetting{"/HostConfig/BlkioDeviceWriteBps", "device-write-bps"},
    PlainSetting{"/HostConfig/BlkioDeviceReadIOps", "device-read-iops"},
    PlainSetting{"/HostConfig/BlkioDeviceWriteIOps", "device-write-iops"},
};

bool IsAnonymousVolume(const std::string& name) { return IsDigest("sha256:" + name); }

// Podman does not show all of a container's settings, but it keeps the command that made it.
std::optional<RunLine> CreatingLineOf(const ContainerFacts& facts) {
  const Strings words = JsonTexts(facts, "/Config/CreateCommand");
  for (const char* verb : {"run", "create"}) {
    if (const Result<RunLine> line = ParseRunLine(words, verb)) return *line;
  }
  return std::nullopt;
}

// Of that command: what depended on its caller's folder and variables, or may have been changed since.
bool IsBetterKnownByInspection(const RunOption& option) {
  static const Strings names = Split(
      "cpu-period cpu-quota cpu-shares cpus cpuset-cpus cpuset-mems env env-file env-host env-merge ip ip6 memory "
      "memory-reservation memory-swap network pids-limit pod pod-id-file publish rm runtime volumes-from",
      ' ');
  const std::optional<RunMount> mount = MountOf(option);
  if (mount) return Has({"bind", "glob", "volume"}, mount->type);
  return Has(names, option.name);
}

// What makes a container one of a kind or known to others, and what it was pulled with.
bool IdentifiesContainer(const RunOption& option) {
  static const Strings names = Split(
      "attach authfile cidfile conmon-pidfile creds decryption-key detach interactive label label-file mac-address "
      "name network-alias no-healthcheck "
      "pidfile preserve-fd preserve-fds pull replace requires restart rmi rootfs sdnotify",
      ' ');
  return Has(names, option.name) || option.name.starts_with("health-") || option.name.starts_with("log-");
}

class ContainerDescriber {
 public:
  ContainerDescriber(const InspectedContainer& container, std::string folder)
      : facts_(container.facts), is_podman_(container.product == "podman"), folder_(std::move(folder)) {
    deployment_.line = {.engine = {container.product}, .product = container.product, .image = Text("/Image")};
    deployment_.original = NameOf(Text("/Name"));
  }

  ContainerDescription Run() {
    AddPlainSettings();
    AddLimitsAndDevices();
    AddSecurityOptions();
    AddMounts();
    AddNetworks();
    AddVariables();
    AddEntrypoint();
    if (is_podman_) AddWhatOnlyPodmanHas();
    if (!is_podman_) AddWhatOnlyDockerHas();
    AddLogSettings();
    deployment_.line.options.insert(deployment_.line.options.end(),
                                    {MakeRunSwitch("rm"), MakeRunSwitch("no-healthcheck")});
    if (At("/HostConfig/AutoRemove") != true) {
      deployment_.untested.push_back({clause::kDestroyRuntime,
                                      "The container does not remove itself, and cellcheck removed the cells.",
                                      "Start it with --rm, or test the program that removes it as a launcher."});
    }
    return {deployment_, files_};
  }

 private:
  ContainerFacts At(const std::string& pointer) const { return JsonAt(facts_, pointer); }
  std::string Text(const std::string& pointer) const { return JsonText(facts_, pointer); }
  Strings Texts(const std::string& pointer) const { return JsonTexts(facts_, pointer); }
  void Add(const std::string& name, const std::string& value) {
    deployment_.line.options.push_back(MakeRunOption(name, value));
  }

  std::string FileWith(const char* name, const std::string& bytes) {
    files_[JoinPath(folder_, name)] = bytes;
    return JoinPath(folder_, name);
  }

  void AddPlainSettings() {
    for (const auto& [pointer, option] : kPlainSettings) {
      // A value that is no list is iterated as its own one item.
      for (const ContainerFacts& value : At(pointer)) {
        if (value == true) deployment_.line.options.push_back(MakeRunSwitch(option));
        if (!value.is_boolean() && value != 0 && !JsonText(value).empty()) Add(option, JsonText(value));
      }
    }
    for (const auto& [pointer, option] : kPairSettings) {
      const ContainerFacts pairs = At(pointer);
      for (const auto& pair : pairs.items()) Add(option, pair.key() + "=" + JsonText(pair.value()));
    }
    const bool has_own_name = !Text("/Id").starts_with(Text("/Config/Hostname"));
    const bool is_borrowed = Text("/HostConfig/UTSMode") == "host" || Contains(Text("/HostConfig/UTSMode"), ":") ||
                             Text("/HostConfig/NetworkMode").starts_with("container:");
    if (has_own_name && !is_borrowed) Add("hostname", Text("/Config/Hostname"));
  }

  void AddLimitsAndDevices() {
    for (const auto& [pointer, option] : kRateSettings) {
      for (const ContainerFacts& limit : At(pointer))
        Add(option, JsonText(limit, "/Path") + ":" + JsonText(limit, "/Rate"));
    }
    for (const ContainerFacts& limit : At("/HostConfig/Ulimits")) {
      Add("ulimit", fmt::format("{}={}:{}", ReplaceAll(Lower(JsonText(limit, "/Name")), "rlimit_", ""),
                                JsonText(limit, "/Soft"), JsonText(limit, "/Hard")));
    }
    for (const ContainerFacts& device : At("/HostConfig/Devices")) {
      Strings parts{JsonText(device, "/PathOnHost"), JsonText(device, "/PathInContainer"),
                    JsonText(device, "/CgroupPermissions")};
      std::erase(parts, "");
      Add("device", Join(parts, ":"));
    }
    for (const ContainerFacts& request : At("/HostConfig/DeviceRequests")) {
      const Strings ids = JsonTexts(request, "/DeviceIDs");
      if (JsonText(request, "/Driver") == "cdi") {
        for (const std::string& id : ids) Add("device", id);
      } else {
        const std::string count = JsonText(request, "/Count");
        Add("gpus", !ids.empty() ? "\"device=" + Join(ids, ",") + "\"" : count == "-1" ? "all" : count);
      }
    }
  }

  void AddSecurityOptions() {
    for (const std::string& text : Texts("/HostConfig/SecurityOpt")) {
      // Docker holds the profile itself, and its client wants a file.
      const bool holds_profile =
          text.starts_with("seccomp") && Trim(text.substr(std::min<size_t>(8, text.size()))).starts_with('{');
      Add("security-opt", holds_profile ? "seccomp=" + FileWith("seccomp.json", text.substr(8)) : text);
    }
  }

  // As `--mount` takes what Docker's API calls a mount.
  static RunOption OptionForApiMount(const ContainerFacts& mount) {
    constexpr std::array kFields{PlainSetting{"/Type", "type"},
                                 PlainSetting{"/Source", "source"},
                                 PlainSetting{"/Target", "target"},
                                 PlainSetting{"/ReadOnly", "readonly"},
                                 PlainSetting{"/BindOptions/Propagation", "bind-propagation"},
                                 PlainSetting{"/VolumeOptions/NoCopy", "volume-nocopy"},
                                 PlainSetting{"/VolumeOptions/Subpath", "volume-subpath"},
                                 PlainSetting{"/ImageOptions/Subpath", "image-subpath"},
                                 PlainSetting{"/TmpfsOptions/SizeBytes", "tmpfs-size"}};
    Strings fields;
    for (const auto& [pointer, key] : kFields) {
      const std::string value = JsonText(mount, pointer);
      if (!Has({"", "0", "false"}, value)) fields.push_back(key + ("=" + value));
    }
    if (const ContainerFacts mode = JsonAt(mount, "/TmpfsOptions/Mode"); mode.is_number_integer() && mode != 0)
      fields.push_back(fmt::format("tmpfs-mode={:o}", mode.get<int64_t>()));
    if (JsonAt(mount, "/BindOptions/NonRecursive") == true) fields.push_back(NonRecursiveField("docker"));
    if (JsonAt(mount, "/BindOptions/ReadOnlyNonRecursive") == true) fields.emplace_back("bind-recursive=writable");
    if (JsonAt(mount, "/BindOptions/ReadOnlyForceRecursive") == true) fields.emplace_back("bind-recursive=readonly");
    // A named volume has its options already. These may hold a server's password.
    const ContainerFacts options = JsonAt(mount, "/VolumeOptions/DriverConfig/Options");
    if (JsonText(mount, "/Source").empty() && !Contains(Lower(options.dump()), "pass")) {
      for (const auto& option : options.items())
        fields.push_back("volume-opt=" + option.key() + "=" + JsonText(option.value()));
    }
    return MakeMountOption(fields);
  }

  void AddMounts() {
    std::vector<RunOption>& options = deployment_.line.options;
    for (const std::string& text : Texts("/HostConfig/Binds")) {
      // The container's anonymous volumes are its own, and each cell gets new ones.
      if (!IsAnonymousVolume(text.substr(0, text.find(':')))) Add("volume", text);
    }
    for (const ContainerFacts& mount : At("/HostConfig/Mounts")) options.push_back(OptionForApiMount(mount));
    const ContainerFacts tmpfs = At("/HostConfig/Tmpfs");
    for (const auto& mount : tmpfs.items()) {
      const std::string settings = JsonText(mount.value());
      Add("tmpfs", mount.key() + (settings.empty() ? "" : ":" + settings));
    }
    // What is left came from the image, from `--volume PATH`, or from another container.
    const Strings covered =
        MapEach(MountsOf(deployment_.line), [](const RunMount& mount) { return NormalizePath(mount.target); });
    for (const ContainerFacts& mount : At("/Mounts")) {
      const std::string target = JsonText(mount, "/Destination");
      const std::string type = JsonText(mount, "/Type");
      if (Has(covered, NormalizePath(target)) || (type != "bind" && type != "volume")) continue;
      const std::string source = JsonText(mount, type == "bind" ? "/Source" : "/Name");
      const bool is_own = IsAnonymousVolume(source) &&
                          (At("/HostConfig/VolumesFrom").empty() || At("/Config/Volumes").contains(target));
      Strings fields{"type=" + type, "target=" + target};
      if (!is_own) fields.push_back("source=" + source);
      if (JsonAt(mount, "/RW") == false && !is_own) fields.emplace_back("readonly");
      options.push_back(MakeMountOption(fields));
    }
  }

  void AddNetworks() {
    const std::string mode = Text("/HostConfig/NetworkMode");
    const ContainerFacts joined = At("/NetworkSettings/Networks");
    Strings names;
    for (const auto& network : joined.items()) names.push_back(network.key());
    if (mode == "host" || mode == "none" || Contains(mode, ":") || mode == "slirp4netns" || mode == "pasta") {
      // One that began with no network may have been moved to another.
      if (mode != "none" || names.empty()) names = {mode};
    } else if (names.empty()) {
      names = {is_podman_ ? mode : "none"};
    }
    std::stable_partition(names.begin(), names.end(), [&](const std::string& name) { return name == mode; });
    for (const std::string& name : names) {
      if (is_podman_ || name == names[0]) Add("network", name);
      if (!is_podman_ && name != names[0]) deployment_.more_networks.push_back(name);
    }
    const ContainerFacts first = joined.contains(names[0]) ? joined.at(names[0]) : ContainerFacts();
    for (const auto& [pointer, option] :
         {PlainSetting{"/IPAMConfig/IPv4Address", "ip"}, {"/IPAMConfig/IPv6Address", "ip6"}}) {
      if (!JsonText(first, pointer).empty()) Add(option, JsonText(first, pointer));
    }
    const ContainerFacts published = At("/HostConfig/PortBindings");
    for (const auto& port : published.items()) {
      for (const ContainerFacts& binding : port.value()) {
        const std::string address = JsonText(binding, "/HostIp");
        Add("publish", (address.empty()          ? ""
                        : Contains(address, ":") ? "[" + address + "]::"
                                                 : address + "::") +
                           port.key());
      }
    }
    // "/other:/this/alias"
    for (const std::string& link : Texts("/HostConfig/Links"))
      Add("link", NameOf(link.substr(0, link.find(':'))) + ":" + NameOf(link));
  }

  void AddVariables() {
    std::string lines;
    for (const std::string& entry : Texts("/Config/Env")) {
      // Podman sets these for each container.
      if (!Contains(entry, "=") || (is_podman_ && (entry.starts_with("HOSTNAME=") || entry == "HOME="))) continue;
      if (entry.size() < 60'000 && entry.find_first_of("\r\n") == std::string::npos) {
        lines += entry + "\n";
      } else {
        deployment_.variables.push_back(entry);
        Add("env", VariableName(entry));
      }
    }
    Add("env-file", FileWith("variables", lines));
  }

  // Podman 4 shows the entrypoint as one string, but every engine shows what the container runs.
  void AddEntrypoint() {
    const ContainerFacts shown = At("/Config/Entrypoint");
    Strings words = Texts("/Config/Entrypoint");
    if (shown.is_string()) {
      words = {Text("/Path")};
      Append(words, Texts("/Args"));
      words.resize(words.size() - std::min(words.size(), At("/Config/Cmd").size()));
      while (!words.empty() && Join(words, " ") != JsonText(shown)) words.erase(words.begin());
    }
    deployment_.entrypoint = words;
  }

  // A log on this machine's disk counts against the job's limit. Any other would send the cells' output to a service.
  void AddLogSettings() {
    const std::string driver = Text("/HostConfig/LogConfig/Type");
    const bool is_file = Has({"json-file", "k8s-file", "local"}, driver);
    Add("log-driver", is_file ? driver : "none");
    if (!is_file) return;
    for (const std::string key : {"max-size", "max-file", "compress"}) {
      if (const std::string value = Text("/HostConfig/LogConfig/Config/" + key); !value.empty())
        Add("log-opt", key + "=" + value);
    }
    // Podman's.
    const std::string size = Text("/HostConfig/LogConfig/Size");
    if (!Has({"", "0B", "-1B"}, size)) Add("log-opt", "max-size=" + size);
  }

  void AddWhatOnlyDockerHas() {
    if (const ContainerFacts cpus = At("/HostConfig/NanoCpus"); cpus.is_number_integer() && cpus != 0)
      Add("cpus", fmt::format("{}.{:09}", cpus.get<int64_t>() / 1'000'000'000, cpus.get<int64_t>() % 1'000'000'000));
    if (!Text("/HostConfig/Runtime").empty()) Add("runtime", Text("/HostConfig/Runtime"));
    if (At("/HostConfig/MaskedPaths") == ContainerFacts::array() && At("/HostConfig/Privileged") != true)
      Add("security-opt", "systempaths=unconfined");
    const ContainerFacts annotations = At("/HostConfig/Annotations");
    for (const auto& pair : annotations.items()) Add("annotation", pair.key() + "=" + JsonText(pair.value()));
  }

  void AddWhatOnlyPodmanHas() {
    RunLine& line = deployment_.line;
    if (!line.Value("pids-limit")) Add("pids-limit", "-1");
    if (!Text("/Pod").empty()) {
      std::erase_if(line.options, [](const RunOption& option) {
        return Has({"network", "publish", "hostname"}, option.name) || option.value.starts_with("container:");
      });
      Add("pod", Text("/Pod"));
    }
    if (const std::optional<RunLine> creating = CreatingLineOf(facts_)) {
      TakeOverCreatingLine(*creating);
    } else {
      deployment_.untested.push_back(
          {clause::kPrivileges,
           "The container was not made by `podman run`, and Podman does not show its masked paths, sysctls or hooks.",
           "Test a `podman run` line with the same settings, with --wrap."});
    }
    if (!Text("/OCIRuntime").empty()) line.engine.push_back("--runtime=" + Text("/OCIRuntime"));
    if (Text("/Rootfs").empty()) return;
    line.options.push_back(MakeRunSwitch("rootfs"));
    line.image = Text("/Rootfs");
  }

  void TakeOverCreatingLine(const RunLine& creating) {
    RunLine& line = deployment_.line;
    std::erase_if(line.options, [](const RunOption& option) { return !IsBetterKnownByInspection(option); });
    const EngineClient client = ParseEngineClient(creating.engine).value_or(EngineClient());
    for (const RunOption& option : client.options) {
      if (!ChoosesTheEngine(option) && option.name != "runtime") Append(line.engine, option.words);
    }
    for (const RunOption& option : creating.options) {
      // Only the command has the settings of such a network, as in `slirp4netns:allow_host_loopback=true`.
      if (option.name == "network" && option.value.starts_with(line.Value("network").value_or("") + ":")) {
        std::erase_if(line.options, [](const RunOption& other) { return other.name == "network"; });
        line.options.push_back(option);
      }
      if (!IsBetterKnownByInspection(option) && !IdentifiesContainer(option) && !ChoosesTheEngine(option) &&
          option.name != "entrypoint")
        line.options.push_back(option);
    }
  }

  const ContainerFacts& facts_;
  bool is_podman_;
  std::string folder_;
  Deployment deployment_;
  std::map<std::string, std::string> files_;
};

}  // namespace

Result<InspectedContainer> FindContainer(const std::string& name) {
  Strings products{"docker", "podman"};
  const size_t colon = name.find(':');
  if (colon != std::string::npos) {
    if (!Has(products, name.substr(0, colon)))
      return Fail("a container is NAME, docker:NAME or podman:NAME, not " + name);
    products = {name.substr(0, colon)};
  }
  Strings complaints;
  for (const std::string& product : products) {
    // With no colon, this is the whole name.
    Result<ContainerFacts> facts = InspectInEngine({product}, "container", name.substr(colon + 1));
    // A `docker` command may be Podman under another name.
    if (facts) return InspectedContainer{facts->contains("OCIRuntime") ? "podman" : product, std::move(*facts)};
    complaints.push_back(facts.error().message);
  }
  return Fail("no engine here has the container " + Printable(name) + " (" + Join(complaints, "; ") + ")");
}

ContainerDescription DescribeContainer(const InspectedContainer& container, const std::string& folder) {
  return ContainerDescriber(container, folder).Run();
}

}  // namespace cellcheck
