// A private engine in a sealed stage that stands in for the user's own: with its images, runtimes and options.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "adapters/engine/container_engine.h"
#include "adapters/image/stores.h"
#include "adapters/wrap/run_line.h"
#include "core/model/backend.h"

namespace cellcheck {

// Whether a global option says which engine to reach, or where it keeps its state. A private engine has its own, and
// takes over every other option.
bool ChoosesTheEngine(const RunOption& option);

class EngineCopy {
 public:
  // From Backend::Gather. `client` is the user's, with its prefix and global options, as in {"sudo", "docker"}.
  // `runtimes` are those that the containers name. It fails if the engine lacks one of the images.
  static Result<EngineCopy> Gather(const Strings& client, const Strings& images, const Strings& runtimes,
                                   const BackendContext& context);

  // From Backend::Prepare. The engine has the images, also under their tags.
  Result<ContainerEngine> Start(const BackendContext& context);
  // After Start, by the name that Gather was given: the id in the private engine, and the digests in the user's.
  const EngineImage& Image(const std::string& name) const { return images_.at(name); }
  // For BackendTraits::untested: the settings of the user's engine that the private one lacks.
  const std::vector<UntestedPart>& Untested() const { return untested_; }

 private:
  EngineSettings settings_;
  std::map<std::string, EngineImage> images_;
  std::vector<UntestedPart> untested_;
};

}  // namespace cellcheck
