#include "adapters/compose/project.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "adapters/compose/cell_with_fault.h"
#include "adapters/wrap/machine_reach.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

constexpr std::array kFixedAddressKeys{"ipv4_address", "ipv6_address", "mac_address"};

void AddComposeLabel(Json& thing, const std::string& label) {
  thing["labels"][VariableName(label)] = label.substr(label.find('=') + 1);
}

bool ServiceHasFixedAddress(const Json& service) {
  const Json& networks = Member(service, "networks");
  return std::any_of(networks.begin(), networks.end(), [](const Json& settings) {
    return std::ranges::any_of(kFixedAddressKeys, [&](const char* key) { return settings.contains(key); });
  });
}

// The engine can have only one network with such a subnet or bridge.
bool IsOneOfAKind(const Json& network) {
  return !Member(network, "ipam", "config").empty() ||
         Member(network, "driver_opts").contains("com.docker.network.bridge.name");
}

}  // namespace

EngineNeeds NeedsOfProject(const Json& model, const std::string& job) {
  EngineNeeds needs{.images = {ImageOfService(model, job)}};
  for (const std::string& name : KeysOf(Member(model, "services"))) {
    needs.images.push_back(ImageOfService(model, name));
    Append(needs.runtimes, TextsOf(Member(model, "services", name, "runtime")));
    needs.has_fixed_address = needs.has_fixed_address || ServiceHasFixedAddress(Member(model, "services", name));
  }
  for (const Json& network : Member(model, "networks")) {
    if (Member(network, "external") == true) needs.networks.push_back(TextOf(Member(network, "name")));
  }
  for (const RunMount& mount : MountsOfService(Member(model, "services", job))) {
    if (mount.type == "volume") Append(needs.volumes, TextsOf(Member(model, "volumes", mount.source, "name")));
  }
  return needs;
}

Status ComposeProject::Up(const BackendContext& context, RealFiles& files, const std::string& image,
                          const Strings& variables) {
  sealed_ = context.sealed;
  image_ = image;
  Strings all_variables = TextsOf(Member(TRY(engine_.Inspect("image", image)), "Config", "Env"));
  Append(all_variables, EntriesOf(Member(model_, "services", Job(), "environment")));
  Append(all_variables, variables);
  Strings in_force;
  for (const std::string& entry : all_variables) {
    if (Contains(entry, "=")) SetVariable(in_force, VariableName(entry), entry.substr(entry.find('=') + 1));
  }
  TRY(ChooseSidecars(in_force));
  RenameNetworks();
  RenameVolumes();
  TRY(IsolateSidecars(files));
  model_["name"] = engine_.OwnName();
  model_.erase("models");

  // With no container of its own yet, the job still gets its networks and volumes made, so cells do not race for that.
  Json first = model_;
  Json& job = first["services"][Job()];
  Isolate(job, image_, engine_.SharedLabel());
  job.erase("deploy");
  job["scale"] = 0;
  const std::string file = JoinPath(context.scratch, "compose.json");
  TRY(WriteComposeModel(first, file));
  TRY(StartSidecars(file));
  NoteReachableServices();
  const Strings names = MapEach(sidecars_, &Sidecar::name);
  context.note("Compose: the cells run in a throwaway copy of the project" +
               (names.empty() ? "" : ", beside " + Join(names, ", ")));
  return {};
}

std::string ComposeProject::WhyNotStarted(const std::string& name) const {
  const Json& service = Member(model_, "services", name);
  if (service.contains("provider")) return "its provider is a program that would run on this machine";
  if (Has(DependenciesOf(model_, name), Job())) return "it depends on the job's service";
  if (!engine_.Image(ImageOfService(model_, name)))
    return "your Docker does not have its image " + ImageOfService(model_, name);
  return "";
}

void ComposeProject::LeaveOut(const std::string& name, const std::string& why) {
  std::erase_if(sidecars_, [&](const Sidecar& sidecar) { return sidecar.name == name; });
  untested_.push_back({clause::kNetworkMode, "The service " + name + " did not run beside the job: " + why + ".",
                       "A route through it was not tested. If there can be none, put it in a profile."});
}

// Sealed, that is the whole project. On the user's engine, a second copy of a service could do real work, so there it
// is only what the line itself would start.
Status ComposeProject::ChooseSidecars(const Strings& variables) {
  const Json& job = Member(model_, "services", Job());
  const bool starts_dependencies = !RunLine{.options = source_.line.run_options}.IsOn("no-deps");
  std::set<std::string> needed;
  for (const std::string& name : KeysOf(Member(model_, "services"))) {
    const Json& dependency = Member(job, "depends_on", name);
    const auto lends = [&](const char* key) { return Member(job, key) == "service:" + name; };
    const bool is_needed = (starts_dependencies && !dependency.is_null() && Member(dependency, "required") != false) ||
                           lends("network_mode") || lends("pid") || lends("ipc") ||
                           (sealed_ && !ProxyPortsOf(model_, name, Job(), variables).empty());
    if (!is_needed || name == Job()) continue;
    needed.insert(name);
    for (const std::string& further : DependenciesOf(model_, name)) needed.insert(further);
  }
  for (const std::string& name : KeysOf(Member(model_, "services"))) {
    if (name == Job() || (!sealed_ && !needed.contains(name))) continue;
    const Json& service = Member(model_, "services", name);
    if (!needed.contains(name) && (Member(service, "scale") == 0 || Member(service, "deploy", "replicas") == 0))
      continue;
    std::string why = WhyNotStarted(name);
    if (!why.empty() && needed.contains(name)) {
      return Fail(
          "the job needs the service " + name + ", but " + why +
          ". cellcheck pulls and builds nothing; `docker compose pull` and `docker compose build` get the images");
    }
    const std::string reach =
        HowItReachesTheMachine(RunLineWithHooks(model_, {.service = name}), source_.folder, sealed_);
    if (!reach.empty() && !sealed_)
      return Fail("a second copy of the service " + name + " could change this machine, as " + reach +
                  "; leave out --attach");
    if (why.empty() && !reach.empty() && !needed.contains(name)) why = reach + ", so it could change this machine";
    if (!why.empty()) {
      LeaveOut(name, why);
      continue;
    }
    sidecars_.push_back({name, needed.contains(name), TextOf(Member(job, "depends_on", name, "condition")),
                         ProxyPortsOf(model_, name, Job(), variables)});
  }
  // A service cannot start without one that is left out.
  const Strings chosen = MapEach(sidecars_, &Sidecar::name);
  for (const std::string& name : chosen) {
    const Strings below = DependenciesOf(model_, name);
    const auto absent = std::ranges::find_if(below, [&](const std::string& other) { return !Has(chosen, other); });
    if (absent != below.end()) LeaveOut(name, "it depends on " + *absent);
  }
  for (const std::string& name : KeysOf(Member(model_, "services"))) {
    if (name != Job() && !Has(MapEach(sidecars_, &Sidecar::name), name)) model_["services"].erase(name);
  }
  return {};
}

void ComposeProject::RenameNetworks() {
  for (const std::string& key : KeysOf(Member(model_, "networks"))) {
    Json& network = model_["networks"][key];
    const std::string name = TextOf(Member(network, "name"));
    const bool is_taken = IsOneOfAKind(network) && engine_.Inspect("network", name);
    if (is_taken) network = {{"name", name}, {"external", true}};
    if (Member(network, "external") == true) continue;
    network["name"] = engine_.OwnName() + "_" + key;
    AddComposeLabel(network, engine_.SharedLabel());
  }
}

// Whatever its driver, a volume of the user's could be real storage.
void ComposeProject::RenameVolumes() {
  for (const std::string& key : KeysOf(Member(model_, "volumes"))) {
    Json& volume = model_["volumes"][key];
    if (engine_.HasCopyOfVolume(TextOf(Member(volume, "name")))) {
      volume = {{"name", Member(volume, "name")}, {"external", true}};
      continue;
    }
    if (Member(volume, "driver_opts", "type") != "tmpfs") volume = Json::object();
    volume["name"] = engine_.OwnName() + "_" + key;
    AddComposeLabel(volume, engine_.SharedLabel());
  }
}

void ComposeProject::Isolate(Json& service, const std::string& image, const std::string& label) const {
  for (const char* key : {"build", "develop", "models", "platform", "profiles"}) service.erase(key);
  service["image"] = image;
  service["pull_policy"] = "never";
  // By its labels, the user's own router would send it real requests.
  if (!sealed_) service.erase("labels");
  AddComposeLabel(service, label);
  for (const std::string& name : KeysOf(Member(service, "depends_on"))) {
    if (!Member(model_, "services").contains(name)) service["depends_on"].erase(name);
  }
  if (!service.contains("links")) return;
  Strings links = TextsOf(service["links"]);
  std::erase_if(links, [&](const std::string& link) {
    return !Member(model_, "services").contains(link.substr(0, link.find(':')));
  });
  service["links"] = links;
}

Status ComposeProject::IsolateSidecars(RealFiles& files) {
  std::map<std::string, std::vector<Sidecar>> changeable;
  for (const Sidecar& sidecar : sidecars_) {
    for (const RunMount& mount : MountsOfService(Member(model_, "services", sidecar.name))) {
      // The engine creates a source that is missing.
      if (mount.type == "bind" && (!mount.read_only || !Exists(mount.source)))
        changeable[mount.source].push_back(sidecar);
    }
  }
  if (!changeable.empty() && geteuid() != 0) {
    return Fail("another service would write to a copy of " + changeable.begin()->first +
                ", which only root could remove again; use sudo");
  }
  Strings replaced_folders;
  for (const auto& [path, users] : changeable) {
    const Result<std::string> stand_in = While("it could change " + path, files.StandIn(path));
    if (stand_in) replaced_folders.push_back(path);
    for (const Sidecar& sidecar : stand_in ? std::vector<Sidecar>() : users) {
      if (sidecar.needed)
        return Fail("the job needs the service " + sidecar.name + ", but " + stand_in.error().message);
      LeaveOut(sidecar.name, stand_in.error().message);
      model_["services"].erase(sidecar.name);
    }
  }
  for (const RunMount& mount : MountsOfService(Member(model_, "services", Job()))) {
    if (!sealed_ || mount.type != "bind" || !changeable.contains(mount.source)) continue;
    untested_.push_back(
        {clause::kNetworkMode,
         "What another service puts in " + mount.source + ", such as a socket, did not reach the cells.",
         "Share a named volume instead of a folder, and the cells get it too."});
  }
  for (const Sidecar& sidecar : sidecars_) {
    const std::string image = TRY(engine_.Image(ImageOfService(model_, sidecar.name))).id;
    Json service = Member(model_, "services", sidecar.name);
    Isolate(service, image, engine_.SharedLabel());
    const std::vector<RunMount> mounts = MountsOfService(service);
    for (size_t i = 0; i < mounts.size(); ++i) {
      const auto holds = [&](const std::string& path) { return IsWithin(mounts[i].source, path); };
      if (mounts[i].type != "bind") continue;
      const bool replaced = std::ranges::any_of(replaced_folders, holds);
      SetBindSource(replaced ? TRY(files.StandIn(mounts[i].source)) : mounts[i].source, service["volumes"][i]);
    }
    for (size_t i = 0; i < Member(service, "volumes_from").size(); ++i) {
      const Strings from = Split(TextOf(service["volumes_from"][i]), ':');
      if (from.size() > 1 && from[0] == "container") service["volumes_from"][i] = "container:" + from[1] + ":ro";
    }
    if (!sealed_) {
      // On a network of the user's, it would answer to the name of their own container.
      for (const std::string& network : KeysOf(Member(service, "networks"))) {
        if (Member(model_, "networks", network, "external") == true) service["networks"].erase(network);
      }
      if (service.contains("networks") && service["networks"].empty()) service["network_mode"] = "none";
      if (service.contains("container_name")) AddNetworkAlias(service, TextOf(service["container_name"]));
      for (const char* key : {"container_name", "ports"}) service.erase(key);
    }
    model_["services"][sidecar.name] = service;
  }
  return {};
}

Status ComposeProject::StartSidecars(const std::string& file) {
  const auto up = [&](const Strings& services) -> Status {
    Strings words = Program(file);
    Append(words, {"up", "--detach", "--no-deps", "--"});
    Append(words, services);
    const Captured done = TRY(Capture({.argv = words, .folder = source_.folder}, {.timeout = 300s}));
    if (done.status.Succeeded()) return {};
    return Fail("the Compose project did not come up: " + (done.timed_out ? "timed out" : Printable(Trim(done.err))));
  };
  Strings needed{Job()};
  Strings others;
  for (const Sidecar& sidecar : sidecars_) (sidecar.needed ? needed : others).push_back(sidecar.name);
  TRY(up(needed));
  // Compose stops at the first that fails, so the rest are then tried one by one. Those that fail are named below.
  if (!others.empty() && !up(others)) {
    std::ranges::sort(others, {}, [&](const std::string& name) { return DependenciesOf(model_, name).size(); });
    for (const std::string& name : others) IgnoreFailure(up({name}));
  }
  for (const auto& [name, why] : TRY(AwaitSidecars(engine_, sidecars_, sealed_))) {
    if (Has(needed, name)) return Fail("the job needs the service " + name + ", but " + why);
    LeaveOut(name, why);
  }
  return {};
}

// The probe tries the job's proxies, and knows no other service's protocol.
void ComposeProject::NoteReachableServices() {
  if (!sealed_) return;
  const auto networks_of = [&](const std::string& name) {
    const std::string mode = TextOf(Member(model_, "services", name, "network_mode"));
    const std::string owner = mode.starts_with("service:") ? mode.substr(mode.find(':') + 1) : name;
    return KeysOf(Member(model_, "services", owner, "networks"));
  };
  const Strings jobs = networks_of(Job());
  Strings reachable;
  for (const Sidecar& sidecar : sidecars_) {
    const auto shared = [&](const std::string& network) { return Has(jobs, network); };
    if (sidecar.pid != 0 && sidecar.proxy_ports.empty() && std::ranges::any_of(networks_of(sidecar.name), shared))
      reachable.push_back(sidecar.name);
  }
  if (reachable.empty()) return;
  untested_.push_back({clause::kNetworkMode,
                       "The job shares a network with " + Join(reachable, ", ") +
                           ", and what it can do through such a service was not tested.",
                       "Put the services that the job does not need on another network."});
}

Json ComposeProject::ModelForCell(Json job, const std::string& name, const CellRequest& request) const {
  Isolate(job, image_, engine_.Engine().LabelFor(request.run_id));
  for (size_t i = 0; i < Member(job, "ports").size(); ++i) job["ports"][i].erase("published");
  for (const char* key : {"container_name", "restart", "scale"}) job.erase(key);
  for (const char* key : {"replicas", "restart_policy"}) {
    if (job.contains("deploy")) job["deploy"].erase(key);
  }
  for (const std::string& network : KeysOf(Member(job, "networks"))) {
    Json& settings = job["networks"][network];
    if (settings.is_null()) continue;
    if (!sealed_) settings.erase("aliases");
    for (const char* key : kFixedAddressKeys) {
      if (!sealed_ || request.is_neighbour) settings.erase(key);
    }
  }
  Json model = model_;
  model["services"].erase(Job());
  model["services"][name] = std::move(job);
  return model;
}

Strings ComposeProject::Program(const std::string& file) const {
  Strings words = source_.line.Program(engine_.Engine().Client());
  // A secret may come from a variable that only these files set.
  for (const std::string& variables : source_.line.Values("env-file")) words.push_back("--env-file=" + variables);
  Append(words, {"--project-directory=" + source_.ProjectFolder(), "--project-name=" + engine_.OwnName(),
                 "--file=" + file, "--progress=quiet"});
  return words;
}

bool ComposeProject::HasFixedAddress() const {
  return sealed_ && ServiceHasFixedAddress(Member(model_, "services", Job()));
}

std::unique_ptr<Cell> ComposeProject::Watch(std::unique_ptr<Cell> cell) const {
  if (!sealed_) return cell;
  return WithFault(std::move(cell), [sidecars = sidecars_] {
    const auto gone = std::ranges::find_if_not(sidecars, ListensAsProxy);
    return gone == sidecars.end() ? "" : "the job's proxy, the service " + gone->name + ", has stopped";
  });
}

}  // namespace cellcheck
