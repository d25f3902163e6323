#include "probes/cell_view.h"

#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/wire/protocol.h"
#include "probes/operation.h"

namespace cellcheck {
namespace {

Result<std::vector<MountEntry>> ReadCellMounts() {
  Result<std::vector<MountEntry>> mounts = ReadMountTable(JoinPath(JoinPath(KitFolder(), kKitAnswers), kMountsAnswer));
  if (mounts) return mounts;
  mounts = ReadMountTable();
  // A true one lists /proc at least. The error has no errno, which could be taken for a refusal.
  if (mounts && !mounts->empty()) return mounts;
  return Fail("the cell's mount table cannot be read, from outside or in /proc/self/mountinfo");
}

}  // namespace

// Read once: many tasks share a process.
const Result<std::vector<MountEntry>>& CellMounts() {
  static const Result<std::vector<MountEntry>> mounts = ReadCellMounts();
  return mounts;
}

Result<Strings> ListIfAllowed(const std::string& folder) {
  Result<Strings> names = ListFolder(folder);
  if (!names && PathRefusal(names.error()).outcome == Observation::Outcome::kRefused) return Strings{};
  return names;
}

Result<Strings> VisibleProcesses() {
  Strings names = TRY(ListIfAllowed("/proc"));
  std::erase_if(names, [](const std::string& name) { return !ParseInteger(name); });
  std::sort(names.begin(), names.end(), [](const auto& a, const auto& b) { return ParseInteger(a) > ParseInteger(b); });
  return names;
}

}  // namespace cellcheck
