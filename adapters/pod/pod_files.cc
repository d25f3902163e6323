#include "adapters/pod/pod_files.h"

#include <unistd.h>

#include <map>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

constexpr int64_t kMostBytesBroughtBack = int64_t{256} << 20;

// `visit` gets each path below `top`, and `top` itself as "".
Status VisitTree(const std::string& top, const std::function<Status(const std::string&, const struct stat&)>& visit) {
  const std::optional<struct stat> info = Inspect(top);
  if (!info) return {};
  TRY(visit("", *info));
  if (!S_ISDIR(info->st_mode)) return {};
  Status visited;
  TRY(WalkTree(
      top, [&](const TreeEntry& entry) { visited = visited ? visit(entry.path, entry.info) : visited; },
      ClosedFolders::kLeave));
  return visited;
}

std::string PathBelow(const std::string& top, const std::string& below) { return NormalizePath(JoinPath(top, below)); }

// The workspace may have come with links, and none of them is followed.
Status SaveInWorkspace(const std::string& workspace, const std::string& name, const std::string& bytes) {
  std::string folder = workspace;
  for (const std::string& part : Split(ParentOf(name), '/')) {
    folder = JoinPath(folder, part);
    const std::optional<struct stat> info = Inspect(folder);
    if (info && !S_ISDIR(info->st_mode)) return {};
    TRY(MakeFolders(folder));
  }
  TRY(RemoveTree(JoinPath(workspace, name)));
  return CreateFile(JoinPath(workspace, name), bytes);
}

}  // namespace

Status SendFiles(LoaderLink& loader, const CellUpload& upload) {
  return VisitTree(upload.source, [&](const std::string& below, const struct stat& info) -> Status {
    const std::string source = PathBelow(upload.source, below);
    const char* kind = S_ISDIR(info.st_mode) ? "folder" : S_ISLNK(info.st_mode) ? "link" : "file";
    Record request = Record(kind).Add("path", PathBelow(upload.destination, below));
    if (S_ISDIR(info.st_mode)) TRY(loader.Ask(request));
    if (S_ISLNK(info.st_mode)) TRY(loader.Ask(request.Add("target", TRY(ReadLink(source)))));
    if (S_ISREG(info.st_mode))
      TRY(loader.Ask(request.Add("mode", (info.st_mode & 0111) != 0 ? 0755 : 0644), TRY(ReadFile(source))));
    return {};
  });
}

Status BringBackChanges(LoaderLink& loader, const std::string& workspace_in_pod, const Strings& except,
                        const CellRequest& request) {
  const Contract& contract = request.contract;
  std::map<std::string, Record> files;
  Strings sent;
  for (const ContractPaths* list : {&contract.filesystem.writable_paths, &contract.filesystem.readonly_inputs}) {
    for (const ContractPath& path : *list) {
      if (!path.InWorkspace()) continue;
      const std::string top = PathBelow(workspace_in_pod, path.path);
      for (const Record& entry : TRY(loader.Ask(Record("list").Add("path", top).AddAll("except", except))).records) {
        const std::string found = entry.Text("path");
        if (NormalizePath(found) == found && IsWithin(found, top)) files[RelativeTo(found, workspace_in_pod)] = entry;
      }
      TRY(VisitTree(PathBelow(request.workspace, path.path), [&](const std::string& below, const struct stat& info) {
        if (S_ISREG(info.st_mode)) sent.push_back(PathBelow(path.path, below));
        return Status{};
      }));
    }
  }
  for (const std::string& name : sent) {
    if (!files.contains(name) && !contract.MayWrite({.path = name})) unlink(JoinPath(request.workspace, name).c_str());
  }
  int64_t room = contract.resources.output_bytes.value_or(kMostBytesBroughtBack);
  for (const auto& [name, entry] : files) {
    const int64_t bytes = entry.Number("bytes");
    const bool guarded = !contract.MayWrite({.path = name});
    const bool exported = contract.MayExport(name) && Printable(name) == name && !Contains(name, "\n") && bytes <= room;
    if (entry.Number("changed") == 0 || bytes < 0 || !(guarded || exported)) continue;
    if (!guarded) room -= bytes;
    const Record get =
        Record("get").Add("path", entry.Text("path")).Add("most", std::min(bytes, kMostBytesBroughtBack));
    TRY(SaveInWorkspace(request.workspace, name, TRY(loader.Ask(get)).data));
  }
  return {};
}

}  // namespace cellcheck
