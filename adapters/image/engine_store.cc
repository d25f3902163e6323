#include "adapters/image/stores.h"
#include "core/contract/image_reference.h"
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

std::string ReportedDigest(const Strings& digests, const Strings& wanted) {
  for (const std::string& digest : wanted) {
    if (Has(digests, digest)) return digest;
  }
  return digests.empty() ? "" : digests[0];
}

}  // namespace cellcheck
