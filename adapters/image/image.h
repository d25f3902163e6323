// The contract's image as a root folder: from an OCI layout or archive, a `docker save` file, a root folder or its
// tar file, or this machine's container engine. A contract without an image gets an empty one.
#pragma once

#include <string>

#include "adapters/image/stores.h"
#include "core/model/backend.h"

namespace cellcheck {

struct Image {
  // Our own copy, in a folder that other users cannot enter: it may hold set-uid programs.
  std::string root;
  // Verified. Empty for a root folder and for the empty image.
  std::string digest;
  // Its configuration, as JSON. Empty for a root folder and for the empty image.
  std::string config;
};

// Use one object for both steps.
class ImageSource {
 public:
  // From Backend::Gather: exports an image that the contract names from Docker or Podman, trying `engine` first.
  void Gather(const BackendContext& context, const std::string& engine = "docker");
  // From Backend::Prepare.
  Result<Image> Load(const BackendContext& context) const;

 private:
  Result<EngineImage> exported_ = Fail("it was not exported from a container engine");
};

// Unpacks the layout, archive or root folder at `path` below `folder`, which it creates. A `pinned` digest chooses
// among several images. If the only image has another digest, that is the one reported.
Result<Image> LoadImageFile(const std::string& path, const std::string& pinned, const std::string& folder);

// For a backend that is handed the contract's image and does not unpack it: the digests of a layout or an archive,
// verified. Empty for any other image.
Result<Strings> DigestsOfImageFile(const BackendContext& context);

}  // namespace cellcheck
