// Where images are stored: in files, or in a container engine.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "core/os/clock.h"
#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

struct ImageContents {
  // Each digest that names this image and was verified: its manifest's, any index's above it, and last its
  // configuration's, which Docker calls the image id.
  Strings digests;
  // The layers' files, lowest first.
  Strings layers;
  // Its configuration, as JSON.
  std::string config;
};

// In either format: the OCI image layout, or the older one of `docker save`.
bool HoldsStoredImage(const std::string& folder);

// Verifies every file that the image for this machine uses. Among several images, `wanted` is the digest to take.
Result<ImageContents> ReadStoredImage(const std::string& folder, const std::string& wanted, int64_t most_layer_bytes);

// Images that a container engine (Docker or Podman) holds. Nothing is ever pulled.
struct EngineImage {
  // "sha256:...".
  std::string id;
  // The id, and the digests under which the engine got the image from registries.
  Strings digests;
};

// `engine` is the client with its global options, as in {"docker", "--host", "unix:///run/a.sock"}.
// A pinned digest may be a registry's or the image's id.
Result<EngineImage> InspectEngineImage(const Strings& engine, const std::string& reference);
Status SaveEngineImage(const Strings& engine, const EngineImage& image, const std::string& file);
// Returns the id that this engine gives the one image in the file. Each kind of image store has ids of its own.
Result<std::string> LoadEngineImage(const Strings& engine, const std::string& file);

// What the engine says of an "image", a "container", a "network" or a "volume".
Result<nlohmann::ordered_json> InspectInEngine(const Strings& engine, const char* kind, const std::string& name);
// Engines leave out keys, and give null for an empty list, so what is absent is null here, or "" as text.
nlohmann::ordered_json JsonAt(const nlohmann::ordered_json& value, const std::string& pointer);
std::string JsonText(const nlohmann::ordered_json& value, const std::string& pointer = "");
// The text of each item of a list. A single value is a list of one.
Strings JsonTexts(const nlohmann::ordered_json& value, const std::string& pointer);

// Runs the client, and gives its output without the space around it. Saving or loading a large image is slow.
Result<std::string> AskEngine(Strings engine, const Strings& arguments, Millis timeout = 600s);

// The digest to report for an image with these digests: a wanted one if it is among them, else the first.
std::string ReportedDigest(const Strings& digests, const Strings& wanted);

}  // namespace cellcheck
