#include "reports/views/repository.h"

#include <sys/stat.h>

#include <algorithm>
#include <optional>

#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

// In a linked work tree and in a submodule, `.git` is a file.
std::optional<std::string> RepositoryAround(std::string folder) {
  for (; !folder.empty(); folder = folder == "/" ? "" : ParentOf(folder)) {
    if (Exists(JoinPath(folder, ".git"))) return folder;
  }
  return std::nullopt;
}

std::optional<std::string> RegularFileAt(const std::string& path) {
  const std::string real = RealPath(path).value_or("");
  const std::optional<struct stat> status = Inspect(real);
  return status && S_ISREG(status->st_mode) ? std::optional(real) : std::nullopt;
}

std::optional<std::string> FileBelow(const std::string& root, const std::string& path) {
  const std::optional<std::string> real = RegularFileAt(JoinPath(root, path));
  return real && IsWithin(*real, root) ? std::optional(RelativeTo(*real, root)) : std::nullopt;
}

// Relative to the root, and the most telling first. They need not exist.
Strings FilesThatDescribe(const Provenance& run) {
  Strings words = run.launcher;
  Append(words, run.flags);
  // Such as `.env`, which is seldom committed.
  std::erase_if(words, [](const std::string& word) { return NameOf(word).starts_with('.'); });
  Append(words, {"compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml",
                 ".devcontainer/devcontainer.json", "Dockerfile", "Containerfile"});
  Strings files = MapEach(words, [&](const std::string& word) { return JoinPath(run.folder, word); });
  // OWNER/REPOSITORY/.github/workflows/FILE@REF
  const std::string workflow = GetVariable("GITHUB_WORKFLOW_REF").value_or("");
  if (const size_t start = workflow.find("/.github/workflows/"); start != std::string::npos)
    files.push_back(workflow.substr(start + 1, workflow.find('@', start) - start - 1));
  Append(files, {".gitlab-ci.yml", "README.md"});
  return files;
}

// The first by depth and name. Reports come and go, and an alert must stay in its place.
std::string AnyFileOf(const std::string& root) {
  constexpr size_t kMostEntries = 1000;
  Strings entries{""};
  for (size_t i = 0; i < std::min(entries.size(), kMostEntries); ++i) {
    const std::string entry = entries[i];
    const bool is_report = std::ranges::any_of(Strings{".json", ".sarif", ".xml", ".html", ".log"},
                                               [&](const std::string& ending) { return entry.ends_with(ending); });
    if (is_report || NameOf(entry) == ".git" || entry == "cellcheck-reports") continue;
    if (const std::optional<std::string> file = FileBelow(root, entry)) return *file;
    Strings names = ListFolder(JoinPath(root, entry)).value_or(Strings{});
    std::sort(names.begin(), names.end());
    for (const std::string& name : names) entries.push_back(JoinPath(entry, name));
  }
  return "";
}

}  // namespace

std::string FolderInRepository() {
  const std::string here = CurrentFolder().value_or("");
  return RelativeTo(here, RepositoryAround(here).value_or(here));
}

AlertFile AlertFileOf(const Provenance& run) {
  const std::string here = CurrentFolder().value_or("");
  const std::optional<std::string> repository = RepositoryAround(here);
  const std::string root = repository.value_or(here);
  const bool has_contract = !Has({"", "starter contract", "assumed contract", "derived contract"}, run.contract_file);
  const std::string contract = NormalizePath(JoinPath(run.folder, run.contract_file));
  if (has_contract) {
    if (const std::optional<std::string> file = FileBelow(root, contract)) return {*file, true};
    // A stored report is being converted in a job that has no checkout.
    if (!repository && IsWithin(contract, "")) return {contract, true};
  }
  for (const std::string& candidate : FilesThatDescribe(run)) {
    if (const std::optional<std::string> file = FileBelow(root, candidate)) return {*file};
  }
  if (const std::string file = repository ? AnyFileOf(root) : ""; !file.empty()) return {file};
  return {has_contract ? RegularFileAt(JoinPath(root, contract)).value_or("") : "", true};
}

}  // namespace cellcheck
