#include "adapters/image/image.h"

#include "adapters/image/archive_writer.h"
#include "adapters/image/unpack.h"
#include "core/contract/image_reference.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

std::string ExportedImageFile(const BackendContext& context) { return JoinPath(context.scratch, "exported.tar"); }

Result<std::string> MakeImageRoot(const std::string& folder) {
  TRY(MakeFolders(folder, 0700));
  TRY(MakeFolders(JoinPath(folder, "root")));
  return JoinPath(folder, "root");
}

Result<Image> UnpackStoredImage(const std::string& store, const std::string& pinned, const std::string& root) {
  const ImageContents contents = TRY(ReadStoredImage(store, pinned, RoomAt(root)));
  for (const std::string& layer : contents.layers) {
    TRY(While("the layer " + Printable(RelativeTo(layer, store)), UnpackTar(layer, root, {.layer = true})));
  }
  return Image{root, ReportedDigest(contents.digests, {pinned}), contents.config};
}

Result<Image> UnpackImageArchive(const std::string& file, const std::string& pinned, const std::string& root) {
  const TempTree store = TRY(TempTree::Create(ParentOf(root)));
  TRY(UnpackTar(file, store.Path()));
  if (HoldsStoredImage(store.Path())) return UnpackStoredImage(store.Path(), pinned, root);
  if (TRY(ListFolder(store.Path())).empty()) return Fail("the archive is empty");
  TRY(UnpackTar(file, root, {.layer = true}));
  return Image{root, ""};
}

// Runtimes create mount points in a root, so the user's own is never used in place.
Result<Image> CopyRootFolder(const std::string& source, const std::string& root) {
  if (IsWithin(TRY(RealPath(root)), source)) return Fail("it holds cellcheck's own work folder");
  const TempTree packed = TRY(TempTree::Create(ParentOf(root)));
  const std::string file = JoinPath(packed.Path(), "root.tar");
  TRY(PackFolder(source, file));
  TRY(UnpackTar(file, root, {.layer = true}));
  return Image{root, ""};
}

Result<Image> UnpackAnyImage(const std::string& source, const std::string& pinned, const std::string& root) {
  const std::optional<struct stat> info = Inspect(source);
  if (info && S_ISREG(info->st_mode)) return UnpackImageArchive(source, pinned, root);
  if (!IsFolder(source)) return Fail("it is neither a file nor a folder");
  return HoldsStoredImage(source) ? UnpackStoredImage(source, pinned, root) : CopyRootFolder(source, root);
}

}  // namespace

Result<Image> LoadImageFile(const std::string& path, const std::string& pinned, const std::string& folder) {
  Image image = TRY(UnpackAnyImage(TRY(RealPath(path)), pinned, TRY(MakeImageRoot(folder))));
  if (image.digest.empty() && !pinned.empty()) return Fail("a root folder has no digest to pin");
  return image;
}

Result<Strings> DigestsOfImageFile(const BackendContext& context) {
  const ImageReference reference = ImageReference::Parse(context.contract.image.value_or(""));
  if (!reference.IsPath()) return Strings();
  const TempTree unpacked = TRY(TempTree::Create(context.scratch));
  std::string store = reference.location;
  // What is no tar file may be an image in the launcher's own format, such as a disk.
  if (!IsFolder(store) && UnpackTar(store, unpacked.Path())) store = unpacked.Path();
  if (!HoldsStoredImage(store)) return Strings();
  return TRY(While("the image " + reference.location,
                   ReadStoredImage(store, reference.digest, RoomAt(context.scratch))))
      .digests;
}

void ImageSource::Gather(const BackendContext& context, const std::string& engine) {
  const std::optional<std::string>& reference = context.contract.image;
  if (!reference || ImageReference::Parse(*reference).IsPath()) return;
  Strings complaints;
  for (const std::string& client : {engine, std::string(engine == "docker" ? "podman" : "docker")}) {
    Result<EngineImage> image = InspectEngineImage({client}, *reference);
    const Status saved = image ? SaveEngineImage({client}, *image, ExportedImageFile(context)) : Failure(image.error());
    if (saved) {
      exported_ = std::move(image);
      return;
    }
    complaints.push_back(saved.error().message);
  }
  exported_ = Fail("no container engine here has it, and cellcheck pulls nothing; pull it first, or name an OCI " +
                   ("layout, an archive or a root folder (" + Join(complaints, "; ") + ")"));
}

Result<Image> ImageSource::Load(const BackendContext& context) const {
  const std::string folder = JoinPath(context.scratch, "image");
  if (!context.contract.image) return Image{TRY(MakeImageRoot(folder)), ""};
  const std::string doing = "the image " + *context.contract.image;
  const ImageReference reference = ImageReference::Parse(*context.contract.image);
  if (reference.IsPath()) return While(doing, LoadImageFile(reference.location, reference.digest, folder));

  const EngineImage exported = TRY(While(doing, exported_));
  Image image = TRY(While(doing, LoadImageFile(ExportedImageFile(context), exported.id, folder)));
  if (image.digest != exported.id)
    return Fail(doing + ": the engine exported " + image.digest + ", not " + exported.id);
  // The registry's manifest is not in the export. The engine verified it when it pulled the image.
  image.digest = ReportedDigest(exported.digests, {reference.digest});
  return image;
}

}  // namespace cellcheck
