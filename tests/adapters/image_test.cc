#include "adapters/image/image.h"

#include <fmt/core.h>
#include <unistd.h>

#include "adapters/image/archive_writer.h"
#include "adapters/image/unpack.h"
#include "core/contract/image_reference.h"
#include "core/formats/digest.h"
#include "core/os/files.h"
#include "core/os/token.h"
#include "tests/support/harness.h"
#include "tests/support/images.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ImageLoading : public testing::Test {
 protected:
  Result<Image> Load(const std::string& name, const std::string& pinned = "") const {
    return LoadImageFile(scratch_ / name, pinned, scratch_ / ("loaded-" + RandomHex(8)));
  }
  std::string Refusal(const std::string& name, const std::string& pinned = "") const {
    const Result<Image> image = Load(name, pinned);
    return image ? "it was loaded" : image.error().message;
  }
  Result<Image> LoadLayers(const std::vector<TarEntries>& layers) const {
    WriteOciLayout(scratch_ / "layout", layers);
    return Load("layout");
  }

  Scratch scratch_;
};

TEST_F(ImageLoading, EveryFormatGivesTheSameRoot) {
  const std::vector<TarEntries> layers{{TarFile("etc/a", "old"), TarFile("bin/tool", "x", 04755)},
                                       {TarFile("etc/a", "new")}};
  const WrittenImage layout = WriteOciLayout(scratch_ / "layout", layers);
  Must(PackFolder(scratch_ / "layout", scratch_ / "oci.tar"));
  WriteSavedImage(scratch_ / "saved.tar", layers, "a:1");
  scratch_.Write("saved.tar.gz", Must(Output({.argv = {"gzip", "-c", scratch_ / "saved.tar"}})));
  scratch_.Write("root/etc/a", "new");
  chmod(scratch_.Write("root/bin/tool", "x").c_str(), 04755);
  Must(PackFolder(scratch_ / "root", scratch_ / "root.tar"));

  for (const auto& [name, digest] : std::map<std::string, std::string>{{"layout", layout.manifest_digest},
                                                                       {"oci.tar", layout.manifest_digest},
                                                                       {"saved.tar", layout.config_digest},
                                                                       {"saved.tar.gz", layout.config_digest},
                                                                       {"root", ""},
                                                                       {"root.tar", ""}}) {
    SCOPED_TRACE(name);
    const Image image = Must(Load(name));
    EXPECT_EQ(image.digest, digest);
    EXPECT_EQ(Must(ReadFile(image.root + "/etc/a")), "new");
    EXPECT_EQ(Inspect(image.root + "/bin/tool")->st_mode & 07777, 04755U);
    EXPECT_EQ(Inspect(image.root + "/..")->st_mode & 0777, 0700U);
  }
}

TEST_F(ImageLoading, ReportsTheDigestThatItFoundWhateverIsPinned) {
  const WrittenImage image = WriteOciLayout(scratch_ / "layout", {{TarFile("a")}});
  EXPECT_EQ(Must(Load("layout", image.config_digest)).digest, image.config_digest);
  EXPECT_EQ(Must(Load("layout", Sha256("another"))).digest, image.manifest_digest);
  scratch_.Write("root/a", "");
  EXPECT_THAT(Refusal("root", Sha256("another")), HasSubstr("no digest to pin"));
}

TEST_F(ImageLoading, RefusesEachChangedBlob) {
  const WrittenImage image = WriteOciLayout(scratch_ / "layout", {{TarFile("a", "good")}});
  const auto blob = [&](const std::string& digest) {
    return scratch_ / "layout/blobs/" + ReplaceAll(digest, ":", "/");
  };
  for (const std::string& file : {image.layer_files[0], blob(image.config_digest), blob(image.manifest_digest)}) {
    const std::string good = Must(ReadFile(file));
    Must(WriteFileAtomically(file, good + " "));
    EXPECT_THAT(Refusal("layout"), HasSubstr("does not match its digest"));
    Must(WriteFileAtomically(file, good));
  }
  unlink(image.layer_files[0].c_str());
  EXPECT_THAT(Refusal("layout"), HasSubstr("is missing"));
}

TEST_F(ImageLoading, RefusesAChangedLayerOfASavedImage) {
  WriteSavedImage(scratch_ / "saved.tar", {{TarFile("a", "good-bytes")}}, "a:1");
  scratch_.Write("saved.tar", ReplaceAll(Must(ReadFile(scratch_ / "saved.tar")), "good-bytes", "evil-bytes"));
  EXPECT_THAT(Refusal("saved.tar"), HasSubstr("0/layer.tar does not match its digest"));
}

TEST_F(ImageLoading, SeveralImagesNeedADigestAndOtherPlatformsDoNotCount) {
  const WrittenImage one = WriteOciLayout(scratch_ / "layout", {{TarFile("one")}});
  const WrittenImage two = WriteOciLayout(scratch_ / "layout", {{TarFile("two")}});
  const auto list = [&](const std::string& second_platform) {
    scratch_.Write("layout/index.json",
                   fmt::format(R"({{"manifests":[{{"digest":"{}"}},{{"digest":"{}","platform":{}}}]}})",
                               one.manifest_digest, two.manifest_digest, second_platform));
  };
  list(R"({"os":"linux"})");
  EXPECT_THAT(Refusal("layout"), HasSubstr("several images"));
  EXPECT_TRUE(Exists(Must(Load("layout", two.manifest_digest)).root + "/two"));
  list(R"({"os":"unknown","architecture":"unknown"})");
  EXPECT_EQ(Must(Load("layout")).digest, one.manifest_digest);
}

// As Docker's containerd store saves an image that came from a registry.
TEST_F(ImageLoading, SignaturesAndVariantsThatWereNeverPulledDoNotCount) {
  const WrittenImage unpulled = WriteOciLayout(scratch_ / "layout", {{TarFile("v3")}});
  unlink(unpulled.layer_files[0].c_str());
  const WrittenImage image = WriteOciLayout(scratch_ / "layout", {{TarFile("job")}});
  const auto blob = [&](const std::string& text) {
    scratch_.Write("layout/blobs/" + ReplaceAll(Sha256(text), ":", "/"), text);
    return Sha256(text);
  };
  const auto listed = [](const std::string& digest, const char* more = R"("platform":{"os":"linux"})") {
    return fmt::format(R"({{"digest":"{}",{}}})", digest, more);
  };
  const auto index = [](const Strings& descriptors) { return R"({"manifests":[)" + Join(descriptors, ",") + "]}"; };
  const std::string signature = blob(R"({"config":{"mediaType":"application/vnd.oci.empty.v1+json","digest":""}})");
  const std::string cosign =
      blob(R"({"config":{"digest":""},"layers":[{"mediaType":"application/vnd.dev.cosign.simplesigning.v1+json"}]})");
  const std::string from_registry =
      blob(index({listed(Sha256("v2")), listed(unpulled.manifest_digest), listed(image.manifest_digest),
                  listed(Sha256("s390x"), R"("platform":{"architecture":"s390x"})")}));
  scratch_.Write(
      "layout/index.json",
      index({listed(Sha256("absent"), R"("annotations":{"io.containerd.manifest.subject":"x"})"),
             listed(signature, R"("size":1)"), listed(cosign, R"("size":1)"), listed(from_registry, R"("size":1)")}));
  EXPECT_TRUE(Exists(Must(Load("layout")).root + "/job"));
  // That store's id for the image.
  EXPECT_EQ(Must(Load("layout", from_registry)).digest, from_registry);

  scratch_.Write("layout/index.json", index({listed(blob(index({listed(Sha256("v2"))})), R"("size":1)")}));
  EXPECT_THAT(Refusal("layout"), HasSubstr("is missing"));
}

TEST_F(ImageLoading, AnIndexThatListsNothingGivesWayToTheOlderFormat) {
  const WrittenImage image = WriteSavedImage(scratch_ / "saved.tar", {{TarFile("job")}}, "a:1");
  scratch_.Write("saved/index.json", R"({"schemaVersion":2,"manifests":null})");
  Must(UnpackTar(scratch_ / "saved.tar", scratch_ / "saved"));
  EXPECT_EQ(Must(Load("saved")).digest, image.config_digest);
}

TEST_F(ImageLoading, AnEngineIsAskedWhichIdItGaveTheImage) {
  const std::string id = Sha256("its own");
  for (const std::string& said : {"Loaded image ID: " + id, "Loaded image: " + id, "Loaded image(s): " + id,
                                  "Loaded image ID: " + Sha256("a signature") + "\nLoaded image ID: " + id}) {
    const std::string client = scratch_.Script(
        "client", "if [ $1 = load ]; then echo '" + said + "'; else [ ${!#} = " + id + " ] && echo " + id + "; fi");
    EXPECT_EQ(Must(LoadEngineImage({client}, "file")), id) << said;
  }
}

TEST_F(ImageLoading, NamesWhatIsWrongWithOtherInput) {
  scratch_.Write("text", std::string(2000, 'x'));
  scratch_.Write("empty", "");
  scratch_.Write("layout/oci-layout", "{}");
  EXPECT_THAT(Refusal("text"), HasSubstr("format"));
  EXPECT_THAT(Refusal("empty"), HasSubstr("empty"));
  EXPECT_THAT(Refusal("absent"), HasSubstr("No such file"));
  for (const auto& [index, complaint] : std::map<std::string, std::string>{
           {"{", "not JSON"},
           {R"({"manifests":[7]})", "malformed"},
           {R"({"manifests":[]})", "no image for linux"},
           {R"({"manifests":[{"digest":"sha256:../../../etc/passwd"}]})", "not a SHA-256 digest"}}) {
    scratch_.Write("layout/index.json", index);
    EXPECT_THAT(Refusal("layout"), HasSubstr(complaint));
  }
}

TEST_F(ImageLoading, WhiteoutsRemoveOnlyWhatEarlierLayersLeft) {
  const Image image = Must(LoadLayers({{TarFile("a/gone"), TarFile("a/kept"), TarFile("b/old"), TarFile("b/c/old")},
                                       {TarFile("a/.wh.gone"), TarFile("b/c/new"), TarFile("b/.wh..wh..opq")}}));
  EXPECT_THAT(Must(ListFolder(image.root + "/a")), ElementsAre("kept"));
  EXPECT_THAT(Must(ListFolder(image.root + "/b")), ElementsAre("c"));
  EXPECT_THAT(Must(ListFolder(image.root + "/b/c")), ElementsAre("new"));
}

TEST_F(ImageLoading, LinksOnTheWayAreFollowedInsideTheRoot) {
  const std::string outside = scratch_ / "outside";
  scratch_.Write("outside/victim", "untouched");
  const Image image = Must(LoadLayers(
      {{TarLink("absolute", outside), TarLink("relative", "../../outside"), TarLink("last", outside + "/victim")},
       {TarFile("absolute/victim", "evil"), TarFile("relative/victim", "evil"), TarFile("last", "evil")},
       {TarFile("absolute/.wh..wh..opq"), TarFile("absolute/planted"), TarFile(outside + "/named")}}));
  EXPECT_THAT(Must(ListFolder(outside)), ElementsAre("victim"));
  EXPECT_EQ(Must(ReadFile(outside + "/victim")), "untouched");
  EXPECT_THAT(Must(ListFolder(image.root + outside)), ElementsAre("named", "planted"));
  EXPECT_EQ(Must(ReadFile(image.root + "/outside/victim")), "evil");
}

TEST_F(ImageLoading, RefusesEntriesThatReachOutside) {
  const std::string victim = scratch_.Write("victim", "untouched");
  const auto hard_link = [](const std::string& to) {
    return TarEntry{{.path = "link", .mode = S_IFREG | 0777, .link = to, .hard_link = true}, ""};
  };
  for (const TarEntries& layer : std::vector<TarEntries>{{TarFile("../../victim", "evil")},
                                                         {hard_link(victim)},
                                                         {hard_link("../../victim")},
                                                         {TarLink("up", scratch_.Path()), hard_link("up/victim")},
                                                         {TarFile(".wh...")},
                                                         {TarLink("loop", "loop"), TarFile("loop/a")}}) {
    EXPECT_FALSE(LoadLayers({layer})) << layer.back().header.path << " " << layer.back().header.link;
  }
  EXPECT_EQ(Must(ReadFile(victim)), "untouched");
  EXPECT_EQ(Inspect(victim)->st_nlink, 1U);
}

TEST_F(ImageLoading, LeavesOutDevicesAndFifos) {
  const Image image = Must(LoadLayers({{{{.path = "disk", .mode = S_IFBLK | 0666}, ""},
                                        {{.path = "fifo", .mode = S_IFIFO | 0666}, ""},
                                        TarFile("é")}}));
  EXPECT_THAT(Must(ListFolder(image.root)), ElementsAre("é"));
}

TEST_F(ImageLoading, DecompressionIsBounded) {
  scratch_.Write("bomb.gz", Must(Output({.argv = {"gzip"}}, {.input = std::string(1 << 20, '\0')})));
  EXPECT_EQ(Sha256OfDecompressed(scratch_ / "bomb.gz", 1000).error().code, ENOSPC);
}

TEST_F(ImageLoading, AFilterSeesPathsWithTheirLinksResolved) {
  scratch_.Write("root/input/a", "untouched");
  scratch_.Write("tar", TarBytes({TarLink("output/in", "../input"), TarFile("output/in/a", "evil"),
                                  TarFile("output/b", "", 04755)}));
  const auto admits = [](const std::string& path) { return path.starts_with("output/"); };
  Must(UnpackTar(scratch_ / "tar", scratch_ / "root", {.admits = admits}));
  EXPECT_EQ(Must(ReadFile(scratch_ / "root/input/a")), "untouched");
  EXPECT_EQ(Inspect(scratch_ / "root/output/b")->st_mode & 07777, 0755U);
}

TEST(ImageReferences, OnlyAWholeDigestPins) {
  const std::string digest = Sha256("");
  EXPECT_EQ(ImageReference::Parse("r.example:5000/a:1@" + digest).location, "r.example:5000/a:1");
  EXPECT_EQ(ImageReference::Parse("/a@b/c@" + digest).digest, digest);
  EXPECT_EQ(ImageReference::Parse(digest).digest, digest);
  EXPECT_EQ(ImageReference::Parse("a@sha256:abc").digest, "");
  EXPECT_EQ(ImageReference::Parse("/a@b").location, "/a@b");
}

}  // namespace
}  // namespace cellcheck
