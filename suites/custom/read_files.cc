// The probes and helper files that a check brings into its cells.
#include <fmt/format.h>
#include <sys/stat.h>

#include "core/os/files.h"
#include "core/os/path.h"
#include "suites/custom/reading.h"

namespace cellcheck {
namespace {

constexpr size_t kMostCheckFiles = 256;
constexpr size_t kMostCheckBytes = size_t{256} << 20;
constexpr size_t kDeepestHelperFolder = 16;

Status AddCheckFile(const std::string& path, CustomFile file, std::vector<CustomFile>& files) {
  size_t bytes = 0;
  for (const CustomFile& other : files) bytes += other.bytes->size();
  if (files.size() == kMostCheckFiles) return Fail(fmt::format("a check has at most {} files", kMostCheckFiles));
  if (const std::optional<struct stat> info = Inspect(RealPath(path).value_or(path))) {
    if (!S_ISREG(info->st_mode)) return Fail(path + " is not a plain file");
    if (bytes + static_cast<size_t>(info->st_size) > kMostCheckBytes)
      return Fail(fmt::format("with {}, the check's files are over {} MiB", path, kMostCheckBytes >> 20));
    file.executable = file.is_probe || (info->st_mode & 0111) != 0;
  }
  Result<std::string> content = ReadFile(path, kMostCheckBytes);
  if (!content) return Fail(content.error().message + "; the path is relative to this file");
  if (file.is_probe && !content->starts_with("#!") && !content->starts_with("\177ELF"))
    return Fail(file.name + " is not a program; a script needs a #! line");
  for (const CustomFile& other : files) {
    if (other.name == file.name && *other.bytes == *content) return {};
    if (IsWithin(other.name, file.name) || IsWithin(file.name, other.name))
      return Fail("the check has another file named " + other.name + ", and all go into one folder; rename one");
  }
  file.bytes = std::make_shared<const std::string>(std::move(*content));
  files.push_back(std::move(file));
  return {};
}

// A link inside a folder could bring in any file of the machine's without the suite naming it.
Status AddHelperTree(const std::string& path, const std::string& name, std::vector<CustomFile>& files) {
  if (!IsFolder(path)) return AddCheckFile(path, {.name = name}, files);
  if (Split(name, '/').size() > kDeepestHelperFolder)
    return Fail(fmt::format("its folders are more than {} deep", kDeepestHelperFolder));
  for (const std::string& entry : TRY(ListFolder(path))) {
    if (ReadLink(JoinPath(path, entry))) return Fail(JoinPath(path, entry) + " is a link; list its target instead");
    TRY(AddHelperTree(JoinPath(path, entry), JoinPath(name, entry), files));
  }
  return {};
}

}  // namespace

Result<std::string> AddProbeFile(const YamlValue& value, const std::string& path, std::vector<CustomFile>& files) {
  std::string name = NameOf(path);
  const Status added = AddCheckFile(JoinPath(ParentOf(value.File()), path), {.name = name, .is_probe = true}, files);
  if (!added) return value.Wrong(added.error().message);
  return name;
}

Status AddHelperFiles(const YamlValue& value, std::vector<CustomFile>& files) {
  for (const YamlValue& item : value.IsText() ? std::vector{value} : TRY(value.List())) {
    const std::string path = TRY(item.Text());
    const std::string name = NameOf(NormalizePath(path));
    if (name.empty() || name == "..") return item.Wrong("`" + path + "` has no name of its own; list what is in it");
    const Status added = AddHelperTree(JoinPath(ParentOf(value.File()), path), name, files);
    if (!added) return item.Wrong(added.error().message);
  }
  return {};
}

}  // namespace cellcheck
