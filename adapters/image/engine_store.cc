#include "adapters/image/stores.h"
#include "core/contract/image_reference.h"
#include "core/formats/json_input.h"
#include "core/os/process.h"

namespace cellcheck {

Result<std::string> AskEngine(Strings engine, const Strings& arguments, Millis timeout) {
  Append(engine, arguments);
  return std::string(Trim(TRY(Output({.argv = engine}, {.timeout = timeout}))));
}

Result<EngineImage> InspectEngineImage(const Strings& engine, const std::string& reference) {
  const auto inspect = [&](const std::string& name) {
    return AskEngine(engine, {"image", "inspect", "--format", "{{.Id}}{{range .RepoDigests}} {{.}}{{end}}", "--", name},
                     20s);
  };
  const std::string pinned = ImageReference::Parse(reference).digest;
  Result<std::string> answer = inspect(reference);
  // An image that was built here has no registry digest, so only its id can pin it.
  if (!answer && !pinned.empty()) {
    if (Result<std::string> by_id = inspect(pinned)) answer = std::move(by_id);
  }
  const Strings words = Split(TRY(std::move(answer)), ' ');
  EngineImage image;
  // Podman leaves out the algorithm.
  if (!words.empty()) image.id = IsDigest(words[0]) ? words[0] : "sha256:" + words[0];
  if (!IsDigest(image.id)) return Fail(engine[0] + " gave no id for the image " + reference);
  for (size_t i = 1; i < words.size(); ++i) image.digests.push_back(ImageReference::Parse(words[i]).digest);
  std::erase(image.digests, "");
  image.digests.push_back(image.id);
  return image;
}

Status SaveEngineImage(const Strings& engine, const EngineImage& image, const std::string& file) {
  TRY(AskEngine(engine, {"save", "--output", file, image.id}));
  return {};
}

Result<std::string> LoadEngineImage(const Strings& engine, const std::string& file) {
  const std::string said = TRY(AskEngine(engine, {"load", "--quiet", "--input", file}));
  // "Loaded image ID: sha256:...", "Loaded image: NAME" or "Loaded image(s): NAME". Signatures may be listed too.
  for (const std::string& line : Split(said, '\n')) {
    if (!line.starts_with("Loaded image")) continue;
    const Result<EngineImage> image = InspectEngineImage(engine, Split(line, ' ').back());
    if (image) return image->id;
  }
  return Fail(engine[0] + " named no image that it had loaded: " + Printable(said));
}

Result<nlohmann::ordered_json> InspectInEngine(const Strings& engine, const char* kind, const std::string& name) {
  const nlohmann::ordered_json list = TRY(ParseJson(TRY(AskEngine(engine, {kind, "inspect", "--", name}, 60s))));
  if (!list.is_array() || list.size() != 1 || !list[0].is_object())
    return Fail(engine[0] + " did not describe one " + kind + " named " + Printable(name));
  return list[0];
}

nlohmann::ordered_json JsonAt(const nlohmann::ordered_json& value, const std::string& pointer) {
  const nlohmann::ordered_json::json_pointer place(pointer);
  return value.contains(place) ? value.at(place) : nlohmann::ordered_json();
}

std::string JsonText(const nlohmann::ordered_json& value, const std::string& pointer) {
  const nlohmann::ordered_json found = JsonAt(value, pointer);
  return found.is_null() ? "" : found.is_string() ? found.get<std::string>() : found.dump();
}

Strings JsonTexts(const nlohmann::ordered_json& value, const std::string& pointer) {
  return MapEach(JsonAt(value, pointer), [](const auto& item) { return JsonText(item); });
}

std::string ReportedDigest(const Strings& digests, const Strings& wanted) {
  for (const std::string& digest : wanted) {
    if (Has(digests, digest)) return digest;
  }
  return digests.empty() ? "" : digests[0];
}

}  // namespace cellcheck
