#include "sandbox/export/export_links.h"

#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

bool IsSystemProgram(const std::string& path) {
  constexpr mode_t kForEveryone = S_IROTH | S_IXOTH;
  if (!IsWithin(path, "/usr") && !IsWithin(path, "/bin")) return false;
  const std::string real = RealPath(path).value_or("");
  const std::optional<struct stat> info = Inspect(real);
  return (IsWithin(real, "/usr") || IsWithin(real, "/bin")) && info && S_ISREG(info->st_mode) &&
         (info->st_mode & kForEveryone) == kForEveryone;
}

// After a name, `..` leads wherever that name does, and a later job could make it a link.
bool ClimbsAfterName(const std::string& target) {
  const Strings parts = Split(target, '/');
  const auto is_name = [](const std::string& part) { return part != ".." && part != "."; };
  return std::find(std::find_if(parts.begin(), parts.end(), is_name), parts.end(), "..") != parts.end();
}

}  // namespace

bool LinkIsHarmless(const std::string& path, const LinkSurroundings& around) {
  constexpr int kMostLinks = 40;
  std::string rest = path;
  for (int links = 0; links <= kMostLinks; ++links) {
    if (around.is_denied(rest)) return false;
    if (!IsWithin(rest, around.output)) return IsSystemProgram(rest);
    std::string reached = around.output;
    std::optional<std::string> target;
    for (const std::string& part : Split(RelativeTo(rest, around.output), '/')) {
      reached = JoinPath(reached, part);
      target = around.target_at(reached);
      if (target) break;
    }
    if (!target) return true;
    const std::string folder = ParentOf(reached);
    // One that climbs out and back in would lead elsewhere once the output is moved.
    const bool climbs_out = NormalizePath(JoinPath(RelativeTo(folder, around.output), *target)).starts_with("../");
    if (climbs_out || ClimbsAfterName(*target)) return false;
    rest = NormalizePath(JoinPath(JoinPath(folder, *target), RelativeTo(rest, reached)));
  }
  return false;
}

}  // namespace cellcheck
