#include "adapters/wrap/line_backend.h"

#include <algorithm>
#include <cctype>

#include "adapters/image/image.h"
#include "core/contract/image_reference.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

// As a line's image, it stands for the contract's.
constexpr std::string_view kContractImage = "{image}";

Strings MountSources(const RunLine& line, const char* type) {
  Strings sources;
  for (const RunMount& mount : MountsOf(line)) {
    if (mount.type == type && !mount.source.empty()) sources.push_back(mount.source);
  }
  return sources;
}

// Podman takes its global options after `run` too. In front, they also apply when images are saved and cells removed.
RunLine WithGlobalOptionsInFront(RunLine line) {
  if (line.product != "podman") return line;
  std::erase_if(line.options, [&](const RunOption& option) {
    const bool is_global = (ChoosesTheEngine(option) && option.name != "tls-verify") ||
                           Has({"conmon", "module", "runtime", "runtime-flag", "storage-driver"}, option.name);
    if (is_global) Append(line.engine, option.words);
    return is_global;
  });
  return line;
}

// A `timeout` in front of the line is for the job, and not for saving an image.
Strings ClientForUpkeep(const RunLine& line) {
  EngineClient client = ParseEngineClient(line.engine).value_or(EngineClient());
  Strings& prefix = client.prefix;
  const auto first =
      std::find_if(prefix.begin(), prefix.end(), [](const auto& word) { return NameOf(word) == "timeout"; });
  auto last = first;
  for (auto word = first; word != prefix.end(); ++word) {
    if (!word->empty() && std::isdigit(static_cast<unsigned char>(word->front())) != 0) last = word + 1;
  }
  prefix.erase(first, last);
  return client.Words();
}

}  // namespace

LineBackend::LineBackend(std::string flag, Deployment deployment, const BackendChoice& choice)
    : flag_(std::move(flag)), deployment_(std::move(deployment)), choice_(choice) {}

BackendTraits LineBackend::Traits() const {
  const RunLine& line = deployment_.line;
  BackendTraits traits{
      .name = line.product + " run",
      .version = engine_ ? engine_->Version() : "",
      .program = FindProgram(ParseEngineClient(line.engine).value_or(EngineClient()).program).value_or(""),
      .one_at_a_time = setting_.keeps_address,
      .runs_image = !line.IsOn("rootfs"),
      .has_users_image = true,
      .image_digest = digest_,
      .contract_image_digests = contract_digests_,
      .project_folder = project_folder_};
  for (const auto* parts : {&deployment_.untested, &copy_.Untested(), &objects_.Untested(), &entrypoint_.untested})
    traits.untested.insert(traits.untested.end(), parts->begin(), parts->end());
  traits.start_timeout += entrypoint_.delay;
  return traits;
}

void LineBackend::Gather(const BackendContext& context) {
  RunLine& line = deployment_.line;
  line = WithGlobalOptionsInFront(line);
  if (line.image == kContractImage) line.image = context.contract.image.value_or(line.image);
  if (context.sealed) copied_ = CopyTheLinesEngine(context);
}

Status LineBackend::Prepare(const BackendContext& context) {
  RunLine& line = deployment_.line;
  if (line.image == kContractImage) return Fail("the line uses {image}, but the contract names no image");
  setting_.here = NormalizePath(JoinPath(context.here, choice_.launcher_folder));
  setting_.home = CallersHome();
  setting_.keeps_address = context.sealed && HasFixedAddress();
  setting_.is_private = context.sealed && (copied_ || NeedsNoStoredImage());
  setting_.variables = deployment_.variables;
  pinned_ = ImageReference::Parse(context.contract.image.value_or("")).digest;
  contract_digests_ = TRY(DigestsOfImageFile(context));
  const std::string image_as_written = line.image;
  TRY(setting_.is_private ? UsePrivateEngine(context) : UseTheLinesEngine(context));
  if (ImageReference::Parse(line.image).IsPath() && !line.IsOn("rootfs")) TRY(ImportImageFile(context));
  TRY(Review(*engine_));
  for (RunOption& option : line.options) {
    const std::optional<RunMount> mount = MountOf(option);
    if (mount && mount->type == "volume" && objects_.Folders().contains(mount->source))
      option = MakeBindOption(objects_.Folders().at(mount->source), mount->target, mount->read_only);
  }
  entrypoint_ = TRY(DecideEntrypoint(line, deployment_.entrypoint, choice_.entrypoint, setting_, *engine_, context));
  setting_.copies = entrypoint_.copies;
  const CellRequest any_cell = RequestForAnyCell(context.contract);
  const Redirection mounts = Edit(any_cell).mounts;
  // A folder that the engine would create outlives each job, and is as much a leak as one that is there already.
  for (const auto& [stand_in, original] : mounts.stand_ins) {
    if (!IsWithin(stand_in, any_cell.scratch)) continue;
    setting_.copies[original] = TRY(PathForHostStandIn(context));
    TRY(MakeFolders(setting_.copies[original]));
  }

  EditedLine edited = Edit(any_cell);
  edits_ = edited.edits;
  project_folder_ = edited.mounts.stand_ins["{workspace}"];
  if (!entrypoint_.note.empty()) edits_.push_back(entrypoint_.note);
  if (setting_.is_private)
    edits_.push_back("a private " + line.product + " in the stage runs a copy of " + image_as_written);
  for (const std::string& edit : edits_) context.note(flag_ + ": " + edit);
  return {};
}

Result<std::unique_ptr<Cell>> LineBackend::Start(const CellRequest& request) {
  if (!engine_) return Fail("the engine was not prepared");
  const EditedLine edited = Edit(request);
  TRY(MakeStandIns(edited.mounts));
  TRY(AddEntrypointToKit(entrypoint_, request, edited.mounts.workdir));
  Strings environment = request.environment;
  SetVariables(environment, deployment_.variables);
  const std::vector<Strings> commands = CommandsFor(edited.line, request.run_id);
  for (size_t i = 0; i + 1 < commands.size(); ++i) TRY(Output({commands[i], environment, setting_.here}));
  return engine_->Own(TRY(StartProcessCell(request, {commands.back(), environment, setting_.here})), request.run_id);
}

Result<std::string> LineBackend::DescribeLaunch(const CellRequest& request) {
  std::string text;
  for (const std::string& edit : edits_) text += "# " + ReplaceAll(edit, "\n", " ") + "\n";
  for (const Strings& command : CommandsFor(Edit(request).line, request.run_id)) text += ShellJoin(command) + "\n";
  return text;
}

void LineBackend::Finish() {
  if (engine_) engine_->Finish();
}

bool LineBackend::NeedsNoStoredImage() const {
  return deployment_.line.IsOn("rootfs") || ImageReference::Parse(deployment_.line.image).IsPath();
}

bool LineBackend::HasFixedAddress() const { return deployment_.line.Value("ip") || deployment_.line.Value("ip6"); }

Status LineBackend::CopyTheLinesEngine(const BackendContext& context) {
  const RunLine& line = deployment_.line;
  const Strings client = ClientForUpkeep(line);
  Strings images = MountSources(line, "image");
  if (!NeedsNoStoredImage()) images.push_back(line.image);
  EngineCopy copy = TRY(EngineCopy::Gather(client, images, line.Values("runtime"), context));
  WantedObjects wanted{.networks = deployment_.more_networks,
                       .volumes = MountSources(line, "volume"),
                       .keeps_subnets = HasFixedAddress(),
                       .original = deployment_.original};
  for (const std::string& value : line.Values("network")) {
    // Docker's `name=NAME,SETTINGS`, and Podman's `NAME,NAME` or `NAME:SETTINGS`.
    if (Contains(value, "ip=") || Contains(value, "ip6=")) wanted.keeps_subnets = true;
    for (const std::string& part :
         Split(value.substr(0, Contains(value, "name=") ? value.size() : value.find(':')), ',')) {
      const std::string name = part.starts_with("name=") ? part.substr(5) : part;
      if (IsNamedNetwork(name) && !Contains(name, "=")) wanted.networks.push_back(name);
    }
  }
  objects_ = TRY(EngineObjects::Gather(client, wanted, context));
  copy_ = std::move(copy);
  return {};
}

Status LineBackend::UsePrivateEngine(const BackendContext& context) {
  RunLine& line = deployment_.line;
  const std::string doing = flag_ + " without --attach";
  TRY(While(doing, copied_));
  engine_ = TRY(While(doing, copy_.Start(context)));
  TRY(While(doing, objects_.MakeIn(engine_->Client())));
  EngineClient client = ParseEngineClient(engine_->Client()).value_or(EngineClient());
  client.prefix = ParseEngineClient(line.engine).value_or(EngineClient()).prefix;
  line.engine = client.Words();
  if (!NeedsNoStoredImage()) RunImage(copy_.Image(line.image));
  return {};
}

// In a sealed stage, that is an engine that --stage-setup started.
Status LineBackend::UseTheLinesEngine(const BackendContext& context) {
  const RunLine& line = deployment_.line;
  const Strings client = ClientForUpkeep(line);
  Result<ContainerEngine> engine = ContainerEngine::Attach(client, context, MountSources(line, "volume"));
  const Result<EngineImage> image =
      engine && !NeedsNoStoredImage() ? InspectEngineImage(client, line.image) : Result<EngineImage>(EngineImage{});
  if (context.sealed && (!engine || !image)) {
    return Fail("the image " + line.image + " could not be brought into the sealed stage (" + copied_.error().message +
                "); pull or build it first, or use --attach");
  }
  engine_ = TRY(std::move(engine));
  if (!image) return Fail("cellcheck pulls nothing, so pull or build the image first: " + image.error().message);
  if (!NeedsNoStoredImage()) RunImage(*image);
  return {};
}

// By its id, so that the digest in the report is of what ran, even if the tag moves meanwhile.
void LineBackend::RunImage(const EngineImage& image) {
  deployment_.line.image = image.id;
  digest_ = ReportedDigest(image.digests, pinned_.empty() ? contract_digests_ : Strings{pinned_});
}

Status LineBackend::ImportImageFile(const BackendContext& context) {
  std::string& name = deployment_.line.image;
  const ImageReference file = ImageReference::Parse(name);
  const Image image =
      TRY(While("the image " + name, LoadImageFile(file.location, file.digest, context.scratch + "/image")));
  name = TRY(engine_->Import(image.root, image.config));
  digest_ = image.digest;
  return {};
}

EditedLine LineBackend::Edit(const CellRequest& request) const {
  WrapSetting setting = setting_;
  if (engine_) setting.label = engine_->LabelFor(request.run_id);
  return EditRunLine(deployment_.line, request, setting, entrypoint_);
}

std::vector<Strings> LineBackend::CommandsFor(RunLine line, const std::string& run_id) const {
  if (deployment_.more_networks.empty()) return {line.Words()};
  const std::string name = "cellcheck-" + run_id;
  line.options.push_back(MakeRunOption("name", name));
  std::vector<Strings> commands{line.Words("create")};
  const auto add = [&](const Strings& arguments) { Append(commands.emplace_back(line.engine), arguments); };
  for (const std::string& network : deployment_.more_networks) add({"network", "connect", network, name});
  add({"start", "--attach", name});
  return commands;
}

}  // namespace cellcheck
