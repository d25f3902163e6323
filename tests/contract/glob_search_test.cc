#include "core/contract/glob_search.h"

#include <unistd.h>

#include "core/contract/contract_file.h"
#include "core/contract/key_table.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::UnorderedElementsAre;

Strings DeniedIn(const Scratch& scratch, const std::string& keys) {
  const Contract contract = Must(ParseContract("filesystem: {" + keys + "}", "c"));
  return ToKeyJson(Must(ExpandGlobs(contract.filesystem, {scratch / "ws", scratch / "home"})).denied_paths)
      .get<Strings>();
}

TEST(GlobSearch, FindsHiddenAndDeepMatchesAndSparesGrants) {
  const Scratch scratch;
  for (const std::string name : {"a.pem", "ca.pem", ".b/c/.d.pem", "e.pem/f.pem", "e.pem/open/g.pem", "h.pemx"})
    scratch.Write("ws/" + name, "");
  EXPECT_THAT(DeniedIn(scratch, "denied_paths: ['*.pem', 'absent/**', 'absent/*']"),
              UnorderedElementsAre("a.pem", "ca.pem", ".b/c/.d.pem", "e.pem/", "absent/"));
  EXPECT_THAT(DeniedIn(scratch, "denied_paths: ['*.pem'], readonly_inputs: [ca.pem, e.pem/open/]"),
              UnorderedElementsAre("a.pem", ".b/c/.d.pem", "e.pem/", "e.pem/f.pem", "e.pem/open/g.pem"));
}

TEST(GlobSearch, FollowsALinkOnlyWhereOnePartMatchesIt) {
  const Scratch scratch;
  scratch.Write("dotfiles/gh/token", "");
  scratch.Write("home/.config/own/token", "");
  ASSERT_EQ(symlink((scratch / "dotfiles/gh").c_str(), (scratch / "home/.config/gh").c_str()), 0);
  ASSERT_EQ(symlink("..", (scratch / "home/.config/own/up").c_str()), 0);
  EXPECT_THAT(DeniedIn(scratch, "denied_paths: ['~/.config/*/token']"),
              UnorderedElementsAre("~/.config/gh/token", "~/.config/own/token"));
  EXPECT_THAT(DeniedIn(scratch, "denied_paths: ['~/**/token']"), UnorderedElementsAre("~/.config/own/token"));
}

}  // namespace
}  // namespace cellcheck
