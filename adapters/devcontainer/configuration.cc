#include "adapters/devcontainer/configuration.h"

#include <cctype>

#include "core/formats/json_input.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process.h"

namespace cellcheck {
namespace {

Result<std::string> DevcontainerFileIn(const std::string& folder) {
  for (const char* name : {".devcontainer/devcontainer.json", ".devcontainer.json", "devcontainer.json"}) {
    if (Exists(JoinPath(folder, name))) return JoinPath(folder, name);
  }
  Strings files;
  for (const std::string& name : ListFolder(folder + "/.devcontainer").value_or(Strings{})) {
    const std::string file = folder + "/.devcontainer/" + name + "/devcontainer.json";
    if (Exists(file)) files.push_back(file);
  }
  if (files.size() == 1) return files[0];
  return Fail(files.empty() ? folder + " has no .devcontainer/devcontainer.json and no .devcontainer.json"
                            : folder + " has several dev containers; name one of " + Join(files, ", "));
}

Result<Json> AskForDevcontainerSettings(const DevcontainerSource& source, const std::string& file,
                                        const Strings& environment) {
  TRY(While("the dev container CLI is needed (npm install --global @devcontainers/cli)", FindProgram("devcontainer")));
  // With `true` for a Docker client it finds no container, whose variables would else be filled in.
  const Strings words{"devcontainer",
                      "read-configuration",
                      "--docker-path=true",
                      "--workspace-folder",
                      source.project,
                      "--override-config",
                      file};
  const Captured answer = TRY(Capture({words, environment, source.project}));
  const Result<Json> read = ParseJson(answer.out);
  if (!answer.status.Succeeded() || !read || !Member(*read, "configuration").is_object()) {
    Strings said = Split(answer.err, '\n');
    std::erase_if(said, [](const std::string& line) { return line.starts_with(' ') || Contains(line, "Node.js v"); });
    return Fail("the dev container CLI could not read " + source.file + ": " +
                (said.empty() ? "it must hold one JSON object, in UTF-8" : Printable(Join(said, " "))));
  }
  Json configuration = Member(*read, "configuration");
  configuration.erase("configFilePath");
  for (const char* key : {"workspaceFolder", "workspaceMount"})
    configuration[key] = TextOf(Member(*read, "workspace", key));
  return configuration;
}

RunOption DevcontainerMountOption(const Json& mount) {
  if (mount.is_string()) return MakeRunOption("mount", TextOf(mount));
  Strings fields;
  for (const std::string key : {"type", "source", "target"}) {
    if (mount.contains(key)) fields.push_back(key + "=" + TextOf(Member(mount, key)));
  }
  return MakeMountOption(fields);
}

}  // namespace

Result<DevcontainerSource> DevcontainerSource::Find(const std::string& path) {
  TRY(RealPath(path));
  const std::string given = NormalizePath(JoinPath(TRY(CurrentFolder()), path));
  const std::string file = IsFolder(given) ? TRY(DevcontainerFileIn(given)) : given;
  const std::string folder = ParentOf(file);
  for (const std::string& settings : {folder, ParentOf(folder)}) {
    if (NameOf(settings) == ".devcontainer") return DevcontainerSource{file, TRY(RealPath(ParentOf(settings)))};
  }
  return DevcontainerSource{file, TRY(RealPath(folder))};
}

Result<Json> DevcontainerSource::Read(const Strings& environment) const {
  Json configuration = TRY(AskForDevcontainerSettings(*this, file, environment));
  if (!Member(configuration, "image").is_string() && !configuration.contains("dockerFile") &&
      !Member(configuration, "build").contains("dockerfile") && !UsesCompose(configuration)) {
    return Fail(file + " has no `image`, `build.dockerfile` or `dockerComposeFile`, as the dev container CLI reads it");
  }
  return configuration;
}

Result<Json> DevcontainerSource::Resolve(const Json& settings, const std::string& scratch_file) const {
  TRY(WriteFileAtomically(scratch_file, JsonForTool(settings), 0600));
  return AskForDevcontainerSettings(*this, scratch_file, CurrentEnvironment());
}

Result<ComposeSource> DevcontainerSource::Compose(const Json& configuration) const {
  const std::string service = TextOf(Member(configuration, "service"));
  if (service.empty()) return Fail(file + " has a `dockerComposeFile` and no `service`");
  const Strings files = MapEach(TextsOf(Member(configuration, "dockerComposeFile")),
                                [&](const std::string& name) { return NormalizePath(JoinPath(ParentOf(file), name)); });
  ComposeSource compose{TRY(LineForInstalledCompose(files, service)), project};
  // The CLI names such a project after the folder above, and the names of its built images follow from that.
  if (Member(TRY(compose.ReadJob(CurrentEnvironment())), "name") == "devcontainer") {
    std::string name = Lower(NameOf(project)) + "_devcontainer";
    std::erase_if(name,
                  [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-' && letter != '_'; });
    name.erase(0, name.find_first_not_of("-_"));
    compose.line.options.push_back(MakeRunOption("project-name", name));
  }
  return compose;
}

Strings LifecycleKeys() {
  return {"onCreateCommand", "updateContentCommand", "postCreateCommand", "postStartCommand", "postAttachCommand"};
}

void AddPowersOfSettings(const Json& settings, std::vector<RunOption>& options) {
  if (Member(settings, "privileged") == true) options.push_back(MakeRunSwitch("privileged"));
  for (const std::string& name : TextsOf(Member(settings, "capAdd"))) options.push_back(MakeRunOption("cap-add", name));
}

Result<RunLine> RunLineOfDevcontainer(const Json& configuration, const Json& inherited_mounts) {
  Strings words{"docker", "run"};
  const std::string workspace = TextOf(Member(configuration, "workspaceMount"));
  if (!workspace.empty()) Append(words, MakeRunOption("mount", workspace).words);
  std::vector<RunOption> mounts;
  for (const Json* list : {&inherited_mounts, &Member(configuration, "mounts")}) {
    for (const Json& mount : *list) {
      const RunOption option = DevcontainerMountOption(mount);
      const auto target = [](const RunOption& each) { return MountOf(each).value_or(RunMount{}).target; };
      std::erase_if(mounts, [&](const RunOption& earlier) { return target(earlier) == target(option); });
      mounts.push_back(option);
    }
  }
  for (const RunOption& mount : mounts) Append(words, mount.words);
  // The CLI applies neither of these to a Compose service.
  if (!UsesCompose(configuration)) {
    for (const Json& port : Member(configuration, "appPort"))
      Append(words, {"--publish", (port.is_number() ? "127.0.0.1::" : "") + TextOf(port)});
    Append(words, TextsOf(Member(configuration, "runArgs")));
  }
  const std::string image = TextOf(Member(configuration, "image"));
  words.push_back(image.empty() ? "IMAGE" : image);
  RunLine line = TRY(While("runArgs", ParseRunLine(words)));
  if (!line.command.empty()) return Fail("runArgs has a word that is no option of `docker run`");
  return line;
}

}  // namespace cellcheck
