// A throwaway copy of a Compose project, under a name of its own. The services beside the job run once, for all cells.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "adapters/compose/model.h"
#include "adapters/compose/project_engine.h"
#include "adapters/compose/real_files.h"
#include "adapters/compose/sidecars.h"

namespace cellcheck {

// What the engine must have for the project, whose model is ComposeSource::ReadWhole's.
EngineNeeds NeedsOfProject(const Json& model, const std::string& job);

class ComposeProject {
 public:
  // `engine` has been started, and outlives this.
  ComposeProject(ComposeSource source, Json model, const ProjectEngine& engine)
      : source_(std::move(source)), model_(std::move(model)), engine_(engine) {}

  // Makes the networks and volumes, and returns when the other services are ready. `variables` are those that the job
  // has besides its service's and its image's, and `image` is the id of that.
  Status Up(const BackendContext& context, RealFiles& files, const std::string& image, const Strings& variables);

  // After Up: the copy, with the job's service as the user wrote it.
  const Json& Model() const { return model_; }
  // The copy for one cell. `job` is the job's service, which gets the name `name`.
  Json ModelForCell(Json job, const std::string& name, const CellRequest& request) const;
  // Compose with the options that make it work on the copy in `file`, up to its command.
  Strings Program(const std::string& file) const;
  // Whether the job has a fixed address, which two cells cannot have at once.
  bool HasFixedAddress() const;
  // The same cell, with a fault if a proxy has gone meanwhile.
  std::unique_ptr<Cell> Watch(std::unique_ptr<Cell> cell) const;
  const std::vector<UntestedPart>& Untested() const { return untested_; }

 private:
  const std::string& Job() const { return source_.line.service; }
  Status ChooseSidecars(const Strings& variables);
  std::string WhyNotStarted(const std::string& name) const;
  void LeaveOut(const std::string& name, const std::string& why);
  void RenameNetworks();
  void RenameVolumes();
  Status IsolateSidecars(RealFiles& files);
  void Isolate(Json& service, const std::string& image, const std::string& label) const;
  Status StartSidecars(const std::string& file);
  void NoteReachableServices();

  ComposeSource source_;
  Json model_;
  const ProjectEngine& engine_;
  bool sealed_ = true;
  std::string image_;
  std::vector<Sidecar> sidecars_;
  std::vector<UntestedPart> untested_;
};

}  // namespace cellcheck
