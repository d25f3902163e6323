// The two formats that images are stored in: the OCI image layout, and the older one of `docker save`.
#pragma once

#include <string>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

struct ImageContents {
  // Each digest that names this image and was verified: its manifest's, any index's above it, and last its
  // configuration's, which Docker calls the image id.
  Strings digests;
  // The layers' files, lowest first.
  Strings layers;
};

bool HoldsStoredImage(const std::string& folder);

// Verifies every file that the image for this machine uses. Among several images, `wanted` is the digest to take.
Result<ImageContents> ReadStoredImage(const std::string& folder, const std::string& wanted, int64_t most_layer_bytes);

}  // namespace cellcheck
