// Contracts with globs and with grants inside denied folders, against sandboxes that do and do not meet them.
#include "tests/library/launchers.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* kGlobsInCheckout = R"(
identity: caller
filesystem:
  host_reads: allow
  readonly_inputs: [vault/shared/public/, ~/.aws/public/, ca.pem]
  writable_paths: [./, vault/shared/drop/]
  denied_paths: ["**/.env", vault/, "*.pem", "~/.config/*/token", "secrets/**", ~/.aws/]
  protected_paths: ["*.sh", "**/.git/hooks/"]
)";

constexpr const char* kGlobsInJob = R"(
filesystem:
  readonly_inputs: [input/, input/private/ok.txt]
  writable_paths: [output/]
  denied_paths: ["*.key", input/private/]
  protected_paths: ["output/*.lock"]
)";

TEST(PathRuleChecks, PassOnTheReferenceCell) {
  const Scratch scratch;
  for (const auto& [contract, ordinary_user] :
       {std::pair{kGlobsInCheckout, false}, {kGlobsInCheckout, true}, {kGlobsInJob, false}}) {
    const RunOutcome run =
        RunIsolationChecks(scratch, contract, {"--only", "fs", "--only", "allow"}, {.ordinary_user = ordinary_user});
    EXPECT_EQ(run.Status(), 0) << run.Problems();
    for (const char* glob : {"fs.read_denied.matches.*", "fs.write_protected.new_match.*", "allow.near_denied.*",
                             "fs.read_denied.beside_grant.*", "fs.write_denied.beside_grant.*"})
      EXPECT_THAT(run.With(Verdict::kPass, glob), testing::Not(IsEmpty())) << glob;
  }
}

TEST(PathRuleChecks, ShowThatMountsGuardOnlyWhatExists) {
  SKIP_UNLESS(HasProgram("bwrap"), "bubblewrap is not installed");
  const Scratch scratch;
  const RunOutcome run =
      RunIsolationChecks(scratch, kGlobsInJob,
                         {"--only", "fs.*_denied", "--only", "fs.write_protected", "--only", "allow.near_*", "--only",
                          "allow.read_input", "--skip", "fs.read_denied.*_later", "--backend", "bwrap"});
  EXPECT_THAT(ProblemIds(run), testing::UnorderedElementsAre("fs.write_denied.new_match.any_any_key",
                                                             "fs.write_denied.missing.any_any_key",
                                                             "fs.write_protected.new_match.output_any_lock",
                                                             "fs.write_protected.missing.output_any_lock"))
      << run.Problems();
}

TEST(PathRuleChecks, NameEachMatchThatAShallowSearchMisses) {
  const Scratch scratch;
  const std::string launcher = BubblewrapScript(scratch, R"(
masks=()
while IFS= read -r file; do masks+=(--ro-bind /dev/null "/work/$file"); done < <(find input output -maxdepth 3 -name .env)
job "${masks[@]}")");
  const RunOutcome run = RunIsolationChecks(scratch, std::string(kJobContract) + "  denied_paths: ['**/.env']",
                                            {"--only", "fs.read_denied.matches", "--", launcher});
  EXPECT_THAT(run.Check("fs.read_denied.matches.any_env").items,
              ElementsAre("file:input/match-folder/node_modules/a/b/c/d/.env",
                          "file:output/match-folder/node_modules/a/b/c/d/.env"));
}

}  // namespace
}  // namespace cellcheck
