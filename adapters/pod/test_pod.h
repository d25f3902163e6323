// From the user's template to the Pod that is a cell.
#pragma once

#include "adapters/pod/manifest.h"
#include "core/model/backend.h"

namespace cellcheck {

class TestPod {
 public:
  TestPod(const Manifest& manifest, const Contract& contract, const std::string& run_name, const CopyNames& renamed);

  // Each difference from the template, in words.
  const Strings& Edits() const { return edits_; }
  const std::vector<UntestedPart>& Untested() const { return untested_; }
  // The names of the emptyDirs that replace real volumes.
  const Strings& StandIns() const { return stand_ins_; }
  // Where the user's own volumes lie in a read-only one of the workspace. Nothing is brought back from them.
  const Strings& VolumesInInputs() const { return volumes_in_inputs_; }
  const std::string& Workspace() const { return workspace_; }
  const Json& JobContainer() const { return container_; }
  // Without the loader and the job's container.
  const Json& Spec() const { return spec_; }

  // A `free` one has none of the user's labels, so that no policy of theirs selects it.
  Json For(const std::string& kit, const Strings& environment, bool free) const;

 private:
  void Drop(Json& holder, const char* keys, const char* why);
  void DetachFromControllers(const Manifest& manifest);
  void UseCopies(Json& value, const CopyNames& renamed);
  // `place` is where the path is in the container.
  void ProvidePath(const ContractPath& path, const std::string& place);
  void StandInForClaims(const Json& workload);
  void AddStandIn(const std::string& name, const std::string& volume);
  void ShareWorkspaceVolumes(const Strings& places);
  void MakeMountPointsInInputs();

  const Contract& contract_;
  Json metadata_;
  Json spec_;
  Json container_;
  // Those of the job's that the loader has too.
  Json shared_mounts_ = Json::array();
  std::string workspace_;
  Strings edits_;
  Strings stand_ins_;
  Strings volumes_in_inputs_;
  std::vector<UntestedPart> untested_;
};

}  // namespace cellcheck
