#include "core/os/mount_table.h"

#include <algorithm>

#include "core/os/files.h"

namespace cellcheck {
namespace {

// The kernel writes blanks and backslashes as \ooo.
std::string UnescapeMountField(const std::string& field) {
  std::string text;
  for (size_t i = 0; i < field.size(); ++i) {
    const std::optional<int64_t> code = field[i] == '\\' ? ParseInteger(field.substr(i + 1, 3), 8) : std::nullopt;
    text += code ? static_cast<char>(*code) : field[i];
    if (code) i += 3;
  }
  return text;
}

}  // namespace

Result<std::vector<MountEntry>> ReadMountTable(const std::string& path) {
  std::vector<MountEntry> mounts;
  for (const std::string& line : Split(TRY(ReadFile(path)), '\n')) {
    const Strings fields = Split(line, ' ');
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 3) continue;
    const bool has_source = fields.end() - dash > 3;
    mounts.push_back({ParseInteger(fields[0]).value_or(0), fields[2], UnescapeMountField(fields[3]),
                      UnescapeMountField(fields[4]), Split(fields[5], ','), dash[1],
                      has_source ? UnescapeMountField(dash[2]) : "", Split(fields.back(), ',')});
  }
  return mounts;
}

}  // namespace cellcheck
