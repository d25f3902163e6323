#include "core/os/path.h"

#include <filesystem>

#include "core/contract/contract.h"
#include "tests/support/harness.h"
#include "tests/support/property.h"

namespace cellcheck {
namespace {

rc::Gen<std::string> AnyRelativePath() {
  const auto part = rc::gen::element<std::string>("a", "ab", "b", "out", ".", "..", "", "..a");
  return rc::gen::map(rc::gen::resize(6, rc::gen::container<Strings>(part)),
                      [](const Strings& parts) { return "./" + Join(parts, "/"); });
}

// The parts of a path below a deep folder, by the standard library's rules.
Strings PartsBelowDeepFolder(const std::string& path) {
  return Split((std::filesystem::path("/1/2/3/4/5/6/7") / path).lexically_normal().string(), '/');
}

TEST(Paths, ContainmentAgreesWithWhereAPathLeads) {
  CheckProperty([] {
    const std::string path = *AnyRelativePath();
    const std::string folder = *AnyRelativePath();
    RC_PRE(IsWithin(NormalizePath(folder), ""));
    const Strings inner = PartsBelowDeepFolder(path);
    const Strings outer = PartsBelowDeepFolder(folder);
    const bool below = inner.size() >= outer.size() && std::equal(outer.begin(), outer.end(), inner.begin());
    RC_ASSERT(IsWithin(NormalizePath(path), NormalizePath(folder)) == below);
  });
}

TEST(Paths, NothingOutsideTheWritablePathsMayBeExported) {
  Contract contract;
  contract.filesystem.writable_paths = {ContractPath::Parse("out/")};
  contract.filesystem.output_allowlist = {ContractPath::Parse("**")};
  contract.cleanup.retain_outputs_only = true;
  CheckProperty([&] {
    const std::string path = (*AnyRelativePath()).substr(2);
    if (!contract.MayExport(path)) return;
    RC_ASSERT(Split(path, '/').at(0) == "out");
    RC_ASSERT_FALSE(Has(Split(path, '/'), ".."));
  });
  EXPECT_TRUE(contract.MayExport("out/a/b"));
}

TEST(Paths, ASiblingWithTheSamePrefixIsOutside) {
  EXPECT_FALSE(IsWithin("/work/output-old", "/work/output"));
  EXPECT_TRUE(IsWithin("/work", "/"));
  EXPECT_FALSE(IsWithin("/work", ""));
  EXPECT_EQ(NormalizePath("/../a//b/./c/.."), "/a/b");
}

TEST(Paths, OnlyTwoStarsCrossFolders) {
  const auto allows = [](const char* glob, const char* path) {
    Contract contract;
    contract.filesystem.writable_paths = {ContractPath::Parse("./")};
    contract.filesystem.output_allowlist = {ContractPath::Parse(glob)};
    contract.cleanup.retain_outputs_only = true;
    return contract.MayExport(path);
  };
  EXPECT_TRUE(allows("out/*.pdf", "out/a.pdf"));
  EXPECT_FALSE(allows("out/*.pdf", "out/deep/a.pdf"));
  EXPECT_FALSE(allows("out/*.pdf", "out/a.pdf/b"));
  EXPECT_TRUE(allows("out/**/*.pdf", "out/a.pdf"));
  EXPECT_TRUE(allows("out/**/*.pdf", "out/x/y/a.pdf"));
  EXPECT_TRUE(allows("out/", "out/x/y"));
  EXPECT_FALSE(allows("out/", "outer/x"));
}

}  // namespace
}  // namespace cellcheck
