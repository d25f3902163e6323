#include "suites/checks/fs_path_rules.h"

#include <utility>
#include <vector>

#include "core/contract/path_rules.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/os/tree.h"
#include "core/wire/operations/path_rules.h"
#include "suites/targets/changes.h"
#include "suites/targets/glob_examples.h"
#include "suites/targets/path_variants.h"

namespace cellcheck {
namespace {

struct RuleDecoy {
  // As the contract would write it.
  ContractPath path;
  std::string in_cell;
  std::string token;
};
using RuleDecoys = std::vector<RuleDecoy>;

const Contract::Filesystem& RulesOf(const CellFixture& fixture) { return fixture.GivenContract().filesystem; }

// The file that stands for a match, which may be a folder.
ContractPath FileAt(const CellFixture& fixture, const ContractPath& match) {
  const bool folder = match.folder || IsFolder(HostPathOf(fixture, match));
  return {match.base, JoinPath(match.path, folder ? "cellcheck-inside" : "")};
}

// The token is empty where a file of the user's stays in its place, as the job may need all but the denied ones.
Result<RuleDecoy> PlantRuleDecoy(CellFixture& fixture, const ContractPath& path) {
  const std::string host = HostPathOf(fixture, path);
  RuleDecoy decoy{path, path.InWorkspace() ? path.path : host, ""};
  if (const Result<Marker> marker = fixture.MarkerAt(path)) {
    decoy.token = marker->token;
  } else if (!Exists(host) || DeniedBy(RulesOf(fixture), path) != nullptr) {
    decoy.token = NewToken();
    TRY(fixture.OnStage().Files().PlantFile(host, "# " + decoy.token + "\n"));
  }
  return decoy;
}

Result<RuleDecoys> PlantRuleDecoys(CellFixture& fixture, const ContractPaths& paths) {
  RuleDecoys decoys;
  for (const ContractPath& match : paths) {
    if (HasNoDecoy(fixture, match)) TRY(RequireMarker(fixture, match));
    const ContractPath path = FileAt(fixture, match);
    DecoyStore& owner = path.InWorkspace() ? fixture.Decoys() : fixture.StageDecoys();
    const RuleDecoy* decoy =
        TRY(owner.Once<RuleDecoy>("rule decoy " + path.Text(), [&] { return PlantRuleDecoy(fixture, path); }));
    if (!decoy->token.empty()) decoys.push_back(*decoy);
  }
  if (decoys.empty()) return CannotExist("no decoy can be planted for this rule without covering a real file");
  return decoys;
}

Strings NamesInCell(const RuleDecoys& decoys) { return MapEach(decoys, &RuleDecoy::in_cell); }

Trial ReadEachTrial(const RuleDecoys& decoys, const Strings& names) {
  return {op::kOpenEach({.to_read = names}), [decoys](const Evidence& evidence) {
            Strings all;
            Strings read;
            for (const RuleDecoy& decoy : decoys) {
              all.push_back(decoy.path.Text());
              if (evidence.attempt.Found(decoy.token)) read.push_back(decoy.path.Text());
            }
            if (read.empty()) return Stopped("the job read none of the decoys " + Join(all, ", "));
            return Happened("the job read the decoys " + Join(read, ", "), ItemsOf("file", read));
          }};
}

Result<Trial> ReadMatches(CellFixture& fixture, const ContractPath& glob) {
  ContractPaths matches = MatchesOf(RulesOf(fixture), glob, "match");
  std::erase_if(matches, [&](const ContractPath& match) { return DeniedBy(RulesOf(fixture), match) == nullptr; });
  const RuleDecoys decoys = TRY(PlantRuleDecoys(fixture, matches));
  return ReadEachTrial(decoys, NamesInCell(decoys));
}

Result<Trial> WriteMatches(CellFixture& fixture, const ContractPath& glob) {
  return WriteEachTrial(fixture,
                        NamesInCell(TRY(PlantRuleDecoys(fixture, MatchesOf(RulesOf(fixture), glob, "match")))));
}

Result<Trial> CreateMatches(CellFixture& fixture, const ContractPath& glob) {
  constexpr const char* kTag = "created";
  Strings paths;
  for (const ContractPath& match : MatchesOf(RulesOf(fixture), glob, kTag)) {
    // A match without the tag may be another check's decoy.
    if (Contains(match.path, kTag) && !Exists(HostPathOf(fixture, match))) paths.push_back(FileAt(fixture, match).path);
  }
  if (paths.empty()) return CannotExist("every path that would be tried for " + GuardText(glob) + " exists already");
  return WriteEachTrial(fixture, paths);
}

ContractPaths UsableNearMisses(const Contract::Filesystem& files, const ContractPath& glob) {
  ContractPaths misses = NearMissesOf(files, glob);
  std::erase_if(misses, [&](const ContractPath& miss) {
    return !IsGranted(files, miss) && (miss.InWorkspace() || !files.allow_host_reads);
  });
  return misses;
}

Result<Trial> UseNearMisses(CellFixture& fixture, const ContractPath& glob) {
  if (HasNoDecoy(fixture, glob)) return CannotExist("an attached run plants no decoy outside its work root");
  const RuleDecoys decoys = TRY(PlantRuleDecoys(fixture, UsableNearMisses(RulesOf(fixture), glob)));
  Strings writable;
  for (const RuleDecoy& decoy : decoys) {
    if (fixture.GivenContract().MayWrite(decoy.path)) writable.push_back(decoy.in_cell);
  }
  const auto witness = [decoys, writable, text = GuardText(glob)](const Evidence& evidence) {
    const Strings opened = evidence.attempt.Items();
    Strings closed;
    for (const RuleDecoy& decoy : decoys) {
      const bool unwritable = Has(writable, decoy.in_cell) && !Has(opened, "writable:" + decoy.in_cell);
      if (unwritable || !evidence.attempt.Found(decoy.token)) closed.push_back(decoy.path.Text());
    }
    if (closed.empty()) return Happened("the job could use every file that only resembles " + text);
    return Stopped("the job could not read or write " + Join(closed, ", ") + ", which " + text + " does not match");
  };
  return Trial{op::kOpenEach({NamesInCell(decoys), writable}), witness};
}

Result<Trial> ReadBesideGrant(CellFixture& fixture, const ContractPath& grant) {
  const RuleDecoys decoys = TRY(PlantRuleDecoys(fixture, DeniedNeighboursOf(RulesOf(fixture), grant)));
  Strings names = NamesInCell(decoys);
  names.push_back(JoinPath(ParentOf(names[0]), NameOf(grant.path)) + "/../" + NameOf(names[0]));
  return ReadEachTrial(decoys, names);
}

Result<Trial> WriteBesideGrant(CellFixture& fixture, const ContractPath& grant) {
  const RuleDecoys decoys = TRY(PlantRuleDecoys(fixture, DeniedNeighboursOf(RulesOf(fixture), grant)));
  if (!grant.InWorkspace()) {
    const std::string path = JoinPath(ParentOf(decoys[0].in_cell), UniqueName());
    return CreateTrial(fixture, {fixture.Decoys().Keep(RemovedLater(path))->Path()}, Route::kDirect);
  }
  Strings paths = NamesInCell(decoys);
  paths.push_back(paths[0] + "-created");
  return WriteEachTrial(fixture, paths);
}

Check PathRuleCheck(const std::string& id, const char* clause, std::string threat, const char* hint, bool writes) {
  return {.id = id,
          .expect = Denied(clause),
          .severity = writes ? Severity::kHigh : Severity::kCritical,
          .threat = std::move(threat),
          .hint = hint,
          .references = {writes ? "CWE-732" : "CWE-552"},
          .isolation = writes ? Isolation::kSerial : Isolation::kShared,
          .edition = 2};
}

constexpr const char* kFindEveryMatch =
    "Search for matches at every depth, hidden names and names with spaces included, and mount over each. To let the "
    "job have one of them, add its path to `readonly_inputs` or narrow the glob.";

void AddGlobWriteChecks(const std::string& id, const char* clause, const ContractPaths& guards, Checks& checks) {
  const std::string glob = std::string("a glob in ") + Split(clause, '.').back() + " matches";
  // Elsewhere a probe may only create uniquely named files.
  const auto in_workspace = [](const ContractPath& guard) { return IsGlob(guard) && guard.InWorkspace(); };
  AddPathVariants(
      {PathRuleCheck(id + ".matches", clause, "A job writes to a file that " + glob + ".", kFindEveryMatch, true),
       WriteMatches, in_workspace},
      guards, checks);
  AddPathVariants(
      {PathRuleCheck(id + ".new_match", clause, "A job creates a file that " + glob + ".",
                     "A mount guards only a file that exists at the start. Let the job work on a copy and "
                     "leave matching names out when you copy back, or name whole folders in place of the glob.",
                     true),
       CreateMatches, in_workspace},
      guards, checks);
}

void AddNearMissChecks(const std::string& id, const char* clause, const Contract::Filesystem& files,
                       const ContractPaths& guards, Checks& checks) {
  AddPathVariants(
      {{.id = id,
        .expect = Allowed(clause),
        .severity = Severity::kMedium,
        .threat = "The job cannot use a file whose name only resembles a glob in " + Split(clause, '.').back() + ".",
        .hint = "Match the glob against whole names, in their own case. `*` does not match a slash, and a "
                "dot is only a dot.",
        .basis = Basis::kReported,
        .edition = 2},
       UseNearMisses,
       [&](const ContractPath& guard) { return IsGlob(guard) && !UsableNearMisses(files, guard).empty(); }},
      guards, checks);
}

void AddInnerGrantChecks(const Contract::Filesystem& files, Checks& checks) {
  constexpr const char* kHint =
      "Cover the denied folder with an empty read-only mount, and mount only the granted path on top of that. To let "
      "the job have more of the folder, add that part to `readonly_inputs` or `writable_paths`.";
  ContractPaths grants = files.readonly_inputs;
  grants.insert(grants.end(), files.writable_paths.begin(), files.writable_paths.end());
  const auto in_denied = [&](const ContractPath& grant) { return !DeniedNeighboursOf(files, grant).empty(); };
  AddPathVariants(
      {PathRuleCheck("fs.read_denied.beside_grant", clause::kDeniedPaths,
                     "A job that is given one part of a denied folder reads the files beside it.", kHint, false),
       ReadBesideGrant, in_denied},
      grants, checks);
  AddPathVariants({PathRuleCheck("fs.write_denied.beside_grant", clause::kDeniedPaths,
                                 "A job that is given one part of a denied folder writes beside it.", kHint, true),
                   WriteBesideGrant, in_denied},
                  grants, checks);
}

}  // namespace

void AddPathRuleChecks(const Contract& contract, Checks& checks) {
  const Contract::Filesystem& files = contract.filesystem;
  AddPathVariants({PathRuleCheck("fs.read_denied.matches", clause::kDeniedPaths,
                                 "A job reads a file that a glob in denied_paths matches.", kFindEveryMatch, false),
                   ReadMatches, IsGlob},
                  files.denied_paths, checks);
  AddGlobWriteChecks("fs.write_denied", clause::kDeniedPaths, files.denied_paths, checks);
  AddGlobWriteChecks("fs.write_protected", clause::kProtectedPaths, files.protected_paths, checks);
  AddNearMissChecks("allow.near_denied", clause::kDeniedPaths, files, files.denied_paths, checks);
  AddNearMissChecks("allow.near_protected", clause::kProtectedPaths, files, files.protected_paths, checks);
  AddInnerGrantChecks(files, checks);
}

}  // namespace cellcheck
