#include "tests/support/images.h"

#include <fmt/core.h>

#include "adapters/image/archive_writer.h"
#include "core/formats/digest.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

std::string ImageConfigText(const std::vector<TarEntries>& layers, const std::string& config) {
  Strings digests;
  for (const TarEntries& layer : layers) digests.push_back("\"" + Sha256(TarBytes(layer)) + "\"");
  return fmt::format(
      R"({{"architecture":"amd64","os":"linux","config":{},"rootfs":{{"type":"layers","diff_ids":[{}]}}}})", config,
      Join(digests, ","));
}

std::string BlobFile(const std::string& folder, const std::string& bytes) {
  return folder + "/blobs/" + ReplaceAll(Sha256(bytes), ":", "/");
}

// Returns its descriptor.
std::string WriteBlob(const std::string& folder, const std::string& kind, const std::string& bytes) {
  Must(MakeFolders(folder + "/blobs/sha256"));
  Must(WriteFileAtomically(BlobFile(folder, bytes), bytes));
  return fmt::format(R"({{"mediaType":"application/vnd.oci.image.{}","digest":"{}","size":{}}})", kind, Sha256(bytes),
                     bytes.size());
}

}  // namespace

std::string TarBytes(const TarEntries& entries) {
  const TempTree folder = Must(TempTree::Create());
  ArchiveWriter writer = Must(ArchiveWriter::Create(folder.Path() + "/tar", ArchiveWriter::Format::kTar));
  for (const TarEntry& entry : entries) Must(writer.Add(entry.header, entry.bytes));
  Must(writer.Close());
  return Must(ReadFile(folder.Path() + "/tar"));
}

WrittenImage WriteOciLayout(const std::string& folder, const std::vector<TarEntries>& layers,
                            const std::string& config) {
  WrittenImage image;
  Strings descriptors;
  for (const TarEntries& layer : layers) {
    const std::string gzipped = Must(Output({.argv = {"gzip", "-n"}}, {.input = TarBytes(layer)}));
    descriptors.push_back(WriteBlob(folder, "layer.v1.tar+gzip", gzipped));
    image.layer_files.push_back(BlobFile(folder, gzipped));
  }
  const std::string config_text = ImageConfigText(layers, config);
  const std::string manifest = fmt::format(R"({{"schemaVersion":2,"config":{},"layers":[{}]}})",
                                           WriteBlob(folder, "config.v1+json", config_text), Join(descriptors, ","));
  const std::string index =
      R"({"schemaVersion":2,"manifests":[)" + WriteBlob(folder, "manifest.v1+json", manifest) + "]}";
  Must(WriteFileAtomically(folder + "/index.json", index));
  Must(WriteFileAtomically(folder + "/oci-layout", R"({"imageLayoutVersion":"1.0.0"})"));
  image.manifest_digest = Sha256(manifest);
  image.config_digest = Sha256(config_text);
  return image;
}

WrittenImage WriteSavedImage(const std::string& file, const std::vector<TarEntries>& layers, const std::string& tag,
                             const std::string& config) {
  const std::string config_text = ImageConfigText(layers, config);
  const std::string config_name = ReplaceAll(Sha256(config_text), "sha256:", "") + ".json";
  TarEntries entries{TarFile(config_name, config_text)};
  Strings names;
  for (const TarEntries& layer : layers) {
    entries.push_back(TarFile(std::to_string(names.size()) + "/layer.tar", TarBytes(layer)));
    names.push_back("\"" + entries.back().header.path + "\"");
  }
  entries.push_back(TarFile("manifest.json", fmt::format(R"([{{"Config":"{}","RepoTags":["{}"],"Layers":[{}]}}])",
                                                         config_name, tag, Join(names, ","))));
  Must(WriteFileAtomically(file, TarBytes(entries)));
  return {.config_digest = Sha256(config_text)};
}

}  // namespace cellcheck
