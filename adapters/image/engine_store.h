// Images that a container engine (Docker or Podman) holds. Nothing is ever pulled.
#pragma once

#include <string>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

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

// Runs the client, and gives its output without the space around it.
Result<std::string> AskEngine(Strings engine, const Strings& arguments);

// The digest to report for an image with these digests: a wanted one if it is among them, else the first.
std::string ReportedDigest(const Strings& digests, const Strings& wanted);

}  // namespace cellcheck
