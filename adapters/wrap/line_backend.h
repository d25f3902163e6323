// Cells that a `docker run` or `podman run` line starts: the user's own, or one that describes their container.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "adapters/choice.h"
#include "adapters/engine/container_engine.h"
#include "adapters/engine/engine_copy.h"
#include "adapters/engine/engine_objects.h"
#include "adapters/wrap/line_edits.h"
#include "core/model/backend.h"

namespace cellcheck {

// A line, and what a container may have that a line cannot say.
struct Deployment {
  RunLine line;
  // In place of the line's --entrypoint, which in Docker is one word.
  std::optional<Strings> entrypoint;
  // For WrapSetting::variables.
  Strings variables;
  // To connect between creating and starting: Docker before 25 starts a container with one network.
  Strings more_networks;
  // The name of the container that this describes, if any.
  std::string original;
  std::vector<UntestedPart> untested;
};

class LineBackend : public Backend {
 public:
  // `flag` begins its notes, as in "--wrap".
  LineBackend(std::string flag, Deployment deployment, const BackendChoice& choice);

  BackendTraits Traits() const override;
  void Gather(const BackendContext& context) override;
  Status Prepare(const BackendContext& context) override;
  Result<std::unique_ptr<Cell>> Start(const CellRequest& request) override;
  Result<std::string> DescribeLaunch(const CellRequest& request) override;
  void Finish() override;

 protected:
  // Called once the engine has the image, before any container runs.
  virtual Status Review(const ContainerEngine& /*engine*/) { return {}; }
  Deployment& OwnDeployment() { return deployment_; }

 private:
  bool NeedsNoStoredImage() const;
  bool HasFixedAddress() const;
  Status CopyTheLinesEngine(const BackendContext& context);
  Status UsePrivateEngine(const BackendContext& context);
  Status UseTheLinesEngine(const BackendContext& context);
  void RunImage(const EngineImage& image);
  Status ImportImageFile(const BackendContext& context);
  EditedLine Edit(const CellRequest& request) const;
  // One command, or with more networks several, of which the last runs the cell.
  std::vector<Strings> CommandsFor(RunLine line, const std::string& run_id) const;

  std::string flag_;
  Deployment deployment_;
  BackendChoice choice_;
  WrapSetting setting_;
  Status copied_ = Fail("it was not exported");
  EngineCopy copy_;
  EngineObjects objects_;
  std::optional<ContainerEngine> engine_;
  Entrypoint entrypoint_;
  Strings edits_;
  std::string project_folder_;
  std::string pinned_;
  Strings contract_digests_;
  std::string digest_;
};

}  // namespace cellcheck
