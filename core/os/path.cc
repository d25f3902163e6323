#include "core/os/path.h"

#include "core/os/text.h"

namespace cellcheck {

std::string JoinPath(std::string_view folder, std::string_view name) {
  if (name.empty()) return std::string(folder);
  if (folder.empty() || name.starts_with('/')) return std::string(name);
  return std::string(folder).append(folder.ends_with('/') ? "" : "/").append(name);
}

std::string ParentOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return "";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string NameOf(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string NormalizePath(std::string_view path) {
  const bool absolute = path.starts_with('/');
  Strings kept;
  for (std::string& part : Split(path, '/')) {
    if (part == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (part != "." && (part != ".." || !absolute)) {
      kept.push_back(std::move(part));
    }
  }
  return std::string(absolute ? "/" : "").append(Join(kept, "/"));
}

bool IsWithin(std::string_view path, std::string_view folder) {
  if (!path.starts_with(folder)) return false;
  if (folder == "/" || path.size() == folder.size()) return true;
  if (!folder.empty() && path[folder.size()] != '/') return false;
  const std::string_view rest = path.substr(folder.empty() ? 0 : folder.size() + 1);
  return !rest.starts_with('/') && rest != ".." && !rest.starts_with("../");
}

std::string RelativeTo(std::string_view path, std::string_view folder) {
  path.remove_prefix(folder.size());
  if (path.starts_with('/')) path.remove_prefix(1);
  return std::string(path);
}

bool IsKernelPath(std::string_view path) {
  return IsWithin(path, "/proc") || IsWithin(path, "/sys") || (IsWithin(path, "/dev") && !IsWithin(path, "/dev/shm"));
}

}  // namespace cellcheck
