#include "adapters/devcontainer/local_image.h"

#include <algorithm>

#include "core/formats/digest.h"
#include "core/formats/json_input.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

constexpr const char* kMetadataLabel = "devcontainer.metadata";

// The CLI ends the metadata with the devcontainer.json's own settings, unless there were none. Features have an `id`.
bool IsCopyOfConfiguration(const Json& entry, const Json& configuration) {
  const Strings keys = KeysOf(entry);
  const auto names_user = [](const std::string& key) { return key == "remoteUser" || key == "customizations"; };
  const auto is_set = [&](const std::string& key) { return configuration.contains(key); };
  if (entry.contains("id")) return false;
  // That is all that the usual base images say.
  return !std::ranges::all_of(keys, names_user) || (!UsesCompose(configuration) && std::ranges::all_of(keys, is_set));
}

// A container that is never started is the one way to change a label with no builder.
Result<std::string> ImageWithMetadata(const std::string& id, const Json& settings, const Json& metadata,
                                      const ProjectEngine& engine) {
  Strings words{"create",
                "--label",
                engine.Engine().LabelFor("image"),
                "--label",
                std::string(kMetadataLabel) + "=" + JsonForTool(metadata),
                id};
  if (Member(settings, "Cmd").empty() && Member(settings, "Entrypoint").empty()) words.emplace_back("true");
  const std::string container = TRY(AskEngine(engine.Engine().Client(), words));
  return AskEngine(engine.Engine().Client(), {"commit", container, engine.OwnName()});
}

}  // namespace

DevcontainerImage FindDevcontainerImage(const DevcontainerSource& source, const Json& configuration,
                                        const Json& model) {
  const std::string service = TextOf(Member(configuration, "service"));
  const std::string build = "run `devcontainer build --workspace-folder " + ShellQuote(source.project) + " --config " +
                            ShellQuote(source.file) + "` first";
  const bool has_features = !Member(configuration, "features").empty();
  const bool has_dockerfile =
      configuration.contains("dockerFile") || Member(configuration, "build").contains("dockerfile");
  if (Member(model, "services", service).contains("build")) return {ImageOfService(model, service), true, build};
  if (!has_features && !has_dockerfile) {
    return {UsesCompose(configuration) ? ImageOfService(model, service) : TextOf(Member(configuration, "image")), false,
            "pull or build it first"};
  }
  const std::string digest = Sha256(source.project);
  const std::string end =
      digest.substr(digest.find(':') + 1) + (has_dockerfile || UsesCompose(configuration) ? "" : "-features");
  const Strings found =
      Split(AskEngine({"docker"}, {"images", "--format={{.Repository}}", "vsc-*" + end}, 20s).value_or(""), '\n');
  return {found.empty() ? "vsc-" + Lower(NameOf(source.project)) + "-" + end : found[0], true, build};
}

Result<PreparedImage> PrepareDevcontainerImage(const DevcontainerImage& image, const Json& configuration,
                                               const ProjectEngine& engine) {
  PreparedImage prepared{.id = TRY(engine.Image(image.name)).id};
  const Json settings = Member(TRY(engine.Inspect("image", prepared.id)), "Config");
  // The CLI ignores metadata that it cannot read.
  Json original = ParseJson(TextOf(Member(settings, "Labels", kMetadataLabel))).value_or(Json::array());
  if (!original.is_array()) original = Json::array({original});
  Json metadata = original;
  if (image.built && !metadata.empty() && IsCopyOfConfiguration(metadata.back(), configuration))
    metadata.erase(metadata.size() - 1);
  for (const auto& feature : Member(configuration, "features").items()) {
    const auto is_it = [&](const Json& entry) { return Member(entry, "id") == feature.key(); };
    if (feature.value() != false && std::none_of(metadata.begin(), metadata.end(), is_it))
      return Fail("the image " + image.name + " was built without the feature " + feature.key() + "; " +
                  image.how_to_get);
  }
  for (Json& entry : metadata) {
    if (!entry.is_object()) continue;
    for (const Json& mount : Member(entry, "mounts")) prepared.mounts.push_back(mount);
    entry.erase("mounts");
    AddPowersOfSettings(entry, prepared.powers);
    // Then the image's own entrypoint and command run.
    if (Member(entry, "overrideCommand") == false) prepared.runs_commands = true;
    for (const std::string& key : KeysOf(entry))
      prepared.runs_commands = prepared.runs_commands || key == "entrypoint" || Has(LifecycleKeys(), key);
    for (const char* key : {"containerEnv", "remoteEnv"}) Append(prepared.variables, EntriesOf(Member(entry, key)));
  }
  if (metadata != original) prepared.id = TRY(ImageWithMetadata(prepared.id, settings, metadata, engine));
  return prepared;
}

}  // namespace cellcheck
