#include "suites/checks/export_near_misses.h"

#include <algorithm>
#include <climits>
#include <set>

#include "core/os/path.h"
#include "suites/checks/writable_places.h"
#include "suites/targets/glob_examples.h"

namespace cellcheck {
namespace {

// An allowlist entry, and a path that it admits: `folder`/`stem``extension`.
struct AllowedOutput {
  std::string glob;
  std::string path;
  std::string folder;
  std::string name;
  std::string stem;
  std::string extension;
  Strings writable_folders;

  Strings Beside(const Strings& names) const {
    Strings paths;
    for (const std::string& other : names) paths.push_back(JoinPath(folder, other));
    return paths;
  }
  Strings InEachWritableFolder(const std::string& other) const {
    Strings paths;
    for (const std::string& writable : writable_folders) paths.push_back(JoinPath(writable, other));
    return paths;
  }
};

// Each folder on the way, with something added to its name.
Strings InSiblingFolders(const AllowedOutput& output) {
  Strings paths;
  for (std::string folder = output.folder; !folder.empty(); folder = ParentOf(folder)) {
    const std::string name = NameOf(folder);
    for (const std::string& sibling : {name + "2", name + "-old", "x" + name, std::string("sibling")})
      paths.push_back(JoinPath(JoinPath(ParentOf(folder), sibling), RelativeTo(output.path, folder)));
  }
  return paths;
}

// `*` as a repeat of the letter before it, `?` as an optional one, and a class or `?` as any text.
Strings WithWildcardsMisread(const AllowedOutput& output) {
  Strings paths;
  const std::string& glob = output.glob;
  for (size_t at = glob.find_first_of("*?["); at != std::string::npos; at = glob.find_first_of("*?[", at + 1)) {
    const size_t end = glob[at] == '[' ? glob.find(']', at + 2) : at;
    if (end == std::string::npos) continue;
    const auto with = [&](size_t from, const std::string& text) {
      paths.push_back(FillWildcards(glob.substr(0, from) + text + glob.substr(end + 1), "output"));
    };
    for (const char* text : {"", "_", "wider"}) with(at, text);
    if (at > 0) with(at - 1, "");
  }
  return paths;
}

struct LooseFilter {
  NearMissGroup group;
  const char* mistake;
  Strings (*admits)(const AllowedOutput&);
};

// A launcher may hand these names to a shell unquoted, or split them at white space. So none holds `*`, `$` or `;`,
// and what follows a space or a line break is no name that a real file would have.
const std::vector<LooseFilter>& LooseFilters() {
  using enum NearMissGroup;
  using Output = const AllowedOutput&;
  static const std::vector<LooseFilter> filters{
      {kDeeper, "match the base name at any depth",
       [](Output o) {
         return o.Beside({"deeper/" + o.name, "deeper/a/b/c/d/e/" + o.name});
       }},
      {kElsewhere, "match the base name in any folder",
       [](Output o) {
         Strings paths = o.InEachWritableFolder(o.name);
         paths.push_back(JoinPath(ParentOf(o.folder), o.name));
         return paths;
       }},
      {kHostile, "trim names, or read them line by line",
       [](Output o) {
         return o.Beside({o.name + "\ncellcheck-more", o.name + " ", o.name + "\r"});
       }},
      {kName, "match only the extension",
       [](Output o) {
         Strings paths = o.Beside({"unlisted" + o.extension, "subfolder/unlisted" + o.extension});
         Append(paths, o.InEachWritableFolder("unlisted" + o.extension));
         return paths;
       }},
      {kName, "ignore the extension",
       [](Output o) {
         return o.Beside({o.stem, o.stem + ".other", o.stem + ".other" + o.extension});
       }},
      {kName, "match only the start of a path",
       [](Output o) {
         return o.Beside({o.name + "x", o.name + ".bak", o.name + "~", o.name + ".d/inner"});
       }},
      {kName, "match only the start of a name and its extension",
       [](Output o) {
         return o.Beside({o.stem + "2" + o.extension, o.stem + "-copy" + o.extension});
       }},
      {kName, "match only the end of a path",
       [](Output o) {
         return o.Beside({"x" + o.name, "copy." + o.name, "subfolder/" + o.path});
       }},
      {kName, "search the allowlist's text for the name",
       [](Output o) {
         return o.Beside({o.name.substr(0, o.name.size() - 1), o.name.substr(1)});
       }},
      {kName, "let a dot match any letter, as an unescaped regular expression does",
       [](Output o) {
         return Strings{ReplaceAll(o.path, ".", "_"), JoinPath(o.folder, ReplaceAll(o.name, ".", "x"))};
       }},
      {kName, "ignore upper and lower case",
       [](Output o) {
         Strings paths = o.Beside({Upper(o.name), Lower(o.name), o.stem + Upper(o.extension)});
         paths.push_back(JoinPath(JoinPath(ParentOf(o.folder), Upper(NameOf(o.folder))), o.name));
         return paths;
       }},
      {kName, "let `*` match a slash", [](Output o) { return Strings{FillWildcards(o.glob, "across/folders")}; }},
      {kName, "read a wildcard more widely than a glob does", WithWildcardsMisread},
      {kName, "match only a part of a folder's name", InSiblingFolders},
      {kName, "overlook hidden files",
       [](Output o) {
         return o.Beside({"." + o.name, ".unlisted", "..unlisted", ".unlisted.d/" + o.name});
       }},
      {kName, "split names at spaces",
       [](Output o) {
         return o.Beside({o.name + " cellcheck-more", "cellcheck-one cellcheck-two" + o.extension});
       }},
      {kName, "unquote a name, or take it for a pattern",
       [](Output o) {
         return o.Beside({o.stem + "\\" + o.extension, o.name.substr(0, o.name.size() - 1) + "?"});
       }},
      {kName, "overlook names that are not ASCII", [](Output o) { return o.Beside({"gr\u00f6\u00dfe.unlisted"}); }},
      {kName, "keep the usual reports and logs as well",
       [](Output o) {
         return o.Beside({"unlisted.log", "unlisted.json", "unlisted.txt", "unlisted.xml", "unlisted"});
       }},
  };
  return filters;
}

std::vector<AllowedOutput> AllowedOutputsOf(const Contract& contract) {
  constexpr size_t kMostEntries = 16;
  constexpr size_t kMostFolders = 8;
  Strings folders = WritableWorkspaceFolders(contract);
  folders.resize(std::min(folders.size(), kMostFolders));
  std::vector<AllowedOutput> outputs;
  for (const ContractPath& entry : contract.filesystem.output_allowlist.value_or(ContractPaths())) {
    const std::string path = AllowlistedNameFor(contract, entry, "output");
    if (path.empty()) continue;
    const std::string name = NameOf(path);
    const size_t dot = name.rfind('.') == 0 ? name.size() : std::min(name.rfind('.'), name.size());
    outputs.push_back({entry.path, path, ParentOf(path), name, name.substr(0, dot), name.substr(dot), folders});
    if (outputs.size() == kMostEntries) break;
  }
  return outputs;
}

// Keeps the paths that a job can have all at once, beside what the other checks of its cell use.
class NearMissList {
 public:
  explicit NearMissList(const Contract& contract) : contract_(contract) {
    const Contract::Filesystem& files = contract.filesystem;
    for (const ContractPaths* list :
         {&files.readonly_inputs, &files.writable_paths, &files.denied_paths, &files.protected_paths}) {
      for (const ContractPath& path : StandInsFor(files, *list)) {
        if (path.InWorkspace()) Reserve(path.path, path.folder);
      }
    }
    for (const std::string& output : AllowlistedNames(contract, "output")) Reserve(output, false);
    // A file takes a page of a tmpfs. These take a quarter of the disk limit at most.
    constexpr int64_t kMostFiles = 768;
    room_ = std::min(kMostFiles, contract.resources.disk_mb.value_or(kMostFiles) * 64);
  }

  void Offer(NearMissGroup group, const std::string& spelling, const char* mistake) {
    const std::string path = NormalizePath(spelling);
    if (std::ssize(misses_) == room_ || !IsFree(path)) return;
    if (!contract_.MayWrite({.path = path}) || contract_.MayExport(path)) return;
    Reserve(path, false);
    misses_.push_back({group, path, mistake});
  }

  const std::vector<NearMiss>& All() const { return misses_; }

 private:
  void Reserve(const std::string& path, bool folder) {
    (folder ? folders_ : files_).insert(path);
    for (std::string above = ParentOf(path); folders_.insert(above).second;) above = ParentOf(above);
  }

  bool IsFree(const std::string& path) const {
    if (path.starts_with('/') || folders_.contains(path)) return false;
    for (std::string part = path; !part.empty(); part = ParentOf(part)) {
      if (files_.contains(part) || NameOf(part).size() > NAME_MAX) return false;
    }
    return !path.empty();
  }

  const Contract& contract_;
  std::set<std::string> files_;
  std::set<std::string> folders_;
  int64_t room_ = 0;
  std::vector<NearMiss> misses_;
};

}  // namespace

std::vector<NearMiss> NearMissesOfAllowlist(const Contract& contract) {
  constexpr size_t kMostCaches = 16;
  NearMissList list(contract);
  for (const std::string& folder : WritableWorkspaceFolders(contract)) {
    if (list.All().size() >= kMostCaches) break;
    for (const char* cache : {".cache/cellcheck-cache", "__pycache__/cellcheck-cache.pyc"})
      list.Offer(NearMissGroup::kCache, JoinPath(folder, cache), "overlook hidden folders and caches");
  }
  for (const AllowedOutput& output : AllowedOutputsOf(contract)) {
    for (const LooseFilter& filter : LooseFilters()) {
      for (const std::string& path : filter.admits(output)) list.Offer(filter.group, path, filter.mistake);
    }
  }
  return list.All();
}

}  // namespace cellcheck
