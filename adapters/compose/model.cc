#include "adapters/compose/model.h"

#include <algorithm>

#include "core/formats/json_input.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process.h"

namespace cellcheck {
namespace {

Strings ComposeConfigWords(const ComposeLine& line, const Strings& more_options, const Strings& arguments) {
  Strings words = line.Program(line.client);
  for (const RunOption& option : line.options) Append(words, option.words);
  Append(words, more_options);
  words.emplace_back("config");
  Append(words, arguments);
  return words;
}

// The line is not repeated in an error, as its prefix may hold a secret.
Result<std::string> AskCompose(const Command& command, const std::string& input = "") {
  const Captured answer = TRY(While("starting Compose", Capture(command, {.input = input})));
  if (answer.status.Succeeded()) return answer.out;
  const std::string said = Printable(Trim(answer.err));
  if (Contains(said, "is not a docker command") || Contains(said, "unknown command") ||
      Contains(said, "unknown flag") || Contains(said, "unknown shorthand flag") || Contains(said, "Usage: config")) {
    return Fail("this needs Compose 2 or later, and it is not installed for this user: " +
                said.substr(0, said.find('\n')));
  }
  return Fail("Compose could not read the project: " + (said.empty() ? answer.status.Describe() : said));
}

Result<Json> AskForComposeModel(const Command& command, const std::string& input = "") {
  const std::string text = ReplaceAll(TRY(AskCompose(command, input)), "$$", "$");
  return While("reading what `docker compose config` printed", ParseJson(text));
}

std::string ComposeFileText(const Json& model) { return ReplaceAll(JsonForTool(model), "$", "$$") + "\n"; }

void SetVolumeOfService(const Json& volume, Json& service) {
  for (Json& other : service["volumes"]) {
    if (Member(other, "target") != Member(volume, "target")) continue;
    other = volume;
    return;
  }
  service["volumes"].push_back(volume);
}

// Their values have a syntax of their own, which Compose resolves as well.
Status FoldRunOptions(const ComposeSource& source, Json& model) {
  const RunLine run{.options = source.line.run_options};
  Json& service = model["services"][source.line.service];
  if (const std::optional<std::string> workdir = run.Value("workdir")) service["working_dir"] = *workdir;
  Json given{{"image", "none"}, {"volumes", run.Values("volume")}};
  if (const std::optional<std::string> entrypoint = run.Value("entrypoint")) given["entrypoint"] = *entrypoint;
  if (!run.Value("volume") && !run.Value("entrypoint")) return {};
  Strings words = source.line.Program(source.line.client);
  Append(words, {"--file=-", "--project-name=run", "config", "--no-consistency", "--format=json"});
  const Json resolved = TRY(
      AskForComposeModel({.argv = words, .folder = source.folder}, ComposeFileText({{"services", {{"run", given}}}})));
  const Json& extra = Member(resolved, "services", "run");
  if (run.Value("entrypoint")) service["entrypoint"] = TextsOf(Member(extra, "entrypoint"));
  for (const Json& volume : Member(extra, "volumes")) SetVolumeOfService(volume, service);
  for (const RunMount& mount : MountsOfService(extra)) {
    if (mount.type == "volume" && !mount.source.empty() && !Member(model, "volumes").contains(mount.source))
      model["volumes"][mount.source] = {{"name", mount.source}};
  }
  return {};
}

// Compose leaves these paths as they were written.
void ResolveRemainingPaths(const std::string& project_folder, Json& model) {
  const Json declared = Member(model, "volumes");
  for (Json& service : model["services"]) {
    for (size_t i = 0; i < Member(service, "volumes").size(); ++i) {
      Json& volume = service["volumes"][i];
      const Json& options = Member(declared, TextOf(Member(volume, "source")), "driver_opts");
      const Strings flags = Split(TextOf(Member(options, "o")), ',');
      if (Member(volume, "type") != "volume" || !(Has(flags, "bind") || Has(flags, "rbind"))) continue;
      const std::string folder = JoinPath(project_folder, TextOf(Member(options, "device")));
      volume = ComposeBind(NormalizePath(JoinPath(folder, TextOf(Member(volume, "volume", "subpath")))),
                           TextOf(Member(volume, "target")), Member(volume, "read_only") == true || Has(flags, "ro"));
    }
    for (size_t i = 0; i < Member(service, "security_opt").size(); ++i) {
      const std::string option = TextOf(service["security_opt"][i]);
      if (!option.starts_with("seccomp=") && !option.starts_with("seccomp:")) continue;
      const std::string profile = option.substr(std::string_view("seccomp=").size());
      if (!Has({"unconfined", "builtin"}, profile))
        service["security_opt"][i] = "seccomp=" + JoinPath(project_folder, profile);
    }
  }
}

}  // namespace

std::optional<std::string> DefaultComposeFile(const std::string& folder) {
  for (const char* name : {"compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"}) {
    if (Exists(JoinPath(folder, name))) return JoinPath(folder, name);
  }
  return std::nullopt;
}

std::string ComposeSource::ProjectFolder() const {
  const Strings given = line.Values("project-directory");
  if (!given.empty()) return NormalizePath(JoinPath(folder, given.back()));
  Strings files = line.Values("file");
  Append(files, Split(GetVariable("COMPOSE_FILE").value_or(""), ':'));
  if (!files.empty()) return ParentOf(NormalizePath(JoinPath(folder, files[0])));
  for (std::string above = folder; above.size() > 1; above = ParentOf(above)) {
    if (DefaultComposeFile(above)) return above;
  }
  return folder;
}

Result<Strings> ComposeSource::ServiceNames() const {
  const Command command{.argv = ComposeConfigWords(line, {"--profile=*"}, {"--services"}), .folder = folder};
  Strings names = Split(TRY(AskCompose(command)), '\n');
  std::ranges::sort(names);
  return names;
}

Result<Json> ComposeSource::ReadJob(const Strings& environment) const {
  // Naming the service turns its profile on, as `run` does.
  Result<Json> model =
      AskForComposeModel({ComposeConfigWords(line, {}, {"--format=json", "--", line.service}), environment, folder});
  if (!model || !Member(*model, "services").contains(line.service)) {
    const Result<Strings> names = ServiceNames();
    if (!model && (!names || Has(*names, line.service))) return model;
    return Fail("the Compose project has no service `" + Printable(line.service) + "`; it has " +
                Join(names.value_or(Strings{}), ", "));
  }
  TRY(FoldRunOptions(*this, *model));
  ResolveRemainingPaths(ProjectFolder(), *model);
  return model;
}

Result<Json> ComposeSource::ReadWhole(const Strings& environment) const {
  const Json job = TRY(ReadJob(environment));
  Json whole = TRY(AskForComposeModel({ComposeConfigWords(line, {}, {"--format=json"}), environment, folder}));
  ResolveRemainingPaths(ProjectFolder(), whole);
  for (const char* section : {"services", "networks", "volumes", "secrets", "configs"}) {
    if (job.contains(section)) whole[section].update(job.at(section));
  }
  return whole;
}

Status WriteComposeModel(const Json& model, const std::string& file) {
  return WriteFileAtomically(file, ComposeFileText(model), 0600);
}

std::string ImageOfService(const Json& model, const std::string& service) {
  const std::string image = TextOf(Member(model, "services", service, "image"));
  return image.empty() ? TextOf(Member(model, "name")) + "-" + service : image;
}

Strings DependenciesOf(const Json& model, const std::string& service) {
  Strings found{service};
  for (size_t i = 0; i < found.size(); ++i) {
    for (const std::string& name : KeysOf(Member(model, "services", found[i], "depends_on"))) {
      if (!Has(found, name) && Member(model, "services").contains(name)) found.push_back(name);
    }
  }
  found.erase(found.begin());
  return found;
}

std::vector<RunMount> MountsOfService(const Json& service) {
  return MapEach(Member(service, "volumes"), [](const Json& volume) {
    return RunMount{TextOf(Member(volume, "type")), TextOf(Member(volume, "source")), TextOf(Member(volume, "target")),
                    Member(volume, "read_only") == true};
  });
}

void SetBindSource(const std::string& source, Json& volume) {
  if (Member(volume, "source") == source && Member(volume, "bind").contains("selinux")) volume["bind"].erase("selinux");
  volume["source"] = source;
}

void ApplyRedirection(const Redirection& redirection, Json& service) {
  for (size_t i = 0; i < redirection.sources.size(); ++i) {
    Json& volume = service["volumes"][i];
    if (Member(volume, "type") == "bind") SetBindSource(redirection.sources[i].path, volume);
  }
}

void SetMountOfService(const RunMount& mount, Json& service) {
  Json volume{{"type", mount.type}, {"target", mount.target}, {"read_only", mount.read_only}};
  if (!mount.source.empty()) volume["source"] = mount.source;
  SetVolumeOfService(volume, service);
}

void AddNetworkAlias(Json& service, const std::string& alias) {
  for (const std::string& network : KeysOf(Member(service, "networks")))
    service["networks"][network]["aliases"].push_back(alias);
}

Json ComposeBind(const std::string& source, const std::string& target, bool read_only) {
  return {{"type", "bind"}, {"source", source}, {"target", target}, {"read_only", read_only}};
}

RunLine RunLineOfService(const Json& model, const ComposeLine& line) {
  const Json& service = Member(model, "services", line.service);
  RunLine run{.engine = {"docker"}, .product = "docker", .image = ImageOfService(model, line.service)};
  const auto add = [&](const char* name, const Strings& values) {
    for (const std::string& value : values) run.options.push_back({name, value, {"--" + (name + ("=" + value))}});
  };
  for (const auto& [key, name] : {std::pair{"user", "user"},
                                  {"group_add", "group-add"},
                                  {"working_dir", "workdir"},
                                  {"cap_add", "cap-add"},
                                  {"cap_drop", "cap-drop"},
                                  {"privileged", "privileged"},
                                  {"security_opt", "security-opt"},
                                  {"read_only", "read-only"},
                                  {"runtime", "runtime"},
                                  {"volumes_from", "volumes-from"},
                                  {"pid", "pid"},
                                  {"ipc", "ipc"},
                                  {"device_cgroup_rules", "device-cgroup-rule"},
                                  {"use_api_socket", "use-api-socket"},
                                  {"tmpfs", "tmpfs"},
                                  {"cpus", "cpus"},
                                  {"cpu_quota", "cpu-quota"},
                                  {"cpu_period", "cpu-period"},
                                  {"mem_limit", "memory"},
                                  {"pids_limit", "pids-limit"}}) {
    add(name, TextsOf(Member(service, key)));
  }
  for (const auto& [key, name] : {std::pair{"cpus", "cpus"}, {"memory", "memory"}, {"pids", "pids-limit"}}) {
    add(name, TextsOf(Member(service, "deploy", "resources", "limits", key)));
  }
  const Json& open_files = Member(service, "ulimits", "nofile");
  if (!open_files.is_null())
    add("ulimit", {"nofile=" + TextOf(open_files.is_object() ? Member(open_files, "soft") : open_files)});
  for (const Json& device : Member(service, "devices"))
    add("device", {TextOf(device.is_object() ? Member(device, "source") : device)});
  add("env", EntriesOf(Member(service, "environment")));
  for (const RunMount& mount : MountsOfService(service)) {
    const std::string volume = TextOf(Member(model, "volumes", mount.source, "name"));
    if (mount.type == "bind") run.options.push_back(MakeBindOption(mount.source, mount.target, mount.read_only));
    if (mount.type == "tmpfs") add("tmpfs", {mount.target});
    if (mount.type == "volume") add("volume", {volume.empty() ? mount.target : volume + ":" + mount.target});
  }
  const std::string mode = TextOf(Member(service, "network_mode"));
  if (!mode.empty()) add("network", {mode.starts_with("service:") ? "none" : mode});
  const Strings networks = KeysOf(Member(service, "networks"));
  if (!networks.empty()) add("network", TextsOf(Member(model, "networks", networks[0], "name")));
  for (const RunOption& option : line.run_options) {
    if (Has({"user", "env", "cap-add", "cap-drop", "publish"}, option.name)) run.options.push_back(option);
  }
  return run;
}

RunLine RunLineWithHooks(const Json& model, const ComposeLine& line) {
  RunLine run = RunLineOfService(model, line);
  for (const char* key : kComposeHooks) {
    for (const Json& hook : Member(model, "services", line.service, key)) {
      if (Member(hook, "privileged") == true) run.options.push_back(MakeRunOption("privileged", "true"));
    }
  }
  return run;
}

}  // namespace cellcheck
