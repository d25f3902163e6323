#include "adapters/like/like.h"

#include <algorithm>

#include "adapters/image/stores.h"
#include "adapters/like/container.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"

namespace cellcheck {
namespace {

// The paths that were added to the container's own layer, apart from what engines create to mount on.
Strings AddedFiles(const InspectedContainer& container, const RunLine& line, const std::string& changes) {
  Strings made_by_engine = Split(
      "/.dockerenv /dev /etc/group /etc/hostname /etc/hosts /etc/localtime /etc/mtab /etc/passwd /etc/resolv.conf "
      "/proc "
      "/run/.containerenv /run/podman-init /run/secrets /sbin/docker-init /sys /tmp /usr/sbin/docker-init /var/tmp",
      ' ');
  made_by_engine.push_back(line.Value("workdir").value_or("/"));
  for (const RunMount& mount : MountsOf(line)) made_by_engine.push_back(NormalizePath(mount.target));
  for (const auto& mount : JsonAt(container.facts, "/Mounts"))
    made_by_engine.push_back(JsonText(mount, "/Destination"));
  Strings added;
  for (const std::string& change : Split(changes, '\n')) {
    const std::string path = change.substr(std::min<size_t>(2, change.size()));
    const auto leads_there = [&](const std::string& made) { return IsWithin(made, path); };
    if (change.starts_with("A ") && std::ranges::none_of(made_by_engine, leads_there)) added.push_back(path);
  }
  return added;
}

// What happened to the container after it was created, which no configuration holds.
std::vector<UntestedPart> HistoryOf(const InspectedContainer& container, const Deployment& deployment) {
  const RunLine& line = deployment.line;
  const bool has_entrypoint = !deployment.entrypoint.value_or(Strings()).empty();
  std::vector<UntestedPart> parts;
  const std::string id = JsonText(container.facts, "/Id");
  const Result<std::string> changes = AskEngine({container.product}, {"diff", id}, 60s);
  const Strings added = AddedFiles(container, line, changes.value_or(""));
  if (!line.IsOn("rootfs") && (!changes || !added.empty())) {
    parts.push_back({clause::kCredentials,
                     !changes ? "The files that were added to the container could not be listed, and cells lack them."
                              : "Cells lack the files that were added to the container, such as " + added.back() + ".",
                     "If they are a part of the sandbox, put them into the image or a mount."});
  }
  const std::string command = NameOf(JsonText(container.facts, "/Config/Cmd/0"));
  const bool idles = Has({"sleep", "tail"}, command) || !JsonAt(container.facts, "/ExecIDs").empty();
  if (idles && has_entrypoint) {
    parts.push_back({clause::kUid, "The container seems to get its jobs through `exec`, which skips the entrypoint.",
                     "Run once more with --entrypoint replace, to test the user and variables that such a job has."});
  }
  // `exec` and containers that join its network can both set a firewall.
  const Strings running = Split(AskEngine({container.product}, {"ps", "--quiet"}, 20s).value_or(""), '\n');
  Strings query{"container", "inspect", "--format", "{{.HostConfig.NetworkMode}}"};
  Append(query, running);
  const Strings modes =
      running.empty() ? Strings() : Split(AskEngine({container.product}, query, 20s).value_or(""), '\n');
  const bool is_joined =
      Has(modes, "container:" + id) || Has(modes, "container:" + NameOf(JsonText(container.facts, "/Name")));
  const bool may_set_firewall =
      line.IsOn("privileged") || Contains(Lower(Join(line.Values("cap-add"), ",")), "net_admin");
  if (is_joined || may_set_firewall) {
    parts.push_back({clause::kNetworkMode,
                     is_joined
                         ? "Another container shares the container's network, and cells lack its servers and rules."
                         : "Cells lack any firewall rule that the container got after its entrypoint.",
                     "Set the rules in the entrypoint, or test the script that sets them as a launcher."});
  }
  return parts;
}

// Cells get cellcheck's token in place of the real value, so that the credential's checks can follow it.
void PassDeclaredCredentials(const InspectedContainer& container, const Contract& contract, Deployment& deployment) {
  const Strings variables = JsonTexts(container.facts, "/Config/Env");
  for (const Credential& credential : contract.credentials) {
    if (credential.name.empty() || !FindVariable(variables, credential.name)) continue;
    UnsetVariable(deployment.variables, credential.name);
    deployment.line.options.push_back(MakeRunOption("env", credential.name));
  }
}

// The first option that joins another container, if any.
std::optional<RunOption> TieToAnotherContainer(const RunLine& line) {
  for (const RunOption& option : line.options) {
    const bool is_namespace = Has({"cgroupns", "ipc", "network", "pid", "userns", "uts"}, option.name);
    if (option.name == "pod" || option.name == "link" ||
        (is_namespace && (option.value.starts_with("container:") || option.value.starts_with("ns:"))))
      return option;
  }
  return std::nullopt;
}

class LikeBackend : public LineBackend {
 public:
  explicit LikeBackend(const BackendChoice& choice)
      : LineBackend("--like", {.line = {.product = choice.like.starts_with("podman:") ? "podman" : "docker"}}, choice),
        name_(choice.like) {}

  void Gather(const BackendContext& context) override {
    read_ = ReadContainer(context);
    if (read_) LineBackend::Gather(context);
  }

  Status Prepare(const BackendContext& context) override {
    if (!read_) {
      // It may be in an engine that --stage-setup started.
      if (!context.sealed || !ReadContainer(context)) return read_;
    } else if (const std::optional<RunOption> tie = TieToAnotherContainer(OwnDeployment().line);
               tie && context.sealed) {
      return Fail("the container has `" + Printable(Join(tie->words, " ")) +
                  "`, and a sealed stage has no other container of yours; use --attach");
    }
    context.note("--like: cells have the configuration of the container " + OwnDeployment().original +
                 ", without its name, labels, aliases, health check and log service");
    return LineBackend::Prepare(context);
  }

 private:
  Status ReadContainer(const BackendContext& context) {
    const InspectedContainer container = TRY(FindContainer(name_));
    const std::string folder = JoinPath(context.scratch, "like");
    ContainerDescription description = DescribeContainer(container, folder);
    TRY(MakeFolders(folder, 0700));
    for (const auto& [path, bytes] : description.files) TRY(WriteFileAtomically(path, bytes, 0600));
    PassDeclaredCredentials(container, context.contract, description.deployment);
    for (const UntestedPart& part : HistoryOf(container, description.deployment))
      description.deployment.untested.push_back(part);
    OwnDeployment() = std::move(description.deployment);
    facts_ = container.facts;
    return {};
  }

  // The engine makes a twin from the line, and never starts it.
  Status Review(const ContainerEngine& engine) override {
    Deployment& deployment = OwnDeployment();
    const std::string run_id = RandomHex(16);
    RunLine line = deployment.line;
    for (RunOption& option : line.options) {
      if (MountOf(option)) option = WithoutRelabelling(option);
    }
    line.options.insert(line.options.end(), {MakeRunOption("label", engine.LabelFor(run_id)),
                                             MakeRunOption("entrypoint", "/never-started")});
    Strings environment = CurrentEnvironment();
    for (const std::string& entry : JsonTexts(facts_, "/Config/Env")) {
      const std::string name = VariableName(entry);
      if (!Has(line.Values("env"), name)) continue;
      UnsetVariable(environment, name);
      environment.push_back(entry);
    }
    const std::string id(Trim(
        TRY(While("making a container like " + deployment.original, Output({line.Words("create"), environment})))));
    const Result<nlohmann::ordered_json> twin = InspectInEngine(engine.Client(), "container", id);
    engine.RemoveContainersOf(run_id);
    const Strings differing = DifferingSettings(facts_, TRY(twin));
    if (differing.empty()) return {};
    deployment.untested.push_back(
        {clause::kPrivileges, "Cells could not be given the container's own value of: " + Join(differing, ", ") + ".",
         "Test the program that creates the container as a launcher or a driver."});
    return {};
  }

  std::string name_;
  Status read_ = Fail("the container was not read");
  nlohmann::ordered_json facts_;
};

}  // namespace

Result<std::unique_ptr<Backend>> MakeLikeBackend(const BackendChoice& choice) {
  return std::unique_ptr<Backend>(std::make_unique<LikeBackend>(choice));
}

}  // namespace cellcheck
