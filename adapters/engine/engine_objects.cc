#include "adapters/engine/engine_objects.h"

#include "adapters/engine/sample_copy.h"
#include "adapters/image/stores.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

constexpr const char* kAttachTooHint = "Run with --attach too, which uses your engine as it is.";

VolumeFolder FolderOfInspectedVolume(const nlohmann::ordered_json& volume) {
  const Strings settings = Split(JsonText(volume, "/Options/o"), ',');
  const bool is_bind = Has(settings, "bind") || Has(settings, "rbind") || JsonText(volume, "/Options/type") == "bind";
  return {JsonText(volume, is_bind ? "/Options/device" : "/Mountpoint"), is_bind};
}

void AddDriverOptions(const nlohmann::ordered_json& options, Strings& words) {
  for (const auto& option : options.items()) words.push_back("--opt=" + option.key() + "=" + JsonText(option.value()));
}

}  // namespace

Result<VolumeFolder> FolderOfVolume(const Strings& client, const std::string& volume) {
  return FolderOfInspectedVolume(TRY(InspectInEngine(client, "volume", volume)));
}

bool IsNamedNetwork(const std::string& value) {
  const Strings modes = Split("bridge container default host none ns pasta podman private slirp4netns", ' ');
  return !value.empty() && !Has(modes, value.substr(0, value.find(':')));
}

Result<EngineObjects> EngineObjects::Gather(const Strings& client, const WantedObjects& wanted,
                                            const BackendContext& context) {
  EngineObjects objects;
  for (const std::string& name : wanted.networks) objects.AddNetwork(client, name, wanted);
  Strings seen;
  for (const std::string& name : wanted.volumes) {
    if (!Has(seen, name)) TRY(objects.AddVolume(client, name, context));
    seen.push_back(name);
  }
  return objects;
}

// Docker's keys have capitals, and Podman's have none.
void EngineObjects::AddNetwork(const Strings& client, const std::string& name, const WantedObjects& wanted) {
  const Result<nlohmann::ordered_json> network = InspectInEngine(client, "network", name);
  if (!network) return;
  const bool is_podmans = network->contains("name");
  const auto at = [&](const char* docker, const char* podman) {
    return JsonAt(*network, is_podmans ? podman : docker);
  };
  Strings words{"network", "create"};
  if (at("/Internal", "/internal") == true) words.emplace_back("--internal");
  const bool has_ipv6 = at("/EnableIPv6", "/ipv6_enabled") == true;
  if (has_ipv6) words.emplace_back("--ipv6");
  if (is_podmans && JsonAt(*network, "/dns_enabled") != true) words.emplace_back("--disable-dns");
  for (const auto& server : JsonAt(*network, "/network_dns_servers")) words.push_back("--dns=" + JsonText(server));
  for (const auto& range : at("/IPAM/Config", "/subnets")) {
    const std::string subnet = JsonText(range, is_podmans ? "/subnet" : "/Subnet");
    // Docker before 27 has no IPv6 ranges to choose from.
    if (wanted.keeps_subnets || (Contains(subnet, ":") && !is_podmans)) words.push_back("--subnet=" + subnet);
  }
  if (const std::string driver = JsonText(at("/Driver", "/driver")); driver == "bridge") {
    AddDriverOptions(at("/Options", "/options"), words);
  } else {
    untested_.push_back({clause::kNetworkMode,
                         "A bridge stood in for the network " + name + ", whose driver is " + driver + ".",
                         kAttachTooHint});
  }
  words.push_back(name);
  creations_.push_back(words);

  const Result<std::string> listed = AskEngine(client, {"ps", "--filter=network=" + name, "--format={{.Names}}"}, 20s);
  Strings others = Split(listed.value_or("those that could not be listed"), '\n');
  std::erase(others, wanted.original);
  if (others.empty()) return;
  untested_.push_back(
      {clause::kNetworkMode,
       "The other containers on the network " + name + " were not in the stage: " + Join(others, ", ") + ".",
       kAttachTooHint});
}

Status EngineObjects::AddVolume(const Strings& client, const std::string& name, const BackendContext& context) {
  const Result<nlohmann::ordered_json> volume = InspectInEngine(client, "volume", name);
  if (!volume) return {};
  const VolumeFolder folder = FolderOfInspectedVolume(*volume);
  const std::string type = JsonText(*volume, "/Options/type");
  const bool is_local = JsonText(*volume, "/Driver") == "local";
  Strings words{"volume", "create"};
  // Any other type would mount a real disk or dial a server.
  const bool holds_no_files = is_local && (folder.is_bind || type == "tmpfs");
  if (holds_no_files) AddDriverOptions(JsonAt(*volume, "/Options"), words);
  words.push_back(name);
  creations_.push_back(words);
  if (is_local && folder.is_bind) folders_.emplace(name, folder.path);
  if (holds_no_files) return {};

  bool is_whole = is_local && type.empty();
  if (is_whole) {
    const std::string copy = JoinPath(context.scratch, "volume-" + std::to_string(creations_.size()));
    is_whole = TRY(CopySample(folder.path, copy, SampleContents::kCopied)).is_whole;
    if (Exists(copy)) contents_.emplace_back(name, copy);
  }
  if (!is_whole) {
    untested_.push_back({clause::kHostReads, "Not all files of the volume " + name + " could be copied into the stage.",
                         kAttachTooHint});
  }
  return {};
}

Status EngineObjects::MakeIn(const Strings& client) const {
  for (const Strings& words : creations_) TRY(AskEngine(client, words, 60s));
  for (const auto& [name, copy] : contents_)
    TRY(CopySample(copy, TRY(FolderOfVolume(client, name)).path, SampleContents::kCopied));
  return {};
}

}  // namespace cellcheck
