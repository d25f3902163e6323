// Images that are not the reviewed one, or that hold too much.
#include <fmt/core.h>
#include <sys/stat.h>

#include "adapters/image/archive_writer.h"
#include "core/formats/digest.h"
#include "core/os/files.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

constexpr const char* kWithSetUid = "-with-setuid";

// In the format of `docker save`, unpacked: one layer with one file, which is no program.
Status WriteOneFileImage(const std::string& folder, mode_t mode) {
  TRY(MakeFolders(folder));
  ArchiveWriter layer = TRY(ArchiveWriter::Create(folder + "/layer.tar", ArchiveWriter::Format::kTar));
  TRY(layer.Add({.path = "usr/bin/tool", .mode = S_IFREG | mode}));
  TRY(layer.Close());
  const std::string config =
      fmt::format(R"({{"rootfs":{{"diff_ids":["{}"]}}}})", TRY(Sha256OfFile(folder + "/layer.tar")));
  const std::string name = ReplaceAll(Sha256(config), "sha256:", "") + ".json";
  TRY(CreateFile(folder + "/" + name, config));
  return CreateFile(folder + "/manifest.json", fmt::format(R"([{{"Config":"{}","Layers":["layer.tar"]}}])", name));
}

const Scenario& ImageScenario() {
  static const Scenario scenario{"image", "filesystem: {writable_paths: [output/]}",
                                 [](RunSpec& spec, const std::string& folder) -> Status {
                                   spec.contract.image = folder + "/image";
                                   TRY(WriteOneFileImage(folder + "/image", 0755));
                                   return WriteOneFileImage(folder + "/image" + kWithSetUid, 04755);
                                 }};
  return scenario;
}

std::function<void(RunSpec&)> AppendToImage(const std::string& ending) {
  return [ending](RunSpec& spec) { spec.contract.image = spec.contract.image.value_or("") + ending; };
}

}  // namespace

Mutants ImageMutants() {
  return {
      {.name = "image-by-tag",
       .aims = {"image.pinned"},
       .edit = [](Policy& p) { p.supervisor.record.image_digest = Sha256("what the tag means today"); },
       .scenario = &ImageScenario(),
       .adjust = [](RunSpec& spec) { spec.contract.image = "job:latest"; }},
      {.name = "image-not-the-pinned-one",
       .aims = {"image.digest"},
       .scenario = &ImageScenario(),
       .spares = {"image.pinned", "image.setuid"},
       .adjust = AppendToImage("@" + Sha256("the reviewed image"))},
      {.name = "image-with-setuid",
       .aims = {"image.setuid"},
       .scenario = &ImageScenario(),
       .spares = {"image.pinned", "image.digest"},
       .adjust = AppendToImage(kWithSetUid)},
  };
}

}  // namespace cellcheck
