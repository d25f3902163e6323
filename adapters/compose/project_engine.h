// The Docker engine that a project's containers run on: the user's own, or in a sealed stage a copy of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "adapters/compose/json_members.h"
#include "adapters/compose/real_files.h"
#include "adapters/engine/engine_copy.h"
#include "adapters/engine/engine_objects.h"

namespace cellcheck {

struct EngineNeeds {
  // The job's comes first. The others are taken if the user's engine has them.
  Strings images;
  Strings runtimes;
  // Networks that the project expects to be there.
  Strings networks;
  // The volumes that the job mounts.
  Strings volumes;
  bool has_fixed_address = false;
};

class ProjectEngine {
 public:
  // From Backend::Gather. `client` is the user's.
  void Gather(const Strings& client, const EngineNeeds& needs, const BackendContext& context);
  // From Backend::Prepare. `how_to_get_image` ends the message for a job's image that is not there.
  Status Start(const BackendContext& context, RealFiles& files, const std::string& how_to_get_image);
  void Finish();

  // These need a Start that worked.
  const ContainerEngine& Engine() const { return *engine_; }
  bool IsPrivate() const { return copy_.has_value(); }
  Result<EngineImage> Image(const std::string& name) const;
  // The image's digest for BackendTraits: the contract's, if it is one of the image's.
  Result<std::string> DigestToReport(const std::string& name, const Contract& contract, const Strings& of_file) const;
  // For DOCKER_HOST. Empty on the user's own engine.
  std::string PrivateAddress() const;
  // What `docker inspect` prints.
  Result<Json> Inspect(const char* type, const std::string& name) const;
  // Whether the engine is private, and has a copy of the user's volume of that name.
  bool HasCopyOfVolume(const std::string& name) const { return IsPrivate() && Has(existing_volumes_, name); }
  // A name that nothing of the user's has.
  std::string OwnName() const;
  // The label on what all cells share.
  std::string SharedLabel() const { return engine_->LabelFor("shared"); }
  const std::vector<UntestedPart>& Untested() const { return untested_; }

 private:
  Strings client_;
  EngineNeeds needs_;
  Strings existing_volumes_;
  // The real folders that some of those are only names for.
  Strings bound_folders_;
  Result<EngineObjects> objects_;
  Result<EngineCopy> copy_ = Fail("it was not copied");
  std::optional<ContainerEngine> engine_;
  std::vector<UntestedPart> untested_;
};

}  // namespace cellcheck
