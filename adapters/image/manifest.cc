#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>

#include "adapters/image/archive_reader.h"
#include "adapters/image/stores.h"
#include "adapters/image/unpack.h"
#include "core/contract/image_reference.h"
#include "core/formats/digest.h"
#include "core/formats/json_input.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

#ifdef __aarch64__
constexpr const char* kImageArchitecture = "arm64";
#else
constexpr const char* kImageArchitecture = "amd64";
#endif
// Registries refuse larger manifests too.
constexpr size_t kLargestDocument = size_t{4} << 20;
constexpr int kMostDescriptors = 1000;

// An image before its configuration and layers are verified.
struct ImageCandidate {
  Strings digests;
  std::string config;
  Strings layers;
  // Empty in the older format, whose layers are verified by the configuration alone.
  Strings layer_digests;
};

// A signature or an attestation, as Docker lists them beside an image.
bool DescribesAnotherImage(const nlohmann::json& descriptor) {
  const auto annotations = descriptor.value("annotations", nlohmann::json::object());
  return annotations.contains("io.containerd.manifest.subject") || annotations.contains("vnd.docker.reference.type");
}

// The same, by its manifest: its configuration or a layer is of another kind than an image's.
bool HoldsNoFileSystem(const nlohmann::json& manifest) {
  const auto lacks = [](const nlohmann::json& descriptor, const char* part) {
    return !Contains(descriptor.value("mediaType", part), part);
  };
  const auto layers = manifest.value("layers", nlohmann::json::array());
  return lacks(manifest.at("config"), ".image.") ||
         std::any_of(layers.begin(), layers.end(), [&](const nlohmann::json& layer) { return lacks(layer, "tar"); });
}

class ImageStore {
 public:
  explicit ImageStore(std::string folder) : folder_(std::move(folder)) {}

  Result<std::vector<ImageCandidate>> Candidates() {
    const bool has_index = Exists(JoinPath(folder_, "index.json"));
    if (has_index) TRY(AddIndex(TRY(Document("index.json")), {}));
    // An index may list only tagged images, and cellcheck saves an image by its id.
    if (!has_index || (descriptors_ == 0 && Exists(JoinPath(folder_, "manifest.json")))) {
      for (const nlohmann::json& image : TRY(Document("manifest.json"))) AddSavedImage(image);
    }
    if (candidates_.empty() && !absent_.empty()) TRY(File(TRY(BlobName(absent_))));
    // The containerd store also keeps the manifests of variants whose layers it never pulled.
    const auto lacks_files = [&](const ImageCandidate& image) {
      return !File(image.config) || std::ranges::any_of(image.layers, [&](const auto& name) { return !File(name); });
    };
    const auto has_whole_variant = [&](const ImageCandidate& image) {
      return std::ranges::any_of(candidates_, [&](const ImageCandidate& other) {
        return image.digests.size() > 2 && Has(other.digests, image.digests[1]) && !lacks_files(other);
      });
    };
    std::vector<ImageCandidate> pulled;
    std::ranges::copy_if(candidates_, std::back_inserter(pulled),
                         [&](const ImageCandidate& image) { return !lacks_files(image) || !has_whole_variant(image); });
    return pulled;
  }

  Result<ImageContents> Verify(const ImageCandidate& image, int64_t most_layer_bytes) const {
    const nlohmann::json config = TRY(Document(image.config, image.digests.back()));
    const auto unpacked = config.at("rootfs").value("diff_ids", nlohmann::json::array());
    if (unpacked.size() != image.layers.size()) return Fail("its manifest and its configuration list other layers");
    ImageContents contents{.digests = image.digests, .config = config.dump()};
    for (size_t i = 0; i < image.layers.size(); ++i) {
      const std::string& name = image.layers[i];
      const std::string file = TRY(File(name));
      if (!image.layer_digests.empty()) TRY(Match(name, TRY(Sha256OfFile(file)), image.layer_digests[i]));
      TRY(Match(name, TRY(While(name, Sha256OfDecompressed(file, most_layer_bytes))), unpacked.at(i)));
      contents.layers.push_back(file);
    }
    return contents;
  }

 private:
  static Status Match(const std::string& name, const std::string& found, const std::string& promised) {
    if (found == promised) return {};
    return Fail(Printable(name) + " does not match its digest: it is " + found + ", not " + Printable(promised));
  }

  static Result<std::string> BlobName(const std::string& digest) {
    if (!IsDigest(digest)) return Fail("`" + Printable(digest) + "` is not a SHA-256 digest");
    return "blobs/" + ReplaceAll(digest, ":", "/");
  }

  // `docker save` links repeated layers to each other. No link may lead out of the store.
  Result<std::string> File(const std::string& name) const {
    std::string file = JoinPath(folder_, TRY(ResolveInRoot(folder_, name)));
    const std::optional<struct stat> info = Inspect(file);
    if (!info || !S_ISREG(info->st_mode)) return Fail("the file " + Printable(name) + " is missing");
    return file;
  }

  Result<nlohmann::json> Document(const std::string& name, const std::string& digest = "") const {
    const std::string text = TRY(ReadFile(TRY(File(name)), kLargestDocument));
    if (!digest.empty()) TRY(Match(name, Sha256(text), digest));
    return nlohmann::json(TRY(While(Printable(name) + " is not JSON", ParseJson(text))));
  }

  Status AddIndex(const nlohmann::json& index, const Strings& above) {
    for (const nlohmann::json& descriptor : index.at("manifests")) {
      if (++descriptors_ > kMostDescriptors) return Fail("its index lists too many images");
      // This also leaves out attestations, whose platform is "unknown".
      const auto platform = descriptor.value("platform", nlohmann::json::object());
      if (platform.value("os", "linux") != "linux") continue;
      if (platform.value("architecture", kImageArchitecture) != kImageArchitecture) continue;
      if (DescribesAnotherImage(descriptor)) continue;
      Strings digests{descriptor.at("digest").get<std::string>()};
      Append(digests, above);
      // An index from a registry is saved whole, with the variants of this platform that were never pulled.
      if (!platform.empty() && !above.empty() && !Exists(JoinPath(folder_, TRY(BlobName(digests[0]))))) {
        absent_ = digests[0];
        continue;
      }
      const nlohmann::json document = TRY(Document(TRY(BlobName(digests[0])), digests[0]));
      TRY(document.contains("manifests") ? AddIndex(document, digests) : AddManifest(document, digests));
    }
    return {};
  }

  Status AddManifest(const nlohmann::json& manifest, Strings digests) {
    if (HoldsNoFileSystem(manifest)) return {};
    digests.push_back(manifest.at("config").at("digest"));
    // One image may be listed once for each of its tags.
    for (ImageCandidate& known : candidates_) {
      if (known.digests[0] != digests[0]) continue;
      known.digests.insert(known.digests.end() - 1, digests.begin() + 1, digests.end() - 1);
      return {};
    }
    ImageCandidate image{.digests = digests, .config = TRY(BlobName(digests.back()))};
    for (const nlohmann::json& layer : manifest.value("layers", nlohmann::json::array())) {
      image.layer_digests.push_back(layer.at("digest"));
      image.layers.push_back(TRY(BlobName(image.layer_digests.back())));
    }
    candidates_.push_back(std::move(image));
    return {};
  }

  // The configuration's file is named after its digest.
  void AddSavedImage(const nlohmann::json& image) {
    const std::string config = image.at("Config");
    const std::string digest = "sha256:" + ReplaceAll(ReplaceAll(NameOf(config), ".json", ""), "sha256:", "");
    const nlohmann::json& layers = image.at("Layers");
    candidates_.push_back({{digest}, config, layers.is_null() ? Strings() : layers.get<Strings>(), {}});
  }

  std::string folder_;
  std::vector<ImageCandidate> candidates_;
  int descriptors_ = 0;
  // A manifest for this platform that is listed and not stored.
  std::string absent_;
};

Result<ImageCandidate> ChooseImage(const std::vector<ImageCandidate>& images, const std::string& wanted) {
  Strings choices;
  for (const ImageCandidate& image : images) {
    if (images.size() == 1 || Has(image.digests, wanted)) return image;
    choices.push_back(Printable(image.digests[0]));
  }
  if (choices.empty()) return Fail(std::string("it holds no image for linux/") + kImageArchitecture);
  return Fail("it holds several images; add `@` and one of these digests to its path: " + Join(choices, ", "));
}

}  // namespace

bool HoldsStoredImage(const std::string& folder) {
  const auto holds = [&](const char* name) { return Exists(JoinPath(folder, name)); };
  if (holds("oci-layout") || (holds("index.json") && holds("blobs"))) return true;
  // A root folder may have a file of this name too, but not one that lists layers.
  return Contains(ReadSmallFile(JoinPath(folder, "manifest.json")).value_or(""), "\"Layers\"");
}

Result<ImageContents> ReadStoredImage(const std::string& folder, const std::string& wanted, int64_t most_layer_bytes) {
  try {
    ImageStore store(folder);
    return store.Verify(TRY(ChooseImage(TRY(store.Candidates()), wanted)), most_layer_bytes);
  } catch (const nlohmann::json::exception& error) {
    return Fail("its index, manifest or configuration is malformed: " + Printable(error.what()));
  }
}

}  // namespace cellcheck
