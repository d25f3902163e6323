#include "adapters/wrap/wrap.h"

#include <unistd.h>

#include <algorithm>

#include "adapters/engine/container_engine.h"
#include "adapters/image/image.h"
#include "adapters/wrap/line_edits.h"
#include "core/contract/image_reference.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

// As a line's image, it stands for the contract's.
constexpr std::string_view kContractImage = "{image}";

Strings NamedVolumes(const RunLine& line) {
  Strings names;
  for (const RunOption& option : line.options) {
    const std::optional<RunMount> mount = MountOf(option);
    if (mount && mount->type == "volume" && !mount->source.empty()) names.push_back(mount->source);
  }
  return names;
}

Status MakeWhatTheLineMounts(const EditedLine& edited) {
  for (const auto& [stand_in, original] : edited.stand_ins) {
    if (Exists(stand_in)) continue;
    TRY(MakeFolders(ParentOf(stand_in), 0777));
    TRY(Exists(original) && !IsFolder(original) ? CreateFile(stand_in, "", 0666) : MakeFolders(stand_in, 0777));
  }
  for (const auto& [link, target] : edited.links) {
    TRY(MakeFolders(ParentOf(link)));
    if (symlink(target.c_str(), link.c_str()) != 0) return FailErrno("creating the link", link);
  }
  return {};
}

class WrapBackend : public Backend {
 public:
  WrapBackend(RunLine line, std::string folder) : line_(std::move(line)), folder_(std::move(folder)) {}

  BackendTraits Traits() const override {
    return {.name = line_.product + " run",
            .version = engine_ ? engine_->Version() : "",
            .program = FindProgram(line_.product).value_or(""),
            .one_at_a_time = setting_.keeps_address,
            .runs_image = !line_.IsOn("rootfs"),
            .has_users_image = true,
            .image_digest = digest_,
            .contract_image_digests = contract_digests_,
            .project_folder = project_folder_};
  }

  void Gather(const BackendContext& context) override {
    if (line_.image == kContractImage) line_.image = context.contract.image.value_or(line_.image);
    if (!context.sealed || NeedsNoStoredImage()) return;
    exported_ = InspectEngineImage(line_.engine, line_.image);
    const Status saved = exported_ ? SaveEngineImage(line_.engine, *exported_, SavedFile(context)) : Status();
    if (!saved) exported_ = Failure(saved.error());
  }

  Status Prepare(const BackendContext& context) override {
    if (line_.image == kContractImage) return Fail("the line uses {image}, but the contract names no image");
    setting_.here = NormalizePath(JoinPath(context.here, folder_));
    setting_.home = NormalizePath(GetVariable("HOME").value_or("/"));
    setting_.keeps_address = context.sealed && std::ranges::any_of(line_.options, [](const RunOption& option) {
                               return option.name == "ip" || option.name == "ip6";
                             });
    pinned_ = ImageReference::Parse(context.contract.image.value_or("")).digest;
    contract_digests_ = TRY(DigestsOfImageFile(context));
    const std::string image_as_written = line_.image;
    const bool is_private = context.sealed && (exported_ || NeedsNoStoredImage());
    TRY(is_private ? UsePrivateEngine(context) : UseTheLinesEngine(context));
    if (ImageReference::Parse(line_.image).IsPath() && !line_.IsOn("rootfs")) TRY(ImportImageFile(context));

    EditedLine edited = EditForAnyCell(context.contract);
    edits_ = edited.edits;
    project_folder_ = edited.stand_ins["{workspace}"];
    if (is_private) edits_.push_back("a private " + line_.product + " in the stage runs a copy of " + image_as_written);
    for (const std::string& edit : edits_) context.note("--wrap: " + edit);
    return {};
  }

  Result<std::unique_ptr<Cell>> Start(const CellRequest& request) override {
    if (!engine_) return Fail("the engine was not prepared");
    const EditedLine edited = Edit(request);
    TRY(MakeWhatTheLineMounts(edited));
    return engine_->Own(TRY(StartProcessCell(request, {.argv = edited.line.Words(), .folder = setting_.here})),
                        request.run_id);
  }

  Result<std::string> DescribeLaunch(const CellRequest& request) override {
    std::string text;
    for (const std::string& edit : edits_) text += "# " + ReplaceAll(edit, "\n", " ") + "\n";
    return text + ShellJoin(Edit(request).line.Words()) + "\n";
  }

  void Finish() override {
    if (engine_) engine_->Finish();
  }

 private:
  static std::string SavedFile(const BackendContext& context) { return JoinPath(context.scratch, "saved.tar"); }

  bool NeedsNoStoredImage() const { return line_.IsOn("rootfs") || ImageReference::Parse(line_.image).IsPath(); }

  EditedLine Edit(const CellRequest& request) const {
    WrapSetting setting = setting_;
    if (engine_) setting.label = engine_->LabelFor(request.run_id);
    return EditRunLine(line_, request, setting);
  }

  EditedLine EditForAnyCell(const Contract& contract) const {
    return Edit({.contract = contract,
                 .run_id = "{run_id}",
                 .workspace = "{workspace}",
                 .kit = "{kit}",
                 .kit_in_cell = "{kit}",
                 .scratch = "{scratch}",
                 .command = {"{probe}"}});
  }

  Status UsePrivateEngine(const BackendContext& context) {
    engine_ = TRY(While("--wrap without --attach", ContainerEngine::StartPrivate(line_.product, context)));
    line_.engine = engine_->Client();
    if (NeedsNoStoredImage()) return {};
    TRY(AskEngine(line_.engine, {"load", "--input", SavedFile(context)}));
    // A saved image keeps its id, but not its registry's digest.
    RunImage(*exported_);
    return {};
  }

  // In a sealed stage, that is an engine that --stage-setup started.
  Status UseTheLinesEngine(const BackendContext& context) {
    Result<ContainerEngine> engine = ContainerEngine::Attach(line_.engine, context, NamedVolumes(line_));
    const Result<EngineImage> image = engine && !NeedsNoStoredImage() ? InspectEngineImage(line_.engine, line_.image)
                                                                      : Result<EngineImage>(EngineImage{});
    if (context.sealed && (!engine || !image)) {
      return Fail("the image " + line_.image + " could not be brought into the sealed stage (" +
                  exported_.error().message + "); pull or build it first, or use --attach");
    }
    engine_ = TRY(std::move(engine));
    if (!image) return Fail("cellcheck pulls nothing, so pull or build the image first: " + image.error().message);
    if (!NeedsNoStoredImage()) RunImage(*image);
    return {};
  }

  // By its id, so that the digest in the report is of what ran, even if the tag moves meanwhile.
  void RunImage(const EngineImage& image) {
    line_.image = image.id;
    digest_ = ReportedDigest(image.digests, pinned_.empty() ? contract_digests_ : Strings{pinned_});
  }

  Status ImportImageFile(const BackendContext& context) {
    const ImageReference file = ImageReference::Parse(line_.image);
    const Image image =
        TRY(While("the image " + line_.image, LoadImageFile(file.location, file.digest, context.scratch + "/image")));
    if (engine_) line_.image = TRY(engine_->Import(image.root));
    digest_ = image.digest;
    return {};
  }

  RunLine line_;
  std::string folder_;
  WrapSetting setting_;
  Result<EngineImage> exported_ = Fail("it was not exported");
  std::optional<ContainerEngine> engine_;
  Strings edits_;
  std::string project_folder_;
  std::string pinned_;
  Strings contract_digests_;
  std::string digest_;
};

}  // namespace

Result<std::unique_ptr<Backend>> MakeWrapBackend(const BackendChoice& choice) {
  return std::unique_ptr<Backend>(
      std::make_unique<WrapBackend>(TRY(While("--wrap", ParseRunLine(choice.launcher))), choice.launcher_folder));
}

}  // namespace cellcheck
