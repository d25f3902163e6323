#include "adapters/compose/project_engine.h"

#include "core/contract/image_reference.h"
#include "core/os/environment.h"

namespace cellcheck {

void ProjectEngine::Gather(const Strings& client, const EngineNeeds& needs, const BackendContext& context) {
  client_ = client;
  needs_ = needs;
  for (const std::string& volume : needs.volumes) {
    const Result<VolumeFolder> folder = FolderOfVolume(client, volume);
    if (folder) existing_volumes_.push_back(volume);
    if (folder && folder->is_bind) bound_folders_.push_back(folder->path);
  }
  if (!context.sealed) return;
  needs_.images = {needs.images.at(0)};
  for (const std::string& image : needs.images) {
    if (!Has(needs_.images, image) && InspectEngineImage(client, image)) needs_.images.push_back(image);
  }
  copy_ = EngineCopy::Gather(client, needs_.images, needs.runtimes, context);
  if (copy_)
    objects_ = EngineObjects::Gather(client, {needs.networks, needs.volumes, needs.has_fixed_address}, context);
}

Status ProjectEngine::Start(const BackendContext& context, RealFiles& files, const std::string& how_to_get_image) {
  if (copy_) {
    engine_ = TRY(copy_->Start(context));
    for (const std::string& folder : bound_folders_) {
      TRY(While("a volume stands for " + folder, files.Cover(folder)));
      TRY(files.Settle(folder));
    }
    const EngineObjects objects = TRY(objects_);
    untested_ = copy_->Untested();
    untested_.insert(untested_.end(), objects.Untested().begin(), objects.Untested().end());
    return objects.MakeIn(engine_->Client());
  }
  for (const std::string& volume : existing_volumes_) {
    untested_.push_back({bound_folders_.empty() ? clause::kCredentials : clause::kHostReads,
                         "The job got an empty volume in place of " + volume + ", so its contents were not searched.",
                         "Run without --attach, and the job gets a copy."});
  }
  // In a sealed stage, that is an engine that --stage-setup started.
  Result<ContainerEngine> attached = ContainerEngine::Attach(client_, context);
  if (!attached && !context.sealed) return Failure(attached.error());
  if (attached) engine_ = std::move(*attached);
  const Result<EngineImage> image = attached ? Image(needs_.images.at(0)) : Failure(copy_.error());
  if (image) return {};
  if (!Contains(Lower(image.error().message), "no such image")) return Failure(image.error());
  return Fail("your Docker does not have the image " + needs_.images.at(0) +
              ", and cellcheck pulls and builds nothing; " + how_to_get_image);
}

void ProjectEngine::Finish() {
  if (engine_) engine_->Finish();
}

Result<EngineImage> ProjectEngine::Image(const std::string& name) const {
  if (copy_ && Has(needs_.images, name)) return copy_->Image(name);
  return InspectEngineImage(engine_->Client(), name);
}

Result<std::string> ProjectEngine::DigestToReport(const std::string& name, const Contract& contract,
                                                  const Strings& of_file) const {
  const std::string pinned = ImageReference::Parse(contract.image.value_or("")).digest;
  return ReportedDigest(TRY(Image(name)).digests, pinned.empty() ? of_file : Strings{pinned});
}

std::string ProjectEngine::PrivateAddress() const {
  for (const std::string& word : IsPrivate() ? engine_->Client() : Strings{}) {
    if (Contains(word, "unix://")) return word.substr(word.find("unix://"));
  }
  return "";
}

Result<Json> ProjectEngine::Inspect(const char* type, const std::string& name) const {
  return InspectInEngine(engine_->Client(), type, name);
}

std::string ProjectEngine::OwnName() const { return VariableName(SharedLabel()); }

}  // namespace cellcheck
