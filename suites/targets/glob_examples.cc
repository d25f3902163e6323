#include "suites/targets/glob_examples.h"

#include <algorithm>
#include <vector>

#include "core/contract/path_rules.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

char LetterIn(const std::string& glob_class) {
  for (const char letter : std::string_view("xabcdefghijklmnopqrstuvwyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_-+.")) {
    if (GlobMatches(glob_class, {letter})) return letter;
  }
  return glob_class[1];
}

// One way to fill in a glob.
struct Filling {
  std::string for_any_folders;
  std::string for_a_folder;
  std::string for_a_name;
};

std::vector<Filling> FillingsWith(const std::string& tag) {
  const std::string folder = tag + "-folder";
  return {{folder, folder, tag},
          {"", folder, tag},
          {folder, folder, ""},
          {".hidden-" + folder, ".hidden-" + folder, ".hidden-" + tag},
          {folder + "/node_modules/a/b/c/d", folder + " 2", tag + " cellcheck"}};
}

std::string FillGlob(const Strings& globs, const Filling& filling) {
  std::string path;
  for (size_t i = 0; i < globs.size(); ++i) {
    const bool last = i + 1 == globs.size();
    if (globs[i] == "**") path = JoinPath(path, filling.for_any_folders);
    if (globs[i] == "**" && !last) continue;
    const std::string name = FillWildcards(globs[i], last ? filling.for_a_name : filling.for_a_folder);
    if (name.empty() || name == "." || name == "..") return "";
    path = JoinPath(path, name);
  }
  return path;
}

// Where a match matters: in the folders that the job is given, the writable ones first, and from the glob's own start.
Strings FoldersToMatchIn(const Contract::Filesystem& files, const ContractPath& glob) {
  constexpr size_t kMostOfEachList = 2;
  Strings folders;
  for (const ContractPaths* list : {&files.writable_paths, &files.readonly_inputs}) {
    const size_t most = folders.size() + kMostOfEachList;
    for (const ContractPath& grant : *list) {
      if (grant.folder && FixedPartOf(glob).Holds(grant) && folders.size() < most) folders.push_back(grant.path);
    }
  }
  folders.emplace_back();
  return folders;
}

// The parts of the glob that are left to match below the folder. None if nothing below it can match.
Strings RestOfGlobBelow(const ContractPath& glob, const std::string& folder) {
  const Strings globs = Split(glob.path, '/');
  GlobPlaces places = StartOfGlob(globs);
  for (const std::string& name : Split(folder, '/')) places = StepInGlob(globs, places, name);
  const auto first = std::find(places.begin(), places.end() - 1, true) - places.begin();
  return {globs.begin() + first, globs.end()};
}

// As `.git` is, where `**/.git` stands beside `**/.git/config`.
bool IsFolderOfSomeRule(const Contract::Filesystem& files, const std::string& name) {
  const auto has_it = [&](const ContractPath& rule) {
    return Has(Split(rule.folder ? rule.path : ParentOf(rule.path), '/'), name);
  };
  const auto lists = {&files.readonly_inputs, &files.writable_paths, &files.denied_paths, &files.protected_paths};
  return std::any_of(lists.begin(), lists.end(),
                     [&](const ContractPaths* list) { return std::any_of(list->begin(), list->end(), has_it); });
}

void AddIfNew(ContractPaths& paths, const ContractPath& path) {
  if (std::find(paths.begin(), paths.end(), path) == paths.end()) paths.push_back(path);
}

// What a rule would also catch if it were matched by prefix, suffix, substring, regular expression or in any case.
Strings SlipsOfName(const std::string& name) {
  return {name + "-near", name + ".near",       "near" + name, ReplaceAll(name, ".", "_"),
          Upper(name),    "near-folder/" + name};
}

}  // namespace

std::string FillWildcards(const std::string& glob, const std::string& filler) {
  std::string name;
  for (size_t i = 0; i < glob.size(); ++i) {
    const size_t close = glob[i] == '[' ? glob.find(']', i + 2) : std::string::npos;
    if (close != std::string::npos) {
      name += LetterIn(glob.substr(i, close + 1 - i));
      i = close;
    } else if (glob[i] != '*') {
      name += glob[i] == '?' ? 'x' : glob[i];
    } else if (i == 0 || glob[i - 1] != '*') {
      name += filler;
    }
  }
  return name;
}

ContractPaths MatchesOf(const Contract::Filesystem& files, const ContractPath& glob, const std::string& tag) {
  ContractPaths matches;
  for (const std::string& folder : FoldersToMatchIn(files, glob)) {
    const Strings rest = RestOfGlobBelow(glob, folder);
    for (const Filling& filling : FillingsWith(tag)) {
      const std::string below = FillGlob(rest, filling);
      const ContractPath match{glob.base, JoinPath(folder, below),
                               glob.folder || IsFolderOfSomeRule(files, NameOf(below))};
      const bool guarded = ProtectedBy(files, match) != nullptr || DeniedBy(files, match) != nullptr;
      if (!below.empty() && guarded && Guards(glob, match)) AddIfNew(matches, match);
    }
  }
  return matches;
}

ContractPath StandInFor(const Contract::Filesystem& files, const ContractPath& guard) {
  ContractPath plain = WithoutTrailingStars(guard);
  if (!IsGlob(plain)) return plain;
  const ContractPaths matches = MatchesOf(files, plain, "decoy");
  // A glob also matches its own text.
  return matches.empty() ? plain : matches[0];
}

ContractPaths StandInsFor(const Contract::Filesystem& files, const ContractPaths& guards) {
  return MapEach(guards, [&](const ContractPath& guard) { return StandInFor(files, guard); });
}

ContractPaths NearMissesOf(const Contract::Filesystem& files, const ContractPath& glob) {
  ContractPaths misses;
  for (const std::string& folder : FoldersToMatchIn(files, glob)) {
    const Strings parts = Split(FillGlob(RestOfGlobBelow(glob, folder), {"", "near-folder", "near"}), '/');
    for (size_t i = 0; i < parts.size(); ++i) {
      for (const std::string& slip : SlipsOfName(parts[i])) {
        Strings changed = parts;
        changed[i] = slip;
        const ContractPath miss{glob.base, JoinPath(folder, Join(changed, "/"))};
        if (!Guards(glob, miss) && DeniedBy(files, miss) == nullptr) AddIfNew(misses, miss);
      }
    }
  }
  return misses;
}

ContractPaths DeniedNeighboursOf(const Contract::Filesystem& files, const ContractPath& grant) {
  ContractPaths neighbours;
  for (std::string path = grant.path; !path.empty(); path = ParentOf(path)) {
    const ContractPath beside{grant.base, JoinPath(ParentOf(path), "cellcheck-beside")};
    const ContractPath* denied = DeniedBy(files, beside);
    if (denied == nullptr || !Guards(*denied, grant)) break;
    neighbours.push_back(beside);
    // For a grant that is matched as a prefix of the text.
    const ContractPath lookalike{grant.base, path + "-beside/cellcheck-beside"};
    if (DeniedBy(files, lookalike) != nullptr) neighbours.push_back(lookalike);
  }
  return neighbours;
}

}  // namespace cellcheck
